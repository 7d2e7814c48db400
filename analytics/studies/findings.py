"""What a study returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from delurk.model.results import time_column
from delurk.model.windows import Window


@dataclass(frozen=True)
class Findings:
    sentence: str  # the result in plain words
    tables: dict[str, pd.DataFrame]  # tidy, by name; the first is the main one
    notes: Sequence[str] = ()

    @property
    def table(self) -> pd.DataFrame:
        return next(iter(self.tables.values()))


def by_window(rows: Sequence[tuple[Window, Mapping[str, Any]]]) -> pd.DataFrame:
    """A table that begins with `since` and `until`."""
    table = pd.DataFrame([values for _window, values in rows])
    table.insert(0, "since", time_column(np.array([window.since for window, _ in rows])))
    table.insert(1, "until", time_column(np.array([window.until for window, _ in rows])))
    return table


def share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
