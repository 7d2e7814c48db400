"""What the comments atop a KONECT, SNAP or Matrix Market file say about its edges."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.loaders.tables.bad_rows import Faults, Problem
from delurk.loaders.tables.headers import ROLES
from delurk.loaders.tables.layout import Layout, Request
from delurk.loaders.tables.top import Top
from delurk.loaders.tables.values import read_numbers
from delurk.model.arrays import Floats
from delurk.model.batch import USER_COLUMNS
from delurk.model.errors import InputError

WEIGHT = 2  # its column
MAX_REPEATS = 1_000_000
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
_MATRIX = re.compile(r"%%?MatrixMarket\s+matrix\s+coordinate\s+\w+\s+(\S+)", re.IGNORECASE)
_UNDIRECTED = re.compile(r"#\s*Undirected graph", re.IGNORECASE)
_MEANINGS = {"positive": "count", "dynamic": "change", "signed": "sign", "multisigned": "sign"}


def has_size_line(head: list[str]) -> bool:
    return bool(head and _MATRIX.match(head[0]))


def declared_separator(head: list[str]) -> str | None:
    return " " if head and _KONECT.match(head[0]) and "," not in head[-1] else None


def declared_layout(head: list[str], top: Top, request: Request) -> tuple[Layout, list[str]]:
    """The layout, with what the first line declares, and notes on that."""
    konect, matrix = _KONECT.match(head[0]), _MATRIX.match(head[0])
    structure = konect[1] if konect else ""
    pair = USER_COLUMNS[request.kind or "interactions"]
    if (konect or matrix) and not request.reading.columns and len(pair) == 2:
        names = [*pair, "weight", "time"][: top.data[0].filled if top.data else top.width]
        request = request.with_options(columns=names)
    layout = top.layout(request)
    is_edge = layout.kind == "follows" or "owner" in layout.roles
    if not is_edge:
        return layout, []
    if structure == "bip":
        raise InputError(
            f"{request.source} is bipartite: its two columns number different things, so user 1 "
            "is not item 1. If the items are posts, load those first, and then this file with "
            f"--columns {','.join(['actor', 'post', 'weight', 'time'][: top.width])}."
        )
    notes = []
    if structure == "sym" or (matrix and matrix[1] != "general") or _UNDIRECTED.match(head[0]):
        layout = replace(layout, both_ways=True)
        notes.append("It is undirected, so each edge counts in both directions.")
    if konect and len(layout.names) > WEIGHT and WEIGHT not in layout.roles.values():
        meaning = _MEANINGS.get(konect[2])
        if meaning == "change" and "time" not in layout.roles:
            raise InputError(f"{request.source} adds and removes edges, so it needs their times.")
        if (meaning, layout.kind) == ("count", "follows") or (
            meaning == "sign" and request.reading.where
        ):
            meaning = None
        layout = replace(layout, weight=meaning)
    return layout, notes


def refuse_weights(top: Top, layout: Layout, request: Request) -> None:
    """A third column is a time in SNAP's files, and a weight in most others."""
    if request.listed or request.reading.time_unit or layout.roles.get("time") != WEIGHT:
        return
    rows = [row for row in top.data if len(row.cells) > WEIGHT and row.cells[WEIGHT]]
    numbers = read_numbers(pa.array([row.cells[WEIGHT] for row in rows], pa.string()))
    small = np.abs(numbers) < 19_000_101  # below any date written in digits
    if 2 * small.sum() > len(rows):
        row, pair = rows[int(small.argmax())], ",".join(ROLES[layout.kind][:2])
        raise InputError(
            f"{request.source}, line {row.place}: the third column holds {row.cells[WEIGHT]!r}, "
            f"which may be a weight and not a time. If it is a weight, add --columns "
            f"{pair},weight. If it is a time, say what it counts, as in --time-unit s."
        )


def read_weights(cells: pa.Array, meaning: str) -> tuple[Floats, Faults]:
    weights = read_numbers(cells)
    if meaning == "sign":
        problem = Problem("is no friendly tie", 'Keep those that are, with --where "weight>0".')
        return weights, [(problem, ~(weights > 0))]
    if meaning == "change":
        problem = Problem("is neither +1 nor -1", "A dynamic network adds or removes each edge.")
        return weights, [(problem, np.abs(weights) != 1)]
    problem = Problem(f"is not a count from 1 to {MAX_REPEATS:,}", "Correct it.")
    return weights, [(problem, ~((weights >= 1) & (weights <= MAX_REPEATS) & (weights % 1 == 0)))]


def weighted(events: pa.Table, weights: Floats, layout: Layout) -> pa.Table:
    """Repeats an edge that stands for several, and turns a removal into an unfollow."""
    if layout.weight == "count":
        if weights.sum() > MAX_REPEATS + 50 * len(weights):
            raise InputError(
                "The edges' counts come to over 50 times their rows. To load each row as one "
                "event, remove the file's first line and give --columns."
            )
        return events.take(np.repeat(np.arange(len(events)), weights.astype(np.int64)))
    if layout.weight != "change":
        return events
    if layout.kind != "follows":
        return events.filter(weights > 0)
    times = events["time"]
    return (
        events.drop_columns("time")
        .append_column("time", pc.if_else(weights > 0, times, None))
        .append_column("until", pc.if_else(weights < 0, times, None))
    )


def both_ways(events: pa.Table, kind: str) -> pa.Table:
    one, other = USER_COLUMNS[kind]
    back = events.filter(pc.not_equal(events[one], events[other]))
    back = back.rename_columns({one: other, other: one}).select(events.column_names)
    return pa.concat_tables([events, back])
