"""The steps of a sequence for fixed arms: move along a straight line, and open or close the fingers.

The functions take the arms by the prefix of their fields: "" for a lone arm, or "left_" and "right_".
They use inverse kinematics, the joints' encoders and the torques on the joints, and nothing of the scene.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Number, Quaternion, Vector
from lib.core.interface import Command, Interface
from lib.core.sequence import Sequences, Step, StepMotion, Stopped
from lib.core.world import Motion
from lib.sim.arms.arm import Arm
from lib.sim.arms.pair import prefixed_fields
from lib.sim.ik import Pose
from lib.sim.interfaces import rounded
from lib.sim.rotations import from_vector_rad, from_wxyz, length, to_wxyz, turn_between

type Arms = Mapping[str, Arm]
type Hold = Callable[[int], Motion]  # runs the physics for some control steps

USUAL_SPEED_M_S, MAX_SPEED_M_S = Arm.usual_speed_m_s, 0.5
MAX_JOINT_RAD_S = 3.0
COLLISION_N = 40.0
BLOCKED_M = 0.015  # how far the hand may be from its recent targets
TOUCH_M = 0.015  # a hand that is stopped this near to its target has arrived
CLOSED_BELOW = 0.1  # a grip to a smaller opening is meant to take hold of something

_LAG_S = 0.2  # the servos follow their targets by less than this
_ARRIVED_M, _MAX_ARRIVAL_S = 0.002, 0.3
_GENTLE_N, _GIVE_M, _MAX_GIVE_STEPS = 15.0, 0.0015, 10  # after a collision it backs off this far a step
_HOLDING, _EMPTY = 0.04, 0.02  # how much wider than commanded the fingers are with and without an object
_SETTLED_PER_S, _MIN_GRIP_S, _MAX_GRIP_S = 0.15, 0.12, 1.5

MOVE = Interface(
    "move",
    "Move the end effector in a straight line, any distance. Null keeps the last target.",
    (
        Vector("position", "", ("x", "y", "z"), nullable=True),
        Quaternion("orientation", "", nullable=True),
        Number("speed", f"m/s; null is {USUAL_SPEED_M_S}", 0.01, MAX_SPEED_M_S, nullable=True),
    ),
)
GRIP = Interface("grip", "Close (0) or open (1) until the fingers settle.", (Number("gripper", "", 0, 1),))
ADVICE = (
    "Nothing steers round obstacles. A sequence stops early on a collision, a lost grip, or a grip below "
    f"{CLOSED_BELOW} that closes on nothing. After the last release, move clear and wait."
)
ONE_ARM = Sequences(
    (MOVE, GRIP),
    '<if calibration left right>x, y, z = triangulate([("left", <px>212</px>, <px>140</px>), '
    '("right", <px>260</px>, <px>151</px>)])<else>x, y, z = 0.5, 0.1, 0.02</if>\n'
    "move([x, y, 0.2], [1, 0, 0, 0]); move([x, y, z]); grip(0); move([x, y, 0.2])",
    advice=ADVICE,
)


def for_two_arms(grips: Mapping[str, Interface], example: str, more_advice: str = "") -> Sequences:
    """Return the steps of a robot with two arms, in which each field but `speed` is given for each side.

    `grips` holds each side's `grip` step, whose fields may be more than GRIP's.
    """
    *targets, speed = MOVE.fields
    move = Interface(
        MOVE.name,
        "Move one or both end effectors in straight lines, any distance; they arrive together. Null keeps "
        "the last target.",
        (*(each for side in grips for each in prefixed_fields(side, targets)), speed),
    )
    fingers = (each for side, grip in grips.items() for each in prefixed_fields(side, grip.fields))
    meaning = f"{next(iter(grips.values())).meaning} Null changes nothing."
    grip = Interface(GRIP.name, meaning, tuple(replace(each, nullable=True) for each in fingers))
    return Sequences((move, grip), example, advice=ADVICE + more_advice)


def check_step(arms: Arms, step: Step, joints_rad: Mapping[str, np.ndarray] | None) -> dict[str, np.ndarray]:
    """Return each arm's joint targets after a step that starts at `joints_rad`, or raise Refusal."""
    joints_rad = joints_rad or {prefix: arm.commanded_joints_rad for prefix, arm in arms.items()}
    if step.kind == GRIP.name:
        _plan_grips(arms, step.arguments)
    rows = _plan(arms, step.arguments, joints_rad) if step.kind == MOVE.name else {}
    return {**joints_rad, **{prefix: each[-1] for prefix, each in rows.items()}}


