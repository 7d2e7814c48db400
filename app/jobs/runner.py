"""Runs a job once, and records the run."""

from __future__ import annotations

import time
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from delurk.api.cluster import cluster
from delurk.jobs.actions import Action, Counts
from delurk.jobs.attempts import Attempts, log
from delurk.jobs.fields import Table
from delurk.jobs.file import JobsFile
from delurk.jobs.marks import Marks
from delurk.jobs.records import Run, record
from delurk.jobs.steps import Crawl, Load
from delurk.model.errors import DelurkError

if TYPE_CHECKING:
    from delurk.api.community import Community
    from delurk.graphdb.store import Store


def run_job(community: Community, file: JobsFile, name: str) -> Run:
    """Every step is tried, whatever became of those before. An interrupt is recorded and raised."""
    job, store = file.jobs[name], community.store
    run, marks = Run(name, job.public_settings()), Marks(store, name)
    lock = marks.claim("running")
    if lock is None:
        run.end("skipped")
        log.warning("%s: skipped, because it is already running.", name)
        return run
    attempts = Attempts(job, run)
    started = datetime.fromtimestamp(run.started / 1000, ZoneInfo(job.timezone))
    try:
        try:
            with cluster(job.dask):
                for key, step in job.steps():
                    _run_step(
                        Action(community, run, attempts, key, file.path.parent, started), step
                    )
        except KeyboardInterrupt:
            run.end("stopped")
            record_if_possible(store, run, job.keep_runs)
            raise
        run.end()
        attempts.attempt("record", partial(_record, store, run, job.keep_runs))
        run.end()
        marks.serve(run.started / 1000)
    finally:
        lock.release()
        if run.digest:
            log.getChild("digest").info("%s", run.digest)
        log.info("%s: %s in %.1f s.", name, run.outcome, run.seconds)
    return run


def record_if_possible(store: Store, run: Run, keep: int) -> None:
    try:
        _record(store, run, keep)
    except (DelurkError, OSError) as error:
        log.error("%s: the run could not be recorded. %s", run.job, error)


def _record(store: Store, run: Run, keep: int) -> None:
    if store.exists():  # only data creates a workspace
        record(store, run, keep)


def _run_step(action: Action, step: Table) -> None:
    run, attempts, store = action.run, action.attempts, action.community.store
    began, retries, failures = time.perf_counter(), attempts.retries, len(run.failures)
    run.steps.append({"step": action.key, "outcome": "stopped"})

    def work() -> Counts:
        if not isinstance(step, Load | Crawl) and store.exists():
            run.saw_load = store.read("runs/newest_load")[0]["load"]
        return action.perform(step)

    counts = attempts.attempt(action.key, work) or {}
    run.steps[-1] |= {
        "outcome": "failed" if len(run.failures) > failures else "succeeded",
        "seconds": round(time.perf_counter() - began, 3),
        "retries": attempts.retries - retries,
        **counts,
    }
