"""How good a ranking is: its agreement with another, and whether the future bears it out."""

import math

import numpy as np

from delurk.analytics.lurking.activity import posts_begin
from delurk.analytics.lurking.graphs import interactions_in
from delurk.analytics.lurking.ranked import Ranked
from delurk.model.arrays import Bools, Ints
from delurk.model.history import History
from delurk.model.windows import Window

FAGIN_SHARE = 0.25
_Z = 1.959964  # of a 95% interval


def kendall_tau(first: Ranked, second: Ranked) -> float:
    """Tau-b, of two rankings of the same users. NaN if either ties them all."""
    from scipy.stats import kendalltau

    merits = [ranked.merit[np.argsort(ranked.users)] for ranked in (first, second)]
    return float(kendalltau(*merits).statistic) if len(first) > 1 else math.nan


def fagin_intersection(first: Ranked, second: Ranked) -> float:
    """The mean overlap of the two top-q lists, for q up to a quarter of the same users."""
    depth = len(first.top(FAGIN_SHARE))
    if not depth:
        return math.nan
    shared_from = np.maximum(np.argsort(first.users), np.argsort(second.users))
    overlaps = np.cumsum(np.bincount(shared_from, minlength=depth)[:depth])
    return float(np.mean(overlaps / np.arange(1, depth + 1)))


def lurkers_in(history: History, window: Window) -> Bools:
    """Marks, by code, those who consume in the window and post nothing.

    Without posts, being read is posting. With follows alone, they are those who follow more
    users than follow them: one follow back is no sign of a post.
    """
    size = len(history.users)
    interacting = len(history.interactions.within(Window(until=window.until))) > 0
    if interacting:
        reads = interactions_in(history, window)
        consumers, producers = reads.reader, reads.author
    else:
        follows = history.follows.within(window)
        consumers, producers = follows.follower, follows.followee
    if posts_begin(history) < window.until:
        producers = history.posts.within(window).author
    elif not interacting:
        return np.bincount(consumers, minlength=size) > np.bincount(producers, minlength=size)
    lurking = np.zeros(size, dtype=bool)
    lurking[consumers] = True
    lurking[producers] = False
    return lurking


def precision_interval(hits: Ints, picks: Ints) -> tuple[float, float, float]:
    """The mean precision over windows, and its 95% interval.

    It is Wilson's interval, with the sample shrunk where windows differ by more than chance.
    """
    if not len(picks):
        return math.nan, math.nan, math.nan
    precisions = hits / picks
    mean, count = float(precisions.mean()), len(picks)
    size = count**2 / float(np.sum(1 / picks))
    if count > 1 and (spread := float(precisions.var(ddof=1))) > 0:
        size = min(size, mean * (1 - mean) * count / spread)
    centre = (mean + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * math.sqrt(mean * (1 - mean) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return mean, max(min(centre - half, mean), 0), min(max(centre + half, mean), 1)
