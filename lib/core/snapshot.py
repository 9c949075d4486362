"""What is true of a world at one control step, in the terms from which failures are diagnosed.

All positions are in one frame that is fixed to the scene, with z up. Arrays are copies, so a snapshot stays
valid after the world has moved. A world fills in only the parts that it has.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

SCENE = "scene"  # in a set of contacts: the table, the floor, a wall, or anything else that has no name


@dataclass(frozen=True)
class Zone:
    """A box, which may be flat or a single point. If it is round, its x and y span a disc."""

    centre_m: np.ndarray
    half_size_m: np.ndarray = field(default_factory=lambda: np.zeros(3))
    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))  # columns: its own axes
    is_round: bool = False

    def nearest_m(self, point_m: np.ndarray) -> np.ndarray:
        """Return the point of the zone that is nearest to a point."""
        local_m = (point_m - self.centre_m) @ self.rotation
        if self.is_round and (radius_m := np.hypot(*local_m[:2])) > self.half_size_m[0]:
            local_m[:2] *= self.half_size_m[0] / radius_m
        return self.centre_m + self.rotation @ local_m.clip(-self.half_size_m, self.half_size_m)


@dataclass(frozen=True, kw_only=True)
class Thing:
    """Something that the robot can move: a loose object, or the handle of a door, drawer or knob."""

    label: str  # what a person calls it, such as "red block"
    box: Zone  # its pose and its bounding box
    grasp_m: Sequence[float] = (0.0, 0.0, 0.0)  # in its own frame: a handle, a rim, or else its centre
    touches: Collection[str] = ()  # the names of hands and other things, or SCENE
    can_topple: bool = True  # false for a ball, a cube, or a handle. A handle's box has no size.


@dataclass(frozen=True, kw_only=True)
class Hand:
    """A gripper or a hand. Its position is that of the point between its fingertips."""

    position_m: np.ndarray
    commanded_m: np.ndarray
    commanded_opening: float  # 0 closed, 1 open
    holds: str = ""  # the thing that it presses on from opposite sides
    touches: Collection[str] = ()  # what it or its arm touches: the names of things and hands, or SCENE
    free_lag_m: float = 0.01  # at rest, it is further than this from its command only if it is blocked


@dataclass(frozen=True, kw_only=True)
class GoalState:
    """One goal of the task. `words` identifies it from step to step, so goals may come and go."""

    words: str
    is_met: bool
    things: Sequence[str] = ()  # those that may be moved to meet it; none if the robot itself must move
    target: Zone | None = None  # where the centre of such a thing, or the robot, has to go
    forbids: bool = False  # it says only where a thing must not be put


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A world's goals, things, hands and robot at one control step."""

    goals: Sequence[GoalState] = ()
    things: Mapping[str, Thing] = field(default_factory=dict)
    hands: Mapping[str, Hand] = field(default_factory=dict)
    may_handle: Collection[str] = ()  # things that no goal asks for but the task needs: tools and covers
    # Points on the robot besides its hands, one in each row. The first is its base.
    body_m: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    rest_m: float = 0.02  # the robot is at rest while its hands and those points stay this near to a place
    obstacle: str = ""  # what the robot's body has run into in this step, such as "a wall"
    has_fallen: bool = False
    # If the judge has ended the episode under a rule of its own, the failure that this amounts to, such as
    # "collided". A fall and a drop need not be named.
    ended_by: str = ""
