"""Which follows show a network growing, as against those that were only found there."""

import numpy as np

from delurk.model.arrays import Bools, Ints, run_starts
from delurk.model.times import DAY, NO_TIME

_PILE_SHARE = 0.05
_PILE_HEIGHT = 10  # times the median day


def is_growth(at: Ints) -> Bools:
    """False for follows without a time, and for a pile: a crawl dates old links by its own day.

    The times are in order.
    """
    growth: Bools = at != NO_TIME
    days = at[growth] // DAY
    if len(days):
        sizes = np.diff(np.flatnonzero(run_starts(days)), append=len(days))
        others = np.delete(sizes, sizes.argmax())
        usual = np.median(others) if len(others) else 0
        piles = (sizes > _PILE_SHARE * len(days)) & (sizes > _PILE_HEIGHT * usual)
        growth[growth] = np.repeat(~piles, sizes)
    return growth
