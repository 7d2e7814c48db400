"""Time-static LurkerRank (Eq. 11-13): one window, weighted by freshness and activity trend."""

import numpy as np

from delurk.analytics.lurking.equations import Equations, apportioned, smoothed_degrees
from delurk.analytics.lurking.graphs import Graph, split_pairs, window_graph
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.scored import NOBODY, Parts, Scored, denoised
from delurk.analytics.lurking.signals import Signals, pair_signals, user_signals
from delurk.model.windows import Window


def score(inputs: Inputs, window: Window) -> Scored:
    history = inputs.history
    graph = window_graph(history, window, inputs.graph)
    return score_weighted(
        inputs, graph, user_signals(history, window), pair_signals(history, window)
    )


def score_weighted(inputs: Inputs, graph: Graph, users: Signals, pairs: Signals) -> Scored:
    if not len(graph):
        return NOBODY
    settings = inputs.settings
    own = graph.tally(users.keys, users.weights(settings))
    own[own == 0] = 1
    weights = pairs.weights(settings)
    if inputs.graph == "follows":
        weights = weights * (graph.edges_of(pairs.keys) >= 0)
    reading, being_read = (graph.tally(codes, weights) for codes in split_pairs(pairs.keys))

    consumption, production = smoothed_degrees(graph)
    equations = Equations(
        graph,
        consumption,
        production,
        in_factor=np.exp(-reading) / own,
        out_factor=np.exp(-being_read) / own,
    )
    found = equations.solve(settings.damping)

    # exp(-reading) vanishes for heavy readers, so the last step is taken in logarithms.
    received, passed_on = equations.flows(found.scores)
    with np.errstate(divide="ignore"):
        merit = denoised(np.log(received * (1 + passed_on) / (own * production)) - reading)
    scores = settings.damping * np.exp(merit) + (1 - settings.damping) / len(graph)
    scores /= scores.sum()

    def parts() -> Parts:
        terms = apportioned(scores, equations.shares(found.scores, settings.damping))
        return terms | {"posting_weight": own, "reading_weight": reading}

    return Scored(graph.users, scores, parts, found.steps, found.residual, merit)
