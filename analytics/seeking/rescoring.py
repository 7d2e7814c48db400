"""The learned model's best strategies: it rescores a shortlist, where the paper's are searched."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from delurk.analytics.seeking.features import Outlook
from delurk.analytics.seeking.habits import Habits
from delurk.analytics.seeking.learned import Learned
from delurk.analytics.seeking.reach import best_first
from delurk.analytics.seeking.strategies import (
    NOBODY,
    Advice,
    Prospect,
    Step,
    Strategy,
    follows_in,
    likelihood_of,
    wins_in,
)
from delurk.model.arrays import Bools, Floats, Ints

_SHORTLIST = 300  # for the target
_SHORTLIST_ON_THE_WAY = 40  # for an intermediate
_INTERMEDIATES = 4  # whose follow is sought, for each follow that they would lead to
_WAYS_TO_EACH = 2
_CLEAR_GAIN = 1.25  # a longer strategy that gains less than this is within the model's noise


def likeliest_strategies(
    learned: Learned, habits: Habits, source: int, patterns: tuple[int, ...], steps: int, top: int
) -> Advice:
    """They meet the same conditions as those of `best_strategies`."""
    scorer = _Scorer(learned, source, patterns)
    goal = scorer.study(habits)
    outlook = scorer.outlooks[habits.user]
    # Nobody can come across a user who has no links at all.
    unseen = source == NOBODY or not habits.graph.degrees[source]
    idle = 0.0 if unseen else float(learned.model.waiting(outlook, np.array([source]))[0])
    found = scorer.strategies(habits.user, (), steps, top, idle, max(_SHORTLIST, top))
    possible, notes = int(goal.can_follow.sum()), []
    if possible > max(_SHORTLIST, top):
        notes.append(
            f"Of the {possible:,} users whom one could follow, the model scored the "
            f"{max(_SHORTLIST, top):,} with the best counts or the freshest links."
        )
    return Advice(idle, found, scorer.prospects, tuple(notes))


class _Scorer:
    def __init__(self, learned: Learned, source: int, patterns: tuple[int, ...]) -> None:
        self.learned, self.source, self.patterns = learned, source, patterns
        self.prospects: dict[int, Prospect] = {}
        self.outlooks: dict[int, Outlook] = {}

    def study(self, habits: Habits) -> Prospect:
        self.outlooks[habits.user] = self.learned.outlook(habits)
        self.prospects[habits.user] = Prospect(habits, self.source, self.patterns)
        return self.prospects[habits.user]

    def strategies(
        self, user: int, later: tuple[int, ...], steps: int, top: int, idle: float, breadth: int
    ) -> list[Strategy]:
        """The best ways to win `user`, without winning those who come `later`."""
        if user not in self.prospects:
            self.study(Habits(self.learned.scene.graph, user))
        prospect = self.prospects[user]
        follows = self._shortlist(user, prospect.can_follow, prospect.follow_miss, breadth)
        chances = self._chances(user, follows[:, None], np.empty((len(follows), 0), dtype=int))
        alone = dict(zip(follows.tolist(), chances.tolist(), strict=True))
        found: list[Strategy] = [
            (Step(follow, user, chance),) for follow, chance in alone.items() if chance > idle
        ]
        found = _best(found, top)
        if steps > 1:
            bar = likelihood_of(found[-1]) if len(found) == top else idle
            endings = [NOBODY, *(strategy[0].follow for strategy in found[:1])]
            for start in self._starts(user, later, steps, bar, breadth):
                for strategy in self._ended(start, user, endings):
                    singly = (alone.get(follow, idle) for follow in follows_in(strategy))
                    if likelihood_of(strategy) > max(bar, _CLEAR_GAIN * max(singly)):
                        found.append(strategy)
        return _best(found, top)

    def _starts(
        self, user: int, later: tuple[int, ...], steps: int, bar: float, breadth: int
    ) -> list[Strategy]:
        """Ways to win the intermediates who would help most, and who tend to follow back."""
        prospect = self.prospects[user]
        possible = prospect.can_win & ~np.isin(prospect.via, later)
        possible &= self.learned.scene.is_awake(prospect.via)
        others = self._shortlist(user, possible, prospect.win_miss, breadth)
        unfollowed = prospect.can_follow[np.searchsorted(prospect.via, others)]
        follows = np.where(unfollowed, others, NOBODY)
        if_won = self._chances(user, follows[:, None], others[:, None])
        promise = np.where(
            if_won > bar, if_won * (self.learned.scene.follow_back[others] + 0.05), 0
        )
        return [
            start
            for row in best_first(promise, _INTERMEDIATES)
            if promise[row]
            for start in self.strategies(
                int(others[row]), (user, *later), steps - 1, _WAYS_TO_EACH, 0, _SHORTLIST_ON_THE_WAY
            )
        ]

    def _ended(self, start: Strategy, user: int, endings: Sequence[int]) -> list[Strategy]:
        made = follows_in(start)
        endings = [follow for follow in endings if follow not in made]
        follows = np.array([[*made, follow] for follow in endings])
        chances = self._chances(user, follows, np.array([wins_in(start)] * len(endings))).tolist()
        return [
            (*start, Step(follow, user, chance))
            for follow, chance in zip(endings, chances, strict=True)
            if follow == NOBODY or chance > chances[0]
        ]

    def _shortlist(self, user: int, possible: Bools, misses: dict[int, float], most: int) -> Ints:
        """The user, then half by the paper's score, then those most freshly linked."""
        habits = self.outlooks[user].habits
        priority = habits.leg.max(axis=0).astype(float)  # links are numbered in order of time
        priority[np.searchsorted(habits.via, list(islice(misses, most // 2)))] = np.inf
        priority[habits.own_column] = np.inf
        columns = np.flatnonzero(possible)
        return habits.via[columns[best_first(priority[columns], most)]]

    def _chances(self, user: int, follows: Ints, wins: Ints) -> Floats:
        sources = np.full(len(follows), self.source)
        outlook = self.outlooks[user]
        return self.learned.model.acting(outlook, outlook.acting(sources, follows, wins))


def _best(strategies: list[Strategy], top: int) -> list[Strategy]:
    return sorted(strategies, key=lambda strategy: (-likelihood_of(strategy), len(strategy)))[:top]
