"""A result as aligned text. Rich's tables take seconds for a few thousand rows."""

from datetime import datetime, time
from itertools import zip_longest
from textwrap import wrap
from typing import Any

import pandas as pd
from rich.cells import cell_len

from delurk.cli.terminal import printable

_GAP = "  "
_NARROWEST = 16  # a text column is wrapped no further than this


def table_lines(frame: pd.DataFrame, width: int | None = None) -> list[str]:
    """The header, a rule and the rows. Long text wraps so as to fit `width`."""
    columns = [[_text(name), *map(_text, values.tolist())] for name, values in frame.items()]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    widths = [
        max(cell_len(line) for cell in cells for line in cell.split("\n")) for cells in columns
    ]
    while width and widths and sum(widths) + len(_GAP) * (len(widths) - 1) > width:
        widest = max(range(len(widths)), key=lambda index: 0 if numeric[index] else widths[index])
        if numeric[widest] or widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1

    lines = []
    for number, row in enumerate(zip(*columns, strict=True)):
        for parts in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            lines.append(_GAP.join(map(_padded, parts, widths, numeric)).rstrip())
        if number == 0:
            lines.append(_GAP.join("-" * size for size in widths))
    return lines


def _text(value: Any) -> str:
    if value is None or value is pd.NaT or value is pd.NA:
        return ""
    if isinstance(value, float):
        return (
            "" if value != value else f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
        )
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}" if value.time() == time.min else f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return printable(str(value)).replace("\t", " ")


def _wrapped(cell: str, width: int) -> list[str]:
    return [
        part
        for line in cell.split("\n")
        for part in (wrap(line, width, break_on_hyphens=False) if len(line) > width else [line])
    ]


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding
