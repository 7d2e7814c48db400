"""Tables and edge lists: files, standard input and frames."""

from typing import Any

import pandas as pd
import pyarrow as pa

from delurk.loaders.tables.reading import Reading, Source
from delurk.model.batch import SCHEMAS, TIME, Batch, event_table


def read_table(kind: str | None, source: Source, **options: Any) -> Batch:
    """One table's events. `options` are the fields of `Reading`."""
    reading = Reading(**options)
    if isinstance(source, pd.DataFrame):
        frame = source
    elif ".txt" in str(source):
        frame = pd.read_csv(source, sep=" ", header=None, dtype=str)
    else:
        frame = pd.read_csv(source, dtype=str, header=None if reading.columns else 0)
    if isinstance(reading.columns, str):
        frame = frame.set_axis(reading.columns.split(","), axis=1)
    kind = kind or ("follows" if "follower" in frame else "interactions")
    if 0 in frame:
        frame = frame.set_axis(SCHEMAS[kind].names[: frame.shape[1]], axis=1)
    if reading.where:
        name, least = reading.where.split(">")
        frame = frame[frame[name].astype(float) > float(least)]
    columns = {}
    for field in SCHEMAS[kind]:
        if field.name in frame:
            values = frame[field.name]
            if field.type == TIME:
                try:
                    values = pd.to_datetime(values.astype(float), unit="s", utc=True)
                except (ValueError, TypeError):
                    values = pd.to_datetime(values, utc=True, format="mixed")
                values = values.dt.as_unit("ms")
            columns[field.name] = pa.array(values)
    name = "a frame" if isinstance(source, pd.DataFrame) else str(source)
    return Batch(name, {kind: event_table(kind, columns)})
