"""The interface through which an episode observes and moves a simulated robot and its scene."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.core.camera import Camera
from lib.core.drawing import Drawing
from lib.core.errors import UsageError, choose
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.sequence import Step, StepMotion
from lib.core.snapshot import Snapshot
from lib.core.trajectory import Trajectory

DONE = "Done."

type State = dict[str, np.ndarray]
type ObjectState = dict[str, dict[str, Any]]

# An iterator that runs one control step each time it is advanced, so the episode can act between steps.
type Motion = Iterator[None]


@dataclass(frozen=True)
class Outcome:
    """The task's result if the episode were to stop now."""

    end: str | None  # "success", or a physical ending such as "drop" or "fall"; None while it goes on
    success: bool
    score: float  # 0 to 100
    measures: Mapping[str, float] = field(default_factory=dict)  # the suite's own columns
    hold_steps_left: int = 0  # above 0 while the task is done, but has not yet stayed done for long enough


@dataclass(frozen=True)
class Path:
    """The poses of one end effector under a policy's proposal: one row per control step, in the suite's
    frame.
    """

    position_m: np.ndarray
    orientation_wxyz: np.ndarray
    gripper: np.ndarray  # 0 closed, 1 open
    changes: tuple[str, ...] = ()  # what else it does, in words, such as "step 1: grasp power -> tripod"
    is_base: bool = False  # the path is a mobile base's, and is drawn in its own colour


@dataclass(frozen=True)
class Sample:
    """The state and action at one step of an exported dataset, with a name for each number."""

    state: Mapping[str, float]  # what the robot measures of itself
    action: Mapping[str, float]  # the last commanded action, in the suite's first action space
    other_actions: Mapping[str, Sequence[float]] = field(default_factory=dict)  # the same, by action space


def rounded_bytes(values: ArrayLike, decimals: int) -> bytes:
    """Return numbers as bytes to hash, rounded so that tiny differences between processors do not matter."""
    # Constants such as 0.125 lie exactly halfway between two rounded values, so round at 0.4137, not 0.5.
    return (np.floor(np.asarray(values, float) * 10**decimals + 0.4137) + 0.0).tobytes()


