"""Whether a lean decision costs as much late in a very long episode as early on. A script answers."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bench import cost, meter
from bench.reading import Reading

DECISIONS = 1500
FLAT = ("<=", 1.05)  # a window's mean also moves a little with where the cuts fall in it

_COLUMNS = {
    "input_tokens": ("input tokens", 1, cost.TOKENS),
    "usd": ("dollars", 1, cost.USD),
    "request_bytes": ("request size", 1e3, "{:,.0f} KB"),
    "memory_bytes": ("the client's memory", 1e6, "{:,.0f} MB"),
}


def measure(scratch: Path) -> Iterator[Reading]:
    yield from judge(meter.patrol_episode(scratch, cost.TASK, "direct", DECISIONS), cost.DECISIONS)


def judge(requests: pd.DataFrame, window: int) -> Iterator[Reading]:
    early, late = requests.head(window).mean(), requests.tail(window).mean()
    for column, (name, unit, form) in _COLUMNS.items():
        yield Reading(f"{name}, last {window} of {len(requests):,} decisions", late[column] / unit, form)
        yield Reading(f"{name}, over the first {window}", late[column] / early[column], "{:.3f}x", FLAT)
