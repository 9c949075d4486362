"""Where a hand of the G1 goes to grasp an upright object.

The grasp comes from the side: fingers level, the object upright against the palm, and the thumb behind it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import from_yaw

INWARDS = {"left": -1, "right": 1}  # the side of its y axis that a hand's palm is on
GRASP_HEIGHT_M = 0.07  # above the object's foot, at which the hand clears the table by 0.025

_PALM_M = 0.019  # from the hand's grip point to its palm


class Hand(NamedTuple):
    """A hand's pose in the world: as it is now, or as it will be once it has grasped the object."""

    side: str
    position_m: np.ndarray
    rotation: np.ndarray

    @classmethod
    def measured(cls, robot: WholeBody, side: str) -> "Hand":
        site = robot.body.data.site(f"{side}_hand")
        return cls(side, site.xpos, site.xmat.reshape(3, 3))


def grasp_pose(
    side: str, axis_m: ArrayLike, radius_m: float, yaw_rad: float
) -> tuple[np.ndarray, np.ndarray]:
    """The position and rotation of a hand that grasps an upright object at `axis_m` on its axis."""
    rotation = from_yaw(yaw_rad)
    return axis_m - rotation @ (0.0, INWARDS[side] * (_PALM_M + radius_m), 0.0), rotation


def natural_yaw_rad(robot: WholeBody, side: str, point_m: np.ndarray) -> float:
    """The yaw at which the forearm points when its hand is at a point in the world's frame."""
    x_m, y_m, _ = robot.in_heading_frame(point_m)
    return robot.body.yaw_rad + math.atan2(y_m + INWARDS[side] * 0.22, max(x_m, 0.25))


def hand_m(robot: WholeBody, side: str) -> np.ndarray:
    """A hand's grip point, in the world's frame."""
    return Hand.measured(robot, side).position_m
