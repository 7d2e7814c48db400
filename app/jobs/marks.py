"""What one machine's processes tell each other about a job: who runs it, and when it last ran."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from delurk.graphdb.store import Store
from delurk.model.workspace import create_workspace, written_whole


class Marks:
    """They lie beside the cache, which `forget` may empty at any moment."""

    def __init__(self, store: Store, job: str) -> None:
        self._folder = store.cache.with_name(f"{store.cache.name}-jobs")
        self._job = job
        if store.link.private:
            create_workspace(store.link.home)
        self._folder.mkdir(exist_ok=True)

    def claim(self, role: str) -> BaseFileLock | None:
        """A lock, now held, or None if another holds it. The system frees a dead process's."""
        lock = FileLock(self._file(f"{role}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            return None
        return lock

    def served(self) -> float | None:
        """The time up to which the job's timetable has been kept."""
        try:
            return float(self._file("served").read_text())
        except (FileNotFoundError, ValueError):
            return None

    def serve(self, moment: float) -> None:
        with written_whole(self._file("served")) as aside:
            aside.write_text(repr(moment))

    def _file(self, ending: str) -> Path:
        return self._folder / f"{self._job}.{ending}"
