"""Analyses straight from files or frames. No database is touched."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from delurk.api.community import Community
from delurk.model.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from delurk.loaders.tables.reading import Source
    from delurk.model.history import History


class Unstored(Community):
    """A community held in memory. It answers every analysis, and stores nothing."""

    def __init__(self, history: History) -> None:
        self._history = history

    @property
    def store(self) -> NoReturn:
        raise InputError("This needs a workspace. Put the data in one with `delurk load`.")

    @property
    def cache(self) -> Path | None:
        return None

    def history(self) -> History:
        return self._history

    def close(self) -> None:
        pass


def _listed(sources: Source | Sequence[Source] | None) -> list[Source]:
    return (
        [] if sources is None else list(sources) if isinstance(sources, list | tuple) else [sources]
    )


def read(
    events: Any = None,
    *,
    follows: Any = None,
    interactions: Any = None,
    posts: Any = None,
    users: Any = None,
    **reading: Any,
) -> Unstored:
    """A community from frames or files."""
    from delurk.loaders.tables import read_table
    from delurk.model.merge import history_of

    given = {None: events, "follows": follows, "interactions": interactions}
    batches = [
        read_table(kind, source, **reading) for kind in given for source in _listed(given[kind])
    ]
    batches += [read_table("posts", source) for source in _listed(posts)]
    batches += [read_table("users", source) for source in _listed(users)]
    return Unstored(history_of(*batches))


def rank(
    events: Any, *, posts: Any = None, graph: str | None = None, **options: Any
) -> pd.DataFrame:
    """Ranks lurkers straight from frames or files."""
    from delurk.loaders.tables.reading import Reading

    reading = {
        field.name: options.pop(field.name) for field in fields(Reading) if field.name in options
    }
    given = {"follows" if graph == "follows" else "events": events}
    return read(posts=posts, **given, **reading).rank(graph=graph, **options)
