"""`db`: the private server."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from delurk.cli.options import FormatOption, Yes, community
from delurk.cli.output import Output
from delurk.cli.terminal import confirm, note, printable

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()
db = typer.Typer(no_args_is_help=True, help="The workspace's private Neo4j.")
commands.add_typer(db, name="db")


@db.command()
def start(context: typer.Context) -> None:
    """Start the server, and keep it running until `db stop`."""
    _print_fields(community(context).db_start())


@db.command()
def stop(context: typer.Context) -> None:
    """Stop the server."""
    _print_fields(community(context).db_stop())


@db.command()
def status(context: typer.Context, format: FormatOption = None) -> None:
    """Whether the server runs, and how to connect cypher-shell or Neo4j Browser."""
    output = Output(format)
    (_print_fields if output.is_table else output.show)(community(context).db_status())


@db.command()
def backup(context: typer.Context, file: Path) -> None:
    """Write everything in the workspace to one file."""
    archive = community(context).db_backup(file)
    note(f"Wrote {archive} ({archive.stat().st_size / 1e6:,.1f} MB).")


@db.command()
def restore(context: typer.Context, file: Path, yes: Yes = False) -> None:
    """Check a backup, then replace the workspace's store with it."""
    community(context).db_restore(file, partial(confirm, yes=yes))
    note(f"Restored {file}.")


def _print_fields(frame: pd.DataFrame) -> None:
    for name, value in frame.iloc[0].items():
        label = "cypher-shell" if name == "cypher_shell" else str(name).replace("_", " ")
        print(f"{label:<15}{printable(value)}", flush=True)
    note(*frame.attrs.get("notes", ()))
