"""Rate limits, as buckets that refill evenly over a minute."""

import math
import threading
from dataclasses import dataclass

from lib.loopback.exchange import Rejection


@dataclass
class _Bucket:
    limit: int
    enforced: bool
    used: float = 0.0

    def wait_s(self, amount: float) -> float:
        """Until there is room for `amount`."""
        return max(0, self.used + amount - self.limit) * 60 / self.limit


class RateLimits:
    """A limit left as None is reported at the highest tier's size, always unspent, and never enforced."""

    def __init__(self, requests_per_minute: int | None, tokens_per_minute: int | None) -> None:
        self._buckets = {
            "requests": _Bucket(requests_per_minute or 15_000, requests_per_minute is not None),
            "tokens": _Bucket(tokens_per_minute or 40_000_000, tokens_per_minute is not None),
        }
        self._updated_s = -math.inf
        self._lock = threading.Lock()

    def admit(self, name: str, amount: int, now_s: float) -> None:
        """Count `amount` of "requests" or "tokens", whatever becomes of the request, or raise a 429."""
        bucket = self._buckets[name]
        if not bucket.enforced:
            return
        with self._lock:
            self._refill(now_s)
            wait_s = bucket.wait_s(amount)
            if wait_s < 1e-6:
                bucket.used += amount
                return
        figures = f"on {name} per min: Limit {bucket.limit}, Requested {amount}."
        if amount > bucket.limit:  # no wait would help, so none is named
            raise Rejection(f"Request too large {figures}", None, "rate_limit_exceeded", 429, name)
        headers = {"retry-after": str(math.ceil(wait_s)), "retry-after-ms": str(math.ceil(wait_s * 1000))}
        raise Rejection(f"Rate limit reached {figures}", None, "rate_limit_exceeded", 429, name, headers)

    def headers(self, now_s: float) -> dict[str, str]:
        headers = {}
        with self._lock:
            self._refill(now_s)
            for name, bucket in self._buckets.items():
                headers[f"x-ratelimit-limit-{name}"] = str(bucket.limit)
                headers[f"x-ratelimit-remaining-{name}"] = str(int(bucket.limit - bucket.used))
                headers[f"x-ratelimit-reset-{name}"] = _duration(bucket.wait_s(bucket.limit))
        return headers

    def _refill(self, now_s: float) -> None:
        if now_s > self._updated_s:
            for bucket in self._buckets.values():
                bucket.used = max(0, bucket.used - (now_s - self._updated_s) * bucket.limit / 60)
            self._updated_s = now_s


def _duration(seconds: float) -> str:
    """As the API writes them: 0s, 120ms, 1.5s, 1m0s."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    if minutes:
        return f"{minutes}m{milliseconds / 1000:g}s"
    return f"{milliseconds}ms" if 0 < milliseconds < 1000 else f"{milliseconds / 1000:g}s"
