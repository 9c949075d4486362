"""Read a task's goal from its BDDL file, and judge it as LIBERO does.

The thresholds and their oddities are LIBERO's, from its `envs/object_states` and `envs/objects`.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.core.errors import UsageError
from lib.core.snapshot import Zone
from lib.sim.goals import Goal, Judge
from lib.sim.rotations import length, tilt_rad
from lib.suites.libero.scene import Scene

_CENTRED_M = 0.03
_BELOW_FLOOR_M = 0.01  # how far under a region an object still counts as in it
_ON_LOW_M, _ON_HIGH_M = -0.005, 0.1  # an object on a region is this far above the region's top


def section(bddl: str, name: str) -> list[Any]:
    """Return the contents of a section of a BDDL file, such as ":goal", as words in nested lists."""
    open_lists: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", bddl):
        if token == "(":
            open_lists.append([])
        elif token == ")":
            open_lists[-2].append(open_lists.pop())
        else:
            open_lists[-1].append(token)
    return next(each[1:] for each in open_lists[0][0] if each[0] == name)


@dataclass(frozen=True)
class Placement(Goal[Scene]):
    """A goal about where the object `item` is, relative to `place`, which is an object or a region."""

    item: str
    place: str

    @property
    def names(self) -> tuple[str, ...]:
        return self.item, self.place

    def target(self, scene: Scene) -> Zone:
        zone = self.zone(scene)
        offset_m = scene[self.item].position_m - scene.origin_m(self.item)
        return Zone(zone.centre_m + offset_m, zone.half_size_m, zone.rotation, zone.is_round)

    def zone(self, scene: Scene) -> Zone:
        """Return where the object's origin has to be."""
        raise NotImplementedError

    def is_in_zone(self, scene: Scene) -> bool:
        zone = self.zone(scene)
        return bool(
            (np.abs((scene.origin_m(self.item) - zone.centre_m) @ zone.rotation) < zone.half_size_m).all()
        )


class OnObject(Placement):
    def describe(self) -> str:
        return f"{self.item} is on {self.place}"

    def holds(self, scene: Scene) -> bool:
        offset_m = scene.origin_m(self.item) - scene.origin_m(self.place)
        is_over = offset_m[2] >= 0 and length(offset_m[:2]) < _CENTRED_M
        return bool(is_over) and scene.meet(scene[self.item], scene[self.place])

    def zone(self, scene: Scene) -> Zone:
        half_size_m = np.array([_CENTRED_M, _CENTRED_M, _ON_HIGH_M / 2])
        return Zone(scene.origin_m(self.place) + half_size_m * (0, 0, 1), half_size_m, is_round=True)

    def rules(self, scene: Scene) -> tuple[str, ...]:
        return (
            f"An object is on a plate, or in a bowl, when it touches it from above with their centres under "
            f"{_CENTRED_M} apart horizontally.",
        )


class OnRegion(Placement):
    def describe(self) -> str:
        return f"{self.item} is on {self.place}"

    def holds(self, scene: Scene) -> bool:
        parent = scene.regions[self.place].parent
        return self.is_in_zone(scene) and (not parent or scene.meet(scene[self.item], scene[parent]))

    def zone(self, scene: Scene) -> Zone:
        region = scene.regions[self.place]
        axes = region.rotation.T  # LIBERO applies the region's rotation where its inverse would be usual
        height_m = region.half_size_m[2] + (_ON_LOW_M + _ON_HIGH_M) / 2
        half_size_m = np.append(region.half_size_m[:2], (_ON_HIGH_M - _ON_LOW_M) / 2)
        return Zone(region.position_m + height_m * axes[:, 2], half_size_m, axes)

    def rules(self, scene: Scene) -> tuple[str, ...]:
        region = scene.regions[self.place]
        if tilt_rad(region.rotation[:, 2]) > 0.3:
            return (
                "An object is on the rack when it lies on the upper slope, with its base near the low edge.",
            )
        if region.parent:
            return ("An object is on a stove or a cabinet when it touches it, centred over its top.",)
        # Nothing in the scene shows this region, and the instruction only hints at it.
        (x0, y0, _), (x1, y1, _) = (
            region.position_m - region.half_size_m,
            region.position_m + region.half_size_m,
        )
        return (
            f"The place on the table is x {x0:.2f} to {x1:.2f}, y {y0:.2f} to {y1:.2f}; the object's centre "
            "must be within it and near the table.",
        )


