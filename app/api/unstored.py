"""Analyses straight from files or frames. No database is touched."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from delurk.api.community import Community
from delurk.model.errors import InputError

if TYPE_CHECKING:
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
