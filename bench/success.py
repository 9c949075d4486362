"""Scripts and the policy on every single_arm task, on seeds that nothing was tuned or trained on."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.measures import PERCENT, by_task, judge_success, run_arms
from bench.reading import Reading


def measure(scratch: Path) -> Iterator[Reading | str]:
    yield from judge(run_arms(scratch, "single_arm", range(20)))
    for operator, seeds, bound in (("reference", 20, (">=", 0.95)), ("idle", 5, ("==", 0))):
        study = {"suite": "single_arm", "robot": "viperx", "seeds": range(seeds), "progress": False}
        table = lib.run(**study, operator=operator, out=scratch / "viperx" / operator)
        lib.require_scored(table)
        yield Reading(f"ViperX, {operator} Direct", table["success"].mean(), PERCENT, bound)


def judge(table: pd.DataFrame) -> Iterator[Reading | str]:
    yield from judge_success(table, direct=0.95, worst_task=0.8, policy=0.9)
    yield Reading("the policy alone, worst task", by_task(table)["policy"].min(), PERCENT, (">=", 0.7))
    share = by_task(table).at["all", "operator's steps"]
    yield Reading("reference Hybrid, steps from the operator", share, PERCENT, ("<", 0.4))
