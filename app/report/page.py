"""The report as one HTML page that needs no network."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from delurk.report.overview import Overview
from delurk.report.sections import Section

_MOST_ROWS = 200
_MOST_PER_TOPIC = 10
_ROUND_KS = [1, 5, 10, 20, 50, 100]
_LONG = 28  # characters; a column with longer text wraps


@dataclass(frozen=True)
class _Table:
    columns: list[dict[str, str]]
    rows: list[tuple[str, ...]]
    more: int


def render(title: str, overview: Overview, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("delurk.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(shown=_shown, with_code=_with_code)
    return environment.get_template("page.html").render(
        title=title,
        overview=overview,
        sections=sections,
        version=version("delurk"),
        plotly=get_plotlyjs(),
        nonce=secrets.token_hex(16),
    )


def _with_code(text: str) -> Markup:
    """Notes put commands between backticks, and options bare."""
    code = r"`([^`]+)`|(?<!\S)(--[a-z][a-z-]*)"
    return Markup(re.sub(code, r"<code>\1\2</code>", str(escape(text))))


def _shown(frame: pd.DataFrame) -> _Table:
    """The telling rows as text, without the columns that are empty."""
    shown = frame[frame["rank"] <= _MOST_PER_TOPIC] if {"topic", "rank"} <= {*frame} else frame
    if "k" in frame:
        shown = frame[frame["k"].isin(_ROUND_KS)]
    shown = shown.head(_MOST_ROWS).dropna(axis="columns", how="all")
    columns, cells = [], []
    for name, values in shown.items():
        cells.append([_cell(value) for value in values])
        style = "long" if max(map(len, cells[-1])) > _LONG else ""
        style = "number" if pd.api.types.is_numeric_dtype(values) else style
        columns.append({"title": str(name).replace("_", " "), "style": style})
    more = len(frame) - len(shown) + frame.attrs.get("more", 0)
    return _Table(columns, list(zip(*cells, strict=True)), more)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return value.date().isoformat()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if pd.api.types.is_integer(value) else str(value)
