"""Declare a `challenge` task, and build the MuJoCo model of one of its cases."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.core.declaration import FunctionTask, TaskDecorator, format_numbers
from lib.sim.extras import Extra, add_extras
from lib.sim.goals import ObjectGoal
from lib.sim.goals.placement import check_goals
from lib.sim.interfaces import MAX_STEPS
from lib.sim.objects import describe_object
from lib.sim.props import Prop
from lib.sim.props.puzzles import Weighted
from lib.sim.rig import set_grasp_physics
from lib.sim.solids import Vector
from lib.sim.tabletop import room
from lib.sim.tabletop.layout import Footprint, Region, scatter
from lib.sim.tabletop.turntable import Turntable
from lib.suites.challenge.goals import Forbidden
from lib.suites.challenge.secrets import Secret
from lib.suites.single_arm.robot import ArmRobot
from lib.suites.single_arm.scene import TIMESTEP_S

TURNTABLE = "turntable"  # the name of a scene's turntable, and of its motor


@dataclass(frozen=True)
class Placed:
    """An object and where it starts. `foot_z_m` is the height of its underside."""

    prop: Prop
    x_m: float
    y_m: float
    yaw_rad: float = 0.0
    foot_z_m: float = 0.0
    fixed: bool = False

    @property
    def centre_m(self) -> Vector:
        return self.x_m, self.y_m, self.foot_z_m + self.prop.half_size_m[2]

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.prop.half_size_m[:2], self.x_m, self.y_m, self.yaw_rad)

    def carrying(self, prop: Prop, turn_rad: float = 0.0) -> "Placed":
        """Return a free object that starts on the middle of this one's top, turned by `turn_rad` from it."""
        top_z_m = self.foot_z_m + 2 * self.prop.half_size_m[2]
        return Placed(prop, self.x_m, self.y_m, self.yaw_rad + turn_rad, top_z_m)

    def describe(self, name: str) -> str:
        text = f"{describe_object(name, self.prop)}; {'is fixed' if self.fixed else 'starts'} at "
        text += f"{format_numbers(self.centre_m)} m with a yaw of {format_numbers(self.yaw_rad)} rad"
        if isinstance(self.prop, Weighted):
            text += f"; its centre of mass is {format_numbers(self.prop.centre_of_mass_x_m)} m along it"
        return text


@dataclass(frozen=True)
class Amendment:
    """A change of instruction, given as soon as the first `after_goals` of a scene's goals are met."""

    after_goals: int
    words: str
    goals: tuple[ObjectGoal, ...]  # these replace the scene's


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One case of a task."""

    instruction: str
    objects: Mapping[str, Placed]  # by the names that the goals use; an operator never sees those
    goals: tuple[ObjectGoal, ...]
    tools: tuple[str, ...] = ()  # objects that must be handled, though no unmet goal asks for it
    lanes: tuple[Footprint, ...] = ()  # parts of the table that added distractors must leave free
    forbidden: Forbidden | None = None
    secret: Secret | None = None
    amendment: Amendment | None = None
    turntable: Turntable | None = None  # the motor and platter of the object named TURNTABLE

    def __post_init__(self) -> None:
        check_goals(self.every_goal, self.props, self.tools)

    @property
    def props(self) -> dict[str, Prop]:
        return {name: placed.prop for name, placed in self.objects.items()}

    @property
    def every_goal(self) -> tuple[ObjectGoal, ...]:
        """The goals from before and after any amendment."""
        return self.goals + (self.amendment.goals if self.amendment else ())

    def describe(self) -> str:
        lines = [self.instruction, *(placed.describe(name) for name, placed in self.objects.items())]
        lines += [f"goal: {goal.describe()}" for goal in self.goals]
        for label, part in (("forbidden", self.forbidden), ("secret", self.secret), ("on", self.turntable)):
            lines += [f"{label}: {part.describe()}"] if part else []
        if amendment := self.amendment:
            lines.append(f"after {amendment.after_goals} goals: {amendment.words}")
            lines += [f"amended goal: {goal.describe()}" for goal in amendment.goals]
        return "\n".join(lines)


type ChallengeTask = FunctionTask[Scene]


@TaskDecorator
def task(
    declare: Callable[[np.random.Generator], Scene],
    group: str = "",
    horizon_steps: int = 1500,
    version: int = 1,
) -> ChallengeTask:
    """Turn a function from a random generator to a Scene into a task with the function's name.

    Args:
        declare: The function. It should draw everything that varies from the generator.
        group: What the task tests. Tables report by it.
        horizon_steps: The control steps after which an episode ends, at 25 a second. The operator gets as
            many decisions as single moves need to fill them.
        version: Raise it when you change how a goal of your own is judged, to keep old results apart.
    """
    return FunctionTask(
        name=declare.__name__,
        group=group,
        horizon_steps=horizon_steps,
        max_decisions=horizon_steps // MAX_STEPS,
        declare=declare,
        version=version,
    )


def scattered(
    rng: np.random.Generator,
    props: Mapping[str, Prop],
    region: Region,
    beside: Iterable[Placed] = (),
    gap_m: float = 0.06,
) -> dict[str, Placed]:
    """Give each prop a random place in a region, at least `gap_m` from the others and from those `beside`."""
    wanted = [(prop.half_size_m[:2], region) for prop in props.values()]
    places = scatter(wanted, gap_m, rng, [placed.footprint for placed in beside])
    return {
        name: Placed(prop, place.x_m, place.y_m, place.yaw_rad)
        for (name, prop), place in zip(props.items(), places, strict=True)
    }


def build(
    scene: Scene, robot: ArmRobot, furnishing: np.random.Generator, extras: Iterable[Extra]
) -> mujoco.MjModel:
    """Compile a scene with a robot. `furnishing` chooses the colours of the room."""
    spec = robot.spec()
    room.add_tabletop(spec, furnishing)
    for name, placed in scene.objects.items():
        if scene.turntable and name == TURNTABLE:
            scene.turntable.add_to(spec, name, placed.footprint)
        else:
            placed.prop.add_to(spec, name, placed.centre_m, placed.yaw_rad, placed.fixed)
    if scene.secret:
        scene.secret.add_to(spec)
    add_extras(spec, extras)
    set_grasp_physics(spec, TIMESTEP_S)
    return spec.compile()
