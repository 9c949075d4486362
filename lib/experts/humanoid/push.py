"""The script for `push`: a fist behind the box, on the line along which its centre should go."""

import numpy as np

from lib.experts.humanoid.moves import STAND, Move, go_to, is_standing, reach_for
from lib.sim.g1.reach import Bend
from lib.sim.g1.walking import place_m
from lib.sim.g1.whole_body import STANDING_M
from lib.sim.rotations import from_wxyz, length
from lib.suites.humanoid.world import Truth

_STAND_X_M, _ASIDE_M, _TALL_M = 0.27, 0.16, 0.78
_HAND_Z_M, _LEAD_M = 1.0, 0.06
_FIST_M, _FINGERS_M, _HALF_BOX_M = 0.04, 0.06, 0.1
_SIDEWAYS = 1.6  # the box goes sideways sooner than ahead, since the fist cannot get beside it once it is far
_FAR_X_M = 0.83  # beyond this the box is too far for a fist, so the fingers straighten
_POINTING_RAD = [0, -1.04, -1.74, 0, 0, 0, 0]


def push(truth: Truth) -> Move:
    facts = truth.facts
    box_m, target_m = facts.at("box")[:2], facts.at("target")[:2]
    side, other, sign = ("right", "left", 1) if target_m[1] > 0 else ("left", "right", -1)
    is_far = min(box_m[0], target_m[0] - 0.05) > _FAR_X_M
    way_m = (target_m - box_m) * (1, 1 if is_far else _SIDEWAYS)
    heading = way_m / length(way_m)
    face_m = _HALF_BOX_M / np.abs(heading @ from_wxyz(facts.wxyz("box"))[:2]).max()
    contact_m = box_m - (face_m + _FIST_M) * heading - (_FINGERS_M * is_far, 0)
    ready: Move = {f"{other}_hand": [-0.05, 0.25 * sign, -0.1], "steps": 6}
    ready |= {f"{side}_fingers": _POINTING_RAD} if is_far else {f"{side}_grip": 0}
    # The robot stands with its shoulder opposite the middle of the remaining push.
    station_m = np.array([_STAND_X_M, contact_m[1] + 0.4 * (target_m[1] - box_m[1]) + 0.14 * sign])
    short_m, off_m = station_m - place_m(truth.robot.body)
    is_placed = is_standing(truth) and abs(off_m) < _ASIDE_M and short_m < 0.08
    if not is_placed and (move := go_to(truth, station_m, 0, 0.04)) is not STAND:
        return (
            ready | move | {f"{side}_hand": [0.24, -0.2 * sign, 0.3], "bow": 0, "pelvis_height": STANDING_M}
        )
    hand_m = facts.at(f"{side}_hand")
    behind_m, aside_m = (contact_m - hand_m[:2]) @ np.column_stack([heading, (-heading[1], heading[0])])
    if is_far and truth.robot.finger_targets_rad(side)[-1] > 0:
        aim_m = hand_m[:2] - (_FINGERS_M, 0)  # or the opening fingers would flick the box away
        ready["steps"] = 12
    elif behind_m > -0.08 and abs(aside_m) < 0.05:
        aim_m = contact_m + (_LEAD_M - max(0, behind_m - 0.03)) * heading
    elif behind_m > 0.02:
        aim_m = contact_m - 0.06 * heading
    else:
        aim_m = hand_m[:2] - 0.12 * heading
    bow_rad = float(np.interp(max(contact_m[0], box_m[0] - 0.14), (0.6, 0.8), (0.1, 0.45)))
    move = reach_for(truth, side, (*aim_m, _HAND_Z_M), bend=Bend(0, bow_rad))
    return ready | STAND | move | {"pelvis_height": _TALL_M}
