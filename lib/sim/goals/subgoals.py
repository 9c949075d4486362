"""Small conditions on objects that combine into goals. An object's position is that of its centre."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lib.core.declaration import format_numbers
from lib.core.snapshot import Zone
from lib.sim.goals.judge import Goal
from lib.sim.goals.placement import Inside, room_on
from lib.sim.objects import Item, Items
from lib.sim.rotations import from_wxyz, length, tilt_rad
from lib.sim.solids import Vector

_OCTANTS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True)
class Condition(Goal[Items]):
    """A goal made of its description, the names of its objects, and a function that tests it."""

    words: str
    objects: tuple[str, ...]
    test: Callable[[Items], bool] = field(repr=False)
    where: Callable[[Items], Zone | None] | None = field(default=None, repr=False)  # see `Goal.target`

    def holds(self, items: Items) -> bool:
        return bool(self.test(items))

    def describe(self) -> str:
        return self.words

    @property
    def names(self) -> tuple[str, ...]:
        return self.objects

    def to_move(self, items: Items) -> tuple[str, ...]:
        return self.objects

    def target(self, items: Items) -> Zone | None:
        return self.where(items) if self.where else None


def both(*goals: Goal[Items]) -> Condition:
    """Return the goal that all of these goals hold."""
    return _combine(goals, "and", all)


def either(*goals: Goal[Items]) -> Condition:
    """Return the goal that at least one of these goals holds."""
    return _combine(goals, "or", any)


def unless(goal: Goal[Items]) -> Condition:
    """Return the goal that `goal` does not hold."""
    return Condition(f"not ({goal.describe()})", goal.names, lambda items: not goal.holds(items))


def released(name: str) -> Condition:
    """Return the goal that no hand touches the object."""
    return Condition(f"no hand touches {name}", (name,), lambda items: not items.hands_on(name))


def touching(name: str, other: str) -> Condition:
    """Return the goal that the object touches `other`, which is another object or "table"."""
    names = (name,) if other == "table" else (name, other)
    return Condition(f"{name} touches {other}", names, lambda items: items.touches(name, other))


def carried_by(name: str, side: str) -> Condition:
    """Return the goal that this hand, "left" or "right", was the last to hold the object in the air alone."""
    words = f"{name} was last carried by the {side} hand"
    return Condition(words, (name,), lambda items: items.carrier(name) == side)


def lifted(name: str, height_m: float) -> Condition:
    """Return the goal that the object is more than `height_m` above where it started."""
    words = f"{name} is lifted over {format_numbers(height_m)} m"
    return Condition(words, (name,), lambda items: items.lift_m(name) > height_m)


def above_table(name: str, height_m: float) -> Condition:
    """Return the goal that the object is more than `height_m` above the table top."""
    words = f"{name} is over {format_numbers(height_m)} m above the table"
    return Condition(words, (name,), lambda items: items[name].position_m[2] > height_m)


def tilted_at_most(name: str, angle_deg: float, either_end: bool = False) -> Condition:
    """Return the goal that the object's z axis is within `angle_deg` of up or, with `either_end`, of down."""

    def test(items: Items) -> bool:
        tilt = tilt_rad(items[name].rotation[:, 2])
        return (min(tilt, math.pi - tilt) if either_end else tilt) <= math.radians(angle_deg)

    words = f"{name} is upright within {format_numbers(angle_deg)} degrees" + ", on either end" * either_end
    return Condition(words, (name,), test)


def on_edge(name: str, angle_deg: float) -> Condition:
    """Return the goal that a flat object stands on an edge.

    The face normal to its x axis must be vertical within `angle_deg`.
    """
    words = f"the face of {name} is vertical within {format_numbers(angle_deg)} degrees"
    limit = math.sin(math.radians(angle_deg))
    return Condition(words, (name,), lambda items: abs(items[name].rotation[2, 0]) <= limit)


def near(
    name: str, other: str | None, point_m: Vector, across_m: float, height_m: float = math.inf
) -> Condition:
    """Return the goal that the object is within `across_m` horizontally and `height_m` vertically of a point.

    The point is in the frame of the object `other`, or in the world frame if that is None.
    """

    def test(items: Items) -> bool:
        offset_m = items[name].position_m - locate(items, other, point_m)
        return length(offset_m[:2]) <= across_m and abs(offset_m[2]) <= height_m

    words = (
        f"{name} is within {format_numbers(across_m)} m across and {format_numbers(height_m)} m in height of "
        f"{format_numbers(point_m)} m on {other or 'the table'}"
    )
    names = (name, other) if other else (name,)
    return Condition(words, names, test, lambda items: Zone(locate(items, other, point_m)))


