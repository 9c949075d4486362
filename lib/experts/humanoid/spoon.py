"""The script for `spoon`: pinch its handle with the left fingertips, take it into the fist, and stir."""

import math

import numpy as np

from lib.experts.humanoid.moves import STAND, Move, hand_pose, put_hand, stay_at
from lib.sim.g1.reach import Bend
from lib.sim.rotations import UP, at_most, from_vector_rad, from_wxyz, from_yaw, length, turn_between
from lib.suites.humanoid.world import Truth

_PLACE_M, _HEADING_RAD = (0.455, 0.065), -0.12  # from here the arm reaches both the spoon and the pot
_STOOPED, _STIRRING_BOW_RAD, _TALL_M = Bend(0, 0.27), 0.15, 0.78

# The fingertips pinch the handle on the table. Two curls roll it in between their pads, and once it is
# lifted the thumb clamps it against the closed fingers.
_OPEN_RAD, _PINCH_RAD = [0, -0.3, 0, 1.2, 0, 1.2, 0], [0, -0.65, 0, 1.55, 0, 1.55, 0]
_CURLING_RAD, _CURLED_RAD = [0, -1.04, -0.6, 1.2, 0.5, 1.2, 0.5], [0, -1.04, -1.4, 1.0, 1.5, 1.0, 1.5]
_FIST_RAD = [0, -0.65, -1.74, 1.57, 1.74, 1.57, 1.74]
_TIPS_M = np.array([0, -0.088, 0])  # where the fingertips meet, in the hand's frame
_HANDLE_M = np.array([-0.025, 0, 0])  # where they pinch, in the spoon's frame
_ASIDE_M, _ABOVE_M = 0.008, 0.013  # how near to it they close
_TIPS_DOWN = from_vector_rad((0, 0.36, 0)) @ from_vector_rad((math.pi / 2, 0, 0))
_MOST_YAW_RAD = -1.3  # of the hand; the pinch turns the spoon the rest of the way

_LIFTED_Z_M, _RIM_Z_M, _CLEAR_Z_M, _STIRRED_Z_M = 0.95, 1.1, 1.16, 1.01  # of the bowl
_LOWEST_HAND_Z_M = 1.166  # at which the fist clears the rim
_BESIDE_POT_M, _INSIDE_POT_M = (0.02, 0.22), 0.08
_STIRRING_YAW_RAD, _STIRRING_PITCH_RAD = -0.8, 0.35
_CIRCLE_M, _CIRCLE_STEPS = 0.035, 40
_STEPS, _LAG_STEPS, _STRIDE_M, _STRIDE_RAD = 5, 2, 0.07, 0.3


def stir(truth: Truth) -> Move:
    fingers_rad = truth.robot.finger_targets_rad("left")
    is_shut = np.allclose(fingers_rad, _CURLED_RAD) or np.allclose(fingers_rad, _FIST_RAD)
    if is_shut and any(name.startswith("left_") for name in truth.facts.touching("spoon")):
        return _carry(truth)
    raised: Move = {"left_fingers": _OPEN_RAD, "left_hand": [0.28, 0.35, 0.38], "bow": _STOOPED.bow_rad}
    if truth.facts.at("left_hand")[2] < 0.93:
        return raised | {"steps": 15}
    if (move := stay_at(truth, _PLACE_M, _HEADING_RAD, 0.04)) is not STAND:
        return raised | move | {"steps": _STEPS}
    return STAND | _pick_up(truth)


def _pick_up(truth: Truth) -> Move:
    """Bring the fingertips down round the handle, and close them while pressing on the table."""
    facts, hand = truth.facts, hand_pose(truth, "left")
    spoon, now_rad = from_wxyz(facts.wxyz("spoon")), truth.robot.finger_targets_rad("left")
    handle_m = facts.at("spoon") + spoon @ _HANDLE_M
    miss_m = handle_m - hand.to_world(_TIPS_M)
    if np.allclose(now_rad, _CURLING_RAD):
        above_m, fingers_rad, steps = -0.04, _CURLED_RAD, 12
    elif np.allclose(now_rad, _PINCH_RAD):
        above_m, fingers_rad, steps = -0.02, _CURLING_RAD, 12
    elif length(miss_m[:2]) < _ASIDE_M and abs(miss_m[2]) < _ABOVE_M:
        above_m, fingers_rad, steps = -0.008, _PINCH_RAD, 10
    elif length(miss_m[:2]) < 0.02:
        above_m, fingers_rad, steps = 0.0, _OPEN_RAD, 10
    else:
        above_m, fingers_rad, steps = 0.04, _OPEN_RAD, 10 if length(miss_m) < 0.1 else 25
    yaw_rad = math.atan2(spoon[1, 0], spoon[0, 0]) - math.pi / 2
    rotation = from_yaw(max(yaw_rad, _MOST_YAW_RAD)) @ _TIPS_DOWN
    # The wrist is near its limit, so the fingertips are aimed from the turn that it has really made.
    tips_m = (hand.rotation if length(miss_m) < 0.07 else rotation) @ _TIPS_M
    move = put_hand(truth, "left", handle_m + above_m * UP - tips_m, rotation, _STOOPED)
    return move | {"left_fingers": fingers_rad, "steps": steps}


def _carry(truth: Truth) -> Move:
    """Lift the spoon, turn it bowl down, take it over the rim and into the pot, and circle."""
    facts, hand = truth.facts, hand_pose(truth, "left")
    bowl_m, axis_m = facts.at("bowl"), facts.at("pot")[:2]
    off_m, is_lifted = length(bowl_m[:2] - axis_m), bowl_m[2] > _LIFTED_Z_M
    if off_m < _INSIDE_POT_M and bowl_m[2] < _RIM_Z_M - 0.02:
        angle_rad = math.tau * (facts.steps + _STEPS + _LAG_STEPS) / _CIRCLE_STEPS
        to_m = np.append(axis_m, _STIRRED_Z_M) + from_yaw(angle_rad) @ (_CIRCLE_M, 0, 0)
    elif off_m < _CIRCLE_M:
        to_m = np.append(axis_m, _STIRRED_Z_M)
    elif bowl_m[2] > _RIM_Z_M + 0.03:
        to_m = np.append(axis_m, _CLEAR_Z_M)
    else:
        to_m = np.append(axis_m + _BESIDE_POT_M, _CLEAR_Z_M)
    # Over the pot the hand tips down and the robot straightens, which lifts the forearm clear of the rim.
    pitch_rad = np.interp(bowl_m[2], (1.06, 1.12), (_STIRRING_PITCH_RAD, 0)) * (off_m < _INSIDE_POT_M)
    bend = Bend(0, max(_STIRRING_BOW_RAD, truth.robot.bend.bow_rad - 0.02 * (off_m < 0.15)))
    rotation = from_yaw(_STIRRING_YAW_RAD) @ from_vector_rad((0, pitch_rad, 0))
    hand_m = to_m - rotation @ hand.to_local(bowl_m)
    hand_m[2] = max(hand_m[2], _LOWEST_HAND_Z_M)
    way_m = at_most(hand_m - hand.origin_m, _STRIDE_M)
    turn_rad = at_most(turn_between(hand.rotation, rotation), _STRIDE_RAD * is_lifted)
    move = put_hand(truth, "left", hand.origin_m + way_m, from_vector_rad(turn_rad) @ hand.rotation, bend)
    if bowl_m[2] > _RIM_Z_M:
        move["pelvis_height"] = _TALL_M
    return move | {"left_fingers": _FIST_RAD if is_lifted else _CURLED_RAD, "steps": _STEPS}