class World(ABC):
    """One episode's simulation: a robot, a scene and the judge of its task.

    The suite, task and seed alone decide how it starts. It raises EpisodeError if the physics goes unstable.
    """

    instruction: str
    completion_rules: str
    hold_steps = 0  # set it where success needs a long hold, and the operator is told how long it has waited

    @abstractmethod
    def observe(self) -> dict[str, Any]:
        """Return the measurements that an operator may see, as rounded JSON values."""

    def shown_once(self) -> str:
        """Return a message that the operator sees only with this observation and must remember, or ""."""
        return ""

    def amendment(self) -> str:
        """Return what has been added to the instruction since the start, or "".

        A world that amends its instruction also gives these words in `observe`, as the field "amendment".
        """
        return ""

    def amended(self, instruction: str) -> str:
        """Return an instruction followed by any amendment, for a policy, which sees no such field."""
        return f"{instruction} {words}" if (words := self.amendment()) else instruction

    @abstractmethod
    def camera(self, name: str) -> Camera | None:
        """Return a camera's calibration at a packet's image size, or None if the operator is not given it."""

    @abstractmethod
    def render(self, camera: str, scale: int = 1) -> np.ndarray:
        """Return a camera's upright uint8 RGB image at `scale` times a packet's size, changing no state."""

    def depth(self, camera: str, scale: int = 1) -> np.ndarray:
        """Return the distance in m along the line of sight at each pixel of `render`; inf for the sky.

        An operator gets it only under `reveal="depth"`.
        """
        raise NotImplementedError

    def object_state(self) -> ObjectState:
        """Return each object's true state by label, in the suite's frame, as rounded JSON values.

        An operator gets it only under `reveal="object_state"`. The keys of a state are "position" and any of
        "orientation", "size" and "open". Neither labels nor their order may tell an object's role.
        """
        raise NotImplementedError

    @abstractmethod
    def move(self, interface: str, command: Command) -> Motion:
        """Return an iterator that runs a validated command of the named interface, step by step.

        If the command cannot be carried out, raise Refusal immediately. Nothing may change until the iterator
        is advanced, because widgets only try a command, and under `latency` the world runs on first.
        """

    def check_step(self, interface: str, step: Step, expected: Any) -> Any:
        """Raise Refusal if a step of a sequence cannot run. See `lib.core.sequence`.

        An ordinary command depends on where the robot is, so by default only the first can be checked now.
        """
        if expected is None:
            self.move(interface, step.arguments)
        return True

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        """Run one step of a sequence, which by default is an ordinary command. See `lib.core.sequence`."""
        yield from self.move(interface, step.arguments)
        return None

    def pause(self, steps: int) -> StepMotion:
        """Run the `wait` of a sequence for this many control steps."""
        yield from self.hold(steps)
        return None

    def feedback(self) -> str:
        """Return the text that tells the operator how the last motion went."""
        return DONE

    def is_still(self) -> bool:
        """Whether the robot's own sensors show it at rest. A world that sets `hold_steps` must define it."""
        return False

    @abstractmethod
    def hold(self, steps: int) -> Motion:
        """Return an iterator that keeps the last command in force for `steps` control steps."""

    @abstractmethod
    def outcome(self) -> Outcome:
        """Judge the task now. It runs after every control step, so it must be fast and change no state."""

    def final_measures(self) -> Mapping[str, float | str]:
        """Return extra table columns that are too slow to compute at every step, changing no state."""
        return {}

    def trace(self) -> Mapping[str, float]:
        """Return the values that `lib.traces` records at each step, changing no state.

        They may be hidden ones.
        """
        return {"score": (outcome := self.outcome()).score, **outcome.measures}

    def snapshot(self) -> Snapshot:
        """Return the goals, objects and hands as they truly are, for `lib.diagnose`, changing no state.

        With the default, which is empty, an episode is diagnosed only by how it ended.
        """
        return Snapshot()

    @abstractmethod
    def save(self) -> State:
        """Return a copy of the complete state, including that of the controllers and the judge."""

    def restore(self, state: State) -> None:
        """Return exactly to a state from `save`. A suite with `rewinds=False` need not implement this."""
        raise NotImplementedError

    def scene_numbers(self) -> list[bytes]:
        """Return the numbers that define the starting scene, from `rounded_bytes`. `task_id` hashes them."""
        return [rounded_bytes(array, 3) for _, array in sorted(self.save().items())]

    def cross_check(self) -> None:
        """Make every later step also be computed in a second, independent way, if the world has one.

        `lib.verify` calls it before the first step. A motion then raises EpisodeError if the two disagree.
        """
        return

    def sample(self) -> Sample:
        """Return the current state and last action for `lib.export_lerobot`, changing no state."""
        raise UsageError(f"{type(self).__name__} has no sample(), so its episodes cannot be exported.")

    def drawing(self) -> Drawing | None:
        """Return the scene as arrays that a run folder can store, or None if only its code can draw it."""
        return None

    def trajectory(self, frames: int) -> Trajectory:
        """Return the robot's path so far, with `frames` pictures taken along it, for `lib.journey`."""
        raise UsageError(
            f"{type(self).__name__} has no trajectory(), so its path cannot be drawn on a floor plan. "
            "The navigation suites have one."
        )

    def truth(self) -> Any:
        """Return the simulator's hidden state. Only scripted operators get it; no packet holds it."""
        raise NotImplementedError


class PolicyWorld(World):
    """A world that a learned policy can drive. Only suites with a `Review` need `preview` and `edit`.

    "Native actions" are the world's own low-level actions, one row for each control step.
    """

    @abstractmethod
    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        """Return the named policy inputs, drawing any sensor noise from `noise`. It changes no state."""

    def read_inputs(
        self, inputs: tuple[str, ...], known: tuple[str, ...], sensors: Mapping[str, Callable[[], Any]]
    ) -> dict[str, Any]:
        """Return the named policy inputs, each read from `sensors` or else from the camera of that name."""
        names = {typed: choose("policy input", typed, known) for typed in inputs}
        return {
            typed: sensors[name]() if name in sensors else self.render(name) for typed, name in names.items()
        }

    @abstractmethod
    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """Convert a policy's chunk to the robot's own actions, one for each control step.

        Raise EpisodeError if the chunk has the wrong shape.
        """

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        """Predict each end effector's path under native actions by kinematics alone, changing no state."""
        raise NotImplementedError

    @abstractmethod
    def follow(self, actions: np.ndarray) -> Motion:
        """Return an iterator that runs the robot's own actions, one for each control step.

        A null argument in a later command keeps their last target.
        """

    def edit(self, actions: np.ndarray, command: Command) -> Motion:
        """Return an iterator that runs the first proposed actions with the operator's correction applied."""
        raise NotImplementedError
