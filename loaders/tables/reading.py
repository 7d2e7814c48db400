"""The options that say how to read a table."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"  # "-" is standard input
ColumnChoice: TypeAlias = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Reading:
    """Each field is the command-line option of the same name."""

    columns: ColumnChoice | None = None
    where: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    keep_ids: bool = False
    skip_bad_rows: bool = False
    skipped_file: str | os.PathLike[str] | None = None
