"""The script for `door`: unlatch it, swing it open, prop it from the doorway, and go through at the end.

The legs cannot hold the door's spring, so the robot does not ask them to. It swings the door open quickly and
walks round its edge before it returns. Then it stands with its left side against the jamb and its right
arm as a strut. The motion is timed: each table gives targets by control step, with straight lines between
them. Their numbers come from a search on seeds 0 to 49, and depend on each other.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lib.experts.humanoid.hand_shapes import HOOK_RAD, TIGHT_RAD
from lib.experts.humanoid.moves import STAND, Move, reach_level
from lib.sim.g1.joints import CONTROL_HZ
from lib.sim.g1.pace import HIGHEST, LOWEST
from lib.sim.g1.reach import Bend
from lib.sim.g1.walking import clamp
from lib.sim.rotations import from_vector_rad, from_yaw
from lib.suites.humanoid.world import Truth


class _Goal(NamedTuple):
    """Where the pelvis heads for in the world, and the posture. The robot lags well behind a moving goal."""

    x_m: float
    y_m: float
    heading_rad: float
    bow_rad: float
    height_m: float


class _Hand(NamedTuple):
    """A hand's position in the heading frame."""

    ahead_m: float
    left_m: float
    up_m: float


class _OnLever(NamedTuple):
    """The right hand's target on the lever."""

    lead_rad: float  # ahead of the door's angle, which sets how hard it pulls
    lever_rad: float
    above_m: float
    along_m: float  # from the shaft
    yaw_rad: float
    closed: float  # from 0 for a hook to 1 for a fist


class _Free(NamedTuple):
    """The right hand's pose in the heading frame."""

    ahead_m: float
    left_m: float
    up_m: float
    roll_rad: float
    pitch_rad: float
    yaw_rad: float
    closed: float


class _OnDoor(NamedTuple):
    """The right fist's target, from the hinge of the open door. It pushes by aiming inside the door."""

    beyond_m: float  # the far face is at 0.12
    along_m: float
    up_m: float
    yaw_rad: float  # in the world


_WAY_IN = {
    0: _Goal(0.126, 0.195, 0.216, 0.065, 0.744),  # up to the lever
    41: _Goal(0.527, 0.112, 0.394, 0.298, 0.78),
    45: _Goal(0.108, 0.227, 0.034, 0.261, 0.777),
    69: _Goal(-0.398, 0.159, -0.52, 0.066, 0.712),  # back with it, and over to the left wall
    92: _Goal(-0.182, 0.311, -0.95, 0.062, 0.772),
    104: _Goal(-0.023, 0.357, -0.248, 0.242, 0.78),  # round the door's edge
    127: _Goal(0.255, 0.506, -0.784, 0.107, 0.729),
    128: _Goal(0.748, 0.195, -0.112, 0.284, 0.763),
    152: _Goal(0.857, 0.484, -0.817, 0.078, 0.768),  # into the corner of the wall and the jamb
    189: _Goal(0.688, 0.436, -0.677, 0.443, 0.78),
}
_LEFT_HAND = {
    0: _Hand(0.094, 0.114, 0.044),
    71: _Hand(0.191, 0.073, -0.013),
    91: _Hand(0.657, 0.385, 0.016),  # against the wall, which takes the twist of the pull
    106: _Hand(0.634, 0.485, -0.107),
    120: _Hand(0.354, 0.241, -0.206),
    132: _Hand(0.021, 0.123, 0.081),  # out of the way
    179: _Hand(-0.056, 0.261, -0.016),
}
_PULL = {
    0: _OnLever(0.054, -0.119, 0.154, 0.156, 0.577, 0.299),  # over the lever
    40: _OnLever(-0.111, 0.216, 0.164, 0.072, 0.671, 0.007),
    45: _OnLever(0.029, -0.307, 0.01, 0.135, -0.101, 0.004),  # onto it
    64: _OnLever(-0.037, 0.8, 0.053, 0.089, 0.062, 0.988),  # press
    72: _OnLever(-0.052, 1.088, 0.012, 0.197, 0.165, 1),
    102: _OnLever(0.4, 1.786, 0.081, 0.151, -0.123, 1),  # pull
    132: _OnLever(0.522, 1.131, -0.091, 0.012, -0.643, 1),  # slide off
}
_ROUND_THE_EDGE = {
    133: _Free(-0.101, -0.219, 0.329, 0.35, 0.271, -0.93, 0.535),
    146: _Free(-0.431, -0.191, 0.122, -0.405, 0.343, 0.52, 0.564),
    158: _Free(0.424, -0.012, 0.086, 0.705, -0.126, -0.212, 1),
}
_PROP = {
    156: _OnDoor(0.135, 0.786, 0.841, -1.639),
    173: _OnDoor(-0.063, 0.759, 0.965, -1.657),
    211: _OnDoor(-0.11, 0.573, 0.921, -1.917),
}
_WAY_OUT = {
    876: _Goal(0.561, 0.287, -0.565, 0.1, 0.76),
    914: _Goal(0.886, -0.162, -0.221, 0.05, 0.76),
    930: _Goal(1.539, 0.088, 0.37, 0, 0.76),
    976: _Goal(1.404, -0.005, -0.129, 0, 0.76),
}
_LET_GO_STEP, _TUCKED = 919, _Free(0.09, -0.28, -0.18, 0, 0, 0, 1)

