"""The single_arm policies by their training: on the tasks that `half` saw, and on those that it did not."""

from collections.abc import Iterator
from pathlib import Path

import lib
from bench.measures import PERCENT
from bench.reading import Reading
from lib.policies import shipped


def measure(scratch: Path) -> Iterator[Reading]:
    seen = shipped("single_arm_half").card.training["tasks"]
    names = [name for name in lib.get_suite("single_arm").policies if name.endswith("_pixels")]
    study = {"conditions": "policy", "seeds": range(10), "workers": 2, "progress": False}
    table = lib.sweep(vary={"policy": names}, **study, out=scratch / "alone")
    rates = table.groupby(["policy", table["task"].isin(seen)])["success"].mean()
    for (policy, is_seen), rate in rates.items():
        yield Reading(f"{policy} alone, {'shared' if is_seen else 'held-out'} tasks", rate, PERCENT)
    gap = rates["single_arm_pixels", True] - rates["single_arm_half_pixels", True]
    yield Reading("the half policy's shortfall on its own tasks", gap, PERCENT, ("<=", 0.05))

    unseen = {"tasks": [task for task in lib.tasks("single_arm") if task not in seen], "seeds": "0-2"}
    worst_usd = sum(
        lib.estimate(**unseen, policy=policy, conditions=paid, out=scratch / "none").usd
        for policy, paid in (("single_arm_pixels", "direct,hybrid"), ("single_arm_half_pixels", "hybrid"))
    )
    yield Reading("the notebook's design, every episode to its horizon", worst_usd, "${:.0f}", ("<", 250))
