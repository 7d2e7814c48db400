"""Ranks a window, or a series of them. A window's result is the same alone as in a series."""

from collections.abc import Sequence

from delurk.analytics.lurking.inputs import Inputs, Settings
from delurk.analytics.lurking.methods import Ranker, method_named
from delurk.analytics.lurking.ranked import Ranked
from delurk.model.history import History
from delurk.model.parallel import spread
from delurk.model.windows import Window


def rank_window(
    history: History,
    window: Window,
    method: str = "recent",
    graph: str = "interactions",
    settings: Settings | None = None,
) -> Ranked:
    """A window without edges gives an empty ranking."""
    chosen = method_named(method)
    inputs = Inputs(history, graph, settings or Settings())
    return chosen.on(inputs, [window]).rank(window)


def rank_windows(
    history: History,
    windows: Sequence[Window],
    method: str = "recent",
    graph: str = "interactions",
    settings: Settings | None = None,
) -> list[Ranked]:
    """One ranking for each window, on whichever executor is in use."""
    chosen = method_named(method)
    if not windows:
        return []
    shared = chosen.on(Inputs(history, graph, settings or Settings()), windows)
    return spread(f"Ranking by {method}", Ranker.rank, shared, windows, shared.rows_each)
