"""Everyone in a community, as a table."""

import numpy as np
import pandas as pd

from delurk.analytics.lurking.activity import posts_begin
from delurk.analytics.lurking.evidence import state_column, text_column
from delurk.analytics.lurking.states import Cutoffs, Members, moment_of
from delurk.model.arrays import Bools, Ints
from delurk.model.history import History
from delurk.model.results import time_column
from delurk.model.times import FOREVER, NO_TIME, show_time


def roster_table(
    history: History, members: Members, listed: Bools, until: int = FOREVER, top: int | None = None
) -> pd.DataFrame:
    """By state; within one, the last seen first, then those who read most on the platform."""
    users, done = history.users, members.activity
    posts_read = _posts_read(history, members.users, until)
    order = np.lexsort((members.users, -posts_read, ~done.last_seen, members.states))
    order = order[listed[order]][:top]
    codes, joined = members.users[order], users.joined[members.users[order]]
    return pd.DataFrame(
        {
            "user": text_column(users.id.take(codes)),
            "name": text_column(users.name.take(codes)),
            "state": state_column(members.states[order]),
            "last_seen": time_column(done.last_seen[order]),
            "last_post": time_column(done.last_post[order]),
            "joined": time_column(np.where(joined < until, joined, NO_TIME)),
            "posts": done.posts[order],
            "interactions": done.interactions[order],
            "follows": done.follows[order],
            "posts_read": pd.arrays.IntegerArray(posts_read[order], posts_read[order] < 0),
        }
    )


def roster_notes(history: History, members: Members, until: int, cutoffs: Cutoffs) -> list[str]:
    counts = ", ".join(f"{count:,} {state}" for state, count in members.counts().items() if count)
    span = history.span()
    if span is None:
        return [f"{len(members.users):,} members: {counts}.", "Without times, states are coarse."]
    now = moment_of(history, until)
    notes = [f"{len(members.users):,} members until {show_time(now)}: {counts or 'none yet'}."]
    lately = cutoffs.before(now)[0]
    if visiting := int((members.are("silent") & (members.activity.last_seen >= lately)).sum()):
        notes.append(f"{visiting:,} of the silent visited within {cutoffs.active_within}.")
    if posts_begin(history) >= until:
        notes.append("No posts are loaded, so being read or followed stands in for posting.")
    return notes


def _posts_read(history: History, codes: Ints, until: int) -> Ints:
    """The platform's count has no date: it holds at `until` only if no visit came later."""
    visited = history.users.last_seen[codes]
    holds = (until == FOREVER) | ((visited != NO_TIME) & (visited < until))
    return np.where(holds, history.users.reads[codes], -1)
