"""Jobs: `run`, `schedule` and `runs`. They report as they go to the logger `delurk.jobs`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd

from delurk.api.base import Base
from delurk.jobs.records import exit_code, run_frame, with_messages
from delurk.model.results import first_rows, noted

if TYPE_CHECKING:
    from delurk.api.community import Community


class Jobs(Base):
    def run(self, path: str | os.PathLike[str], job: str | None = None) -> pd.DataFrame:
        """Runs a file's jobs, or one of them, once. Gives their rows of `runs`.

        A mistake in the file raises InputError; a job that fails shows in its `outcome`.
        `attrs["digests"]` has each job's digest as text, and `attrs["exit_code"]` the command's.
        """
        from delurk.jobs.file import read_jobs
        from delurk.jobs.runner import run_job

        file = read_jobs(path, job)
        file.check_target(self.store)
        runs = [run_job(cast("Community", self), file, name) for name in file.jobs]
        frame = run_frame([run.row() for run in runs])
        frame.attrs["digests"] = {run.job: run.digest for run in runs if run.digest}
        frame.attrs["exit_code"] = exit_code(runs)
        return frame

    def schedule(
        self,
        path: str | os.PathLike[str],
        *,
        dask: str | None = None,
        heartbeat: str | os.PathLike[str] | None = None,
    ) -> None:
        """Keeps a file's timetable until a KeyboardInterrupt. Each run is a `delurk run` process.

        `heartbeat` is a file to touch all the while, for a health check.
        """
        from delurk.jobs.file import read_jobs
        from delurk.jobs.scheduler import keep_timetable

        file = read_jobs(path)
        file.check_target(self.store)
        self.close()  # or the private server could neither rest nor be backed up
        keep_timetable(self.store, file, dask, Path(heartbeat) if heartbeat else None)

    def runs(self, job: str | None = None, *, top: int | None = None) -> pd.DataFrame:
        """The recorded runs of every job, or of one, the newest first."""
        rows = [row for row in self.store.read("runs/list") if job in (None, row["job"])]
        frame = first_rows(run_frame(with_messages(rows, self.store.cache)), top)
        return frame if rows else noted(frame, "No run is recorded. See `delurk run --help`.")
