"""The difference that a load makes to one table, and how known rows are recognised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from delurk.model.arrays import Bools, Ints, label_codes, label_positions, positions
from delurk.model.history import Events, Removals

KNOWN = "already loaded"
DELETED = "deleted by their author"

E = TypeVar("E", bound=Events)


@dataclass(frozen=True)
class Change(Generic[E]):
    """A row that a load alters is removed and added again."""

    after: E
    added: E
    removed: E


def change(old: E, added: E, remove: Bools | None = None) -> Change[E]:
    added = added.in_time_order()
    if remove is None or not remove.any():
        kept, removed = old, old[:0]
    else:
        kept, removed = old[~remove], old[remove]
    after = old.concat([kept, added]).in_time_order() if len(added) else kept
    return Change(after, added, removed)


def row_numbers(columns: Sequence[Any]) -> Ints:
    """Numbers the rows so that equal rows, and only those, share a number. Nulls are equal."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for values in columns:
        codes = _dense(values)
        if codes.any():
            numbers = _dense(numbers * (int(codes.max()) + 1) + codes)
    return numbers


def unmatched(known: Ints, incoming: Ints) -> Bools:
    """Marks the incoming rows beyond those that a known row with the same number accounts for."""
    order = np.argsort(incoming, kind="stable")
    ordered = incoming[order]
    earlier_copies = np.empty(len(incoming), dtype=np.int64)
    earlier_copies[order] = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    copies = np.bincount(known, minlength=int(incoming.max(initial=0)) + 1)
    return earlier_copies >= copies[incoming]


def removal_rows(ids: pa.Array, users: Ints, removals: Removals) -> Ints:
    """For each event, the row of the removal by which its own user took it back, or -1."""
    if not len(removals):
        return np.full(len(users), -1, dtype=np.int32)
    rows = (label_positions if pa.types.is_dictionary(ids.type) else positions)(ids, removals.id)
    return np.where(removals.user[rows] == users, rows, -1)


def has_value(values: pa.Array) -> Bools:
    valid: Bools = values.is_valid().to_numpy(zero_copy_only=False)
    return valid


def _dense(values: Any) -> Ints:
    if isinstance(values, np.ndarray):
        values = pa.array(values)
    if pa.types.is_large_list(values.type):
        values = pc.binary_join(values, pa.scalar("\x1f", values.type.value_type))
    if not pa.types.is_dictionary(values.type):
        values = values.dictionary_encode()
    return label_codes(values).astype(np.int64) + 1
