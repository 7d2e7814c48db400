"""Who the simulated members are: their roles, habits and times."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.loaders.simulator.vocabulary import TOPICS
from delurk.model.arrays import Floats, Ints
from delurk.model.batch import TEXT
from delurk.model.times import DAY, FOREVER, to_millis

START = to_millis("2025-01-01")


class Role(IntEnum):
    CONTRIBUTOR = 0  # posts and reads throughout
    LURKER = 1  # reads, and never posts
    STARTER = 2  # lurks, then starts posting
    LEAVER = 3  # reads for a while, then goes
    SILENT = 4  # on the roster, and in no event
    BOT = 5


_SHARES = (0.22, 0.38, 0.10, 0.147, 0.15, 0.003)
_FOUNDERS = 0.45  # the share who are there on the first day
_DRIFTERS = 0.4  # the share who move on to the next topic


@dataclass(frozen=True)
class Members:
    end: int  # of the simulation
    ids: pa.Array
    role: Ints
    joined: Ints
    posts_from: Ints  # FOREVER for those who never post
    leaves: Ints  # FOREVER for those who stay
    appetite: Floats  # how much they read and follow
    fame: Floats  # how much they are read and followed
    topic: Ints
    later_topic: Ints
    drifts: Ints  # when the later topic takes over

    def __len__(self) -> int:
        return len(self.role)

    def topic_at(self, users: Ints, times: Ints) -> Ints:
        return np.where(times < self.drifts[users], self.topic[users], self.later_topic[users])

    def draw_acts(
        self, count: int, rates: Floats, since: Ints, until: int, random: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Who acts and when: each at their own rate, from `since` until they leave."""
        lengths = (np.minimum(self.leaves, until) - np.minimum(since, until)).clip(min=0)
        users = draw_weighted(count, rates * lengths, random)
        return users, since[users] + random.integers(lengths[users])


def draw_weighted(count: int, weights: Floats, random: np.random.Generator) -> Ints:
    """Positions in rising order, drawn in proportion to their weights. None if all are 0."""
    totals = np.cumsum(weights)
    points = np.sort(random.random(count if totals[-1] else 0)) * totals[-1]
    return np.asarray(np.searchsorted(totals, points, side="right"))


def numbered(prefix: str, count: int) -> pa.Array:
    return pc.utf8_replace_slice(pa.array(np.arange(count)).cast(TEXT), 0, 0, prefix)


def draw_members(count: int, days: int, random: np.random.Generator) -> Members:
    end = START + days * DAY
    # Exact shares, so that even a small community has its contributors.
    role = random.permutation(np.searchsorted(np.cumsum(_SHARES), (np.arange(count) + 0.5) / count))
    joined = np.where(random.random(count) < _FOUNDERS, START, random.integers(START, end, count))
    joined[np.argmax(role == Role.CONTRIBUTOR)] = START

    def some_time_in() -> Ints:
        wait = (end - joined) * random.uniform(0.15, 0.95, count)
        return np.asarray(joined + wait.astype(np.int64))

    turn = some_time_in()
    writes = (role == Role.CONTRIBUTOR) | (role == Role.BOT)
    present = role != Role.SILENT
    topic = random.integers(len(TOPICS), size=count)
    return Members(
        end=end,
        ids=numbered("u", count),
        role=role,
        joined=joined,
        posts_from=np.select([writes, role == Role.STARTER], [joined, turn], FOREVER),
        leaves=np.where(role == Role.LEAVER, turn, FOREVER),
        appetite=_heavy_tail(count, 1.7, random) * present,
        fame=_heavy_tail(count, 1.4, random) * np.where(writes, 1.0, 0.15) * present,
        topic=topic,
        later_topic=(topic + (random.random(count) < _DRIFTERS)) % len(TOPICS),
        drifts=some_time_in(),
    )


def _heavy_tail(count: int, exponent: float, random: np.random.Generator) -> Floats:
    """Pareto quantiles in random order: unlike draws, they hold no freak that swamps the rest."""
    quantiles = (random.permutation(count) + 3.0) / (count + 2)
    return np.asarray(quantiles ** (-1 / exponent) - 0.8)
