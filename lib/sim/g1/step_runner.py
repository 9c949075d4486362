"""Run the steps of a G1's sequence, by odometry and joint angles alone, and stop when one goes wrong."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from lib.core.errors import Refusal
from lib.core.interface import Command
from lib.core.sequence import COMMAND, Step, StepMotion, Stopped
from lib.sim.g1 import fingers, walking
from lib.sim.g1.footing import WITHIN_M, Footprints
from lib.sim.g1.hand_servo import HandServo, Pose, command_frame
from lib.sim.g1.joints import CONTROL_HZ, SIDES
from lib.sim.g1.pace import RUN_FROM_M_S
from lib.sim.g1.steps import (
    BEND_RAD_S,
    CROUCH_M_S,
    DRIVE,
    FEET,
    HAND_M_S,
    MOVE,
    POSTURE,
    POSTURE_SETTLE_STEPS,
    WALK,
    destination,
    finger_target_rad,
    footprints,
    given_or,
    hand_target,
    out_of_reach,
)
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import length

_GRIP_RAD_S = 2.15  # which takes 0.7 s from fully open to closed
_GRIP_SETTLE_STEPS, _MOST_STOPPING_STEPS = 5, 3 * CONTROL_HZ
_POSTURE = tuple(each.name for each in POSTURE.fields)
_EMPTY_RAD = 0.25  # closed fingers that lack less than this in all are holding nothing
_CLOSE_M = 0.02  # a hand that ends further from its target is reported
# A walk stops if a hand is pushed this far from its place, for longer than a stumble flings it.
_SNAGGED_M, _SNAGGED_STEPS = 0.1, 6
_BARRED_M = 0.1  # feet that end further from their targets have met something


class StepRunner:
    """Runs the steps of one sequence, whose poses are in `frame`. It holds nothing that outlasts them.

    `advance(steps_left)` must run one control step of the world.
    """

    def __init__(self, robot: WholeBody, advance: Callable[[int], None], frame: Pose) -> None:
        self._robot, self._body, self._advance, self.frame = robot, robot.body, advance, frame
        self._passed_m: np.ndarray | None = None  # the place that the last step walked through
        # A hand that is caught already must not stop the walk that frees it.
        self._snagged_m = {side: max(_SNAGGED_M, self._pushed_m(side) + _SNAGGED_M / 2) for side in SIDES}
        self._snagged_steps = dict.fromkeys(SIDES, 0)

    def run(self, step: Step, following: Step | None) -> StepMotion:
        """Run one step. It raises Stopped, with the robot told to stand, if the rest should not run."""
        if step.kind == WALK.name:
            return self._watched(self._walk(step.arguments, following))
        self._passed_m = None
        if step.kind == FEET.name:
            return self._watched(self._feet(step.arguments))
        if step.kind == DRIVE.name:
            return self._watched(self._drive(step.arguments))
        if step.kind == COMMAND:
            return self._watched(self._command(step.arguments))
        was_walking = self._robot.legs.is_stepping
        self._robot.command(STAND)
        if step.kind == POSTURE.name:
            return self._watched(self._posture(step.arguments, following))
        return self._watched(self._once_standing(step, was_walking))

    def pause(self, steps: int) -> StepMotion:
        """Stand for a number of control steps."""
        self._robot.command(STAND)
        self._passed_m = None
        return self._watched(self._ticks(steps))

    def _watched(self, motion: StepMotion) -> StepMotion:
        """Run a motion, and raise Stopped if the robot starts to topple or a hand loses what it held."""
        holding = [side for side in SIDES if self._holds(side)]
        was_toppling = self._body.is_toppling
        try:
            while True:
                yield next(motion)
                if self._body.is_toppling and not was_toppling:
                    raise Stopped("the robot is about to fall")
                for side in holding:
                    if self._is_closed(side) and self._is_empty(side):
                        raise Stopped(f"the {side} hand lost its grip")
        except StopIteration as end:
            remark: str | None = end.value
            return remark
        except Stopped:
            self._robot.command(STAND)
            raise

    def _ticks(self, steps: int) -> StepMotion:
        for _ in range(steps):
            self._advance(1)
            yield
        return None

    def _arriving(self, steps: int) -> StepMotion:
        """Run control steps over which the arms and fingers move to their targets."""
        for steps_left in range(steps, 0, -1):
            self._advance(steps_left)
            yield
        return None

    def _walk(self, given: Command, following: Step | None) -> StepMotion:
        to_m, heading_rad = destination(self.frame, given)
        next_m = None
        if heading_rad is None and following is not None and following.kind == WALK.name:
            next_m, _ = destination(self.frame, following.arguments)
        passes = next_m is not None
        from_m = walking.place_m(self._body) if self._passed_m is None else self._passed_m
        self._passed_m = to_m if passes else None
        self._robot.command({name: given.get(name) for name in ("lean", "clock")})
        speed_m_s = given_or(given, "speed", walking.WALK_M_S)
        within_m = given_or(given, "within", walking.WITHIN_M)
        commands = walking.walk(self._body, from_m, to_m, heading_rad, speed_m_s, within_m, next_m)
        for command in commands:
            self._robot.command(command)
            yield from self._stride()
        miss_m = length(to_m - walking.place_m(self._body))
        return f"it stands {miss_m:.2f} m from the place" if not passes and miss_m > 2 * within_m else None

    def _feet(self, given: Command) -> StepMotion:
        robot = self._robot
        try:
            robot.step_to(target := footprints(self.frame, given, Footprints.measured(self._body)))
        except Refusal as cause:
            raise Stopped(str(cause)) from None
        yield from self._stride()
        while robot.footing.target:
            yield from self._stride()
        if (miss_m := target.miss_m(Footprints.measured(self._body))) > _BARRED_M:
            raise Stopped(f"the way is blocked, {miss_m:.2f} m from the place")
        return f"an ankle stands {miss_m:.2f} m from its target" if miss_m > 2 * WITHIN_M else None

    def _stride(self) -> StepMotion:
        """Run one control step of a walk, and raise Stopped if a hand is caught on something."""
        yield from self._ticks(1)
        is_running = self._robot.legs.pace.forward_m_s > RUN_FROM_M_S[0]  # the arms then swing by themselves
        for side in SIDES:
            is_snagged = not is_running and self._pushed_m(side) > self._snagged_m[side]
            self._snagged_steps[side] = self._snagged_steps[side] + 1 if is_snagged else 0
            if self._snagged_steps[side] >= _SNAGGED_STEPS:
                raise Stopped(f"the {side} hand ran into something")
        return None

    def _pushed_m(self, side: str) -> float:
        return length(HandServo.sag_m(self._robot, side))

    def _drive(self, given: Command) -> StepMotion:
        self._robot.command({name: given_or(given, name, 0.0) for name in STAND} | {"lean": given["lean"]})
        return self._ticks(max(1, round(given["seconds"] * CONTROL_HZ)))

    def _command(self, given: Command) -> StepMotion:
        try:
            self._robot.command(given)
        except Refusal as cause:
            raise Stopped(str(cause)) from None
        return (yield from self._arriving(given["steps"]))

    def _once_standing(self, step: Step, was_walking: bool) -> StepMotion:
        """Run a move or a grip. A hand that the last strides carry along would be taken for a blocked one."""
        for _ in range(_MOST_STOPPING_STEPS):
            if not self._robot.legs.is_stepping:
                break
            yield from self._ticks(1)
        yield from self._ticks(POSTURE_SETTLE_STEPS * was_walking)
        return (yield from (self._move if step.kind == MOVE.name else self._grip)(step.arguments))

    def _posture(self, given: Command, following: Step | None) -> StepMotion:
        if following and following.kind in (WALK.name, DRIVE.name):
            self._robot.command(given)  # it changes as it walks, at the controller's own rates
            return (yield from self._ticks(1))
        start = np.array([self._robot.settings[name] for name in _POSTURE])
        end = np.array([given_or(given, name, now) for name, now in zip(_POSTURE, start, strict=True)])
        steps = math.ceil((np.abs(end - start) / (CROUCH_M_S, BEND_RAD_S, BEND_RAD_S)).max() * CONTROL_HZ)
        for posture in np.linspace(start, end, steps + 1)[1:].tolist():
            self._robot.command(dict(zip(_POSTURE, posture, strict=True)))
            yield from self._ticks(1)
        return (yield from self._ticks(POSTURE_SETTLE_STEPS if steps else 1))

    def _move(self, given: Command) -> StepMotion:
        sides = [
            side for side in SIDES if given[side] is not None or given[f"{side}_orientation"] is not None
        ]
        servos = [HandServo(self._robot, side, *hand_target(self.frame, side, given)) for side in sides]
        speed_m_s = given_or(given, "speed", HAND_M_S)
        yield from self._servo(servos, max((each.steps_at(speed_m_s) for each in servos), default=1))
        for servo in servos:
            if servo.is_stuck:
                torso, bend = command_frame(self._robot), self._robot.bend
                slack_m = servo.miss_m / 2  # reach is the cause only if it explains most of the miss
                raise Stopped(
                    out_of_reach(
                        self._robot,
                        self.frame,
                        servo.side,
                        servo.target_m,
                        servo.rotation,
                        torso,
                        bend,
                        slack_m,
                    )
                    or f"the {servo.side} hand was blocked {servo.miss_m:.2f} m from its target"
                )
        short = [
            f"the {s.side} hand ended {s.miss_m:.2f} m from its target" for s in servos if s.miss_m > _CLOSE_M
        ]
        return " and ".join(short) or None

    def _grip(self, given: Command) -> StepMotion:
        robot, longest_rad, sides = self._robot, 0.0, []
        for side in SIDES:
            if (end_rad := finger_target_rad(side, given)) is not None:
                longest_rad = max(longest_rad, np.abs(end_rad - robot.finger_targets_rad(side)).max())
                robot.command({f"{side}_grip": given[side], f"{side}_fingers": given[f"{side}_fingers"]})
                sides.append(side)
        yield from self._arriving(math.ceil(longest_rad / _GRIP_RAD_S * CONTROL_HZ))
        yield from self._ticks(_GRIP_SETTLE_STEPS)
        for side in sides:
            if self._is_closed(side) and self._is_empty(side):
                raise Stopped(f"the {side} fingers closed on nothing")
        return None

    def _servo(self, servos: list[HandServo], steps: int) -> Iterator[None]:
        """Move hands along straight lines over `steps` control steps, and wait for them to arrive.

        It ends at once if a hand is obstructed.
        """
        period = HandServo.PERIOD_STEPS
        for done in range(0, steps + HandServo.SETTLE_STEPS, period):
            has_arrived = done >= steps and all(each.has_arrived or each.is_pressing for each in servos)
            if has_arrived or any(each.is_held_back for each in servos):
                return
            for servo in servos:
                servo.aim(min(1.0, (done + period) / steps))
            yield from self._arriving(period)

    def _holds(self, side: str) -> bool:
        return self._is_closed(side) and not self._is_empty(side)

    def _is_closed(self, side: str) -> bool:
        return np.array_equal(self._robot.finger_targets_rad(side), fingers.CLOSED_RAD)

    def _is_empty(self, side: str) -> bool:
        return self._robot.finger_shortfall_rad(side) < _EMPTY_RAD
