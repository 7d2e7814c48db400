"""The methods side by side, window by window (section 3.9 of the paper, and the future's test)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from delurk.analytics.lurking.graphs import window_users
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.measures import (
    fagin_intersection,
    kendall_tau,
    lurkers_in,
    precision_interval,
)
from delurk.analytics.lurking.methods import METHODS, Method, Ranker
from delurk.model.arrays import Bools
from delurk.model.parallel import spread
from delurk.model.results import time_column
from delurk.model.windows import Window

TOP_SHARE = 0.05
LATEST = 8  # windows behind the `latest` column
CHANCE = "any user"


@dataclass(frozen=True, eq=False)
class _Trial:
    inputs: Inputs
    rankers: dict[str, Ranker]
    reference: Ranker | None
    hidden: Bools


def compare_by_window(
    inputs: Inputs,
    windows: Sequence[Window],
    methods: Mapping[str, Method],
    hidden: Bools,
    cumulative: bool = False,
) -> pd.DataFrame:
    """A row for each window and method. The last window has no next one, and so no precision."""
    ranked = [replace(w, since=windows[0].since) for w in windows] if cumulative else windows
    rankers = {name: method.on(inputs, ranked) for name, method in methods.items()}
    reference = METHODS["dd"].on(inputs, ranked) if len(inputs.history.interactions) else None
    trial = _Trial(inputs, rankers, reference, hidden)
    steps = list(zip(ranked, [*windows[1:], None], strict=True))
    are_ours = all(method in METHODS.values() for method in methods.values())
    rows_each = max(ranker.rows_each for ranker in rankers.values()) if are_ours else 0
    found = spread("Evaluating", _compare, trial, steps, rows_each)
    columns = ["since", "until", "method", "users", "tau", "fagin", "picks", "hits"]
    frame = pd.DataFrame([row for rows in found for row in rows], columns=columns)
    return frame.assign(
        since=time_column(frame["since"].to_numpy(np.int64)),
        until=time_column(frame["until"].to_numpy(np.int64)),
        precision=frame["hits"] / frame["picks"].where(frame["picks"] > 0),
    )


def summarise(by_window: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, the most precise first."""
    rows = []
    for method, windows in by_window.groupby("method", sort=False):
        tested = windows[windows["picks"] > 0]
        interval = precision_interval(tested["hits"].to_numpy(), tested["picks"].to_numpy())
        latest = tested["precision"].tail(LATEST).mean()
        rows.append((method, *interval, latest, *windows[["tau", "fagin"]].mean(), len(tested)))
    columns = ["method", "precision", "low", "high", "latest", "tau", "fagin", "windows"]
    summary = pd.DataFrame(rows, columns=columns)
    return summary.sort_values("precision", ascending=False, kind="stable", ignore_index=True)


def _compare(trial: _Trial, step: tuple[Window, Window | None]) -> list[tuple[Any, ...]]:
    window, following = step
    history = trial.inputs.history
    # `te` also ranks users of earlier windows. All methods are judged on the same ones.
    judged = window_users(history, window, trial.inputs.graph) & ~trial.hidden
    size = int(judged.sum())
    if not size:
        return []
    lurking = lurkers_in(history, following) if following else None
    reference = trial.reference.rank(window).without(~judged) if trial.reference else None

    def row(name: str, picks: Any, tau: float, fagin: float) -> tuple[Any, ...]:
        outcome = (0, 0) if lurking is None else (len(picks), int(lurking[picks].sum()))
        return (window.since, window.until, name, size, tau, fagin, *outcome)

    rows = []
    for name, ranker in trial.rankers.items():
        ranked = ranker.rank(window).without(~judged)
        tau, fagin = math.nan, math.nan
        if reference is not None:
            tau, fagin = kendall_tau(ranked, reference), fagin_intersection(ranked, reference)
        rows.append(row(name, ranked.top(TOP_SHARE), tau, fagin))
    return [*rows, row(CHANCE, np.flatnonzero(judged), math.nan, math.nan)]
