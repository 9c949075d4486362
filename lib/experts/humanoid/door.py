"""The script for `door`: unlatch it, pull it open and hold it there. It does not get through.

The door's spring pulls sideways on the right hand with more twist than the legs can resist, so the left
hand braces against the corridor's wall. Getting round the door's edge would take that hand off the wall.
"""

import math

import numpy as np

from lib.experts.humanoid.hand_shapes import HOOK_RAD, TIGHT_RAD
from lib.experts.humanoid.moves import STAND, Move, is_standing, reach_level
from lib.sim.g1 import walking
from lib.sim.g1.joints import CONTROL_HZ
from lib.sim.g1.reach import UPRIGHT, Bend
from lib.sim.rotations import from_vector_rad, from_yaw, length
from lib.suites.humanoid.world import Truth

_STEPS, _HOLDING_STEPS, _OPENING_STEPS = 4, 6, 200  # which keeps an episode within its decisions
_AT_LEVER_M, _BACKED_OFF_M, _BACKED_OFF_RAD = (0.29, 0.28), (-0.25, 0.38), -0.7
_SHAFT_M = np.array([-0.083, 0.9, 1.2])  # the near end of the lever's shaft, from the hinge of the shut door
_GRASP_M, _PALM_M = 0.12, 0.04  # the hand's distance along the lever, and above it
_UNLATCHED_RAD, _PRESSED_RAD = 0.7, 1.0
_AJAR_RAD = 0.28  # where a door that is let go rests on its bolt
# The pelvis's x, and how far the door may then be pulled without the right elbow meeting the torso.
_WIDEST_RAD = ((-0.12, -0.03, 0.26), (1.0, 0.5, 0.07))
_LEAD_RAD = 0.16  # of the hand on the door, which limits the pull
_BRACED_RAD = 0.2  # of the door, from which the left hand is on the wall
_TURNED_S = 0.22
_BRACE_Y_M = 0.55  # where a fist just touches the wall
_REACHING = Bend(0, 0.28)
_LEFT_TUCKED: Move = {"left_hand": [0.18, 0.18, 0.02], "left_grip": 0}


def door(truth: Truth) -> Move:
    facts = truth.facts
    gap_m = facts.at("right_hand") - _on_lever(truth, facts.joint("door"), facts.joint("lever"))[0]
    is_closed = truth.robot.settings["right_grip"] == 0
    is_on_lever = length(gap_m * (1, 0.6, 1)) < (0.1 if is_closed else 0.03)
    return {"steps": _STEPS if facts.steps < _OPENING_STEPS else _HOLDING_STEPS, "clock": 2} | (
        _pull(truth, gap_m) if is_on_lever else _grasp(truth, gap_m)
    )


def _grasp(truth: Truth, gap_m: np.ndarray) -> Move:
    """Walk up to the lever, and lower two hooked fingers over it."""
    facts = truth.facts
    door_rad = facts.joint("door")
    place_m = np.subtract(_AT_LEVER_M, (0.8 * min(door_rad, _AJAR_RAD), 0))
    is_there = length(place_m - walking.place_m(truth.robot.body)) < (0.12 if is_standing(truth) else 0.07)
    walk = STAND if is_there else walking.shuffle(truth.robot.body, place_m, 0)
    above_m = 0.025 if length(gap_m[:2] * (1, 0.6)) < 0.03 else 0.125
    hand = _reach(truth, "right", *_on_lever(truth, door_rad, facts.joint("lever"), above_m))
    return walk | hand | _LEFT_TUCKED | {"right_fingers": HOOK_RAD}


def _pull(truth: Truth, gap_m: np.ndarray) -> Move:
    """Press the lever and walk backwards, and go on stepping, since a standing robot is dragged forwards."""
    facts, robot = truth.facts, truth.robot
    door_rad, lever_rad, x_m = facts.joint("door"), facts.joint("lever"), facts.at("pelvis")[0]
    is_free = lever_rad > _UNLATCHED_RAD or door_rad > 0.05
    move = STAND
    if is_free:
        move = walking.shuffle_by(
            robot.body, 1.5 * np.subtract(_BACKED_OFF_M, walking.place_m(robot.body)), _BACKED_OFF_RAD
        )
    widest_rad = float(np.interp(x_m, *_WIDEST_RAD))
    aim_rad = min(door_rad + _LEAD_RAD, widest_rad) if is_free else door_rad
    hand_m, rotation = _on_lever(truth, aim_rad, min(lever_rad + 0.5, _PRESSED_RAD))
    # Half of how the hand really sits on the lever is accepted, so that the arm does not fight the grasp.
    # Its pose is for a robot that has already turned, so that the arm helps the legs to turn.
    hand = _reach(truth, "right", hand_m + gap_m * (0.5, 0.5, 0), rotation, _TURNED_S * move["turn"])
    move = move | hand | {"right_fingers": TIGHT_RAD}
    if door_rad > _BRACED_RAD:
        press_m = np.clip(0.1 * (robot.body.yaw_rad - _BACKED_OFF_RAD) + 0.05 * door_rad, -0.03, 0.1)
        move |= _reach(truth, "left", np.array([x_m + 0.33, _BRACE_Y_M + press_m, 0.9]))
    return move


def _on_lever(
    truth: Truth, door_rad: float, lever_rad: float, above_m: float = _PALM_M
) -> tuple[np.ndarray, np.ndarray]:
    """Return the right hand's position and rotation on the lever, for these angles."""
    on_door_m = _SHAFT_M + from_vector_rad((lever_rad, 0, 0)) @ (0, -_GRASP_M, above_m)
    # The wrist cannot turn as far as the door does.
    rotation = from_yaw(0.7 * door_rad) @ from_vector_rad((lever_rad - math.pi / 2, 0, 0))
    return truth.facts.at("door") + from_yaw(door_rad) @ on_door_m, rotation


def _reach(
    truth: Truth, side: str, target_m: np.ndarray, rotation: np.ndarray | None = None, turn_rad: float = 0.0
) -> Move:
    """Reach for a pose, allowing for how far the robot will have walked."""
    walked_m = truth.facts.velocity_m_s() * (1, 1, 0) * (_STEPS - 1) / CONTROL_HZ
    bend = _REACHING if truth.robot.settings["right_grip"] else UPRIGHT
    return reach_level(truth, side, target_m - walked_m, rotation, bend, turn_rad)
