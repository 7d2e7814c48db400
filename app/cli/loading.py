"""Loading."""

import typer

commands = typer.Typer()
