"""The kitchen's three kinds of goal, and their judge."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lib.core.declaration import format_numbers
from lib.core.snapshot import Zone
from lib.sim.goals import Goal, Judge
from lib.sim.goals.judge import HOLD_S
from lib.sim.objects import Item
from lib.sim.rotations import length, tilt_rad
from lib.suites.kitchen.state import KitchenState

_UPRIGHT_DEG = 15
_CLOSED = 0.08  # the largest opening that counts as closed
_FALLEN_Z_M = 0.3
_FREE_M = 0.05  # a spot is free if no other object's centre is this near


@dataclass(frozen=True)
class Put(Goal[KitchenState]):
    """The goal of leaving `count` objects of a kind at a place.

    A kind is a prop's name, and any object of that kind will do.
    """

    kind: str
    place: str
    count: int = 1
    offset_m: tuple[float, float] = (0.0, 0.0)  # a free spot for the reference; all of the place counts
    upright: bool = False
    on_end: bool = False  # it fits only with its x axis vertical

    @property
    def names(self) -> tuple[str, ...]:
        return self.kind, self.place

    def describe(self) -> str:
        text = (
            f"{self.count} {self.kind} at {self.place}, with room kept at {format_numbers(self.offset_m)} m"
        )
        return f"{text}, upright within {_UPRIGHT_DEG} degrees" if self.upright else text

    def rules(self, scene: KitchenState) -> Iterator[str]:
        yield "An object is at a place when it rests there, let go, its centre over it, partly below any rim."
        place = scene.places[self.place]
        if place.is_round and self.place not in scene.items:
            yield f"To be {place.label}, it must be centred within {100 * place.half_size_m[0]:g} cm."
        if self.upright:
            yield f"Vessels must stand upright, within {_UPRIGHT_DEG} degrees."

    def subgoal(self, scene: KitchenState) -> str:
        """Return the goal as a short instruction for a policy."""
        return f"put the {self.kind} {scene.places[self.place].label}"

    def holds(self, scene: KitchenState) -> bool:
        return len(self.placed(scene)) >= self.count

    def to_move(self, scene: KitchenState) -> tuple[str, ...]:
        return tuple(item.name for item in scene.of_kind(self.kind))

    def target(self, scene: KitchenState) -> Zone:
        return _room_at(scene, self.place, scene.of_kind(self.kind)[0])

    def arrived(self, scene: KitchenState) -> list[Item]:
        """Return the objects of this kind that rest at the place, even if the robot still touches them."""
        return [
            item
            for item in scene.of_kind(self.kind)
            if scene.rests_at(self.place, item)
            and not (self.upright and tilt_rad(item.rotation[:, 2]) > math.radians(_UPRIGHT_DEG))
        ]

    def placed(self, scene: KitchenState) -> list[Item]:
        """Return the objects of this kind that rest at the place and have been released."""
        return [item for item in self.arrived(scene) if not scene.touched(item)]

    def item(self, scene: KitchenState) -> Item:
        """Return the object to move next: one that no goal needs where it is, preferring one in the hand."""
        relied_on = self.placed(scene)
        for goal in scene.goals:
            if isinstance(goal, Put) and goal.kind == self.kind and goal.place != self.place:
                relied_on += goal.arrived(scene)[: goal.count]
        return min(scene.of_kind(self.kind), key=lambda item: (item in relied_on, not scene.touched(item)))

    def aim_m(self, scene: KitchenState) -> np.ndarray:
        """Return the spot on the place's floor to aim for. If it is taken, use the one mirrored in y."""
        site, (x_m, y_m), own = scene.site(self.place), self.offset_m, self.item(scene)
        spots_m = [site.position_m + site.rotation[:, :2] @ (x_m, way * y_m) for way in (1, -1)]
        others = [
            item for item in scene.items.besides(own) if item.movable and scene.rests_at(self.place, item)
        ]

        def room_m(spot_m: np.ndarray) -> float:
            return min([_FREE_M, *(length((item.position_m - spot_m)[:2]) for item in others)])

        return max(spots_m, key=room_m)


