"""Suites and tasks. A suite is a robot with its tasks, cameras and command interfaces."""

import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from lib.core.convention import Convention
from lib.core.errors import UsageError, choose
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.core.perturbation import NO_PERTURBATION, Axis
from lib.core.policy import Policy
from lib.core.sequence import Sequences
from lib.core.world import World

# Shipped policies are trained on seeds from here up, and studies on seeds below.
FIRST_TRAINING_SEED = 1_000_000

# The `metadata` of a task's field whose function only draws the declaration. The task's identity then comes
# from what the function returns, so its code can be refactored freely.
LAYS_OUT_SCENE = {"lays_out_scene": True}

# A scripted operator. It gets the hidden state, `World.truth()`, with each packet, and keeps no memory.
type Script = Callable[[Any, Packet], Call]


@runtime_checkable
class Declaration(Protocol):
    """One case of a task as plain data, from which a world is built: its instruction, objects and goals."""

    def describe(self) -> str:
        """Return the case in words and rounded numbers, with no class or field names.

        The text is part of the task's identity, so rewording it separates new results from stored ones.
        """


@dataclass(frozen=True, kw_only=True)
class Task:
    """A named task with a time limit. Each seed gives one case. Subclasses add what their world needs."""

    name: str
    horizon_steps: int
    version: int = field(default=1, repr=False)  # raise it when this task's judge changes
    proven: bool = True  # the reference script solves it, and the idle baseline does not
    group: str = field(default="", repr=False)  # a column of the table, where a suite reports by group
    max_decisions: int | None = field(default=None, repr=False)  # overrides the suite's limit

    runs_elsewhere: ClassVar[bool] = False  # true if another program builds its worlds, as a benchmark does

    def random_streams(self, seed: int, count: int) -> list[np.random.Generator]:
        """Return `count` independent generators that depend only on the task's name and the seed.

        A world uses one for each purpose, so that changing how things look does not move them. The first
        draws the declaration. Asking for more streams leaves the earlier ones as they were.
        """
        streams = np.random.SeedSequence([zlib.crc32(self.stream_name.encode()), seed]).spawn(count)
        return [np.random.default_rng(stream) for stream in streams]

    @property
    def stream_name(self) -> str:
        """The name that seeds the random streams. Tasks that share it draw the same numbers."""
        return self.name

    def check_seed(self, seed: int) -> None:
        """Raise UsageError if this seed has no case. It is asked before a run begins."""

    def declaration(self, seed: int) -> Declaration | None:
        """Return the case that a seed draws, or None if the task is defined only by its world."""
        return None

    def describe(self, seed: int) -> str:
        """Return the case that a seed draws as text, without building a world. It is "" if there is none."""
        case = self.declaration(seed)
        return "" if case is None else case.describe()


@dataclass(frozen=True, kw_only=True)
class Review:
    """What an operator may do in the Hybrid condition, where it reviews a policy's proposed actions."""

    max_accept_steps: int
    edit: Interface | None = None
    rewrite: bool = False
    advice: str = ""  # for the prompt: what a reviewer should know of this suite's proposals
    falls_back: bool = False  # the policy finishes alone once the decisions or the tokens are spent
    # Categories of reason for taking over. `act` and `edit` must name one of these, or "other".
    takeover_kinds: tuple[str, ...] = ()


class Robot(Protocol):
    """A robot as data. Each suite that takes other robots has its own class of them; see docs/robots.md."""

    @property
    def name(self) -> str:
        """The robot's name, as tables and the `robot` keyword give it."""

    def digest(self) -> str:
        """Return a short hash that changes whenever the robot does. Raises UsageError if it cannot work."""


