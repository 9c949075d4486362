"""Where the hand grasps one of LIBERO's objects from above, and where it lets go.

Both try poses in order of preference, and take the first at which the hand can come straight down.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lib.core.snapshot import Zone
from lib.experts.libero.solids import Solids
from lib.sim.arms.gripper_state import yaw_rad
from lib.sim.ik import Pose
from lib.sim.libero import OPEN_GAP_M
from lib.sim.objects import Item
from lib.sim.rotations import UP, from_vector_rad, from_yaw, length
from lib.suites.libero.goals import InRegion, Placement
from lib.suites.libero.scene import Scene

TIP_M = 0.01  # how far the fingers reach beyond the end effector
MAX_YAW_RAD = 1.9

_MAX_WIDTH_M, _SPARE_GAP_M = 0.068, 0.035
_DEPTHS_M = (0.022, 0.014, 0.007)  # of the end effector below an object's top; the palm allows 0.031
_MARGINS_M = (0.012, 0.004)  # kept from other things if possible, and at least
# From the shoulder to the wrist's pitch joint the arm spans this much with ease. It is level when the end
# effector is at this height. That is this far below the joint, and this far beyond it.
_EASY_REACH_M, _LEVEL_ARM_Z_M, _HAND_LENGTH_M, _WRIST_OFFSET_M = 0.66, 0.14, 0.21, 0.088
_SPOTS = (
    (0, 0.25),
    (0, -0.25),
    (0.45, 0),
    (-0.45, 0),
    (0, 0.7),
    (0, -0.7),
)  # as shares of a zone's half size
_PALM_M = np.array([(x, y, 0.031) for x in (-0.03, -0.01, 0.01, 0.03) for y in np.linspace(-0.1, 0.1, 15)])
_WRIST_M = np.array([(0.07 * math.cos(a), 0.07 * math.sin(a), 0.13) for a in np.arange(16) * math.pi / 8])
# The underside of one finger, with y measured from its pad.
_FINGER_M = np.array(
    [(x, y, z) for x in (-0.009, 0, 0.009) for y, z in ((0, -TIP_M), (0.009, -TIP_M), (0.02, 0.02))]
)


class Grasp(NamedTuple):
    pose: Pose
    opening: float  # with which the fingers come down


def pointing_down(position_m: np.ndarray, yaw: float) -> np.ndarray:
    """Return the hand's rotation at a yaw, with the fingers leaning outwards if the reach needs it."""
    radius_m = length(position_m[:2])
    stretch_m = (
        math.hypot(radius_m - _WRIST_OFFSET_M, max(abs(position_m[2] - _LEVEL_ARM_Z_M), 0.15)) - _EASY_REACH_M
    )
    lean_rad = min(max(stretch_m / _HAND_LENGTH_M, 0.0), 0.5)
    return from_vector_rad(lean_rad * np.cross(position_m, UP) / radius_m) @ from_yaw(yaw)


def underside_m(pose: Pose, opening: float) -> np.ndarray:
    """Return points on the underside of the fingers, the palm and the wrist."""
    finger_m = _FINGER_M + np.array([0, opening * OPEN_GAP_M / 2, 0])
    return pose.position_m + np.vstack([finger_m, finger_m * (1, -1, 1), _PALM_M, _WRIST_M]) @ pose.rotation.T


def choose_grasp(own: Solids, others: Solids, axis_m: np.ndarray, own_yaw_rad: float, hand: Pose) -> Grasp:
    """Return a grasp across a solid object, or of the rim of a hollow one.

    The fingers close along a line through the object's vertical axis, which passes through `axis_m`.
    """
    tried = []
    for grasp in _grasps(own, axis_m, own_yaw_rad, hand):
        points_m = underside_m(*grasp)
        if own.rise_m(points_m, 0.002) > 0:
            continue
        # A grasp that the hand is already at is kept, even if something has since come nearer.
        margin_m = _MARGINS_M[int(length(grasp.pose.position_m - hand.position_m) < 0.015)]
        if others.rise_m(points_m + margin_m * UP, margin_m) <= 0:
            return grasp
        tried.append(grasp)
    over_the_top = Grasp(Pose(np.array([*axis_m[:2], max(own.top_m(), TIP_M)]), np.eye(3)), 1.0)
    return min(tried, key=lambda each: max(0, others.rise_m(underside_m(*each), 0.003)), default=over_the_top)


