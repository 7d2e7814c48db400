"""One piece of a run: tried again after a passing fault, timed, and never fatal to the rest."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from delurk.jobs.file import Job, as_keys
from delurk.jobs.records import Failure, Run
from delurk.model.errors import DelurkError, InputError, MissingDataError, TransientError

Result = TypeVar("Result")

log = logging.getLogger("delurk.jobs")
log.addHandler(logging.NullHandler())

_LONGEST_WAIT = 900  # seconds
_CAUSES: dict[type[Exception], str] = {
    MissingDataError: "the data that it needs is not loaded",
    InputError: "its input or its settings need mending",
    TransientError: "a passing fault outlasted its retries",
    OSError: "a file could not be read or written",
    MemoryError: "it ran out of memory",
}


class Attempts:
    def __init__(self, job: Job, run: Run) -> None:
        self._job, self._run = job, run
        self.retries = 0

    def say(self, key: str, *sentences: str) -> None:
        for sentence in sentences:
            log.info("%s.%s: %s", self._run.job, key, as_keys(sentence))

    def attempt(self, key: str, work: Callable[[], Result]) -> Result | None:
        """Gives None if it failed, which the run then knows."""

        def announce(state: RetryCallState) -> None:
            assert state.outcome
            self.retries += 1
            again = f"Trying again in {state.upcoming_sleep:g} s."
            self.say(key, f"{state.outcome.exception()} {again}")

        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(self._job.retries + 1),
            wait=wait_exponential(self._job.retry_seconds, max=_LONGEST_WAIT),
            before_sleep=announce,
            sleep=time.sleep,
            reraise=True,
        )
        try:
            return retrying(work)
        except Exception as error:
            is_expected = isinstance(error, DelurkError | OSError)
            message = as_keys(str(error)) if is_expected else repr(error)
            causes = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
            cause = next(causes, f"it met a {type(error).__name__}")
            fixable = isinstance(error, InputError | OSError)
            self._run.failures.append(Failure(key, cause, message, fixable))
            log.error("%s.%s failed: %s", self._run.job, key, message, exc_info=not is_expected)
            return None
