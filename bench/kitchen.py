"""The kitchen: success on seeds that nothing was tuned or trained on, rewriting, speed and cost."""

from collections.abc import Iterator
from pathlib import Path

import lib
from bench.measures import PERCENT, POINTS, judge_decisions, judge_success, real_time, run_arms
from bench.reading import Reading

SUITE, SEEDS = "kitchen", list(range(10))


def measure(scratch: Path) -> Iterator[Reading | str]:
    table = run_arms(scratch, SUITE, SEEDS)
    yield from judge_success(table, direct=0.85, worst_task=0.6, policy=0.55)
    seen = table[(table["group"] != "composite_unseen") & (table["condition"] == "policy")]
    yield Reading("seen tasks: the policy alone", seen["success"].mean(), PERCENT, (">=", 0.85))

    alone = table[(table["group"] == "composite_unseen") & (table["condition"] == "policy")]
    study = {"suite": SUITE, "tasks": list(alone["task"].unique()), "seeds": SEEDS, "conditions": "hybrid"}
    told = lib.run(**study, operator="rewriter", workers=2, progress=False, out=scratch / "rewriter")
    lib.require_scored(told)
    gain = 100 * (told["success"].mean() - alone["success"].mean())
    yield Reading("unseen tasks: the policy alone", alone["success"].mean(), PERCENT)
    yield Reading("unseen tasks: rewriting alone", told["success"].mean(), PERCENT)
    yield Reading("unseen tasks: gain of rewriting", gain, POINTS, (">", 0))
    yield Reading("unseen tasks: steps from the rewriter", told["operator_steps"].sum(), "{:.0f}", ("==", 0))

    yield real_time(scratch, "all tasks", 10, suite=SUITE)
    yield from judge_decisions(scratch, SUITE, "pack_identical_lunches")
