"""Hand poses for grasping an object or a handle, and for putting an object down."""

import math

import numpy as np

from lib.sim.arms.gripper_state import yaw_rad
from lib.sim.ik import Pose
from lib.sim.objects import Item
from lib.sim.rotations import UP, from_vector_rad, from_yaw, raising
from lib.suites.kitchen.goals import Hold, Put
from lib.suites.kitchen.parts import WORKTOP_Z_M
from lib.suites.kitchen.state import KitchenState

_LEAN_RAD = math.radians(45)
_MAX_LEANING_YAW_RAD = 0.9
_TIP_M = 0.011  # the least height of the hand over what an object lies on
_PRESS_M = 0.003  # grasp lower from above, because a thin object slips outwards as the hand turns
SET_DOWN_M = 0.003
_HAND_FITS_M = 0.12  # the half width of a place whose walls the hand can go between
_DOOR_SLIP = 0.27  # the share of a door's swing by which the fingers turn about its bar
_LEANS_AT_HANDLES = ((0.8, 1.1), (0.35, 0.0))  # heights, and how far the wrist must rise to reach them


def leaning(lean_rad: float) -> np.ndarray:
    """Return the rotation that tilts the fingers forward by `lean_rad` from pointing down."""
    return from_vector_rad((0.0, -lean_rad, 0.0))


def grasp_point_m(item: Item) -> np.ndarray:
    """Return the point to grasp an object at, high enough for the fingertips to clear its support."""
    point_m = item.to_world(np.array(item.prop.grasp_m))
    point_m[2] = max(point_m[2], item.bottom_m + _TIP_M)
    return point_m


def grasp_yaw_rad(item: Item, facing_rad: float) -> float:
    """Return the yaw of a hand that closes across an object, within a quarter turn of `facing_rad`."""
    half_x, half_y, _ = item.prop.half_size_m
    standing = abs(item.rotation[2, 2]) > 0.7
    if (
        standing
        and item.is_round
        and math.isclose(half_x, half_y, abs_tol=0.004)
        and not any(item.prop.grasp_m[:2])
    ):
        return facing_rad
    level = [axis for axis in range(3) if abs(item.rotation[2, axis]) < 0.72]
    along = item.rotation[:, 0 if standing else max(level, key=lambda axis: item.prop.half_size_m[axis])]
    return facing_rad + math.remainder(math.atan2(along[1], along[0]) - facing_rad, math.pi)


def on_item(item: Item, facing_rad: float) -> Pose:
    """Return the hand's pose for grasping an object.

    The hand points down in a sink or a drawer. Elsewhere it leans, which also suits a shelf.
    """
    point_m, turn_rad = grasp_point_m(item), grasp_yaw_rad(item, facing_rad)
    from_above = item.bottom_m < WORKTOP_Z_M - 0.02 or abs(turn_rad - facing_rad) > _MAX_LEANING_YAW_RAD
    point_m[2] -= _PRESS_M * from_above
    return Pose(point_m, from_yaw(turn_rad) @ leaning(0.0 if from_above else _LEAN_RAD))


def on_toppled(item: Item, facing_rad: float) -> Pose:
    """Return the hand's pose for grasping a lying object in order to stand it up.

    The wrist leans towards the object's top, and leans equally far the other way once the object stands.
    """
    axis = item.rotation[:, 2]
    heading_rad = math.atan2(axis[1], axis[0])
    turn = from_yaw(facing_rad + math.remainder(heading_rad - facing_rad, math.pi))
    point_m = item.to_world(np.array([item.prop.grasp_m[0], 0, item.prop.half_size_m[2] / 4]))
    return Pose(point_m, turn @ leaning(-math.copysign(_LEAN_RAD, axis @ turn[:, 0])))


def on_handle(scene: KitchenState, name: str, opening: float | None = None) -> Pose:
    """Return the hand's pose on a mechanism's handle, as it is now or at another opening."""
    site, middle = scene.handle(name, opening), scene.handle(name, 0.5)
    # A site's z axis points into its handle. Of the two grasps that fit, take the one with less wrist turn.
    facing = from_yaw(scene.mechanisms[name].facing_rad)
    x, _, z = (facing.T @ middle.rotation).T
    sign = math.copysign(1, x @ (abs(z[2]), 0.1, abs(z[0]) + abs(z[1])))
    rotation = site.rotation * (sign, -sign, -1)
    if abs(z[2]) < 0.7:
        lean_rad = np.interp(middle.position_m[2], *_LEANS_AT_HANDLES)
        swing_rad = math.atan2(*(facing.T @ site.rotation[:, 2])[1::-1])
        rotation = from_yaw(-_DOOR_SLIP * swing_rad) @ from_vector_rad(facing[:, 1] * lean_rad) @ rotation
    return Pose(site.position_m.copy(), rotation)


def carrying(
    item: Item, hand: Pose, spot_m: np.ndarray, facing_rad: float, on_end: bool = False, upright: bool = False
) -> Pose:
    """Return the hand's pose that holds an object level, with the middle of its underside at `spot_m`.

    With `on_end` its x axis is vertical. With `upright` it stands on its base, even if it now lies.
    """
    turn = from_yaw(facing_rad - yaw_rad(hand.rotation))
    axes = turn @ item.rotation
    if on_end:
        up = axes[:, 0] * math.copysign(1, item.rotation[:, 0] @ hand.rotation[:, 0])
    elif upright:
        up = axes[:, 2]
    else:
        up = axes[:, np.argmax(np.abs(axes[2]) + 0.4 * UP)]  # its own z axis, unless it has tipped
        up = up * math.copysign(1, up[2])
    turn = raising(up) @ turn
    half_height_m = np.abs((turn @ item.rotation)[2]) @ item.prop.half_size_m
    return Pose(
        spot_m + half_height_m * UP + turn @ (hand.position_m - item.position_m), turn @ hand.rotation
    )


def at_place(scene: KitchenState, goal: Put | Hold, item: Item, hand: Pose) -> Pose:
    """Return the hand's pose that brings the object it holds to where a goal wants it."""
    spot_m, place = goal.aim_m(scene), scene.places[goal.place]
    facing_rad = scene.floor.facing_rad(spot_m)
    if isinstance(goal, Hold):
        return carrying(item, hand, spot_m - item.half_height_m * UP, facing_rad)
    pose = carrying(item, hand, spot_m + SET_DOWN_M * UP, facing_rad, goal.on_end, goal.upright)
    if min(place.half_size_m) < _HAND_FITS_M and place.rim_m > 0.025:
        pose.position_m[2] = max(pose.position_m[2], spot_m[2] + place.rim_m + 0.025)
    return pose
