"""`engage` and `contacted`."""

from typing import Annotated

import typer

from delurk.cli import ranking_options as ranking
from delurk.cli import seeking
from delurk.cli.options import FormatOption, Last, OutputFile, Since, Until, community
from delurk.cli.output import Output
from delurk.cli.ranking_options import api_options

commands = typer.Typer()


@commands.command()
def engage(
    context: typer.Context,
    lurkers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[USER]...", help="These users, in place of the top lurkers."),
    ] = None,
    helpers: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Who may be asked; else every active member."),
    ] = None,
    per_helper: Annotated[
        int, typer.Option(metavar="N", help="The most lurkers for one helper.")
    ] = 3,
    again_after: Annotated[
        str, typer.Option(metavar="LENGTH", help="Pass over those contacted within this long.")
    ] = "90d",
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many lurkers.")] = 20,
    method: ranking.Method = "recent",
    model: seeking.Model = "learned",
    horizon: seeking.Horizon = "28d",
    graph: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use only follows, or only interactions.")
    ] = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    exclude: ranking.Exclude = None,
    include: ranking.Include = None,
    format: FormatOption = None,
    output: OutputFile = None,
) -> None:
    """For each top lurker, the active member best placed to reach them, and how."""
    out = Output(format, output)
    found = community(context).engage(*lurkers or (), **api_options(context, "lurkers"), top=top)
    out.show(found, ["rank", "name", "helper_name", "likelihood", "step", "reason"])


@commands.command()
def contacted(
    context: typer.Context,
    users: Annotated[
        list[str] | None, typer.Argument(metavar="[USER]...", help="Who was contacted.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="USER", help="Who reached out.")] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="When; else now.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the record.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Delete these users' records.")] = False,
    format: FormatOption = None,
    output: OutputFile = None,
) -> None:
    """Record that someone reached out. With no users, list who was, and who has posted since."""
    out = Output(format, output)
    out.show(community(context).contacted(*users or (), **api_options(context, "users")))
