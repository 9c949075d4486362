"""The scripts for doors, drawers and shelves."""

import numpy as np

from lib.experts.humanoid.dexterity import hover_hands
from lib.experts.humanoid.moves import WAIT, Move, go_to, reach_for
from lib.suites.humanoid.tasks.furniture import next_to_shelve
from lib.suites.humanoid.world import Truth


def _door(truth: Truth) -> Move:
    """Walk up to the door, and hold a hand near its lever."""
    return go_to(truth, (0.48, 0), 0) | {"left_hand": [0.12, 0.3, 0.3], "right_hand": [0.05, -0.25, -0.1]}


def _bookshelf(truth: Truth) -> Move:
    name = next_to_shelve(truth.facts)
    return hover_hands(truth, 0.4, truth.facts.at(name)[1] - 0.14, left=name)


def _cabinet(truth: Truth) -> Move:
    """Return the next move of sliding the cabinet's door open with the left fist.

    This is only the first stage of the task.
    """
    facts = truth.facts
    if facts.stage:
        return WAIT
    move = go_to(truth, (0.14, 0.22), 0, 0.06) | {"left_grip": 0}
    if move["forward"]:
        return move | {"left_hand": [0.15, 0.35, 0.35]}
    bar_m = np.array([0.48, 0.49 - facts.joint("sliding_door"), 1.23])
    beyond_m, aside_m, _ = facts.at("left_hand") - bar_m
    sliding_m, beside_m, backed_off_m = (0, -0.1, 0), (0, 0.13, 0), (-0.16, 0.13, 0)
    offset_m = backed_off_m if aside_m <= 0 else sliding_m if beyond_m > -0.08 else beside_m
    return move | reach_for(truth, "left", bar_m + offset_m)


SCRIPTS = {"door": _door, "cabinet": _cabinet, "bookshelf_simple": _bookshelf, "bookshelf_hard": _bookshelf}
