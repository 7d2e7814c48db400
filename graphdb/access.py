"""The one way to read a store and the one way to write it, so that nobody sees half a change."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from delurk.graphdb.connection import Connection, DatabaseFaultError, UnreachableError
from delurk.graphdb.extract import extract, read_counts
from delurk.graphdb.forgetting import erase
from delurk.graphdb.lease import Lease, is_abandoned
from delurk.graphdb.link import Link
from delurk.graphdb.loads import take_back
from delurk.graphdb.rankings import delete_rankings, show_scores
from delurk.graphdb.schema import State, read_state, set_up
from delurk.graphdb.snapshot import Snapshot, SnapshotCache
from delurk.model import progress
from delurk.model.errors import DelurkError, TransientError

Result = TypeVar("Result")


@dataclass
class Writing:
    """A write in progress. Whoever changes events sets `snapshot` to match, or to None."""

    lease: Lease
    state: State  # just before the lease was taken
    snapshot: Snapshot | None

    def current(self) -> Snapshot:
        self.snapshot = self.snapshot or extract(self.lease.connection)
        return self.snapshot


class Access:
    def __init__(self, home: Path, uri: str | None) -> None:
        self.link = Link(home, uri)
        self._snapshots = SnapshotCache(self.link.cache / "snapshot")

    def close(self) -> None:
        self.link.close()

    def reading(self, work: Callable[[Connection], Result]) -> Result:
        """Runs `work` between writes, and again if one began meanwhile."""
        while True:
            version = self._quiet_state().version
            connection = self.link.connection()
            try:
                result = work(connection)
            except DelurkError as error:
                if isinstance(error, TransientError) or read_state(connection).version == version:
                    raise
            else:
                if read_state(connection).version == version:
                    return result

    def snapshot(self) -> Snapshot:
        found = self._snapshots.get(self._quiet_state().stamp)
        while found is None:
            found = self.reading(self._rebuild)
        return found

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[Writing]:
        """Takes the lease. What the block leaves unfinished is settled, now or after a crash."""
        while True:
            state = self._free_state(create)
            connection = self.link.connection()
            if not state.node.get("indexed"):
                set_up(connection)
            elif (lease := Lease(connection)).take(state):
                break
        writing = Writing(lease, state, self._snapshots.get(state.stamp))
        try:
            if "holder" in state.node:
                self._settle(writing)
            try:
                yield writing
            except UnreachableError:
                raise
            except (Exception, KeyboardInterrupt):
                with suppress(DelurkError):
                    self._finish(writing)
                raise
            self._finish(writing)
        finally:
            lease.let_lapse()

    def empty_cache(self) -> None:
        self._snapshots.release()
        shutil.rmtree(self.link.cache, ignore_errors=True)

    def _rebuild(self, connection: Connection) -> Snapshot | None:
        with progress.task("Waiting for another delurk command"):
            held = self._snapshots.lock().acquire()
        with held:
            state = read_state(connection)
            if "holder" in state.node:
                return None
            if cached := self._snapshots.get(state.stamp):
                return cached
            snapshot = extract(connection)
            if read_state(connection).stamp == state.stamp:
                self._snapshots.put(snapshot, state.stamp)
            return self._snapshots.get(state.stamp) or snapshot

    def _finish(self, writing: Writing) -> None:
        self._settle(writing)
        snapshot, lease = writing.snapshot, writing.lease
        # Our own commits hide anybody else's from the bookmark, but not from the counts.
        if snapshot and snapshot.counts() != read_counts(lease.connection):
            snapshot = None
        with self._snapshots.lock():
            bookmark = lease.release()
            if snapshot:
                node = writing.state.node | {"version": writing.state.node["version"] + 1}
                self._snapshots.put(
                    snapshot, replace(writing.state, node=node, bookmark=bookmark).stamp
                )

    def _settle(self, writing: Writing) -> None:
        lease = writing.lease
        for unfinished in lease.connection.read("lease/unfinished"):
            if unfinished["rankings"]:
                delete_rankings(lease, unfinished["rankings"])
            for load in unfinished["loads"]:
                take_back(lease, load)
            for user in unfinished["forgetting"]:
                writing.snapshot = None
                self.empty_cache()
                erase(lease, user)
            if unfinished["scoresOutdated"]:
                show_scores(lease)

    def _quiet_state(self) -> State:
        """Waits for a write to end, and cleans up after one that died."""
        while True:
            state = self._free_state()
            needs_indexes = state.node and not state.node.get("indexed")
            if "holder" not in state.node and not needs_indexes:
                return state
            with self.writing():
                pass

    def _free_state(self, create: bool = False) -> State:
        try:
            state = read_state(self.link.connection(create=create))
        except DatabaseFaultError:
            if self.link.private is None:
                raise
            self.link.restart()  # after a full disk, Neo4j refuses all work until then
            state = read_state(self.link.connection())
        if "holder" in state.node and not is_abandoned(state):
            with progress.task("Waiting for another delurk command to finish writing"):
                while "holder" in state.node and not is_abandoned(state):
                    time.sleep(0.1)
                    state = read_state(self.link.connection())
        return state