@dataclass(frozen=True, kw_only=True)
class RobotOptions:
    """The robots that can do a suite's tasks."""

    shipped: tuple[Robot, ...]  # the first is the suite's own
    install: Callable[["Suite", Any], "Suite"]  # returns the suite with a robot's world, prompt and tools


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A robot with its tasks, its cameras, what an operator may observe and how it may command the robot."""

    name: str
    version: int = 1  # raise it when a judge or controller that all its tasks share changes
    tasks: dict[str, Task]
    make_world: Callable[[Any, int], World]  # (task, seed)
    control_hz: float
    description: str  # for the prompt: the robot, the frame of reference, what an operator should know
    fields: Mapping[str, str]  # all that `World.observe` may hold, with each one's meaning
    # Whether "proprioception" and "geometry" can be withheld, and the fields that each then takes away. The
    # words that go with them are marked in the texts: see `lib.episode.view`.
    withholdable: Mapping[str, Collection[str]] = field(default_factory=dict)
    cameras: tuple[str, ...]
    calibrated: bool = True  # false if `World.camera` gives no calibration; the prompt then mentions none
    renders_finer: bool = True  # false if `World.render` at a larger scale only enlarges the same pixels
    image_size_px: tuple[int, int] = (480, 270)  # width and height in a packet
    conditions: tuple[str, ...]
    interfaces: Mapping[str, tuple[Interface, ...]]  # by condition; the first is the default
    # Scripted operators of a user's own suite. Those of the shipped suites are in `lib.experts`.
    reference: Script | None = None
    scripts: Mapping[str, Script] = field(default_factory=dict)  # others besides the reference, by name
    # The steps of `moves="sequence"`, by interface. One that is left out takes a list of its own commands.
    sequences: Mapping[str, Sequences] = field(default_factory=dict)
    review: Review | None = None
    policies: Mapping[str, Callable[[], Policy]] = field(default_factory=dict)  # the first is the default
    # Message formats of policy servers, by name. The first is the default.
    conventions: Mapping[str, Convention] = field(default_factory=dict)
    action_spaces: tuple[str, ...] = ()  # the action spaces that `PolicyWorld.adapt` accepts
    policy_inputs: tuple[str, ...] = ()  # the inputs that `PolicyWorld.sense` can give
    # Policy inputs that an operator cannot see; tables flag their use.
    privileged_inputs: tuple[str, ...] = ()
    max_decisions: int | None = None  # the limit on decisions in an episode, if the suite sets one
    # Returns the low-level controller's name, if it can be swapped.
    controller: Callable[[], str] | None = None
    rewinds: bool = True  # its worlds implement `World.restore`
    # Set this if the operator must decide when to stop. The `finish` tool then sends this command to
    # `World.move`, instead of asking the judge whether the task is complete.
    finish: Interface | None = None
    wording: Mapping[str, str] = field(default_factory=dict)  # its own text for the prompt's placeholders
    robots: RobotOptions | None = None  # None if only its own robot can do its tasks
    robot: str = ""  # set by `with_robot`: the name of the robot in place of its own
    robot_version: str = ""  # set by `with_robot`: that robot's hash
    axes: tuple[Axis, ...] = ()  # its own axes of perturbation; one of a shipped axis's name replaces that
    perturbation: str = NO_PERTURBATION  # set by `lib.perturbed`: an axis and a level, such as "camera:2"
    perturbation_version: str = ""  # set by `lib.perturbed`: that axis's version
    original: "Suite | None" = None  # set by both: the suite with its own robot and no perturbation

    def with_robot(self, robot: "str | Robot") -> "Suite":
        """Return the suite with the same tasks and another robot: a shipped one by name, or your own.

        The suite's shipped policies and policy-server conventions are for its own robot, so they are left
        out. Raises UsageError if the suite cannot take this robot.
        """
        if self.perturbation != NO_PERTURBATION:
            raise UsageError("Choose a suite's robot first, and then its perturbation.")
        if self.original:
            return self.original.with_robot(robot)
        if self.robots is None:
            raise UsageError(f"The suite {self.name!r} takes no robot but its own, so leave out `robot`.")
        own, shipped = self.robots.shipped[0], {each.name: each for each in self.robots.shipped}
        if isinstance(robot, str):
            robot = shipped[choose("robot", robot, shipped)]
        if not isinstance(robot, type(own)):
            raise UsageError(
                f"For {self.name}, robot must be one of {', '.join(shipped)}, or an instance of "
                f"{type(own).__name__}. Got {type(robot).__name__}."
            )
        if not (robot.name.isidentifier() and robot.name.islower()):
            raise UsageError(f"Name the robot {robot.name!r} with lower-case letters, digits and _ only.")
        namesake = shipped.get(robot.name, robot)
        if namesake is not robot and namesake.digest() != robot.digest():
            raise UsageError(f"Your robot differs from the shipped {robot.name!r}, so give it another name.")
        if namesake is own:
            return self
        named = replace(self, robot=robot.name, robot_version=robot.digest(), original=self)
        return self.robots.install(replace(named, policies={}, conventions={}), robot)
