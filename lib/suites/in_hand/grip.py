"""How the fingertips hold an object: where they touch it, and with what forces."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lib.sim.rotations import UP
from lib.suites.in_hand import robot
from lib.suites.in_hand.kinematics import fingers_at, surface
from lib.suites.in_hand.poses import Pose, cross
from lib.suites.in_hand.tasks import Solid

_GRAVITY_M_S2 = 9.81
_STANDING_HALF_M = 0.035  # half the height of the objects for which the standing grips were found


@dataclass(frozen=True)
class Grip:
    """The usual way to hold an object. Fingers are in the order index, middle, ring, thumb."""

    centre_m: np.ndarray  # of the object
    bearings_rad: np.ndarray  # of each fingertip from that centre, about +z from +x
    heights_m: np.ndarray  # of each fingertip above that centre
    posture_rad: np.ndarray  # the joints' angles, roughly
    squeeze_n: np.ndarray  # how hard each fingertip would like to press


def _grip(*parts: ArrayLike) -> Grip:
    return Grip(*(np.ravel(part) for part in parts))


# These come from a random search for the grips from which a scripted gait does the tasks best.
_ROUND = _grip(
    (0.084, -0.025, 0.102),
    (-1.8, -0.05, 1.45, 3.12),
    (-0.02, -0.015, -0.003, -0.004),
    ((1, 0, 0.1, 1), (1, 0, 0.23, 0.87), (1, 0, 0.08, 1.02), (1.7, 0, -0.2, 0.9)),
    (2.6, 2.6, 2.8, 3.0),
)
_BOX = _grip(
    (0.067, -0.017, 0.113),
    (-1.08, 0.27, 1.4, 3.4),
    (-0.019, -0.025, -0.018, -0.02),
    ((1, 0, 0.45, 0.65), (1, 0, -0.14, 1.24), (1, 0, 0.38, 0.72), (1.7, -0.05, -0.2, 0.9)),
    (3.5, 4.4, 4.1, 2.9),
)
_LYING = _grip(
    (0.069, -0.011, 0.093),
    (-0.82, 0.08, 0.84, 3.54),
    (-0.008, -0.002, -0.005, -0.01),
    ((1, 0, 0.58, 0.52), (1, 0, 0.37, 0.73), (1, 0, 0.34, 0.76), (1.7, 0.15, -0.2, 0.9)),
    (1.5, 1.4, 2.2, 3.7),
)


def grip_of(solid: Solid) -> Grip:
    """Return the grip for an object. A taller or shorter one is held with the fingertips as high up."""
    if solid.lying:
        return _LYING
    grip = _BOX if solid.shape == "box" else _ROUND
    heights_m = grip.heights_m * solid.half_size_m[2] / _STANDING_HALF_M
    return replace(
        grip, centre_m=grip.centre_m + UP * (grip.heights_m - heights_m).mean(), heights_m=heights_m
    )


def places(solid: Solid, held: Pose, bearings_rad: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
    """Return a point just outside the object for each fingertip, at these bearings and heights."""
    radius_m = max(solid.half_size_m[:2]) + robot.TIP_RADIUS_M
    x, y = np.cos(bearings_rad), np.sin(bearings_rad)
    if solid.lying:
        x, y = np.sign(x), y / np.abs(x)
    return held.position_m[..., None, :] + np.stack([radius_m * x, radius_m * y, heights_m + 0 * x], axis=-1)


def pressing(
    solid: Solid, held: Pose, joints_rad: np.ndarray, squeeze_n: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Return the joints' targets with which fingers that touch the object at these angles hold it still.

    The forces are the nearest to a squeeze along the normals that carry the weight and make no moment.
    `shares` is each finger's part in that, from 0 for one that is lifted to 1.
    """
    fingers = fingers_at(joints_rad)
    normals = surface(solid, held, fingers.tips_m)[1]
    points_m = fingers.tips_m - robot.TIP_RADIUS_M * normals
    arms = (points_m - held.position_m[..., None, :]) / min(solid.half_size_m)
    moments = cross(arms[..., None, :], np.eye(3))
    # A row for each finger and axis: the wrench of a unit force.
    wrenches = np.concatenate([np.broadcast_to(np.eye(3), moments.shape), moments], axis=-1)
    wrenches = wrenches.reshape(*arms.shape[:-2], 12, 6)
    forces_n = (-(shares * squeeze_n)[..., None] * normals).reshape(*arms.shape[:-2], 12, 1)
    missing = solid.mass_kg * _GRAVITY_M_S2 * np.eye(6)[:, 2:3] - wrenches.mT @ forces_n
    weighted = shares.repeat(3, axis=-1)[..., None] * wrenches
    forces_n += weighted @ np.linalg.solve(wrenches.mT @ weighted + 0.02 * np.eye(6), missing)
    torques_nm = fingers.jacobian(points_m) @ forces_n.reshape(*arms.shape, 1)
    return joints_rad + torques_nm.reshape(joints_rad.shape) / robot.STIFFNESS_NM_RAD
