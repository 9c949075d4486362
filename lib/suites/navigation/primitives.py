"""The robot's four primitive actions, and the two interfaces that command them."""

import math
from typing import NamedTuple

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Choices, Integer, Text, Vector
from lib.core.interface import Command, Interface
from lib.core.sequence import Sequences, Step

ACTIONS = STOP, FORWARD, LEFT, RIGHT = "stop", "forward", "left", "right"  # a policy gives the index
BUDGET_STEPS = 500
CONTROL_HZ = 4  # only sets the speed of videos and the simulated time
STEP_M = 0.25
HEADINGS = 12
TURN_RAD = 2 * math.pi / HEADINGS
MAX_MOVES = 12
MAX_WAYPOINT_M = 3.0
# A unit vector for each heading. Rounding makes the four along the axes exact.
DIRECTIONS = np.column_stack([f(TURN_RAD * np.arange(HEADINGS)) for f in (np.cos, np.sin)]).round(12)

_OFF_LINE_M = 0.15
_PLACE = Text(
    "place",
    "where you are now, in a few words that tell it from places like it; null if as before",
    60,
    nullable=True,
)

PRIMITIVES = Interface(
    "primitives",
    "Run primitives in order. A collision ends the sequence there.",
    (
        _PLACE,
        Choices(
            "moves",
            f"forward is {STEP_M} m; left and right turn 30 degrees on the spot; {MAX_MOVES} at most",
            (FORWARD, LEFT, RIGHT),
            MAX_MOVES,
        ),
    ),
    still={"moves": [LEFT, RIGHT] * (MAX_MOVES // 2)},
    usual_steps=5,
)
WAYPOINT = Interface(
    "waypoint",
    "Drive to a point in a straight line, as nearly as primitives can, and then face a given way. "
    "Nothing steers round obstacles, and a collision ends the command there.",
    (
        _PLACE,
        Vector(
            "waypoint",
            f"[x ahead, y to the left] in m, within {MAX_WAYPOINT_M:g} m; null to turn on the spot",
            ("x", "y"),
            STEP_M,
            nullable=True,
        ),
        Integer(
            "turn",
            "the way to face at the end, in turns of 30 degrees from the way you face now; left is positive",
            -6,
            6,
        ),
    ),
    still={"turn": 6},
    usual_steps=6,
)
FINISH = Interface("finish", "STOP here. It ends the episode, whether or not this is the place.", ())

MAX_LEG_M = 15.0  # of one step of a sequence
DRIVE = Interface(
    "forward", f"Drive straight, {STEP_M} m a step.", (Integer("steps", "", 1, round(MAX_LEG_M / STEP_M)),)
)
TURN = Interface(
    "turn", "Turn on the spot, 30 degrees a step; left is positive.", (Integer("steps", "", -12, 12),)
)
GO = Interface(
    "go",
    "Drive straight to a point, as nearly as primitives can, and then face a given way. Both are in the "
    "frame that the robot has as this step starts.",
    (
        Vector(
            "waypoint", "[x ahead, y left] in m; null turns on the spot", ("x", "y"), STEP_M, nullable=True
        ),
        Integer("turn", "30 degrees each; left is positive", -6, 6),
    ),
)
_ADVICE = (
    "Nothing steers round obstacles, and a collision stops the sequence.<if images history> Ask for "
    "`frames` to see what you pass on the way, or to look round in one call.</if>"
)
SEQUENCES = {
    PRIMITIVES.name: Sequences(
        (DRIVE, TURN), "forward(10)\nturn(-3)\nforward(6)", advice=_ADVICE, shared=(_PLACE,)
    ),
    WAYPOINT.name: Sequences((GO,), "go([2.5, 0.4], -3)\ngo([1.5, 0], 0)", advice=_ADVICE, shared=(_PLACE,)),
}


class Pose(NamedTuple):
    position_m: np.ndarray
    heading: int  # in steps of 30 degrees, anticlockwise from +x

    @property
    def yaw_rad(self) -> float:
        return self.heading * TURN_RAD

    def local_m(self, points_m: np.ndarray) -> np.ndarray:
        """Return how far ahead of the robot and to its left each point is."""
        cos, sin = DIRECTIONS[self.heading]
        return (points_m - self.position_m) @ np.array([[cos, -sin], [sin, cos]])


def moves_of_step(step: Step) -> list[str]:
    """Convert a step of a sequence to a list of the robot's primitive actions, or raise Refusal."""
    if step.kind == GO.name:
        return moves_of(WAYPOINT.name, step.arguments, MAX_LEG_M)
    if not (count := step.arguments["steps"]):
        raise Refusal("a turn of 0 moves nothing")
    return [FORWARD] * count if step.kind == DRIVE.name else turns(count)


def moves_of(interface: str, command: Command, max_waypoint_m: float = MAX_WAYPOINT_M) -> list[str]:
    """Convert a command to a list of the robot's primitive actions, or raise Refusal."""
    if interface == FINISH.name:
        return [STOP]
    if interface == PRIMITIVES.name:
        return list(command["moves"])
    waypoint_m = np.array(command["waypoint"] or (0.0, 0.0))
    if (distance_m := math.hypot(*waypoint_m)) > max_waypoint_m:
        raise Refusal(f"the waypoint is {distance_m:.3f} m away; {max_waypoint_m:g} m is the most")
    moves = _towards(waypoint_m)
    # The turn counts from the starting heading, because the operator cannot know the heading after the drive.
    facing = moves.count(LEFT) - moves.count(RIGHT)
    moves += turns(shorter_turn(facing, command["turn"]) if moves else command["turn"])
    if not moves:
        raise Refusal(f"that moves nothing: give a turn, or a waypoint more than {STEP_M / 2} m away")
    return moves


def turns(count: int) -> list[str]:
    """Return the actions that make `count` turns of 30 degrees; positive is left."""
    return [LEFT if count > 0 else RIGHT] * abs(count)


def shorter_turn(from_heading: int, to_heading: int) -> int:
    """Return the signed number of turns between two headings, the shorter way round."""
    return (to_heading - from_heading + HEADINGS // 2) % HEADINGS - HEADINGS // 2


def _towards(waypoint_m: np.ndarray) -> list[str]:
    """Return forward steps and turns that zigzag along the line to a waypoint.

    They use the two headings that are nearest to the line's.
    """
    bearing_rad = math.atan2(waypoint_m[1], waypoint_m[0])
    line = np.array([math.cos(bearing_rad), math.sin(bearing_rad)])
    below = math.floor(bearing_rad / TURN_RAD)
    moves: list[str] = []
    at_m, facing, heading = np.zeros(2), 0, round(bearing_rad / TURN_RAD)
    while (waypoint_m - at_m) @ line > STEP_M / 2:
        if abs((at_m + STEP_M * DIRECTIONS[heading]) @ (-line[1], line[0])) > _OFF_LINE_M:
            heading = below + (heading == below)
        moves += [*turns(heading - facing), FORWARD]
        at_m, facing = at_m + STEP_M * DIRECTIONS[heading], heading
    return moves
