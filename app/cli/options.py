"""Options that many commands share, and the community that the global ones name."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from delurk.api.community import Community


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def _option(
    panel: str, name: str, metavar: str | None, help: str, min: int | None = None
) -> object:
    return typer.Option(
        name, metavar=metavar, help=help, min=min, rich_help_panel=panel, show_default=False
    )


Since = Annotated[str | None, _option("Period", "--since", "DATE", "From this date or time, UTC.")]
Until = Annotated[
    str | None, _option("Period", "--until", "DATE", "Up to this; all that came later is hidden.")
]
Last = Annotated[
    str | None, _option("Period", "--last", "LENGTH", "Counted back from the newest event: 90d.")
]
Every = Annotated[
    str | None, _option("Period", "--every", "LENGTH", "One result per window: 28d, 1w or 1mo.")
]
FormatOption = Annotated[Format | None, _option("Output", "--format", None, "A table by default.")]
OutputFile = Annotated[
    Path | None, _option("Output", "--output", "FILE", "Write a .csv, .tsv, .json or .parquet.")
]
Top = Annotated[int | None, _option("Output", "--top", "N", "Only the first N rows.", min=1)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]


@dataclass(frozen=True)
class Target:
    workspace: Path | None
    uri: str | None


def community(context: typer.Context) -> Community:
    """The community that `--workspace` or `--uri` names. It is closed when the command ends."""
    from delurk.api.community import Community

    target: Target = context.obj
    return context.with_resource(Community(target.workspace, target.uri))
