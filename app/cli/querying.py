"""Querying."""

import typer

commands = typer.Typer()
