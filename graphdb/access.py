"""The one way to read a store and the one way to write it, so that nobody sees half a change."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from delurk.graphdb.connection import Connection
from delurk.graphdb.extract import extract, read_counts
from delurk.graphdb.forgetting import erase
from delurk.graphdb.lease import Lease, is_abandoned
from delurk.graphdb.link import Link
from delurk.graphdb.loads import take_back
from delurk.graphdb.rankings import delete_rankings, show_scores
from delurk.graphdb.schema import State, read_state, set_up
from delurk.graphdb.snapshot import Snapshot, SnapshotCache
from delurk.model import progress
from delurk.model.errors import DelurkError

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
            state = self._quiet_state()
            connection = self.link.connection()
            result = work(connection)
            if read_state(connection).version == state.version:
                return result

    def snapshot(self) -> Snapshot:
        while True:
            if cached := self._snapshots.get(self._quiet_state().stamp):
                return cached
            connection = self.link.connection()
            with progress.task("Waiting for another delurk command"):
                held = self._snapshots.lock().acquire()
            with held:
                before = read_state(connection)
                if "holder" in before.node or self._snapshots.get(before.stamp):
                    continue
                snapshot = extract(connection)
                after = read_state(connection)
                if after.stamp == before.stamp:
                    self._snapshots.put(snapshot, after.stamp)
                if after.version == before.version:
                    return self._snapshots.get(after.stamp) or snapshot

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[Writing]:
        """Takes the lease. What the block leaves unfinished is settled, now or after a crash."""
        connection = self.link.connection(create=create)
        while True:
            state = self._free_state(connection)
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
            except (Exception, KeyboardInterrupt):
                with suppress(DelurkError):
                    self._settle(writing)
                    self._finish(writing)
                raise
            self._settle(writing)
            self._finish(writing)
        finally:
            if lease.is_held:
                with suppress(DelurkError):
                    lease.release(settled=False)

    def empty_cache(self) -> None:
        self._snapshots.release()
        shutil.rmtree(self.link.cache, ignore_errors=True)

    def _finish(self, writing: Writing) -> None:
        snapshot, lease = writing.snapshot, writing.lease
        # Our own commits hide anybody else's from the bookmark, but not from the counts.
        if snapshot and snapshot.counts() != read_counts(lease.connection):
            snapshot = None
        with self._snapshots.lock():
            bookmark = lease.release(settled=True)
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
            connection = self.link.connection()
            state = self._free_state(connection)
            needs_indexes = state.node and not state.node.get("indexed")
            if "holder" not in state.node and not needs_indexes:
                return state
            with self.writing():
                pass

    @staticmethod
    def _free_state(connection: Connection) -> State:
        state = read_state(connection)
        if "holder" in state.node and not is_abandoned(state):
            with progress.task("Waiting for another delurk command to finish writing"):
                while "holder" in state.node and not is_abandoned(state):
                    time.sleep(0.1)
                    state = read_state(connection)
        return state
