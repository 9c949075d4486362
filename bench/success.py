"""Scripts and the policy on every single_arm task, on seeds that nothing was tuned or trained on."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.reading import Reading

SEEDS = range(20)
PERCENT = "{:.1%}"


def measure(scratch: Path) -> Iterator[Reading | str]:
    study = {"suite": "single_arm", "seeds": list(SEEDS), "workers": 2, "progress": False}
    reference = lib.run(**study, operator="reference", out=scratch / "reference")
    idle = lib.run(**study, operator="idle", conditions="direct", out=scratch / "idle")
    yield from judge(pd.concat([reference, idle], ignore_index=True))


def judge(table: pd.DataFrame) -> Iterator[Reading | str]:
    lib.require_scored(table)
    arm = table["condition"].mask(table["operator"] == "idle", "idle")
    solved, hybrid = table["success"].astype(float), table[arm == "hybrid"]
    overall = solved.groupby(arm).mean()
    by_task = (
        solved.groupby([table["task"], arm], sort=False)
        .mean()
        .unstack()[["direct", "idle", "policy", "hybrid"]]
    )
    steps = hybrid.groupby("task")[["operator_steps", "steps"]].sum()
    by_task["operator's steps"] = steps["operator_steps"] / steps["steps"]
    yield from (
        by_task.rename_axis(index=None, columns=None).to_string(float_format="{:.0%}".format).splitlines()
    )

    gain = round(100 * (overall["hybrid"] - overall["policy"]), 9)
    share = steps["operator_steps"].sum() / steps["steps"].sum()
    yield Reading("reference Direct", overall["direct"], PERCENT, (">=", 0.95))
    yield Reading("reference Direct, worst task", by_task["direct"].min(), PERCENT, (">=", 0.8))
    yield Reading("idle", overall["idle"], PERCENT, ("==", 0))
    yield Reading("the policy alone", overall["policy"], PERCENT, (">=", 0.3), aim=("<", 0.75))
    yield Reading("reference Hybrid", overall["hybrid"], PERCENT)
    yield Reading("reference Hybrid, gain on the policy", gain, "{:.1f} points", (">=", 20))
    yield Reading("reference Hybrid, steps from the operator", share, PERCENT, ("<", 0.4))
