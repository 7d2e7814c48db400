"""A study as the report and the web app show it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
import plotly.graph_objects as go

from delurk.analytics.studies import STUDIES
from delurk.analytics.studies.findings import Findings
from delurk.report import evaluation_figures, lurker_figures, topic_figures

_TITLES = STUDIES | {"seeking": "Can new follows be foreseen?"}
_FIGURES: dict[str, Callable[[Findings], list[go.Figure]]] = {
    "structure": lurker_figures.structure,
    "zero-contributors": lurker_figures.zero_contributors,
    "newcomers": lurker_figures.newcomers,
    "attachment": lurker_figures.attachment,
    "responsiveness": lurker_figures.responsiveness,
    "trends": lurker_figures.trends,
    "topics": topic_figures.topics,
    "methods": evaluation_figures.methods,
    "seeking": evaluation_figures.seeking,
}


@dataclass(frozen=True)
class Section:
    """The figures' labels are escaped for plotly. All else is plain text, still to be escaped."""

    name: str
    title: str
    sentence: str  # the finding; or, if `missing`, what to load
    figures: Sequence[go.Figure] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # the main one first
    notes: Sequence[str] = ()
    missing: bool = False

    @property
    def table(self) -> pd.DataFrame:
        return next(iter(self.tables.values()), pd.DataFrame())


def section_of(name: str, findings: Findings) -> Section:
    figures = _FIGURES[name](findings)
    return Section(name, _TITLES[name], findings.sentence, figures, findings.tables, findings.notes)


def missing_section(name: str, remedy: str) -> Section:
    return Section(name, _TITLES[name], remedy, missing=True)
