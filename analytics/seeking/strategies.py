"""What a strategy is, and where a source stands with someone whose follow they seek."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from delurk.analytics.seeking.graph import FollowGraph, find_sorted
from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.patterns import ALL, FOLLOWED, FOLLOWING
from delurk.model.arrays import Bools, Floats, Ints

NOBODY = -1  # as a source, a brand-new user; as a follow, none


class Step(NamedTuple):
    follow: int  # whom the source follows
    win: int  # who should then follow the source
    likelihood: float


Strategy: TypeAlias = tuple[Step, ...]


def likelihood_of(strategy: Strategy) -> float:
    return prod(step.likelihood for step in strategy)


def follows_in(strategy: Strategy) -> list[int]:
    return [step.follow for step in strategy if step.follow != NOBODY]


def wins_in(strategy: Strategy) -> list[int]:
    return [step.win for step in strategy]


@dataclass(frozen=True)
class Advice:
    idle: float  # the likelihood of doing nothing
    strategies: list[Strategy]  # the best first
    prospects: Mapping[int, "Prospect"]  # of everyone whom they win
    notes: tuple[str, ...] = ()


class Prospect:
    """Eq. 3 as a product of misses, 1 - confidence: one factor for each link of the source's."""

    def __init__(self, habits: Habits, source: int, patterns: tuple[int, ...] = ALL) -> None:
        graph, allowed = habits.graph, np.array([[pattern in patterns] for pattern in ALL])
        self.via, self.user = habits.via, habits.user
        self.support, self.preconditions = habits.support, habits.preconditions
        self.confidence = habits.confidence * allowed
        self.confidence_if_won = habits.confidence_if_won * allowed
        self.measurable, self.followed_first = habits.measurable, habits.followed_first
        self.applies = habits.applies & allowed & (self.via != source)

        self.standing = np.zeros_like(self.applies)  # the instances that hold already
        follows, followed = _linked(graph, source, self.via)
        self.standing[FOLLOWING], self.standing[FOLLOWED] = follows, followed
        self.standing &= self.applies
        self.miss = float(np.prod(1 - self.confidence[self.standing]))

        available = self.applies & ~self.standing & ~graph.coverage.gone[self.via]
        self.can_follow = available[FOLLOWING].any(axis=0)
        # What someone is likely to do can't be told from lists that were cut short.
        self.can_win = available[FOLLOWED].any(axis=0) & graph.coverage.whole[self.via]
        self.follow_miss = self._misses(self.confidence[FOLLOWING], self.can_follow)
        self.win_miss = self._misses(self.confidence_if_won[FOLLOWED], self.can_win)

    def _misses(self, confidence: Floats, possible: Bools) -> dict[int, float]:
        """The factors below 1, by user: the lowest first, then the best supported."""
        misses = (1 - confidence).prod(axis=0)
        columns = np.flatnonzero(possible & (misses < 1))
        columns = columns[np.lexsort((-self.support[:, columns].sum(axis=0), misses[columns]))]
        return dict(zip(self.via[columns].tolist(), misses[columns].tolist(), strict=True))

    def miss_after(self, follows: Iterable[int], wins: Iterable[int] = ()) -> float:
        return (
            self.miss
            * prod(self.follow_miss.get(user, 1.0) for user in follows)
            * prod(self.win_miss.get(user, 1.0) for user in wins)
        )


def _linked(graph: FollowGraph, source: int, users: Ints) -> tuple[Bools, Bools]:
    """Which of these users the source follows, and which follow the source."""
    if source == NOBODY:
        return np.zeros(len(users), dtype=bool), np.zeros(len(users), dtype=bool)
    return (
        find_sorted(users, graph.followees.of(source)[0])[0],
        find_sorted(users, graph.followers.of(source)[0])[0],
    )
