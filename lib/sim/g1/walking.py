"""Walk the G1 to a place by odometry: velocity commands for the legs, one for each control step."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from lib.core.sequence import Stopped
from lib.sim.g1.joints import CONTROL_HZ, SIDES
from lib.sim.g1.pace import HIGHEST, RUN_FROM_M_S
from lib.sim.g1.robot import Body
from lib.sim.rotations import from_yaw, length

type Velocities = dict[str, float]

STAND: Velocities = {"forward": 0, "left": 0, "turn": 0}
WITHIN_M, WALK_M_S = 0.03, 0.8

_GENTLE: Velocities = {"forward": 0.5, "left": 0.35, "turn": 1.0}
_WITHIN_RAD, _STRIDE_TWIST_RAD = 0.06, 0.15
_SHUFFLE_M = 0.5  # it shuffles the last stretch, turning to its heading meanwhile
_BRAKING_M_S2 = 1.5
_SIDESTEP_M = 1.5  # a shorter walk with a heading is all shuffled, so that the robot need not turn away
_PASS_M = 0.25
_SIGHT_M, SIGHT_S = 1.2, 1.2  # it aims along the line by the longer of these, or a runner would weave
_SHUFFLE_M_S, _CORNER_M = 0.6, 0.25  # the second is how wide it may swing at a corner
SETTLE_STEPS, _TRIES = 35, 3
_PATIENCE_STEPS = 4 * CONTROL_HZ  # of shuffling near the place, after which it settles for where it is
_BLOCKED_STEPS, _BLOCKED_M, _BLOCKED_RAD = 3 * CONTROL_HZ, 0.08, 0.2


def place_m(body: Body) -> np.ndarray:
    """Return where the robot stands, as x and y. The feet count too, since the pelvis sways between them."""
    feet_m = sum(body.data.body(f"{side}_ankle_roll_link").xpos[:2] for side in SIDES)
    return np.asarray((feet_m + body.position_m[:2]) / 3)


def arrival_rad(from_m: np.ndarray, to_m: np.ndarray, yaw_rad: float) -> float:
    """Return the final heading for a walk that was given none.

    It is the direction of travel, or `yaw_rad` if the walk is short.
    """
    x_m, y_m = to_m - from_m
    return math.atan2(y_m, x_m) if math.hypot(x_m, y_m) > _SHUFFLE_M else yaw_rad


def march(body: Body, heading_rad: float, speed_m_s: float) -> Velocities:
    """Return the command to walk or run on a heading, slowing down in a sharp turn."""
    error_rad = math.remainder(heading_rad - body.held_yaw_rad, math.tau)
    off_rad = abs(error_rad)
    if speed_m_s <= RUN_FROM_M_S[0]:  # a runner's pelvis twists too far to tell
        # In a turn the body falls behind the heading that the legs hold, the more so the faster it walks.
        off_rad = max(off_rad, abs(math.remainder(heading_rad - body.yaw_rad, math.tau)) - _STRIDE_TWIST_RAD)
    share = max(0.0, 1 - (off_rad / 1.1) ** 2)
    return {"forward": share * speed_m_s, "left": 0, "turn": clamp(2.5 * error_rad, HIGHEST.turn_rad_s)}


def braked_m_s(speed_m_s: float, gap_m: float, final_m_s: float = _SHUFFLE_M_S) -> float:
    """Return a speed, or the lower one from which the robot can slow to `final_m_s` before a place."""
    return min(speed_m_s, math.sqrt(final_m_s**2 + 2 * _BRAKING_M_S2 * max(0.0, gap_m - _SHUFFLE_M)))


def _cornering_m_s(way_in_m: np.ndarray, way_out_m: np.ndarray) -> float:
    """Return the speed at which a turn from one straight line to the next stays near them."""
    cosine = way_in_m @ way_out_m / max(length(way_in_m) * length(way_out_m), 1e-6)
    return max(_SHUFFLE_M_S, _CORNER_M * HIGHEST.turn_rad_s / max(1 - cosine, 1e-6))


def shuffle(body: Body, to_m: np.ndarray, heading_rad: float) -> Velocities:
    """Return the command that steps onto a nearby place in any direction, while turning to a heading."""
    return shuffle_by(body, to_m - place_m(body), heading_rad)


def shuffle_by(body: Body, gap_m: np.ndarray, heading_rad: float) -> Velocities:
    """Return `shuffle`'s command for a place that lies `gap_m` away in the world."""
    ahead_m, left_m = gap_m @ from_yaw(body.yaw_rad)[:2, :2]
    turn_rad = math.remainder(heading_rad - body.held_yaw_rad, math.tau)
    return {
        "forward": clamp(2 * ahead_m, 0.6),
        "left": clamp(2 * left_m, 0.5),
        "turn": clamp(2.5 * turn_rad, 1.2),
    }


