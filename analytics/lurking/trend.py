"""The activity trend (Eq. 6 and 7) of many series at once, by derivative segment approximation."""

import numpy as np

from delurk.model.arrays import Floats, Ints

_SLACK = 1e-9  # a slope exactly ε from the mean joins, whatever the rounding


def trends(counts: Ints, lengths: Ints) -> Floats:
    """`counts` holds the series end to end. Above 1/2 is rising; 0 stands for under two points."""
    found = np.zeros(len(lengths))
    long = lengths > 1
    if long.any():
        found[long] = _trends(counts[np.repeat(long, lengths)].astype(float), lengths[long])
    return found


def _trends(counts: Floats, lengths: Ints) -> Floats:
    starts = np.cumsum(lengths) - lengths
    slopes = _slopes(counts, starts, starts + lengths - 1)
    deviations = slopes - np.repeat(np.add.reduceat(slopes, starts) / lengths, lengths)
    reach = np.sqrt(np.add.reduceat(deviations**2, starts) / lengths) + _SLACK

    opens = np.flatnonzero(_segment_starts(slopes, starts, lengths, reach))
    means = np.add.reduceat(slopes, opens) / np.diff(opens, append=len(slopes))
    series = np.searchsorted(starts, opens, side="right") - 1
    return np.bincount(series, np.arctan(means) / np.pi + 0.5) / np.bincount(series)


def _slopes(counts: Floats, first: Ints, last: Ints) -> Floats:
    slopes = np.empty(len(counts))
    slopes[1:-1] = (counts[2:] - counts[:-2]) / 2
    slopes[first] = counts[first + 1] - counts[first]
    slopes[last] = counts[last] - counts[last - 1]
    return slopes


def _segment_starts(slopes: Floats, starts: Ints, lengths: Ints, reach: Floats) -> Ints:
    """Walks all series in step. The longest stand first, so those still running are a prefix."""
    order = np.argsort(-lengths)
    starts, reach = starts[order], reach[order]
    running = np.searchsorted(-lengths[order], -np.arange(1, lengths.max()))
    opens = np.zeros(len(slopes), dtype=np.int8)
    opens[starts] = 1
    total, size = slopes[starts], np.ones(len(starts))
    for offset, count in enumerate(running.tolist(), 1):
        rows = starts[:count] + offset
        slope, total, size = slopes[rows], total[:count], size[:count]
        joins = np.abs(slope - total / size) <= reach[:count]
        opens[rows] = ~joins
        total, size = total * joins + slope, size * joins + 1
    return opens
