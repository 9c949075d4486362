"""The kitchen: success on seeds that nothing was tuned or trained on, rewriting, speed and cost."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.measures import PERCENT, POINTS, judge_decisions, judge_success, real_time, run_arms
from bench.reading import Bound, Reading

SUITE, SEEDS = "kitchen", list(range(10))


def measure(scratch: Path) -> Iterator[Reading | str]:
    table = run_arms(scratch, SUITE, SEEDS)
    yield from judge_success(table, direct=0.85, worst_task=0.6, policy=0.55)
    seen = table[(table["group"] != "composite_unseen") & (table["condition"] == "policy")]
    yield Reading("seen tasks: the policy alone", seen["success"].mean(), PERCENT, (">=", 0.85))

    alone = table[(table["group"] == "composite_unseen") & (table["condition"] == "policy")]
    study = {"suite": SUITE, "tasks": list(alone["task"].unique()), "seeds": SEEDS, "progress": False}
    study |= {"operator": "rewriter", "workers": 2}
    # A subgoal is for the controller, so the target is set where no fault of perception can hide its effect.
    told = lib.run(**study, conditions="policy,hybrid", policy=SUITE, out=scratch / "told")
    yield from judge_rewriting("told the state", told, target=(">", 0))
    seeing = lib.run(**study, conditions="hybrid", out=scratch / "seeing")
    yield from judge_rewriting("from pixels", pd.concat([alone, seeing]), aim=(">", 0))

    yield real_time(scratch, "all tasks", 10, suite=SUITE)
    yield from judge_decisions(scratch, SUITE, "pack_identical_lunches")


def judge_rewriting(policy: str, table: pd.DataFrame, **bounds: Bound) -> Iterator[Reading]:
    lib.require_scored(table)
    rates, name = table.groupby("condition")["success"].mean(), f"unseen tasks, {policy}"
    yield Reading(f"{name}: the policy alone", rates["policy"], PERCENT)
    yield Reading(f"{name}: rewriting alone", rates["hybrid"], PERCENT)
    yield Reading(f"{name}: gain of rewriting", 100 * (rates["hybrid"] - rates["policy"]), POINTS, **bounds)
    yield Reading(f"{name}: steps from the rewriter", table["operator_steps"].sum(), "{:.0f}", ("==", 0))