def gently(velocities: Velocities) -> Velocities:
    """Return the same motion, slowed to where the torso sways little, as is safer beside furniture."""
    effort = math.hypot(*(velocities[name] / most for name, most in _GENTLE.items()))
    return {name: value / max(effort, 1.0) for name, value in velocities.items()}


def clamp(value: float, bound: float) -> float:
    """Limit a value to the range from -bound to bound."""
    return float(min(max(value, -bound), bound))


def walk(
    body: Body,
    from_m: np.ndarray,
    to_m: np.ndarray,
    heading_rad: float | None,
    speed_m_s: float,
    within_m: float,
    next_m: np.ndarray | None,
) -> Iterator[Velocities]:
    """Yield commands that follow the line between two places, and stand at its end.

    Given `next_m`, the place after that, it passes through the end instead. The caller runs one control step
    after each command. Raises Stopped if the robot stops getting nearer.
    """
    gaps: deque[tuple[float, float]] = deque(maxlen=_BLOCKED_STEPS)

    def check_progress(turn_rad: float) -> None:
        gaps.append((gap_m := length(to_m - place_m(body)), abs(turn_rad)))
        if (
            len(gaps) == _BLOCKED_STEPS
            and gaps[0][0] - gap_m < _BLOCKED_M
            and gaps[0][1] - abs(turn_rad) < _BLOCKED_RAD
        ):
            raise Stopped(f"the way is blocked, {gap_m:.2f} m from the place")

    span_m, sight_m = length(to_m - from_m), max(_SIGHT_M, SIGHT_S * speed_m_s)
    along = (to_m - from_m) / max(span_m, 1e-6)

    def follow_line(left_m: float, beyond_m: float, final_m_s: float) -> Velocities:
        """Aim at a point of the line that is in sight, and at most `beyond_m` past its end."""
        x_m, y_m = to_m + min(sight_m - left_m, beyond_m) * along - place_m(body)
        check_progress(math.remainder(math.atan2(y_m, x_m) - body.yaw_rad, math.tau))
        gap_m = length(to_m - place_m(body))
        return march(body, math.atan2(y_m, x_m), braked_m_s(speed_m_s, gap_m, final_m_s))

    if next_m is not None:
        corner_m_s = _cornering_m_s(to_m - from_m, next_m - to_m)
        while (left_m := (to_m - place_m(body)) @ along) > _PASS_M:
            yield follow_line(left_m, math.inf, corner_m_s)
        return
    while (heading_rad is None or span_m > _SIDESTEP_M) and length(to_m - place_m(body)) > _SHUFFLE_M:
        yield follow_line((to_m - place_m(body)) @ along, 0.0, _SHUFFLE_M_S)
    heading_rad = arrival_rad(from_m, to_m, body.yaw_rad) if heading_rad is None else heading_rad
    for attempt in range(_TRIES):
        gaps.clear()
        slack, near_steps = 2 if attempt else 1, 0
        while near_steps < _PATIENCE_STEPS:
            gap_m, turn_rad = (
                length(to_m - place_m(body)),
                math.remainder(heading_rad - body.held_yaw_rad, math.tau),
            )
            if gap_m < slack * within_m and abs(turn_rad) < slack * _WITHIN_RAD:
                if slack == 2:
                    return
                break
            slack = 1
            if gap_m < 2 * _BLOCKED_M and abs(turn_rad) < 2 * _BLOCKED_RAD:
                near_steps += 1
            else:
                check_progress(turn_rad)
            yield shuffle(body, to_m, heading_rad)
        yield from [STAND] * SETTLE_STEPS
        if near_steps == _PATIENCE_STEPS:
            return
