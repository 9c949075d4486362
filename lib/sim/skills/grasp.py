"""Where to put the fingers on an object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lib.sim.ik import Pose
from lib.sim.objects import Item
from lib.sim.rotations import UP, from_yaw, length, tilt_rad

MAX_LEAN_RAD = math.pi / 4

_ROUND_YAWS_RAD = np.radians([0, 30, -30, 60, -60, 90]).tolist()
_MAX_YAW_RAD = math.radians(110)
_ROOM_M = 0.015  # more clearance than this is no better


@dataclass(frozen=True, kw_only=True)
class Gripper:
    """The measures of a parallel gripper that planning needs."""

    max_width_m: float  # of an object that it takes with room to spare
    tip_m: float  # how far the fingers reach beyond the hand's origin
    depth_m: float  # how far an object may rise above the origin before it meets the palm
    outline_m: np.ndarray  # points on the outside of the open fingers, in the hand's frame


def choose_grasp(item: Item, others: Sequence[Item], hand: Pose, gripper: Gripper, righting: bool) -> Pose:
    """The grasp with room for the fingers that turns the wrist least.

    For `righting`, the hand leans towards the object's top, to lean as far the other way once that is up.
    """
    position_m = item.to_world(np.array(item.prop.grasp_m))
    position_m[2] = max(position_m[2], item.top_m - gripper.depth_m, max(item.bottom_m, 0) + gripper.tip_m)
    hand_yaw_rad = yaw_rad(hand.rotation)

    def cost(rotation: np.ndarray) -> float:
        points_m = position_m + gripper.outline_m @ rotation.T
        room_m = min((float(other.distance_m(points_m).min()) for other in others), default=_ROOM_M)
        yaw = yaw_rad(rotation)
        # The last term keeps the choice from flickering between two equal grasps.
        return 6 * max(0.0, 1 - room_m / _ROOM_M) + 0.7 * abs(yaw) + 0.3 * abs(yaw - hand_yaw_rad)

    yaws_rad = [
        turned
        for yaw in _closing_yaws_rad(item, gripper, righting)
        for turned in (yaw - math.pi, yaw, yaw + math.pi)
        if abs(turned) <= _MAX_YAW_RAD
    ]
    rotations = [from_yaw(yaw) for yaw in yaws_rad]
    if righting:
        rotations = [_leaning(rotation, item.rotation[:, 2]) for rotation in rotations]
    return Pose(position_m, min(rotations, key=cost))


def yaw_rad(rotation: np.ndarray) -> float:
    """A hand's turn about the vertical, read from the line on which its fingers close."""
    return _yaw_closing_along(rotation[:, 1])


def _yaw_closing_along(direction: np.ndarray) -> float:
    return math.atan2(-direction[0], direction[1])


def _closing_yaws_rad(item: Item, gripper: Gripper, righting: bool) -> list[float]:
    half_size_m = item.prop.half_size_m
    axis = item.rotation[:, 2]
    standing = abs(axis[2]) > 0.7
    if not standing and (righting or item.is_round):
        return [_yaw_closing_along(np.array([axis[1], -axis[0]]))]
    if standing and item.is_round and math.isclose(half_size_m[0], half_size_m[1]):
        return list(_ROUND_YAWS_RAD)
    level = sorted(range(3), key=lambda index: abs(item.rotation[2, index]))[:2]
    fitting = [index for index in level if 2 * half_size_m[index] <= gripper.max_width_m]
    narrowest = min(level, key=lambda index: half_size_m[index])
    return [_yaw_closing_along(item.rotation[:, index]) for index in fitting or [narrowest]]


def _leaning(rotation: np.ndarray, item_axis: np.ndarray) -> np.ndarray:
    lean_rad = min(tilt_rad(item_axis) / 2, MAX_LEAN_RAD)
    forward, closing = rotation[:, 0], rotation[:, 1]
    wrist = math.cos(lean_rad) * UP + math.copysign(math.sin(lean_rad), forward @ item_axis) * forward
    across = np.cross(closing, wrist)
    return np.column_stack([across / length(across), closing, wrist])
