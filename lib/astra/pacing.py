"""Keep a process's requests within the limits that a server's headers report."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

KINDS = ("requests", "tokens", "project-tokens")


@dataclass
class _Bucket:
    per_minute: float
    level: float
    at_s: float

    def refill(self, now_s: float) -> None:
        self.level = min(self.per_minute, self.level + (now_s - self.at_s) * self.per_minute / 60)
        self.at_s = now_s


class Pacer:
    """Token buckets that mirror the server's. Its headers also reveal what other processes have used."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._buckets: dict[str, _Bucket] = {}
        self._paused_until_s = 0.0

    def take(self, tokens: int) -> float:
        """Zero if a request of this size may go now, and it is counted; else the seconds to wait."""
        with self._lock:
            now_s = time.monotonic()
            wait_s = max(0.0, self._paused_until_s - now_s)
            wanted = {}
            for kind, bucket in self._buckets.items():
                bucket.refill(now_s)
                wanted[kind] = min(1 if kind == "requests" else tokens, bucket.per_minute)
                wait_s = max(wait_s, (wanted[kind] - bucket.level) * 60 / bucket.per_minute)
            if wait_s == 0:
                for kind, amount in wanted.items():
                    self._buckets[kind].level -= amount
            return wait_s

    def learn(self, headers: Mapping[str, str], age_s: float) -> None:
        """`age_s` is how long the answer took: the headers tell of the moment when it was asked for."""
        with self._lock:
            now_s = time.monotonic()
            for kind in KINDS:
                limit, left = (
                    headers.get(f"x-ratelimit-{part}-{kind}", "") for part in ("limit", "remaining")
                )
                if not (limit.isdecimal() and left.isdecimal() and int(limit)):
                    continue
                reported = _Bucket(int(limit), int(left), now_s - age_s)
                reported.refill(now_s)
                if own := self._buckets.get(kind):
                    own.refill(now_s)
                    reported.level = min(reported.level, own.level)
                self._buckets[kind] = reported

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._paused_until_s = max(self._paused_until_s, time.monotonic() + seconds)


@cache
def pacer_for(url: str, model: str) -> Pacer:
    return Pacer()
