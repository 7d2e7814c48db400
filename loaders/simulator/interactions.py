"""Simulated likes and comments: mostly on a recent post, by a known author, on one's own topic."""

import itertools

import numpy as np
import pyarrow as pa

from delurk.loaders.simulator.members import START, Members
from delurk.loaders.simulator.posts import Written
from delurk.loaders.simulator.vocabulary import TOPICS
from delurk.model.arrays import Ints
from delurk.model.batch import TEXT, event_table
from delurk.model.progress import Advance
from delurk.model.times import DAY

_KINDS = pa.array(["like", "comment"], TEXT)
_COMMENTS = 0.2
_OFF_TOPIC = 0.1
_DELAY = 3 * DAY  # the mean age of a post when it is read
_CHUNK = 1_000_000  # interactions drawn at a time, which bounds the memory
_TRIES = 8


class _Shelves:
    """Posts by topic and time, each as wide as its author is well known."""

    def __init__(self, members: Members, posts: Written) -> None:
        self._length = members.end - START
        self._rows = np.argsort(posts.topic, kind="stable")
        self._keys = (posts.topic * self._length + posts.at - START)[self._rows]
        self._edges = np.append(0, np.cumsum(np.sqrt(members.fame)[posts.author[self._rows]]))

    def pick(self, topics: Ints, times: Ints, random: np.random.Generator) -> Ints:
        """A post on each topic from before each time; -1 if there is none."""
        shelf = topics * self._length
        ages = random.exponential(2 * _DELAY, len(times)).astype(np.int64)
        first = np.searchsorted(self._keys, shelf)
        stop = np.searchsorted(self._keys, shelf + times - START)
        start = np.searchsorted(self._keys, shelf + times - START - ages)
        start = np.maximum(np.minimum(start, stop - 3), first)  # a quiet topic still has a choice
        points = random.uniform(self._edges[start], self._edges[stop])
        picked = np.minimum(np.searchsorted(self._edges, points, side="right"), stop) - 1
        return np.where(stop > first, self._rows[picked], -1)


def draw_interactions(
    members: Members, posts: Written, count: int, random: np.random.Generator, advance: Advance
) -> pa.Table:
    shelves = _Shelves(members, posts)
    chunks = -(-count // _CHUNK)
    bounds = np.linspace(START, members.end, chunks + 1).astype(np.int64).tolist()
    # A period's share of the count follows the appetite of those who are there.
    demand = np.cumsum(
        [
            members.appetite
            @ (members.leaves.clip(since, until) - members.joined.clip(since, until))
            for since, until in itertools.pairwise(bounds)
        ]
    )
    tables, made = [], 0
    for index in range(chunks):
        due = round(count * demand[index] / demand[-1]) - made
        actors, times, rows = _reads(
            members, posts, shelves, due, bounds[index : index + 2], random
        )
        columns = {
            "actor": members.ids.take(actors),
            "owner": members.ids.take(posts.author[rows]),
            "time": times,
            "kind": _KINDS.take((random.random(len(rows)) < _COMMENTS).astype(np.int8)),
            "post": posts.ids.take(rows),
        }
        tables.append(event_table("interactions", columns))
        made += len(rows)
        advance(len(rows))
    return pa.concat_tables(tables)


def _reads(
    members: Members,
    posts: Written,
    shelves: _Shelves,
    count: int,
    period: list[int],
    random: np.random.Generator,
) -> Ints:
    """Three rows, in time order: actors, times and posts."""
    since = np.maximum(members.joined, period[0])
    found = np.empty((3, 0), np.int64)
    for _ in range(_TRIES):
        if found.shape[1] == count:
            break
        actors, times = members.draw_acts(
            count - found.shape[1], members.appetite, since, period[1], random
        )
        order = np.argsort(times)  # the searches are far quicker in order
        actors, times = actors[order], times[order]
        strays = random.random(len(actors)) < _OFF_TOPIC
        anywhere = random.integers(len(TOPICS), size=len(actors))
        rows = shelves.pick(
            np.where(strays, anywhere, members.topic_at(actors, times)), times, random
        )
        valid = (rows >= 0) & (posts.author[rows] != actors)
        found = np.hstack([found, np.stack([actors, times, rows])[:, valid]])
    return found[:, np.argsort(found[1], kind="stable")]
