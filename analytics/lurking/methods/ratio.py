"""A baseline that ignores the graph: weeks of reading over days of posting, both decayed."""

from delurk.analytics.lurking.graphs import window_users
from delurk.analytics.lurking.habits import habits
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.ranked import Ranked, denoised, in_rank_order
from delurk.model.windows import Window

HALF_LIFE = 112


def rank(inputs: Inputs, window: Window) -> Ranked:
    found = habits(inputs, window, inputs.settings.half_life or HALF_LIFE)
    scores = denoised(found.weeks / (1 + found.posting_days / 2))
    present = window_users(inputs.history, window, inputs.graph)[found.graph.users]
    return in_rank_order(window, found.graph.users[present], scores[present])
