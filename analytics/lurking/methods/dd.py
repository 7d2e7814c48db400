"""The data-driven ranking (Eq. 19): consumption over posts, plus one so that none divides by 0."""

import numpy as np

from delurk.analytics.lurking.graphs import interactions_in, window_graph
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.scored import Scored
from delurk.model.arrays import pair_keys
from delurk.model.windows import Window


def score(inputs: Inputs, window: Window) -> Scored:
    graph = window_graph(inputs.history, window, inputs.graph)
    reads = interactions_in(inputs.history, window)
    readers = reads.reader
    if inputs.graph == "follows":
        pairs = np.sort(pair_keys(reads.reader, reads.author))
        readers = pairs[graph.edges_of(pairs) >= 0] >> 32
    posts = graph.tally(inputs.history.posts.within(window).author)
    consumed = graph.tally(readers)
    return Scored(graph.users, consumed / (posts + 1), lambda: {"consumed": consumed})
