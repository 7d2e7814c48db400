"""Seeking."""

import typer

commands = typer.Typer()