def run_step(arms: Arms, step: Step, hold: Hold) -> StepMotion:
    """Run a `move` or a `grip`."""
    return (_move if step.kind == MOVE.name else _grip)(arms, step.arguments, hold)


def pause(arms: Arms, steps: int, hold: Hold) -> StepMotion:
    """Keep the arms still, and stop if one loses what it holds."""
    holding = _holding(arms)
    for _ in hold(steps):
        yield
        _check_grips(holding)
    return None


def nearest_on_line(arm: Arm, start_rad: np.ndarray, target: Pose) -> Pose:
    """Return the pose nearest to a target that a `move` from these joint angles can reach."""
    start = arm.pose_at(start_rad)
    target = Pose(arm.workspace.clamp(target.position_m, start.position_m), target.rotation)
    shares = _eased_shares(_distance_m(arm, start, target) / arm.usual_speed_m_s, arm)
    rows = _reachable_rows(arm, start_rad, target, shares)
    if len(rows) == len(shares):
        return target
    furthest_rad = rows[-2] if len(rows) > 1 else start_rad
    nearest = arm.nearest_allowed(target, furthest_rad)
    is_reachable = len(_reachable_rows(arm, start_rad, nearest, shares)) == len(shares)
    return nearest if is_reachable else arm.pose_at(furthest_rad)


def _distance_m(arm: Arm, start: Pose, target: Pose) -> float:
    """Return the length of a move, or the length that would take as long as its turn if that is more."""
    gap_m, gap_rad = start.gap(target)
    return max(gap_m, gap_rad / arm.turn_rad_per_m)


def _move(arms: Arms, command: Command, hold: Hold) -> StepMotion:
    rows = _plan(arms, command, {prefix: arm.commanded_joints_rad for prefix, arm in arms.items()})
    paths_m = {
        prefix: np.array([arms[prefix].pose_at(row).position_m for row in each])
        for prefix, each in rows.items()
    }
    paths_m = {prefix: np.vstack([arms[prefix].pose.position_m, each]) for prefix, each in paths_m.items()}
    hz, holding, remark = next(iter(arms.values())).control_hz, _holding(arms), None
    for index in range(max(map(len, rows.values()), default=1) + round(_MAX_ARRIVAL_S * hz)):
        for prefix, each in rows.items():
            arms[prefix].commanded_joints_rad[:] = each[min(index, len(each) - 1)]
        yield from hold(1)
        _check_grips(holding)
        for prefix in list(rows):
            arm, path_m = arms[prefix], paths_m[prefix]
            short_m = length(path_m[-1] - arm.pose.position_m)
            first = min(max(0, index + 1 - round(_LAG_S * hz)), len(path_m) - 1)
            if obstacle := _obstacle(arm, path_m[first : index + 2], path_m[-1] - path_m[0]):
                yield from _give_way(arm, hold)
                if short_m > TOUCH_M:
                    raise Stopped(f"{_named(prefix, 'arm')} {obstacle}, {short_m:.3f} m from its target")
                remark = f"{_named(prefix, 'arm')} met something {short_m:.3f} m from its target, and went on"
                del rows[prefix]
            elif index + 1 >= len(rows[prefix]) and short_m < _ARRIVED_M:
                del rows[prefix]
        if not rows:
            break
    return remark


