"""Plans that move an object without grasping it. Each returns the next segment, or None when done."""

import math

import numpy as np

from lib.experts.challenge.mover import Mover
from lib.experts.manipulation.segment import Segment, transit
from lib.experts.manipulation.tabletop import TIGHT_M
from lib.sim.arms.gripper_state import CLOSED, OPEN, yaw_rad
from lib.sim.goals import Inside
from lib.sim.ik import Pose
from lib.sim.objects import Item
from lib.sim.props.puzzles import HOOK_HALF_M, HOOK_WIDTH_M
from lib.sim.rotations import from_yaw
from lib.suites.challenge.goals import AtPose, heading_rad

_PUSH_Z_M = 0.02
_FINGER_HALF_M = 0.011  # the open fingers push with their edges, this far ahead of the end effector
_FINGER_Y_M = 0.048  # and this far to each side of it
_STAND_OFF_M = 0.018
_CLOSE_ENOUGH_M = 0.0015
_LAST_STROKE_M = 0.008  # a long push stops this far short, since the slab slides on a little

_WITHIN_REACH_X_M, _PULL_TO_X_M = 0.68, 0.62
_HOOK_GAP_M = 0.008  # between the hook and the object, as the hook comes down
_HOOK_FOOT_Z_M = 0.002


def push(mover: Mover, goal: AtPose) -> Segment | None:
    """Push a square slab with both open fingers, on one side at a time. Two fingers also turn it."""
    slab, hand = mover.items[goal.item], mover.hand.pose
    turn_rad, half_m = goal.turn_left_rad(slab), slab.prop.half_size_m[0]
    to_go_m = np.subtract(goal.position_m, slab.position_m)
    # The four ways to push, each as the yaw of its direction now.
    yaws_rad = [heading_rad(slab) + quarter * math.pi / 2 for quarter in range(4)]

    def stroke_m(yaw: float) -> float:
        """Return how far the finger with further to go must push, for this side to reach its line."""
        return float(to_go_m @ from_yaw(yaw + turn_rad)[:, 0]) + _FINGER_Y_M * abs(turn_rad)

    def behind(centre_m: np.ndarray, yaw: float, gap_m: float) -> Pose:
        position_m = centre_m - (half_m + _FINGER_HALF_M + gap_m) * from_yaw(yaw)[:, 0]
        # The hand pushes as well backwards as forwards, so it takes the smaller turn.
        hand_rad = yaw_rad(hand.rotation)
        turned_rad = min(
            (math.remainder(yaw + each, math.tau) for each in (0, math.pi)),
            key=lambda each: abs(each) + 0.5 * abs(each - hand_rad),
        )
        return Pose(np.append(position_m[:2], _PUSH_Z_M), from_yaw(turned_rad))

    best_rad = max(yaws_rad, key=stroke_m)
    for yaw in yaws_rad:
        ahead_m, aside_m, _ = (hand.position_m - slab.position_m) @ from_yaw(yaw)
        gap_m = -ahead_m - half_m - _FINGER_HALF_M
        is_square = abs(math.remainder(yaw_rad(hand.rotation) - yaw, math.pi)) < 0.3
        if (
            is_square
            and hand.position_m[2] < _PUSH_Z_M + TIGHT_M
            and -0.01 < gap_m < 0.03
            and abs(aside_m) < 0.03
        ):
            if stroke_m(yaw) > _CLOSE_ENOUGH_M:
                way = from_yaw(yaw + turn_rad)[:, 0]
                short_m = _LAST_STROKE_M * (stroke_m(yaw) > 2 * _LAST_STROKE_M)
                end = behind(slab.position_m + (to_go_m @ way) * way, yaw + turn_rad, short_m)
                return transit(f"push the {slab.prop.name}", end, OPEN, _CLOSE_ENOUGH_M)
            if gap_m < _STAND_OFF_M / 3:  # rising from here would lift the slab's edge
                return transit("back away", behind(slab.position_m, yaw, _STAND_OFF_M), OPEN, TIGHT_M)
    if goal.holds(mover.items):
        return None
    start = behind(slab.position_m, best_rad, _STAND_OFF_M)
    return transit(f"get behind the {slab.prop.name}", start, OPEN, TIGHT_M, clear_z_m=slab.top_m + 0.05)


def hook_in(mover: Mover, goal: Inside, hook: Item) -> Segment | None:
    """Lower the hook's toe behind an object, pull it within reach, and then pick it up."""
    item = mover.items[goal.item]
    if item.position_m[0] < _WITHIN_REACH_X_M or mover.holds(item):
        return mover.into(goal.item, goal.container)
    if not mover.holds(hook):
        return mover.fetch(hook)
    # Where the object should be in the hook's frame: in the corner between the shaft and the toe.
    room_m = HOOK_WIDTH_M + math.sqrt(2) * item.radius_m + _HOOK_GAP_M
    corner_m = np.array([HOOK_HALF_M[0] - room_m, room_m - HOOK_HALF_M[1]])
    x_m, y_m, _ = hook.to_local(item.position_m)
    is_hooked = hook.bottom_m < 0.012 and abs(x_m - corner_m[0]) < 0.025 and abs(y_m - corner_m[1]) < 0.025
    at_m = np.array([_PULL_TO_X_M if is_hooked else item.position_m[0], item.position_m[1]])
    pose = mover.pose_for(hook, np.append(at_m - corner_m, _HOOK_FOOT_Z_M), (0, math.tau))
    if is_hooked:
        return transit(f"pull the {item.prop.name} nearer", pose, CLOSED, TIGHT_M)
    return mover.hold_at(hook, f"get the hook behind the {item.prop.name}", pose)
