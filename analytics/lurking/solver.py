"""Finds the scores that a step, followed by division by the sum, leaves as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from delurk.model.arrays import Floats
from delurk.model.errors import DelurkError

Step: TypeAlias = Callable[[Floats], Floats]

TOLERANCE = 1e-9  # of each score's relative change, and so of the L1 residual too
_MEMORY = 4  # steps that an extrapolation draws on
_FAST_STEPS = 200
_SAFE_STEPS = 50_000


@dataclass(frozen=True)
class Solution:
    scores: Floats
    steps: int
    residual: float


def fixed_point(step: Step, start: Floats) -> Solution:
    """Plain repetition may oscillate for ever. Extrapolation cures that and is quick; where it
    stalls, averaging the old and the new scores is slow but sure."""
    steps = 0
    for advance, limit in ((_Extrapolation(len(start)), _FAST_STEPS), (_average, _SAFE_STEPS)):
        scores = start
        for _ in range(limit):
            steps += 1
            stepped = step(scores)
            stepped *= 1 / stepped.sum()
            change = stepped - scores
            size = np.abs(change)
            residual = float(size.sum())
            if residual <= TOLERANCE and (size <= TOLERANCE * stepped).all():
                return Solution(stepped, steps, residual)
            scores = advance(stepped, change)
    raise DelurkError(
        f"The scores did not converge in {steps:,} steps (residual {residual:.1e}). "
        "Try a lower --damping."
    )


def _average(stepped: Floats, change: Floats) -> Floats:
    return stepped - change / 2


class _Extrapolation:
    """Anderson acceleration: the mix of the latest steps whose changes cancel best."""

    def __init__(self, size: int) -> None:
        self._stepped, self._changes = np.empty((2, _MEMORY, size))
        self._products = np.empty((_MEMORY, _MEMORY))
        self._count = 0

    def __call__(self, stepped: Floats, change: Floats) -> Floats:
        slot = self._count % _MEMORY
        self._count += 1
        known = min(self._count, _MEMORY)
        self._stepped[slot], self._changes[slot] = stepped, change
        self._products[slot, :known] = self._products[:known, slot] = self._changes[:known] @ change
        if known == 1:
            return stepped
        products = self._products[:known, :known] * _RIDGE[:known, :known]
        try:
            mix = np.linalg.solve(products, _ONES[:known])
        except np.linalg.LinAlgError:
            return _average(stepped, change)
        scores: Floats = (mix / mix.sum()) @ self._stepped[:known]
        if scores.min() >= 0:
            return scores
        self._count = 0  # it overshot: only a positive fixed point is a ranking
        return _average(stepped, change)


_RIDGE = 1 + 1e-10 * np.eye(_MEMORY)  # keeps nearly parallel changes solvable
_ONES = np.ones(_MEMORY)
