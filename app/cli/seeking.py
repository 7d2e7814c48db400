"""`patterns`, `seek`, `candidates` and `evaluate seeking`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from delurk.cli import crawling
from delurk.cli.evaluating import evaluate
from delurk.cli.options import FormatOption, OutputFile, Top, Until, community
from delurk.cli.output import Output, print_table
from delurk.cli.ranking_options import api_options
from delurk.cli.terminal import note
from delurk.loaders.crawl.options import Options

commands = typer.Typer()

_SHOWN_RANKS = (1, 5, 10, 20, 50, 100)


def _method(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Method")


Target = Annotated[str, typer.Argument(help="An id, or a unique name.")]
Model = Annotated[str, _method("NAME", "learned gives a chance; paper gives the paper's score.")]
Horizon = Annotated[str, _method("LENGTH", "The period that a chance is for.")]
Graph = Annotated[
    str | None, _method("NAME", "follows (the default, if there are any) or interactions.")
]


@commands.command()
def patterns(
    context: typer.Context,
    target: Target,
    instances: Annotated[
        bool, typer.Option("--instances", help="List each instance, in place of the counts.")
    ] = False,
    graph: Graph = None,
    until: Until = None,
    format: FormatOption = None,
    output: OutputFile = None,
    top: Top = None,
) -> None:
    """How a user has come to follow others: each pattern's support and confidence."""
    out = Output(format, output, top)
    out.show(community(context).patterns(**api_options(context), top=out.limit(20)))


@commands.command()
def seek(
    context: typer.Context,
    target: Target,
    source: Annotated[
        str | None, typer.Option(metavar="USER", help="Who seeks it; else a brand-new account.")
    ] = None,
    patterns: Annotated[
        list[str] | None,
        _method(
            "LIST",
            "Only these: reciprocity, transitivity, common-followee, common-follower, cycle.",
        ),
    ] = None,
    steps: Annotated[int, _method("N", "The most follows to win, the target's included.")] = 2,
    model: Model = "learned",
    horizon: Horizon = "28d",
    graph: Graph = None,
    until: Until = None,
    live: Annotated[
        str | None,
        typer.Option(metavar="SERVICE", help="Crawl the two handles first: bluesky or mastodon."),
    ] = None,
    limit: crawling.Limit = Options.limit,
    neighbours: crawling.Neighbours = Options.neighbours,
    neighbour_limit: crawling.NeighbourLimit = Options.neighbour_limit,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="The service's, if not the usual.", rich_help_panel="Servers"
        ),
    ] = None,
    plc: crawling.Plc = None,
    allow: crawling.Allow = None,
    token_env: crawling.TokenEnv = None,
    timeout: crawling.Timeout = Options.timeout,
    format: FormatOption = None,
    output: OutputFile = None,
    top: Top = None,
) -> None:
    """The best ways to win a user's follow. Row 0 is doing nothing."""
    out = Output(format, output, top)
    for_crawl = [name for name in context.params if hasattr(Options, name)]
    crawl = {
        name: value
        for name in for_crawl
        if (value := context.params[name]) not in (getattr(Options, name), None, ())
    }
    options: dict[str, Any] = api_options(context, *for_crawl) | {"patterns": patterns or None}
    found = community(context).seek(**options, crawl=crawl, top=out.limit(10))
    out.show(found, ["rank", "likelihood", "steps"])


@commands.command()
def candidates(
    context: typer.Context,
    targets: Annotated[
        list[str], typer.Argument(metavar="TARGET...", help="Ids, or unique names.")
    ],
    model: Model = "learned",
    horizon: Horizon = "28d",
    graph: Graph = None,
    until: Until = None,
    format: FormatOption = None,
    output: OutputFile = None,
    top: Top = None,
) -> None:
    """Whom each target is likeliest to follow next."""
    out = Output(format, output, top)
    options = api_options(context, "targets")
    out.show(community(context).candidates(targets, **options, top=out.limit(10)))


@evaluate.command("seeking")
def evaluate_seeking(
    context: typer.Context,
    protocol: Annotated[
        str | None, _method("NAME", "Only cut (one cut in time) or paper (the paper's).")
    ] = None,
    model: Annotated[
        str, _method("NAME", "paper leaves learned out, and fits nothing.")
    ] = "learned",
    targets: Annotated[int, _method("N", "The most targets to test.")] = 1_500,
    calibration: Annotated[
        bool, typer.Option(help="Check the chances too. It fits three more models.")
    ] = True,
    calibration_output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the calibration table here.")
    ] = None,
    horizon: Horizon = "28d",
    seed: Annotated[int, _method("N", "Which sample of targets.")] = 0,
    graph: Graph = None,
    until: Until = None,
    format: FormatOption = None,
    output: OutputFile = None,
) -> None:
    """How well each model names a user's next followees, and whether its chances come true."""
    import pandas as pd

    out, second = Output(format, output), Output(file=calibration_output)
    found = community(context).evaluate_seeking(**api_options(context, "calibration_output"))
    checked = pd.DataFrame(found.attrs.get("calibration", []))
    if out.is_table:
        note(*found.attrs["notes"])
        wide = found[found["k"].isin(_SHOWN_RANKS)].pivot_table(
            "precision", ["protocol", "method", "targets"], "k", sort=False
        )
        print_table(wide.add_prefix("P@").round(4).reset_index())
    else:
        out.show(found)
    if checked.empty:
        return
    if calibration_output:
        second.show(checked)
        return
    title = "Follows predicted and real, among each target's top ten:"
    if out.is_table:
        print(f"\n{title}")
        print_table(checked.round(2))
    else:
        from delurk.cli.tables import table_lines

        note(title, *table_lines(checked.round(2)))
