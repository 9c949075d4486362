import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.sim import assets
from lib.sim.ik import Chain, Pose

POSTURE_RAD = np.array([0, -0.3, 0, -2.35, 0, 2.05, 0])
# Franka's published Denavit-Hartenberg table (Craig's convention): a, d and alpha in quarter turns.
PANDA = [
    (0, 0.333, 0),
    (0, 0, -1),
    (0, 0.316, 1),
    (0.0825, 0, 1),
    (-0.0825, 0.384, -1),
    (0, 0, 1),
    (0.088, 0.107, 1),
]


@pytest.fixture(scope="module")
def chain():
    model = assets.robot_spec("franka_emika_panda/panda_nohand.xml").compile()
    return Chain(model, [f"joint{number}" for number in range(1, 8)], "attachment_site", POSTURE_RAD)


def flange_m(joints_rad):
    position_m, rotation = np.zeros(3), Rotation.identity()
    for (a_m, d_m, quarters), joint_rad in zip(PANDA, joints_rad, strict=True):
        rotation = rotation * Rotation.from_euler("x", quarters * np.pi / 2)
        position_m = position_m + rotation.apply((a_m, 0, d_m))
        rotation = rotation * Rotation.from_euler("z", joint_rad)
    return position_m


def test_solutions_reach_the_target_by_the_makers_kinematics(chain):
    rng = np.random.default_rng(0)
    for _ in range(50):
        start_rad = POSTURE_RAD + rng.uniform(-0.4, 0.4, 7)
        goal_rad = start_rad + rng.uniform(-0.15, 0.15, 7)
        solved_rad, reached = chain.solve(chain.pose(goal_rad), start_rad, 0.6)
        np.testing.assert_allclose(flange_m(solved_rad), flange_m(goal_rad), atol=1e-4)
        assert reached.gap(chain.pose(goal_rad))[1] < 1e-3


def test_bounds_hold_for_targets_out_of_reach(chain):
    rng = np.random.default_rng(1)
    for _ in range(30):
        start_rad = rng.uniform(chain.low_rad, chain.high_rad)
        target = Pose(rng.uniform(-2, 2, 3), Rotation.random(rng=rng).as_matrix())
        solved_rad, _ = chain.solve(target, start_rad, 0.2)
        assert np.abs(solved_rad - start_rad).max() <= 0.2 + 1e-12
        assert (solved_rad >= chain.low_rad).all()
        assert (solved_rad <= chain.high_rad).all()


def test_the_elbow_returns_to_its_posture_only_as_the_hand_moves(chain):
    swung_rad = POSTURE_RAD + np.array([0.6, 0, -0.6, 0, 0, 0, 0])
    here = chain.pose(swung_rad)
    np.testing.assert_array_equal(chain.solve(here, swung_rad, 0.6)[0], swung_rad)
    joints_rad = swung_rad
    for rise_m in (0.05, 0) * 10:
        joints_rad, _ = chain.solve(
            Pose(here.position_m + np.array([0, 0, rise_m]), here.rotation), joints_rad, 0.6
        )
    assert abs(joints_rad[2]) < 0.3
