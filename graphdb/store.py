"""`Store`: all that the app asks of the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from delurk.graphdb.access import Access
from delurk.graphdb.connection import Rows
from delurk.graphdb.forgetting import id_hash, without_forgotten
from delurk.graphdb.loads import describe_load, write_load
from delurk.graphdb.rankings import write_rankings
from delurk.graphdb.schema import count_nodes, read_state
from delurk.graphdb.server.private import ServerInUseError
from delurk.graphdb.snapshot import Snapshot
from delurk.model import progress
from delurk.model.batch import Batch
from delurk.model.errors import InputError
from delurk.model.history import History
from delurk.model.merge import Merged, merge
from delurk.model.saved import SavedRanking

BULK_ROWS = 300_000  # from here on, the importer repays the server's restart


@dataclass(frozen=True)
class Loaded:
    number: int
    batches: Sequence[Batch]  # without what concerns forgotten users
    merged: Merged


class Store(Access):
    """Threads may share it."""

    @property
    def cache(self) -> Path:
        return self.link.cache

    def exists(self) -> bool:
        """False where only a load would create the workspace. It starts no server."""
        return self.link.exists()

    def history(self) -> History:
        return self.snapshot().history

    def read(self, name: str, /, **parameters: Any) -> Rows:
        """The rows of `cypher/<name>.cypher`."""
        return self.reading(lambda connection: connection.read(name, **parameters))

    def write(self, name: str, /, **parameters: Any) -> Rows:
        """One transaction that changes no user and no event, so that the snapshot stays valid."""
        with self.writing(create=True) as writing:
            return writing.lease.write(name, **parameters)

    def load(self, batches: Sequence[Batch]) -> Loaded:
        """All or nothing."""
        first = None
        if not self.exists():  # merge first, so that bad input creates no workspace
            first = _merged(History(), batches)
        rows = sum(len(table) for batch in batches for table in batch.tables.values())
        if rows >= BULK_ROWS and (loaded := self._import(batches, first)):
            return loaded
        with self.writing(create=True) as writing:
            hashes = writing.lease.connection.read("forget/hashes")[0]["hashes"]
            batches = without_forgotten(batches, writing.state.node["id"], hashes)
            before = writing.current()
            if first is None or hashes or len(before.history.users):
                first = _merged(before.history, batches)
            writing.snapshot = None  # a lost connection can leave the last commit in doubt
            number, writing.snapshot = write_load(
                writing.lease, before, first, describe_load(batches, first)
            )
        return Loaded(number, batches, first)

    def undo(self, number: int) -> None:
        """Takes back a load, which must still be the newest."""
        with self.writing() as writing:
            loads = writing.lease.connection.read("load/list")
            if not loads or loads[-1]["load"] != number:
                raise InputError(f"Load {number} is no longer the newest. See `delurk status`.")
            writing.snapshot = None
            writing.lease.write("undo/begin", load=number)

    def forget(self, user: str) -> None:
        with self.writing() as writing:
            writing.snapshot = None
            salt = writing.state.node["id"]
            writing.lease.write("forget/begin", user=user, hash=id_hash(salt, user))

    def save_rankings(self, rankings: Sequence[SavedRanking], *, show: bool = True) -> None:
        """All or nothing. With `show`, users then carry the last one's scores."""
        if rankings:
            with self.writing() as writing:
                write_rankings(writing.lease, writing.current(), rankings, show=show)

    def _import(self, batches: Sequence[Batch], merged: Merged | None) -> Loaded | None:
        """Uses the bulk importer, if the store is private, empty, and open to nobody else."""
        from delurk.graphdb.bulk import import_load

        server = self.link.private
        if server is None or not self._is_empty():
            return None
        merged = merged or _merged(History(), batches)
        try:
            with self.link.lock, server.alone():
                if not self._is_empty():
                    return None
                self.link.disconnect()
                with server.stopped():
                    nodes = import_load(
                        server.layout, merged.history, describe_load(batches, merged)
                    )
                with progress.task("Building indexes"), self.writing() as writing:
                    writing.snapshot = Snapshot(merged.history, nodes)
        except ServerInUseError:
            return None
        return Loaded(1, batches, merged)

    def _is_empty(self) -> bool:
        if not self.exists():
            return True
        connection = self.link.connection()
        return count_nodes(connection) == bool(read_state(connection).node)


def _merged(history: History, batches: Sequence[Batch]) -> Merged:
    with progress.task("Finding what is new"):
        return merge(history, batches)
