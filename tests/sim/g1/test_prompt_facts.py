"""What the prompts and refusals say of the G1 is true of the simulator."""

import json
import re

import numpy as np
import pytest

from lib.core.errors import Refusal
from lib.sim.g1 import fingers
from lib.sim.g1.interface import HAND_FACTS
from lib.sim.g1.robot import on_open_ground
from lib.sim.g1.stance import settled_stance
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import WholeBody


def standing():
    physics, body = on_open_ground(hands=True)
    robot = WholeBody(body)
    settled_stance().take(robot, (0, 0, 0), 0)
    physics.refresh()

    def run(steps, **command):
        robot.command(command)
        for _ in range(steps):
            robot.drive()
            physics.step()
        return body.position_m[:2].copy()

    return robot, run


@pytest.mark.parametrize(
    ("name", "asked", "given"), [("forward", 0.8, 0.8), ("left", 1, 0.7), ("turn", 1, 1)]
)
def test_it_keeps_to_a_velocity_and_then_stops(name, asked, given):
    robot, run = standing()
    run(60, **{name: asked})
    before = np.append(run(0), robot.body.yaw_rad)
    after = np.append(run(100), robot.body.yaw_rad)
    assert (after - before) / 2 == pytest.approx(given * (np.array([*STAND]) == name), abs=0.08)
    run(round(50 * (given / 2 + 2 / 3)) + 2, **STAND)  # the slowing, and two steps at the usual clock
    assert not robot.legs.is_stepping
    assert np.linalg.norm(run(25) - run(25)) < 0.02


def test_it_steps_when_pushed():
    robot, run = standing()
    robot.body.root_qvel[0] = 0.7
    run(10)
    assert robot.legs.is_stepping
    run(90)
    assert not robot.body.has_fallen


def test_bending_and_reaching_move_the_pelvis_back():
    _, run = standing()
    ahead = {"right_hand": (0.5, -0.15, 0.05), "left_hand": (0.5, 0.15, 0.05)}
    assert -0.11 < run(100, bow=0.5, **ahead)[0] < -0.03


def test_a_hand_holds_its_place_under_a_load_standing_and_walking_and_when_it_is_gone():
    robot, run = standing()
    data, target_m = robot.body.data, (0.3, -0.18, 0.15)

    def miss_m(steps, **command):
        run(steps, **command)
        return np.linalg.norm(robot.in_heading_frame(data.site("right_hand").xpos) - target_m)

    run(30, right_hand=target_m, right_orientation=(1, 0, 0, 0))
    data.body("right_wrist_yaw_link").xfrc_applied[2] = -1.5 * 9.81
    assert miss_m(60) < 0.01
    assert np.mean([miss_m(1, forward=0.5) for _ in range(80)]) < 0.03
    data.xfrc_applied[:] = 0
    assert miss_m(80, forward=0) < 0.01


@pytest.mark.parametrize("side", ["left", "right"])
def test_each_finger_joint_moves_its_own_finger_the_way_that_the_prompt_says(side):
    robot, run = standing()
    data, inwards = robot.body.data, -1 if side == "left" else 1

    def tips_m(angles_rad):
        """The middles of the thumb's, the index finger's and the middle finger's last links."""
        run(15, **{f"{side}_fingers": angles_rad})
        hand = data.site(f"{side}_hand")
        links = [data.body(f"{side}_hand_{name}_link").xipos for name in ("thumb_2", "index_1", "middle_1")]
        return (links - hand.xpos) @ hand.xmat.reshape(3, 3) * (1, inwards, 1)

    run(25, **{f"{side}_hand": (0.3, -0.2 * inwards, 0.15)})
    straight_m = tips_m(np.zeros(7))
    assert straight_m[1, 2] > straight_m[2, 2] + 0.04, "the index finger is the upper one"
    # The joint, its angle, the finger that moves, and along which of ahead, inwards and up.
    cases = [(1, -1, 0, 0), (2, -1, 0, 0), (3, 1, 1, 1), (4, 1, 1, 1), (5, 1, 2, 1), (6, 1, 2, 1)]
    for joint, angle_rad, finger, axis in cases:
        moved_m = tips_m(angle_rad * np.eye(7)[joint]) - straight_m
        assert moved_m[finger, axis] > 0.01
        assert np.abs(np.delete(moved_m, finger, 0)).max() < 0.003
        assert robot.fingers_rad(side) == pytest.approx(angle_rad * np.eye(7)[joint], abs=0.06)
    assert tips_m([0.8, -0.8, 0, 0, 0, 0, 0])[0, 2] < straight_m[0, 2] - 0.02


def test_the_prompt_gives_the_fingers_ranges_and_grips():
    numbers = [float(each) for each in re.findall(r"-?[\d.]*\d", HAND_FACTS.split("seven angles")[1])]
    (low_rad, high_rad), model = fingers.LIMITS_RAD, standing()[0].body.model
    assert numbers[:9] == [low_rad[0], *fingers.LIMITS_RAD.T[1:5].flat]
    assert numbers[9:] == [1, *fingers.angles_rad(1).round(6), 0, *fingers.angles_rad(0)]
    ranges_rad = np.array([model.joint(f"right_hand_{name}_joint").range for name in fingers.NAMES]).T
    assert ranges_rad == pytest.approx(np.array([low_rad, high_rad]), abs=0.01)


def test_the_hand_has_the_shape_that_the_prompt_gives():
    robot, run = standing()
    model, data = robot.body.model, robot.body.data

    def corners_m(*links):
        hand, points = data.site("right_hand"), []
        for geom in np.flatnonzero(model.geom_contype):
            if model.body(model.geom_bodyid[geom]).name in [f"right_hand_{link}_link" for link in links]:
                mesh = model.geom_dataid[geom]
                vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
                points.append(vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
        local_m = (np.vstack(points) - hand.xpos) @ hand.xmat.reshape(3, 3)
        return local_m.min(axis=0), local_m.max(axis=0)

    fingers = ("index_0", "index_1", "middle_0", "middle_1")
    low_m, high_m = corners_m(*fingers)
    assert (low_m[0], high_m[0], high_m[2] - low_m[2]) == pytest.approx((0, 0.1, 0.09), abs=0.01)
    low_m, high_m = corners_m("thumb_0", "thumb_2")
    assert (low_m[0], high_m[0], high_m[1]) == pytest.approx((-0.12, -0.05, 0.09), abs=0.01)
    run(40, right_grip=0, right_hand=(0.3, -0.2, 0.15))
    assert corners_m(*fingers, "thumb_2")[1][:2] == pytest.approx((0.03, 0.07), abs=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_a_refusal_names_a_near_point_that_is_allowed(seed):
    rng, (robot, _) = np.random.default_rng(seed), standing()
    way = rng.uniform((0.2, -1, -1), 1)
    wanted_m = (0, -0.14, 0.29) + (apart_m := rng.uniform(0.7, 1.3)) * way / np.linalg.norm(way)
    command = {"bow": rng.uniform(0, 0.1), "right_orientation": (1, 0, 0, 0) if seed % 2 else None}
    with pytest.raises(Refusal, match="out of reach") as refusal:
        robot.command(command | {"right_hand": wanted_m})
    nearest_m = json.loads(re.search(r"\[.*\]", str(refusal.value))[0])
    robot.command(command | {"right_hand": nearest_m})
    assert np.linalg.norm(wanted_m - nearest_m) < apart_m - 0.35
