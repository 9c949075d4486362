"""The steps of a sequence for the G1 with hands, and the check that they get before anything moves.

Steps give poses in a frame that stays fixed in the world for the whole sequence. `step_runner.py` runs them.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Number, Quaternion, Vector
from lib.core.interface import Command, Interface
from lib.core.sequence import COMMAND, Step
from lib.sim.g1 import fingers, walking
from lib.sim.g1.footing import Footprints
from lib.sim.g1.hand_servo import HandServo, Pose, command_frame
from lib.sim.g1.interface import WHOLE_BODY
from lib.sim.g1.joints import SIDES
from lib.sim.g1.pace import HIGHEST
from lib.sim.g1.reach import Bend
from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import UP, from_wxyz, from_yaw, length, to_wxyz

HAND_M_S = 0.2
CROUCH_M_S, BEND_RAD_S, POSTURE_SETTLE_STEPS = 0.25, 0.8, 10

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
FEET = Interface(
    "feet",
    "Step until the ankles stand on these points, facing the heading.",
    (
        *(Vector(f"{side}_ankle", "", ("x", "y"), 0.03, nullable=True) for side in SIDES),
        Number("heading", "rad", -6.3, 6.3, nullable=True),
    ),
)
DRIVE = Interface(
    "drive",
    "Send velocity commands for a time, unsteered; a null velocity is 0. As the last step, it walks on; "
    "before a move or a grip it first comes to a stand.",
    (Number("seconds", "", 0, 20), *(_COMMANDED[name] for name in ("forward", "left", "turn", "lean"))),
)
POSTURE = Interface(
    "posture",
    f"Crouch at {CROUCH_M_S} m/s and bend at {BEND_RAD_S} rad/s, then settle for "
    f"{POSTURE_SETTLE_STEPS} steps. The hands ride along.",
    tuple(_COMMANDED[name] for name in ("pelvis_height", "lean", "bow")),
)
MOVE = Interface(
    "move",
    f"Move one hand or both in a straight line; arriving takes up to {HandServo.SETTLE_STEPS} more steps.",
    (
        *(Vector(side, "that hand's position", ("x", "y", "z"), 0.03, nullable=True) for side in SIDES),
        *(Quaternion(f"{side}_orientation", "", nullable=True) for side in SIDES),
        Number("speed", f"m/s; null is {HAND_M_S}", 0.02, 0.6, nullable=True),
    ),
)
GRIP = Interface(
    "grip",
    "Set a hand's grip, 0 closed to 1 open, or else each joint. 0 expects an object; for a fist give 0.01.",
    (
        *(Number(side, "", 0, 1, nullable=True) for side in SIDES),
        *(_COMMANDED[f"{side}_fingers"] for side in SIDES),
    ),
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
class Expected:
    """Where the robot should be after the steps that have been checked so far."""

    torso: Pose  # as `command_frame` gives it
    feet: Footprints
    pelvis_height_m: float
    bend: Bend

    def standing_on(self, feet: Footprints) -> "Expected":
        """Return the same posture over other footprints."""
        turn, (origin_m, rotation) = from_yaw(feet.heading_rad - self.feet.heading_rad), self.torso
        origin_m = np.append(feet.middle_m, 0) + turn @ (origin_m - np.append(self.feet.middle_m, 0))
        return replace(self, torso=Pose(origin_m, turn @ rotation), feet=feet)


def check(robot: WholeBody, frame: Pose, step: Step, expected: Expected | None) -> Expected:
    """Raise Refusal if a step is impossible from the `expected` pose, and return the pose after it."""
    given = step.arguments
    if expected is None:
        if step.kind == COMMAND:
            robot.prepare(given)
        feet = Footprints.measured(robot.body)
        expected = Expected(command_frame(robot), feet, robot.settings["pelvis_height"], robot.bend)
    lean_rad, bow_rad = expected.bend
    expected = replace(
        expected, bend=Bend(given_or(given, "lean", lean_rad), given_or(given, "bow", bow_rad))
    )
    if step.kind == WALK.name:
        to_m, heading_rad = destination(frame, given)
        if heading_rad is None:
            heading_rad = walking.arrival_rad(expected.feet.middle_m, to_m, expected.feet.heading_rad)
        return expected.standing_on(Footprints.around(to_m, heading_rad))
    if step.kind == FEET.name:
        return expected.standing_on(footprints(frame, given, expected.feet))
    if step.kind == POSTURE.name:
        height_m = given_or(given, "pelvis_height", expected.pelvis_height_m)
        origin_m = expected.torso.origin_m + UP * (height_m - expected.pelvis_height_m)
        return replace(expected, torso=Pose(origin_m, expected.torso.rotation), pelvis_height_m=height_m)
    if step.kind in (DRIVE.name, COMMAND):
        # Where it ends is unknown, so later hand targets are checked as they run.
        return replace(expected, torso=Pose(np.full(3, np.nan), np.eye(3)))
    for side in SIDES:
        if step.kind == GRIP.name:
            finger_target_rad(side, given)
        elif given[side] is not None and np.isfinite(expected.torso.origin_m).all():
            target = hand_target(frame, side, given)
            if cause := out_of_reach(robot, frame, side, *target, expected.torso, expected.bend):
                raise Refusal(cause)
    return expected


def given_or(given: Command, name: str, default: float) -> float:
    """Return a step's argument, or the default if it is null or the step has no such argument."""
    return default if given.get(name) is None else float(given[name])


