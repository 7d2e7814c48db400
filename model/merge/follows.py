"""A follow counts from its first time, and again after an unfollow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from delurk.model.arrays import Bools, Ints, is_among, pair_keys, run_starts
from delurk.model.history import Follows, Removals
from delurk.model.merge.changes import Change, change, has_value, removal_rows, row_numbers
from delurk.model.times import FOREVER, NO_TIME

SELF = "users who follow themselves"
REPEATED = "follows that are already loaded, or repeated"


def merge_follows(
    old: Follows, parts: Sequence[Follows], removals: Removals, left_out: Counter[str]
) -> Change[Follows]:
    new = Follows.concat(parts)
    given = len(new)
    new = _ended(new[new.follower != new.followee], removals)
    left_out[SELF] += given - len(new)
    if not len(new) and not len(removals):
        return change(old, new)

    # Most pairs have one row and need no more thought.
    new_keys, old_keys = _keys(new), _keys(old)
    ended = _ended(old, removals)
    touched = ended.until != old.until
    if len(old):
        touched = is_among(old_keys, np.concatenate([new_keys, old_keys[touched]]))
    ordered = np.sort(new_keys)
    contested = is_among(
        new_keys, np.concatenate([ordered[~run_starts(ordered)], old_keys[touched]])
    )

    before = old[touched]
    spells = join_spells(Follows.concat([ended[touched], new[contested]]))
    both = Follows.concat([before, spells])
    numbers = row_numbers([_keys(both), both.at, both.until])
    was, now = numbers[: len(before)], numbers[len(before) :]
    touched[touched] = ~is_among(was, now)
    added = Follows.concat([new[~contested], spells[~is_among(now, was)]])
    left_out[REPEATED] += max(len(new) - len(added), 0)
    return change(old, added, touched)


def tidy_follows(follows: Follows) -> Follows:
    """Joins the repeats, and drops the self-follows, that an edit by hand may have left."""
    return merge_follows(Follows.of(), [follows], Removals.of(), Counter()).after


def join_spells(rows: Follows) -> Follows:
    """Each pair's spells, from rows that may repeat, overlap or give only one end."""
    if not len(rows):
        return rows
    pairs = np.unique(_keys(rows), return_inverse=True)[1]
    times, ranks = np.unique(np.concatenate([rows.at, rows.until]), return_inverse=True)
    # On one axis, each pair has its own stretch, so one sort serves them all.
    base = pairs * len(times)
    start, end = base + ranks[: len(rows)], base + ranks[len(rows) :]
    is_open, is_dated = rows.until == FOREVER, rows.at != NO_TIME

    # A follow without an end lasts until the pair's next unfollow.
    ends = np.unique(end)
    following = ends[np.searchsorted(ends, start, side="right").clip(max=len(ends) - 1)]
    end = np.where(is_open, following, end)

    # A row without a start says nothing new if a dated spell ends where it does.
    useful = is_dated | ~is_among(end, end[is_dated])
    # Nor if an earlier unfollow stands before it: only a pair's first spell can lack a start.
    previous = ends[(np.searchsorted(ends, end) - 1).clip(min=0)]
    repeat = ~is_dated & (previous < end) & (previous >= base)
    useful &= ~repeat & (is_dated | ~_inside(end, start[is_dated], end[is_dated]))

    kept = np.flatnonzero(useful)
    kept = kept[np.lexsort((~has_value(rows.id)[kept], -end[kept], start[kept]))]
    reach = np.maximum.accumulate(end[kept])
    opens = run_starts(start[kept])
    opens[1:] &= start[kept][1:] >= reach[:-1]
    last_rows = np.append(np.flatnonzero(opens)[1:], len(kept)) - 1
    return replace(rows[kept[opens]], until=times[reach[last_rows] % len(times)])


def _inside(points: Ints, starts: Ints, ends: Ints) -> Bools:
    """Whether each point lies strictly within some interval."""
    begun = np.searchsorted(np.sort(starts[starts < ends]), points)
    return begun > np.searchsorted(np.sort(ends[starts < ends]), points, side="right")


def _ended(follows: Follows, removals: Removals) -> Follows:
    if not len(removals):
        return follows
    rows = removal_rows(follows.id, follows.follower, removals)
    ends = np.where(rows >= 0, np.maximum(removals.at[rows], follows.at), FOREVER)
    return replace(follows, until=np.minimum(follows.until, ends))


def _keys(follows: Follows) -> Ints:
    return pair_keys(follows.follower, follows.followee)
