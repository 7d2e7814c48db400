"""A first, large load through Neo4j's bulk importer. It builds the store aside, then swaps."""

import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from delurk.graphdb.schema import FORMAT
from delurk.graphdb.server.launch import run_admin_tool
from delurk.graphdb.server.layout import Layout
from delurk.graphdb.server.settings import write_settings
from delurk.model import progress
from delurk.model.arrays import Ints
from delurk.model.batch import TEXT, TIME
from delurk.model.columns import CODE, Columns
from delurk.model.history import Events, History

_CHUNK_ROWS = 500_000
_ARRAY_DELIMITER = "\x1f"
_NEO4J_TYPES = {TIME: "datetime", pa.int64(): "long", pa.bool_(): "boolean", TEXT: "string"}
_OPTIONS = (
    "--id-type=actual",  # our numbers become the node ids, which spares it a look-up per edge
    "--path-pattern-style=none",
    "--array-delimiter=U+001F",
    "--bad-tolerance=0",
    "--max-off-heap-memory=2g",
    "--read-buffer-size=32m",
    "--multiline-fields-format=v2",
)


def import_load(layout: Layout, history: History, record: Mapping[str, Any]) -> Ints:
    """Makes `history` the store's only load. The server must be stopped. Gives the users' nodes."""
    with layout.staging() as folder:
        write_settings(folder)
        files = _Files(folder)
        with progress.task("Preparing the import"):
            files.add_nodes("User", _chunks(history.users))
            files.add_edges("FOLLOWS", history.follows)
            files.add_edges("INTERACTED", history.interactions)
            files.add_owned("Post", "POSTED", history.posts)
            files.add_owned("Removal", "REMOVED", history.removals)
            now = pa.scalar(int(time.time() * 1000), TIME)
            files.add_node("Load", {"number": 1, "at": now, **record})
            store = {"name": "delurk", "format": FORMAT, "id": str(uuid.uuid4()), "version": 0}
            files.add_node("DelurkStore", store)
        with progress.task("Importing into Neo4j"):
            command = ["database", "import", "full", "neo4j", *_OPTIONS, *files.options()]
            run_admin_tool(layout, folder, *command, heap="-Xmx2g")
        layout.replace_data(folder / "data")
    return np.arange(len(history.users))


class _Files:
    """The importer's CSV files. Nodes are numbered in the order in which they are added."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._nodes = 0
        self._options: list[str] = []
        self._multiline: list[str] = []

    def options(self) -> list[str]:
        return [*self._options, f"--multiline-fields={','.join(self._multiline) or 'none'}"]

    def add_node(self, label: str, properties: Mapping[str, Any]) -> None:
        columns = {
            name: pa.array([value]) for name, value in properties.items() if value is not None
        }
        self.add_nodes(label, [columns])

    def add_nodes(self, label: str, chunks: Iterable[dict[str, pa.Array]]) -> None:
        def numbered() -> Iterator[dict[str, pa.Array]]:
            for chunk in chunks:
                count = len(next(iter(chunk.values())))
                yield {":ID": pa.array(np.arange(self._nodes, self._nodes + count)), **chunk}
                self._nodes += count

        self._write("nodes", label, numbered())

    def add_edges(self, kind: str, events: Events) -> None:
        start = next(iter(events.user_columns.values()))
        self._write(
            "relationships", kind, _chunks(events, np.argsort(start, kind="stable"), ends=True)
        )

    def add_owned(self, label: str, kind: str, events: Events) -> None:
        """Events that are nodes, each with a relationship from its user."""
        (owners,) = events.user_columns.values()
        order = np.argsort(owners, kind="stable")
        nodes = self._nodes + np.arange(len(events))
        self.add_nodes(label, _chunks(events, order))
        ends = {":START_ID": pa.array(owners[order]), ":END_ID": pa.array(nodes)}
        self._write("relationships", kind, [ends] if len(events) else [])

    def _write(self, option: str, name: str, chunks: Iterable[dict[str, pa.Array]]) -> None:
        """One file per chunk, without the columns that are empty in it."""
        for number, chunk in enumerate(chunks):
            file = f"./{name}-{number}.csv"  # relative, as a comma in a path would split it
            table = pa.table(dict(_field(key, values) for key, values in chunk.items()))
            pyarrow.csv.write_csv(table, self._folder / file)
            self._options.append(f"--{option}={name}={file}")
            self._multiline.append(file)


def _chunks(
    table: Columns, order: Ints | None = None, *, ends: bool = False
) -> Iterator[dict[str, pa.Array]]:
    for start in range(0, len(table), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        chunk, end_names = {}, iter((":START_ID", ":END_ID"))
        part = table[rows if order is None else order[rows]]
        for name, values in part.columns().items():
            if table.TYPES[name] is not CODE:
                column = table.TYPES[name].with_nulls(values)
                if column.null_count < len(column):
                    chunk[_camel_case(name)] = column
            elif ends:
                chunk[next(end_names)] = pa.array(values)
        yield chunk | {"load": pa.array(np.ones(len(part), dtype=np.int64))}


def _field(name: str, values: pa.Array) -> tuple[str, pa.Array]:
    """A column with its header, both as the importer reads them."""
    if name.startswith(":"):
        return name, values
    if pa.types.is_nested(values.type):
        joined = pc.binary_join(values.cast(pa.large_list(TEXT)), pa.scalar(_ARRAY_DELIMITER, TEXT))
        return f"{name}:string[]", joined
    header = f"{name}:{_NEO4J_TYPES.get(values.type, 'string')}"
    if values.type == TIME:
        text = values.cast(pa.timestamp("ms")).cast(TEXT)
        values = pc.binary_replace_slice(pc.binary_replace_slice(text, 10, 11, "T"), 23, 23, "Z")
    return header, values


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