_STEPS, _PROPPING_STEPS = 4, 12  # between decisions, which keeps an episode within their limit
_CLOSING_PER_S, _TURNING_PER_S, _FASTEST_M_S = 1.9, 3.0, 1.4
_SHAFT_M = np.array([-0.083, 0.9, 1.2])  # the near end of the lever's shaft, from the hinge of the shut door
_PALM_M, _MAX_SLIP_M = 0.04, 0.08  # of a hand that holds the lever: above it, and off its place
_WRIST_SHARE = 0.55  # of the door's turn, since the wrist cannot follow all of it
_OPEN_RAD = 1.0
_PAST_JAMB_X_M, _WALKING_OUT_STEP = 0.8, 930
_LOOSE_GRIP = 0.01  # a sequence takes a fully closed fist that leaves the wall for a hand that lost its grip
_RIGHTING, _MAX_TWIST_RAD = 1.39, 0.6  # how far the strut swings for each radian off the heading


def door(truth: Truth) -> Move:
    step = truth.facts.steps + _STEPS  # at which this command's targets are due
    is_propped = max(_PROP) < step < min(_WAY_OUT) - _PROPPING_STEPS
    if step > max(_PROP) and truth.facts.at("pelvis")[0] > _PAST_JAMB_X_M:
        step = max(step, _WALKING_OUT_STEP)  # with nothing to lean on, the door would push it over
    is_leaving = step >= min(_WAY_OUT)
    goal = _Goal(*_at(_WAY_OUT if is_leaving else _WAY_IN, step))
    bend = Bend(0, goal.bow_rad)
    if step < min(_ROUND_THE_EDGE):
        right = _work_lever(truth, _OnLever(*_at(_PULL, step)), bend)
    elif step < min(_PROP):
        right = _carry_hand(truth, _Free(*_at(_ROUND_THE_EDGE, step)), bend)
    elif step < _LET_GO_STEP:
        right = _prop(truth, _OnDoor(*_at(_PROP, step)), goal.heading_rad, bend)
    else:
        right = _carry_hand(truth, _TUCKED, bend)
    left_m = truth.robot.nearest_reachable_m("left", np.array(_at(_LEFT_HAND, step)), bend)
    stands = step > max(_WAY_OUT if is_leaving else _WAY_IN)
    return {
        **(STAND if stands else _walk(truth, goal)),
        **right,
        "left_hand": left_m.tolist(),
        "left_grip": _LOOSE_GRIP,
        "pelvis_height": goal.height_m,
        "clock": HIGHEST.clock_hz,
        "steps": _PROPPING_STEPS if is_propped else _STEPS,
    }


