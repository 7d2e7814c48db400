"""The follows that stand at one moment, indexed from both ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from delurk.model.arrays import Bools, Ints
from delurk.model.history import Follows, Users
from delurk.model.times import NO_TIME


@dataclass(frozen=True)
class Entries:
    """Several users' lists, one after the other."""

    starts: Ints  # one more than there are lists
    user: Ints
    link: Ints  # the row in `FollowGraph.links`

    def owners(self, entries: Ints) -> Ints:
        """Which list each of these entries is in."""
        return np.searchsorted(self.starts, entries, side="right") - 1

    def each(self, values: Any) -> Any:
        """One value per list, repeated for its entries."""
        return np.repeat(values, np.diff(self.starts))


class Lists:
    """Everyone's followees, or everyone's followers, each list in order of user."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.sizes: Ints = np.diff(matrix.indptr)

    @classmethod
    def between(cls, links: Follows, size: int) -> Self:
        """Everyone's followees. No pair may be there twice."""
        rows = np.arange(len(links), dtype=np.int32)
        return cls(sparse.csr_array((rows, (links.follower, links.followee)), shape=(size, size)))

    def of(self, user: int) -> tuple[Ints, Ints]:
        """The users on one list, and the links to them."""
        start, stop = self.matrix.indptr[user : user + 2]
        return self.matrix.indices[start:stop], self.matrix.data[start:stop]

    def of_each(self, users: Ints) -> Entries:
        rows = self.matrix[users]
        return Entries(rows.indptr, rows.indices, rows.data)


@dataclass(frozen=True)
class Coverage:
    """What is known of each user. Outside a crawl, everyone's lists are known in full."""

    followees: Bools
    followers: Bools
    whole: Bools  # both
    fetched: Bools  # their lists were read, at least in part
    gone: Bools  # deactivated: they can neither follow nor be followed

    @classmethod
    def of(cls, users: Users) -> Self:
        followees, followers = ~users.followees_cut, ~users.followers_cut
        whole = followees & followers
        return cls(
            followees, followers, whole, whole | (users.crawled != NO_TIME), users.deactivated
        )


class FollowGraph:
    def __init__(self, links: Follows, coverage: Coverage) -> None:
        """`links` are in time order, and hold no pair twice."""
        self.links, self.coverage = links, coverage
        self.size = len(coverage.fetched)
        self.followees = Lists.between(links, self.size)
        self.followers = Lists(self.followees.matrix.T.tocsr())

    @cached_property
    def degrees(self) -> Ints:
        return self.followees.sizes + self.followers.sizes

    def marks(self, *groups: Ints) -> Bools:
        marked = np.zeros(self.size, dtype=bool)
        for users in groups:
            marked[users] = True
        return marked

    def follows(self, follower: int, followee: int) -> bool:
        return followee in self.followees.of(follower)[0]


def find_sorted(values: Ints, among: Ints) -> tuple[Bools, Ints]:
    """Which values are in the sorted array `among`, and where those stand."""
    places = np.searchsorted(among, values)
    found = places < len(among)
    found[found] = among[places[found]] == values[found]
    return found, places[found]
