"""The script for `cube`: grip each cube, and turn it with the wrist and the arm."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from lib.experts.humanoid.moves import Move
from lib.sim.g1.hand_servo import command_frame
from lib.sim.g1.reach import UPRIGHT, hand_wxyz
from lib.sim.g1.whole_body import MAX_MISS_M, WholeBody
from lib.sim.rotations import at_most, from_vector_rad, from_wxyz, length, to_wxyz, turn_between
from lib.suites.humanoid.world import Truth

# Places for the left hand, which between them point the forearm every way that is clear of the trunk.
_PLACES_M = np.array(
    [
        *((0.35, 0.16, 0.13), (0.42, 0.2, 0.33), (0.25, 0.1, 0.3), (0.25, 0.1, 0.08), (0.25, 0.2, 0.5)),
        *((0.2, 0.4, 0.4), (0.2, 0.45, 0.1), (0.15, 0.27, -0.08), (0.2, 0.27, 0.25)),
    ]
)
_MAX_TURN_RAD = 2.6  # in one command, since the arm would go the short way round to a pose beyond a half turn
_MAX_OVERSHOOT_RAD = 0.5
_MATCHED, _WORTH_TURNING, _WORTH_MOVING = 0.04, 0.01, 0.03  # distances between quaternions


class _Option(NamedTuple):
    """A pose to command, and how far the hand's quaternion would then be from its goal."""

    miss: float
    place_m: np.ndarray
    wxyz: np.ndarray


def turn_cubes(truth: Truth) -> Move:
    if truth.robot.settings["left_grip"] > 0:
        return {"left_grip": 0, "right_grip": 0, "steps": 12}
    move = _turn(truth, "left") | _turn(truth, "right")
    return move | {"steps": 25 if move else 50}


def _turn(truth: Truth, side: str) -> Move:
    """Send a hand to the pose that brings its cube's quaternion nearest to the model's, sign included."""
    facts, robot = truth.facts, truth.robot
    cube, model = facts.wxyz(f"{side}_cube"), facts.wxyz("model")
    if length(cube - model) < _MATCHED:
        return {}
    turn = _product(model, cube * (1, -1, -1, -1))
    turn[1:] = turn[1:] @ command_frame(robot).rotation
    now = hand_wxyz(side, robot.arm_target_rad(side))
    angle_rad = min(2 * math.acos(np.clip(turn[0], -1, 1)), _MAX_TURN_RAD)
    rotation = from_vector_rad(angle_rad * turn[1:] / length(turn[1:])) @ from_wxyz(now)
    goal = _product(turn, now)
    best = _try_place(robot, side, robot.hand_target_m(side), rotation, goal)
    for place_m in _PLACES_M * (1, 1 if side == "left" else -1, 1):
        if best.miss < _MATCHED + _WORTH_MOVING:
            break
        option = _try_place(robot, side, place_m, rotation, goal)
        best = option if option.miss < best.miss - _WORTH_MOVING else best
    if best.miss > length(cube - model) - _WORTH_TURNING:
        return {}
    return {f"{side}_hand": best.place_m.tolist(), f"{side}_orientation": best.wxyz.tolist()}


def _try_place(
    robot: WholeBody, side: str, place_m: np.ndarray, rotation: np.ndarray, goal: np.ndarray
) -> _Option:
    """Work out what a command would do that aims beyond a pose by as much as the arm falls short of it."""
    arm_rad = robot.solve(side, place_m, UPRIGHT, to_wxyz(rotation)).arm_rad
    short_rad = turn_between(from_wxyz(hand_wxyz(side, arm_rad)), rotation)
    wxyz = to_wxyz(from_vector_rad(at_most(short_rad, _MAX_OVERSHOOT_RAD)) @ rotation)
    solution = robot.solve(side, place_m, UPRIGHT, wxyz)
    miss = length(hand_wxyz(side, solution.arm_rad) - goal) if solution.miss_m < MAX_MISS_M else math.inf
    return _Option(miss, place_m, wxyz)


def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    wxyz = np.empty(4)
    mujoco.mju_mulQuat(wxyz, first, second)
    return wxyz
