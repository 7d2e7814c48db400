"""Fuzzy c-means, with the choice of its fuzzifier and of the number of clusters."""

from dataclasses import dataclass

import numpy as np

from delurk.model.arrays import Floats

_MOST_CLUSTERS = 8
_SERIES_PER_CLUSTER = 5
_STEPS = 100
_SETTLED = 1e-3  # no centroid's coordinate moves further; the series have unit variance


@dataclass(frozen=True)
class Clustering:
    centroids: Floats
    fuzzifier: float

    def memberships(self, series: Floats) -> Floats:
        """One row per series, which sums to 1."""
        distances = _squared_distances(series, self.centroids).clip(min=1e-12)
        closeness = (distances.min(axis=1, keepdims=True) / distances) ** (1 / (self.fuzzifier - 1))
        return np.asarray(closeness / closeness.sum(axis=1, keepdims=True))

    def least_distance(self) -> float:
        distances = _squared_distances(self.centroids, self.centroids)
        return float(np.sqrt(distances[np.triu_indices(len(distances), 1)].min()))


def choose_fuzzifier(series: int, points: int) -> float:
    """Schwämmle and Jensen's estimate, as the Mfuzz package computes it."""
    return float(
        1
        + (1418 / series + 22.05) * points**-2.0
        + (12.33 / series + 0.243) * points ** (-0.0406 * np.log(series) - 0.1134)
    )


def fuzzy_c_means(series: Floats, clusters: int, fuzzifier: float) -> Clustering:
    clustering = Clustering(_spread_out(series, clusters), fuzzifier)
    for _ in range(_STEPS):
        weights = clustering.memberships(series) ** fuzzifier + 1e-300
        before = clustering.centroids
        clustering = Clustering(weights.T @ series / weights.sum(axis=0)[:, None], fuzzifier)
        if np.abs(clustering.centroids - before).max() < _SETTLED:
            break
    return clustering


def best_clustering(series: Floats, fuzzifier: float) -> Clustering:
    """The last clustering before the steepest drop in the least distance between centroids.
    That distance collapses when one cluster too many splits a true group."""
    most = min(_MOST_CLUSTERS, max(2, len(series) // _SERIES_PER_CLUSTER))
    tried = [fuzzy_c_means(series, count, fuzzifier) for count in range(2, most + 2)]
    distances = np.array([clustering.least_distance() for clustering in tried]) + 0.1
    return tried[int(np.argmax(distances[:-1] / distances[1:]))]


def _spread_out(series: Floats, count: int) -> Floats:
    """Starting centroids by greedy k-means++."""
    random = np.random.default_rng(0)
    chosen = [int(random.integers(len(series)))]
    nearest = _squared_distances(series, series[chosen])[:, 0]
    for _ in range(count - 1):
        odds = nearest + 1e-12
        rivals = random.choice(len(series), 8, p=odds / odds.sum())
        outcomes = np.minimum(nearest[:, None], _squared_distances(series, series[rivals]))
        best = outcomes.sum(axis=0).argmin()
        chosen.append(int(rivals[best]))
        nearest = outcomes[:, best]
    return series[chosen]


def _squared_distances(rows: Floats, others: Floats) -> Floats:
    squares = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.asarray((squares - 2 * rows @ others.T).clip(min=0))
