"""Declare a kitchen task, and build its MuJoCo model from a seed."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import mujoco
import numpy as np

from lib.core.declaration import FunctionTask, TaskDecorator, format_numbers
from lib.core.errors import UsageError, choose
from lib.sim import props
from lib.sim.extras import Extra, Surface, add_extras
from lib.sim.ik import Pose
from lib.sim.objects import describe_object
from lib.sim.props import Prop
from lib.sim.rig import set_grasp_physics
from lib.sim.rotations import from_wxyz
from lib.sim.tabletop.layout import Footprint, Region, find_room
from lib.suites.kitchen.fixtures.appliances import APPLIANCES
from lib.suites.kitchen.fixtures.builder import FixtureBuilder, fixture_of
from lib.suites.kitchen.fixtures.room import FLOOR_CONTYPE, add_finishes, add_kitchen, add_light
from lib.suites.kitchen.goals import Hold, KitchenGoal, Put, Set
from lib.suites.kitchen.parts import Floor, Place
from lib.suites.kitchen.state import Case

_WORKTOPS = ("worktop", "beside_sink", "beside_stove", "dining")
_DISTRACTORS = ("sponge", "soap", "tea_box", "apple", "orange", "soda_can")
_DISTRACTOR_COUNT = 2
_DISTRACTOR_X_M = (0.05, 0.22)  # the back of a worktop, so that none stands between the robot and its work
_GAP_M = 0.08
_EXTRA_REGION = Region((-0.05, 0.25), (-1.5, 1.5))
_EXTRA_GAP_M = 0.02  # between an extra object and a wall or an appliance
_FLAT_M = 0.02  # a thing is on a container whose rim is lower than this, and otherwise in it


TIMESTEP_S = 0.005

_START_BACK_M = (1.15, 1.3)  # the hand then clears an open fridge door
_START_ASIDE_M, _START_TURN_RAD = 0.25, 0.2


@dataclass(frozen=True)
class Thing:
    """An object and where it starts: at a fixture's place, or in an object that was declared before it."""

    prop: Prop
    place: str
    offset_m: tuple[float, float] = (0.0, 0.0)  # in the place's frame: away from the robot, and to its left
    jitter_m: float = 0.02  # the most that it is shifted at random along each axis
    turn_rad: float = 0.3  # the most that it is turned from the place's x axis


@dataclass(frozen=True, kw_only=True)
class Setup:
    """One case of a kitchen task.

    A container among `things` is also a place, under the same name. It is fixed unless a goal moves it.
    """

    instruction: str
    goals: tuple[KitchenGoal, ...]  # in an order that works
    things: Mapping[str, Thing] = field(default_factory=dict)
    openings: Mapping[str, float] = field(default_factory=dict)  # for mechanisms that do not start closed
    appliance_side: int = 1  # the half of "worktop" that a named appliance stands on: 1 left, -1 right
    next_to_fridge: str | None = None  # the unit of the main counter that must be beside the fridge

    def __post_init__(self) -> None:
        if not self.goals:
            raise UsageError("A task needs at least one goal.")
        kinds = [thing.prop.name for thing in self.things.values()]
        for kind in self.moved_kinds - set(kinds):
            raise UsageError(f"No object is a {kind!r}; the scene has: {', '.join(kinds) or 'none'}.")
        for name, opening in self.openings.items():
            if not 0 <= opening <= 1:
                raise UsageError(f"The opening of {name!r} must be from 0 to 1; got {opening}.")

    def describe(self) -> str:
        lines = [self.instruction]
        for name, thing in self.things.items():
            lines.append(
                f"{describe_object(name, thing.prop)}; starts at {thing.place}, offset "
                f"{format_numbers(thing.offset_m)} m, within {format_numbers(thing.jitter_m)} m and "
                f"{format_numbers(thing.turn_rad)} rad"
            )
        lines += [f"{name} starts {format_numbers(share)} open" for name, share in self.openings.items()]
        lines.append(f"an appliance stands on the {'left' if self.appliance_side > 0 else 'right'}")
        if self.next_to_fridge:
            lines.append(f"next to the fridge: {self.next_to_fridge}")
        return "\n".join([*lines, *(f"goal: {goal.describe()}" for goal in self.goals)])

    @property
    def moved_kinds(self) -> set[str]:
        """The kinds of object that the goals move."""
        return {goal.kind for goal in self.goals if not isinstance(goal, Set)}

    @property
    def place_names(self) -> list[str]:
        """The places where things start or must go."""
        starts = [thing.place for thing in self.things.values()]
        return list(dict.fromkeys(starts + [goal.place for goal in self.goals if not isinstance(goal, Set)]))

    @property
    def worktops(self) -> list[str]:
        """The worktops on which distractors stand: those that the task uses, or else the main one."""
        return [name for name in _WORKTOPS if name in self.place_names] or ["worktop"]

    @property
    def mechanism_names(self) -> list[str]:
        """The mechanisms that start open or that a goal names."""
        set_ones = [goal.mechanism for goal in self.goals if isinstance(goal, Set)]
        return [*self.openings, *set_ones, *(goal.running for goal in self.goals if isinstance(goal, Hold))]


