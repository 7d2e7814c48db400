"""The ranking methods, one to a file, and what each of them needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from delurk.analytics.lurking.habits import remembered
from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.methods import dd, lr, ratio, recent, te, trank, ts
from delurk.analytics.lurking.ranked import Ranked, in_rank_order
from delurk.analytics.lurking.scored import Scored
from delurk.model.errors import InputError
from delurk.model.windows import Window


def _as_given(inputs: Inputs, _windows: Sequence[Window]) -> Inputs:
    return inputs


@dataclass(frozen=True, eq=False)
class Ranker:
    """A method that is ready for some windows. It can be sent to another process."""

    method: "Method"
    prepared: Any
    rows_each: int  # about how many events make the graph of its last window

    def score(self, window: Window) -> Scored:
        return self.method.score(self.prepared, window)

    def rank(self, window: Window) -> Ranked:
        return in_rank_order(window, self.score(window))


@dataclass(frozen=True)
class Method:
    score: Callable[[Any, Window], Scored]  # takes what `prepare` returns
    parameters: tuple[str, ...]  # the fields of Settings that it reads
    needs_times: bool = True
    needs_interactions: bool = False
    prepare: Callable[[Inputs, Sequence[Window]], Any] = _as_given  # work that windows share

    def on(self, inputs: Inputs, windows: Sequence[Window]) -> Ranker:
        history, last = inputs.history, windows[-1]
        period = remembered(last) if "half_life" in self.parameters else last
        if inputs.graph == "follows" or "origin" in self.parameters:
            period = Window(until=last.until)
        events = history.follows if inputs.graph == "follows" else history.interactions
        return Ranker(self, self.prepare(inputs, windows), len(events.within(period)))


_WEIGHTED = ("damping", "freshness_weight", "activity_weight")

METHODS = {
    "recent": Method(recent.score, ("damping", "half_life")),
    "lr": Method(lr.score, ("damping",), needs_times=False),
    "ts": Method(ts.score, _WEIGHTED),
    "te": Method(te.score, (*_WEIGHTED, "origin", "every"), prepare=te.prepare),
    "t-rank": Method(trank.score, ("damping",)),
    "dd": Method(dd.score, (), needs_times=False, needs_interactions=True),
    "ratio": Method(ratio.score, ("half_life",)),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
