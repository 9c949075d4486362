"""Goals about where one object rests. Each takes the names of objects, with the one to move first."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lib.core.errors import UsageError
from lib.core.snapshot import Zone
from lib.sim.goals.judge import Goal
from lib.sim.objects import Item, Items, check_names
from lib.sim.props import Prop
from lib.sim.rotations import tilt_rad

_UPRIGHT_DEG = 10
_FACING_DEG = 25
_RESTING_M = 0.005


@dataclass(frozen=True)
class ObjectGoal(Goal[Items]):
    """A goal about where the object `item` rests. Its other fields are also the names of objects."""

    item: str

    # How this kind of goal is judged. It names no object, because finding those is the operator's job.
    rule: ClassVar[str]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(vars(self).values())

    def rules(self, state: Items) -> tuple[str, ...]:
        return (self.rule,)


@dataclass(frozen=True)
class Inside(ObjectGoal):
    """The goal that `item` is in `container`: centred within its walls, and partly below its rim."""

    container: str

    rule = "An object is in a container when its centre is within the walls and part of it is below the rim."

    def describe(self) -> str:
        return f"{self.item} is in {self.container}"

    def holds(self, items: Items) -> bool:
        return is_inside(items[self.item], items[self.container])

    def target(self, items: Items) -> Zone:
        return room_on(items[self.container], items[self.item])


@dataclass(frozen=True)
class Outside(ObjectGoal):
    """The goal that `item` is not in `container`."""

    container: str

    rule = "Nothing else may be left in the container."
    forbids = True

    def describe(self) -> str:
        return f"{self.item} is not in {self.container}"

    def holds(self, items: Items) -> bool:
        return not is_inside(items[self.item], items[self.container])


@dataclass(frozen=True)
class OnTop(ObjectGoal):
    """The goal that `item` rests on the top of `support`, with its centre over it."""

    support: str

    rule = "An object is on another when it rests on that one's top, with its centre over it."

    def describe(self) -> str:
        return f"{self.item} rests on {self.support}, within {_RESTING_M} m"

    def holds(self, items: Items) -> bool:
        return rests_on(items[self.item], items[self.support], items)

    def target(self, items: Items) -> Zone:
        return room_on(items[self.support], items[self.item])


@dataclass(frozen=True)
class Packed(Inside):
    """The goal that `item` lies flat on the floor of `container`, and not on top of its other contents."""

    rule = "An object is in its place when it lies flat on the container's floor, within the walls."

    def describe(self) -> str:
        return f"{self.item} lies flat on the floor of {self.container}, within {_RESTING_M} m"

    def holds(self, items: Items) -> bool:
        item, container = items[self.item], items[self.container]
        assert container.prop.cavity is not None
        floor_m = container.position_m[2] + container.prop.cavity.floor_z_m
        lying_m = max(sorted(item.prop.half_size_m)[1], item.prop.half_size_m[2])
        is_flat = item.bottom_m < floor_m + _RESTING_M and item.top_m < floor_m + 2 * lying_m + _RESTING_M
        return bool(is_flat) and is_inside(item, container)


@dataclass(frozen=True)
class Facing(OnTop):
    """The goal that `item` is on `support` with their y and z axes aligned, so its print reads upright."""

    rule = (
        "A tile is in place when it lies face up with its centre over its mark, and reads upright from the "
        f"front within {_FACING_DEG} degrees."
    )

    def describe(self) -> str:
        return f"{super().describe()}, aligned with it within {_FACING_DEG} degrees"

    def holds(self, items: Items) -> bool:
        alike = (items[self.item].rotation * items[self.support].rotation).sum(axis=0)[1:].min()
        return bool(alike > math.cos(math.radians(_FACING_DEG))) and super().holds(items)


@dataclass(frozen=True)
class Across(OnTop):
    """The goal that `item` bridges `support` and `second_support`, with its centre between them."""

    second_support: str

    rule = "An object is across two others when it rests on both, with its centre between them."

    def describe(self) -> str:
        return f"{self.item} rests across {self.support} and {self.second_support}, within {_RESTING_M} m"

    def holds(self, items: Items) -> bool:
        item, ends = items[self.item], (items[self.support], items[self.second_support])
        first_m, second_m = ((end.position_m - item.position_m)[:2] for end in ends)
        return (
            all(abs(item.bottom_m - end.top_m) < _RESTING_M for end in ends)
            and bool(first_m @ second_m < 0)
            and all(items.meet(item, end) for end in ends)
        )

    def target(self, items: Items) -> Zone:
        return Zone((items[self.support].position_m + items[self.second_support].position_m) / 2)


@dataclass(frozen=True)
class Upright(ObjectGoal):
    """The goal that the object stands on its base.

    If it has ever lain down, the gripper must have stood it up.
    """

    rule = (
        f"An object is upright when it stands on the table on its base, within {_UPRIGHT_DEG} degrees. One "
        "that has tipped over counts only after the fingers have gripped it that way up: knocking or "
        "pressing it upright is not enough."
    )

    def describe(self) -> str:
        return f"{self.item} stands on the table, upright within {_UPRIGHT_DEG} degrees"

    def holds(self, items: Items) -> bool:
        item = items[self.item]
        stands = tilt_rad(item.rotation[:, 2]) < math.radians(_UPRIGHT_DEG) and item.bottom_m < _RESTING_M
        return stands and not items.grip_steps_owed.get(self.item)


def is_inside(item: Item, container: Item) -> bool:
    """Whether an object's centre is within a container's walls, with part of the object below the rim."""
    cavity = container.prop.cavity
    assert cavity is not None, f"{container.name} is not a container"
    local_m = container.to_local(item.position_m)
    return bool(
        cavity.floor_z_m < local_m[2] < cavity.rim_z_m + item.half_height_m
        and container.wall_gap_m(local_m) > 0
    )


def rests_on(item: Item, support: Item, items: Items) -> bool:
    """Whether an object touches a support's top, with its centre over the support."""
    if abs(item.bottom_m - support.top_m) > _RESTING_M:
        return False
    below_m = np.array([*item.position_m[:2], support.position_m[2]])
    return bool(support.distance_m(below_m) == 0) and items.meet(item, support)


