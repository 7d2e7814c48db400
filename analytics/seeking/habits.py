"""How one user has followed so far: the confidence of each pattern through each neighbour."""

from functools import cached_property

import numpy as np

from delurk.analytics.seeking.graph import Entries, FollowGraph
from delurk.analytics.seeking.patterns import (
    ALL,
    FOLLOWED,
    FOLLOWING,
    RECIPROCITY,
    VIA_FOLLOWEE,
    VIA_FOLLOWER,
    Counts,
    in_order,
    is_measurable,
    share,
)
from delurk.model.arrays import Floats, Ints
from delurk.model.times import NO_TIME


class Habits:
    """Its tables have a row for each pattern and a column for each via.

    It counts what `count_instances` counts, without listing the instances that stayed open:
    those are most of them, and their number is the length of a list.
    """

    def __init__(self, graph: FollowGraph, user: int, patterns: tuple[int, ...] = ALL) -> None:
        self.graph, self.user = graph, user
        self.followees, self._links_out = graph.followees.of(user)
        followers, links_in = graph.followers.of(user)
        self.via: Ints = np.union1d(np.append(self.followees, np.int32(user)), followers)
        self.own_column = self.column(user)

        self.leg = np.full((len(ALL), len(self.via)), -1)  # the link between the user and the via
        self.leg[np.ix_(VIA_FOLLOWEE, np.searchsorted(self.via, self.followees))] = self._links_out
        self.leg[np.ix_(VIA_FOLLOWER, np.searchsorted(self.via, followers))] = links_in
        self.applies = self.leg >= 0
        self.applies[RECIPROCITY, self.own_column] = True

        # The user is on many of these lists, and is no instance of their own.
        self.preconditions = np.zeros_like(self.leg)
        self.preconditions[FOLLOWING] = (
            graph.followers.sizes[self.via] - self.applies[VIA_FOLLOWEE[0]]
        )
        self.preconditions[FOLLOWED] = (
            graph.followees.sizes[self.via] - self.applies[VIA_FOLLOWER[0]]
        )
        self.applies[[pattern for pattern in ALL if pattern not in patterns]] = False
        self.preconditions *= self.applies

        self.following = graph.followers.of_each(self.via)  # who follows each via
        self.followed = graph.followees.of_each(self.via)  # whom each via follows
        self.support = np.zeros_like(self.leg)
        self._count_completed(self.following, FOLLOWING)
        self._count_completed(self.followed, FOLLOWED)

        self.measurable = is_measurable(graph.coverage, user, np.array(ALL)[:, None], self.via)
        self.confidence = share(self.support, self.preconditions) * self.measurable

    def _count_completed(self, entries: Entries, patterns: list[int]) -> None:
        at = self.graph.links.at
        closed = np.flatnonzero(self.graph.marks(self.followees).take(entries.user))
        followed_at = at[self._links_out][np.searchsorted(self.followees, entries.user[closed])]
        timely = in_order(at[entries.link[closed]], followed_at)
        columns, followed_at = entries.owners(closed[timely]), followed_at[timely]
        for pattern in patterns:
            leg_at = NO_TIME if pattern == RECIPROCITY else at[self.leg[pattern]][columns]
            done = columns[in_order(np.asarray(leg_at), followed_at)]
            self.support[pattern] = np.bincount(done, minlength=len(self.via))
        self.support *= self.applies

    def column(self, user: int) -> int:
        """This user's column, or -1 if they are no via."""
        place = int(self.via.searchsorted(np.int32(user)))
        return place if place < len(self.via) and self.via[place] == user else -1

    @property
    def effort(self) -> int:
        """How many links were read for this."""
        return len(self.following.user) + len(self.followed.user)

    @cached_property
    def confidence_if_won(self) -> Floats:
        """Once the via follows one more user, who then is one more open instance."""
        return share(self.support, self.preconditions + 1) * self.measurable

    def counts(self) -> Counts:
        pattern, column = np.nonzero(self.preconditions)
        return Counts(
            pattern,
            self.via[column],
            self.support[pattern, column],
            self.preconditions[pattern, column],
        )

    def reached(self, patterns: tuple[int, ...] = ALL) -> Ints:
        """The users whom these patterns link to this one, and whom this one doesn't follow yet."""
        marked = self.graph.marks()
        for entries, side in ((self.following, FOLLOWING), (self.followed, FOLLOWED)):
            through = self.applies[[pattern for pattern in side if pattern in patterns]].any(axis=0)
            marked[entries.user[entries.each(through)]] = True
        marked[self.followees] = marked[self.user] = False
        return np.flatnonzero(marked)

    def totals(self, values: Floats) -> Floats:
        """For every user, the sum of a table's values over their instances."""
        values = np.where(self.applies, values, 0)
        following, followed = (
            np.bincount(entries.user, entries.each(values[side].sum(axis=0)), self.graph.size)
            for entries, side in ((self.following, FOLLOWING), (self.followed, FOLLOWED))
        )
        return np.add(following, followed, dtype=float)

    def scores(self, users: Ints) -> Floats:
        """The paper's likelihood (Eq. 3) that this user follows each of those."""
        with np.errstate(divide="ignore"):
            return 0.0 - np.expm1(self.totals(np.log1p(-self.confidence))[users])
