"""The single_arm policies by their training: on the tasks that `half` saw, and on those that it did not."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.measures import PERCENT
from bench.reading import Reading
from lib.policies import shipped

WHOLE, HALF = "single_arm_pixels", "single_arm_half_pixels"


def seen_tasks() -> list[str]:
    return shipped(HALF).card.training["tasks"]


def success_rates(out: Path, policies: list[str]) -> pd.Series:
    """Each policy's success alone, by its name and by whether `half` saw the task."""
    study = {"conditions": "policy", "seeds": range(10), "workers": 2, "progress": False}
    table = lib.sweep(vary={"policy": policies}, **study, out=out)
    return table.groupby(["policy", table["task"].isin(seen_tasks())])["success"].mean()


def readings(rates: pd.Series) -> Iterator[Reading]:
    for (policy, is_seen), rate in rates.items():
        yield Reading(f"{policy} alone, {'shared' if is_seen else 'held-out'} tasks", rate, PERCENT)


def measure(scratch: Path) -> Iterator[Reading]:
    rates, seen = success_rates(scratch / "alone", [WHOLE, HALF]), seen_tasks()
    yield from readings(rates)
    gap = rates[WHOLE, True] - rates[HALF, True]
    yield Reading("the half policy's shortfall on its own tasks", gap, PERCENT, ("<=", 0.05))

    unseen = {"tasks": [task for task in lib.tasks("single_arm") if task not in seen], "seeds": "0-2"}
    worst_usd = sum(
        lib.estimate(**unseen, policy=policy, conditions=paid, out=scratch / "none").usd
        for policy, paid in ((WHOLE, "direct,hybrid"), (HALF, "hybrid"))
    )
    yield Reading("the notebook's design, every episode to its horizon", worst_usd, "${:.0f}", ("<", 250))
