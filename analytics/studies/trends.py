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
from delurk.model.windows import Window

_LEAST_WINDOWS = 4
_LEAST_SERIES = 10
_ENOUGH_SERIES = 30
_SAMPLED_SERIES = 2_000
_MORE, _LESS, _NO_TREND = "lurking more", "lurking less", "no clear trend"
_WORDS = {
    _MORE: "are in a group that lurks more over time",
    _LESS: "are in a group that lurks less over time",
    _NO_TREND: "show no clear trend",
}

Spans = list[list[Ranked]]  # consecutive windows, which make one point of a series


def trends(setting: Setting, clusters: int | None = None) -> Findings:
    size = len(setting.history.users)
    spans, users = _spans(setting.rankings(_LEAST_WINDOWS), size)
    if len(users) < _LEAST_SERIES:
        raise MissingDataError(
            f"Trends need {_LEAST_SERIES} lurkers who take part in half of the windows, and there "
            f"are {len(users)}. Shorten the period, or load more events."
        )
    if clusters is not None and not 2 <= clusters <= min(len(users), 50):
        raise InputError(f"--clusters is {clusters}. It must be from 2 to {min(len(users), 50)}.")

    series = _series(spans, users, size)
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
        for span, *values in zip(spans, centroid, low, high, strict=True):
            curve = dict(zip(["centroid", "lower_quartile", "upper_quartile"], values, strict=True))
            window = Window(span[0].window.since, span[-1].window.until)
            rows.append((window, {"cluster": index + 1, "trend": shapes[index], **curve}))

    notes = [f"Fuzzy c-means with {len(clustering.centroids)} clusters, fuzzifier {fuzzifier:.3f}."]
    if len(spans[-1]) > 1:
        notes.append(f"Few lurkers are regulars, so each point pools {len(spans[-1])} windows.")
    if setting.graph == "follows":
        notes.append("Standings are relative: as a follow graph grows, its older lurkers rise.")
    if len(sample) < len(series):
        notes.append(f"The clusters come from a sample of {len(sample):,} of the series.")
    tables = {
        "clusters": summary.assign(fuzzifier=fuzzifier),
        "members": members,
        "centroids": by_window(rows),
    }
    return Findings(_sentence(members), tables, notes)


def _spans(rankings: list[Ranked], size: int) -> tuple[Spans, Ints]:
    """The windows and their regulars. In a quiet community hardly anyone shows up every other
    window, so windows are pooled, twice as many each time, until enough do."""
    length = 1
    while True:
        ends = range(len(rankings), 0, -length)
        spans = [rankings[max(end - length, 0) : end] for end in reversed(ends)]
        users = _regulars(spans, size)
        points = _LEAST_WINDOWS * (1 if len(users) < _LEAST_SERIES else 2)
        if len(users) >= _ENOUGH_SERIES or len(spans) < 2 * points:
            return spans, users
        length *= 2


def _regulars(spans: Spans, size: int) -> Ints:
    """All who were ever in the top quarter, and who were ranked in half of the spans."""
    appearances, was_top = np.zeros(size, int), np.zeros(size, bool)
    for span in spans:
        # A repeated index adds only once.
        appearances[np.concatenate([ranked.users for ranked in span])] += 1
        was_top[np.concatenate([ranked.top(0.25) for ranked in span])] = True
    return np.flatnonzero(was_top & (2 * appearances >= len(spans)))


def _series(spans: Spans, users: Ints, size: int) -> Floats:
    """Each user's mean percentile in each span, standardised. One they missed is interpolated."""
    standings = np.empty((len(users), len(spans)))
    for column, span in enumerate(spans):
        totals, counts = np.zeros((2, size))
        for ranked in span:
            totals[ranked.users] += 1 - (np.arange(len(ranked)) + 0.5) / len(ranked)
            counts[ranked.users] += 1
        standings[:, column] = totals[users] / np.where(counts[users], counts[users], np.nan)
    standings = _interpolated(standings)
    spreads = standings.std(axis=1, keepdims=True)
    centred = standings - standings.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.where(spreads > 1e-9, spreads, np.inf))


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
    if abs(correlation) < max(0.25, 1.5 / np.sqrt(points - 1)):
        return _NO_TREND
    return _MORE if correlation > 0 else _LESS


def _sentence(members: pd.DataFrame) -> str:
    shares = members["trend"].value_counts(normalize=True)
    regulars = f"Of the {len(members):,} regulars who have been among the top lurkers"
    if list(shares.index) == [_NO_TREND]:
        return f"{regulars}, no group rises or falls more steadily than chance would give."
    parts = [f"{shares[trend]:.0%} {words}" for trend, words in _WORDS.items() if trend in shares]
    return f"{regulars}, {'; '.join(parts)}."
