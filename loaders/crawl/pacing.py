"""Keeps the requests to one server within its limits."""

import math
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime

from delurk.model.times import to_millis

Rate = tuple[int, float]  # at most so many requests in so many seconds


class Pacer:
    def __init__(self, rates: Sequence[Rate]) -> None:
        self._starts = [(deque[float](maxlen=count), seconds) for count, seconds in rates]
        self._held_until = 0.0
        self._lock = threading.Lock()
        self.failures = 0  # requests in a row that no retry could save

    def take_turn(self, now: float) -> float:
        """Counts a request and gives 0, or else gives the seconds to wait before asking again."""
        with self._lock:
            free = [made[0] + span for made, span in self._starts if len(made) == made.maxlen]
            wait = max([self._held_until, *free]) - now
            if wait > 0:
                return wait
            for made, _ in self._starts:
                made.append(now)
            return 0

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._held_until = max(self._held_until, time.monotonic() + seconds)


def is_spent(headers: Mapping[str, str]) -> bool:
    return "0" in (headers.get("ratelimit-remaining"), headers.get("x-ratelimit-remaining"))


def asked_wait(headers: Mapping[str, str], now: float) -> float:
    """The seconds that a server asks for, in any of the three services' ways; 0 if it doesn't."""
    with suppress(KeyError, ValueError):
        now = parsedate_to_datetime(headers["date"]).timestamp()  # its clock, not ours
    readings = {
        "retry-after": (float, lambda text: parsedate_to_datetime(text).timestamp() - now),
        "ratelimit-reset": (lambda text: float(text) - now,),
        "x-ratelimit-reset": (lambda text: to_millis(text) / 1000 - now,),
    }
    for name, readers in readings.items():
        for read in readers:
            with suppress(KeyError, ValueError):
                if math.isfinite(seconds := float(read(headers[name]))):
                    return max(seconds, 0)
    return 0
