"""The goals that only the `challenge` tasks need, and the rules whose breach ends an episode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lib.core.declaration import format_numbers
from lib.core.snapshot import Zone
from lib.sim.goals import Goal, Inside, ObjectGoal, subgoals
from lib.sim.objects import Item, Items
from lib.sim.props.puzzles import COVER_INNER_HALF_M
from lib.sim.rotations import length, tilt_rad
from lib.sim.solids import Vector

_SEATED_M = 0.003
_LEVEL_DEG = 3


@dataclass(frozen=True)
class AtPose(ObjectGoal):
    """The goal that `item` is at a pose. It looks the same when turned by `symmetry_deg` about z."""

    position_m: Vector
    yaw_rad: float
    within_m: float
    within_deg: float
    symmetry_deg: float
    place: str  # for the operator, such as "on the outline"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.item,)

    def rules(self, state: Items) -> tuple[str, ...]:
        limits = f"{self.within_m:g} m and {self.within_deg:g} degrees"
        return (f"An object is {self.place} when it is within {limits} of that pose.",)

    def describe(self) -> str:
        return (
            f"{self.item} is within {self.within_m:g} m and {self.within_deg:g} degrees of "
            f"{format_numbers(self.position_m)} m and a yaw of {format_numbers(self.yaw_rad)} rad"
        )

    def holds(self, items: Items) -> bool:
        item, limit_rad = items[self.item], math.radians(self.within_deg)
        is_near = length(item.position_m - self.position_m) <= self.within_m
        return is_near and abs(self.turn_left_rad(item)) <= limit_rad and _lean_rad(item) <= limit_rad

    def target(self, items: Items) -> Zone:
        return Zone(np.array(self.position_m))

    def turn_left_rad(self, item: Item) -> float:
        """Return the smallest turn about z that would line the object up."""
        return math.remainder(self.yaw_rad - heading_rad(item), math.radians(self.symmetry_deg))


@dataclass(frozen=True)
class Covering(ObjectGoal):
    """The goal that `item`, or another of the identical `covers`, stands on the table over `hidden`."""

    hidden: str
    covers: tuple[str, ...]

    rule = "A cube is covered when any cover stands on the table over it."

    @property
    def names(self) -> tuple[str, ...]:
        return self.item, self.hidden

    def describe(self) -> str:
        return f"{self.hidden} is under {self.item} or another cover"

    def holds(self, items: Items) -> bool:
        return any(is_over(items[cover], items[self.hidden]) for cover in self.covers)

    def to_move(self, items: Items) -> tuple[str, ...]:
        return self.covers

    def target(self, items: Items) -> Zone:
        return Zone(items[self.hidden].position_m.copy())


@dataclass(frozen=True)
class Seated(Inside):
    """The goal that `item` stands on the floor of the hole in `container`."""

    rule = f"The peg is in when it is within {_SEATED_M} m of the bottom of the hole."

    def describe(self) -> str:
        return f"{self.item} is within {_SEATED_M} m of the floor of {self.container}"

    def holds(self, items: Items) -> bool:
        item, container = items[self.item], items[self.container]
        assert container.prop.cavity is not None
        floor_z_m = container.position_m[2] + container.prop.cavity.floor_z_m
        return bool(item.bottom_m < floor_z_m + _SEATED_M) and super().holds(items)


@dataclass(frozen=True)
class Balanced(ObjectGoal):
    """The goal that the long object `item` lies level, and that nothing but `support` touches it."""

    support: str

    rule = f"The bar is balanced when it lies level within {_LEVEL_DEG} degrees and touches only the post."

    def describe(self) -> str:
        return f"{self.item} lies on {self.support} alone, level within {_LEVEL_DEG} degrees"

    def holds(self, items: Items) -> bool:
        item = items[self.item]
        if abs(item.rotation[2, 0]) > math.sin(math.radians(_LEVEL_DEG)) or items.touches(self.item, "table"):
            return False
        return [other.name for other in items.besides(item) if items.meet(item, other)] == [self.support]

    def target(self, items: Items) -> Zone:
        item = items[self.item]
        return Zone(
            items[self.support].position_m.copy(), np.array(item.prop.half_size_m), item.rotation.copy()
        )


@dataclass(frozen=True)
class Forbidden:
    """Conditions of which any one ends the episode as `broke_rule`. The operator is told `rule`."""

    rule: str  # completes "It also fails at once if ..."
    conditions: tuple[Goal[Items], ...]
    failure: str = "misplaced"  # what diagnosis calls a breach

    def describe(self) -> str:
        return "; ".join(condition.describe() for condition in self.conditions)


def wrong_ones(names: Sequence[str], container: str, noun: str) -> Forbidden:
    """Forbid letting go of these objects in a container, so that trying each in turn cannot win."""
    conditions = (subgoals.both(Inside(name, container), subgoals.released(name)) for name in names)
    return Forbidden(f"a wrong {noun} is released in the {container}", tuple(conditions), "wrong_object")


def is_over(cover: Item, hidden: Item) -> bool:
    """Whether a cover stands on the table, the right way up, with an object inside it."""
    x_m, y_m, z_m = cover.to_local(hidden.position_m).tolist()
    is_within = max(abs(x_m), abs(y_m)) < COVER_INNER_HALF_M and z_m < 0
    return is_within and cover.rotation[2, 2] > 0 and cover.top_m < 2 * cover.prop.half_size_m[2] + _SEATED_M


def heading_rad(item: Item) -> float:
    """Return the direction, seen from above, of an object's x axis, or of its y axis if x is vertical."""
    x, y, _ = item.rotation[:, int(abs(item.rotation[2, 0]) > 0.7)].tolist()
    return math.atan2(y, x)


def _lean_rad(item: Item) -> float:
    """Return how far an object is from lying flat on its top or its bottom."""
    return tilt_rad(np.abs(item.rotation[:, 2]))
