"""The door's latch and the bookshelves, moved by hand with the robot out of the way."""

import mujoco
import numpy as np
import pytest

from lib.suites.humanoid import SUITE
from lib.suites.humanoid.scene import build
from tests.suites.humanoid.posing import Posed

DOOR_NM_RAD, LEVER_NM_RAD = 50, 2


@pytest.fixture(scope="module")
def door_alone():
    spec = build(SUITE.tasks["door"], np.random.default_rng(0)).spec
    for element in (*spec.lights, spec.body("pelvis")):
        spec.delete(element)
    return spec.compile()


def held(data, seconds, door_nm, lever_nm):
    data.qfrc_applied = door_nm, lever_nm
    mujoco.mj_step(data.model, data, round(seconds / data.model.opt.timestep))
    return data.joint("door").qpos[0]


@pytest.mark.parametrize("door_rad", [0.05, 0.1, 0.15, 0.2, 0.23])
def test_a_door_let_go_with_its_bolt_in_the_jamb_springs_shut_and_latches(door_alone, door_rad):
    data = mujoco.MjData(door_alone)
    data.qpos = door_rad, 0.93
    assert held(data, 0.5, DOOR_NM_RAD * door_rad, 0) == pytest.approx(door_rad, abs=0.02)
    assert held(data, 3, 0, 0) < 0.01
    assert held(data, 1, 60, 0) < 0.03


@pytest.mark.parametrize("lever_rad", [0.7, 0.75, 0.84, 0.93])
def test_an_unlatched_door_resists_with_its_spring_alone(door_alone, lever_rad):
    data = mujoco.MjData(door_alone)
    data.qpos[1] = lever_rad
    for door_nm in np.linspace(0, 10, 20):
        held(data, 0.3, door_nm, LEVER_NM_RAD * lever_rad)
    assert held(data, 3, 10, LEVER_NM_RAD * lever_rad) == pytest.approx(10 / DOOR_NM_RAD, abs=0.03)


@pytest.mark.parametrize(("lever_rad", "door_nm"), [(0, 200), (0.3, 100), (0.5, 60)])
def test_the_latch_holds_unless_the_lever_is_pressed(door_alone, lever_rad, door_nm):
    data = mujoco.MjData(door_alone)
    data.qpos[1] = lever_rad
    assert held(data, 3, door_nm, LEVER_NM_RAD * lever_rad) < 0.03


@pytest.mark.parametrize("task", ["bookshelf_simple", "bookshelf_hard"])
def test_an_object_can_be_carried_level_into_its_shelf_but_not_dropped(task):
    scene = Posed(task)
    for stage, goal in enumerate(scene.world.observe()["goals"]):
        name, goal_m = goal.removesuffix("_goal"), scene.place(goal)
        scene.put(name, (0.4, 0.6, 0.1))
        assert scene.judged()[1] == "drop"
        scene.put(name, (0.5, goal_m[1], goal_m[2] + 0.005))
        assert scene.judged()[1] is None
        scene.put(name, goal_m)
        assert scene.judged()[1] == ("complete" if stage == 4 else None)
