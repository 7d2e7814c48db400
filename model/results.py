"""Results are DataFrames. What a reader should know about one travels in `attrs["notes"]`."""

import numpy as np
import pandas as pd

from delurk.model.arrays import Ints
from delurk.model.errors import InputError
from delurk.model.times import FOREVER, NO_TIME


def noted(frame: pd.DataFrame, *sentences: str) -> pd.DataFrame:
    """Adds notes to a result. The command line prints them to stderr."""
    frame.attrs["notes"] = [*notes_of(frame), *sentences]
    return frame


def notes_of(frame: pd.DataFrame) -> list[str]:
    return list(frame.attrs.get("notes", ()))


def time_column(millis: Ints) -> pd.DatetimeIndex:
    """UTC times for a result; NO_TIME and FOREVER become NaT."""
    known = np.where(millis == FOREVER, NO_TIME, millis).astype("datetime64[ms]")
    return pd.DatetimeIndex(known, tz="UTC")


def first_rows(frame: pd.DataFrame, top: int | None, per: str | None = None) -> pd.DataFrame:
    """The first `top` rows (of each value of `per`). `attrs["more"]` counts the rest."""
    check_top(top)
    if top is None:
        return frame
    kept = frame.groupby(per, sort=False, dropna=False).head(top) if per else frame.head(top)
    kept = kept.reset_index(drop=True)
    kept.attrs["more"] = frame.attrs.get("more", 0) + len(frame) - len(kept)
    return kept


def check_top(top: int | None) -> None:
    if top is not None and top < 1:
        raise InputError(f"--top is {top}. It must be 1 or more.")
