"""How often `lib.diagnose` names the right failure, how often it names none, and how long it takes."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench import mistakes
from bench.reading import Reading
from lib.metrics.diagnoses import FAILURES

FIRST_SEED = 20  # the rules were written while looking at lower seeds
# By suite and policy. These are told the state, and so need no rendering.
POLICY_SEEDS = {
    ("single_arm", "single_arm_demos3"): "20-21",
    ("single_arm", "single_arm_half"): "20-21",
    ("bimanual", "bimanual"): "20-22",
    ("kitchen", "kitchen"): "20",
    ("dexterous", "dexterous"): "20-23",
    ("metaworld", "metaworld"): "20",
}
REFERENCE_SUITES = ("single_arm", "challenge", "bimanual", "dexterous")


def measure(scratch: Path) -> Iterator[Reading | str]:
    yield from built_failures(scratch / "built")
    yield from policies_failures(scratch / "policies")
    yield from false_alarms(scratch / "reference")


def built_failures(scratch: Path) -> Iterator[Reading | str]:
    played = pd.DataFrame(
        row for recipe in mistakes.RECIPES for row in mistakes.diagnosed(scratch, recipe, FIRST_SEED)
    )
    rows = played[played["built"] != ""]
    is_right = rows["failure"] == rows["built"]
    yield f"The mistake did not happen in {len(played) - len(rows)} of {len(played)} episodes."
    for row in rows[~is_right].itertuples():
        yield f"{row.built} in {row.task}, seed {row.seed}, was called {row.failure}: {row.diagnosis}"
    for name in FAILURES:
        own = is_right[rows["built"] == name]
        yield Reading(f"{name}: cases, of which {own.sum()} were named right", len(own), "{:.0f}", (">=", 10))
    yield Reading("built failures that got the right cause", is_right.mean(), "{:.1%}", (">=", 0.95))


def policies_failures(scratch: Path) -> Iterator[Reading | str]:
    failed = []
    for (suite, policy), seeds in POLICY_SEEDS.items():
        out = scratch / policy
        lib.run(suite=suite, policy=policy, conditions="policy", seeds=seeds, out=out, progress=False)
        started_s = time.process_time()
        table = lib.diagnose(out, progress=False)
        spent_s = time.process_time() - started_s
        failed.append(rows := table[~table["success"]])
        causes = ", ".join(f"{count} {name}" for name, count in rows["failure"].value_counts().items())
        yield f"{policy}: {len(rows)} of {len(table)} failed: {causes}"
        yield Reading(f"{policy}: CPU time for each failure", spent_s / max(1, len(rows)), "{:.1f} s")
    unexplained = ~pd.concat(failed)["failure"].isin(FAILURES)
    yield Reading("the policies' failures without a cause", unexplained.mean(), "{:.1%}", ("<", 0.1))


def false_alarms(scratch: Path) -> Iterator[str]:
    """Count the mistakes that are found in the reference's episodes, which should have few."""
    for suite in REFERENCE_SUITES:
        study = {"operator": "reference", "conditions": "direct", "seeds": [FIRST_SEED], "progress": False}
        lib.run(suite=suite, out=scratch / suite, **study)
        events = lib.events(scratch / suite, progress=False)
        found = events[events["event"].isin(FAILURES)]
        listed = "".join(f"; {row.event} in {row.task}" for row in found.itertuples())
        grasps = sum(events["event"] == "grasp")
        yield f"{suite}: {len(found)} mistakes beside the reference's {grasps} grasps{listed}"
