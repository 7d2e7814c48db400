"""Writes a load, and takes one back.

What a load adds carries its number, and what it replaces is kept in `Replaced` nodes. So `undo`
and the clean-up after a crash are the same code.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from delurk.graphdb.lease import Lease
from delurk.graphdb.snapshot import Snapshot
from delurk.model.arrays import Ints
from delurk.model.batch import TIME, Batch
from delurk.model.columns import CODE, Columns
from delurk.model.history import Events
from delurk.model.merge import Merged

_PART_ROWS = 200_000
_REPLACED_AS = {
    "follows": "FOLLOWS",
    "interactions": "INTERACTED",
    "posts": "Post",
    "users": "User",
}


def describe_load(batches: Sequence[Batch], merged: Merged) -> dict[str, Any]:
    """The properties of its Load node."""
    changes = merged.changes
    times = [time for change in changes.values() for time in change.added.span() or ()]
    return {
        "sources": [batch.source for batch in batches],
        "users": len(merged.new_users),
        **{name: len(change.added) for name, change in changes.items()},
        "replaced": len(merged.changed_users) + sum(len(each.removed) for each in changes.values()),
        "leftOut": merged.left_out.total() + sum(batch.left_out.total() for batch in batches),
        "first": min(times, default=None),
        "last": max(times, default=None),
    }


def write_load(
    lease: Lease, before: Snapshot, merged: Merged, record: Mapping[str, Any]
) -> tuple[int, Snapshot]:
    """Gives the load's number, and the snapshot of the store after it."""
    number = lease.write("load/begin", record=record)[0]["number"]

    def write(query: str, columns: Mapping[str, Any], what: str) -> list[dict[str, Any]]:
        return lease.write_columns(f"load/{query}", columns, f"Writing {what}", load=number)

    users, nodes = merged.history.users, before.nodes
    if len(merged.new_users):
        nodes = np.empty(len(users), dtype=np.int64)
        nodes[merged.codes] = before.nodes
        created = write("add_users", graph_columns(users[merged.new_users], nodes), "users")
        nodes[merged.new_users] = np.concatenate([row["nodes"] for row in created])
    changed = graph_columns(users[merged.changed_users], nodes)
    write("replace_users", changed | {"node": nodes[merged.changed_users]}, "users")
    for name, change in merged.changes.items():
        write(f"replace_{name}", graph_columns(change.removed, nodes), name)
        parts, size = _in_parts(change.added, nodes), len(change.added)
        lease.write_tables(f"load/add_{name}", parts, size, f"Writing {name}", load=number)
    lease.write("load/commit", load=number)
    return number, Snapshot(merged.history, nodes)


def _in_parts(events: Events, nodes: Ints) -> Iterator[pa.Table]:
    order = events.user_order()
    for start in range(0, len(order), _PART_ROWS):
        yield pa.table(graph_columns(events[order[start : start + _PART_ROWS]], nodes))


def graph_columns(table: Columns, nodes: Ints) -> dict[str, pa.Array]:
    """Users as node ids, times as milliseconds, and nulls where no property is to be set."""
    columns = {}
    for name, values in table.columns().items():
        kind = table.TYPES[name]
        column = pa.array(nodes[values]) if kind is CODE else kind.with_nulls(values)
        columns[name] = column.cast(pa.int64()) if column.type == TIME else column
    return columns


def take_back(lease: Lease, load: Mapping[str, Any]) -> None:
    """Can be stopped at any point and run again."""
    number = load["number"]
    label = f"Taking back load {number}"

    def delete(name: str, what: str) -> None:
        if load[name]:
            lease.sweep(f"undo/added_{name}", f"undo/delete_{what}", label, load=number)

    delete("follows", "relationships")
    delete("interactions", "relationships")
    delete("posts", "nodes")
    delete("removals", "nodes")
    if load["replaced"]:
        for name, was in _REPLACED_AS.items():
            lease.sweep("undo/replaced", f"undo/restore_{name}", label, load=number, was=was)
    delete("users", "nodes")
    lease.write("undo/finish", load=number)
