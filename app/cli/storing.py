"""`status`, `undo` and `forget`."""

from functools import partial
from typing import Annotated

import typer

from delurk.cli.options import FormatOption, OutputFile, Yes, community
from delurk.cli.output import Output
from delurk.cli.terminal import confirm, note

commands = typer.Typer()


@commands.command()
def status(context: typer.Context, format: FormatOption = None, output: OutputFile = None) -> None:
    """What is stored, load by load."""
    Output(format, output).show(community(context).status())


@commands.command()
def undo(context: typer.Context, yes: Yes = False) -> None:
    """Take back the newest load. Run it again for the one before."""
    note(*community(context).undo(partial(confirm, yes=yes)).attrs["notes"])


@commands.command()
def forget(
    context: typer.Context,
    user: Annotated[str, typer.Argument(help="An id, or a unique name.")],
    yes: Yes = False,
) -> None:
    """Erase a person and all derived from them, and keep them out of later loads."""
    note(*community(context).forget(user, partial(confirm, yes=yes)).attrs["notes"])
