"""The snapshot: the store's events as Arrow files, stamped with the bookmark that they match.

It is only a cache. The files are mapped into memory, so opening one costs next to nothing.
"""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock

from delurk.model.arrays import Ints
from delurk.model.history import TABLES, History
from delurk.model.workspace import written_whole


@dataclass(frozen=True, eq=False)
class Snapshot:
    history: History
    nodes: Ints  # each user's node id, which holds for as long as the stamp does

    def parts(self) -> dict[str, Any]:
        return {name: getattr(self.history, name) for name in TABLES} | {"nodes": self.nodes}

    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self.history, name)) for name in TABLES}


class SnapshotCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._manifest = folder / "stamp.json"
        self._open: tuple[Snapshot, dict[str, str]] | None = None  # with the file of each part

    def lock(self) -> FileLock:
        """Held while a snapshot is made or stamped, so that nobody makes the same one twice."""
        return FileLock(self._folder.parent.with_suffix(".lock"))

    def get(self, stamp: str) -> Snapshot | None:
        """The snapshot with this stamp, if it is there and can be read."""
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if manifest["stamp"] != stamp:
                return None
            opened = self._open
            if opened is None or opened[1] != manifest["files"]:
                self._open = opened = self._read(manifest["files"]), manifest["files"]
            return opened[0]
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException):
            return None

    def put(self, snapshot: Snapshot, stamp: str) -> None:
        """Writes only the parts that changed. Hold the lock. With no room, there is no cache."""
        earlier, files = (self._open[0].parts(), self._open[1]) if self._open else ({}, {})
        files = dict(files)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            for name, part in snapshot.parts().items():
                if part is not earlier.get(name) or not (self._folder / files[name]).exists():
                    files[name] = f"{name}-{secrets.token_hex(6)}.arrow"
                    _write(
                        self._folder / files[name],
                        {name: part} if name == "nodes" else part.columns(),
                    )
            with written_whole(self._manifest) as aside:
                aside.write_text(json.dumps({"stamp": stamp, "files": files}))
        except OSError:
            files = {}
        if not (self._open and self._open[0] is snapshot and self._open[1] == files):
            self._open = None
        for file in self._folder.glob("*.arrow"):
            if file.name not in files.values():
                with suppress(OSError):  # Windows keeps a file that somebody has mapped
                    file.unlink()

    def release(self) -> None:
        self._open = None

    def _read(self, files: dict[str, str]) -> Snapshot:
        tables = {
            name: pa.ipc.open_file(pa.memory_map(str(self._folder / file))).read_all()
            for name, file in files.items()
        }
        parts: dict[str, Any] = {
            name: kind.of(**{column: tables[name][column] for column in kind.TYPES})
            for name, kind in TABLES.items()
        }
        return Snapshot(History(**parts), np.asarray(tables["nodes"]["nodes"]))


def _write(path: Path, columns: dict[str, Any]) -> None:
    batch = pa.record_batch(columns)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
