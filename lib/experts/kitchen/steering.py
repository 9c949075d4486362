"""Turn a plan into the next motion of the hand, base and torso that is safe to make in a straight line."""

import math
from dataclasses import dataclass

import numpy as np

from lib.experts.kitchen.planner import Plan
from lib.experts.manipulation.segment import Segment
from lib.sim.arms.gripper_state import CLOSED, OPEN
from lib.sim.ik import Pose
from lib.sim.rotations import UP, from_yaw, length
from lib.suites.kitchen import grasps
from lib.suites.kitchen.parts import WORKTOP_Z_M, Floor
from lib.suites.kitchen.robot import frame_of, to_frame
from lib.suites.kitchen.state import Truth

_STILL = np.zeros(3)
_HAND_FUNNEL_M = (0.012, 0.04)  # the hand's misalignments allowed at its target and at its entry height
_BASE_FUNNEL_M = (0.04, 0.15)  # the misalignments allowed at the stance and in the lane
_AT_STANCE_M = 0.1
_BETWEEN_FINGERS_M = 0.065
_LANE_M = 1.15  # the robot drives this far from each counter, so that it passes open doors and drawers
_IN_LANE_M = 0.15
_NEEDS_LANE_M = 0.22  # a stance further to the side than this is reached by the lane
_TUCKED_X_M, _TUCKED_Z_M = 0.52, 1.08  # of the hand while the base drives, in the robot's frame
_PUSHED_BACK_X_M = 0.36  # no stance needs the hand this near, so something has pushed it
_SEARCH_YAW_RAD, _SEARCH_STRIDE_M = 1.15, 0.2


@dataclass(frozen=True)
class Aim:
    """The next targets of the hand, fingers, base and torso, in the robot's present frame."""

    hand: Pose
    opening: float
    drive: np.ndarray  # forward and left in m, and turn in rad
    torso_m: float
    reason: str
    moves_with_base: bool = True  # if false, the hand's pose is fixed in the kitchen while the base drives


def steer(plan: Plan, truth: Truth) -> Aim:
    """Return the robot's next targets for a plan.

    The base drives to its planned place if that is far, and otherwise the hand moves.
    """
    segment, hand, frame = plan.segment, truth.hand, frame_of(truth.base)
    here, target = to_frame(frame, hand.pose), to_frame(frame, segment.target)
    opening, purpose, is_there = segment.opening_during, segment.purpose, has_arrived(plan, truth)
    is_shut = hand.opening < 0.85 and (hand.commanded_closed or hand.fingers_moving)
    if opening == OPEN and is_shut and not is_there:
        return Aim(here, OPEN, _STILL, truth.torso_m, "Open the fingers.")
    to_stance = _drive_to(truth.base, plan.stance)
    if plan.is_direct:
        return Aim(target, opening, to_stance, plan.torso_m, f"Go on to {purpose}.", moves_with_base=False)
    if is_there:
        opens = segment.opening_after == OPEN
        verb = f"{'Open' if opens else 'Close'} the fingers" if segment.moves_fingers else "Keep still"
        return Aim(
            here if opens else target, segment.opening_after, _STILL, truth.torso_m, f"{verb} to {purpose}."
        )

    misalignment_m, height_m = segment.errors_m(hand.pose)
    base_error_m = length(to_stance * (1, 1, 0.6))
    is_on_approach = misalignment_m < 0.05 and -0.04 < height_m < 0.7 * segment.entry_height_m
    is_entering = is_on_approach and base_error_m < 3 * _AT_STANCE_M
    if not is_entering and _has_something_between_fingers(truth):
        back = Pose(here.position_m + 0.07 * here.rotation[:, 2], here.rotation)
        return Aim(back, opening, _STILL, truth.torso_m, "Draw the hand back.")
    if not is_entering and base_error_m > _AT_STANCE_M:
        return _travel(plan, truth)
    drive = _STILL if is_entering or base_error_m < 0.015 else to_stance
    reason = f"{'Line up' if misalignment_m > _HAND_FUNNEL_M[0] else 'Reach in'} to {purpose}."
    nearer = to_frame(frame, _nearer_pose(segment, hand.pose))
    return Aim(nearer, opening, drive, plan.torso_m, reason, moves_with_base=False)


