"""Database."""

import typer

commands = typer.Typer()
