"""Where the fingers are, and how far they are from the object.

Arrays may have any leading axes, so that training can treat many simulations at once. Then comes an axis for
the four fingers.
"""

import functools
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.suites.in_hand import robot
from lib.suites.in_hand.poses import Pose, cross, matrix
from lib.suites.in_hand.tasks import Solid

FINGERS = tuple(robot.HAND.fingertips)
_DAMPING_M = 0.008  # of the least squares in `reach`
_POSTURE_GAIN = 0.3


@dataclass(frozen=True)
class Fingers:
    """The four fingers in the world frame. `axes` and `anchors_m` have a row for each joint of a finger."""

    tips_m: np.ndarray  # the centre of each fingertip
    middle_links_m: np.ndarray  # both ends of each middle link
    axes: np.ndarray
    anchors_m: np.ndarray

    def jacobian(self, points_m: np.ndarray) -> np.ndarray:
        """Return the velocity of a point on each last link, with a row for each joint that turns at 1."""
        return cross(self.axes, points_m[..., None, :] - self.anchors_m)


def fingers_at(joints_rad: np.ndarray) -> Fingers:
    """Return the forward kinematics of the 16 joint angles."""
    twists, marks = _flat_hand()
    angles_rad = joints_rad.reshape(*joints_rad.shape[:-1], 4, 4, 1, 1)
    moves = np.eye(4) + np.sin(angles_rad) * twists + (1 - np.cos(angles_rad)) * (twists @ twists)
    for joint in (1, 2, 3):
        moves[..., joint, :, :] = moves[..., joint - 1, :, :] @ moves[..., joint, :, :]
    axes, anchors_m, starts_m, ends_m = np.moveaxis(moves[..., :3, :] @ marks, -1, 0)
    return Fingers(ends_m[..., 3, :], np.stack([starts_m[..., 2, :], ends_m[..., 2, :]], -2), axes, anchors_m)


def reach(joints_rad: np.ndarray, goals_m: np.ndarray, posture_rad: np.ndarray, rounds: int) -> np.ndarray:
    """Return joint angles that put the fingertips at their goals, by damped least squares.

    A finger has one joint to spare, which leans towards `posture_rad`.
    """
    for _ in range(rounds):
        fingers = fingers_at(joints_rad)
        jacobian = fingers.jacobian(fingers.tips_m)
        lean_rad = _POSTURE_GAIN * (posture_rad - joints_rad).reshape(*jacobian.shape[:-1], 1)
        error_m = (goals_m - fingers.tips_m)[..., None] - jacobian.mT @ lean_rad
        change_rad = jacobian @ np.linalg.solve(jacobian.mT @ jacobian + _DAMPING_M**2 * np.eye(3), error_m)
        change_rad = (change_rad + lean_rad).reshape(joints_rad.shape).clip(-0.4, 0.4)
        joints_rad = (joints_rad + change_rad).clip(*robot.joint_limits_rad())
    return joints_rad


def surface(solid: Solid, held: Pose, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each of some points outside the object is from it, and the outward normal there."""
    rotation, half_m = matrix(held.wxyz), np.array(solid.half_size_m)
    local_m = (points_m - held.position_m[..., None, :]) @ rotation
    nearest_m, radius_m = local_m.clip(-half_m, half_m), 0.0
    if solid.shape == "cylinder":
        across_m = np.linalg.norm(local_m[..., :2], axis=-1, keepdims=True)
        nearest_m[..., :2] = local_m[..., :2] * half_m[0] / np.maximum(across_m, half_m[0])
    elif solid.shape == "capsule":
        radius_m = half_m[0]
        nearest_m = (0, 0, 1) * local_m.clip(radius_m - half_m[2], half_m[2] - radius_m)
    away_m = local_m - nearest_m
    distances_m = np.linalg.norm(away_m, axis=-1, keepdims=True)
    return distances_m[..., 0] - radius_m, away_m / (distances_m + 1e-9) @ rotation.mT


def touching(solid: Solid, held: Pose, points_m: np.ndarray, gaps_m: np.ndarray | float = 0.0) -> np.ndarray:
    """Return the nearest places to these points where a fingertip's centre touches the object."""
    distances_m, normals = surface(solid, held, points_m)
    return points_m + (robot.TIP_RADIUS_M + gaps_m - distances_m)[..., None] * normals


@functools.cache
def _flat_hand() -> tuple[np.ndarray, np.ndarray]:
    """Return each joint's twist as a 4 x 4 matrix, and the columns that move with it, for the flat hand.

    The columns are the joint's axis and anchor, and the two ends of the link that follows it.
    """
    data = mujoco.MjData(model := robot.hand_spec().compile())
    mujoco.mj_kinematics(model, data)
    axes, anchors_m = data.xaxis.reshape(4, 4, 3), data.xanchor.reshape(4, 4, 3)
    twists, marks = np.zeros((2, 4, 4, 4, 4))
    twists[..., :3, :3], twists[..., :3, 3] = (
        np.cross(np.eye(3), axes[..., None, :]),
        np.cross(anchors_m, axes),
    )
    marks[..., :3, 0], marks[..., :3, 1], marks[..., 3, 1:] = axes, anchors_m, 1
    for index, finger in enumerate(FINGERS):
        for joint, link in ((2, "mid"), (3, "tip")):
            marks[index, joint, :3, 2:] = np.transpose(robot.LINKS[f"{finger}_{link}"][1:3])
    return twists, marks
