"""LurkerRank (Eq. 1-3), which knows nothing of time."""

from delurk.analytics.lurking.equations import Equations, smoothed_degrees
from delurk.analytics.lurking.graphs import window_graph
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.ranked import Ranked
from delurk.model.windows import Window


def rank(inputs: Inputs, window: Window) -> Ranked:
    graph = window_graph(inputs.history, window, inputs.graph)
    return Equations(graph, *smoothed_degrees(graph)).rank(window, inputs.settings.damping)
