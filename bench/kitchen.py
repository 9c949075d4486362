"""The kitchen: success on seeds that nothing was tuned or trained on, rewriting, speed and cost."""

from collections.abc import Iterator
from pathlib import Path

import lib
from bench.measures import (
    PERCENT,
    POINTS,
    by_task,
    judge_decisions,
    judge_success,
    lines,
    real_time,
    run_arms,
)
from bench.reading import Bound, Reading
from lib.policies.pixel_policy import PIXELS

SUITE, SEEDS, UNSEEN = "kitchen", list(range(10)), "composite_unseen"


def measure(scratch: Path) -> Iterator[Reading | str]:
    table = run_arms(scratch, SUITE, SEEDS)
    yield from judge_success(table, direct=0.85, worst_task=0.6, policy=0.55)
    yield from lines(by_task(table.assign(task=table["group"])))
    seen = table[(table["group"] != UNSEEN) & (table["condition"] == "policy")]
    yield Reading("seen tasks: the policy alone", seen["success"].mean(), PERCENT, (">=", 0.85))

    # A subgoal is for the controller, so the target is set where no fault of perception can hide its effect.
    yield from rewriting(scratch / "told", SUITE, target=(">", 0))

    yield real_time(scratch, "all tasks", 10, suite=SUITE)
    yield from judge_decisions(scratch, SUITE, "pack_identical_lunches")


def rewriting(out: Path, policy: str, **bounds: Bound) -> Iterator[Reading]:
    """A policy on the tasks that it never saw: alone, and under an operator that only rewrites."""
    unseen = [name for name, task in lib.get_suite(SUITE).tasks.items() if task.group == UNSEEN]
    study = {"suite": SUITE, "tasks": unseen, "seeds": SEEDS, "workers": 2, "progress": False}
    table = lib.run(**study, conditions="policy,hybrid", operator="rewriter", policy=policy, out=out)
    lib.require_scored(table)
    rates = table.groupby("condition")["success"].mean()
    name = f"unseen tasks, {'from pixels' if policy.endswith(PIXELS) else 'told the state'}"
    yield Reading(f"{name}: the policy alone", rates["policy"], PERCENT)
    yield Reading(f"{name}: rewriting alone", rates["hybrid"], PERCENT)
    yield Reading(f"{name}: gain of rewriting", 100 * (rates["hybrid"] - rates["policy"]), POINTS, **bounds)
    yield Reading(f"{name}: steps from the rewriter", table["operator_steps"].sum(), "{:.0f}", ("==", 0))
