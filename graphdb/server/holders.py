"""Who has the server open. The system frees a dead process's lock, so none is ever stale."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from delurk.graphdb.server.layout import Layout


def hold(layout: Layout) -> BaseFileLock:
    layout.holders.mkdir(exist_ok=True)
    lock = FileLock(layout.holders / f"{os.getpid()}-{secrets.token_hex(4)}", thread_local=False)
    lock.acquire()
    return lock


def let_go(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):  # the workspace may be gone
        Path(lock.lock_file).unlink(missing_ok=True)


def holder_ids(layout: Layout, besides: BaseFileLock | None = None) -> list[str]:
    """The process ids of the holders. Call it while holding the server's lock."""
    ids = []
    for file in layout.holders.glob("*"):
        if besides and file == Path(besides.lock_file):
            continue
        lock = FileLock(file, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            ids.append(file.name.partition("-")[0])
        else:
            let_go(lock)
    return ids
