"""Options that `rank`, `explain`, `members` and `evaluate ranking` share."""

from typing import Annotated, Any

import typer


def _option(panel: str, name: str, metavar: str | None, help: str) -> object:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Method = Annotated[
    str,
    _option("Method", "--method", "NAME", "recent (the default), lr, ts, te, t-rank, dd or ratio."),
]
Graph = Annotated[
    str | None,
    _option(
        "Method", "--graph", "NAME", "interactions (the default, if there are any) or follows."
    ),
]
Damping = Annotated[float | None, _option("Method", "--damping", "D", "0.85 by default.")]
FreshnessWeight = Annotated[
    float | None, _option("Method", "--freshness-weight", "W", "For ts and te; 0.5 by default.")
]
ActivityWeight = Annotated[
    float | None, _option("Method", "--activity-weight", "W", "For ts and te; 0.5 by default.")
]
HalfLife = Annotated[
    float | None, _option("Method", "--half-life", "DAYS", "For recent (168) and ratio (112).")
]
Cumulative = Annotated[
    bool, _option("Period", "--cumulative", None, "Every window starts where the first does.")
]
Exclude = Annotated[
    list[str] | None, _option("Members", "--exclude", "USER", "Leave them out too. Repeatable.")
]
Include = Annotated[
    list[str] | None,
    _option("Members", "--include", "GROUP", "List bots, staff, deactivated, or all of them."),
]
ActiveWithin = Annotated[
    str | None,
    _option("Members", "--active-within", "LENGTH", "How recent a post or visit must be: 28d."),
]
GoneAfter = Annotated[
    str | None, _option("Members", "--gone-after", "LENGTH", "Unseen for this long is gone: 90d.")
]
NewWithin = Annotated[
    str | None, _option("Members", "--new-within", "LENGTH", "How long a newcomer is new: 28d.")
]


def api_options(context: typer.Context, *own: str) -> dict[str, Any]:
    """The command's options, for the method of its name: all but the output's and `own`."""
    skipped = ("format", "output", "top", *own)
    return {name: value for name, value in context.params.items() if name not in skipped}
