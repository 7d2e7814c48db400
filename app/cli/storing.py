"""Storing."""

import typer

commands = typer.Typer()
