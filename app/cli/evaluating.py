"""`delurk evaluate`: the methods against their baselines."""

from typing import Annotated

import typer

from delurk.cli import ranking_options as ranking
from delurk.cli.options import Every, FormatOption, Last, OutputFile, Since, Until, community
from delurk.cli.output import Output

evaluate = typer.Typer(
    no_args_is_help=True, help="Test the methods against their baselines, on your own data."
)
commands = typer.Typer()
commands.add_typer(evaluate, name="evaluate")


@evaluate.command("ranking")
def evaluate_ranking(
    context: typer.Context,
    methods: Annotated[
        str | None, typer.Option(metavar="LIST", help="Only these, such as recent,lr.")
    ] = None,
    by_window: Annotated[
        bool, typer.Option("--by-window", help="A row for each window and method.")
    ] = False,
    graph: ranking.Graph = None,
    damping: ranking.Damping = None,
    freshness_weight: ranking.FreshnessWeight = None,
    activity_weight: ranking.ActivityWeight = None,
    half_life: ranking.HalfLife = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    every: Every = None,
    cumulative: ranking.Cumulative = False,
    exclude: ranking.Exclude = None,
    include: ranking.Include = None,
    format: FormatOption = None,
    output: OutputFile = None,
) -> None:
    """How well each method names the next window's lurkers, and how far it agrees with dd."""
    out = Output(format, output)
    out.show(community(context).evaluate_ranking(**ranking.api_options(context)))
