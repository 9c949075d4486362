import mujoco
import numpy as np
import pytest

from lib.sim.g1 import ARMS, JOINTS, STANCE_RAD, Body, g1_spec, reach
from lib.sim.rotations import turn_between


@pytest.fixture(scope="module")
def body():
    spec = g1_spec(hands=True)
    model = spec.compile()
    return Body(model, mujoco.MjData(model))


def hand_pose(body, side, arm_rad, bow_rad):
    """By the whole robot's kinematics, which the solver does not use."""
    body.root_qpos[:3] = 0
    body.data.qpos[body.qpos_ids[ARMS].reshape(2, -1)[int(side == "right")]] = arm_rad
    body.data.qpos[body.qpos_ids[JOINTS.index("waist_pitch")]] = bow_rad
    mujoco.mj_kinematics(body.model, body.data)
    site = body.data.site(f"{side}_hand")
    return site.xpos.copy(), site.xmat.reshape(3, 3).copy()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_pose_that_the_arm_can_take_is_found_within_its_limits(body, side):
    rng, index = np.random.default_rng(0), int(side == "right")
    start_rad, limits_rad = (
        STANCE_RAD[ARMS].reshape(2, -1)[index],
        body.limits_rad[:, ARMS].reshape(2, 2, -1)[:, index],
    )
    for _ in range(20):
        bow_rad = rng.uniform(0, 0.5)
        position_m, rotation = hand_pose(body, side, start_rad + rng.uniform(-0.7, 0.7, 7), bow_rad)
        for wanted in (None, rotation):
            solution = reach.solve_arm(side, start_rad, position_m, wanted, reach.Bend(0, bow_rad))
            reached_m, turned = hand_pose(body, side, solution.arm_rad, bow_rad)
            assert np.linalg.norm(reached_m - position_m) == pytest.approx(solution.miss_m, abs=1e-3)
            assert solution.miss_m < 0.01
            assert wanted is None or np.linalg.norm(turn_between(turned, wanted)) < 0.2
            assert np.all((limits_rad[0] <= solution.arm_rad) & (solution.arm_rad <= limits_rad[1]))


def test_a_point_beyond_the_arm_is_missed_by_what_is_lacking():
    solution = reach.solve_arm("left", STANCE_RAD[ARMS][:7], np.array([0.8, 0.14, 0.29]), None)
    assert solution.miss_m == pytest.approx(0.3, abs=0.05)


def test_an_arm_in_gimbal_lock_still_finds_a_point_ahead():
    locked_rad, target_m = np.array([0.3, 2.25, 0, -0.9, 0, 0, 0]), np.array([0.55, 0.12, 0.23])
    assert reach.solve_arm("left", locked_rad, target_m, np.eye(3), reach.Bend(0, 0.45)).miss_m < 0.01
