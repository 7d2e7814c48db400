"""Platforms' exports. Each has a module here with `read(path) -> Batch`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from delurk.model.errors import InputError

if TYPE_CHECKING:
    from delurk.model.batch import Batch

PLATFORMS = ("stackexchange", "slack", "discord", "jetstream")


def read_export(platform: str, paths: Sequence[str | os.PathLike[str]]) -> list[Batch]:
    """One batch for each path: a file, a folder or an archive."""
    if platform not in PLATFORMS:
        raise InputError(f"There is no reader for {platform!r}. Use {', '.join(PLATFORMS)}.")
    if not paths:
        raise InputError(f"No {platform} export was named. Give a file, a folder or an archive.")
    reader = import_module(f"{__name__}.{platform}")
    return [reader.read(Path(path).expanduser()) for path in paths]