def within(name: str, other: str, centre_m: Vector, half_size_m: Vector) -> Condition:
    """Return the goal that the object is inside a box, which is given in the frame of the object `other`."""

    def test(items: Items) -> bool:
        offset_m = items[other].to_local(items[name].position_m) - centre_m
        return bool((np.abs(offset_m) <= half_size_m).all())

    words = f"{name} is within {format_numbers(half_size_m)} m of {format_numbers(centre_m)} m on {other}"
    return Condition(words, (name, other), test, lambda items: Zone(locate(items, other, centre_m)))


def over(name: str, container: str) -> Condition:
    """Return the goal that the object is above the container's floor, at any height."""
    words = f"{name} is over the floor of {container}"
    return Condition(
        words,
        (name, container),
        lambda items: bool(_over(items[name].position_m, items[container])),
        lambda items: room_on(items[container], items[name]),
    )


def inside(name: str, container: str) -> Inside:
    """Return the goal that the object is in the container: centre within the walls, partly below the rim."""
    return Inside(name, container)


def mostly_over(name: str, container: str) -> Condition:
    """Return the goal that at least half of the object's volume is above the container's floor.

    The object's solids must be boxes.
    """

    def test(items: Items) -> bool:
        item, holder = items[name], items[container]
        volume_m3 = 0.0
        for solid in item.prop.solids:
            points_m = solid.centre_m + (_OCTANTS * solid.size_m) @ from_wxyz(solid.wxyz).T
            volume_m3 += solid.volume_m3 * _over(item.to_world(points_m), holder).mean()
        return 2 * volume_m3 >= sum(solid.volume_m3 for solid in item.prop.solids)

    return Condition(f"half of {name} is over the floor of {container}", (name, container), test)


def in_a_row(names: Sequence[str], spread_m: float) -> Condition:
    """Return the goal that the objects form a row along y, with x positions at most `spread_m` apart."""

    def test(items: Items) -> bool:
        xs_m = [float(items[name].position_m[0]) for name in names]
        return max(xs_m) - min(xs_m) <= spread_m

    return Condition(
        f"{', '.join(names)} are in a row within {format_numbers(spread_m)} m", tuple(names), test
    )


def left_to_right(names: Sequence[str], apart_m: float) -> Condition:
    """Return the goal that the objects are in this order from +y to -y, at least `apart_m` apart."""

    def test(items: Items) -> bool:
        ys_m = [float(items[name].position_m[1]) for name in names]
        return all(left - right >= apart_m for left, right in itertools.pairwise(ys_m))

    return Condition(
        f"{', '.join(names)} run from left to right, {format_numbers(apart_m)} m apart", tuple(names), test
    )


def locate(items: Items, frame: str | None, point_m: Vector) -> np.ndarray:
    """Convert a point from the frame of the object `frame` to the world frame. With None, it is unchanged."""
    return np.array(point_m) if frame is None else items[frame].to_world(np.array(point_m))


def _combine(goals: Sequence[Goal[Items]], word: str, reduce: Callable[[Iterable[bool]], bool]) -> Condition:
    def where(items: Items) -> Zone | None:
        """Return the target of the part whose object is nearest to it."""
        targets = [(zone, items[goal.names[0]].position_m) for goal in goals if (zone := goal.target(items))]
        nearest = min(targets, key=lambda each: length(each[0].centre_m - each[1]), default=None)
        return nearest[0] if nearest else None

    return Condition(
        f" {word} ".join(f"({goal.describe()})" for goal in goals),
        tuple(dict.fromkeys(name for goal in goals for name in goal.names)),
        lambda items: reduce(goal.holds(items) for goal in goals),
        where,
    )


def _over(points_m: np.ndarray, container: Item) -> np.ndarray:
    local_m, cavity = container.to_local(points_m), container.prop.cavity
    assert cavity is not None, f"{container.name} is not a container"
    return (container.wall_gap_m(local_m) > 0) & (local_m[..., 2] > cavity.floor_z_m)
