"""The humanoid suite: returns, the floor, half the time step, the gait clock, speed and cost."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import lib
from bench.measures import FIRST_SEED, judge_decisions, real_time
from bench.reading import Reading
from lib import metrics
from lib.experts.humanoid import CLOCK_SCRIPTS
from lib.suites.humanoid import scene

# The reference was mended after it had failed on FIRST_SEED and the next few, so these are later ones.
SUITE, SEEDS = "humanoid", list(range(FIRST_SEED + 20, FIRST_SEED + 30))
# The paper's Astra on the real HumanoidBench. It is a rough yardstick for our controller, and no comparison.
YARDSTICK = {"walk": 848.7, "run": 642.1, "crawl": 971.9, "stair": 272.5, "push": 877.3, "basketball": 24.0}

_COUNT = "{:.0f}"


def measure(scratch: Path) -> Iterator[Reading | str]:
    def run(name: str, **keywords: object) -> pd.DataFrame:
        table = lib.run(
            **{"suite": SUITE, "seeds": SEEDS, "progress": False, "out": scratch / name} | keywords
        )
        lib.require_scored(table)
        return table

    reference = run("reference").groupby("task")
    returns = pd.DataFrame(
        {
            "threshold": reference["threshold"].first(),
            "reference": reference["return"].mean(),
            "successes": reference["success"].sum(),
            "falls": reference["fell"].sum(),
            "idle": run("idle", operator="idle", seeds=SEEDS[:2]).groupby("task")["return"].mean(),
        }
    ).loc[lib.tasks(SUITE)]
    is_proven = (returns["reference"] >= returns["threshold"]) & (returns["idle"] < returns["threshold"])
    proven = list(returns.index[is_proven])
    with patch.object(scene, "TIMESTEP_S", scene.TIMESTEP_S / 2):
        returns["half step"] = run("half", tasks=proven, seeds=SEEDS[:3]).groupby("task")["return"].mean()
    yield from returns.to_string(float_format=_COUNT.format, na_rep="").splitlines()
    yield Reading(
        "thresholds that the reference reaches and idle misses", len(proven), _COUNT, (">=", 14), (">=", 18)
    )
    yield Reading(
        "of those, lost at half the time step",
        (returns["half step"] < returns["threshold"]).sum(),
        _COUNT,
        ("==", 0),
    )
    wrong = is_proven != reference["proven"].all()[returns.index]
    yield Reading("tasks wrongly declared proven or unproven", wrong.sum(), _COUNT, ("==", 0))
    passed = sum(returns["reference"][task] > least for task, least in YARDSTICK.items())
    yield Reading("tasks above the yardstick", passed, _COUNT, aim=("==", len(YARDSTICK)))
    run("replayed", tasks=proven, seeds=SEEDS[:1])
    verified = lib.verify(scratch / "replayed")["verified"]
    yield Reading("episodes that the torques alone reproduce", verified.mean(), "{:.0%}", ("==", 1))

    sweep = [run(name, tasks="walk", operator=name) for name in CLOCK_SCRIPTS]
    yield from metrics.gait_sweep(pd.concat(sweep)).round(2).to_string(index=False).splitlines()
    yield real_time(
        scratch, "walk, push and cabinet", 10, suite=SUITE, tasks="walk,push,cabinet", conditions="hybrid"
    )
    yield from judge_decisions(scratch, SUITE, "bookshelf_simple")