@dataclass(frozen=True)
class Set(Goal[KitchenState]):
    """The goal of leaving a door, drawer or switch open or on (`on=True`), or else closed or off."""

    mechanism: str
    on: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (self.mechanism,)

    def describe(self) -> str:
        return f"{self.mechanism} is open or on" if self.on else f"{self.mechanism} is shut, within {_CLOSED}"

    def rules(self, scene: KitchenState) -> Iterator[str]:
        mechanism = scene.mechanisms[self.mechanism]
        what, states = (
            ("A knob or tap", ("off", "on"))
            if mechanism.is_switch
            else ("A door, drawer or head", ("closed", "open"))
        )
        limit = f"from {mechanism.open_from:.0%}" if self.on else f"within {_CLOSED:.0%}"
        yield f"{what} is {states[self.on]} {limit} of its travel, with its handle let go."

    def subgoal(self, scene: KitchenState) -> str:
        """Return the goal as a short instruction for a policy."""
        mechanism = scene.mechanisms[self.mechanism]
        verbs = ("turn off", "turn on") if mechanism.is_switch else ("close", "open")
        return f"{verbs[self.on]} the {mechanism.label}"

    def holds(self, scene: KitchenState) -> bool:
        there = scene.is_on(self.mechanism) if self.on else scene.opening(self.mechanism) <= _CLOSED
        return there and not scene.handled(self.mechanism)


@dataclass(frozen=True)
class Hold(Goal[KitchenState]):
    """The goal of keeping an object of a kind in the air at a place while the switch `running` is on.

    The time adds up over the episode, and must reach `seconds`.
    """

    kind: str
    place: str
    seconds: float
    running: str

    @property
    def names(self) -> tuple[str, ...]:
        return self.kind, self.place, self.running

    def describe(self) -> str:
        return (
            f"{self.kind} spends {format_numbers(self.seconds)} s at {self.place} while {self.running} is on"
        )

    def rules(self, scene: KitchenState) -> Iterator[str]:
        place, switch = scene.places[self.place], scene.mechanisms[self.running]
        yield (
            f"The {self.kind} must spend {self.seconds:g} s in all {place.label}, centred within "
            f"{100 * min(place.half_size_m):g} cm, while the {switch.label} is on."
        )

    def subgoal(self, scene: KitchenState) -> str:
        """Return the goal as a short instruction for a policy."""
        return f"hold the {self.kind} {scene.places[self.place].label}"

    def holds(self, scene: KitchenState) -> bool:
        return bool(scene.held_s[scene.goals.index(self)] >= self.seconds - 1e-9)

    def to_move(self, scene: KitchenState) -> tuple[str, ...]:
        return (self.item(scene).name,)

    def target(self, scene: KitchenState) -> Zone:
        return _room_at(scene, self.place, self.item(scene))

    def is_under_way(self, scene: KitchenState) -> bool:
        """Whether the switch is on and the object is at the place, so that time counts towards the goal."""
        return scene.is_on(self.running) and scene.encloses(self.place, self.item(scene))

    def item(self, scene: KitchenState) -> Item:
        """Return the object to hold."""
        return scene.of_kind(self.kind)[0]

    def aim_m(self, scene: KitchenState) -> np.ndarray:
        """Return where to hold the object's centre."""
        return scene.site(self.place).position_m + np.array([0, 0, scene.places[self.place].height_m / 2])


def _room_at(scene: KitchenState, place: str, item: Item) -> Zone:
    """Return where an object's centre can be with all of it over a place's floor."""
    site, where = scene.site(place), scene.places[place]
    room_m = np.maximum(np.array([*where.half_size_m, 0.0]) - item.radius_m, 0)
    return Zone(site.position_m, room_m, site.rotation, where.is_round)


type KitchenGoal = Put | Set | Hold


class KitchenJudge(Judge[KitchenState]):
    """Judges a kitchen task.

    Success needs every goal to hold, with the placed objects still. Dropping a needed object fails.
    """

    def __init__(self, scene: KitchenState, control_hz: float) -> None:
        super().__init__(scene.goals, round(HOLD_S * control_hz))
        self.items, self._scene, self._step_s = scene.items, scene, 1 / control_hz
        kinds = dict.fromkeys(goal.kind for goal in self.goals if isinstance(goal, Put | Hold))
        self.needed = [item for kind in kinds for item in scene.of_kind(kind)]
        self.may_handle = {place.door for place in scene.places.values() if place.door}

    @property
    def state(self) -> KitchenState:
        return self._scene

    @property
    def rules(self) -> str:
        """The completion rules that the operator is told."""
        return f"{self.goal_rules} All must hold for {HOLD_S} s; the episode then ends by itself."

    def update(self) -> None:
        for index, goal in enumerate(self.goals):
            if isinstance(goal, Hold) and goal.is_under_way(self._scene):
                self._scene.held_s[index] += self._step_s
        super().update()

    def is_complete(self) -> bool:
        placed = (item for goal in self.goals if isinstance(goal, Put) for item in goal.placed(self._scene))
        return super().is_complete() and all(item.still for item in placed)

    def failure(self) -> str | None:
        return "drop" if any(item.position_m[2] < _FALLEN_Z_M for item in self.needed) else None
