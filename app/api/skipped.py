"""Lists the rows that `--skip-bad-rows` skipped in a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from delurk.model.errors import InputError

if TYPE_CHECKING:
    from delurk.loaders.tables import TableBatch


def list_skipped(batches: Sequence[TableBatch], path: str | os.PathLike[str] | None) -> None:
    """Writes the bad rows to `path`, or to a new file in the current folder, and notes where."""
    import pandas as pd

    from delurk.api.export import csv_bytes, write_frame

    flawed = [batch for batch in batches if batch.bad_rows]
    if not flawed:
        return
    rows = pd.DataFrame(
        [
            (batch.source, bad.place, bad.column, bad.value, bad.problem.fact, bad.row)
            for batch in flawed
            for bad in batch.bad_rows
        ],
        columns=["file", "line", "column", "value", "problem", "row"],
    )
    if path is None:
        path = _unused_path(flawed[0].source, csv_bytes(rows))
    elif any(Path(batch.source).resolve() == Path(path).resolve() for batch in batches):
        raise InputError(f"--skipped-file would overwrite {path}. Name another file.")
    write_frame(rows, path)
    for batch in flawed:
        batch.notes.append(f"  Its bad rows are listed in {os.fspath(path)}.")


def _unused_path(source: str, content: bytes) -> Path:
    """An earlier list is written over only by its equal."""
    stem = Path(source).name.partition(".")[0] if Path(source).is_file() else "input"
    paths = (Path(f"{stem}.skipped{f'-{n}' if n > 1 else ''}.csv") for n in count(1))
    return next(path for path in paths if not path.exists() or path.read_bytes() == content)
