"""The scripts that walk, run and climb."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from lib.experts.humanoid.moves import Move, follow_lane, go_to, march
from lib.sim.g1.pace import HIGHEST
from lib.sim.g1.walking import braked_m_s
from lib.sim.g1.whole_body import PELVIS_RANGE_M
from lib.sim.rotations import length
from lib.suites.humanoid.tasks.travel import CHECKPOINTS_M
from lib.suites.humanoid.world import Truth

WALK_M_S, RUN_M_S, CLIMB_M_S, MAZE_M_S = 1.2, HIGHEST.forward_m_s, 1.1, 1.4
TALL = {"pelvis_height": PELVIS_RANGE_M[1]}
STAIRS = {"speed": 0.92, "clock": 1.62}  # any faster, it sometimes trips
RACING = TALL | {"lean": 0.04}
PRONE = {"pelvis_height": 0.62, "lean": 1.43}
ARMS_IN = {"left_hand": [0.25, 0.1, 0.1], "right_hand": [0.25, -0.1, 0.1]}
BETWEEN_POLES_M = 0.375

_CORNER_CUTS_M = ((0, 0), (-0.1, 0.05), (0.05, -0.1), (0, 0))


def _hurdle(truth: Truth) -> Move:
    """Run up to the first hurdle and stop, since the gait cannot clear it."""
    return go_to(truth, (6.3, 0), 0, 0.15, speed_m_s=3)


def _maze(truth: Truth) -> Move:
    facts = truth.facts
    if facts.stage == len(CHECKPOINTS_M):
        return go_to(truth, CHECKPOINTS_M[-1], truth.robot.body.yaw_rad, 0.15)
    # The corner is cut as far as the checkpoint's radius allows.
    corner_m = np.add(CHECKPOINTS_M[max(1, facts.stage)], _CORNER_CUTS_M[facts.stage])
    gap_m = corner_m - facts.at("pelvis")[:2]
    return march(truth, math.atan2(gap_m[1], gap_m[0]), braked_m_s(MAZE_M_S, length(gap_m) + 0.2))


SCRIPTS: dict[str, Callable[[Truth], Move]] = {
    "walk": partial(follow_lane, speed_m_s=WALK_M_S),
    "run": lambda truth: follow_lane(truth, RUN_M_S) | RACING,
    "hurdle": _hurdle,
    "crawl": lambda truth: follow_lane(truth, WALK_M_S) | PRONE,
    "stair": lambda truth: follow_lane(truth, STAIRS["speed"]) | TALL | {"clock": STAIRS["clock"]},
    "slide": lambda truth: follow_lane(truth, CLIMB_M_S) | TALL,
    "pole": lambda truth: follow_lane(truth, 0.65, BETWEEN_POLES_M, sight_s=0.8) | ARMS_IN,
    "maze": _maze,
}
