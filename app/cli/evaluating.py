"""`delurk evaluate`: the methods against their baselines."""

import typer

evaluate = typer.Typer(
    no_args_is_help=True, help="Test the methods against their baselines, on your own data."
)
commands = typer.Typer()
commands.add_typer(evaluate, name="evaluate")