def _grasps(own: Solids, axis_m: np.ndarray, own_yaw_rad: float, hand: Pose) -> Iterator[Grasp]:
    """Yield the grasps that fit between the fingers, the best first."""
    found, top_m, hand_yaw_rad = [], own.top_m(), yaw_rad(hand.rotation)
    yaws_rad = [math.remainder(own_yaw_rad + turn * math.pi / 8, math.pi) for turn in range(8)]
    for rank, z_m in enumerate(dict.fromkeys(max(top_m - depth_m, TIP_M + 0.001) for depth_m in _DEPTHS_M)):
        for yaw in yaws_rad:
            centre_m, closing = np.array([*axis_m[:2], z_m]), from_yaw(yaw)[:, 1]
            for start_m, end_m, squareness in own.spans(centre_m, closing):
                if (width_m := end_m - start_m) > _MAX_WIDTH_M or squareness < 0.95:
                    continue
                position_m = centre_m + (start_m + end_m) / 2 * closing
                opening = min(1.0, max(0.5, math.ceil(8 * (width_m + _SPARE_GAP_M) / OPEN_GAP_M) / 8))
                # The terms with the hand keep the choice from switching on the way.
                staying = 8 * min(length((position_m - hand.position_m)[:2]), 0.1)
                for turned in (
                    each for each in (yaw - math.pi, yaw, yaw + math.pi) if abs(each) < MAX_YAW_RAD
                ):
                    cost = rank + 0.3 * abs(turned) + 0.4 * abs(turned - hand_yaw_rad) + staying
                    cost += 20 * (1 - squareness) + 10 * width_m
                    found.append((cost, (position_m, turned, opening)))
    for _, (position_m, yaw, opening) in sorted(found, key=lambda each: each[0]):
        yield Grasp(Pose(position_m, pointing_down(position_m, yaw)), opening)


def choose_release(scene: Scene, goal: Placement, hand: Pose, opening: float, side: float) -> Pose:
    """Return the hand's pose for letting go of the held object at its goal.

    `side`, from -1 to 1, moves it along x, to leave room for another object with the same goal.
    """
    item, zone, is_container = scene[goal.item], goal.zone(scene), isinstance(goal, InRegion)
    support = scene.regions[goal.place].parent if goal.place in scene.regions else goal.place
    obstacles = Solids.besides(scene, item.name, *[support] * (not is_container))
    floor = Solids.of(scene, scene.geoms[support] if support else np.zeros(0, int))
    origin_m, outline_m = scene.origin_m(item.name), _outline_m(scene, item)

    tried = []
    for spot_m, yaw in _spots(zone, item, hand, side):
        hand_at_m = spot_m + from_yaw(yaw) @ hand.rotation.T @ (hand.position_m - origin_m)
        turn = pointing_down(hand_at_m - (not is_container) * zone.half_size_m * UP, yaw) @ hand.rotation.T
        points_m = spot_m + (outline_m - origin_m) @ turn.T
        pose = Pose(spot_m + turn @ (hand.position_m - origin_m), turn @ hand.rotation)
        # How far all this must rise for the object to be clear, and for the opened hand too.
        item_m = obstacles.rise_m(points_m, 0.004)
        hand_m = obstacles.rise_m(underside_m(pose, opening), 0.006)
        if is_container:
            rise_m = max(item_m, hand_m)
            excess_m = max(item_m, hand_m - zone.half_size_m[2])
        else:
            rise_m = max(floor.rise_m(points_m, 0), item_m, hand_m)
            excess_m = rise_m - floor.rise_m(points_m, 0) - 0.008
        pose = Pose(pose.position_m + rise_m * UP, pose.rotation)
        if excess_m <= 0:
            return pose
        tried.append((round(excess_m, 2), pose))
    return min(tried, key=lambda each: each[0])[1]


def _spots(zone: Zone, item: Item, hand: Pose, side: float) -> Iterator[tuple[np.ndarray, float]]:
    """Yield places for an object's origin, each with a yaw of the hand, the best first."""
    hand_yaw_rad, item_yaw_rad = yaw_rad(hand.rotation), yaw_rad(item.rotation)
    turns_rad = [math.remainder(step * math.pi / 4 - item_yaw_rad, math.tau) for step in range(8)]
    turns_rad = [
        0.0,
        *sorted((each for each in turns_rad if abs(hand_yaw_rad + each) < MAX_YAW_RAD), key=abs),
    ]
    for share in ((0.6 * side, 0), *_SPOTS):
        for turn_rad in turns_rad[:6]:
            yield zone.centre_m + np.append(share, 0) * zone.half_size_m, hand_yaw_rad + turn_rad


def _outline_m(scene: Scene, item: Item) -> np.ndarray:
    """Return points on an object's boxes, near enough to each other that a thin wall cannot pass between."""
    corners_m = scene.corners_m(scene.geoms[item.name])
    if len(corners_m) > 4:
        points_m = corners_m.reshape(-1, 3)
        return points_m[np.unique((points_m / 0.012).round(), axis=0, return_index=True)[1]]
    first, second = np.triu_indices(8, 1)
    shares = np.linspace(0, 1, 7)[:, None, None, None]
    return (corners_m[:, first] * shares + corners_m[:, second] * (1 - shares)).reshape(-1, 3)
