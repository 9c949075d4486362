"""`HumanoidTask`, and the builder to which a task adds its scene."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lib.core.suite import Task
from lib.sim import solids, textures
from lib.sim.g1 import g1_spec
from lib.sim.g1.ground import GROUND_GROUP
from lib.sim.g1.reach import WAIST_M
from lib.sim.g1.stance import Stance, settled_stance
from lib.sim.rotations import from_vector_rad, to_wxyz
from lib.sim.surroundings import Lighting, add_floor, add_sky
from lib.suites.humanoid.facts import Facts

type Rgba = tuple[float, float, float, float]

WOOD, DARK_WOOD, CARDBOARD = (0.76, 0.6, 0.4, 1), (0.45, 0.31, 0.2, 1), (0.72, 0.54, 0.32, 1)
WHITE, STEEL, BLACK = (0.9, 0.9, 0.88, 1), (0.6, 0.62, 0.66, 1), (0.14, 0.14, 0.16, 1)
RED, BLUE, YELLOW = (0.82, 0.2, 0.16, 1), (0.2, 0.4, 0.8, 1), (0.93, 0.76, 0.18, 1)
STONE = (0.72, 0.68, 0.6, 1)
GLASS = (0.6, 0.75, 0.88, 0.13)  # for anything that would otherwise hide the robot from a camera
X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
ORIGIN = (0, 0, 0)

_GOAL = (0.1, 0.85, 0.3, 0.55)


@dataclass(frozen=True)
class Part:
    """A rigid body to which shapes are added, in its own frame.

    Extra keywords are MuJoCo's geom attributes.
    """

    body: mujoco.MjsBody
    group: int = 0  # of its solid shapes

    def box(self, centre_m: ArrayLike, half_m: ArrayLike, rgba: Rgba, **more: object) -> Self:
        return self._add(solids.box(half_m, centre_m), rgba, **more)

    def rod(self, start_m: ArrayLike, end_m: ArrayLike, radius_m: float, rgba: Rgba, **more: object) -> Self:
        return self._add(solids.rod(start_m, end_m, radius_m), rgba, **more)

    def ball(self, centre_m: ArrayLike, radius_m: float, rgba: Rgba, **more: object) -> Self:
        return self._add(solids.sphere(radius_m, centre_m), rgba, **more)

    def point(self, name: str, position_m: ArrayLike) -> Self:
        """Name a point on the part, for `Facts.at`."""
        self.body.add_site(name=name, pos=position_m)
        return self

    def _add(self, solid: solids.Solid, rgba: Rgba, **more: object) -> Self:
        group = self.group if more.get("contype", 1) else 0
        solid.add_to(self.body, rgba=rgba, castshadow=rgba[3] == 1, group=group, **more)
        return self


UNTOUCHABLE = {"contype": 0, "conaffinity": 0, "density": 0}


def turned(vector_rad: ArrayLike) -> np.ndarray:
    """Return the quaternion of a rotation vector."""
    return to_wxyz(from_vector_rad(vector_rad))


@dataclass
class SceneBuilder:
    """What a task's `stage` function adds to.

    It starts as a flat floor with the robot at the origin, facing +x.
    """

    spec: mujoco.MjSpec
    rng: np.random.Generator
    geometry: str = "open floor"  # describes the fixed parts of the scene to the operator
    start_m: tuple[float, float, float] = ORIGIN  # the point of the ground on which the robot starts
    start_yaw_rad: float = 0.0
    stance: Stance = field(default_factory=settled_stance)
    view_m: tuple[float, float, float] = (-1.1, -2.3, 0.9)  # the outside camera's offset from `aim_m`
    aim_m: tuple[float, float, float] = (0.25, 0, 0.02)  # the point that it looks at, from the pelvis
    things: list[str] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)
    goals: list[str] = field(default_factory=list)
    thrown_m_s: dict[str, np.ndarray] = field(default_factory=dict)

    def fixture(self, name: str, position_m: ArrayLike = ORIGIN) -> Part:
        """Add a body that cannot move."""
        return Part(self.spec.worldbody.add_body(name=name, pos=position_m))

    def ground(self, name: str, position_m: ArrayLike = ORIGIN) -> Part:
        """Add a fixture to walk on, such as stairs. The controller's elevation map holds only these."""
        return replace(self.fixture(name, position_m), group=GROUND_GROUP)

    def thing(self, name: str, position_m: ArrayLike, wxyz: ArrayLike = (1, 0, 0, 0)) -> Part:
        """Add a loose object. The operator is told its pose."""
        part = self.fixture(name, position_m)
        part.body.quat = wxyz
        part.body.add_freejoint(name=name)
        self.things.append(name)
        return part

    def jointed(
        self,
        name: str,
        position_m: ArrayLike,
        axis: ArrayLike,
        limits: tuple[float, float],
        *,
        slides: bool = False,
        on: Part | None = None,
        damping: float = 0.0,
        stiffness: float = 0.0,
    ) -> Part:
        """Add a part that turns about its origin, or `slides`. The operator is told its joint's position."""
        body = (on.body if on else self.spec.worldbody).add_body(name=name, pos=position_m)
        kind = mujoco.mjtJoint.mjJNT_SLIDE if slides else mujoco.mjtJoint.mjJNT_HINGE
        body.add_joint(name=name, type=kind, axis=axis, range=limits, damping=damping, stiffness=stiffness)
        self.joints.append(name)
        return Part(body)

    def goal(self, name: str, position_m: ArrayLike, radius_m: float = 0.05) -> None:
        """Add a goal position. The operator is told it, and sees it as a green ball."""
        self.fixture(name, position_m).ball(ORIGIN, radius_m, _GOAL, **UNTOUCHABLE)
        self.goals.append(name)


