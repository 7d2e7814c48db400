"""Where a command's result goes, by `--format`, `--output` and `--top`."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from delurk.cli.options import Format
from delurk.cli.terminal import note
from delurk.model.wording import quantity

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Output:
    """Make it before the work, so that a bad file name is refused at once."""

    format: Format | None = None
    file: Path | None = None
    top: int | None = None

    def __post_init__(self) -> None:
        if self.file:
            from delurk.api.export import check_destination

            check_destination(self.file)

    @property
    def is_table(self) -> bool:
        return self.file is None and self.format in (None, Format.TABLE)

    def limit(self, table_rows: int) -> int | None:
        """The `top` to ask the API for: a table shows a few rows, other formats hold all."""
        return self.top or (table_rows if self.is_table else None)

    def show(self, frame: pd.DataFrame, table_columns: Sequence[str] | None = None) -> None:
        """Prints the notes, then the result. A table may show only some of the columns."""
        note(*frame.attrs.get("notes", ()))
        if self.is_table:
            print_table(
                frame[[name for name in table_columns if name in frame]] if table_columns else frame
            )
            if more := frame.attrs.get("more"):
                note(f"{more:,} more not shown. Use --top N, or --format csv for all of them.")
            return
        from delurk.api.export import csv_bytes, json_bytes, write_frame

        if self.file:
            write_frame(frame, self.file)
            note(f"Wrote {quantity(len(frame), 'row')} to {self.file}.")
        else:
            sys.stdout.buffer.write((csv_bytes if self.format == Format.CSV else json_bytes)(frame))
            sys.stdout.buffer.flush()


def print_table(frame: pd.DataFrame) -> None:
    from delurk.cli.tables import table_lines

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    if lines := table_lines(frame, width):
        print("\n".join(lines), flush=True)
