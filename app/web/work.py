"""Lends the community to requests, and keeps what each has reported of its progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock, Timer

from delurk.api.community import Community
from delurk.model import progress

IDLE_SECONDS = 15.0


@dataclass(eq=False)
class Task:
    label: str
    total: float | None
    done: float = 0

    def advance(self, amount: float) -> None:
        self.done += amount


class Work:
    """An open Community holds the private server, so it is closed whenever nobody is asking."""

    def __init__(self, community: Community) -> None:
        self._community = community
        self._lock = Lock()
        self._borrowers = 0
        self._timer: Timer | None = None
        self._tasks: dict[str, list[Task]] = {}

    @contextmanager
    def community(self) -> Iterator[Community]:
        with self._lock:
            self._borrowers += 1
            if self._timer:
                self._timer.cancel()
        try:
            yield self._community
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    self._timer = Timer(IDLE_SECONDS, self._close_if_idle)
                    self._timer.daemon = True
                    self._timer.start()

    @contextmanager
    def watched(self, ticket: str) -> Iterator[None]:
        tasks = self._tasks[ticket] = []

        @contextmanager
        def display(label: str, total: float | None) -> Iterator[progress.Advance]:
            tasks.append(task := Task(label, total))
            try:
                yield task.advance
            finally:
                tasks.remove(task)

        try:
            with progress.shown_by(display):
                yield
        finally:
            self._tasks.pop(ticket, None)

    def current_task(self, ticket: str) -> Task | None:
        """The outermost one that knows its size, or else the innermost."""
        tasks = list(self._tasks.get(ticket, ()))
        sized = (task for task in tasks if task.total and task.total > 1)
        return next(sized, tasks[-1] if tasks else None)

    def _close_if_idle(self) -> None:
        with self._lock:
            if not self._borrowers:
                self._community.close()
