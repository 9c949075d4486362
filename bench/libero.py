"""The `libero` suite beside LIBERO itself: verdicts on the same actions, speed, and the reference."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import lib
from bench.peers import require_leave_to_install
from bench.reading import Reading
from lib.episode.machine import Episode
from lib.episode.operators import Idle, Reference
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.sim.libero import CAMERAS, FULL_OFFSET_M, TRACKING
from lib.suites.libero import SUITE
from lib.suites.libero.controller import FULL_OFFSET
from lib.suites.libero.goals import Setting
from lib.suites.libero.install import Installation, export, install
from lib.suites.libero.tasks import TASKS, LiberoTask
from lib.suites.libero.world import LiberoWorld

STARTS = range(30, 40)  # the reference was developed on 0 to 9
# What is done to the reference's actions on the last five starts, before both simulators run them. The
# first five were used to match the depth of contacts.
KINDS = ("whole", "whole", "whole", "bent", "stopped")
PEER = Path(__file__).parent / "peers" / "libero_replay.py"

_AFTER_STEPS = 10  # a policy does not know when it has succeeded, so the actions go on
_BEND_STEPS, _BEND_M = 30, (0.02, 0.06)
_STOP_STEPS = (2, 8)
_FILMED_STEPS = 10
_PERCENT, _COUNT = "{:.1%}", "{:.0f}"


class LoggedWorld(LiberoWorld):
    """Keeps the action of every control step."""

    def __init__(self, task: LiberoTask, seed: int) -> None:
        super().__init__(task, seed)
        self.actions: list[np.ndarray] = []

    def hold(self, steps: int) -> Iterator[None]:
        for _ in super().hold(steps):
            self.actions.append(self.arm.last_action.copy())
            yield


@dataclass(frozen=True)
class Case:
    """A list of actions for one start."""

    task: LiberoTask
    start: int
    kind: str
    actions: np.ndarray


def play(task: LiberoTask, start: int, operator: str, moves: str = "single") -> tuple[bool, np.ndarray]:
    """Run "reference" or "idle" through Direct's tools. Return whether it succeeds, and its actions."""
    suite = replace(SUITE, make_world=LoggedWorld)
    episode = Episode(Setup(suite=suite, task=task, seed=start, condition="direct", moves=moves))
    player = Idle() if operator == "idle" else Reference(reference_for(SUITE), episode.world.truth)
    while not episode.progress.end:
        episode.give_call(player.answer(episode.packet()))
    return episode.world.outcome().success, np.array(episode.world.actions)


