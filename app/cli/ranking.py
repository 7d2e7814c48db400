"""Ranking."""

import typer

commands = typer.Typer()
