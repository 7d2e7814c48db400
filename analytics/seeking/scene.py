"""A graph at one moment, with each link's freshness and each user's traits."""

from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from delurk.analytics.seeking.graph import FollowGraph
from delurk.analytics.seeking.growth import is_growth
from delurk.model.arrays import Bools, Ints, run_starts
from delurk.model.times import DAY

Matrix: TypeAlias = npt.NDArray[np.float32]

# A link's age is the share of all follows that came later, so one setting suits any site's pace.
_LINK_HALF_LIVES = (0.25, 0.06)
_LATEST_HALF_LIFE = 0.012
_PACE_HALF_LIFE = 14 * DAY
DORMANT_AFTER = 90 * DAY


class Scene:
    def __init__(self, graph: FollowGraph, now: int) -> None:
        self.graph = graph
        links = graph.links
        growth = is_growth(links.at)
        starts = np.flatnonzero(run_starts(links.at))  # equal times are of equal age
        grown = np.cumsum(growth, dtype=np.int32)[np.append(starts, len(links))[1:] - 1]
        age = 1 - grown.astype(np.float32) / np.float32(max(growth.sum(), 1))
        age = np.repeat(age, np.diff(starts, append=len(links)))
        self.freshness: list[Matrix] = [np.exp2(-age / life) for life in _LINK_HALF_LIVES]
        pace = np.zeros(len(links), dtype=np.float32)
        pace[growth] = np.exp2((links.at[growth] - now) / _PACE_HALF_LIFE)

        follows = graph.followees.matrix.astype(bool)
        follows.data[:] = True
        mutual = np.diff(follows.multiply(follows.T).tocsr().indptr)
        self.follow_back = mutual / (graph.followers.sizes + 1)
        degrees = [
            np.bincount(users, weights, graph.size).astype(np.float32)
            for weights in (pace, None, *self.freshness, np.exp2(-age / _LATEST_HALF_LIFE))
            for users in (links.follower, links.followee)
        ]
        rates = [self.follow_back, mutual / (graph.followees.sizes + 1)]
        self.traits: Matrix = np.stack([*degrees, *rates], axis=1, dtype=np.float32)
        self.damping: Matrix = (np.maximum(graph.degrees, 1) ** -0.5).astype(np.float32)

        # By the calendar: the follows that each user made and won of late.
        self.pace = self.traits[:, :2]

    def is_awake(self, users: Ints) -> Bools:
        """Whether each has followed anyone of late."""
        return np.asarray(self.pace[users, 0] >= 2 ** (-DORMANT_AFTER / _PACE_HALF_LIFE))
