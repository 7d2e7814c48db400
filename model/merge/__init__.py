"""Adds batches to a history. The store and file-only analyses share this one definition of
what is new, so both give the same results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from delurk.model.arrays import Ints
from delurk.model.batch import Batch
from delurk.model.history import History
from delurk.model.merge.changes import Change
from delurk.model.merge.coding import code_batches
from delurk.model.merge.follows import merge_follows
from delurk.model.merge.interactions import merge_interactions
from delurk.model.merge.posts import merge_posts, merge_removals
from delurk.model.merge.users import merge_users


@dataclass(frozen=True)
class Merged:
    """A history after a load, and its difference from the one before, all in the new codes."""

    history: History
    codes: Ints  # the new code of each earlier user
    new_users: Ints
    changed_users: Ints
    changes: dict[str, Change[Any]]  # by table
    left_out: Counter[str]


def merge(history: History, batches: Sequence[Batch]) -> Merged:
    left_out: Counter[str] = Counter()
    ids, codes, incoming = code_batches(history.users, batches)
    users, new_users, changed_users = merge_users(history.users, ids, codes, incoming.users)
    old = history
    if len(new_users):
        tables = (old.follows, old.interactions, old.posts, old.removals)
        old = History(users, *(table.recoded(codes) for table in tables))  # type: ignore[arg-type]

    removals = merge_removals(old.removals, incoming.removals, left_out)
    posts = merge_posts(old.posts, incoming.posts, removals.after, ids, left_out)
    follows = merge_follows(old.follows, incoming.follows, removals.after, left_out)
    interactions = merge_interactions(
        old.interactions, incoming.interactions, posts.after, removals.after, left_out
    )
    return Merged(
        History(users, follows.after, interactions.after, posts.after, removals.after),
        codes,
        new_users,
        changed_users,
        {"follows": follows, "interactions": interactions, "posts": posts, "removals": removals},
        +left_out,
    )


def history_of(*batches: Batch) -> History:
    """The history that holds these batches and nothing else."""
    return merge(History(), batches).history
