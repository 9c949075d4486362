"""The scripts that sit and reach."""

import math

import numpy as np

from lib.experts.humanoid.moves import STAND, Move, go_to, reach_for, turn_left_rad
from lib.sim.g1.reach import Bend
from lib.sim.g1.walking import gently
from lib.sim.g1.whole_body import STANDING_M
from lib.sim.rotations import from_yaw, length
from lib.suites.humanoid.world import Truth

SEATED_HEIGHT_M = 0.69  # of the pelvis
SEAT_WITHIN_M = 0.018  # it walks this near to its place before it sits down
# It turns its back on the chair from a little way off, or a heel would catch on the chair's leg.
BACK_TURNED_RAD, TURNING_CLEAR_M = 0.2, 0.15


def in_front_of_chair_m(truth: Truth, clear_m: float = 0.0) -> np.ndarray:
    """Return the place to sit down from, or one that is `clear_m` further from the chair."""
    return np.add(truth.facts.at("chair"), (0.235 + clear_m, 0, 0))


def _sit(truth: Truth) -> Move:
    clear_m = np.interp(abs(turn_left_rad(truth, 0)), (BACK_TURNED_RAD, 0.5), (0, TURNING_CLEAR_M))
    move = go_to(truth, in_front_of_chair_m(truth, float(clear_m)), 0, SEAT_WITHIN_M)
    move = move if move is STAND else gently(move)
    return move | {"pelvis_height": SEATED_HEIGHT_M if move is STAND else STANDING_M, "steps": 5}


def reaching_posture(target_z_m: float) -> tuple[float, Bend, float]:
    """Return the pelvis's height, the bend, and the distance ahead of the feet, for reaching this high."""
    heights_m = (0.2, 0.5, 0.8, 1.3, 1.55)
    height_m, lean_rad, ahead_m = (
        float(np.interp(target_z_m, heights_m, values))
        for values in ((0.52, 0.6, 0.76, 0.76, 0.78), (1.0, 0.6, 0, 0, 0), (0.3, 0.32, 0.28, 0.3, 0.05))
    )
    return height_m, Bend(lean_rad, 0), ahead_m


def _reach(truth: Truth) -> Move:
    target_m = truth.facts.at("target")
    gap_m = target_m[:2] - truth.facts.at("pelvis")[:2]
    heading_rad = math.atan2(gap_m[1], gap_m[0]) - 0.6 if length(gap_m) > 0.9 else truth.robot.body.yaw_rad
    height_m, bend, ahead_m = reaching_posture(target_m[2])
    move = go_to(truth, target_m - from_yaw(heading_rad) @ (ahead_m, 0.22, 0), heading_rad, 0.05)
    if length(gap_m) > 0.9:
        return move
    return move | reach_for(truth, "left", target_m, bend=bend) | {"pelvis_height": height_m}


SCRIPTS = {"sit_simple": _sit, "sit_hard": _sit, "reach": _reach}
