"""What a reader should know about a ranking, in sentences."""

from collections.abc import Sequence

from delurk.analytics.lurking.activity import posts_begin
from delurk.analytics.lurking.graphs import has_follows
from delurk.analytics.lurking.inputs import Settings
from delurk.analytics.lurking.methods import METHODS
from delurk.analytics.lurking.plan import Plan
from delurk.analytics.lurking.ranked import Ranked
from delurk.model.history import History
from delurk.model.times import show_time
from delurk.model.windows import Window
from delurk.model.wording import quantity

_WITHOUT_POSTS = {
    "recent": "being read stands in for posting",
    "ratio": "being read stands in for posting",
    "ts": "every user's own weight is 1",
    "te": "every user's own weight is 1",
    "dd": "the score is consumption alone",
}


def ranking_notes(history: History, plan: Plan, rankings: Sequence[Ranked]) -> list[str]:
    first, last = plan.windows[0], plan.windows[-1]
    period = Window(first.since, last.until)
    what = f"{len(rankings):,} windows" if len(rankings) > 1 else quantity(len(rankings[0]), "user")
    notes = [f"Ranked {what} by `{plan.method}` on the {plan.graph}, {period}.", *plan.notes]
    if plan.settings.origin is not None and plan.settings.origin < last.since:
        notes.append(f"The graph and the evidence run from {show_time(plan.settings.origin)}.")
    if last.partial:
        notes.append(f"The last window, {last}, is partial.")
    if plan.graph == "follows" and last.timed and has_follows(history, last.until):
        notes.append("The graph holds every follow alive at a window's end, however old.")
    if plan.method in _WITHOUT_POSTS and posts_begin(history) >= last.until:
        notes.append(f"No posts are loaded, so {_WITHOUT_POSTS[plan.method]}.")
    empty = sum(not len(ranked) for ranked in rankings)
    if empty == len(rankings):
        notes.append(f"There is nobody to rank in this period.{_span(history)}")
    elif empty:
        notes.append(f"{empty:,} of the windows have nobody to rank.")
    return notes + _unused_settings(plan)


def _span(history: History) -> str:
    span = history.span()
    return f" The data runs from {show_time(span[0])} to {show_time(span[1])}." if span else ""


def _unused_settings(plan: Plan) -> list[str]:
    return [
        f"`{plan.method}` makes no use of --{name.replace('_', '-')}."
        for name, default in vars(Settings()).items()
        if getattr(plan.settings, name) != default and name not in METHODS[plan.method].parameters
    ]
