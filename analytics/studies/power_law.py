"""The discrete power law of Clauset, Shalizi and Newman (2009): the exponent by maximum
likelihood, from the lower bound that gives the least Kolmogorov-Smirnov distance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import zeta

from delurk.model.arrays import Floats, Ints

_LEAST_TAIL = 10  # values at or above the lower bound
_LEAST_DISTINCT = 3  # any two values fit some power law
_MOST_BOUNDS = 200
_EXPONENTS = (1.001, 10.0)


@dataclass(frozen=True)
class PowerLaw:
    exponent: float
    x_min: int
    tail: int  # values at or above x_min
    ks: float


def share_at_least(values: Ints, exponent: float, x_min: int) -> Floats:
    """P(X >= value), given that X >= x_min."""
    return np.asarray(zeta(exponent, values) / zeta(exponent, x_min))


def fit_power_law(values: Ints) -> PowerLaw | None:
    """None if the positive values are too few, or too much alike."""
    distinct, counts = np.unique(values[values > 0], return_counts=True)
    tails = counts[::-1].cumsum()[::-1]
    usable = min(int((tails >= _LEAST_TAIL).sum()), len(distinct) - _LEAST_DISTINCT + 1)
    if usable < 1:
        return None
    starts = np.unique(np.geomspace(1, usable, _MOST_BOUNDS).round().astype(int)) - 1
    mean_logs = (counts * np.log(distinct))[::-1].cumsum()[::-1] / tails
    fits = []
    for start, exponent in zip(
        starts, _likeliest(distinct[starts], mean_logs[starts]), strict=True
    ):
        x_min, seen = int(distinct[start]), tails[start:] / tails[start]
        # The two step functions are furthest apart at a value, or just after one.
        at = share_at_least(distinct[start:], exponent, x_min) - seen
        after = share_at_least(distinct[start:] + 1, exponent, x_min) - np.append(seen[1:], 0)
        distance = float(max(np.abs(at).max(), np.abs(after).max()))
        fits.append(PowerLaw(float(exponent), x_min, int(tails[start]), distance))
    return min(fits, key=lambda fit: fit.ks)


def _likeliest(x_mins: Ints, mean_logs: Floats) -> Floats:
    """A ternary search for all the bounds at once; the log-likelihood is concave."""
    low, high = (np.full(len(x_mins), end) for end in _EXPONENTS)
    for _ in range(36):
        inner = np.stack([2 * low + high, low + 2 * high]) / 3
        left, right = inner * mean_logs + np.log(zeta(inner, x_mins))
        low, high = np.where(left < right, low, inner[0]), np.where(left < right, inner[1], high)
    return np.asarray((low + high) / 2)
