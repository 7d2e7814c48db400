"""`study` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from delurk.analytics.studies import STUDIES
from delurk.cli import ranking_options as ranking
from delurk.cli.options import FormatOption, Last, OutputFile, Since, Top, Until, community
from delurk.cli.output import Output
from delurk.cli.terminal import note

commands = typer.Typer()

_TABLE_ROWS = 40
_PANEL = "Single studies"

Method = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Any method of `rank`. The studies use lr by default, as the paper does.",
        rich_help_panel="Method",
    ),
]
Every = Annotated[
    str | None,
    typer.Option(
        metavar="LENGTH",
        help="The windows' length: 28d, or for a short history 1w or 1d.",
        rich_help_panel="Period",
    ),
]
CountReactions = Annotated[
    bool,
    typer.Option(
        "--count-reactions",
        help="zero-contributors: a like or a comment is a contribution too.",
        rich_help_panel=_PANEL,
    ),
]
Clusters = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="trends: how many; else chosen for you.", rich_help_panel=_PANEL
    ),
]
Topics = Annotated[
    int | None,
    typer.Option(metavar="N", help="topics: how many; 6 by default.", rich_help_panel=_PANEL),
]


@commands.command(epilog="\n\n".join(f"**{name}**: {asks}" for name, asks in STUDIES.items()))
def study(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(STUDIES))],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another of the study's tables.")
    ] = None,
    method: Method = None,
    graph: ranking.Graph = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    every: Every = None,
    exclude: ranking.Exclude = None,
    include: ranking.Include = None,
    count_reactions: CountReactions = False,
    clusters: Clusters = None,
    topics: Topics = None,
    format: FormatOption = None,
    output: OutputFile = None,
    top: Top = None,
) -> None:
    """Run one of the lurking paper's studies, and give its result as a table."""
    out = Output(format, output, top)
    rows = out.limit(10 if table == "lurkers" else _TABLE_ROWS)  # lurkers count per topic
    out.show(community(context).study(**ranking.api_options(context), top=rows))


@commands.command()
def report(
    context: typer.Context,
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path(
        "delurk-report.html"
    ),
    title: Annotated[str, typer.Option(help="The page's heading.")] = "Lurkers in your community",
    top: Annotated[int, typer.Option(metavar="N", help="Members in each list.", min=1)] = 10,
    seeking: Annotated[
        bool | None,
        typer.Option(help="Evaluate seeking too. By default, if follows are loaded."),
    ] = None,
    method: Method = None,
    graph: ranking.Graph = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    every: Every = None,
    exclude: ranking.Exclude = None,
    include: ranking.Include = None,
    active_within: ranking.ActiveWithin = None,
    gone_after: ranking.GoneAfter = None,
    new_within: ranking.NewWithin = None,
    count_reactions: CountReactions = False,
    clusters: Clusters = None,
    topics: Topics = None,
) -> None:
    """Write whom to look at, and all the studies, as one HTML page that works offline."""
    note(*community(context).report(**context.params).attrs["notes"])
