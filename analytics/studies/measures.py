"""Path length, clustering and assortativity of a graph, with its links taken as undirected."""

import numpy as np
from scipy import sparse

from delurk.model.arrays import Ints

SOURCES = 64  # one search for each bit of a word
WEDGES = 10_000
_DEEPEST = 200  # steps; a longer path is not followed, or a chain would take quadratic time


def undirected(first: Ints, second: Ints, size: int) -> sparse.csr_array:
    """Every node below `size` must have a link."""
    one_way = sparse.csr_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    return one_way + one_way.T


def path_length(graph: sparse.csr_array, random: np.random.Generator) -> float:
    """The mean distance from sampled nodes to all that they reach."""
    size = graph.shape[0]
    sources = random.choice(size, min(size, SOURCES), replace=False)
    seen = np.zeros(size, np.uint64)
    seen[sources] = np.uint64(1) << np.arange(len(sources), dtype=np.uint64)
    frontier, pairs, total = seen, 0, 0
    for distance in range(1, _DEEPEST + 1):
        frontier = np.bitwise_or.reduceat(frontier[graph.indices], graph.indptr[:-1]) & ~seen
        reached = int(np.bitwise_count(frontier).sum())
        if not reached:
            break
        seen, pairs, total = seen | frontier, pairs + reached, total + reached * distance
    return total / pairs


def clustering(graph: sparse.csr_array, random: np.random.Generator) -> float:
    """The mean local coefficient: how often two neighbours of a node are linked themselves.
    A node with one neighbour counts as 0."""
    degrees = np.diff(graph.indptr)
    able = np.flatnonzero(degrees > 1)
    if not len(able):
        return 0.0
    nodes = random.choice(able, WEDGES)
    one = random.integers(degrees[nodes])
    other = (one + random.integers(1, degrees[nodes])) % degrees[nodes]
    closed = graph[tuple(graph.indices[graph.indptr[nodes] + place] for place in (one, other))]
    return float(closed.mean() * len(able) / len(degrees))


def assortativity(graph: sparse.csr_array) -> float:
    """The correlation of the degrees at the two ends of a link; NaN if all are equal."""
    degrees = np.diff(graph.indptr).astype(float)
    offsets = degrees - degrees @ degrees / degrees.sum()
    variance = degrees @ offsets**2
    return float(offsets @ (graph @ offsets) / variance) if variance else np.nan
