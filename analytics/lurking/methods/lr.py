"""LurkerRank (Eq. 1-3), which knows nothing of time."""

from delurk.analytics.lurking.equations import Equations, apportioned, smoothed_degrees
from delurk.analytics.lurking.graphs import window_graph
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.scored import NOBODY, Parts, Scored, denoised
from delurk.model.windows import Window


def score(inputs: Inputs, window: Window) -> Scored:
    graph = window_graph(inputs.history, window, inputs.graph)
    if not len(graph):
        return NOBODY
    damping = inputs.settings.damping
    equations = Equations(graph, *smoothed_degrees(graph))
    found = equations.solve(damping)
    scores = denoised(found.scores)

    def parts() -> Parts:
        return apportioned(scores, equations.shares(found.scores, damping))

    return Scored(graph.users, scores, parts, found.steps, found.residual)
