"""Freshness and activity trend in a window (Eq. 4-8), and the weights made of them (Eq. 9, 10)."""

from dataclasses import dataclass

import numpy as np

from delurk.analytics.lurking.inputs import Settings
from delurk.analytics.lurking.trend import trends
from delurk.model.arrays import Floats, Ints, pair_keys, run_starts
from delurk.model.history import History
from delurk.model.times import DAY, NO_TIME
from delurk.model.windows import Window


@dataclass(frozen=True, eq=False)
class Signals:
    keys: Ints  # ascending: user codes, or `pair_keys(reader, author)`
    freshness: Floats
    trend: Floats

    def weights(self, settings: Settings) -> Floats:
        share = settings.freshness_weight / (settings.freshness_weight + settings.activity_weight)
        mixed = share * self.freshness + (1 - share) * self.trend
        return np.where((self.freshness > 0) & (self.trend > 0), mixed, self.freshness)


def user_signals(history: History, window: Window) -> Signals:
    """Of those who post in the window."""
    posts = history.posts.within(window)
    days = posts.at // DAY
    return _signals(posts.author, days, _freshness(_last_day(window) - days))


def pair_signals(history: History, window: Window) -> Signals:
    """Of the pairs that interact in the window."""
    events = history.interactions
    rows = slice(*np.searchsorted(events.at, [window.since, window.until]))
    others = events.actor[rows] != events.owner[rows]
    actor, owner, at, stated, posted = (
        column[rows][others]
        for column in (events.actor, events.owner, events.at, events.post_at, history.post_times)
    )
    days = at // DAY
    # A post that is dated after the window was not known in it.
    unknown = (stated == NO_TIME) & ((posted == NO_TIME) | (posted >= window.until))
    delays = np.where(unknown, _last_day(window) - days, np.maximum(days - posted // DAY, 0))
    counts = unknown | ((posted >= window.since) & (posted < window.until))
    return _signals(pair_keys(actor, owner), days, _freshness(delays) * counts)


def _last_day(window: Window) -> int:
    return (window.until - 1) // DAY


def _freshness(days: Ints) -> Floats:
    return 1 / np.log2(days.astype(np.float64) + 2)


def _signals(keys: Ints, days: Ints, freshness: Floats) -> Signals:
    """From events in time order."""
    if not len(keys):
        return Signals(keys.astype(np.int64), freshness, freshness)
    order = np.argsort(keys)
    keys = keys[order]
    new_key = run_starts(keys)
    starts = np.flatnonzero(new_key)
    # A second quick sort, of the days within each key, costs less than one stable sort.
    key_days = np.sort(pair_keys(np.cumsum(new_key), days[order] - days[0]))
    day_starts = np.flatnonzero(run_starts(key_days))
    counts = np.diff(day_starts, append=len(keys))
    lengths = np.diff(np.flatnonzero(new_key[day_starts]), append=len(day_starts))
    return Signals(
        keys[starts], np.maximum.reduceat(freshness[order], starts), trends(counts, lengths)
    )
