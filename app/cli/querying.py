"""`query` and `console`."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from delurk.cli.options import FormatOption, OutputFile, Top, community
from delurk.cli.output import Output
from delurk.cli.terminal import note
from delurk.console.parameters import read_parameters
from delurk.model.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_TABLE_ROWS = 1_000

Write = Annotated[bool, typer.Option("--write", help="Allow changes. `undo` can't take them back.")]


@commands.command()
def query(
    context: typer.Context,
    cypher: Annotated[str, typer.Argument(help="One statement, or - for standard input.")],
    param: Annotated[
        list[str] | None,
        typer.Option("--param", "-p", metavar="NAME=VALUE", help="Sets $NAME to JSON or text."),
    ] = None,
    write: Write = False,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop the query after this long.")
    ] = None,
    format: FormatOption = None,
    output: OutputFile = None,
    top: Top = None,
) -> None:
    """Run one Cypher statement. It is read-only unless you add --write."""
    destination = Output(format, output, top)
    cypher = _standard_input() if cypher == "-" else cypher
    parameters = read_parameters(param or (), cypher)
    frame = community(context).query(
        cypher, parameters, write=write, top=destination.limit(_TABLE_ROWS), timeout=timeout
    )
    _show(destination, frame)


@commands.command()
def console(context: typer.Context, write: Write = False, format: FormatOption = None) -> None:
    """A Cypher prompt with completion and history. It also runs a script from standard input."""
    if sys.stdin.isatty():
        from delurk.console.prompt import converse

        converse(community(context), write=write)
    else:
        from delurk.console.session import Session

        destination = Output(format)
        show, top = partial(_show, destination), destination.limit(_TABLE_ROWS)
        Session(community(context), show, write, top).run_script(_standard_input())


def _show(destination: Output, frame: pd.DataFrame) -> None:
    from delurk.graphdb.adhoc.tables import readable

    destination.show(readable(frame) if destination.is_table else frame)
    if frame.attrs.get("cut") and not destination.top:
        note("--format csv gives all of them.")


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8. Save the script as UTF-8.") from None
