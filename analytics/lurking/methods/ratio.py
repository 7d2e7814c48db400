"""A baseline that ignores the graph: weeks of reading over days of posting, both decayed."""

from delurk.analytics.lurking.graphs import window_users
from delurk.analytics.lurking.habits import habits
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.scored import Scored, denoised
from delurk.model.windows import Window

HALF_LIFE = 112


def score(inputs: Inputs, window: Window) -> Scored:
    found = habits(inputs, window, inputs.settings.half_life or HALF_LIFE)
    scores = denoised(found.weeks / (1 + found.posting_days / 2))
    present = window_users(inputs.history, window, inputs.graph)[found.graph.users]
    return Scored(found.graph.users[present], scores[present], lambda: found.parts(present))
