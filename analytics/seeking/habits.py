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

    def __init__(self, graph: FollowGraph, user: int) -> None:
        self.graph, self.user = graph, user
        self.followees, self._links_out = graph.followees.of(user)
        followers, links_in = graph.followers.of(user)
        self.via: Ints = np.union1d(np.append(self.followees, np.int32(user)), followers)
        self.own_column = int(np.searchsorted(self.via, user))

        self.leg = np.full((len(ALL), len(self.via)), -1)  # the link between the user and the via
        self.leg[np.c_[VIA_FOLLOWEE], np.searchsorted(self.via, self.followees)] = self._links_out
        self.leg[np.c_[VIA_FOLLOWER], np.searchsorted(self.via, followers)] = links_in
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
        self.preconditions *= self.applies

        self.following = graph.followers.of_each(self.via)  # who follows each via
        self.followed = graph.followees.of_each(self.via)  # whom each via follows
        self.support = np.zeros_like(self.leg)
        if len(self.followees):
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

    @property
    def effort(self) -> int:
        """How many links were read for this."""
        return len(self.following.user) + len(self.followed.user)

    @property
    def followed_first(self) -> int:
        """How many followers the user had followed before, and so could not follow back."""
        mutual = self.applies[VIA_FOLLOWEE[0]] & self.applies[VIA_FOLLOWER[0]]
        return int(mutual.sum() - self.support[RECIPROCITY, self.own_column])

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