def search(truth: Truth) -> Aim:
    """Return the robot's next targets while it looks for something that it has not yet seen.

    It backs into the lane and drives along it, first towards the dining counter, turned so that it sees both
    the main counter and what lies ahead. Its own yaw tells it which way it was going.
    """
    base, floor, hand = truth.base, truth.scene.floor, truth.hand
    here, opening = to_frame(frame_of(base), hand.pose), float(OPEN if hand.held is None else CLOSED)
    lane_x_m, reason = floor.x_m[1] - _LANE_M, "Look for it."
    too_low_m = max(0.0, _safe_z_m(truth) - here.position_m[2])
    if opening == OPEN and hand.opening < 0.85:
        return Aim(here, OPEN, _STILL, truth.torso_m, reason)
    if _has_something_between_fingers(truth):
        back = Pose(here.position_m + 0.07 * here.rotation[:, 2], here.rotation)
        return Aim(back, opening, _STILL, truth.torso_m, reason)
    is_in_lane = base[0] < lane_x_m + _IN_LANE_M
    if too_low_m > 0.02 and not is_in_lane:
        lifted = Pose(here.position_m + (too_low_m + 0.01) * UP, here.rotation)
        return Aim(lifted, opening, _STILL, truth.torso_m, reason)
    z_m = max(_TUCKED_Z_M, here.position_m[2]) if is_in_lane else here.position_m[2] + too_low_m
    tucked = Pose(np.array([_TUCKED_X_M, 0 if is_in_lane else here.position_m[1], z_m]), here.rotation)
    goal = np.array([lane_x_m, base[1], base[2]])
    if is_in_lane:
        way = math.copysign(1, base[2]) if abs(base[2]) > _SEARCH_YAW_RAD / 2 else floor.dining_side
        way = 1 if base[1] < floor.y_m[0] + _LANE_M else -1 if base[1] > floor.y_m[1] - _LANE_M else way
        goal[1:] = (
            base[1] + way * _SEARCH_STRIDE_M * (way * base[2] > _SEARCH_YAW_RAD / 2),
            way * _SEARCH_YAW_RAD,
        )
    return Aim(tucked, opening, _drive_to(base, goal), truth.torso_m, reason)


def has_arrived(plan: Plan, truth: Truth, slack: float = 1.0) -> bool:
    """Whether the hand is ready to grasp or release. `slack` multiplies the segment's tolerance."""
    return not (plan.is_direct or truth.hand.closed_on_nothing) and plan.segment.has_arrived(
        truth.hand, slack
    )


def _nearer_pose(segment: Segment, pose: Pose) -> Pose:
    """Return the hand's next pose on its approach to a target.

    The better the hand is lined up, the nearer to the target it may go.
    """
    misalignment_m, height_m = segment.errors_m(pose)
    safe_m = float(np.interp(misalignment_m, _HAND_FUNNEL_M, (0, segment.entry_height_m)))
    if misalignment_m > _HAND_FUNNEL_M[1] and height_m < safe_m - 0.04:  # back out first, then move across
        return Pose(pose.position_m + (safe_m - height_m) * segment.approach, pose.rotation)
    return Pose(segment.target.position_m + safe_m * segment.approach, segment.target.rotation)


def _has_something_between_fingers(truth: Truth) -> bool:
    """Whether the open fingers would drag an object or a handle along if the hand moved sideways."""
    scene, hand = truth.scene, truth.hand
    if hand.held:
        return False
    points_m = [grasps.grasp_point_m(item) for item in scene.items.values() if item.movable]
    points_m += [scene.handle(name).position_m for name in scene.mechanisms]
    return any(length(point_m - hand.pose.position_m) < _BETWEEN_FINGERS_M for point_m in points_m)


