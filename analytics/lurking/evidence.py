"""Rankings as a table, with the evidence for each row that is shown."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from delurk.analytics.lurking.graphs import Reads, counted, split_pairs, window_reads
from delurk.analytics.lurking.plan import Plan
from delurk.analytics.lurking.ranked import Ranked
from delurk.analytics.lurking.states import STATES, Cutoffs, member_states
from delurk.model.arrays import Ints, pair_keys
from delurk.model.batch import TEXT
from delurk.model.history import History, Users
from delurk.model.lookup import display_names
from delurk.model.results import time_column
from delurk.model.windows import Window

NAMED = 3  # how many of those whom a user reads are named


def ranking_table(
    history: History,
    plan: Plan,
    rankings: Sequence[Ranked],
    top: int | None = None,
    cutoffs: Cutoffs | None = None,
) -> pd.DataFrame:
    """The first `top` users of each ranking."""
    shown = [ranked.users[:top] for ranked in rankings]
    windows = [ranked.window for ranked in rankings]
    sizes = [len(codes) for codes in shown]
    users = np.concatenate(shown)
    ends = np.repeat([plan.known_until(window) for window in windows], sizes)
    members = member_states(history, ends, cutoffs, users)
    links = [
        _links(history, plan.edge_period(window), plan.graph, codes)
        for window, codes in zip(windows, shown, strict=True)
    ]
    reads, read_by, posts, favourites = map(np.concatenate, zip(*links, strict=True))
    columns = {
        "since": time_column(np.repeat([window.since for window in windows], sizes)),
        "until": time_column(np.repeat([window.until for window in windows], sizes)),
        "rank": np.concatenate([np.arange(1, size + 1) for size in sizes]),
        "user": text_column(history.users.id.take(users)),
        "score": np.concatenate([ranked.scores[:top] for ranked in rankings]),
        "name": text_column(history.users.name.take(users)),
        "state": state_column(members.states),
        "reads": reads,
        "read_by": read_by,
        "posts": posts,
        "last_seen": time_column(members.activity.last_seen),
        "reads_from": text_column(_listed(history.users, favourites, np.minimum(reads, NAMED))),
        "partial": np.repeat([window.partial for window in windows], sizes),
    }
    return pd.DataFrame(columns, copy=False)


def text_column(values: pa.Array) -> Any:
    return pd.array(values, dtype="str")


def state_column(states: Ints) -> Any:
    return text_column(pa.array(STATES, TEXT).take(states))


def counted_pairs(reads: Reads, users: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs that have one of `users` at either end: reader, author, and how often."""
    wanted = np.zeros(size, dtype=bool)
    wanted[users] = True
    touched = wanted.take(reads.reader) | wanted.take(reads.author)
    pairs, times = counted(np.sort(pair_keys(reads.reader[touched], reads.author[touched])))
    return *split_pairs(pairs), times


def _links(history: History, period: Window, graph: str, users: Ints) -> tuple[Ints, ...]:
    """How many each reads and is read by, their posts, and end to end whom each reads most."""
    size = len(history.users)
    reader, author, times = counted_pairs(window_reads(history, period, graph), users, size)
    reads, read_by, posts = (
        np.bincount(codes, minlength=size)[users]
        for codes in (reader, author, history.posts.within(period).author)
    )
    most_read = author[np.argsort(pair_keys(reader, 2**31 - times), kind="stable")]
    places = np.searchsorted(reader, users)[:, None] + np.arange(NAMED)
    return reads, read_by, posts, most_read[places[np.arange(NAMED) < reads[:, None]]]


def _listed(users: Users, codes: Ints, counts: Ints) -> pa.Array:
    names = pa.LargeListArray.from_arrays(
        np.append(0, np.cumsum(counts)), display_names(users, codes)
    )
    return pc.binary_join(names, pa.scalar(", ", TEXT))
