"""The default: LurkerRank on a year of habits, in which steady reading counts, and not volume."""

import numpy as np

from delurk.analytics.lurking.equations import Equations
from delurk.analytics.lurking.graphs import window_users
from delurk.analytics.lurking.habits import habits
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.ranked import Ranked, denoised, in_rank_order
from delurk.model.windows import Window

HALF_LIFE = 168


def rank(inputs: Inputs, window: Window) -> Ranked:
    found = habits(inputs, window, inputs.settings.half_life or HALF_LIFE)
    graph = found.graph
    production = 1 + found.posting_days / 2
    jump = (found.weeks / production) ** 2
    equations = Equations(graph, 1 + found.weeks, production, found.shares, jump / np.sum(jump))
    solved = equations.solve(inputs.settings.damping)
    present = window_users(inputs.history, window, inputs.graph)[graph.users]
    scores = solved.scores[present]
    scores = denoised(scores / scores.sum())
    return in_rank_order(window, graph.users[present], scores, None, solved.steps, solved.residual)
