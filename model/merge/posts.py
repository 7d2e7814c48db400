"""A post is known by its id, and a later version replaces it; else it is known by its fields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.model.arrays import is_among, positions
from delurk.model.errors import InputError
from delurk.model.history import Posts, Removals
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


def merge_removals(
    old: Removals, parts: Sequence[Removals], left_out: Counter[str]
) -> Change[Removals]:
    new = Removals.concat(parts).in_time_order()
    fresh = (positions(new.id, new.id) == np.arange(len(new))) & (positions(new.id, old.id) < 0)
    left_out[KNOWN] += int((~fresh).sum())
    return change(old, new[fresh])


def merge_posts(
    old: Posts, parts: Sequence[Posts], removals: Removals, ids: pa.Array, left_out: Counter[str]
) -> Change[Posts]:
    kept = [part[removal_rows(part.id, part.author, removals) < 0] for part in parts]
    left_out[DELETED] += sum(map(len, parts)) - sum(map(len, kept))
    remove = removal_rows(old.id, old.author, removals) >= 0

    named = _last_versions(Posts.concat([part[has_value(part.id)] for part in kept]), ids)
    earlier = np.flatnonzero(positions(old.id if len(named) else named.id, named.id) >= 0)
    if len(earlier):
        named = _last_versions(Posts.concat([old[earlier], named]), ids)
        numbers = row_numbers(list(Posts.concat([old[earlier], named]).columns().values()))
        before, now = numbers[: len(earlier)], numbers[len(earlier) :]
        remove[earlier[~is_among(before, now)]] = True
        named = named[~is_among(now, before)]

    added = named
    for part in kept:
        added = Posts.concat([added, _unknown(part[~has_value(part.id)], [old, added])])
    left_out[KNOWN] += sum(map(len, kept)) - len(added)
    return change(old, added, remove)


def _last_versions(posts: Posts, ids: pa.Array) -> Posts:
    """One row per id, with the last value that was given for each field."""
    first = positions(posts.id, posts.id)
    rows = np.arange(len(posts))
    if (first == rows).all():
        return posts
    clash = np.flatnonzero((posts.author != posts.author[first]) & (posts.at != posts.at[first]))
    if len(clash):
        row = clash[0]
        one, other = (ids[posts.author[index]].as_py() for index in (first[row], row))
        raise InputError(
            f"The post id {posts.id[row].as_py()!r} stands for two posts, by {one!r} and by "
            f"{other!r}. Give each post its own id, and each community its own workspace."
        )

    def last(given: pa.Array) -> pa.Array:
        latest = rows.copy()
        np.maximum.at(latest, first[given], rows[given])
        return latest[first == rows]

    return replace(
        posts[last(posts.at != NO_TIME)],
        text=posts.text.take(last(has_value(posts.text))),
        tags=posts.tags.take(last(has_value(posts.tags))),
    )


def _unknown(new: Posts, known: Sequence[Posts]) -> Posts:
    if not len(new):
        return new
    rivals = Posts.concat([posts[is_among(posts.at, new.at)] for posts in known])
    if not len(rivals):
        return new
    both = Posts.concat([rivals, new])
    numbers = row_numbers([both.at, both.author, pc.fill_null(both.text, ""), both.tags])
    return new[unmatched(numbers[: len(rivals)], numbers[len(rivals) :])]
