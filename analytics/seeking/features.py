"""What the learned model knows of a pair: the patterns, both users' activity, and a short walk.

Whatever depends on a user's links is a sum over them. So links that a strategy would add are
described by the same code as those that stand.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from delurk.analytics.seeking.graph import Entries, find_sorted
from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.patterns import COMMON_FOLLOWEE, FOLLOWED, FOLLOWING, RECIPROCITY
from delurk.analytics.seeking.scene import Matrix, Scene
from delurk.model.arrays import Floats, Ints

WALK = 0  # the column of `Outlook.standing` that ranks best alone
DIRECT = 2  # the column of `Outlook.acting` that says whether the target is newly followed


def _matrix(entries: Entries, weights: Any, width: int) -> Any:
    shape = (len(entries.starts) - 1, width)
    return sparse.csr_array((weights, entries.user, entries.starts), shape=shape)


class _Walk:
    """Steps from the target along links either way, each weighed by its freshness and divided by
    the root of the degree. It holds the first two; the third ends at the user who is described."""

    def __init__(self, scene: Scene, habits: Habits, fresh: Matrix) -> None:
        self.fresh = fresh
        self.leg = np.where(habits.leg >= 0, fresh[habits.leg], 0)
        self.first = self.leg[FOLLOWED].sum(axis=0) * scene.damping[habits.via]
        self.first /= self.first.sum() or 1
        self.leg[RECIPROCITY] = 1
        following, followed = (
            _matrix(entries, fresh.take(entries.link), scene.graph.size).T @ self.first
            for entries in (habits.following, habits.followed)
        )
        self.second = following + followed
        self.onward = self.second * scene.damping
        self.onward /= np.sqrt(np.square(self.onward).sum()) or 1


class Outlook:
    """How everyone looks from where one target stands."""

    def __init__(self, scene: Scene, habits: Habits) -> None:
        self.scene, self.habits = scene, habits
        self._plain = np.stack([habits.applies, -np.log1p(-habits.confidence_if_won)])
        self._columns = np.zeros(scene.graph.size, dtype=np.int32)  # from 1; 0 is no via
        self._columns[habits.via] = np.arange(1, len(habits.via) + 1)

    @cached_property
    def _walks(self) -> list[_Walk]:
        return [_Walk(self.scene, self.habits, fresh) for fresh in self.scene.freshness]

    def nearest(self, users: Ints, most: int) -> tuple[Ints, Ints]:
        """Those whom one or two steps reach most, and the rest. It reads nobody's lists."""
        if len(users) <= most:
            return users, users[:0]
        walk = self._walks[0]
        nearness = walk.second[users]
        found, places = find_sorted(self.habits.via, users)
        nearness[places] += walk.first[found]
        order = np.argsort(-nearness, kind="stable")
        return users[order[:most]], users[order[most:]]

    def standing(self, users: Ints) -> Matrix:
        """One row for each user. Code -1 is a brand-new one."""
        scene, graph, known = self.scene, self.scene.graph, users[users >= 0]
        walks, sums = self._sums(graph.followees.of_each(known), graph.followers.of_each(known))
        damping = scene.damping[known, None]
        sizes = graph.followees.sizes[known] * float(len(self.habits.followees))
        similarity = sums[:, FOLLOWING.index(COMMON_FOLLOWEE)] / np.sqrt(sizes + 1)
        theirs = np.column_stack(
            [
                walks * np.sqrt(damping),
                walks * damping,
                walks,
                sums,
                similarity,
                scene.traits[known],
            ]
        )
        own = scene.traits[self.habits.user]
        rows = np.zeros((len(users), theirs.shape[1] + len(own)), dtype=np.float32)
        rows[users >= 0, : -len(own)], rows[:, -len(own) :] = theirs, own
        return rows

    def acting(self, users: Ints, follows: Ints, wins: Ints) -> Matrix:
        """One row for each user, who now follows a row of `follows` and is followed by a row of
        `wins`. In those, -1 is nobody."""
        following, followed = (
            Entries(np.append(0, np.cumsum((table >= 0).sum(axis=1))), table[table >= 0], users[:0])
            for table in (follows, wins)
        )
        distinct, rows = np.unique(users, return_inverse=True)
        added = self._sums(following, followed, new=True)
        return np.hstack([*added, self.standing(distinct)[rows]], dtype=np.float32)

    def _sums(self, *sides: Entries, new: bool = False) -> tuple[Floats, Floats]:
        """The walks' third steps; and per pattern the instances, log-confidence and freshness,
        with the walks' second steps."""
        habits, parts = self.habits, []
        second, third = np.zeros((2, len(sides[0].starts) - 1, len(self._walks)))
        for entries, patterns in zip(sides, (FOLLOWING, FOLLOWED), strict=True):
            everyone = _matrix(entries, np.ones(len(entries.user), np.float32), habits.graph.size)
            columns = self._columns.take(entries.user)
            near = np.flatnonzero(columns)
            to_vias = Entries(np.searchsorted(near, entries.starts), columns[near] - 1, near)
            vias = _matrix(to_vias, np.ones(len(near)), len(habits.via))
            parts.append(vias @ np.concatenate(self._plain[:, patterns]).T)
            for age, walk in enumerate(self._walks):
                if not new:
                    everyone.data = walk.fresh.take(entries.link)
                    vias.data = everyone.data[near].astype(float)
                parts.append(vias @ (walk.leg * habits.applies)[patterns].T)
                second[:, age] += vias @ walk.first
                third[:, age] += everyone @ walk.onward
        return third, np.hstack([*parts, second])
