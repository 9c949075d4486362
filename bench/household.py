"""The household suite: success, the hold check, the floor, how well hands and feet arrive, speed and cost."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import lib
from bench.measures import FIRST_SEED, PERCENT, judge_decisions, real_time
from bench.reading import Reading
from lib import metrics
from lib.experts.household import next_move
from lib.sim.g1.footing import HIGHEST_SPREAD_M, LOWEST_SPREAD_M, Footprints
from lib.suites.household import HouseholdTask, Piece, box, cylinder, room
from lib.suites.household.world import HouseholdWorld

SUITE, SEEDS = "household", list(range(FIRST_SEED, FIRST_SEED + 10))

LOADS_KG = (0.35, 1.0, 1.5, 2.0)  # the tasks' objects weigh 0.2 to 0.35
STANCES = 40

_COUNT, _MM = "{:.0f}", "{:.0f} mm"
_CARRIED_M = (0.3, -0.18, 0.2)


def measure(scratch: Path) -> Iterator[Reading | str]:
    study = {"suite": SUITE, "seeds": SEEDS, "progress": False}
    reference, idle = (lib.run(**study, operator=name, out=scratch / name) for name in ("reference", "idle"))
    for table in (reference, idle):
        lib.require_scored(table)
    by_task = metrics.hold_check(reference, by="task").set_index("task")[["successes", "held", "falls"]]
    by_task["idle"] = idle.groupby("task")["success"].sum()
    by_task[["steps", "decisions"]] = reference.groupby("task")[["steps", "decisions"]].mean()
    yield from by_task.to_string(float_format=_COUNT.format).splitlines()
    yield Reading("reference, successes of 60", by_task["successes"].sum(), _COUNT, (">=", 54))
    yield Reading("reference, worst task, of 10", by_task["successes"].min(), _COUNT, (">=", 7))
    yield Reading("reference, successes that held", by_task["held"].sum(), _COUNT)
    yield Reading("idle", idle["success"].mean(), PERCENT, ("==", 0))
    with patch.object(room, "TIMESTEP_S", room.TIMESTEP_S / 2):
        halved = lib.run(**study | {"seeds": SEEDS[:5]}, out=scratch / "half")
    yield Reading("reference at half the time step", halved["success"].mean(), PERCENT, (">=", 0.9))
    yield from loaded_hand()
    yield from ankles()
    yield real_time(scratch, "the six tasks", 5, suite=SUITE, seeds=[0], conditions="hybrid")
    yield from judge_decisions(scratch, SUITE, "tabletop")


def loaded_hand() -> Iterator[Reading | str]:
    """The reference picks up a jar. The robot holds it out, and then walks back, sideways and ahead."""
    for mass_kg in LOADS_KG:
        jar = cylinder("jar", "object", (0.37, -0.15, 0.81), 0.03, 0.14)
        bench = box("bench", "support", (0.6, 0, 0.72), (0.6, 1.2, 0.04))
        world = _world_with(bench, replace(jar, prop=replace(jar.prop, mass_kg=mass_kg)))
        while not world.outcome().end and world.physics.data.time < 20:
            _misses_mm(world, **next_move(world.truth())[1])
        upright = {"pelvis_height": 0.76, "bow": 0, "right_orientation": (1, 0, 0, 0)}
        _misses_mm(world, steps=75, right_hand=_CARRIED_M, **upright)
        standing_mm = _misses_mm(world, steps=50)
        walking_mm = [
            miss_mm
            for forward, left in ((-0.5, 0), (0, 0.3), (0.4, 0), (0, 0))
            for miss_mm in _misses_mm(world, steps=100 if forward or left else 50, forward=forward, left=left)
        ]
        if set(world.judge.touches()) != {"right"}:
            yield f"The hand does not keep hold of {mass_kg:g} kg."
            continue
        yield Reading(f"hand with {mass_kg:g} kg, standing, worst", max(standing_mm), _MM, ("<", 30))
        yield Reading(f"hand with {mass_kg:g} kg, walking, mean", np.mean(walking_mm), _MM, ("<", 30))
        yield Reading(f"hand with {mass_kg:g} kg, walking, worst", max(walking_mm), _MM)


def ankles() -> Iterator[Reading]:
    """Random places within 0.7 m and turns within 1 rad, in the usual stance and in any that is allowed."""
    rng = np.random.default_rng(7)
    world = _world_with(cylinder("jar", "object", (2, 2, 0.07), 0.03, 0.14))
    start = world.save()
    for name, is_usual in (("usual stance", True), ("any stance", False)):
        misses_mm, seconds = [], []
        for _ in range(STANCES):
            world.restore(start)
            spread_m = rng.uniform(LOWEST_SPREAD_M, HIGHEST_SPREAD_M)
            place = rng.uniform(-0.5, 0.5, 2), rng.uniform(-1, 1)
            target = Footprints.around(*place) if is_usual else Footprints.around(*place, spread_m)
            world.robot.step_to(target)
            while world.robot.footing.target:
                next(world.hold(1))
            misses_mm.append(1000 * target.miss_m(Footprints.measured(world.body)))
            seconds.append(world.physics.data.time)
        yield Reading(f"further ankle, {name}, median", np.median(misses_mm), _MM)
        yield Reading(f"further ankle, {name}, worst", max(misses_mm), _MM, ("<", 150))
        yield Reading(f"time to arrive, {name}, median", np.median(seconds), "{:.1f} s")


def _world_with(*pieces: Piece) -> HouseholdWorld:
    task = HouseholdTask(name="jar", instruction="", goal="lift", stage=lambda *_: pieces, horizon_steps=1000)
    return HouseholdWorld(task, 0)


def _misses_mm(world: HouseholdWorld, **command: Any) -> list[float]:
    """Run a command, and return the right hand's distance from its target at each step."""
    robot, hand_m = world.robot, world.physics.data.site("right_hand").xpos
    return [
        1000 * float(np.linalg.norm(robot.in_heading_frame(hand_m) - robot.hand_target_m("right")))
        for _ in world.move("whole_body", command)
    ]
