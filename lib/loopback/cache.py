"""The prompt cache: how many tokens of a request are read, and how many written."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import TLRUCache

from lib.loopback.items import Item

_LIFE_S = {"30m": 30 * 60, "12h": 12 * 3600}
_MIN_TOKENS = 1024


class Boundary(NamedTuple):
    tokens: int
    key: int


class PromptCache:
    def __init__(self) -> None:
        self._now_s = 0.0
        self._life_s: TLRUCache[int, int, float] = TLRUCache(
            1_000_000, ttu=lambda _, life_s, now_s: now_s + life_s, timer=lambda: self._now_s
        )
        self._lock = threading.Lock()

    def use(
        self, start: Boundary, items: Sequence[Item], mode: str, ttl: str, now_s: float, miss: bool = False
    ) -> tuple[int, int]:
        """Tokens read and written. `start` stands for the settings and for all that precedes the items."""
        markers, endings, opening = _boundaries(start, items)
        lookups, writes = markers[:2] + markers[-50:], markers[-4:]
        if mode == "implicit":
            lookups += endings[-21:] + opening
            writes = markers[-3:] + endings[-1:]
        writes = [boundary for boundary in writes if boundary.tokens >= _MIN_TOKENS]
        with self._lock:
            self._now_s = max(self._now_s, now_s)
            lives = self._life_s
            hit = None if miss else max((each for each in lookups if each.key in lives), default=None)
            if hit:
                lives[hit.key] = lives[hit.key]  # a read starts its life anew
            for boundary in writes:
                lives[boundary.key] = max(lives.get(boundary.key, 0), _LIFE_S[ttl])
        read = hit.tokens if hit else 0
        return read, max(0, max((boundary.tokens for boundary in writes), default=0) - read)


def _boundaries(
    start: Boundary, items: Sequence[Item]
) -> tuple[list[Boundary], list[Boundary], list[Boundary]]:
    """The markers, the eligible endings, and the end of the opening developer messages if there are any."""
    tokens, key = start
    markers, endings, opening = [], [], []
    in_opening = True
    for index, item in enumerate(items):
        for block in item.blocks:
            tokens, key = tokens + block.tokens, hash((key, block.digest))
            if block.marked:
                markers.append(Boundary(tokens, key))
        in_opening = in_opening and item.kind == "developer"
        ends_run = index + 1 == len(items) or items[index + 1].kind != item.kind
        if item.kind == "user" or (ends_run and (in_opening or item.kind == "result")):
            endings.append(Boundary(tokens, key))
            if in_opening:
                opening.append(endings[-1])
    return markers, endings, opening
