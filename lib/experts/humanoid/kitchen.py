"""The script for `kitchen`. The left hand opens the microwave, and the right hand does the rest."""

import math

import numpy as np

from lib.experts.humanoid.hand_shapes import CLOSED_HOOK_RAD, HOOK_RAD, POINTING_RAD
from lib.experts.humanoid.moves import STAND, Move, reach_level, stay_at
from lib.sim.g1.reach import UPRIGHT, Bend
from lib.sim.g1.walking import clamp
from lib.sim.rotations import at_most, from_vector_rad, from_wxyz, from_yaw, length, to_vector_rad, to_wxyz
from lib.suites.humanoid.world import Truth

_AT_STOVE_M, _AT_SWITCH_M = (0.34, 0.19), (0.25, -0.25)
_PALM_UP = from_vector_rad((math.pi / 2, 0, 0))  # of the right hand
_POINTING_DOWN = from_vector_rad((0, 0.25, 0))
_RAISED: Move = {
    "left_hand": [0.16, 0.36, 0.29],
    "left_orientation": [1, 0, 0, 0],
    "right_hand": [0.13, -0.29, 0.27],
    "right_orientation": to_wxyz(_PALM_UP).tolist(),
}
_LOWERED: Move = {"left_hand": [0.1, 0.25, -0.05], "right_hand": [0.13, -0.3, 0.02]}
_OVER_STOVE, _UNHOOKED_M = Bend(0, 0.35), (0.3, 0.68, 1.05)
_HOOKED_M = np.array([-0.085, -0.36, 0])  # the hand on the microwave's bar, from the hinge of its shut door
_FINGERTIP_M = 0.05  # beyond the finger's last joint
_STRIDE_M = 0.14  # the furthest that a hand goes in one decision


def kitchen(truth: Truth) -> Move:
    stage = truth.facts.stage
    walk = stay_at(truth, _AT_STOVE_M if stage < 3 else _AT_SWITCH_M, 0, 0.06)
    if walk is not STAND:
        return walk | (_RAISED if stage < 2 else _LOWERED) | {"lean": 0, "bow": 0, "steps": 6}
    work = (_open_microwave, _push_kettle, _turn_knob, _flick_switch)[min(stage, 3)]
    return STAND | {"steps": 8} | work(truth)


def _open_microwave(truth: Truth) -> Move:
    """Hook two fingers round the bar from its left, and draw it along its arc."""
    facts = truth.facts
    angle_rad, hinge_m = facts.joint("microwave"), facts.at("microwave")
    ahead_m, aside_m, above_m = (facts.at("left_hand") - hinge_m) @ from_yaw(angle_rad) - _HOOKED_M
    aim_m, fingers_rad = _HOOKED_M, HOOK_RAD
    if abs(aside_m) < 0.04 and abs(above_m) < 0.04 and ahead_m > -0.08:
        angle_rad, fingers_rad = angle_rad - 0.22, CLOSED_HOOK_RAD
    elif ahead_m < -0.025 or abs(above_m) > 0.04:
        aim_m = np.add(aim_m, (0, 0.09, 0))
    target_m = hinge_m + from_yaw(angle_rad) @ aim_m
    return _towards(truth, "left", target_m, np.eye(3), Bend(0, 0.2)) | {"left_fingers": fingers_rad}


def _push_kettle(truth: Truth) -> Move:
    """Slide the kettle back with two fingertips, low on its side so that it does not tip."""
    facts = truth.facts
    turned_rad = to_vector_rad(from_wxyz(facts.wxyz("kettle")))[2]
    # Fingers that drag its near side to the left turn it to the right.
    touch_m = np.add(facts.at("kettle"), (-0.195, clamp(0.1 * turned_rad + 0.01, 0.03), 0.06))
    is_lined_up = length((facts.at("right_hand") - touch_m)[1:]) < 0.045
    target_m = np.add(touch_m, (0.07 if is_lined_up else -0.02, 0, 0))
    unhook = reach_level(truth, "left", _UNHOOKED_M, np.eye(3), _OVER_STOVE) | {"left_grip": 1}
    return unhook | _towards(truth, "right", target_m, _PALM_UP, _OVER_STOVE) | {"right_grip": 1}


def _turn_knob(truth: Truth) -> Move:
    x_m, _, z_m = truth.facts.at("right_hand")
    if x_m > 0.5 and z_m > 0.9:  # still over the counter
        back = reach_level(truth, "right", (0.42, -0.27, 0.96), np.eye(3))
        return back | {"right_fingers": POINTING_RAD, "steps": 15}
    return _sweep(truth, np.add(truth.facts.at("knob"), (-0.008, 0, 0.028)), 0.015)


def _flick_switch(truth: Truth) -> Move:
    return _sweep(truth, np.add(truth.facts.at("switch"), (-0.03, 0, 0)), 0.025)


def _sweep(truth: Truth, through_m: np.ndarray, depth_within_m: float) -> Move:
    """Pass the right forefinger's tip through a point, from right to left."""
    finger = truth.facts.data.body("right_hand_index_1_link")
    tip_m = finger.xpos + _FINGERTIP_M * finger.xmat[::3]
    ahead_m, aside_m, above_m = tip_m - through_m
    if abs(ahead_m) < depth_within_m and abs(above_m) < 0.014 and aside_m < 0.05:
        offset_m = (0.0, min(aside_m + 0.04, 0.07), 0.0)
    elif -0.09 < aside_m < -0.03 and abs(above_m) < 0.04:
        offset_m = (0, -0.055, 0)
    elif ahead_m < -0.045:
        offset_m = (-0.07, -0.055, 0)
    else:
        offset_m = (-0.08, aside_m, above_m)
    target_m = through_m + offset_m + truth.facts.at("right_hand") - tip_m
    return _towards(truth, "right", target_m, _POINTING_DOWN) | {"right_fingers": POINTING_RAD}


def _towards(truth: Truth, side: str, to_m: np.ndarray, rotation: np.ndarray, bend: Bend = UPRIGHT) -> Move:
    hand_m = truth.facts.at(f"{side}_hand")
    return reach_level(truth, side, hand_m + at_most(to_m - hand_m, _STRIDE_M), rotation, bend)