def altered(actions: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """Return the actions whole, bent aside by a few centimetres near the end, or stopped just short."""
    if kind == "stopped":
        actions = actions[: -rng.integers(*_STOP_STEPS, endpoint=True)]
        return np.vstack([actions, np.tile([0, 0, 0, 0, 0, 0, actions[-1, 6]], (_AFTER_STEPS, 1))])
    actions = np.vstack([actions, np.tile(actions[-1], (_AFTER_STEPS, 1))])
    if kind == "bent":
        angle_rad, size_m = rng.uniform(0, 2 * np.pi), rng.uniform(*_BEND_M)
        offset_m = size_m / (TRACKING * _BEND_STEPS) * np.array([np.cos(angle_rad), np.sin(angle_rad)])
        actions[-_BEND_STEPS - _AFTER_STEPS : -_AFTER_STEPS, :2] += offset_m
        actions[:, :2] = actions[:, :2].clip(-FULL_OFFSET_M, FULL_OFFSET_M)
    return actions


def run_ours(case: Case, cameras: bool) -> dict:
    """Run a case as a policy's actions, reading the state, and perhaps both cameras, after each step."""
    world, inputs = LiberoWorld(case.task, case.start), ("state", *CAMERAS * cameras)
    rng, success_step = np.random.default_rng(0), 0
    first = world.sense(inputs, rng)  # the first picture loads the textures
    started_s = time.process_time()
    for step, _ in enumerate(world.follow(case.actions), 1):
        state = world.sense(inputs, rng)["state"]
        success_step = success_step or step * world.outcome().success
    return {
        "success_step": success_step,
        "cpu_s": time.process_time() - started_s,
        "hand_m": state[:3],
        "pictures": [first[name] for name in inputs[1:]],
        "mechanisms": [goal.mechanism for goal in world.judge.goals if isinstance(goal, Setting)],
    }


def run_theirs(cases: list[Case], cameras: bool, scratch: Path, bare: bool) -> list[dict]:
    """Run the cases in LIBERO's own environment. A `bare` one is quicker, so it is no basis for a speed."""
    jobs = [
        {
            "set": case.task.group,
            "index": case.task.index,
            "start": case.start,
            "actions": np.column_stack(
                [case.actions[:, :6] / FULL_OFFSET, 1 - 2 * case.actions[:, 6]]
            ).tolist(),
        }
        for case in cases
    ]
    file = scratch / "answers.json"
    same_driver = {"LD_LIBRARY_PATH": f"{sys.prefix}/lib"}  # software renderers differ in speed by half
    Installation.last_used().run(
        PEER, {"jobs": jobs, "cameras": cameras, "bare": bare, "file": str(file)}, same_driver
    )
    return json.loads(file.read_text())


def side_by_side(cases: list[Case], cameras: bool, scratch: Path, bare: bool = False) -> pd.DataFrame:
    """Return a row for each case. The sets take turns, so that a change in load falls on both alike."""
    rows = []
    for task_set in dict.fromkeys(case.task.group for case in cases):
        chosen = [case for case in cases if case.task.group == task_set]
        for case, theirs in zip(chosen, run_theirs(chosen, cameras, scratch, bare), strict=True):
            ours = run_ours(case, cameras)
            rows.append(
                {
                    "task": case.task.name,
                    "start": case.start,
                    "kind": case.kind,
                    "steps": len(case.actions),
                    "drawer": any("cabinet" in name for name in ours["mechanisms"]),
                    "stove": any("stove" in name for name in ours["mechanisms"]),
                    "our_step": ours["success_step"],
                    "their_step": theirs["success_step"],
                    "our_s": ours["cpu_s"],
                    "their_s": theirs["cpu_s"],
                    "hand_gap_m": np.linalg.norm(ours["hand_m"] - theirs["hand_m"]),
                    "pixel_gap": np.abs(np.subtract(ours["pictures"], theirs["pictures"])).mean()
                    if cameras
                    else np.nan,
                }
            )
    return pd.DataFrame(rows)


def installation() -> Installation:
    """Return LIBERO as the user has installed it, or else install it if they allow that."""
    try:
        return Installation.last_used()
    except lib.UsageError:
        require_leave_to_install("LIBERO", "2 GB")
        return install("repack")


def measure(scratch: Path) -> Iterator[Reading | str]:
    export(installation(), TASKS, STARTS, workers=1)
    played = {(task, start): play(task, start, "reference") for task in TASKS for start in STARTS}
    yield from judge_reference(
        pd.DataFrame([(task.name, task.proven, success) for (task, _), (success, _) in played.items()])
    )
    in_sequences = [play(task, STARTS[0], "reference", "sequence")[0] for task in TASKS]
    yield Reading("the reference in sequences, one start a task", np.mean(in_sequences), _PERCENT)
    idle = sum(play(task, STARTS[0], "idle")[0] for task in TASKS)
    yield Reading("idle's successes, one start a task", idle, _COUNT, ("==", 0))

    rng = np.random.default_rng(0)
    cases = [
        Case(task, start, kind, altered(played[task, start][1], kind, rng))
        for task in TASKS
        for start, kind in zip(STARTS[-len(KINDS) :], KINDS, strict=True)
    ]
    yield from judge_verdicts(side_by_side(cases, False, scratch, bare=True))
    yield from judge_speed(side_by_side(cases[:: 5 * len(KINDS)], False, scratch), "no camera", least=3)
    filmed = [replace(case, actions=case.actions[:_FILMED_STEPS]) for case in cases[:: 10 * len(KINDS)]]
    table = side_by_side(filmed, True, scratch)
    yield from judge_speed(table, "both cameras at every step", least=None)
    yield Reading("mean difference between the first pictures, of 255", table["pixel_gap"].mean(), "{:.1f}")


def judge_reference(episodes: pd.DataFrame) -> Iterator[Reading | str]:
    """`episodes` has three columns: the task, whether it is marked as proven, and the success."""
    tasks = episodes.set_axis(["task", "proven", "rate"], axis=1).groupby("task", sort=False).mean()
    yield "Under 100%: " + ", ".join(f"{name} {rate:.0%}" for name, rate in tasks["rate"].items() if rate < 1)
    is_solved = tasks["rate"] >= 0.8
    yield Reading("the reference, over all episodes", tasks["rate"].mean(), _PERCENT)
    yield Reading("tasks that it solves on 80% of the starts", is_solved.sum(), _COUNT, (">=", 30))
    wrongly = (~is_solved & (tasks["proven"] == 1)).sum()
    yield Reading("other tasks that are not marked unproven", wrongly, _COUNT, ("==", 0))


def judge_verdicts(table: pd.DataFrame) -> Iterator[Reading | str]:
    ours, theirs = table["our_step"] > 0, table["their_step"] > 0
    groups = {kind: table["kind"] == kind for kind in KINDS} | {
        name: table[name] for name in ("drawer", "stove")
    }
    for name, rows in groups.items():
        agreed = (ours == theirs)[rows].sum()
        yield f"{name}: {rows.sum()} episodes, {theirs[rows].sum()} successes in LIBERO, {agreed} agree"
    for row in table[ours != theirs].itertuples():
        yield f"Only {'ours' if row.our_step else 'LIBERO'} succeeds: {row.task}, {row.start}, {row.kind}"
    name = f"the same verdict, in {len(table)} episodes"
    yield Reading(name, (ours == theirs).mean(), _PERCENT, (">=", 0.98))
    gaps = (table["our_step"] - table["their_step"])[ours & theirs].abs()
    yield Reading("where both succeed, at the same step", (gaps == 0).mean(), _PERCENT)
    yield Reading("where both succeed, within two steps", (gaps <= 2).mean(), _PERCENT)
    yield Reading(
        "median distance between the hands at the end", 1000 * table["hand_gap_m"].median(), "{:.2f} mm"
    )


def judge_speed(table: pd.DataFrame, name: str, least: float | None) -> Iterator[Reading]:
    ours, theirs = (table["steps"].sum() / table[column].sum() for column in ("our_s", "their_s"))
    yield Reading(f"{name}: LIBERO's steps a CPU second", theirs, "{:.1f}")
    yield Reading(f"{name}: ours", ours, "{:.1f}")
    yield Reading(f"{name}: ours over LIBERO's", ours / theirs, "{:.2f}x", least and (">=", least))