def destination(frame: Pose, given: Command) -> tuple[np.ndarray, float | None]:
    """Return a walk's place and heading in the world."""
    return _on_floor_m(frame, given["to"]), _heading_rad(frame, given)


def footprints(frame: Pose, given: Command, before: Footprints) -> Footprints:
    """Return the footprints of a `feet` step in the world, or raise Refusal."""
    ankles_m = (given[f"{side}_ankle"] for side in SIDES)
    return before.changed(
        [None if each is None else _on_floor_m(frame, each) for each in ankles_m], _heading_rad(frame, given)
    )


def hand_target(frame: Pose, side: str, given: Command) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return a move's position and rotation for one hand in the world; None for what it leaves out."""
    position_m, wxyz = given[side], given[f"{side}_orientation"]
    return (
        None if position_m is None else frame.to_world(np.array(position_m)),
        None if wxyz is None else frame.rotation @ from_wxyz(wxyz),
    )


def finger_target_rad(side: str, given: Command) -> np.ndarray | None:
    """Return a grip's joint angles for one hand, or None if it leaves that hand out. It may raise Refusal."""
    if given[name := f"{side}_fingers"] is None:
        return None if given[side] is None else fingers.angles_rad(given[side])
    if given[side] is not None:
        raise Refusal(f"give {side} or {name}, and leave the other null")
    return fingers.checked_rad(name, given[name])


def out_of_reach(
    robot: WholeBody,
    frame: Pose,
    side: str,
    target_m: np.ndarray | None,
    rotation: np.ndarray | None,
    torso: Pose,
    bend: Bend,
    slack_m: float = _REACH_SLACK_M,
) -> str:
    """Return why a hand cannot reach a pose in the world from this torso, or "" if it can."""
    assert target_m is not None
    local_m = torso.to_local(target_m)
    wxyz = None if rotation is None else to_wxyz(torso.rotation.T @ rotation)
    nearest_m = robot.nearest_reachable_m(side, local_m, bend, wxyz)
    if length(nearest_m - local_m) <= slack_m + 0.001:
        return ""
    nearest = frame.to_local(torso.to_world(nearest_m)).round(3).tolist()
    return f"{side} is out of reach; from that stance, the nearest point that is allowed is {nearest}"


def _on_floor_m(frame: Pose, point_m: list[float]) -> np.ndarray:
    return frame.to_world(np.append(point_m, 0))[:2]


def _heading_rad(frame: Pose, given: Command) -> float | None:
    yaw_rad = math.atan2(frame.rotation[1, 0], frame.rotation[0, 0])
    return None if given["heading"] is None else yaw_rad + given["heading"]