def _travel(plan: Plan, truth: Truth) -> Aim:
    """Return the next targets for driving the base to its planned place.

    The robot lifts its hand clear, backs away from the counter, drives along it, and then drives up to it.
    """
    segment, stance, base, floor = plan.segment, plan.stance, truth.base, truth.scene.floor
    opening, target = segment.opening_during, segment.target
    forward, left, _ = from_yaw(plan.facing_rad).T
    here = to_frame(frame_of(base), truth.hand.pose)
    entry_m = target.position_m + segment.entry_height_m * segment.approach
    entry = to_frame(frame_of(stance), Pose(entry_m, target.rotation))
    to_counter_m = abs(stance[1] - floor.dining_y_m) if plan.facing_rad else floor.x_m[1] - stance[0]
    back_m = max(0.0, _LANE_M - to_counter_m)
    lane_exit = stance - back_m * forward
    aside_m = max(abs((stance - base) @ left), 0.5 * abs(_drive_to(base, stance)[2]))
    needs_lane, in_lane = aside_m > _NEEDS_LANE_M, _nearest_in_lane(floor, base, lane_exit)

    if needs_lane and length(in_lane - base) <= _IN_LANE_M:
        ready = Pose(np.array([_TUCKED_X_M, 0, max(_TUCKED_Z_M, entry.position_m[2])]), entry.rotation)
        return Aim(
            ready, opening, _drive_to(base, lane_exit), plan.torso_m, f"Drive along to {segment.purpose}."
        )
    too_low_m = max(0.0, _safe_z_m(truth) - here.position_m[2])
    if too_low_m > 0.02 and (needs_lane or entry.position_m[2] > here.position_m[2]):
        lifted = Pose(here.position_m + (too_low_m + 0.01) * UP, here.rotation)
        return Aim(lifted, opening, _STILL, truth.torso_m, "Lift the hand clear.")
    if needs_lane:
        tucked = Pose(
            np.array([_TUCKED_X_M, here.position_m[1], here.position_m[2] + too_low_m]), here.rotation
        )
        return Aim(tucked, opening, _drive_to(base, in_lane), truth.torso_m, "Back away from the counter.")

    # The worse the base and the hand are lined up, the further from the counter the base stays.
    gap_m, gap_rad = here.gap(Pose(np.array([here.position_m[0], *entry.position_m[1:]]), entry.rotation))
    back_share = float(np.interp(max(aside_m, 1.5 * gap_m, 0.4 * gap_rad), _BASE_FUNNEL_M, (0, 1)))
    if here.position_m[0] < _PUSHED_BACK_X_M or (truth.hand.blocked and not truth.hand.held):
        back_share = 1.0  # the hand has run into a door
    entry.position_m[0] += back_share * (_TUCKED_X_M - entry.position_m[0])
    drive = _drive_to(base, stance - back_share * back_m * forward)
    return Aim(entry, opening, drive, plan.torso_m, f"Drive up to {segment.purpose}.")


def _drive_to(base: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """Return the motion (forward, left, turn) that takes the base from one x, y and yaw to another."""
    drive = (goal - base) @ from_yaw(base[2])
    drive[2] = math.remainder(drive[2], math.tau)
    return drive


def _nearest_in_lane(floor: Floor, base: np.ndarray, lane_exit: np.ndarray) -> np.ndarray:
    """Return the nearest x, y and yaw at which the base is far enough from the counters to drive along them.

    It need be no further from a counter than `lane_exit` is.
    """
    side = floor.dining_side
    x_m = min(base[0], max(lane_exit[0], floor.x_m[1] - _LANE_M))
    y_m = side * min(side * base[1], max(side * lane_exit[1], side * floor.dining_y_m - _LANE_M))
    return np.array([x_m, y_m, base[2]])


def _safe_z_m(truth: Truth) -> float:
    """The least height at which the hand can leave its present place by backing away."""
    scene, hand = truth.scene, truth.hand
    position_m = hand.pose.position_m
    if not hand.held and hand.pose.rotation[2, 2] < 0.5:  # it has just let go of a handle
        return 0.0
    below_m = position_m[2] - hand.held.bottom_m if hand.held else 0.02
    clear_z_m = WORKTOP_Z_M + 0.06
    for name, place in scene.places.items():
        site_m = scene.site(name).position_m
        is_near = length((site_m - position_m)[:2]) < max(place.half_size_m) + 0.15
        is_carried = hand.held is not None and hand.held.name == name
        if is_near and not is_carried and -0.01 < position_m[2] - site_m[2] < place.headroom_m:
            if not place.from_above:
                return site_m[2] + place.rim_m + 0.025 + below_m
            clear_z_m = max(clear_z_m, site_m[2] + place.rim_m + 0.03)
    return clear_z_m + below_m