def _at(table: Mapping[int, tuple[float, ...]], step: int) -> list[float]:
    """Interpolate a table's rows. The first holds before its step, and the last after."""
    return [float(np.interp(step, list(table), column)) for column in zip(*table.values(), strict=True)]


def _walk(truth: Truth, goal: _Goal) -> Move:
    body = truth.robot.body
    ahead_m, left_m, _ = ((goal.x_m, goal.y_m, 0) - body.position_m) @ from_yaw(body.yaw_rad)
    turn_rad = math.remainder(goal.heading_rad - body.held_yaw_rad, math.tau)
    return {
        "forward": float(np.clip(_CLOSING_PER_S * ahead_m, LOWEST.forward_m_s, _FASTEST_M_S)),
        "left": clamp(_CLOSING_PER_S * left_m, HIGHEST.left_m_s),
        "turn": clamp(_TURNING_PER_S * turn_rad, HIGHEST.turn_rad_s),
    }


def _work_lever(truth: Truth, aim: _OnLever, bend: Bend) -> Move:
    """Hook the lever from above, press it and pull."""
    facts = truth.facts
    door_rad = facts.joint("door")
    hand_m = _on_lever_m(truth, door_rad + aim.lead_rad, aim.lever_rad, aim.along_m, aim.above_m)
    # A closed hand is left where it sits on the lever, so that the arm does not fight the grasp.
    held_m = _on_lever_m(truth, door_rad, facts.joint("lever"), aim.along_m, _PALM_M)
    slip_m = (facts.at("right_hand") - held_m).clip(-_MAX_SLIP_M, _MAX_SLIP_M)
    walked_m = facts.velocity_m_s() * (_STEPS - 1) / CONTROL_HZ
    hand_m[:2] += (aim.closed * slip_m - walked_m)[:2]
    rotation = _rotation(aim.lever_rad - math.pi / 2, 0, _WRIST_SHARE * door_rad + aim.yaw_rad)
    return reach_level(truth, "right", hand_m, rotation, bend) | _fingers(aim.closed)


def _on_lever_m(
    truth: Truth, door_rad: float, lever_rad: float, along_m: float, above_m: float
) -> np.ndarray:
    """Return where a point beside the lever would be in the world, at these angles."""
    on_door_m = _SHAFT_M + from_vector_rad((lever_rad, 0, 0)) @ (0, -along_m, above_m)
    return np.asarray(truth.facts.at("door") + from_yaw(door_rad) @ on_door_m)


def _carry_hand(truth: Truth, pose: _Free, bend: Bend) -> Move:
    body = truth.robot.body
    hand_m = body.position_m + from_yaw(body.yaw_rad) @ (pose.ahead_m, pose.left_m, pose.up_m)
    rotation = _rotation(pose.roll_rad, pose.pitch_rad, body.yaw_rad + pose.yaw_rad)
    return reach_level(truth, "right", hand_m, rotation, bend) | _fingers(pose.closed)


def _prop(truth: Truth, aim: _OnDoor, heading_rad: float, bend: Bend) -> Move:
    """Push the door's far face with the fist, in a direction that also turns the robot to its heading."""
    hand_m = truth.facts.at("door") + from_yaw(_OPEN_RAD) @ (aim.beyond_m, aim.along_m, aim.up_m)
    turn_rad = _RIGHTING * clamp(heading_rad - truth.robot.body.yaw_rad, _MAX_TWIST_RAD)
    return reach_level(truth, "right", hand_m, from_yaw(aim.yaw_rad), bend, turn_rad) | _fingers(1)


def _rotation(roll_rad: float, pitch_rad: float, yaw_rad: float) -> np.ndarray:
    tilt = from_vector_rad((0, pitch_rad, 0)) @ from_vector_rad((roll_rad, 0, 0))
    return np.asarray(from_yaw(yaw_rad) @ tilt)


def _fingers(closed: float) -> Move:
    angles_rad = HOOK_RAD + closed * np.subtract(TIGHT_RAD, HOOK_RAD)
    return {"right_fingers": angles_rad.round(3).tolist()}
