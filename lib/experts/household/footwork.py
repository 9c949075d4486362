"""Where the G1 stands, and how low it bends, to work at a point."""

import math
from collections.abc import Sequence

import numpy as np

from lib.experts.household.hands import INWARDS
from lib.sim.g1.footing import Footprints
from lib.sim.g1.whole_body import PELVIS_RANGE_M, STANDING_M, WholeBody
from lib.sim.rotations import from_yaw
from lib.suites.household.pieces import Piece

_OUTWARDS_M = 0.15  # a point is easiest to reach this far out on the hand's side
# Heights of the work, and for each the bow and the best distance ahead of the feet. A low table needs room
# for the knees.
_LOW_M, _BOWS_RAD, _AHEAD_M = (0.5, 0.72), (0.5, 0.25), (0.35, 0.32)
_NEARER_M = 0.08  # than the best distance, at which a point can still be reached
_FURTHEST_M = 0.375  # from the feet, moved out to that side
_BELOW_M = 0.075  # of the pelvis under the work, since a level arm reaches furthest


def feet_m(robot: WholeBody) -> np.ndarray:
    """The point of the floor midway between the ankles."""
    return np.append(Footprints.measured(robot.body).middle_m, 0)


def facing_rad(robot: WholeBody, pieces: Sequence[Piece], point_m: np.ndarray) -> float:
    """The heading that faces the table under a point, from the edge nearest to the point and the robot."""
    costs = {}
    for piece in pieces:
        half_m, rotation = np.array(piece.prop.half_size_m[:2]), from_yaw(piece.yaw_rad)
        local_m, robot_m = ((np.array([point_m, feet_m(robot)]) - piece.centre_m) @ rotation)[:, :2]
        if piece.role == "support" and np.all(np.abs(local_m) <= half_m):
            for quarter, inwards in enumerate(np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])):
                half = abs(inwards @ half_m)
                costs[piece.yaw_rad + quarter * math.pi / 2] = (
                    half + inwards @ local_m + (inwards @ robot_m > -half)
                )
    return min(costs, key=costs.__getitem__, default=robot.body.yaw_rad)


def can_reach(robot: WholeBody, side: str, point_m: np.ndarray, heading_rad: float) -> bool:
    """Whether the robot stands where a hand reaches a point, and faces about the right way."""
    ahead_m, left_m, _ = (point_m - feet_m(robot)) @ from_yaw(robot.body.yaw_rad)
    is_facing = abs(math.remainder(heading_rad - robot.body.yaw_rad, math.tau)) < 0.6
    best_m, aside_m = best_ahead_m(point_m[2]), -INWARDS[side] * left_m - _OUTWARDS_M
    return bool(is_facing and ahead_m > best_m - _NEARER_M and math.hypot(ahead_m, aside_m) < _FURTHEST_M)


def best_ahead_m(work_height_m: float) -> float:
    """How far ahead of the feet a point at this height is easiest to reach."""
    return float(np.interp(work_height_m, _LOW_M, _AHEAD_M))


def station_m(side: str, point_m: np.ndarray, heading_rad: float) -> np.ndarray:
    """The best place to stand, facing this way, for a hand to work at a point."""
    return point_m - from_yaw(heading_rad) @ (best_ahead_m(point_m[2]), -INWARDS[side] * _OUTWARDS_M, 0)


def posture_for(work_height_m: float) -> tuple[float, float]:
    """The pelvis's height and the bow for working at a height."""
    height_m = float(np.clip(work_height_m - _BELOW_M, PELVIS_RANGE_M[0], STANDING_M))
    return height_m, float(np.interp(work_height_m, _LOW_M, _BOWS_RAD))
