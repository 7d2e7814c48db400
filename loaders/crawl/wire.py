"""One HTTP exchange, bounded in size and time."""

import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import httpcore
import httpx

from delurk.loaders.crawl.guard import PrivateAddressError

MAX_BODY = 16 * 2**20
_HEADERS = {"User-Agent": "delurk", "Accept": "application/json", "Accept-Encoding": "gzip"}
_TOO_LARGE = f"the answer was larger than {MAX_BODY >> 20} MB"
NOT_UNDERSTOOD = "the answer was not what the service documents"


class FetchError(Exception):
    """One thing can't be had. A crawl goes on without it, if it can."""

    def __init__(self, reason: str, status: int | None = None, *, passing: bool = False) -> None:
        super().__init__(reason)
        self.status, self.passing = status, passing


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def next_page(self) -> str | None:
        links = httpx.Response(self.status, headers=self.headers).links
        return links.get("next", {}).get("url")


def exchange(
    pool: httpcore.ConnectionPool, url: str, secrets: Mapping[str, str], timeout: float
) -> Answer:
    deadline = time.monotonic() + 3 * timeout  # for a server that answers drop by drop
    target = httpx.URL(url)
    headers = {**_HEADERS, **secrets, "Host": target.netloc.decode()}
    timeouts = {"timeout": dict.fromkeys(("connect", "read", "write"), timeout)}
    body = bytearray()
    try:
        with pool.stream("GET", str(target), headers=headers, extensions=timeouts) as response:  # type: ignore[arg-type]
            for chunk in response.iter_stream():
                body += chunk
                if len(body) > MAX_BODY:
                    raise FetchError(_TOO_LARGE)
                if time.monotonic() > deadline:
                    raise httpcore.ReadTimeout
    except PrivateAddressError:
        raise FetchError(
            f"{target.scheme}://{target.netloc.decode()} is a private or local address "
            "(if that server is yours, name it with --allow)"
        ) from None
    except httpcore.TimeoutException:
        raise FetchError("the server timed out", passing=True) from None
    except (httpcore.NetworkError, httpcore.ProtocolError):
        raise FetchError("the server could not be reached", passing=True) from None
    received = httpx.Headers(response.headers)
    packed = received.get("content-encoding") == "gzip"
    return Answer(response.status, received, _unpacked(body) if packed else bytes(body))


def _unpacked(packed: bytearray) -> bytes:
    try:
        body = zlib.decompressobj(wbits=31).decompress(packed, MAX_BODY + 1)
    except zlib.error:
        raise FetchError(NOT_UNDERSTOOD) from None
    if len(body) > MAX_BODY:
        raise FetchError(_TOO_LARGE)
    return body
