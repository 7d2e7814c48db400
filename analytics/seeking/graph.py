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
    fetched: Bools  # their lists were read, at least in part
    gone: Bools  # deactivated: they can neither follow nor be followed

    @classmethod
    def of(cls, users: Users, links: Follows) -> Self:
        fetched = users.crawled != NO_TIME
        if fetched.any():
            # A link between two users who were not crawled came from a file, which is whole.
            filed = ~fetched[links.follower] & ~fetched[links.followee]
            fetched[links.follower[filed]] = fetched[links.followee[filed]] = True
        else:
            fetched = ~fetched
        followees, followers = fetched & ~users.followees_cut, fetched & ~users.followers_cut
        return cls(followees, followers, fetched, users.deactivated)

    @cached_property
    def whole(self) -> Bools:
        return self.followees & self.followers


class FollowGraph:
    def __init__(self, links: Follows, coverage: Coverage) -> None:
        """`links` are in time order, and hold no pair twice."""
        self.links, self.coverage = links, coverage
        self.size = len(coverage.fetched)
        rows = np.arange(len(links), dtype=np.int32)
        matrix = sparse.csr_array(
            (rows, (links.follower, links.followee)), shape=(self.size, self.size)
        )
        self.followees = Lists(matrix)
        self.followers = Lists(matrix.T.tocsr())

    @cached_property
    def degrees(self) -> Ints:
        return self.followees.sizes + self.followers.sizes

    def marks(self, *groups: Ints) -> Bools:
        marked = np.zeros(self.size, dtype=bool)
        for users in groups:
            marked[users] = True
        return marked

    def link(self, follower: int, followee: int) -> int:
        """The row of this follow, or -1."""
        users, links = self.followees.of(follower)
        place = np.searchsorted(users, followee)
        return int(links[place]) if place < len(users) and users[place] == followee else -1


def find_sorted(values: Ints, among: Ints) -> tuple[Bools, Ints]:
    """Which values are in the sorted array `among`, and where those stand."""
    places = np.searchsorted(among, values)
    found = places < len(among)
    found[found] = among[places[found]] == values[found]
    return found, places[found]
