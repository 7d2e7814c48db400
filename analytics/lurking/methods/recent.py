"""The default: LurkerRank on a year of habits, in which steady reading counts far more than volume.

docs/lurker-methods.md says how the constants were chosen.
"""

from delurk.analytics.lurking.equations import Equations, apportioned
from delurk.analytics.lurking.graphs import window_users
from delurk.analytics.lurking.habits import habits
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.scored import NOBODY, Parts, Scored, denoised
from delurk.model.windows import Window

HALF_LIFE = 168
POSTING_DAY = 1 / 3  # what it adds to out()
# A follow is made once and then stands, so their number says more.
VOLUME = {"interactions": 0.1, "follows": 0.5}


def score(inputs: Inputs, window: Window) -> Scored:
    settings = inputs.settings
    found = habits(inputs, window, settings.half_life or HALF_LIFE, VOLUME[inputs.graph])
    present = window_users(inputs.history, window, inputs.graph)[found.graph.users]
    if not present.any():
        return NOBODY
    production = 1 + POSTING_DAY * found.posting_days
    equations = Equations(found.graph, 1 + found.weeks, production, found.shares)
    solved = equations.solve(settings.damping)
    scores = (solved.scores * (found.weeks / production) ** 2)[present]
    scores = denoised(scores / scores.sum())

    def parts() -> Parts:
        shares = equations.shares(solved.scores, settings.damping)
        terms = apportioned(scores, {name: share[present] for name, share in shares.items()})
        return terms | found.parts(present)

    return Scored(found.graph.users[present], scores, parts, solved.steps, solved.residual)
