"""The script for `basketball`: catch the ball on the forearms and carry it to the hoop, with no throw."""

from lib.experts.humanoid.moves import STAND, Move, go_to
from lib.suites.humanoid.world import Truth

# For a ball from the left: the left forearm goes under it, and the right one crosses in front of it.
_NEAR_HAND_M, _FAR_HAND_M = (0.3, 0.17, 0.12), (0.37, 0.02, 0.2)
_SETTLED_STEPS = 50
_UNDER_HOOP_M, _CARRYING_M_S = (5.7, 0), 0.8


def basketball(truth: Truth) -> Move:
    facts = truth.facts
    if facts.stage == 0:
        near, far, sign = ("left", "right", 1) if facts.at("ball")[1] > 0 else ("right", "left", -1)
        hands = {near: _NEAR_HAND_M, far: _FAR_HAND_M}
        return STAND | {f"{side}_hand": [x, sign * y, z] for side, (x, y, z) in hands.items()} | {"steps": 8}
    if facts.steps < _SETTLED_STEPS:
        return STAND
    return go_to(truth, _UNDER_HOOP_M, 0, 0.1, _CARRYING_M_S)
