"""The script for `package`: squeeze it between two fists near its top, and carry it upright."""

import math

import numpy as np

from lib.experts.humanoid.moves import STAND, WAIT, Move, march, reach_level, stay_at, turn_left_rad
from lib.sim.g1 import walking
from lib.sim.g1.reach import Bend
from lib.sim.g1.whole_body import STANDING_M
from lib.sim.rotations import UP, from_wxyz, length
from lib.suites.humanoid.world import Truth

_LEFTWARDS = {"left": 1, "right": -1}
_AHEAD_M = 0.38  # of the pelvis, which leaves room for the knees
_GRIP_ABOVE_M = 0.27  # the package's centre, so that it hangs upright
_OPEN_M, _SQUEEZED_M = 0.34, 0.22  # from its centre to each fist
_STOOP, _CARRYING_BEND, _STOOPED_M = Bend(0.1, 0.45), Bend(0, 0.35), 0.66
_ARMS_WIDE: Move = {
    "left_hand": [0.15, 0.32, 0.0],
    "right_hand": [0.15, -0.32, 0.0],
    "left_grip": 0,
    "right_grip": 0,
}


def package(truth: Truth) -> Move:
    facts = truth.facts
    touching = " ".join(facts.touching("package"))
    is_lifted = facts.at("package")[2] > 0.37 and facts.uprightness("package") > 0.8
    if is_lifted or all(f"{side}_hand" in touching for side in _LEFTWARDS):
        return _carry(truth)
    return _pick_up(truth) if facts.uprightness("package") > 0.8 else WAIT


def _pick_up(truth: Truth) -> Move:
    """Face the nearer broad side, stoop, and close the fists on the two narrow sides."""
    facts = truth.facts
    centre_m, across = facts.at("package"), from_wxyz(facts.wxyz("package"))[:, 1]
    from_centre_m = facts.at("pelvis") - centre_m
    ahead = -across * math.copysign(1, from_centre_m @ across)
    left = np.cross(UP, ahead)
    # It comes at the package from straight ahead, since a foot that brushes it knocks it over.
    aside_m, heading_rad = from_centre_m @ left, math.atan2(ahead[1], ahead[0])
    askew_m = max(abs(aside_m), 0.5 * abs(turn_left_rad(truth, heading_rad)))
    place_m = centre_m - (_AHEAD_M + np.interp(askew_m, (0.15, 0.35), (0, 0.3))) * ahead
    if from_centre_m @ ahead > -0.4 and abs(aside_m) > 0.3:
        place_m += math.copysign(0.45, aside_m) * left
    walk = stay_at(truth, place_m, heading_rad, 0.05)
    if walk is not STAND:
        return walk | _ARMS_WIDE | {"pelvis_height": STANDING_M, "lean": 0, "bow": 0, "steps": 6}
    grip_m = centre_m + _GRIP_ABOVE_M * UP
    gaps_m = [facts.at(f"{side}_hand") - grip_m for side in _LEFTWARDS]
    is_between = all(length(gap_m - (gap_m @ left) * left) < 0.06 for gap_m in gaps_m)
    move = STAND | {"pelvis_height": _STOOPED_M, "steps": 10}
    for side, sign in _LEFTWARDS.items():
        fist_m = grip_m + sign * (_SQUEEZED_M if is_between else _OPEN_M) * left
        move |= reach_level(truth, side, fist_m, bend=_STOOP)
    return move


def _carry(truth: Truth) -> Move:
    """Lift the package, walk until it hangs over the target, and lower it."""
    facts, robot = truth.facts, truth.robot
    package_m, pelvis_m, target_m = (facts.at(name)[:2] for name in ("package", "pelvis", "target"))
    is_near = length(target_m - package_m) < 0.25
    move: Move = {"pelvis_height": 0.7 if is_near else STANDING_M, "steps": 6}
    move |= {"lean": _CARRYING_BEND.lean_rad, "bow": _CARRYING_BEND.bow_rad}
    for side, sign in _LEFTWARDS.items():
        fist_m = np.array([_AHEAD_M, sign * _SQUEEZED_M, -0.045])
        move[f"{side}_hand"] = robot.nearest_reachable_m(side, fist_m, _CARRYING_BEND).tolist()
    if facts.at("package")[2] < 0.38 and not is_near:
        return move | STAND | {"steps": 12}
    way_m = target_m - pelvis_m
    heading_rad = math.atan2(way_m[1], way_m[0])
    if length(way_m) > 1:
        return move | march(truth, heading_rad, 1.0)
    return move | walking.shuffle_by(robot.body, target_m - package_m, heading_rad)
