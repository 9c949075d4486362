"""The batched kinematics and distances, against MuJoCo's."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lib.suites.in_hand.kinematics import FINGERS, fingers_at, reach, surface
from lib.suites.in_hand.poses import Pose
from lib.suites.in_hand.robot import joint_limits_rad
from lib.suites.in_hand.scene import build
from lib.suites.in_hand.tasks import CUBOID, CYLINDER, ROD


def test_fingertips_and_their_jacobians_agree_with_mujoco():
    data = mujoco.MjData(model := build(ROD))
    joints_rad = np.random.default_rng(0).uniform(*joint_limits_rad(), (5, 16))
    fingers, jacobian = fingers_at(joints_rad), np.zeros((3, model.nv))
    for row, tips_m, rates in zip(joints_rad, fingers.tips_m, fingers.jacobian(fingers.tips_m), strict=True):
        data.qpos[:16] = row
        mujoco.mj_forward(model, data)
        for index, finger in enumerate(FINGERS):
            site = data.site(f"{finger}_tip")
            mujoco.mj_jacSite(model, data, jacobian, None, site.id)
            assert tips_m[index] == pytest.approx(site.xpos, abs=0.001)
            assert rates[index] == pytest.approx(jacobian[:, 4 * index : 4 * index + 4].T, abs=0.001)


def test_reach_finds_fingertip_places_that_are_known_to_be_reachable():
    posture_rad = np.array([*(1, 0, 0.5, 0.6) * 3, 1.7, 0.2, -0.2, 0.9])
    goals_m = fingers_at(posture_rad + np.random.default_rng(0).uniform(-0.2, 0.2, (20, 16))).tips_m
    joints_rad = reach(np.tile(posture_rad, (20, 1)), goals_m, posture_rad, rounds=8)
    assert np.abs(fingers_at(joints_rad).tips_m - goals_m).max() < 0.002


@pytest.mark.parametrize("solid", [CYLINDER, CUBOID, ROD], ids=lambda solid: solid.name)
def test_a_ray_against_the_normal_meets_the_object_at_the_distance_given(solid):
    rng, data = np.random.default_rng(0), mujoco.MjData(model := build(solid))
    held = Pose(np.array([0.1, 0.2, 0.3]), Rotation.random(rng=rng).as_quat(scalar_first=True))
    data.qpos[16:] = (*held.position_m, *held.wxyz)
    mujoco.mj_kinematics(model, data)
    points_m, geom = held.position_m + Rotation.random(30, rng).apply((0.09, 0, 0)), model.geom("object")
    for point_m, distance_m, normal in zip(points_m, *surface(solid, held, points_m), strict=True):
        # The ray leans a little towards the centre, or it could graze an edge and miss.
        ray = -normal + 0.001 * (held.position_m - point_m)
        placed = data.geom("object")
        hit_m = mujoco.mju_rayGeom(placed.xpos, placed.xmat, geom.size, point_m, ray, int(geom.type[0]))
        assert hit_m == pytest.approx(distance_m, abs=0.0003)