def _give_way(arm: Arm, hold: Hold) -> Motion:
    """Stop an arm, and move it with the force on it until it no longer presses hard."""
    arm.commanded_joints_rad[:] = arm.joints_rad
    for _ in range(_MAX_GIVE_STEPS):
        if length(force_n := arm.external_force_n) < _GENTLE_N:
            return
        pose = arm.commanded_pose
        eased = Pose(pose.position_m + _GIVE_M * force_n / length(force_n), pose.rotation)
        if (joints_rad := arm.joints_for(eased, arm.commanded_joints_rad)) is not None:
            arm.commanded_joints_rad[:] = joints_rad
        yield from hold(1)


def _obstacle(arm: Arm, recent_targets_m: np.ndarray, travel_m: np.ndarray) -> str:
    """Say what the arm's senses show to be in its way, or return "" if nothing is."""
    force_n = arm.external_force_n
    # A force along the motion comes from something that the hand is leaving.
    if length(force_n) > COLLISION_N and force_n @ travel_m <= 0.5 * length(force_n) * length(travel_m):
        return f"collided, and was pushed with {(force_n.round().astype(int)).tolist()} N"
    lag_m = np.linalg.norm(recent_targets_m - arm.pose.position_m, axis=1).min()
    return "was blocked" if lag_m > BLOCKED_M else ""


def _grip(arms: Arms, command: Command, hold: Hold) -> StepMotion:
    actions = _plan_grips(arms, command)
    moving = {prefix: arms[prefix] for prefix in actions}
    for prefix, arm in moving.items():
        arm.command(actions[prefix])
    hz, still_steps = next(iter(arms.values())).control_hz, 0
    for index, _ in enumerate(hold(round(_MAX_GRIP_S * hz)), 1):
        yield
        is_still = all(abs(arm.opening_per_s) < _SETTLED_PER_S for arm in moving.values())
        still_steps = still_steps + 1 if is_still else 0
        if still_steps >= 2 and index >= _MIN_GRIP_S * hz:
            break
    for prefix, arm in moving.items():
        opening = command[f"{prefix}gripper"]
        if opening is not None and opening < CLOSED_BELOW and not arm.feels_object(_EMPTY):
            raise Stopped(f"{_named(prefix, 'fingers')} closed on nothing")
    return None


def _plan_grips(arms: Arms, command: Command) -> dict[str, np.ndarray]:
    """Return the native action of each arm that a `grip` step gives a target, or raise Refusal."""
    actions = {}
    for prefix, arm in arms.items():
        own = {name.removeprefix(prefix): value for name, value in command.items() if name.startswith(prefix)}
        if any(value is not None for value in own.values()):
            with _naming(prefix):
                actions[prefix] = arm.plan_move(own | {"steps": 1})[0]
    return actions


def _holding(arms: Arms) -> Arms:
    """Return the arms whose fingers are being kept from closing."""
    return {prefix: arm for prefix, arm in arms.items() if arm.feels_object(_HOLDING)}


def _check_grips(holding: Arms) -> None:
    for prefix, arm in holding.items():
        if not arm.feels_object(_EMPTY):
            raise Stopped(f"{_named(prefix, 'fingers')} lost their grip")


def _named(prefix: str, part: str) -> str:
    return f"the {prefix.replace('_', ' ')}{part}"


