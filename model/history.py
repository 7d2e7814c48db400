"""A community's events as columns: the one input of every analysis.

A user's code is their row in `Users`, which is sorted by id, so code order is id order.
Events are sorted by time, those without one first. Equal times stand in no set order.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from delurk.model.arrays import Bools, Ints, label_positions, pair_keys
from delurk.model.columns import (
    CODE,
    COUNT,
    END,
    FLAG,
    LABEL,
    STRING,
    STRINGS,
    WHEN,
    Columns,
    ColumnType,
)
from delurk.model.times import FOREVER, NO_TIME
from delurk.model.windows import Window


@dataclass(frozen=True, eq=False)
class Users(Columns):
    id: pa.Array
    name: pa.Array
    joined: Ints
    last_seen: Ints  # the last visit that the platform reports
    reads: Ints  # posts read, by the platform's count; -1 if unknown
    bot: Bools
    staff: Bools
    deactivated: Bools
    crawled: Ints  # when a crawl last fetched their own lists
    followers_cut: Bools  # a crawl knows only some of their followers
    followees_cut: Bools

    TYPES: ClassVar[dict[str, ColumnType]] = {
        "id": STRING,
        "name": STRING,
        "joined": WHEN,
        "last_seen": WHEN,
        "reads": COUNT,
        "bot": FLAG,
        "staff": FLAG,
        "deactivated": FLAG,
        "crawled": WHEN,
        "followers_cut": FLAG,
        "followees_cut": FLAG,
    }


@dataclass(frozen=True, eq=False)
class Events(Columns):
    at: Ints

    @property
    def user_columns(self) -> dict[str, Ints]:
        return {name: getattr(self, name) for name, kind in self.TYPES.items() if kind is CODE}

    def within(self, window: Window) -> Self:
        """The events in a window, without copying."""
        start, stop = np.searchsorted(self.at, [window.since, window.until])
        return self[int(start) : int(stop)]

    def span(self) -> tuple[int, int] | None:
        """The first and the last time, or None if no event has one."""
        timed = self.at[np.searchsorted(self.at, NO_TIME, side="right") :]
        return (int(timed[0]), int(timed[-1])) if len(timed) else None

    def in_time_order(self) -> Self:
        descents = int(np.count_nonzero(self.at[1:] < self.at[:-1]))
        # The stable sort is the quicker only where it can merge a few long runs.
        return self[np.argsort(self.at, stable=descents < 16)] if descents else self

    def user_order(self) -> Ints:
        """The rows, by acting user and then by time. Stored so, they are quick to read back."""
        keys = pair_keys(next(iter(self.user_columns.values())), np.arange(len(self)))
        keys.sort()
        return keys.astype(np.int32)  # the low half

    def recoded(self, codes: Ints) -> Self:
        """The same events, with user `u` now known as `codes[u]`."""
        return replace(self, **{name: codes[old] for name, old in self.user_columns.items()})


@dataclass(frozen=True, eq=False)
class Follows(Events):
    """One row per spell of following. A pair's spells never overlap; nobody follows themselves."""

    follower: Ints
    followee: Ints
    until: Ints  # FOREVER while it lasts
    id: pa.DictionaryArray

    TYPES: ClassVar[dict[str, ColumnType]] = {
        "at": WHEN,
        "follower": CODE,
        "followee": CODE,
        "until": END,
        "id": LABEL,
    }

    def alive(self, until: int = FOREVER) -> Self:
        """The follows that stand just before `until`: at most one per pair."""
        begun = self.within(Window(until=until))
        return begun[begun.until >= until]


@dataclass(frozen=True, eq=False)
class Interactions(Events):
    """One row per event. `actor` may be `owner`."""

    actor: Ints
    owner: Ints
    kind: pa.DictionaryArray
    post: pa.DictionaryArray
    post_at: Ints  # as the source gave it; `History.post_times` also asks the posts
    estimated: Bools  # `at` is the post's time, for want of its own
    id: pa.DictionaryArray

    TYPES: ClassVar[dict[str, ColumnType]] = {
        "at": WHEN,
        "actor": CODE,
        "owner": CODE,
        "kind": LABEL,
        "post": LABEL,
        "post_at": WHEN,
        "estimated": FLAG,
        "id": LABEL,
    }


@dataclass(frozen=True, eq=False)
class Posts(Events):
    author: Ints
    id: pa.Array
    text: pa.Array
    tags: pa.Array

    TYPES: ClassVar[dict[str, ColumnType]] = {
        "at": WHEN,
        "author": CODE,
        "id": STRING,
        "text": STRING,
        "tags": STRINGS,
    }


@dataclass(frozen=True, eq=False)
class Removals(Events):
    """Ids of events that were taken back, kept so that an older file can't revive them."""

    user: Ints
    id: pa.Array

    TYPES: ClassVar[dict[str, ColumnType]] = {"at": WHEN, "user": CODE, "id": STRING}


TABLES: dict[str, type[Columns]] = {
    "users": Users,
    "follows": Follows,
    "interactions": Interactions,
    "posts": Posts,
    "removals": Removals,
}


@dataclass(frozen=True, eq=False)
class History:
    """Never changed once made, so it may be shared, and be the key of a WeakKeyDictionary."""

    users: Users = field(default_factory=Users.of)
    follows: Follows = field(default_factory=Follows.of)
    interactions: Interactions = field(default_factory=Interactions.of)
    posts: Posts = field(default_factory=Posts.of)
    removals: Removals = field(default_factory=Removals.of)

    def span(self) -> tuple[int, int] | None:
        """The first and the last event's time, unfollows included; None if there are no times."""
        return self._span

    @cached_property
    def _span(self) -> tuple[int, int] | None:
        tables = (self.follows, self.interactions, self.posts)
        times = [time for table in tables for time in table.span() or ()]
        ends = self.follows.until[self.follows.until != FOREVER]
        if len(ends):
            times += [int(ends.min()), int(ends.max())]
        return (min(times), max(times)) if times else None

    @cached_property
    def interactions_with_others(self) -> tuple[Ints, ...]:
        """The time, actor and owner of each interaction that is not with one's own work."""
        events = self.interactions
        columns, others = (events.at, events.actor, events.owner), events.actor != events.owner
        return columns if others.all() else tuple(column[others] for column in columns)

    @cached_property
    def post_rows(self) -> Ints:
        """For each interaction, its post's row in `posts`, or -1."""
        return label_positions(self.interactions.post, self.posts.id)

    @cached_property
    def post_times(self) -> Ints:
        """For each interaction, when its post was made, or NO_TIME."""
        given = self.interactions.post_at
        if not len(self.interactions.post.dictionary):
            return given
        return np.where(given != NO_TIME, given, np.append(self.posts.at, NO_TIME)[self.post_rows])

    def before(self, until: int) -> "History":
        """The events known just before `until`. Users, and so their codes, stay as they are."""
        if until == FOREVER:
            return self
        past = Window(until=until)
        follows = self.follows.within(past)
        follows = replace(follows, until=np.where(follows.until < until, follows.until, FOREVER))
        return History(self.users, follows, self.interactions.within(past), self.posts.within(past))

    def members_before(self, until: int) -> Bools:
        """Who had joined by then: by their date, else by their first event, else always."""
        earlier, later = np.zeros((2, len(self.users)), dtype=bool)
        for events in (self.follows, self.interactions, self.posts):
            stop = np.searchsorted(events.at, until)
            for codes in events.user_columns.values():
                earlier[codes[:stop]] = later[codes[stop:]] = True
        joined = self.users.joined
        members: Bools = earlier | np.where(joined != NO_TIME, joined < until, ~later)
        return members
