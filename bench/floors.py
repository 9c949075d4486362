"""What idle and random commands achieve on every task of every suite, each run to its horizon."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

import lib
from bench.reading import Reading
from lib.suites import MODULES, get_suite

IDLE_SEEDS = range(1)
RANDOM_EPISODES = 30  # at least, in each suite; its tasks share them equally

_COUNT = "{:.0f}"


def measure(scratch: Path) -> Iterator[Reading | str]:
    for suite in [
        name for name in MODULES if name != "libero"
    ]:  # it needs its export, and has its own benchmark
        seeds = range(-(-RANDOM_EPISODES // len(lib.tasks(suite))))
        idle, random = run(scratch, suite, "idle", IDLE_SEEDS), run(scratch, suite, "random", seeds)
        yield from judge(suite, idle, random)


def run(scratch: Path, suite: str, operator: str, seeds: Sequence[int]) -> pd.DataFrame:
    """Run a baseline in the condition that gives it the most help without a learned policy's proposals."""
    declared = get_suite(suite)
    condition = "hybrid" if "hybrid" in declared.conditions and not declared.review else "direct"
    study = {"suite": suite, "conditions": condition, "seeds": list(seeds), "progress": False}
    table = lib.run(**study, operator=operator, out=scratch / suite / operator)
    lib.require_scored(table)
    return table


def judge(suite: str, idle: pd.DataFrame, random: pd.DataFrame) -> Iterator[Reading | str]:
    for operator, table in (("idle", idle), ("random", random)):
        wins = table[table["success"].astype(bool)]
        where = ", ".join(f"{task} {count}" for task, count in wins["task"].value_counts().items())
        summary = f"{len(wins)} of {len(table)} succeed, mean Score {table['score'].mean():.1f}"
        yield f"{suite}, {operator}: {summary}" + (f" ({where})" if where else "")
    proven_wins = idle["success"].astype(bool) & idle["proven"]
    yield Reading(f"{suite}: idle's successes in proven tasks", proven_wins.sum(), _COUNT, ("==", 0))
    ran = random["decisions"].sum() / random[["decisions", "refusals", "malformed_calls"]].sum().sum()
    yield Reading(f"{suite}: random commands that ran", ran, "{:.0%}", (">", 0.5))
