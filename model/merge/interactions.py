"""An interaction is known by its id and its two users, or else by all its fields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from delurk.model.arrays import Bools, Ints, is_among, label_positions, positions
from delurk.model.history import Interactions, Posts, Removals
from delurk.model.merge.changes import (
    DELETED,
    KNOWN,
    Change,
    change,
    has_value,
    removal_rows,
    row_numbers,
    unmatched,
)
from delurk.model.times import NO_TIME

NO_POST = "on a post that is not loaded"


def merge_interactions(
    old: Interactions,
    parts: Sequence[Interactions],
    posts: Posts,
    removals: Removals,
    left_out: Counter[str],
) -> Change[Interactions]:
    added = Interactions.of()
    for part in parts:
        part = _completed(part, posts)
        deleted = removal_rows(part.id, part.actor, removals) >= 0
        orphan = (part.owner < 0) & ~deleted
        part = part[~(deleted | orphan)]
        fresh = part[_is_new(part, [old, added])]
        left_out.update(
            {DELETED: int(deleted.sum()), NO_POST: int(orphan.sum()), KNOWN: len(part) - len(fresh)}
        )
        added = Interactions.concat([added, fresh])

    remove = removal_rows(old.id, old.actor, removals) >= 0
    # Reactions without a time that were loaded before their posts get the posts' times now.
    untimed = int(np.searchsorted(old.at, NO_TIME, side="right"))
    dated = _completed(old[:untimed], posts)
    now_dated = (dated.at != NO_TIME) & ~remove[:untimed]
    remove[:untimed] |= now_dated
    return change(old, Interactions.concat([added, dated[now_dated]]), remove)


def _completed(events: Interactions, posts: Posts) -> Interactions:
    """Takes a missing owner or time from the post."""
    no_owner, no_time = events.owner < 0, events.at == NO_TIME
    if not (no_owner.any() or no_time.any()):
        return events
    rows = label_positions(events.post, posts.id)
    posted = np.where(events.post_at != NO_TIME, events.post_at, np.append(posts.at, NO_TIME)[rows])
    return replace(
        events,
        owner=np.where(no_owner, np.append(posts.author, np.int32(-1))[rows], events.owner),
        at=np.where(no_time, posted, events.at),
        estimated=no_time & (posted != NO_TIME),
    )


def _is_new(new: Interactions, known: Sequence[Interactions]) -> Bools:
    named = has_value(new.id)
    is_new = np.ones(len(new), dtype=bool)
    if named.any():
        is_new[named] = _has_new_id(new[named], known)
    if not named.all():
        is_new[~named] = _has_new_fields(new[~named], known)
    return is_new


def _has_new_id(new: Interactions, known: Sequence[Interactions]) -> Bools:
    # With the users in the key, two files that both number their rows from 1 lose nothing.
    rivals = [events[label_positions(events.id, new.id.dictionary) >= 0] for events in known]
    both = Interactions.concat([*rivals, new])
    numbers = row_numbers([both.id, both.actor, both.owner])
    is_first: Bools = positions(numbers, numbers) == np.arange(len(numbers))
    return is_first[-len(new) :]


def _has_new_fields(new: Interactions, known: Sequence[Interactions]) -> Bools:
    if not any(map(len, known)):
        return np.ones(len(new), dtype=bool)
    times = _stated_times(new)
    rivals = [events[is_among(_stated_times(events), times)] for events in known]
    count = sum(map(len, rivals))
    if not count:
        return np.ones(len(new), dtype=bool)
    both = Interactions.concat([*rivals, new])
    numbers = row_numbers([_stated_times(both), both.actor, both.owner, both.kind, both.post])
    return unmatched(numbers[:count], numbers[count:])


def _stated_times(events: Interactions) -> Ints:
    return np.where(events.estimated, NO_TIME, events.at) if events.estimated.any() else events.at