type KitchenTask = FunctionTask[Setup]

GROUPS = ("atomic_seen", "composite_seen", "composite_unseen")  # "seen" means in the policy's training set


@TaskDecorator
def task(
    declare: Callable[[np.random.Generator], Setup],
    horizon_steps: int = 2000,
    group: str = "composite_unseen",
) -> KitchenTask:
    """Make a task from a function that takes a random generator and returns a `Setup`.

    The task is named after the function. `horizon_steps` is its limit, in control steps of 1/20 s. `group` is
    one of `GROUPS`, by which tables report the suite.
    """
    group = choose("group", group, GROUPS)
    return FunctionTask(name=declare.__name__, horizon_steps=horizon_steps, group=group, declare=declare)


def _site_pose(spec: mujoco.MjSpec, name: str) -> Pose:
    """Return a site's starting pose. Its body must be the world or a child of the world."""
    site = spec.site(name)
    turn = from_wxyz(site.parent.quat)
    return Pose(site.parent.pos + turn @ site.pos, turn @ from_wxyz(site.quat))


class _ObjectPlacer:
    """Adds objects to a kitchen that is being built, and adds each container to `places`."""

    def __init__(self, spec: mujoco.MjSpec, places: dict[str, Place]) -> None:
        self.objects: dict[str, Prop] = {}
        self._spec, self._places = spec, places
        self._taken: dict[str, list[Footprint]] = {}  # by place, in its frame

    def add(self, name: str, thing: Thing, rng: np.random.Generator, fixed: bool) -> None:
        x_m, y_m = thing.offset_m + rng.uniform(-thing.jitter_m, thing.jitter_m, 2)
        spot = Footprint(thing.prop.half_size_m[:2], x_m, y_m, rng.uniform(-thing.turn_rad, thing.turn_rad))
        self._stand(name, thing.prop, thing.place, spot, fixed)

    def add_distractors(self, setup: Setup, in_use: Collection[str], rng: np.random.Generator) -> None:
        """Add distractors to the worktops that the task uses. One that finds no room is left out."""
        for goal in setup.goals:
            if isinstance(goal, Put):
                self._taken.setdefault(goal.place, []).append(Footprint((0.06, 0.06), *goal.offset_m))
        if APPLIANCES.keys() & in_use:
            self._taken.setdefault("worktop", []).append(Footprint((0.3, 0.3), 0, 0.3 * setup.appliance_side))
        worktops = setup.worktops
        own = {prop.name for prop in self.objects.values()}
        spare = [props.DISTRACTORS[kind](rng) for kind in rng.permutation(_DISTRACTORS).tolist()]
        for prop in [prop for prop in spare if prop.name not in own][:_DISTRACTOR_COUNT]:
            worktop = str(rng.choice(worktops))
            half_y_m = self._places[worktop].half_size_m[1] - _GAP_M
            region = Region(_DISTRACTOR_X_M, (-half_y_m, half_y_m))
            if spot := find_room(prop.half_size_m[:2], region, _GAP_M, rng, self._taken.get(worktop, [])):
                self._stand(f"distractor/{prop.name}", prop, worktop, spot, fixed=False)

    def free_surface(self, worktop: str) -> Surface:
        """Return the back of the whole counter that a worktop is part of, for extra objects."""
        site, kept_free = _site_pose(self._spec, worktop), []
        yaw_rad = math.atan2(site.rotation[1, 0], site.rotation[0, 0])
        for spot in self._taken.get(worktop, ()):
            x_m, y_m, _ = site.position_m + site.rotation @ (spot.x_m, spot.y_m, 0)
            half_x_m, half_y_m = np.add(spot.half_size_m, _GAP_M / 2)
            kept_free.append(Footprint((half_x_m, half_y_m), x_m, y_m, yaw_rad + spot.yaw_rad))
        return Surface(_EXTRA_REGION, _EXTRA_GAP_M, tuple(site.position_m), yaw_rad, kept_free)

    def add_extras(self, extras: Sequence[Extra]) -> None:
        self.objects |= add_extras(self._spec, extras)
        for geom in (geom for extra in extras for geom in self._spec.body(extra.name).geoms if geom.contype):
            geom.conaffinity = 1 | FLOOR_CONTYPE

    def _stand(self, name: str, prop: Prop, place: str, spot: Footprint, fixed: bool) -> None:
        site = _site_pose(self._spec, place)
        middle_m, axes = site.position_m, site.rotation
        position_m = middle_m + axes @ (spot.x_m, spot.y_m, prop.half_size_m[2])
        body = prop.add_to(
            self._spec, name, position_m, math.atan2(axes[1, 0], axes[0, 0]) + spot.yaw_rad, fixed
        )
        for geom in body.geoms:
            if geom.contype:
                geom.conaffinity = 0 if fixed else 1 | FLOOR_CONTYPE
        if cavity := prop.cavity:
            body.add_site(name=name, pos=(0, 0, cavity.floor_z_m))
            rim_m = cavity.rim_z_m - cavity.floor_z_m
            label = f"{'on' if rim_m < _FLAT_M else 'in'} the {prop.name}"
            self._places[name] = Place(
                name=name, label=label, half_size_m=cavity.half_size_m, is_round=cavity.is_round, rim_m=rim_m
            )
        self.objects[name] = prop
        self._taken.setdefault(place, []).append(spot)


