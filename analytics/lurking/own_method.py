"""A researcher's own ranking method: a function from the past, as frames, to scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from delurk.analytics.lurking.evidence import text_column
from delurk.analytics.lurking.graphs import window_reads, window_users
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.scored import NOBODY, Scored
from delurk.model.arrays import Ints, positions
from delurk.model.batch import TEXT
from delurk.model.errors import InputError
from delurk.model.results import time_column
from delurk.model.times import to_datetime
from delurk.model.windows import Window


class Past:
    """All that was known at a window's end, and nothing later."""

    def __init__(self, inputs: Inputs, window: Window) -> None:
        self.since, self.until = to_datetime(window.since), to_datetime(window.until)
        self._history = inputs.history
        self._graph, self._window, self._before = inputs.graph, window, Window(until=window.until)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """`reader, author, time`: the events that make the window's graph."""
        reads = window_reads(self._history, self._window, self._graph)
        return self._frame(reads.at, reader=reads.reader, author=reads.author)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        events = self._history.interactions.within(self._before)
        return self._frame(events.at, actor=events.actor, owner=events.owner)

    @cached_property
    def follows(self) -> pd.DataFrame:
        """Those alive at the window's end."""
        events = self._history.follows.alive(self._window.until)
        return self._frame(events.at, follower=events.follower, followee=events.followee)

    @cached_property
    def posts(self) -> pd.DataFrame:
        events = self._history.posts.within(self._before)
        return self._frame(events.at, author=events.author)

    def _frame(self, at: Ints, **users: Ints) -> pd.DataFrame:
        ids = self._history.users.id
        named = {name: text_column(ids.take(codes)) for name, codes in users.items()}
        return pd.DataFrame({**named, "time": time_column(at)})


Scorer: TypeAlias = Callable[[Past], "pd.Series[Any] | Mapping[str, float]"]


@dataclass(frozen=True)
class OwnMethod:
    name: str
    scorer: Scorer

    def __call__(self, inputs: Inputs, window: Window) -> Scored:
        """Users on the window's edges whom the function leaves out rank last."""
        users = np.flatnonzero(window_users(inputs.history, window, inputs.graph))
        if not len(users):
            return NOBODY
        given = self.scorer(Past(inputs, window))
        if not isinstance(given, pd.Series | Mapping):
            raise InputError(
                f"The method {self.name!r} returned a {type(given).__name__}. "
                "Return scores by user id, as a Series or a dict."
            )
        scores = pd.Series(given, dtype=float).dropna()
        ids = pa.array(scores.index.astype(str), TEXT)
        rows = positions(inputs.history.users.id.take(users), ids)
        return Scored(users, np.append(scores.to_numpy(), -np.inf)[rows])
