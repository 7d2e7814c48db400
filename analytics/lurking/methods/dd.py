"""The data-driven ranking (Eq. 19): consumption over posts, plus one so that none divides by 0."""

import numpy as np

from delurk.analytics.lurking.graphs import interactions_in, window_graph
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.ranked import Ranked, in_rank_order
from delurk.model.arrays import pair_keys
from delurk.model.windows import Window


def rank(inputs: Inputs, window: Window) -> Ranked:
    graph = window_graph(inputs.history, window, inputs.graph)
    reads = interactions_in(inputs.history, window)
    readers = reads.reader
    if inputs.graph == "follows":
        pairs = np.sort(pair_keys(reads.reader, reads.author))
        readers = pairs[graph.edges_of(pairs) >= 0] >> 32
    posts = graph.tally(inputs.history.posts.within(window).author)
    return in_rank_order(window, graph.users, graph.tally(readers) / (posts + 1))
