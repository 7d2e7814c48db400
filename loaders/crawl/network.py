"""A crawl's requests: guarded, paced, retried, remembered, and several at a time."""

import json
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar
from urllib.parse import urlencode, urljoin

import httpcore
import httpx

from delurk.loaders.crawl.guard import GuardedBackend, Origin, origin_of
from delurk.loaders.crawl.journal import Journal
from delurk.loaders.crawl.pacing import Pacer, Rate, asked_wait, is_spent
from delurk.loaders.crawl.wire import NOT_UNDERSTOOD, Answer, FetchError, exchange
from delurk.loaders.exports.shapes import S
from delurk.model.errors import TransientError
from delurk.model.progress import task

T = TypeVar("T")
R = TypeVar("R")

WORKERS = 8
TRIES = 4  # after a timeout or a server's error
PAUSE = 0.5  # seconds before the second try; it doubles
TRIES_WHEN_LIMITED = 8
LONGEST_WAIT = 16 * 60  # Mastodon's longest window is 15 minutes
MAX_REDIRECTS = 5
DOWN_AFTER = 3  # failed requests in a row
RESUME = "Run the same command again, and the crawl goes on from here."


def address(base: str, path: str, **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None}, True)
    return f"{base}/{path}?{given}" if given else f"{base}/{path}"


class Network:
    """The crawl can't do without the `named` servers. Only they and the `allowed` ones may be
    private. `secrets` are headers, by the one server that may see them."""

    def __init__(
        self,
        named: Collection[str],
        allowed: Collection[str],
        rates: Sequence[Rate],
        journal: Journal,
        secrets: Mapping[Origin, Mapping[str, str]],
        timeout: float,
    ) -> None:
        self.journal = journal
        self._named = {origin_of(url) for url in named}
        self._rates, self._secrets, self._timeout = rates, secrets, timeout
        self._pacers: dict[Origin, Pacer] = {}
        self._stopped = threading.Event()
        self._pool = httpcore.ConnectionPool(
            ssl_context=httpx.create_ssl_context(),
            max_connections=8 * WORKERS,
            keepalive_expiry=5,
            network_backend=GuardedBackend([*self._named, *map(origin_of, allowed)]),
        )

    def close(self) -> None:
        self._pool.close()

    def is_named(self, url: str) -> bool:
        return origin_of(url) in self._named

    def get(self, shape: type[S], url: str, *, remember: bool = True) -> S:
        return self.page(shape, url, remember=remember)[0]

    def page(self, shape: type[S], url: str, *, remember: bool = True) -> tuple[S, str | None]:
        """The answer, and the next page if a Link header names one. A list comes as `items`."""
        try:
            known = self.journal.get(url) if remember else None
            body, next_page = known or self._fetch(url)
            value = json.loads(body)
            found = shape.model_validate({"items": value} if isinstance(value, list) else value)
        except (ValueError, RecursionError):
            raise FetchError(NOT_UNDERSTOOD) from None
        if remember and not known:
            self.journal.put(url, body, next_page)
        return found, next_page

    def each(self, label: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Does the work on several threads, and gives the results in order."""
        if not items:
            return
        with task(label, len(items)) as advance, ThreadPoolExecutor(WORKERS) as threads:
            try:
                futures = [threads.submit(copy_context().run, work, item) for item in items]
                futures.reverse()
                while futures:
                    yield futures.pop().result()
                    advance(1)
            except BaseException:
                self._stopped.set()
                threads.shutdown(cancel_futures=True)
                raise

    def _fetch(self, url: str) -> tuple[bytes, str | None]:
        for _ in range(MAX_REDIRECTS + 1):
            answer = self._persist(url)
            if answer.status == 200:
                return answer.body, (link := answer.next_page) and urljoin(url, link)
            if answer.status not in (301, 302, 303, 307, 308):
                raise FetchError(f"the server answered {answer.status}", answer.status)
            url = urljoin(url, answer.headers.get("location", ""))
        raise FetchError("the server kept redirecting")

    def _persist(self, url: str) -> Answer:
        """An answer that is neither a 429 nor a passing fault."""
        origin = origin_of(url)
        pacer = self._pacers.setdefault(origin, Pacer(self._rates))
        failure = FetchError("the server could not be reached", passing=True)
        failed = limited = 0
        while failed < TRIES and limited < TRIES_WHEN_LIMITED and pacer.failures < DOWN_AFTER:
            self._await_turn(pacer, origin)
            try:
                answer = exchange(self._pool, url, self._secrets.get(origin, {}), self._timeout)
            except FetchError as error:
                if not error.passing:
                    raise
                failure = error
            else:
                wait = asked_wait(answer.headers, time.time())
                if answer.status == 429:
                    failure = FetchError("the server's rate limit did not lift", passing=True)
                    if wait > LONGEST_WAIT:
                        break
                    pacer.hold(max(wait, PAUSE * 2**limited))
                    limited += 1
                    continue
                if answer.status < 500 and answer.status != 408:
                    pacer.failures = 0
                    pacer.hold(wait if is_spent(answer.headers) and wait <= LONGEST_WAIT else 0)
                    return answer
                failure = FetchError(f"the server answered {answer.status}", passing=True)
            failed += 1
            self._sleep(PAUSE * 2 ** (failed - 1) if failed < TRIES else 0)
        pacer.failures += 1
        if origin in self._named and pacer.failures >= DOWN_AFTER:
            raise TransientError(f"The crawl stopped at {origin}: {failure}. {RESUME}")
        raise failure

    def _await_turn(self, pacer: Pacer, origin: Origin) -> None:
        self._sleep(0)
        while wait := pacer.take_turn(time.monotonic()):
            if wait < 5:
                self._sleep(wait)
            else:
                with task(f"Waiting {wait:.0f} s for the rate limit of {origin.host}"):
                    self._sleep(wait)

    def _sleep(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise CancelledError
