"""Runs the studies on one community with one set of options, so that they share their rankings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from delurk.analytics.lurking.graphs import has_follows
from delurk.analytics.lurking.hidden import hidden_users
from delurk.analytics.lurking.states import Cutoffs
from delurk.analytics.studies import STUDIES
from delurk.analytics.studies.attachment import attachment
from delurk.analytics.studies.evaluations import ranking_findings, seeking_findings
from delurk.analytics.studies.findings import Findings
from delurk.analytics.studies.overlaps import newcomers, zero_contributors
from delurk.analytics.studies.responsiveness import responsiveness
from delurk.analytics.studies.setting import Setting, choose_setting
from delurk.analytics.studies.structure import structure
from delurk.analytics.studies.topics import topics
from delurk.analytics.studies.trends import trends
from delurk.model import progress
from delurk.model.errors import InputError, MissingDataError
from delurk.model.results import noted
from delurk.model.times import Moment
from delurk.model.windows import choose_period
from delurk.report.overview import Overview, describe, earlier_lurkers, overview_of

if TYPE_CHECKING:
    from delurk.api.studies import Studies
    from delurk.model.choices import Several
    from delurk.report.sections import Section

SEEKING = "seeking"
_TARGETS = 200  # of the seeking evaluation, which would else take longer than all the studies
_MOST_CHECKED = 2_000_000  # links; the second protocol and the calibration fit four more models
_RANKED_PER_LISTED = 200  # not all who are ranked lurk now, and evidence for everyone is dear
_OWNERS = {"count_reactions": "zero-contributors", "clusters": "trends", "topics": "topics"}
_PERIOD = ("since", "until", "last")
_LISTED = ("exclude", "include")
_CUTOFFS = ("active_within", "gone_after", "new_within")


@dataclass(frozen=True)
class Options:
    method: str | None = None
    graph: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    last: str | None = None
    every: str | None = None
    exclude: Several = None
    include: Several = None
    active_within: str | None = None
    gone_after: str | None = None
    new_within: str | None = None
    count_reactions: bool = False
    clusters: int | None = None
    topics: int | None = None

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def for_study(self, name: str) -> Self:
        """Refuses an unknown study, and an option that this one would ignore."""
        _check_name(name, list(STUDIES))
        for option, owner in _OWNERS.items():
            if getattr(self, option) and owner != name:
                raise InputError(f"--{option.replace('_', '-')} is only for `study {owner}`.")
        return self


class Inquiry:
    def __init__(self, community: Studies, options: Options) -> None:
        self._community, self._options = community, options
        self._history = history = community.history()
        self._hidden = hidden_users(history.users, **options.given(*_LISTED))
        self._period = choose_period(history.span(), **options.given(*_PERIOD), whole_days=True)

    @cached_property
    def _setting(self) -> Setting:
        chosen = self._options.given("method", "graph", "every", *_PERIOD)
        return choose_setting(self._history, self._hidden, **chosen)

    def findings(self, name: str) -> Findings:
        options = self._options
        studies: dict[str, Callable[[], Findings]] = {
            "structure": lambda: structure(self._setting),
            "zero-contributors": lambda: zero_contributors(self._setting, options.count_reactions),
            "newcomers": lambda: newcomers(self._setting),
            "attachment": lambda: attachment(self._setting),
            "responsiveness": lambda: responsiveness(self._setting),
            "trends": lambda: trends(self._setting, options.clusters),
            "topics": lambda: topics(self._setting, options.topics),
            "methods": self._methods,
            SEEKING: self._seeking,
        }
        _check_name(name, list(studies))
        return studies[name]()

    def notes_for(self, name: str) -> list[str]:
        """The evaluations describe their own windows."""
        return [] if name in ("methods", SEEKING) else self._setting.notes

    def section(self, name: str) -> Section:
        from delurk.report.sections import missing_section, section_of  # a table needs no plotly

        try:
            return section_of(name, self.findings(name))
        except MissingDataError as error:
            return missing_section(name, str(error))

    def sections(self, seeking: bool | None) -> list[Section]:
        applies = has_follows(self._history, self._period.until) if seeking is None else seeking
        names, sections = [*STUDIES, *[SEEKING] * applies], []
        with progress.task("Running the studies", len(names)) as advance:
            for name in names:
                sections.append(self.section(name))
                advance(1)
        return sections

    def overview(self, top: int) -> Overview:
        """The community as it stands at the period's end."""
        given, period = self._options.given, self._period
        cutoffs, standing = Cutoffs(**given(*_CUTOFFS)), given("until", *_LISTED, *_CUTOFFS)
        members, earlier = self._community.members(**standing), None
        if period.timed:
            earlier = earlier_lurkers(self._history, cutoffs.before(period.until)[0], cutoffs)
        try:
            chosen = given("method", "graph", *_PERIOD) | standing
            lurkers = self._community.rank(top=_RANKED_PER_LISTED * top, **chosen)
            notes = self._setting.notes
        except MissingDataError as error:
            lurkers, notes = noted(pd.DataFrame(), str(error)), []
        if count := int(self._hidden.sum()):
            notes = [*notes, f"Left out as bots, staff, deactivated or excluded: {count:,}."]
        basis = " ".join([describe(self._history, period), *notes])
        return overview_of(basis, members, earlier, lurkers, cutoffs, top)

    def _methods(self) -> Findings:
        options = self._options.given("graph", *_PERIOD, *_LISTED)
        by_window = self._community.evaluate_ranking(
            by_window=True, every=self._setting.every, **options
        )
        return ranking_findings(by_window)

    def _seeking(self) -> Findings:
        is_brief = len(self._history.follows or self._history.interactions) > _MOST_CHECKED
        found = self._community.evaluate_seeking(
            protocol="cut" if is_brief else None,
            targets=_TARGETS,
            calibration=not is_brief,
            until=self._options.until,
        )
        if is_brief:
            noted(
                found, "At this size, the calibration table is left to `delurk evaluate seeking`."
            )
        return seeking_findings(found)


def _check_name(name: str, known: list[str]) -> None:
    if name not in known:
        raise InputError(f"There is no study {name!r}. Choose from {', '.join(known)}.")
