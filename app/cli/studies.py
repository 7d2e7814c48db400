"""Studies."""

import typer

commands = typer.Typer()
