"""The ranking methods, one to a file, and what each of them needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from delurk.analytics.lurking.inputs import Inputs
from delurk.analytics.lurking.methods import dd, lr, ratio, recent, te, trank, ts
from delurk.analytics.lurking.ranked import Ranked
from delurk.model.errors import InputError
from delurk.model.windows import Window


def _as_given(inputs: Inputs, _windows: Sequence[Window]) -> Inputs:
    return inputs


@dataclass(frozen=True)
class Method:
    rank: Callable[[Any, Window], Ranked]  # takes what `prepare` returns
    parameters: tuple[str, ...]  # the fields of Settings that it reads
    needs_times: bool = True
    needs_interactions: bool = False
    prepare: Callable[[Inputs, Sequence[Window]], Any] = _as_given  # work that windows share


_WEIGHTED = ("damping", "freshness_weight", "activity_weight")

METHODS = {
    "recent": Method(recent.rank, ("damping", "half_life")),
    "lr": Method(lr.rank, ("damping",), needs_times=False),
    "ts": Method(ts.rank, _WEIGHTED),
    "te": Method(te.rank, (*_WEIGHTED, "origin", "every"), prepare=te.prepare),
    "t-rank": Method(trank.rank, ("damping",)),
    "dd": Method(dd.rank, (), needs_times=False, needs_interactions=True),
    "ratio": Method(ratio.rank, ("half_life",)),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
