"""`study` and `report`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from delurk.api.evaluating import Evaluating
from delurk.api.export import check_destination
from delurk.api.membership import Membership
from delurk.api.ranking import Ranking
from delurk.api.seeking_evaluation import SeekingEvaluation
from delurk.model.errors import InputError
from delurk.model.results import check_top, first_rows, noted
from delurk.model.workspace import written_whole

if TYPE_CHECKING:
    from delurk.report.sections import Section


class Studies(SeekingEvaluation, Ranking, Membership, Evaluating):
    """Each method takes the fields of `delurk.report.inquiry.Options` as keywords: the period,
    `every`, `method`, `graph`, `exclude`, `include`, and the options of single studies."""

    def study(
        self, name: str, *, table: str | None = None, top: int | None = None, **options: Any
    ) -> pd.DataFrame:
        """A study's main table, or the one that is named. `attrs` holds its `finding`, in one
        or two sentences, and the names of all its `tables`."""
        from delurk.report.inquiry import Inquiry, Options

        check_top(top)
        inquiry = Inquiry(self, Options(**options).for_study(name))
        findings = inquiry.findings(name)
        names = list(findings.tables)
        if table is not None and table not in names:
            raise InputError(f"`{name}` has no table {table!r}. Choose from {', '.join(names)}.")
        result = findings.tables[table or names[0]]
        result.attrs = {"finding": findings.sentence, "tables": names}
        noted(result, findings.sentence, *inquiry.notes_for(name), *findings.notes)
        if others := [other for other in names if other != (table or names[0])]:
            noted(result, f"Also: {', '.join(f'--table {other}' for other in others)}.")
        return first_rows(result, top, per="topic" if table == "lurkers" else None)

    def section(self, name: str, **options: Any) -> Section:
        """A study, or "seeking", as the report shows it: title, sentence, figures and table.
        One that lacks its input is marked `missing`, and its sentence says what to load."""
        from delurk.report.inquiry import Inquiry, Options

        return Inquiry(self, Options(**options)).section(name)

    def report(
        self,
        output: str | os.PathLike[str] = "delurk-report.html",
        *,
        title: str = "Lurkers in your community",
        seeking: bool | None = None,
        top: int = 10,
        **options: Any,
    ) -> pd.DataFrame:
        """Writes one HTML file that works offline, and gives each section's finding.

        `top` is the length of each list of members. The seeking evaluation is in it if follows
        are loaded, unless `seeking` says otherwise.
        """
        from delurk.report.inquiry import Inquiry, Options
        from delurk.report.page import render

        check_top(top)
        path = check_destination(output, (".html", ".htm"))
        inquiry = Inquiry(self, Options(**options))
        overview, sections = inquiry.overview(top), inquiry.sections(seeking)
        with written_whole(path) as aside:
            aside.write_text(render(title, overview, sections), "utf-8", errors="replace")
        rows = [(section.name, not section.missing, section.sentence) for section in sections]
        table = pd.DataFrame(rows, columns=["study", "done", "finding"])
        skipped = table[~table["done"]].groupby("finding", sort=False)["study"]
        return noted(
            table,
            *(f"Skipped {', '.join(names)}. {why}" for why, names in skipped),
            f"Wrote {path}. Open it in a web browser.",
        )
