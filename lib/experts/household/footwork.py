"""Where the G1 stands, and how low it bends, to work at a point."""

import math
from collections.abc import Sequence

import numpy as np

from lib.experts.household.hands import INWARDS
from lib.experts.humanoid.moves import STAND, Move
from lib.sim.g1.joints import SIDES
from lib.sim.g1.walking import clamp
from lib.sim.g1.whole_body import PELVIS_RANGE_M, WholeBody
from lib.sim.rotations import from_yaw, length
from lib.suites.household.pieces import Piece

_BEST_M = (0.38, 0.15)  # where a point is easiest to reach: ahead of the feet, and out on the hand's side
_AHEAD_M, _OUTWARDS_M = (0.27, 0.47), (-0.08, 0.32)  # and where it can be reached
_LOW_M, _BOWS_RAD = (0.5, 0.72), (0.35, 0.14)  # heights of the work, and the bow at each
_WALKING_HEIGHT_M = 0.72


def feet_m(robot: WholeBody) -> np.ndarray:
    """The point midway between the feet. Steering by the pelvis instead would amplify its sway."""
    return np.mean([robot.body.data.body(f"{side}_ankle_roll_link").xpos for side in SIDES], axis=0)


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
    outwards_m = -INWARDS[side] * left_m
    return bool(
        is_facing and _AHEAD_M[0] < ahead_m < _AHEAD_M[1] and _OUTWARDS_M[0] < outwards_m < _OUTWARDS_M[1]
    )


def station_m(side: str, point_m: np.ndarray, heading_rad: float) -> np.ndarray:
    """The best place to stand, facing this way, for a hand to work at a point."""
    return point_m - from_yaw(heading_rad) @ (_BEST_M[0], -INWARDS[side] * _BEST_M[1], 0)


def posture_for(work_height_m: float) -> tuple[float, float]:
    """The pelvis's height and the bow for working at a height."""
    height_m = float(np.clip(work_height_m - 0.02, *PELVIS_RANGE_M))
    return height_m, float(np.interp(work_height_m, _LOW_M, _BOWS_RAD))


def step_up_to(robot: WholeBody, side: str, point_m: np.ndarray, heading_rad: float) -> Move | None:
    """Return a walking command towards where a hand can reach a point; None once the robot is there."""
    body, settings = robot.body, robot.settings
    turn_rad = math.remainder(heading_rad - body.yaw_rad, math.tau)
    is_standing = not any(settings[name] for name in STAND)
    if is_standing and can_reach(robot, side, point_m, heading_rad):
        return {} if length(body.velocity_m_s[:2]) > 0.12 else None
    if settings["pelvis_height"] < _WALKING_HEIGHT_M or settings["bow"] > 0:
        return STAND | _ease(robot, PELVIS_RANGE_M[1], 0.0)
    gap_m = ((station_m(side, point_m, heading_rad) - feet_m(robot)) @ from_yaw(body.yaw_rad))[:2]
    if not is_standing and abs(gap_m[0]) < 0.04 and abs(gap_m[1]) < 0.06 and abs(turn_rad) < 0.2:
        return STAND
    pace = {"forward": clamp(3 * gap_m[0], 0.5), "left": clamp(4 * gap_m[1], 0.6)}
    return STAND | pace | {"turn": clamp(2 * turn_rad, 0.7), "clock": 1.4}


def stoop(robot: WholeBody, work_height_m: float) -> Move:
    """Bend a little towards the posture for working at a height. The move is empty once it is reached."""
    return _ease(robot, *posture_for(work_height_m), slack=0.6)


def _ease(robot: WholeBody, height_m: float, bow_rad: float, slack: float = 0.0) -> Move:
    """Return a move that takes the pelvis's height and the forward bend a little towards these values.

    A change smaller than `slack` times a full one is left out.
    """
    now = robot.settings
    return {
        name: float(np.clip(value, now[name] - most, now[name] + most))
        for name, value, most in (("pelvis_height", height_m, 0.04), ("bow", bow_rad, 0.07))
        if abs(value - now[name]) > slack * most
    }
