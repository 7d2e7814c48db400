"""What every table format is turned into: columns with known roles, in chunks of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import pyarrow as pa

from delurk.loaders.tables.bad_rows import BadRow
from delurk.loaders.tables.layout import Layout
from delurk.model.arrays import Ints


@dataclass(frozen=True)
class Chunk:
    cells: list[pa.Array]  # by column
    places: Callable[[], Ints]  # each row's line; worked out only if a message needs it
    broken: Sequence[BadRow] = ()  # rows that could not even be split into cells


LazyChunk: TypeAlias = Callable[[], Chunk]  # called on a worker thread


@dataclass(frozen=True)
class Grid:
    layout: Layout
    chunks: Iterable[LazyChunk]
    unit: str = "line"  # what a place counts
    notes: list[str] = field(default_factory=list)
