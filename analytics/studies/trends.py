"""Q5: the shapes that lurkers' standings take over time, by fuzzy clustering."""

import numpy as np
import pandas as pd

from delurk.analytics.lurking.ranked import Ranked
from delurk.analytics.studies.findings import Findings, by_window
from delurk.analytics.studies.fuzzy import best_clustering, choose_fuzzifier, fuzzy_c_means
from delurk.analytics.studies.setting import Setting
from delurk.model.arrays import Floats, Ints
from delurk.model.errors import InputError, MissingDataError
from delurk.model.lookup import display_names

_LEAST_WINDOWS = 4
_LEAST_SERIES = 10
_SAMPLED_SERIES = 2_000


def trends(setting: Setting, clusters: int | None = None) -> Findings:
    rankings = setting.rankings(_LEAST_WINDOWS)
    users, series = _series(rankings, len(setting.history.users))
    if len(users) < _LEAST_SERIES:
        raise MissingDataError(
            f"Trends need {_LEAST_SERIES} lurkers who take part in half of the windows, and there "
            f"are {len(users)}. Lengthen --every, shorten the period, or load more events."
        )
    if clusters is not None and not 2 <= clusters <= min(len(users), 50):
        raise InputError(f"--clusters is {clusters}. It must be from 2 to {min(len(users), 50)}.")

    sample = np.random.default_rng(0).permutation(series)[:_SAMPLED_SERIES]
    fuzzifier = choose_fuzzifier(*sample.shape)
    clustering = (
        fuzzy_c_means(sample, clusters, fuzzifier)
        if clusters
        else best_clustering(sample, fuzzifier)
    )
    memberships = clustering.memberships(series)
    sizes = np.bincount(memberships.argmax(axis=1), minlength=memberships.shape[1])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    centroids, memberships = clustering.centroids[order], memberships[:, order]
    nearest = memberships.argmax(axis=1)
    shapes = np.array([_direction(series[nearest == index]) for index in range(len(order))])

    members = pd.DataFrame(
        {
            "cluster": nearest + 1,
            "trend": shapes[nearest],
            "user": setting.history.users.id.take(users).to_pandas(),
            "name": display_names(setting.history.users, users).to_pandas(),
            "membership": memberships.max(axis=1),
        }
    ).sort_values(["cluster", "membership"], ascending=[True, False], ignore_index=True)
    summary = members.groupby(["cluster", "trend"], as_index=False).agg(
        users=("user", "size"), mean_membership=("membership", "mean")
    )
    rows = []
    for index, centroid in enumerate(centroids):
        low, high = np.quantile(series[nearest == index], [0.25, 0.75], axis=0)
        for ranked, *values in zip(rankings, centroid, low, high, strict=True):
            curve = dict(zip(["centroid", "lower_quartile", "upper_quartile"], values, strict=True))
            rows.append((ranked.window, {"cluster": index + 1, "trend": shapes[index], **curve}))

    notes = [f"Fuzzy c-means with {len(clustering.centroids)} clusters, fuzzifier {fuzzifier:.3f}."]
    if len(sample) < len(series):
        notes.append(f"The clusters come from a sample of {len(sample):,} of the series.")
    tables = {
        "clusters": summary.assign(fuzzifier=fuzzifier),
        "members": members,
        "centroids": by_window(rows),
    }
    return Findings(_sentence(members), tables, notes)


def _series(rankings: list[Ranked], size: int) -> tuple[Ints, Floats]:
    """Standardised percentiles of all who were ever in the top quarter, and who were ranked in
    half of the windows. A window that they missed is interpolated."""
    appearances, was_top = np.zeros(size, int), np.zeros(size, bool)
    for ranked in rankings:
        appearances[ranked.users] += 1
        was_top[ranked.top(0.25)] = True
    users = np.flatnonzero(was_top & (2 * appearances >= len(rankings)))
    standings = np.empty((len(users), len(rankings)))
    for column, ranked in enumerate(rankings):
        percentiles = np.full(size, np.nan)
        percentiles[ranked.users] = 1 - (np.arange(len(ranked)) + 0.5) / len(ranked)
        standings[:, column] = percentiles[users]
    standings = _interpolated(standings)
    spreads = standings.std(axis=1, keepdims=True)
    centred = standings - standings.mean(axis=1, keepdims=True)
    return users, centred / np.where(spreads > 1e-9, spreads, np.inf)


def _interpolated(series: Floats) -> Floats:
    """pandas' `interpolate` would loop over the rows."""
    values = pd.DataFrame(series)
    places = pd.DataFrame(np.where(np.isnan(series), np.nan, np.arange(series.shape[1])))
    before, start = (known.ffill(axis=1).bfill(axis=1).to_numpy() for known in (values, places))
    after, stop = (known.bfill(axis=1).ffill(axis=1).to_numpy() for known in (values, places))
    progress = (np.arange(series.shape[1]) - start) / np.maximum(stop - start, 1)
    return np.asarray(before + (after - before) * progress)


def _direction(series: Floats) -> str:
    """By the standardised series' mean correlation with time. Short series need a higher one,
    since clustering finds rises and falls in noise too."""
    points = series.shape[1]
    time = np.arange(points) - (points - 1) / 2
    correlation = (series @ time).mean() / (points * time.std())
    if abs(correlation) < max(0.3, 1.5 / np.sqrt(points - 1)):
        return "no clear trend"
    return "lurking more" if correlation > 0 else "lurking less"


def _sentence(members: pd.DataFrame) -> str:
    more, less = ((members["trend"] == trend).mean() for trend in ("lurking more", "lurking less"))
    return (
        f"Of {len(members):,} regulars who have been among the top lurkers, {more:.0%} are in a "
        f"group that lurks more over time and {less:.0%} in one that lurks less; "
        f"{abs(1 - more - less):.0%} show no clear trend."
    )
