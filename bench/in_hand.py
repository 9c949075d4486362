"""The in-hand suite on unseen grasps: its measures, the same at half the timestep, its contacts and speed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lib
from bench.measures import PERCENT, real_time, run_arms
from bench.reading import Reading
from lib import metrics
from lib.episode.machine import Episode, Propose
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.suites.in_hand import SUITE, InHandTask
from lib.suites.in_hand.policy import shipped
from lib.suites.in_hand.robot import TIPS
from lib.suites.in_hand.world import PartContact, read_contacts

SEEDS, PAPER_SEEDS = range(20), range(5)
AIMS = {  # the paper's RL results, on another hand and other objects
    "cylinder_rotation": ("at_goal", 0.77),
    "cuboid_rotation": ("at_goal", 0.64),
    "translation": ("success", 0.8),
    "translation_rotation": ("success", 1.0),
}


def measure(scratch: Path) -> Iterator[Reading | str]:
    table = run_arms(scratch, SUITE.name, SEEDS, workers=1)
    lib.require_scored(table)
    yield from _lines(metrics.rotation(table))
    traces = lib.traces(scratch / "reference", [name for name in AIMS if name.startswith("translation")])
    yield from _lines(metrics.endpoints(table, traces))
    policy, by_operator = table[table["condition"] == "policy"], table.groupby("operator")["success"]
    yield from _judge(policy[policy["seed"].isin(PAPER_SEEDS)], "policy, seeds 0-4")
    yield from _judge(policy, "policy, seeds 0-19")
    rates = table[table["operator"] == "reference"].groupby("task")["success"].mean()
    yield Reading("reference Direct, worst task", rates.min(), PERCENT, (">=", 0.6))
    yield Reading("idle", by_operator.mean()["idle"], PERCENT, ("==", 0))

    halved = [replace(task, timestep_s=task.timestep_s / 2) for task in SUITE.tasks.values()]
    yield from _judge(
        pd.DataFrame(_play(task, seed, "policy") for task in halved for seed in SEEDS), "half step"
    )
    direct = pd.DataFrame(_play(task, seed, "direct") for task in halved for seed in PAPER_SEEDS)
    worst = direct.groupby("task")["success"].mean().min()
    yield Reading("half step: reference Direct, worst task, seeds 0-4", worst, PERCENT, (">=", 0.6))

    contacts = pd.DataFrame({name: _contacts(task) for name, task in SUITE.tasks.items()}).T
    yield from contacts.round(2).to_string().splitlines()
    yield Reading("deepest contact", contacts["max_mm"].max(), "{:.1f} mm", ("<", 4))
    yield Reading("greatest force of one part", contacts["max_n"].max(), "{:.0f} N", ("<", 40))
    yield Reading(
        "steps on more than fingertips", contacts["not_only_tips_share"].max(), PERCENT, ("<", 0.05)
    )
    for condition in SUITE.conditions:
        yield real_time(scratch, condition, 5, suite=SUITE.name, conditions=condition, seeds=[0], workers=1)


def _lines(result: pd.DataFrame) -> list[str]:
    return metrics.show(result.drop(columns="suite")).cells.to_string(index=False).splitlines()


def _judge(table: pd.DataFrame, label: str) -> Iterator[Reading]:
    for task, (column, aim) in AIMS.items():
        rows = table[table["task"] == task]
        value = np.average(rows[column].astype(float), weights=rows["steps"] if column == "at_goal" else None)
        yield Reading(f"{label}: {task}, {column}", value, PERCENT, aim=(">=", aim))
    drops = (table["end"] == "drop").groupby(table["task"]).mean().max()
    yield Reading(f"{label}: drops, worst task", drops, PERCENT, ("<=", 0.2))


def _play(task: InHandTask, seed: int, condition: str, felt: list[Any] | None = None) -> dict[str, Any]:
    """An episode's row, with no record. `felt` gets the contacts of every step."""
    episode = Episode(Setup(suite=SUITE, task=task, seed=seed, condition=condition, policy=shipped().spec))
    if felt is not None:
        physics = episode.world.physics
        episode.on_step = lambda source: felt.append(read_contacts(physics.model, physics.data))
    while need := episode.need():
        if isinstance(need, Propose):
            episode.give_proposal(shipped().propose(need.observation, need.instruction))
        else:
            episode.give_call(reference_for(SUITE)(episode.world.truth(), need))
    return {"task": task.name, "steps": episode.progress.step, **episode.ending()}


def _contacts(task: InHandTask) -> dict[str, float]:
    """Under the policy. Fingers that walk let go and touch again; an exploit shows as depth or force."""
    episodes: list[list[dict[str, PartContact]]] = [[] for _ in PAPER_SEEDS]
    for seed, felt in zip(PAPER_SEEDS, episodes, strict=True):
        _play(task, seed, "policy", felt)
    steps = [step for felt in episodes for step in felt]
    depths_mm = [1000 * touch.depth_m for step in steps for touch in step.values()]
    forces_n = [np.linalg.norm(touch.force_n) for step in steps for touch in step.values()]
    landings = sum(
        len(_fingers(after) - _fingers(before)) for felt in episodes for before, after in pairwise(felt)
    )
    return {
        "median_mm": np.median(depths_mm),
        "p99_mm": np.percentile(depths_mm, 99),
        "max_mm": max(depths_mm),
        "median_n": np.median(forces_n),
        "max_n": max(forces_n),
        "fingers_touching": np.mean([len(_fingers(step)) for step in steps]),
        "landings_a_second": landings / len(steps) * SUITE.control_hz,
        "not_only_tips_share": np.mean([bool(set(step) - TIPS) for step in steps]),
        "untouched_share": np.mean([not step for step in steps]),
    }


def _fingers(step: dict[str, PartContact]) -> set[str]:
    return {part.partition("_")[0] for part in step} - {"palm"}
