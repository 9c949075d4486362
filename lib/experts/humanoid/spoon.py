"""The script for `spoon`: pinch its handle with the left fingertips, stand it in the pot, and stir."""

import math

import numpy as np

from lib.experts.humanoid.moves import STAND, Move, hand_pose, put_hand, stay_at
from lib.sim.g1.reach import Bend
from lib.sim.rotations import UP, at_most, from_vector_rad, from_wxyz, from_yaw, length, turn_between
from lib.suites.humanoid.world import Truth

_PLACE_M, _HEADING_RAD = (0.39, 0.06), -0.12
_STOOPED, _STIRRING_BOW_RAD, _TALL_M = Bend(0, 0.3), 0.15, 0.78
# The fingertips first pinch the handle on the table. Two curls then roll it in between their pads.
_OPEN_RAD, _PINCH_RAD = [0, -0.3, 0, 1.2, 0, 1.2, 0], [0, -0.65, 0, 1.55, 0, 1.55, 0]
_CURLING_RAD, _HOLD_RAD = [0, -1.04, -0.6, 1.2, 0.5, 1.2, 0.5], [0, -1.04, -1.4, 1.0, 1.5, 1.0, 1.5]
_FIST_RAD = [0, -0.2, -1.74, 1.57, 1.74, 1.57, 1.74]  # once it is off the table
_MOST_YAW_RAD = -1.3
_TIPS_M = np.array([0, -0.088, 0])  # where the fingertips meet, in the hand's frame
_HANDLE_M = np.array([-0.025, 0, 0])  # in the spoon's frame
_TIPS_DOWN = from_vector_rad((0, 0.36, 0)) @ from_vector_rad((math.pi / 2, 0, 0))
_RIM_Z_M, _CLEAR_Z_M, _BESIDE_POT_M, _STRIDE_M = 1.1, 1.16, (0.02, 0.22), 0.07
_STIRRED_M, _CIRCLE_M, _CIRCLE_STEPS, _STIRRING_YAW_RAD = 0.11, 0.035, 40, -0.8
_PITCH_RAD, _LOWEST_HAND_Z_M = 0.35, 1.166
_STEPS, _LAG_STEPS = 5, 2


def stir(truth: Truth) -> Move:
    facts, hand = truth.facts, hand_pose(truth, "left")
    fingers_rad = truth.robot.finger_targets_rad("left")
    spoon = from_wxyz(facts.wxyz("spoon"))
    handle_m = facts.at("spoon") + spoon @ _HANDLE_M
    miss_m = handle_m - hand.to_world(_TIPS_M)
    is_shut = np.allclose(fingers_rad, _HOLD_RAD) or np.allclose(fingers_rad, _FIST_RAD)
    if is_shut and any(name.startswith("left_") for name in facts.touching("spoon")):
        return _carry(truth)
    raised = {"left_fingers": _OPEN_RAD, "left_hand": [0.28, 0.35, 0.38], "bow": _STOOPED.bow_rad}
    if hand.origin_m[2] < 0.93:
        return raised | {"steps": 15}
    if (move := stay_at(truth, _PLACE_M, _HEADING_RAD, 0.04)) is not STAND:
        return raised | move | {"steps": 5}
    if np.allclose(fingers_rad, _CURLING_RAD):
        above_m, fingers_rad, steps = -0.04, _HOLD_RAD, 12
    elif np.allclose(fingers_rad, _PINCH_RAD):
        above_m, fingers_rad, steps = -0.02, _CURLING_RAD, 12
    elif length(miss_m[:2]) < 0.008 and abs(miss_m[2]) < 0.01:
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
    return STAND | move | {"left_fingers": fingers_rad, "steps": steps}


def _carry(truth: Truth) -> Move:
    """Lift the spoon, turn it bowl down, take it over the rim and into the pot, and circle."""
    facts, hand = truth.facts, hand_pose(truth, "left")
    bowl_m, pot_m = facts.at("bowl"), facts.at("pot")
    # In the pot the hand tips down, which lifts the forearm clear of the rim.
    pitch_rad = np.interp(bowl_m[2], (1.06, 1.12), (_PITCH_RAD, 0)) * (length(bowl_m[:2] - pot_m[:2]) < 0.08)
    rotation = from_yaw(_STIRRING_YAW_RAD) @ from_vector_rad((0, pitch_rad, 0))
    off_m = length(bowl_m[:2] - pot_m[:2])
    if off_m < 0.08 and bowl_m[2] < _RIM_Z_M - 0.02:
        angle_rad = math.tau * (facts.steps + _STEPS + _LAG_STEPS) / _CIRCLE_STEPS
        to_m = pot_m + from_yaw(angle_rad) @ (_CIRCLE_M, 0, _STIRRED_M)
    elif off_m < 0.035:
        to_m = pot_m + _STIRRED_M * UP
    elif bowl_m[2] > _RIM_Z_M + 0.03:
        to_m = np.append(pot_m[:2], _CLEAR_Z_M)
    else:
        to_m = np.append(pot_m[:2] + _BESIDE_POT_M, _CLEAR_Z_M)
    hand_m = np.maximum(to_m - rotation @ hand.to_local(bowl_m), (-np.inf, -np.inf, _LOWEST_HAND_Z_M))
    way_m = at_most(hand_m - hand.origin_m, _STRIDE_M)
    turn_rad = at_most(turn_between(hand.rotation, rotation), 0.3 * (bowl_m[2] > 0.95))
    bend = Bend(0, max(_STIRRING_BOW_RAD, truth.robot.bend.bow_rad - 0.02 * (off_m < 0.15)))
    move = put_hand(truth, "left", hand.origin_m + way_m, from_vector_rad(turn_rad) @ hand.rotation, bend)
    fingers_rad = _FIST_RAD if bowl_m[2] > 0.95 else _HOLD_RAD
    return (
        move
        | {"left_fingers": fingers_rad, "steps": _STEPS}
        | ({"pelvis_height": _TALL_M} if bowl_m[2] > _RIM_Z_M else {})
    )
