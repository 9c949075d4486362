"""Ankle targets, measured by where MuJoCo has the feet."""

import numpy as np
import pytest

from lib.core.errors import Refusal
from lib.record.storage import fingerprint
from lib.sim.g1.footing import HIGHEST_SPREAD_M
from lib.sim.rotations import from_yaw
from tests.suites.household.test_household import act, make

BACK = {"left_ankle": [-0.5, 0.3], "right_ankle": [-0.5, 0.07]}


def feet_m(world):
    data = world.physics.data
    return np.array([data.body(f"{side}_ankle_roll_link").xpos[:2] for side in ("left", "right")])


def in_room_m(world, *points_m):
    return world.body.position_m[:2] + np.array(points_m) @ from_yaw(world.body.yaw_rad)[:2, :2].T


def arrive(world, **command):
    act(world, **command)
    for _ in range(60):
        if "left_ankle" not in world.observe()["commanded"]:
            return
        act(world)
    raise AssertionError("it steps for ever")


def test_the_feet_end_on_targets_that_are_in_the_frame_of_the_call():
    world = make("tabletop")
    arrive(world, **BACK)
    arrive(world, feet_heading=1.2)
    assert world.body.yaw_rad == pytest.approx(1.2, abs=0.15)
    wanted_m = in_room_m(world, left_m := [0.3, 0.25], right_m := [0.15, 0.0])
    act(world, left_ankle=left_m, right_ankle=right_m)
    commanded = world.observe()["commanded"]
    assert in_room_m(world, commanded["left_ankle"], commanded["right_ankle"]) == pytest.approx(
        wanted_m, abs=0.002
    )
    arrive(world)
    assert feet_m(world) == pytest.approx(wanted_m, abs=0.05)
    seen = world.observe()
    assert in_room_m(world, seen["left_ankle"], seen["right_ankle"]) == pytest.approx(
        feet_m(world), abs=0.002
    )


def test_a_null_ankle_keeps_its_place_and_the_measured_ankles_move_nothing():
    world = make("tabletop")
    start_m, seen = feet_m(world), world.observe()
    act(world, left_ankle=seen["left_ankle"], right_ankle=seen["right_ankle"], steps=25)
    assert feet_m(world) == pytest.approx(start_m, abs=0.002)
    arrive(world, left_ankle=np.add(seen["left_ankle"], (-0.14, 0)))
    assert feet_m(world) - start_m == pytest.approx(np.array([(-0.14, 0), (0, 0)]), abs=0.05)


def test_targets_and_velocities_replace_each_other():
    world = make("tabletop")
    act(world, turn=0.5)
    act(world, left_ankle=[-1.5, 0.12], right_ankle=[-1.5, -0.12], steps=30)
    assert world.observe()["commanded"]["turn"] == 0
    act(world, forward=0, steps=75)
    assert "left_ankle" not in world.observe()["commanded"]
    assert -0.6 < world.body.position_m[0] < -0.1
    assert not world.robot.legs.is_stepping


def test_a_state_that_is_saved_on_the_way_continues_identically():
    world, other = make("tabletop"), make("tabletop")
    act(world, **BACK, right_hand=[0.25, -0.2, 0.2], steps=30)
    other.restore(world.save())
    for each in (world, other):
        act(each, steps=100)
    assert fingerprint(world.save()) == fingerprint(other.save())


def test_it_gives_up_on_targets_under_the_table():
    world = make("xmove_pick")
    arrive(world, left_ankle=[0.7, 0.12], right_ankle=[0.7, -0.12])
    assert not world.body.has_fallen
    assert world.body.position_m[0] < 0.3


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"left_ankle": [0, -0.1], "right_ankle": [0, 0.1]}, "-0.2 m to the left of the right"),
        ({"left_ankle": [0, 0.4], "right_ankle": [0, -0.4]}, f"to {HIGHEST_SPREAD_M[1]} m"),
        ({"left_ankle": [0.5, 0.1], "right_ankle": [0, -0.1]}, "0.5 m ahead of the right"),
        (BACK | {"feet_heading": 3}, "as the feet then point"),
        ({"left_ankle": [1e299, 0.1], "right_ankle": [1e299, -0.1]}, "the limit is 2 m"),
        (BACK | {"forward": 0.3}, "give velocities or targets"),
        ({"left_fingers": [0, 0, 0, -0.1, 0, 0, 0]}, "index_0 of left_fingers is -0.1"),
        ({"left_fingers": [0] * 7, "left_grip": 1}, "leave the other null"),
    ],
)
def test_an_impossible_command_is_refused_with_its_cause(world, command, cause):
    before = fingerprint(world.save())
    with pytest.raises(Refusal, match=cause):
        act(world, **command, bow=0.3)
    assert fingerprint(world.save()) == before


@pytest.fixture(scope="module")
def world():
    return make("tabletop")
