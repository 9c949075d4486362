"""The steps of a sequence in the kitchen: move the hand, base and torso any distance, and grip.

They use the controller's own measurements, and nothing of the scene.
"""

import math
from collections.abc import Callable

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Number, Quaternion, Vector
from lib.core.interface import Command, Interface
from lib.core.sequence import Sequences, Step, StepMotion, Stopped
from lib.core.world import Motion
from lib.sim.arms.steps import CLOSED_BELOW, GRIP
from lib.sim.rotations import from_wxyz, length, turn_between
from lib.suites.kitchen import commands, robot
from lib.suites.kitchen.commands import BASE_M, BASE_RAD, HAND_M, HAND_RAD, TORSO_M, WORKSPACE
from lib.suites.kitchen.control import GRIPPER, POSITION, VELOCITY, Controller, hand_of

type Follow = Callable[[np.ndarray], Motion]  # runs native actions

USUAL_PACE = 0.7

_MIN_MOVE_STEPS, _ARRIVAL_STEPS, _MAX_GRIP_STEPS = 4, 6, 30
_ARRIVED_M = 0.003
_HAND_BLOCKED_M, _BASE_BLOCKED_M, _BASE_BLOCKED_RAD = 0.045, 0.04, 0.08  # of lag behind the target
_HOLDING, _EMPTY = 0.04, 0.02  # how much wider than commanded the fingers are with and without an object
_SETTLED_PER_S = 0.15
_MAX_DRIVE = 10.0  # m or rad; longer than any kitchen

MOVE = Interface(
    "move",
    "Move the hand, base and torso together in straight lines, any distance. Null keeps the last target.",
    (
        Vector(
            "position", "the hand's, in the frame as it is after the drive", ("x", "y", "z"), nullable=True
        ),
        Quaternion("orientation", "", nullable=True),
        Vector(
            "drive",
            "forward and left in m and a left turn in rad, from where this step starts",
            ("forward", "left", "turn"),
            0.05,
            nullable=True,
        ),
        Number("torso", "height", *robot.TORSO_RANGE_M, nullable=True),
        Number(
            "pace",
            f"share of full speed (hand {HAND_M * robot.CONTROL_HZ:g} m/s, base "
            f"{BASE_M * robot.CONTROL_HZ:g}); null is {USUAL_PACE}",
            0.05,
            1,
            nullable=True,
        ),
    ),
)
SEQUENCES = Sequences(
    (MOVE, GRIP),
    '<if calibration left right>x, y, z = triangulate([("left", <px>250</px>, <px>140</px>), '
    '("right", <px>190</px>, <px>151</px>)])<else>x, y, z = 0.9, 0.1, 0.95</if>\n'
    "move([0.6, 0, z + 0.1], [0.924, 0, -0.383, 0], drive=[x - 0.7, y, 0]); move([0.7, 0, z]); grip(0)",
    advice="Nothing steers round obstacles. Follow a door or a lever in several short moves along its arc. A "
    f"sequence stops early if the hand or the base is blocked, a grip is lost, or a grip below "
    f"{CLOSED_BELOW} closes on nothing.",
)


def check_step(controller: Controller, step: Step) -> None:
    """Raise Refusal if a step's target is out of bounds. No bound depends on the steps before it."""
    if step.kind != MOVE.name:
        return
    move, hand = step.arguments, controller.hand
    if move["position"] is not None:
        WORKSPACE.check(np.array(move["position"]), hand.position_m)
    if move["orientation"] is not None:
        commands.check_orientation(from_wxyz(move["orientation"]), hand.rotation)
    if move["drive"] is not None and np.abs(move["drive"]).max() > _MAX_DRIVE:
        raise Refusal(f"each number of a drive must be from -{_MAX_DRIVE:g} to {_MAX_DRIVE:g}")


def run_step(controller: Controller, step: Step, follow: Follow) -> StepMotion:
    """Run a `move` or a `grip`."""
    return (_move if step.kind == MOVE.name else _grip)(controller, step.arguments, follow)


def pause(controller: Controller, steps: int, follow: Follow) -> StepMotion:
    """Keep the robot still, and stop if it loses what it holds."""
    was_holding = _squeeze(controller) > _HOLDING
    for _ in follow(still(controller, steps)):
        yield
        _check_grip(controller, was_holding)
    return None


def _move(controller: Controller, move: Command, follow: Follow) -> StepMotion:
    was_holding = _squeeze(controller) > _HOLDING
    for _ in follow(commands.plan(controller, {**move, "steps": _duration_steps(controller, move)})):
        yield
        _check_grip(controller, was_holding)
        if obstacle := _obstacle(controller):
            controller.stop_pressing()
            raise Stopped(obstacle)
    for _ in range(_ARRIVAL_STEPS):
        if _hand_lag_m(controller) < _ARRIVED_M:
            break
        lag_m = _hand_lag_m(controller)
        yield from follow(still(controller, 1))
        if _hand_lag_m(controller) > lag_m - _ARRIVED_M / 10:  # it is coming no nearer
            break
    return None


def _duration_steps(controller: Controller, move: Command) -> int:
    """Return how many control steps a move needs if no part of the robot may pass its speed limit."""
    drive = np.array(move["drive"] or (0, 0, 0), float)
    needed = [length(drive[:2]) / BASE_M, abs(drive[2]) / BASE_RAD]
    for hand in (controller.hand, hand_of(controller.action)):
        if move["position"] is not None:
            needed.append(length(move["position"] - hand.position_m) / HAND_M)
        if move["orientation"] is not None:
            needed.append(length(turn_between(hand.rotation, from_wxyz(move["orientation"]))) / HAND_RAD)
    if move["torso"] is not None:
        needed.append(abs(move["torso"] - controller.torso_m) / TORSO_M)
    return max(_MIN_MOVE_STEPS, math.ceil(max(needed) / (move["pace"] or USUAL_PACE)))


def _obstacle(controller: Controller) -> str:
    """Say which part of the robot has fallen behind its target, or return "" if none has."""
    lag = controller.base_lag
    if length(lag[:2]) > _BASE_BLOCKED_M or abs(lag[2]) > _BASE_BLOCKED_RAD:
        return "the base was blocked"
    if _hand_lag_m(controller) > _HAND_BLOCKED_M:
        return "the hand was blocked, or the arm could reach no further"
    return ""


def _grip(controller: Controller, grip: Command, follow: Follow) -> StepMotion:
    actions, still_steps = still(controller, _MAX_GRIP_STEPS), 0
    actions[:, GRIPPER] = grip["gripper"]
    for _ in follow(actions):
        yield
        still_steps = still_steps + 1 if abs(controller.opening_per_s) < _SETTLED_PER_S else 0
        if still_steps == 2:
            break
    if grip["gripper"] < CLOSED_BELOW and _squeeze(controller) < _EMPTY:
        raise Stopped("the fingers closed on nothing")
    return None


def still(controller: Controller, steps: int) -> np.ndarray:
    """Return the native actions that keep every target as it is, with the base at rest."""
    actions = np.tile(controller.action, (steps, 1))
    actions[:, VELOCITY] = 0
    return actions


def _hand_lag_m(controller: Controller) -> float:
    return length(controller.action[POSITION] - controller.hand.position_m)


def _squeeze(controller: Controller) -> float:
    """Return how much wider the fingers are than they were commanded to be, as a share of their stroke."""
    return float(controller.opening - controller.action[GRIPPER])


def _check_grip(controller: Controller, was_holding: bool) -> None:
    if was_holding and _squeeze(controller) < _EMPTY:
        raise Stopped("the fingers lost their grip")
