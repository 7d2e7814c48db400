"""From the options of `evaluate ranking` to its windows and methods, and its notes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile

from delurk.analytics.lurking.activity import posts_begin
from delurk.analytics.lurking.evaluation import CHANCE, LATEST, TOP_SHARE
from delurk.analytics.lurking.graphs import has_follows
from delurk.analytics.lurking.inputs import MONTH, Inputs, Settings
from delurk.analytics.lurking.methods import METHODS, Method
from delurk.analytics.lurking.own_method import OwnMethod, Scorer
from delurk.analytics.lurking.plan import STAND_IN, check_inputs, choose_graph, is_timed
from delurk.model.choices import Several, chosen
from delurk.model.errors import InputError, MissingDataError
from delurk.model.history import History
from delurk.model.times import Moment, shift
from delurk.model.windows import Window, choose_period


def plan_trial(
    history: History,
    graph: str | None,
    settings: Settings,
    since: Moment | None = None,
    until: Moment | None = None,
    last: str | None = None,
    every: str | None = None,
) -> tuple[Inputs, list[Window]]:
    """Whole windows only: counted from `since`, or else back from the end."""
    period = choose_period(history.span(), since, until, last, whole_days=True)
    graph, every = choose_graph(history, graph, period.until), every or MONTH
    span = history.span()
    if span is None or not is_timed(history, graph, period.until):
        raise MissingDataError(
            f"An evaluation needs times, and the {graph} have none. Load timed events."
        )
    # A window past the data's end would count as one in which nobody read.
    period = replace(period, until=min(period.until, choose_period(span).until))
    windows = [window for window in period.split(every) if not window.partial]
    if since is None:
        edges = (shift(period.until, every, -index, "--every") for index in count())
        ends = list(takewhile(lambda edge: edge >= period.since, edges))[::-1]
        windows = list(map(Window, ends[:-1], ends[1:]))
    if len(windows) < 2:
        raise MissingDataError(
            f"An evaluation needs two whole windows of {every}, and {period} holds "
            f"{len(windows)}. Shorten --every, or load a longer history."
        )
    settings = replace(settings, origin=windows[0].since, every=every)
    return Inputs(history, graph, settings), windows


def chosen_methods(
    history: History, names: Several, own: Scorer | Mapping[str, Scorer] | None
) -> dict[str, Method]:
    """The named methods, else all that the data allows; and the researcher's own."""
    named = chosen(names, METHODS, "--methods")
    for name in named:
        check_inputs(history, name)
    usable = [
        name
        for name, method in METHODS.items()
        if len(history.interactions) or not method.needs_interactions
    ]
    methods = {name: METHODS[name] for name in named or usable}
    if callable(own):
        own = {getattr(own, "__name__", "own"): own}
    for name, scorer in (own or {}).items():
        if name in (*METHODS, CHANCE):
            raise InputError(f"A method named {name!r} exists. Give yours another name.")
        methods[name] = Method(OwnMethod(name, scorer), ())
    return methods


def trial_notes(inputs: Inputs, windows: Sequence[Window]) -> list[str]:
    history, period = inputs.history, Window(windows[0].since, windows[-1].until)
    interacting = len(history.interactions) > 0
    if posts_begin(history) < period.until:
        lurk = f"{'read' if interacting else 'follow'} someone and post nothing"
    else:
        lurk = (
            "read someone and are read by nobody"
            if interacting
            else "follow more than they are followed"
        )
    notes = [
        f"{len(windows)} windows of {inputs.settings.every} on the {inputs.graph}, {period}.",
        f"Precision is the share of the top {TOP_SHARE:.0%} who, in the next window, {lurk}. "
        f"`low` to `high` is its 95% interval; `latest` is its mean over "
        f"the last {LATEST} windows.",
        "`tau` and `fagin` measure agreement with `dd`."
        if interacting
        else "`dd` needs interactions, so there is no `tau` or `fagin`.",
    ]
    if inputs.graph == "follows" and not has_follows(history, windows[0].until) and interacting:
        notes.append(STAND_IN)
    return notes
