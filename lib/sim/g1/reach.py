"""Inverse kinematics for the G1's arms, by mink.

Poses are in the heading frame: its origin is the pelvis, x is level and ahead, y is to the left and z is up.
At the identity orientation a hand's fingers point ahead and its palm faces the other hand.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import mink
import mujoco
import numpy as np

from lib.sim.g1.joints import ARMS, JOINTS, SIDES, STANCE_RAD
from lib.sim.g1.robot import add_hand_sites, g1_spec
from lib.sim.rotations import from_vector_rad, length, to_wxyz, turn_between

WAIST_M = np.array([-0.0039635, 0.0, 0.044])  # the point about which the torso bends forward

_ELBOW_LIFTS_M, _LEFT_ELBOW_OUT_RAD = (0.14, 0.22), np.array([0, 1.3, -0.5, 0, 0, 0, 0])
_ITERATIONS, _SETTLED_RAD = 30, 2e-3
_TRAPPED_M, _LOCKED_ROLL_RAD = 0.02, 1.4
# relative to a cost of 1 for a metre of position error
_ORIENTATION_COST, _POSTURE_COST, _DAMPING = 0.06, 0.015, 1e-3


@dataclass(frozen=True)
class Solution:
    """An arm's joint angles, and how far its hand then is from the target position and orientation."""

    arm_rad: np.ndarray  # 7 joints
    miss_m: float
    miss_rad: float


class Bend(NamedTuple):
    """How far the trunk is bent forwards: the pelvis by `lean_rad`, and the torso by `bow_rad` more."""

    lean_rad: float = 0.0
    bow_rad: float = 0.0

    @property
    def rotation(self) -> np.ndarray:
        """The torso's orientation."""
        return from_vector_rad((0, self.lean_rad + self.bow_rad, 0))

    @property
    def waist_m(self) -> np.ndarray:
        return np.asarray(from_vector_rad((0, self.lean_rad, 0)) @ WAIST_M)

    def bent_m(self, upright_m: np.ndarray) -> np.ndarray:
        """Return where the bend takes a point that is fixed to the torso."""
        return np.asarray(self.waist_m + self.rotation @ (upright_m - WAIST_M))

    def upright_m(self, bent_m: np.ndarray) -> np.ndarray:
        """Return where such a point would be without the bend."""
        return np.asarray(WAIST_M + (bent_m - self.waist_m) @ self.rotation)


UPRIGHT = Bend()


def solve_arm(
    side: str,
    start_rad: np.ndarray,
    position_m: np.ndarray,
    rotation: np.ndarray | None,
    bend: Bend = UPRIGHT,
) -> Solution:
    """Return the joint angles that bring a hand nearest to a pose, searching from `start_rad`.

    Position takes priority over orientation, which `rotation=None` leaves free. Obstacles are ignored.
    """
    nearest = _descend(side, start_rad, position_m, rotation, bend)
    # With the upper arm level, the shoulder is in gimbal lock, and a search cannot find its way back down.
    if nearest.miss_m > _TRAPPED_M and abs(nearest.arm_rad[1]) > _LOCKED_ROLL_RAD:
        afresh = _descend(side, _preferred_rad(side, 0.0), position_m, rotation, bend)
        return afresh if afresh.miss_m < nearest.miss_m - _TRAPPED_M / 2 else nearest
    return nearest


def _descend(
    side: str, start_rad: np.ndarray, position_m: np.ndarray, rotation: np.ndarray | None, bend: Bend
) -> Solution:
    model, position_m = _arm_model(side), bend.upright_m(position_m)
    wanted = np.eye(3) if rotation is None else bend.rotation.T @ rotation
    hand = mink.FrameTask(
        f"{side}_hand", "site", 1.0, 0.0 if rotation is None else _ORIENTATION_COST, lm_damping=0.5
    )
    hand.set_target(mink.SE3(np.append(to_wxyz(wanted), position_m)))
    posture = mink.PostureTask(model, _POSTURE_COST)
    posture.set_target(_preferred_rad(side, position_m[2]))
    arm, limits = mink.Configuration(model, np.clip(start_rad, *model.jnt_range.T)), [_limits(side)]
    site = arm.data.site(f"{side}_hand")
    for _ in range(_ITERATIONS):
        if rotation is None:  # mink's error is a twist, so an orientation error would bend the hand's path
            hand.set_target(mink.SE3(np.append(to_wxyz(site.xmat), position_m)))
        step_rad = mink.solve_ik(arm, [hand, posture], 1.0, "daqp", _DAMPING, limits=limits)
        arm.integrate_inplace(step_rad, 1.0)
        if length(step_rad) < _SETTLED_RAD:
            break
    miss_rad = 0.0 if rotation is None else length(turn_between(site.xmat.reshape(3, 3), wanted))
    return Solution(arm.q, length(site.xpos - position_m), miss_rad)


def _preferred_rad(side: str, hand_height_m: float) -> np.ndarray:
    """Return the arm's preferred posture. The elbow lifts outwards as the hand rises, to clear a table."""
    lift = float(np.interp(hand_height_m, _ELBOW_LIFTS_M, (0, 1 if side == "left" else -1)))
    return STANCE_RAD[ARMS].reshape(2, -1)[SIDES.index(side)] + lift * _LEFT_ELBOW_OUT_RAD


def hand_position_m(side: str, arm_rad: np.ndarray, bend: Bend = UPRIGHT) -> np.ndarray:
    """Return a hand's position in the heading frame, for its arm's 7 joint angles."""
    upright_m = mink.Configuration(_arm_model(side), arm_rad).data.site(f"{side}_hand").xpos
    return bend.bent_m(upright_m)


def hand_wxyz(side: str, arm_rad: np.ndarray) -> np.ndarray:
    """Return a hand's orientation on an upright trunk. Its sign never jumps as the joints turn."""
    return np.asarray(mink.Configuration(_arm_model(side), arm_rad).data.body(f"{side}_wrist_yaw_link").xquat)


@functools.cache
def _limits(side: str) -> mink.ConfigurationLimit:
    return mink.ConfigurationLimit(_arm_model(side))


@functools.cache
def _arm_model(side: str) -> mujoco.MjModel:
    """Return the robot with its pelvis at the origin and only one arm's joints."""
    spec = g1_spec()
    add_hand_sites(spec)
    spec.body("pelvis").pos = (0, 0, 0)
    kept = {f"{name}_joint" for name in JOINTS[ARMS] if name.startswith(side)}
    for element in (
        *spec.actuators,
        *spec.geoms,
        *spec.meshes,
        *(j for j in spec.joints if j.name not in kept),
    ):
        spec.delete(element)
    return spec.compile()
