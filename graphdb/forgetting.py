"""Erases a person, and keeps them out of later loads by a salted hash of their id."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from delurk.graphdb.lease import Lease
from delurk.model.arrays import positions
from delurk.model.batch import TEXT, USER_COLUMNS, Batch

_REASON = "about a forgotten user"


def id_hash(salt: str, user: str) -> str:
    return hashlib.sha256(f"{salt} {user}".encode()).hexdigest()


def erase(lease: Lease, user: str) -> None:
    """Can be stopped at any point and run again."""
    lease.sweep("forget/belongings", "undo/delete_nodes", "Erasing", user=user)
    lease.sweep("forget/relationships", "undo/delete_relationships", "Erasing", user=user)
    lease.write("forget/finish", user=user)


def without_forgotten(batches: Sequence[Batch], salt: str, hashes: Collection[str]) -> list[Batch]:
    return [_without(batch, salt, set(hashes)) for batch in batches]


def _without(batch: Batch, salt: str, hashes: set[str]) -> Batch:
    named = {
        kind: [table[name] for name in USER_COLUMNS[kind] if name in table.column_names]
        for kind, table in batch.tables.items()
    }
    chunks = [chunk for columns in named.values() for column in columns for chunk in column.chunks]
    ids = pa.chunked_array(chunks, TEXT).unique().drop_null().to_pylist()
    forgotten = pa.array([user for user in ids if id_hash(salt, user) in hashes], TEXT)
    if not len(forgotten):
        return batch
    tables = {
        kind: table.filter(np.all([positions(each, forgotten) < 0 for each in named[kind]], axis=0))
        for kind, table in batch.tables.items()
    }
    dropped = sum(map(len, batch.tables.values())) - sum(map(len, tables.values()))
    is_named = set(batch.source.split(" ")) & set(forgotten.to_pylist())
    return replace(
        batch,
        source="(forgotten)" if is_named else batch.source,
        tables=tables,
        left_out=batch.left_out + Counter({_REASON: dropped}),
    )
