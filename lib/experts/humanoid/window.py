"""The script for `window`: stand side-on to the pane, and stroke it with the wiper in both fists."""

import math

import numpy as np

from lib.experts.humanoid.moves import STAND, Move, stay_at
from lib.sim.g1.joints import CONTROL_HZ
from lib.sim.g1.walking import clamp
from lib.suites.humanoid.world import Truth

# Standing here puts the head 0.4 from where it began, and the blade between the window's bars.
_PANE_X_M, _PLACE_M, _HEADING_RAD = 0.95, (0.43, 0.16), -math.pi / 2
_AHEAD_M, _HALF_GRASP_M = 0.28, 0.15
_LOWEST_M, _STROKE_M, _STROKE_M_S = 0.12, 0.4, 0.5
_PRESS_M = 0.01  # pressed harder, the pole slides through the fists
_STEPS = 5


def wipe(truth: Truth) -> Move:
    facts, robot = truth.facts, truth.robot
    if robot.settings["left_grip"] > 0:
        return {"left_grip": 0, "right_grip": 0, "steps": 8}
    # The blade swings wide as the robot turns, so it keeps back from the pane until it has.
    x_m = np.interp(-robot.body.held_yaw_rad, (0.7, 1.3), (0.2, _PLACE_M[0]))
    move = stay_at(truth, (x_m, _PLACE_M[1]), _HEADING_RAD, 0.03)
    left_m, up_m = -0.08, _LOWEST_M + _STROKE_M / 2
    if move is STAND:
        gap_m = _PANE_X_M - max(facts.at(f"blade_{corner}")[0] for corner in range(4))
        middle_m = robot.in_heading_frame((facts.at("left_hand") + facts.at("right_hand")) / 2)
        left_m = clamp(middle_m[1] + min(gap_m, 0.04) + _PRESS_M, 0.16)
        travel_m = _STROKE_M_S * (facts.steps + _STEPS) / CONTROL_HZ
        up_m = _LOWEST_M + abs(math.remainder(travel_m, 2 * _STROKE_M))
    move = move | {"steps": _STEPS}
    for side, sign in (("left", 1), ("right", -1)):
        hand_m = np.array([_AHEAD_M, left_m + sign * _HALF_GRASP_M, up_m])
        move[f"{side}_hand"] = robot.nearest_reachable_m(side, hand_m, robot.bend).tolist()
    return move
