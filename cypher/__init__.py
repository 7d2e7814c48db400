"""Every query, one to a file. A file's first lines say what it returns."""

from functools import cache
from pathlib import Path


@cache
def source(name: str) -> str:
    """The text of `<name>.cypher`."""
    return (Path(__file__).parent / f"{name}.cypher").read_text(encoding="utf-8")


def statement(name: str) -> str:
    """The query in Cypher 5, which every server from 5.26 on reads in the same way."""
    return f"CYPHER 5\n{source(name)}"
