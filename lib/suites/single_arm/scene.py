"""Declare a `single_arm` task, and build the MuJoCo model of one of its cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import mujoco
import numpy as np

from lib.core.declaration import FunctionTask, TaskDecorator, format_numbers
from lib.core.errors import UsageError
from lib.sim import props
from lib.sim.extras import Extra, add_extras
from lib.sim.goals import ObjectGoal
from lib.sim.goals.placement import check_goals
from lib.sim.objects import describe_object
from lib.sim.props import Prop
from lib.sim.rig import set_grasp_physics
from lib.sim.tabletop import room
from lib.sim.tabletop.layout import Region, find_room, footprint_m, scatter, stand
from lib.sim.tabletop.turntable import Turntable
from lib.suites.single_arm.robot import ArmRobot

# Where objects' centres start: within easy reach, and in view of both exterior cameras.
OBJECT_REGION = Region((0.34, 0.66), (-0.3, 0.3))
CONTAINER_REGION = Region((0.42, 0.58), (-0.26, 0.26))

TIMESTEP_S = 0.005
_HORIZON_STEPS = 900  # as far as 180 commands of 5 steps can go


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One case of a task. Containers are fixed to the table, and everything else is free."""

    instruction: str
    objects: Mapping[str, Prop]  # by the names that the goals use; an operator never sees those
    goals: tuple[ObjectGoal, ...]
    lying: tuple[str, ...] = ()  # objects that start on their side
    riding: Mapping[str, Turntable] = field(default_factory=dict)  # objects that start on a moving turntable
    regions: Mapping[str, Region] = field(default_factory=dict)  # for objects that start somewhere special
    distractors: tuple[int, int] = (1, 3)  # the fewest and the most; those that find no room are left out
    distractor_kinds: tuple[str, ...] = tuple(props.DISTRACTORS)
    gap_m: float = 0.06  # between any two objects

    def __post_init__(self) -> None:
        check_goals(self.goals, self.objects, (*self.lying, *self.riding, *self.regions))
        if unknown := [kind for kind in self.distractor_kinds if kind not in props.DISTRACTORS]:
            raise UsageError(
                f"No distractor is called {unknown[0]!r}; there are {', '.join(props.DISTRACTORS)}."
            )

    def describe(self) -> str:
        lines = [self.instruction]
        for name, prop in self.objects.items():
            lines.append(f"{describe_object(name, prop)}; starts at {_region(self, name).describe()}")
        lines += [f"{name} starts on its side" for name in self.lying]
        for name, turntable in self.riding.items():
            lines.append(f"{name} starts on {turntable.describe()}")
        lines += [
            f"{format_numbers(self.distractors)} distractors from {', '.join(self.distractor_kinds)}",
            f"objects start {format_numbers(self.gap_m)} m apart or more",
            *(f"goal: {goal.describe()}" for goal in self.goals),
        ]
        return "\n".join(lines)


type TabletopTask = FunctionTask[Scene]


@TaskDecorator
def task(
    declare: Callable[[np.random.Generator], Scene], horizon_steps: int = _HORIZON_STEPS, version: int = 1
) -> TabletopTask:
    """Turn a function from a random generator to a Scene into a task with the function's name.

    Args:
        declare: The function. It should draw everything that varies from the generator.
        horizon_steps: The control steps after which an episode ends, at 25 a second.
        version: Raise it when you change how a goal of your own is judged, to keep old results apart.
    """
    return FunctionTask(name=declare.__name__, horizon_steps=horizon_steps, declare=declare, version=version)


@dataclass(frozen=True)
class Case:
    """One seed's scene, laid out and compiled."""

    scene: Scene
    objects: dict[str, Prop]  # the scene's objects, and also its distractors and turntables
    motors: dict[str, float]  # by actuator, the controls to set once the scene has settled
    model: mujoco.MjModel


def build(task: TabletopTask, seed: int, robot: ArmRobot, extras: Sequence[Extra] = ()) -> Case:
    """Lay out the case that a seed draws, and compile it with a robot. Any robot gets the same layout."""
    _, placing, distracting, dressing, furnishing = task.random_streams(seed, 5)
    scene = task.declaration(seed)
    objects = dict(scene.objects)
    wanted = [(_footprint_m(scene, name), _region(scene, name)) for name in objects]
    places = dict(zip(objects, scatter(wanted, scene.gap_m, placing), strict=True))

    count = distracting.integers(*scene.distractors, endpoint=True)
    for kind in distracting.permutation(scene.distractor_kinds)[:count].tolist():
        prop = props.DISTRACTORS[kind](dressing)
        if found := find_room(
            prop.half_size_m[:2], OBJECT_REGION, scene.gap_m, distracting, [*places.values()]
        ):
            objects[f"distractor/{kind}"], places[f"distractor/{kind}"] = prop, found

    spec = robot.spec()
    room.add_tabletop(spec, furnishing)
    motors = {}
    for name, place in places.items():
        foot_m = (place.x_m, place.y_m, 0.0)
        if turntable := scene.riding.get(name):
            carrier = f"turntable/{name}"
            turntable.add_to(spec, carrier, place)
            objects[carrier], motors[carrier] = turntable.prop, turntable.speed_rad_s
            foot_m = turntable.object_start_m(place)
        prop = objects[name]
        stand(spec, name, prop, foot_m, place.yaw_rad, name in scene.lying, fixed=prop.cavity is not None)
    objects |= add_extras(spec, extras)
    set_grasp_physics(spec, TIMESTEP_S)
    return Case(scene, objects, motors, spec.compile())


def _footprint_m(scene: Scene, name: str) -> tuple[float, float]:
    if name in scene.riding:
        return scene.riding[name].prop.half_size_m[:2]
    return footprint_m(scene.objects[name], name in scene.lying)


def _region(scene: Scene, name: str) -> Region:
    is_wide = scene.objects[name].cavity is not None or name in scene.riding
    return scene.regions.get(name, CONTAINER_REGION if is_wide else OBJECT_REGION)
