"""Notes, questions and progress bars. All go to stderr."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock, Timer
from typing import TYPE_CHECKING

import typer

from delurk.model.errors import InputError
from delurk.model.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BAR_AFTER = 0.4  # seconds; quick work shows nothing, and does not wait for rich to import
_LINE_AFTER = 2.0


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def note(*sentences: str) -> None:
    for sentence in sentences:
        print(printable(sentence), file=sys.stderr, flush=True)


def confirm(question: str, yes: bool) -> None:
    try:
        agreed = yes or typer.confirm(printable(question), err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise InputError("Nothing was changed. To go ahead without being asked, add --yes.")


class ProgressBars:
    """Bars on a terminal; elsewhere, one line for each task that takes a while."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._bars: Progress | None = None

    @contextmanager
    def __call__(self, label: str, total: float | None) -> Iterator[Advance]:
        bar: TaskID | None = None
        done, ended = 0.0, False

        def appear() -> None:
            nonlocal bar
            with self._lock:
                if not ended:
                    bar = self._started().add_task(
                        printable(label), total=total, completed=int(done)
                    )

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            if bar is not None and self._bars:
                self._bars.update(bar, completed=done)

        timer = (
            Timer(_BAR_AFTER, appear)
            if sys.stderr.isatty()
            else Timer(_LINE_AFTER, note, [f"{label}..."])
        )
        timer.daemon = True
        timer.start()
        try:
            yield advance
        finally:
            timer.cancel()
            with self._lock:
                ended = True
                if bar is not None and self._bars:
                    self._bars.remove_task(bar)
                    if not self._bars.tasks:
                        self._bars.stop()
                        self._bars = None

    def _started(self) -> Progress:
        from rich import progress
        from rich.console import Console

        if self._bars is None:
            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bars.start()
        return self._bars
