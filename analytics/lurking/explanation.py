"""One user's place in a ranking: the parts of their score, whom they read, and their past."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from delurk.analytics.lurking.evidence import ranking_table, state_column, text_column
from delurk.analytics.lurking.graphs import window_reads
from delurk.analytics.lurking.inputs import MONTH, Inputs
from delurk.analytics.lurking.methods import METHODS, Ranker
from delurk.analytics.lurking.plan import Plan
from delurk.analytics.lurking.ranked import Ranked, in_rank_order
from delurk.analytics.lurking.states import member_states
from delurk.model.arrays import Bools
from delurk.model.history import History
from delurk.model.parallel import spread
from delurk.model.results import time_column
from delurk.model.times import day_start, shift
from delurk.model.windows import Window

AUTHORS = 100  # the most that are listed of those whom the user reads
MEANINGS = {
    "from_reading": "of the score comes from whom they read",
    "from_readers": "comes from who reads them",
    "base": "is not owed to the graph",
    "reading_weeks": "weeks of reading in the past year, the older counting less; raises the score",
    "posting_days": "days of posting (with no posts loaded, of being read), likewise; lowers it",
    "posting_weight": "freshness and trend of their posts, 1 if there are none; divides the score",
    "reading_weight": "freshness and trend of their reading, summed; lowers the score",
    "consumed": "interactions given; the score is this over their posts plus one",
}


@dataclass(frozen=True, eq=False)
class _Place:
    ranked: Ranked  # of this user alone
    rank: int | None
    among: int
    parts: dict[str, float]


def with_past(plan: Plan, history: History, count: int) -> Plan:
    """A plan of one window, led by the same ranking as it stood 28, 56, ... days earlier."""
    window, span = plan.windows[-1], history.span()
    if not window.timed or span is None:
        return plan
    if plan.settings.origin is not None:
        return replace(plan, windows=plan.edge_period(window).split(MONTH)[-count:])
    start, windows = day_start(span[0]), [window]
    while len(windows) < count and (until := shift(windows[-1].until, MONTH, -1)) > start:
        windows.append(Window(max(shift(windows[-1].since, MONTH, -1), start), until))
    return replace(plan, windows=windows[::-1])


def explain(history: History, plan: Plan, user: int, hidden: Bools) -> pd.DataFrame:
    """A row for each window. Rank, score and parts are blank where the user has no edge."""
    ranker = METHODS[plan.method].on(Inputs(history, plan.graph, plan.settings), plan.windows)
    places = spread("Explaining", _place, (ranker, user, hidden), plan.windows, ranker.rows_each)
    table = ranking_table(history, plan, [place.ranked for place in places])
    table["rank"] = pd.array([place.rank for place in places], dtype="Int64")
    table.insert(3, "among", [place.among for place in places])
    table = pd.concat([table, pd.DataFrame([place.parts for place in places])], axis=1)
    table.attrs = {
        "summary": _summary(plan, places[-1], table.iloc[-1]),
        "parts": [
            {"part": name, "value": value, "meaning": MEANINGS[name]}
            for name, value in places[-1].parts.items()
        ],
        "reads": _authors_read(history, plan, user).head(AUTHORS).to_dict("records"),
    }
    return table


def _summary(plan: Plan, place: _Place, row: "pd.Series[Any]") -> str:
    who = row["user"] if pd.isna(row["name"]) else f"{row['name']} ({row['user']})"
    where = f"on the {plan.graph}, {plan.windows[-1]}"
    if place.rank is None:
        return f"{who}, {row['state']}, has no edge {where}, and so no rank."
    return (
        f"{who}, {row['state']}, ranks {place.rank:,} of {place.among:,} by `{plan.method}` "
        f"{where}. They read {row['reads']:,} and are read by {row['read_by']:,}; "
        f"posts: {row['posts']:,}."
    )


def _authors_read(history: History, plan: Plan, user: int) -> pd.DataFrame:
    """Whom the user reads in the last window's graph, the most read first."""
    window = plan.windows[-1]
    reads = window_reads(history, plan.edge_period(window), plan.graph)
    own = reads.reader == user
    authors, latest, times = np.unique(
        reads.author[own][::-1], return_index=True, return_counts=True
    )
    states = member_states(history, plan.known_until(window), users=authors).states
    columns: dict[str, Any] = {
        "user": text_column(history.users.id.take(authors)),
        "name": text_column(history.users.name.take(authors)),
        "state": state_column(states),
        "times": times,
        "last_read": time_column(reads.at[own][::-1][latest]),
    }
    order = np.argsort(-times, kind="stable")
    return pd.DataFrame(columns).iloc[order].reset_index(drop=True)


def _place(shared: tuple[Ranker, int, Bools], window: Window) -> _Place:
    ranker, user, hidden = shared
    scored = ranker.score(window)
    listed = in_rank_order(window, scored).without(hidden)
    found = np.flatnonzero(listed.users == user)
    score = listed.scores[found] if len(found) else np.full(1, np.nan)
    alone = Ranked(window, np.array([user]), score, score)
    if not len(found):
        return _Place(alone, None, len(listed), {})
    row = np.searchsorted(scored.users, user)
    parts = {name: float(values[row]) for name, values in scored.parts().items()}
    return _Place(alone, int(found[0]) + 1, len(listed), parts)