type Ending = Callable[[Facts], str | None]


@dataclass(frozen=True, kw_only=True)
class HumanoidTask(Task):
    """A task that pays a reward at each step, and succeeds if their sum reaches `threshold`."""

    instruction: str = field(repr=False)
    pays: str = field(repr=False)  # the reward and the endings, in words for the operator
    threshold: float  # the return that counts as success
    reward: Callable[[Facts], float] = field(repr=False)  # for one step; may advance `Facts.stage`
    stage: Callable[[SceneBuilder], None] = field(default=lambda scene: None, repr=False)
    endings: tuple[Ending, ...] = field(default=(), repr=False)
    horizon_steps: int = 1000

    def describe(self, seed: int) -> str:
        """Return the task's instruction, reward and success threshold as text.

        The scene is left out, because `stage` needs the robot's model to build it.
        """
        return f"{self.instruction}\ngoal: a return of {self.threshold:g}, where each step pays: {self.pays}"


TIMESTEP_S = 0.002
_POINTS_M = {"head": (0, 0, 0.5), "chest": (-0.042, 0, 0.152)}  # from the pelvis, as in HumanoidBench's G1


def build(task: HumanoidTask, rng: np.random.Generator) -> SceneBuilder:
    """Return the scene of a task: the robot, floor, sky and light, and what the task's `stage` adds."""
    spec = g1_spec(hands=True)
    spec.option.timestep = TIMESTEP_S
    # An implicit integrator applies the servos' damping inside the step, which a torque replay would miss.
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    for name, position_m in _POINTS_M.items():
        spec.body("torso_link").add_site(name=name, pos=position_m - WAIST_M)
    _add_outdoors(spec)
    scene = SceneBuilder(spec, rng)
    task.stage(scene)
    return scene


def _add_outdoors(spec: mujoco.MjSpec) -> None:
    tiles = textures.add_material(spec, "floor", textures.tile((0.47, 0.52, 0.56)), gloss=0)
    tiles.texuniform, tiles.texrepeat = True, (2, 2)  # a tile a metre
    add_floor(spec.worldbody, (0, 0, 4), name="")
    add_sky(spec, (0.5, 0.66, 0.86), (0.95, 0.95, 0.95), name="sky")
    Lighting(
        position_m=(-1, -0.8, 4),
        direction=(0.25, 0.2, -1),
        colour=(0.42, 0.42, 0.4),
        ambient=0.4,
        headlight_specular=0,
        visible_range_m=(0.03, 40.0),
        shadow_reach_m=3.5,
    ).add_to(spec, follows=spec.body("pelvis"))