def build(
    task: KitchenTask, seed: int, add_robot: Callable[[mujoco.MjSpec], object], extras: Sequence[Extra] = ()
) -> Case:
    """Build the kitchen of a task and a seed. `add_robot` adds a tree of bodies at the origin."""
    _, planning, placing, distracting, finishing, starting = task.random_streams(seed, 6)
    setup = task.declaration(seed)

    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    set_grasp_physics(spec, TIMESTEP_S)
    add_robot(spec)
    robot = spec.worldbody.first_body()
    add_finishes(spec, finishing)
    in_use = {fixture_of(name) for name in (*setup.place_names, *setup.mechanism_names)} - set(setup.things)
    builder = FixtureBuilder(spec, spec.worldbody, in_use, dict(setup.openings))
    floor = add_kitchen(builder, planning, setup.appliance_side, setup.next_to_fridge)
    add_light(spec, robot, floor.dining_side)
    inventory = builder.inventory
    _check("mechanism", setup.mechanism_names, inventory.mechanisms)

    placer = _ObjectPlacer(spec, inventory.places)
    for name, thing in setup.things.items():
        _check("place", [thing.place], inventory.places)
        placer.add(
            name, thing, placing, fixed=bool(thing.prop.cavity) and thing.prop.name not in setup.moved_kinds
        )
    _check("place", setup.place_names, inventory.places)
    placer.add_distractors(setup, in_use, distracting)
    placer.add_extras(extras)
    start = _start(floor, _first_work_m(spec, setup), starting)

    set_grasp_physics(spec, TIMESTEP_S)
    return Case(
        model=spec.compile(),
        instruction=setup.instruction,
        goals=setup.goals,
        floor=floor,
        start=start,
        robot_body=robot.id,
        mechanisms=inventory.mechanisms,
        places={name: inventory.places[name] for name in setup.place_names},
        objects=placer.objects,
        free_surfaces=[placer.free_surface(name) for name in setup.worktops],
        indicators=tuple(inventory.indicators),
        inventory=inventory,
    )


def _check(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if (meant := choose(kind, name, known)) != name:
            raise UsageError(f"Write the {kind} {name!r} as {meant!r}.")


def _first_work_m(spec: mujoco.MjSpec, setup: Setup) -> np.ndarray:
    """Return the position of the object or handle that the first goal is about."""
    goal = setup.goals[0]
    if isinstance(goal, Set):
        return _site_pose(spec, goal.mechanism).position_m
    # Take the first of its kind: tasks list last the objects that are already in place.
    return spec.body(next(name for name, thing in setup.things.items() if thing.prop.name == goal.kind)).pos


def _start(floor: Floor, work_m: np.ndarray, rng: np.random.Generator) -> tuple[float, float, float]:
    """Draw the robot's starting x, y and yaw, in front of the point `work_m`."""
    facing_rad = floor.facing_rad(work_m)
    back_m, aside_m = rng.uniform(*_START_BACK_M), rng.uniform(-_START_ASIDE_M, _START_ASIDE_M)
    cos, sin = np.cos(facing_rad), np.sin(facing_rad)
    x_m, y_m = floor.edge_m(work_m) + np.array([-back_m * cos - aside_m * sin, aside_m * cos - back_m * sin])
    return float(x_m), float(y_m), facing_rad + rng.uniform(-_START_TURN_RAD, _START_TURN_RAD)
