"""Crawling."""

import typer

commands = typer.Typer()
