"""What all the studies share: one period, its windows, and their rankings, computed once."""

from dataclasses import dataclass, replace
from functools import cached_property

from delurk.analytics.lurking.inputs import MONTH
from delurk.analytics.lurking.plan import Plan, plan_ranking
from delurk.analytics.lurking.ranked import Ranked
from delurk.analytics.lurking.ranking import rank_window
from delurk.model.arrays import Bools
from delurk.model.errors import MissingDataError
from delurk.model.history import History
from delurk.model.times import DAY, Moment
from delurk.model.windows import Window, choose_period

TOP_SHARES = {"top 5%": 0.05, "top 10%": 0.10, "top 25%": 0.25}
EVERYONE = "everyone"

_LENGTHS = {MONTH: 28, "1w": 7, "1d": 1}  # the longest that gives enough windows is the default
_ENOUGH_WINDOWS = 4


@dataclass(frozen=True, eq=False)
class Setting:
    history: History  # up to the period's end
    period: Window
    every: str | None  # None if the graph has no times
    plan: Plan
    hidden: Bools  # users who are left out of the rankings
    notes: list[str]

    @property
    def graph(self) -> str:
        return self.plan.graph

    @cached_property
    def _rankings(self) -> list[Ranked]:
        rankings = (ranked.without(self.hidden) for ranked in self.plan.rank(self.history))
        return [ranked for ranked in rankings if len(ranked)]

    def rankings(self, least: int = 1) -> list[Ranked]:
        """One for each window in which somebody read somebody."""
        if least > 1 and not self.every:
            raise MissingDataError(f"This needs times, and the {self.graph} have none. Load them.")
        if len(self._rankings) < least:
            raise MissingDataError(
                f"This needs {least} or more windows with {self.graph} in them, and the data has "
                f"{len(self._rankings)}. Load a longer history, or shorten --every."
            )
        return self._rankings

    def rank_period(self, history: History, method: str | None = None) -> Ranked:
        """One ranking of the whole period, for this history or a part of it."""
        plan = self.plan
        ranked = rank_window(history, self.period, method or plan.method, plan.graph, plan.settings)
        return ranked.without(self.hidden)


def choose_setting(
    history: History,
    hidden: Bools,
    method: str = "lr",
    graph: str | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    last: str | None = None,
    every: str | None = None,
) -> Setting:
    """The default is the paper's `lr`. `recent` rewards a long habit, so under it hardly a top
    lurker would be new, and every regular would seem to lurk more and more."""
    plan = plan_ranking(history, method, graph, since=since, until=until, last=last, every=every)
    events = history.follows if plan.graph == "follows" else history.interactions
    if (events if len(events) else history.interactions).span() is None:
        period = plan.windows[0]
        return Setting(history.before(period.until), period, None, plan, hidden, plan.notes)

    period = choose_period(history.span(), since, until, last, whole_days=True)
    if every is None:
        days = (period.until - period.since) // DAY
        every = next(
            (key for key, size in _LENGTHS.items() if days >= _ENOUGH_WINDOWS * size), "1d"
        )
        plan = plan_ranking(
            history, method, graph, since=since, until=until, last=last, every=every
        )
    note = (
        f"The studies cover {period}, in windows of {every}, "
        f"ranked by `{plan.method}` on the {plan.graph}."
    )
    if len(plan.windows) > 1 and plan.windows[-1].partial:
        plan = replace(plan, windows=plan.windows[:-1])
        note += " The partial last window is left out of the series."
    return Setting(history.before(period.until), period, every, plan, hidden, [note, *plan.notes])
