"""The Dex3 hand's seven joints, and the grip that sets them all with one number.

Angles have the right hand's signs on both hands, so the same numbers give mirrored shapes.
"""

import numpy as np
from numpy.typing import ArrayLike

from lib.core.errors import Refusal

NAMES = ("thumb_0", "thumb_1", "thumb_2", "index_0", "index_1", "middle_0", "middle_1")
# The model's limits, rounded inwards. Rows: lower, upper.
LIMITS_RAD = np.array([[-1.04, -1.04, -1.74, 0, 0, 0, 0], [1.04, 0.72, 0, 1.57, 1.74, 1.57, 1.74]])
CLOSED_RAD, OPEN_RAD = np.array([[0, -0.8, -1.2, 1.3, 1.4, 1.3, 1.4], [0, 0.7, 0, 0, 0, 0, 0]])
# From these angles to the model's, and back. Rows: left, right.
MODEL_SIGNS = np.array([[1, -1, -1, -1, -1, -1, -1], [1, 1, 1, 1, 1, 1, 1]])


def angles_rad(grip: float) -> np.ndarray:
    """Return the joint angles of a grip from 0, closed, to 1, open."""
    return np.asarray(CLOSED_RAD + grip * (OPEN_RAD - CLOSED_RAD))


def nearest_grip(fingers_rad: np.ndarray) -> float:
    """Return the grip that is most like these joint angles."""
    opening_rad = OPEN_RAD - CLOSED_RAD
    return float(np.clip((fingers_rad - CLOSED_RAD) @ opening_rad / (opening_rad @ opening_rad), 0, 1))


def checked_rad(name: str, given_rad: ArrayLike) -> np.ndarray:
    """Return the joint angles of the argument `name`, or raise Refusal if one is out of range."""
    fingers_rad = np.array(given_rad, float)
    for joint, angle_rad, (low_rad, high_rad) in zip(NAMES, fingers_rad, LIMITS_RAD.T, strict=True):
        if not low_rad <= angle_rad <= high_rad:
            raise Refusal(
                f"{joint} of {name} is {angle_rad:g}; the limit is from {low_rad:g} to {high_rad:g} rad"
            )
    return fingers_rad
