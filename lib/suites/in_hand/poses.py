"""Poses of the object and its target, and the quaternion arithmetic on them.

Quaternions are unit length, in wxyz order. Arrays may have any leading axes, so that training can step many
simulations at once. SciPy's Rotation is not used, because composing with it is several times slower.
"""

import math
from dataclasses import dataclass

import numpy as np

from lib.sim.rotations import UP
from lib.suites.in_hand.tasks import InHandTask

_CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])
_NEXT, _LAST = np.array([[1, 2, 0], [2, 0, 1]])


def about_z(angle_rad: float | np.ndarray) -> np.ndarray:
    """Return the quaternion of a rotation about the z axis."""
    half = np.asarray(angle_rad) / 2
    return np.stack([np.cos(half), 0 * half, 0 * half, np.sin(half)], axis=-1)


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Hamilton product: the rotation `second` followed by `first`."""
    (a, b, c, d), (w, x, y, z) = np.moveaxis(first, -1, 0), np.moveaxis(second, -1, 0)
    parts = (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )
    return np.stack(parts, axis=-1)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the cross product. On small arrays, NumPy's own takes twice as long."""
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]


def rotated(wxyz: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Return a vector rotated by a quaternion."""
    twice = 2 * cross(wxyz[..., 1:], vector)
    return vector + wxyz[..., :1] * twice + cross(wxyz[..., 1:], twice)


def matrix(wxyz: np.ndarray) -> np.ndarray:
    """Return the rotation matrix of a quaternion."""
    return rotated(wxyz[..., None, :], np.eye(3)).mT


def long_axis(wxyz: np.ndarray) -> np.ndarray:
    """Return the direction of the object's own z axis in the world frame."""
    return rotated(wxyz, UP)


def turn_rad(start_wxyz: np.ndarray, end_wxyz: np.ndarray) -> np.ndarray:
    """Return the shortest rotation vector from one orientation to the other, in the world frame.

    Its length is 2 acos |start . end|, whatever the signs of the quaternions.
    """
    turn = product(end_wxyz, start_wxyz * _CONJUGATE)
    half_rad = np.arctan2(np.linalg.norm(turn[..., 1:], axis=-1, keepdims=True), np.abs(turn[..., :1]))
    return np.copysign(2, turn[..., :1]) * turn[..., 1:] / np.sinc(half_rad / math.pi)


@dataclass(frozen=True)
class Pose:
    """A position and an orientation in the world frame."""

    position_m: np.ndarray
    wxyz: np.ndarray


def first_target(task: InHandTask, start: Pose, rng: np.random.Generator) -> Pose:
    """Draw the target at time 0 for an object that starts at `start`."""
    shift_m = task.draw_shift_m(rng)
    return Pose(
        start.position_m + np.array([0, shift_m, 0]), product(start.wxyz, about_z(task.roll_rad or 0.0))
    )


def spun(target: Pose, angle_rad: float | np.ndarray) -> Pose:
    """Return the pose rotated about the vertical line through its centre."""
    return Pose(target.position_m, product(about_z(angle_rad), target.wxyz))
