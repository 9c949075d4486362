"""The challenge suite: the reference and both baselines, under single moves and under sequences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import lib
from bench.measures import PERCENT, lines, real_time
from bench.reading import Reading
from lib.core.sequence import MOVES

SUITE = "challenge"
SEEDS = {"reference": "20-29", "idle": "0", "random": "0-1"}


def measure(scratch: Path) -> Iterator[Reading | str]:
    for moves in MOVES:
        tables = {operator: run(scratch, operator, moves) for operator in SEEDS}
        reference = tables.pop("reference")
        means = reference.groupby("task", sort=False)[["success", "decisions", "steps"]].mean()
        yield from (f"{moves}:", *lines(means.rename_axis(index=None), "{:.2f}"))
        yield Reading(f"{moves}: reference", reference["success"].mean(), PERCENT, (">=", 0.9))
        yield Reading(f"{moves}: reference, worst task", means["success"].min(), PERCENT, (">=", 0.8))
        for operator, table in tables.items():
            name = f"{moves}: {operator}, successes in {len(table)} episodes"
            yield Reading(name, table["success"].sum(), "{:.0f}", ("==", 0))
    yield real_time(scratch, "all tasks", 10, suite=SUITE, seeds="0-1")


def run(scratch: Path, operator: str, moves: str) -> pd.DataFrame:
    study: dict[str, Any] = {"suite": SUITE, "seeds": SEEDS[operator], "moves": moves, "progress": False}
    table = lib.run(**study, operator=operator, out=scratch / moves / operator)
    lib.require_scored(table)
    return table.astype({"success": float})