class InRegion(Placement):
    def describe(self) -> str:
        return f"{self.item} is in {self.place}"

    def holds(self, scene: Scene) -> bool:
        return self.is_in_zone(scene)

    def zone(self, scene: Scene) -> Zone:
        region, lowered_m = scene.regions[self.place], np.array([0, 0, _BELOW_FLOOR_M / 2])
        # LIBERO turns the half size like a vector, so the box keeps to the world's axes.
        return Zone(region.position_m - lowered_m, np.abs(region.rotation @ region.half_size_m) + lowered_m)

    def rules(self, scene: Scene) -> tuple[str, ...]:
        return ("An object is in a container when it is well inside the walls and down below the rim.",)


@dataclass(frozen=True)
class Setting(Goal[Scene]):
    """The goal that a drawer or door is "open" or "close", or that a knob is "turnon" or "turnoff"."""

    mechanism: str
    setting: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.mechanism,)

    def describe(self) -> str:
        words = {"open": "open", "close": "closed", "turnon": "on", "turnoff": "off"}
        return f"{self.mechanism} is {words[self.setting]}"

    def limit(self, scene: Scene) -> tuple[float, float]:
        """Return the joint's position from which on the goal holds, and the direction, 1 or -1, of "on"."""
        ranges = scene.mechanisms[self.mechanism].ranges
        (other,) = set(ranges) - {self.setting}
        low, high = ranges[self.setting]
        return (low, 1.0) if low > ranges[other][0] else (high, -1.0)

    def holds(self, scene: Scene) -> bool:
        limit, direction = self.limit(scene)
        return bool(direction * (scene.mechanisms[self.mechanism].position[0] - limit) > 0)

    def rules(self, scene: Scene) -> tuple[str, ...]:
        limit = abs(self.limit(scene)[0])
        rules = {
            "open": f"A drawer is open when it is pulled out by more than {limit:g}.",
            "close": "A drawer or door is closed only when it is pushed all the way to its stop.",
            "turnon": f"The stove is on, and its burner red, once its knob is turned {limit:g} rad "
            "anticlockwise, seen from above. It must be on.",
            "turnoff": "The stove is off when its knob is turned clockwise, seen from above, to its stop.",
        }
        return (rules[self.setting],)


def read_goals(bddl: str, scene: Scene) -> list[Goal[Scene]]:
    """Return the goals of a BDDL file, which must all hold at once."""
    (goal,) = section(bddl, ":goal")
    return [_goal(each, scene) for each in (goal[1:] if goal[0].lower() == "and" else [goal])]


def _goal(words: list[Any], scene: Scene) -> Goal[Scene]:
    match [words[0].lower(), *words[1:]]:
        case ["on", str(item), str(place)] if item in scene and (place in scene or place in scene.regions):
            return (OnRegion if place in scene.regions else OnObject)(item, place)
        case ["in", str(item), str(place)] if item in scene and place in scene.regions:
            return InRegion(item, place)
        case [setting, str(name)] if name in scene.mechanisms and setting in scene.mechanisms[name].ranges:
            return Setting(name, setting)
    raise UsageError(f"The libero suite cannot judge the goal {words} in this scene.")


class LiberoJudge(Judge[Scene]):
    """LIBERO's judge. A task is done as soon as all its goals hold, and nothing fails it early."""

    def __init__(self, bddl: str, scene: Scene) -> None:
        super().__init__(read_goals(bddl, scene), hold_steps=1)
        self._scene = scene
        self.may_handle = [name for goal in self.goals for name in goal.names[1:] if name in scene.mechanisms]

    @property
    def state(self) -> Scene:
        return self._scene

    @property
    def rules(self) -> str:
        """The completion rules that the operator is told."""
        return f"{self.goal_rules} The episode ends once all that holds, even with an object in hand."