def _plan(arms: Arms, command: Command, starts_rad: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a row of joint targets per control step for each arm that has a target. They arrive together."""
    targets, distance_m = {}, 0.0
    for prefix, arm in arms.items():
        position, orientation = command[f"{prefix}position"], command[f"{prefix}orientation"]
        if position is not None or orientation is not None:
            start = arm.pose_at(starts_rad[prefix])
            targets[prefix] = Pose(
                start.position_m if position is None else np.array(position, float),
                start.rotation if orientation is None else from_wxyz(orientation),
            )
            with _naming(prefix):
                _check_workspace(arm, starts_rad[prefix], targets[prefix])
            distance_m = max(distance_m, _distance_m(arm, start, targets[prefix]))
    first = next(iter(arms.values()))
    shares = _eased_shares(distance_m / (command["speed"] or first.usual_speed_m_s), first)
    rows = {}
    for prefix, target in targets.items():
        with _naming(prefix):
            rows[prefix] = _line(arms[prefix], starts_rad[prefix], target, shares)
    return _within_joint_speed(rows, starts_rad, first.control_hz)


@contextmanager
def _naming(prefix: str) -> Iterator[None]:
    """Add the arm's side to the message of any Refusal that is raised in this block."""
    try:
        yield
    except Refusal as cause:
        raise Refusal(f"for {_named(prefix, 'arm')}, {cause}" if prefix else str(cause)) from None


def _eased_shares(full_speed_s: float, arm: Arm) -> np.ndarray:
    """Return the fraction of a move that is done after each control step. It speeds up and slows down evenly.

    `full_speed_s` is how long the move would take at its top speed throughout.
    """
    hz = arm.control_hz
    steady, easing = np.ones(max(1, math.ceil(full_speed_s * hz))), np.ones(max(1, round(arm.ramp_s * hz)))
    speeds = np.convolve(steady, easing)
    return np.cumsum(speeds) / speeds.sum()


def _line(arm: Arm, start_rad: np.ndarray, target: Pose, shares: np.ndarray) -> np.ndarray:
    """Return the joint targets along a straight line, or raise Refusal with the nearest allowed pose."""
    rows = _reachable_rows(arm, start_rad, target, shares)
    if len(rows) == len(shares):
        return np.array(rows)
    raise _refusal("the arm cannot reach that pose in a straight line", arm, start_rad, target)


def _check_workspace(arm: Arm, start_rad: np.ndarray, target: Pose) -> None:
    try:
        arm.workspace.check(target.position_m, arm.pose_at(start_rad).position_m)
    except Refusal:
        raise _refusal(
            f"the target is outside the workspace ({arm.workspace})", arm, start_rad, target
        ) from None


def _refusal(cause: str, arm: Arm, start_rad: np.ndarray, target: Pose) -> Refusal:
    allowed = nearest_on_line(arm, start_rad, target)
    return Refusal(
        f"{cause}; the nearest allowed is position {rounded(allowed.position_m)}, "
        f"orientation {rounded(to_wxyz(allowed.rotation))}"
    )


def _reachable_rows(arm: Arm, start_rad: np.ndarray, target: Pose, shares: np.ndarray) -> list[np.ndarray]:
    """Return the joint targets for these fractions of a straight line, as far as the arm can follow it."""
    start, rows = arm.pose_at(start_rad), [start_rad]
    offset_m, turn_rad = target.position_m - start.position_m, turn_between(start.rotation, target.rotation)
    for share in shares:
        pose = Pose(start.position_m + share * offset_m, from_vector_rad(share * turn_rad) @ start.rotation)
        if (joints_rad := arm.joints_for(pose, rows[-1])) is None:
            break
        rows.append(joints_rad)
    return rows[1:]


def _within_joint_speed(
    rows: Mapping[str, np.ndarray], starts_rad: Mapping[str, np.ndarray], hz: float
) -> dict[str, np.ndarray]:
    """Slow all the arms down wherever a joint would turn too fast, as it does near a singularity."""
    if not rows:
        return {}
    knots = {prefix: np.vstack([starts_rad[prefix], each]) for prefix, each in rows.items()}
    changes_rad = np.abs(np.diff(np.hstack(list(knots.values())), axis=0)).max(axis=1)
    times = np.append(0, np.cumsum(np.maximum(1, changes_rad * hz / MAX_JOINT_RAD_S)))
    steps = np.arange(1, math.ceil(times[-1]) + 1)
    return {
        prefix: np.column_stack([np.interp(steps, times, column) for column in each.T])
        for prefix, each in knots.items()
    }
