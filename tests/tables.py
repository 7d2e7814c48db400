"""Tables written to a file and read back as plain rows."""

from itertools import count

import pyarrow as pa
import pytest

from delurk.loaders.tables import read_table
from delurk.model.batch import SCHEMAS, TIME
from delurk.model.times import show_time


def plain_rows(batch):
    """Tuples in the order of SCHEMAS, with times as text."""
    ((kind, table),) = batch.tables.items()
    columns = [
        [
            time if time is None else show_time(time)
            for time in table[name].cast(pa.int64()).to_pylist()
        ]
        if table[name].type == TIME
        else table[name].to_pylist()
        for name in SCHEMAS[kind].names
        if name in table.column_names
    ]
    return list(zip(*columns, strict=True))


@pytest.fixture
def file(tmp_path):
    """`file(content)` writes text or bytes, and gives the path."""
    numbers = count()

    def write(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(file):
    """`read(content, kind, **options)` gives plain rows."""
    return lambda content, kind="follows", **options: plain_rows(
        read_table(kind, file(content), **options)
    )
