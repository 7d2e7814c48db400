"""One kind of event, indexed by user, to ask about many users at many times at once."""

import numpy as np

from delurk.model.arrays import Bools, Ints, pair_keys
from delurk.model.times import FOREVER, NO_TIME


class Diary:
    """Holds the events, given in time order, of the users whom `wanted` marks.

    A question takes a user and a time for each row. Rows sorted by user are answered fastest.
    """

    def __init__(self, users: Ints, at: Ints, wanted: Bools) -> None:
        kept = wanted.take(users)
        self._at = at[kept]
        self._keys = np.sort(pair_keys(users[kept], np.arange(len(self._at))))
        self._times = np.append(self._at[self._keys & 0xFFFFFFFF], NO_TIME)
        self._starts = np.append(0, np.cumsum(np.bincount(users[kept], minlength=len(wanted))))

    def count(self, users: Ints, until: Ints) -> Ints:
        """Their events before `until`."""
        stops = np.searchsorted(self._keys, pair_keys(users, np.searchsorted(self._at, until)))
        counts: Ints = stops - self._starts[users]
        return counts

    def first(self, users: Ints, counts: Ints) -> Ints:
        """The time of the first of their `counts` events, or FOREVER."""
        return np.where(counts > 0, self._times[self._starts[users]], FOREVER)

    def last(self, users: Ints, counts: Ints) -> Ints:
        """The time of the last of their first `counts` events, or NO_TIME."""
        return np.where(counts > 0, self._times[self._starts[users] + counts - 1], NO_TIME)
