"""Precision at k: how many of a target's first k candidates they go on to follow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from delurk.analytics.seeking.examples import sample
from delurk.analytics.seeking.graph import find_sorted
from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.learned import Learned
from delurk.analytics.seeking.patterns import ALL
from delurk.analytics.seeking.protocols import Trial
from delurk.analytics.seeking.reach import Reach, best_first
from delurk.model.arrays import Bools, Floats
from delurk.model.parallel import spread

METHODS = ("learned", "paper", "CN+", "CN", "RANDOM")
RESCORED = 2_000  # `learned` orders only the nearest so many of a target's candidates
_RANKS = np.arange(1, 101)


def precision_table(trial: Trial, learned: Learned | None, methods: Sequence[str]) -> pd.DataFrame:
    """One row for each method and k, with the mean over the targets and its standard error."""
    shared = (trial, learned, tuple(methods))
    found = np.array(spread("Testing targets", _precisions, shared, trial.targets.tolist()))
    error = found.std(axis=0) / np.sqrt(len(found) - 1) if len(found) > 1 else found[0] * np.nan
    return pd.DataFrame(
        {
            "method": np.repeat(methods, len(_RANKS)),
            "k": np.tile(_RANKS, len(methods)),
            "precision": found.mean(axis=0).ravel(),
            "standard_error": error.ravel(),
            "targets": len(found),
        }
    )


def _precisions(shared: tuple[Trial, Learned | None, tuple[str, ...]], target: int) -> Floats:
    trial, learned, methods = shared
    reach = Reach(Habits(trial.known.graph, target))
    kept = _within_caps(reach, trial.per_pattern)
    users = reach.users[kept]
    hits = find_sorted(users, trial.held_back.of(target)[0])[0]
    precisions = np.zeros((len(methods), len(_RANKS)))
    if not hits.any():
        return precisions
    for row, method in zip(precisions, methods, strict=True):
        if method == "RANDOM":  # its expectation
            row[:] = hits.mean() * np.minimum(_RANKS, len(hits)) / _RANKS
            continue
        if learned and method == "learned":
            outlook, scores = learned.outlook(reach.habits), np.zeros(len(users))
            near = outlook.nearest(users, RESCORED)[0]
            scores[np.searchsorted(users, near)] = learned.model.waiting(outlook, near)
        elif method == "paper":
            scores = reach.scores()[kept]
        else:
            scores = reach.common_neighbours(direct=method == "CN+")[kept]
        best = best_first(scores, len(_RANKS))
        row[: len(best)] = hits[best]
        row[:] = row.cumsum() / _RANKS
    return precisions


def _within_caps(reach: Reach, per_pattern: int | None) -> Bools:
    if per_pattern is None or len(reach.users) <= per_pattern:
        return np.ones(len(reach.users), dtype=bool)
    random, kept = np.random.default_rng(reach.habits.user), np.zeros(len(reach.users), dtype=bool)
    for only in np.eye(len(ALL)):
        kept[sample(random, np.flatnonzero(reach.totals(only[:, None])), per_pattern)[0]] = True
    return kept