def room_on(holder: Item, item: Item) -> Zone:
    """Return where an object's centre can be with all of it over a support, or within a container's walls.

    It is the holder's middle if the object is as wide as the holder.
    """
    cavity = holder.prop.cavity
    half_size_m = np.array((*cavity.half_size_m, 0.0) if cavity else holder.prop.half_size_m)
    room_m = np.maximum(half_size_m - item.radius_m, 0)
    is_round = cavity.is_round if cavity else holder.is_round
    return Zone(holder.position_m.copy(), room_m, holder.rotation.copy(), is_round)


def with_exclusions(goals: Sequence[ObjectGoal], items: Items) -> tuple[ObjectGoal, ...]:
    """Add goals that keep every other movable object out of the containers that the goals fill.

    Without them, sweeping everything on the table into a container would succeed.
    """
    containers = dict.fromkeys(goal.container for goal in goals if isinstance(goal, Inside))
    stated = {(goal.item, goal.container) for goal in goals if isinstance(goal, Inside | Outside)}
    pairs = ((item.name, container) for container in containers for item in items.movable)
    return (*goals, *(Outside(*pair) for pair in pairs if pair not in stated and pair[0] != pair[1]))


def check_goals(goals: Sequence[ObjectGoal], objects: Mapping[str, Prop], other_names: Iterable[str]) -> None:
    """Raise UsageError unless the goals, and the other names that a scene uses, fit the scene's objects."""
    if not goals:
        raise UsageError("A scene needs at least one goal.")
    for goal in goals:
        if not isinstance(goal, ObjectGoal):
            raise UsageError(f"This suite's goals place one object, as Inside and OnTop do; got {goal!r}.")
    check_names([*(name for goal in goals for name in goal.names), *other_names], objects)
    for goal in goals:
        if objects[goal.item].cavity is not None:
            raise UsageError(f"{goal} would move {goal.item!r}, but containers are fixed to the table.")
        if isinstance(goal, Inside | Outside) and objects[goal.container].cavity is None:
            raise UsageError(f"{goal} needs a container, and {goal.container!r} is not one.")
