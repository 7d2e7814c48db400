"""How steadily users read and post: their active weeks and days, the older weighing less."""

from dataclasses import dataclass

import numpy as np

from delurk.analytics.lurking.graphs import Graph, Reads, graph_of, window_reads
from delurk.analytics.lurking.inputs import Inputs
from delurk.model.arrays import Floats, pair_keys, run_starts
from delurk.model.history import History
from delurk.model.times import DAY
from delurk.model.windows import Window

MEMORY_WEEKS = 52
_WEEK = 7 * DAY
_CODE_BITS, _WEEK_BITS = 28, 7  # a reader, a week and an author share one sort key


@dataclass(frozen=True, eq=False)
class Habits:
    graph: Graph  # one edge for each act of reading, so pairs repeat
    shares: Floats  # each edge's part of its reader's week
    weeks: Floats  # for each user on the graph, the decayed weeks in which they read
    posting_days: Floats


def remembered(window: Window) -> Window:
    """The year before the window's end, or the window if that is longer."""
    return Window(min(window.since, window.until - MEMORY_WEEKS * _WEEK), window.until)


def habits(inputs: Inputs, window: Window, half_life: float) -> Habits:
    reads = window_reads(inputs.history, remembered(window), inputs.graph)
    graph, shares = _weekly_shares(reads, window.until, half_life)
    weeks = np.bincount(graph.reader, shares, minlength=len(graph)).astype(float, copy=False)
    return Habits(graph, shares, weeks, _posting_days(inputs.history, graph, window, half_life))


def _weekly_shares(reads: Reads, until: int, half_life: float) -> tuple[Graph, Floats]:
    # What is older than the memory, such as a standing follow, counts as one week at its edge.
    age = (until - 1 - np.maximum(reads.at, until - 1 - MEMORY_WEEKS * _WEEK)) // _WEEK
    keys = (reads.reader.astype(np.int64) << _WEEK_BITS | age) << _CODE_BITS | reads.author
    keys.sort()
    reader_weeks = keys >> _CODE_BITS
    starts = np.flatnonzero(run_starts(reader_weeks))
    sizes = np.diff(starts, append=len(keys))
    decay = 0.5 ** (7 * np.arange(MEMORY_WEEKS + 1) / half_life)
    shares = np.repeat(decay[reader_weeks[starts] & (2**_WEEK_BITS - 1)] / sizes, sizes)
    return graph_of(reader_weeks >> _WEEK_BITS, keys & (2**_CODE_BITS - 1)), shares


def _posting_days(history: History, graph: Graph, window: Window, half_life: float) -> Floats:
    posts = history.posts.within(remembered(window))
    keys = np.sort(pair_keys(posts.author, (window.until - 1 - posts.at) // DAY))
    keys = keys[run_starts(keys)]
    return graph.tally(keys >> 32, np.exp2((keys & 0xFFFFFFFF) / -half_life))
