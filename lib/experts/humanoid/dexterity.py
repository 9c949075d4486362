"""The scripts for the hands at a table."""

from functools import partial

import numpy as np

from lib.experts.humanoid.moves import STAND, Move, go_to, is_standing, reach_for
from lib.sim.g1.reach import Bend
from lib.sim.rotations import from_wxyz, length
from lib.suites.humanoid.world import Truth

_STAND_X_M, _FIST_Z_M, _LEAD_M = 0.27, 1.0, 0.07
_FIST_M, _HALF_BOX_M = 0.04, 0.1


def _push(truth: Truth) -> Move:
    """Return the next move of pushing the box with a fist, along the line from its centre to the target."""
    facts = truth.facts
    box_m, target_m, pelvis_m = facts.at("box")[:2], facts.at("target")[:2], facts.at("pelvis")
    side, other, sign = ("right", "left", 1) if target_m[1] > 0 else ("left", "right", -1)
    heading = (target_m - box_m) / length(target_m - box_m)
    face_m = _HALF_BOX_M / np.abs(heading @ from_wxyz(facts.wxyz("box"))[:2]).max()
    contact_m = box_m - (face_m + _FIST_M) * heading
    # The robot stands with its shoulder opposite the middle of the remaining push.
    station_m = np.array([_STAND_X_M, contact_m[1] + 0.4 * (target_m[1] - box_m[1]) + 0.14 * sign])
    ready = {f"{side}_grip": 0, f"{other}_hand": [-0.05, 0.25 * sign, -0.1], "steps": 6}
    is_placed = (
        is_standing(truth) and abs(pelvis_m[1] - station_m[1]) < 0.16 and pelvis_m[0] > _STAND_X_M - 0.07
    )
    if not is_placed and (move := go_to(truth, station_m, 0, 0.04)) is not STAND:
        return ready | move | {f"{side}_hand": [0.24, -0.2 * sign, 0.3], "bow": 0}
    hand_m = facts.at(f"{side}_hand")
    behind_m, aside_m = (contact_m - hand_m[:2]) @ np.column_stack([heading, (-heading[1], heading[0])])
    if behind_m > -0.05 and abs(aside_m) < 0.05:
        aim_m = contact_m + (_LEAD_M - max(0, behind_m - 0.03)) * heading
    elif behind_m > 0.02:
        aim_m = contact_m - 0.06 * heading
    else:
        aim_m = hand_m[:2] - 0.12 * heading
    bow_rad = float(np.interp(contact_m[0], (0.6, 0.8), (0.1, 0.45)))
    return ready | STAND | reach_for(truth, side, (*aim_m, _FIST_Z_M), bend=Bend(0, bow_rad))


def hover_hands(truth: Truth, x_m: float, y_m: float, **hands: str) -> Move:
    """Stand at a place facing +x, and hold each hand just above and short of something."""
    move = go_to(truth, (x_m, y_m), 0, 0.06)
    if move is not STAND:
        return move | {f"{side}_hand": [0.15, 0.22 if side == "left" else -0.22, 0.33] for side in hands}
    for side, name in hands.items():
        move = move | reach_for(truth, side, np.add(truth.facts.at(name), (-0.1, 0, 0.12)))
    return move | {"steps": 25}


SCRIPTS = {
    "push": _push,
    "spoon": partial(hover_hands, x_m=0.3, y_m=0.06, left="spoon"),
    "insert_normal": partial(hover_hands, x_m=0.24, y_m=0.15, right="seat_b"),
    "insert_small": partial(hover_hands, x_m=0.24, y_m=0.15, right="seat_b"),
}
