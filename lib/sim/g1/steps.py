"""The steps of a sequence for the G1 with hands: their declarations, their check, and how they run.

Steps give poses in a frame that stays fixed in the world for the whole sequence. The robot finds its way to
them by odometry and joint angles alone, and moves only through `WholeBody.command`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Number, Quaternion, Vector
from lib.core.interface import Command, Interface
from lib.core.sequence import COMMAND, Step, StepMotion, Stopped
from lib.sim.g1 import walking
from lib.sim.g1.hand_servo import HandServo, Pose, command_frame
from lib.sim.g1.interface import WHOLE_BODY
from lib.sim.g1.joints import CONTROL_HZ, SIDES
from lib.sim.g1.pace import HIGHEST
from lib.sim.g1.reach import Bend
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import UP, from_wxyz, from_yaw, length, to_wxyz

HAND_M_S = 0.2

_GRIP_S = 0.7  # from fully open to closed
_CROUCH_M_S, _BEND_RAD_S, _POSTURE_SETTLE_STEPS = 0.25, 0.8, 10
_POSTURE = ("pelvis_height", "lean", "bow")
_EMPTY_RAD = 0.25  # closed fingers that lack less than this in all are holding nothing
_CLOSE_M = 0.02  # a hand that ends further from its target is reported
_SNAGGED_M = 0.1  # how far a hand is pushed from its place before a walk stops
_REACH_SLACK_M = 0.04  # the check of a target allows this much, since the body's pose is only predicted

_COMMANDED = {each.name: replace(each, meaning="") for each in WHOLE_BODY.fields}

WALK = Interface(
    "walk",
    "Walk straight to a place and stand there; with no heading, pass through it if a walk follows.",
    (
        Vector("to", "of the pelvis", ("x", "y"), 0.1),
        Number("heading", "to face at the end, rad", -6.3, 6.3, nullable=True),
    ),
)
BRISK_WALK = replace(
    WALK,
    fields=(
        *WALK.fields,
        Number("speed", f"m/s; null is {walking.WALK_M_S}", 0.1, HIGHEST.forward_m_s, nullable=True),
        *(_COMMANDED[name] for name in ("lean", "clock")),
        Number("within", f"m of the place; null is {walking.WITHIN_M}", 0.015, 0.5, nullable=True),
    ),
)
DRIVE = Interface(
    "drive",
    "Send velocity commands for a time, unsteered; a null velocity is 0. As the last step, it walks on; "
    f"before a move or a grip it takes {walking.SETTLE_STEPS} more steps to stand.",
    (Number("seconds", "", 0, 20), *(_COMMANDED[name] for name in ("forward", "left", "turn", "lean"))),
)
POSTURE = Interface(
    "posture",
    f"Crouch at {_CROUCH_M_S} m/s and bend at {_BEND_RAD_S} rad/s, then settle for "
    f"{_POSTURE_SETTLE_STEPS} steps. The hands ride along.",
    tuple(_COMMANDED[name] for name in _POSTURE),
)
MOVE = Interface(
    "move",
    "Move one hand or both in a straight line, making up for sag and sway; "
    f"arriving takes up to {HandServo.SETTLE_STEPS} more steps.",
    (
        *(Vector(side, "that hand's position", ("x", "y", "z"), 0.03, nullable=True) for side in SIDES),
        *(Quaternion(f"{side}_orientation", "", nullable=True) for side in SIDES),
        Number("speed", f"m/s; null is {HAND_M_S}", 0.02, 0.6, nullable=True),
    ),
)
GRIP = Interface(
    "grip",
    "Set fingers, 0 closed to 1 open. 0 expects an object; for a fist give 0.01.",
    tuple(Number(side, "", 0, 1, nullable=True) for side in SIDES),
)
ORDINARY = replace(
    WHOLE_BODY,
    name=COMMAND,
    meaning="Command legs and hands at once, in the heading frame.",
)
ADVICE = (
    "A null leaves that part as it is. Nothing steers round obstacles. A sequence stops early if a "
    "hand or the walk is blocked, a point is out of reach, fingers close on nothing, a grip is lost, or the "
    "robot is about to fall."
)


@dataclass(frozen=True)
class _Expected:
    """Where the robot should be after the steps that have been checked so far."""

    torso: Pose  # as `command_frame` gives it
    place_m: np.ndarray
    yaw_rad: float
    pelvis_height_m: float
    bend: Bend


class Steps:
    """Checks and runs the steps of a G1's sequence.

    `advance(steps_left)` must run one control step of the world.

    `frame()` is called as a sequence is checked, and returns the frame that its steps are given in.
    """

    def __init__(self, robot: WholeBody, advance: Callable[[int], None], frame: Callable[[], Pose]) -> None:
        self._robot, self._body, self._advance, self._frame_now = robot, robot.body, advance, frame
        # These last for one sequence, so they are no part of the saved state.
        self._frame = frame()
        self._passed_m: np.ndarray | None = None  # the place that the last step walked through
        self._kept_m: dict[str, np.ndarray] = {}  # by side, where a hand is kept while the other one works

    def check(self, step: Step, expected: _Expected | None) -> _Expected:
        """Raise Refusal if a step is impossible from the `expected` pose, and return the pose after it."""
        robot, given = self._robot, step.arguments
        if expected is None:
            if step.kind == COMMAND:
                robot.prepare(given)
            self._frame, self._passed_m, self._kept_m = self._frame_now(), None, {}
            posture = robot.settings["pelvis_height"], robot.bend
            expected = _Expected(
                command_frame(robot), walking.place_m(self._body), self._body.yaw_rad, *posture
            )
        bend = Bend(
            _or(given.get("lean"), expected.bend.lean_rad), _or(given.get("bow"), expected.bend.bow_rad)
        )
        expected = replace(expected, bend=bend)
        if step.kind == WALK.name:
            to_m, heading_rad = self._destination(given)
            if heading_rad is None:
                heading_rad = walking.arrival_rad(expected.place_m, to_m, expected.yaw_rad)
            turn, (origin_m, rotation) = from_yaw(heading_rad - expected.yaw_rad), expected.torso
            origin_m = np.append(to_m, 0) + turn @ (origin_m - np.append(expected.place_m, 0))
            return replace(expected, torso=Pose(origin_m, turn @ rotation), place_m=to_m, yaw_rad=heading_rad)
        if step.kind == POSTURE.name:
            height_m = _or(given["pelvis_height"], expected.pelvis_height_m)
            origin_m = expected.torso.origin_m + UP * (height_m - expected.pelvis_height_m)
            return replace(expected, torso=Pose(origin_m, expected.torso.rotation), pelvis_height_m=height_m)
        if step.kind in (
            DRIVE.name,
            COMMAND,
        ):  # where it ends is unknown, so later hand targets are checked as they run
            return replace(expected, torso=Pose(np.full(3, np.nan), np.eye(3)))
        for side in SIDES if step.kind == MOVE.name and np.isfinite(expected.torso.origin_m).all() else ():
            if given[side] is not None:
                target = self._hand_target(side, given)
                if cause := self._out_of_reach(side, *target, expected.torso, expected.bend, _REACH_SLACK_M):
                    raise Refusal(cause)
        return expected

    def run(self, step: Step, following: Step | None) -> StepMotion:
        """Run one step. It raises Stopped, with the robot told to stand, if the rest should not run."""
        if step.kind not in (MOVE.name, GRIP.name):
            self._kept_m = {}
        if step.kind == WALK.name:
            return self._watched(self._walk(step.arguments, following))
        self._passed_m = None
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

    def _walk(self, given: Command, following: Step | None) -> StepMotion:
        to_m, heading_rad = self._destination(given)
        passes = heading_rad is None and following is not None and following.kind == WALK.name
        from_m = walking.place_m(self._body) if self._passed_m is None else self._passed_m
        self._passed_m = to_m if passes else None
        self._robot.command({name: given.get(name) for name in ("lean", "clock")})
        speed_m_s = _or(given.get("speed"), walking.WALK_M_S)
        within_m = _or(given.get("within"), walking.WITHIN_M)
        commands = walking.walk(self._body, from_m, to_m, heading_rad, speed_m_s, within_m, passes)
        start_m = np.array(
            [HandServo.sag_m(self._robot, side) * self._holds(side) for side in SIDES]
        )  # a load's
        pushed_m = np.zeros_like(start_m)  # smoothed over a second, since the soft arms swing in each stride
        for command in commands:
            self._robot.command(command)
            yield from self._ticks(1)
            pushed_m += (
                [HandServo.sag_m(self._robot, side) for side in SIDES] - start_m - pushed_m
            ) / CONTROL_HZ
            for side, each_m in zip(SIDES, pushed_m, strict=True):
                if length(each_m) > _SNAGGED_M:
                    raise Stopped(f"the {side} hand ran into something")
        miss_m = length(to_m - walking.place_m(self._body))
        return f"it stands {miss_m:.2f} m from the place" if not passes and miss_m > 2 * within_m else None

    def _drive(self, given: Command) -> StepMotion:
        self._robot.command({name: _or(given[name], 0.0) for name in STAND} | {"lean": given["lean"]})
        return self._ticks(max(1, round(given["seconds"] * CONTROL_HZ)))

    def _command(self, given: Command) -> StepMotion:
        try:
            self._robot.command(given)
        except Refusal as cause:
            raise Stopped(str(cause)) from None
        for steps_left in range(given["steps"], 0, -1):
            self._advance(steps_left)
            yield
        return None

    def _once_standing(self, step: Step, was_walking: bool) -> StepMotion:
        """Run a move or a grip. A hand that the last strides carry along would be taken for a blocked one."""
        yield from self._ticks(walking.SETTLE_STEPS * was_walking)
        return (yield from (self._move if step.kind == MOVE.name else self._grip)(step.arguments))

    def _posture(self, given: Command, following: Step | None) -> StepMotion:
        if following and following.kind in (WALK.name, DRIVE.name):
            self._robot.command(given)  # it changes as it walks, at the controller's own rates
            return (yield from self._ticks(1))
        start = np.array([self._robot.settings[name] for name in _POSTURE])
        end = np.array([_or(given[name], now) for name, now in zip(_POSTURE, start, strict=True)])
        steps = math.ceil((np.abs(end - start) / (_CROUCH_M_S, _BEND_RAD_S, _BEND_RAD_S)).max() * CONTROL_HZ)
        for posture in np.linspace(start, end, steps + 1)[1:].tolist():
            self._robot.command(dict(zip(_POSTURE, posture, strict=True)))
            yield from self._ticks(1)
        return (yield from self._ticks(_POSTURE_SETTLE_STEPS if steps else 1))

    def _move(self, given: Command) -> StepMotion:
        sides = [
            side for side in SIDES if given[side] is not None or given[f"{side}_orientation"] is not None
        ]
        servos = [HandServo(self._robot, side, *self._hand_target(side, given)) for side in sides]
        speed_m_s = _or(given["speed"], HAND_M_S)
        yield from self._servo(
            servos, max((each.steps_at(speed_m_s) for each in servos), default=1), settle=True
        )
        for servo in servos:
            if servo.is_stuck:
                torso, bend = command_frame(self._robot), self._robot.bend
                slack_m = servo.miss_m / 2  # reach is the cause only if it explains most of the miss
                raise Stopped(
                    self._out_of_reach(servo.side, servo.target_m, servo.rotation, torso, bend, slack_m)
                    or f"the {servo.side} hand was blocked {servo.miss_m:.2f} m from its target"
                )
        short = [
            f"the {s.side} hand ended {s.miss_m:.2f} m from its target" for s in servos if s.miss_m > _CLOSE_M
        ]
        return " and ".join(short) or None

    def _grip(self, given: Command) -> StepMotion:
        robot, sides = self._robot, [side for side in SIDES if given[side] is not None]
        names = [f"{side}_grip" for side in sides]
        start, end = np.array([robot.settings[name] for name in names]), [given[side] for side in sides]
        steps = max(1, math.ceil(np.abs(end - start).max(initial=0) * _GRIP_S * CONTROL_HZ))
        # A hand is held in place meanwhile, or it would spring up as it lets go of a load.
        servos = [HandServo(robot, side, None, None) for side in sides]
        holding = self._servo(servos, steps + _POSTURE_SETTLE_STEPS // 2, settle=False)
        for done in range(1, steps + 1):
            robot.command(dict(zip(names, (end + (start - end) * (1 - done / steps)).tolist(), strict=True)))
            yield next(holding)
        yield from holding
        for side in sides:
            if self._is_closed(side) and self._is_empty(side):
                raise Stopped(f"the {side} fingers closed on nothing")
        return None

    def _servo(self, servos: list[HandServo], steps: int, settle: bool) -> Iterator[None]:
        """Move hands along straight lines to their targets, over `steps` control steps.

        With `settle`, wait for them to arrive, unless one is obstructed.
        """
        period, busy = HandServo.PERIOD_STEPS, [each.side for each in servos]
        # A hand that holds something is kept in place, since moving one arm bends the waist under both.
        self._kept_m = {
            side: self._kept_m.get(side, self._body.data.site(f"{side}_hand").xpos.copy())
            for side in SIDES
            if side not in busy and self._holds(side)
        }
        kept = [HandServo(self._robot, side, place_m, None) for side, place_m in self._kept_m.items()]
        for done in range(0, steps + settle * HandServo.SETTLE_STEPS, period):
            if settle and done >= steps and all(each.has_arrived for each in (*servos, *kept)):
                return
            if settle and any(each.is_held_back for each in servos):
                return
            for servo in (*servos, *kept):
                servo.aim(min(1.0, (done + period) / steps))
            for steps_left in range(period, 0, -1):
                self._advance(steps_left)
                yield

    def _destination(self, given: Command) -> tuple[np.ndarray, float | None]:
        """Return a walk's place and heading in the world."""
        yaw_rad = math.atan2(self._frame.rotation[1, 0], self._frame.rotation[0, 0])
        to_m = self._frame.to_world(np.append(given["to"], 0))[:2]
        return to_m, None if given["heading"] is None else yaw_rad + given["heading"]

    def _hand_target(self, side: str, given: Command) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return a move's position and rotation for one hand in the world; None for what it leaves out."""
        position_m, wxyz = given[side], given[f"{side}_orientation"]
        return (
            None if position_m is None else self._frame.to_world(np.array(position_m)),
            None if wxyz is None else self._frame.rotation @ from_wxyz(wxyz),
        )

    def _out_of_reach(
        self,
        side: str,
        target_m: np.ndarray | None,
        rotation: np.ndarray | None,
        torso: Pose,
        bend: Bend,
        slack_m: float,
    ) -> str:
        """Return why a hand cannot reach a pose in the world from this torso, or "" if it can."""
        assert target_m is not None
        local_m = torso.to_local(target_m)
        wxyz = None if rotation is None else to_wxyz(torso.rotation.T @ rotation)
        nearest_m = self._robot.nearest_reachable_m(side, local_m, bend, wxyz)
        if length(nearest_m - local_m) <= slack_m + 0.001:
            return ""
        nearest = self._frame.to_local(torso.to_world(nearest_m)).round(3).tolist()
        return f"{side} is out of reach; from that stance, the nearest point that is allowed is {nearest}"

    def _holds(self, side: str) -> bool:
        return self._is_closed(side) and not self._is_empty(side)

    def _is_closed(self, side: str) -> bool:
        return self._robot.settings[f"{side}_grip"] == 0

    def _is_empty(self, side: str) -> bool:
        return self._robot.finger_shortfall_rad(side) < _EMPTY_RAD


def _or(value: float | None, default: float) -> float:
    return default if value is None else value
