"""Everyone in a community, as a table."""

import numpy as np
import pandas as pd

from delurk.analytics.lurking.evidence import state_column, text_column
from delurk.analytics.lurking.states import Members
from delurk.model.arrays import Ints
from delurk.model.history import History
from delurk.model.results import time_column
from delurk.model.times import FOREVER, NO_TIME


def roster_table(history: History, members: Members, until: int = FOREVER) -> pd.DataFrame:
    """By state; within one, the last seen first, then those who read most on the platform."""
    users, done = history.users, members.activity
    posts_read = _posts_read(history, members.users, until)
    order = np.lexsort((members.users, -posts_read, ~done.last_seen, members.states))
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


def _posts_read(history: History, codes: Ints, until: int) -> Ints:
    """The platform's count has no date: it holds at `until` only if no visit came later."""
    visited = history.users.last_seen[codes]
    holds = (until == FOREVER) | ((visited != NO_TIME) & (visited < until))
    return np.where(holds, history.users.reads[codes], -1)
