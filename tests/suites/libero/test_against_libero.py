"""The judge and the controller, with LIBERO itself as the independent answer."""

import json
from pathlib import Path

import numpy as np
import pytest

from bench import libero as bench
from lib.core.errors import UsageError
from lib.suites.libero import SUITE
from lib.suites.libero.goals import LiberoJudge, Placement, read_goals
from lib.suites.libero.install import Installation
from lib.suites.libero.world import LiberoWorld

TASK = SUITE.tasks["goal_0"]  # its scene has every kind of goal
GOALS = (
    "On akita_black_bowl_1 plate_1",
    "On akita_black_bowl_1 flat_stove_1_cook_region",
    "On wine_bottle_1 wooden_cabinet_1_top_side",
    "On wine_bottle_1 wine_rack_1_top_region",
    "On plate_1 main_table_stove_front_region",
    "In akita_black_bowl_1 wooden_cabinet_1_top_region",
    "Open wooden_cabinet_1_middle_region",
    "Close wooden_cabinet_1_middle_region",
    "Turnon flat_stove_1",
    "Turnoff flat_stove_1",
)
TRIALS = 150


def bddl(*goals):
    return f"(define (problem made_up) (:goal (And {' '.join(f'({goal})' for goal in goals)})))"


def scatter(world, goal, rng):
    """Put what a goal is about at random, on either side of where the goal begins to hold."""
    scene, data = world.scene, world.physics.data
    if isinstance(goal, Placement):
        zone, address = goal.zone(scene), scene.model.body(goal.item).jntadr[0]
        offset_m = zone.rotation @ (rng.uniform(-1.3, 1.3, 3) * zone.half_size_m)
        data.joint(address).qpos[:3] = zone.centre_m + offset_m
    else:
        scene.mechanisms[goal.mechanism].position[0] = goal.limit(scene)[0] + rng.normal(0, 0.004)
    world.physics.refresh()


def test_the_state_and_every_kind_of_goal_are_as_libero_has_them(tmp_path):
    world, rng = LiberoWorld(TASK, 0), np.random.default_rng(0)
    start, model, questions, ours = world.save(), world.physics.model, [], []
    for words in GOALS:
        (goal,) = read_goals(bddl(words), world.scene)
        for _ in range(TRIALS):
            world.restore(start)
            scatter(world, goal, rng)
            qpos = world.physics.data.qpos.copy()
            for address in model.jnt_qposadr[model.jnt_type == 0]:
                qpos[address : address + 3] += TASK.exported(0)["origin_m"]
            questions.append((words.lower().split(), qpos.tolist()))
            ours.append(goal.holds(world.scene))

    file = tmp_path / "verdicts.json"
    request = {"questions": questions, "file": str(file)}
    Installation.last_used().run(Path(__file__).with_name("own_judge.py"), request)
    state, verdicts = json.loads(file.read_text())
    world.restore(start)
    assert world.sense(("state",), rng)["state"] == pytest.approx(state, abs=1e-3)
    theirs = np.reshape(verdicts, (-1, TRIALS))
    for words, our, their in zip(GOALS, np.reshape(ours, theirs.shape), theirs, strict=True):
        assert 3 <= their.sum() <= TRIALS - 3, words
        assert (our == their).all(), words


def test_the_same_actions_open_a_drawer_and_land_a_slipping_bowl_at_the_same_step_in_both(tmp_path):
    rng, cases, steps = np.random.default_rng(0), [], []
    for name, kind in (("goal_0", "whole"), ("goal_0", "stopped"), ("spatial_0", "whole")):
        _, actions = bench.play(SUITE.tasks[name], 0, "reference")
        cases.append(bench.Case(SUITE.tasks[name], 0, kind, bench.altered(actions, kind, rng)))
        steps.append(len(actions) if kind == "whole" else 0)
    table = bench.side_by_side(cases, False, tmp_path, bare=True)
    assert list(table["our_step"]) == steps
    assert list(table["their_step"]) == pytest.approx(steps, abs=1)
    assert table["hand_gap_m"].max() < 0.003


def test_all_goals_must_hold_at_once():
    world = LiberoWorld(TASK, 0)
    judge = LiberoJudge(bddl("Turnon flat_stove_1", "Open wooden_cabinet_1_top_region"), world.scene)
    knob, drawer = (world.scene.mechanisms[goal.mechanism].position for goal in judge.goals)
    for knob[0], drawer[0], is_done in ((1, 0, False), (0, -0.15, False), (1, -0.15, True)):
        judge.update()
        assert judge.outcome().success == is_done


@pytest.mark.parametrize(
    "goal", ["Up plate_1", "On plate_1 shelf_1", "Open flat_stove_1", "In plate_1 plate_1"]
)
def test_a_goal_that_cannot_be_judged_is_refused(goal):
    scene = LiberoWorld(TASK, 0).scene
    with pytest.raises(UsageError, match="cannot judge"):
        read_goals(bddl(goal), scene)
