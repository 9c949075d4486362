"""The script for the first two stages of `cabinet`: the sliding door and the drawer."""

import math

import numpy as np

from lib.experts.humanoid.hand_shapes import CLOSED_HOOK_RAD, HOOK_RAD
from lib.experts.humanoid.moves import STAND, WAIT, Move, go_to, reach_level, stay_at
from lib.sim.rotations import from_vector_rad
from lib.suites.humanoid.world import Truth

_PALM_DOWN = from_vector_rad((-math.pi / 2, 0, 0))  # of the right hand


def cabinet(truth: Truth) -> Move:
    stage = truth.facts.stage
    return (_slide_door, _pull_drawer)[stage](truth) if stage < 2 else WAIT


def _slide_door(truth: Truth) -> Move:
    """Put the left fist beside the door's bar, and push it to the right."""
    facts = truth.facts
    move = stay_at(truth, (0.14, 0.22), 0, 0.06) | {"left_grip": 0}
    if any(move[name] for name in STAND):
        return move | {"left_hand": [0.15, 0.35, 0.35]}
    bar_m = np.array([0.48, 0.49 - facts.joint("sliding_door"), 1.23])
    beyond_m, aside_m, _ = facts.at("left_hand") - bar_m
    sliding_m, beside_m, backed_off_m = (0, -0.1, 0), (0, 0.13, 0), (-0.16, 0.13, 0)
    offset_m = backed_off_m if aside_m <= 0 else sliding_m if beyond_m > -0.08 else beside_m
    return move | reach_level(truth, "left", bar_m + offset_m)


def _pull_drawer(truth: Truth) -> Move:
    """Hook the right hand's fingers over the drawer's bar, and walk backwards."""
    facts = truth.facts
    hooked_m = np.array([0.515 - facts.joint("drawer"), 0, 0.78])
    beyond_m, aside_m, above_m = facts.at("right_hand") - hooked_m
    move: Move = {"left_hand": [0.1, 0.25, 0.0]}
    if beyond_m > -0.06 and abs(aside_m) < 0.15 and above_m < 0.025:
        pull = reach_level(truth, "right", np.add(hooked_m, (-0.03, aside_m, -0.01)), _PALM_DOWN)
        walk = go_to(truth, (-0.4, 0.14), 0)
        slowly = {"forward": max(walk["forward"], -0.25), "steps": 5}
        return move | pull | walk | slowly | {"right_fingers": CLOSED_HOOK_RAD}
    walk = stay_at(truth, (hooked_m[0] - 0.36, 0.14), 0, 0.06)
    hooked_m[2] += 0 if walk is STAND and abs(beyond_m) < 0.025 and abs(aside_m) < 0.1 else 0.12
    return move | walk | reach_level(truth, "right", hooked_m, _PALM_DOWN) | {"right_fingers": HOOK_RAD}
