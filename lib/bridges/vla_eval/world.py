"""A World whose steps run in a benchmark's own simulator. It cannot rewind or reveal hidden state."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from lib.bridges.vla_eval.benchmarks import Benchmark
from lib.bridges.vla_eval.channel import ActionChannel
from lib.core.errors import EpisodeError, Refusal
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.suite import Task
from lib.core.world import Motion, Outcome, Path, PolicyWorld, State
from lib.sim.ik import Pose
from lib.sim.interfaces import DECIMALS, check_move, check_turn, rounded
from lib.sim.rotations import from_vector_rad, from_wxyz, to_wxyz, turn_between

STATE_SIZE, ACTION_SIZE = 8, 7
# Each step aims to close this share of the remaining pose error. More would overshoot.
CLOSING_SHARE = 0.5


@dataclass(frozen=True, kw_only=True)
class RemoteTask(Task):
    """A task that a benchmark runs, with the channel that carries its episode's messages."""

    benchmark: Benchmark
    instruction: str = ""  # replaces the one in the benchmark's observations
    channel: ActionChannel = field(default_factory=ActionChannel, repr=False)
    proven: bool = False

    runs_elsewhere = True

    def describe(self, seed: int) -> str:
        return repr(self.benchmark)


class RemoteWorld(PolicyWorld):
    """A World for one episode of an external benchmark.

    A native action is [offset in m, rotation vector in rad, gripper].

    The offset and the rotation are relative to the measured pose.
    """

    completion_rules = "The benchmark says so; the episode then ends by itself."

    def __init__(self, task: RemoteTask, seed: int) -> None:
        benchmark = self._benchmark = task.benchmark
        self._channel = task.channel
        self._full_offset = np.repeat([benchmark.full_offset_m, benchmark.full_offset_rad], 3)
        self._steps = 0
        self._wxyz = np.array(benchmark.fingers_down_wxyz, float)
        if (first := self._channel.receive()) is None:
            raise EpisodeError("the benchmark ended the episode before its first observation")
        self._read(first)
        self.instruction = task.instruction or first.get("task_description", "")
        if not (self.instruction and isinstance(self.instruction, str)):
            raise EpisodeError("the benchmark's observation has no task_description")
        self._target, self._commanded_opening = self._pose, 1.0

    def observe(self) -> dict[str, Any]:
        return {
            "position": rounded(self._pose.position_m),
            "orientation": rounded(to_wxyz(self._pose.rotation)),
            "gripper": round(self._opening, DECIMALS),
            "commanded_gripper": self._commanded_opening,
        }

    def camera(self, name: str) -> None:
        return None

    def render(self, camera: str, scale: int = 1) -> np.ndarray:
        frame = self._frames[camera]
        width_px, height_px = self._benchmark.image_size_px
        image = Image.fromarray(frame[:, ::-1] if self._benchmark.mirrored else frame)
        return np.array(ImageOps.pad(image, (scale * width_px, scale * height_px)))

    def move(self, interface: str, command: Command) -> Motion:
        position_m, rotation = self._target.position_m, self._target.rotation
        if command["position"] is not None:
            position_m = np.array(command["position"])
            check_move(
                "the distance from the measured position to the target", position_m - self._pose.position_m
            )
        if command["orientation"] is not None:
            rotation = from_wxyz(command["orientation"])
            check_turn(
                "the turn from the measured orientation to the target",
                turn_between(self._pose.rotation, rotation),
            )
        return self._servo(Pose(position_m, rotation), command["gripper"], command["steps"])

    def edit(self, actions: np.ndarray, command: Command) -> Motion:
        shift_m, turn_rad = (np.array(command[name] or (0, 0, 0), float) for name in ("shift", "turn"))
        check_move("the shift", shift_m)
        check_turn("the turn", turn_rad)
        if (steps := command["steps"]) > len(actions):
            raise Refusal(f"the proposal has only {len(actions)} steps")
        end = self._poses(actions[:steps])[-1]
        target = Pose(end.position_m + shift_m, from_vector_rad(turn_rad) @ end.rotation)
        opening = actions[steps - 1, -1] if command["gripper"] is None else command["gripper"]
        return self._servo(target, opening, steps)

    def hold(self, steps: int) -> Motion:
        return self._servo(self._target, None, steps)

    def follow(self, actions: np.ndarray) -> Motion:
        for action in actions:
            self._step(action[:-1], action[-1])
            self._target = self._pose
            yield

    def outcome(self) -> Outcome:
        measures = {"benchmark_steps": self._steps}
        if self._channel.result is None:
            return Outcome(None, False, 0.0, measures)
        metrics = self._channel.result.get("metrics")
        success = metrics.get("success") if isinstance(metrics, Mapping) else None
        if success not in (True, False):
            raise EpisodeError("the benchmark's result has no metrics.success")
        return Outcome(
            "success" if success else "out_of_steps", bool(success), 100.0 * bool(success), measures
        )

    def save(self) -> State:
        """Return the measured state and a hash of the images, so that different layouts can be told apart."""
        frames = hashlib.sha256(b"".join(frame.tobytes() for frame in self._frames.values()))
        return {"state": self._state.copy(), "frames_sha256": np.frombuffer(frames.digest(), np.uint8)}

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        sensed = {
            "state": self._state.copy(),
            "end_effector": np.concatenate([self._pose.position_m, to_wxyz(self._pose.rotation)]),
            "gripper": np.array([self._opening]),
        }
        return {name: sensed[name] if name in sensed else self.render(name) for name in inputs}

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        if chunk.shape[1] != ACTION_SIZE:
            raise EpisodeError(
                f"A chunk has rows of an offset, a turn and the gripper; got the shape {chunk.shape}."
            )
        # An offset sets a speed, so at another rate each one is simply held for its period.
        rows_a_step = spec.rate_hz / self._benchmark.control_hz
        rows = (rows_a_step * (np.arange(max(1, round(len(chunk) / rows_a_step))) + 0.5)).astype(int)
        actions = chunk[np.minimum(rows, len(chunk) - 1)].astype(float)
        offsets = np.clip(actions[:, :-1], -self._full_offset, self._full_offset)
        return np.column_stack([offsets, actions[:, -1] >= 0.5])

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        poses = self._poses(actions)
        position_m = np.array([pose.position_m for pose in poses])
        orientation_wxyz = np.array([to_wxyz(pose.rotation) for pose in poses])
        return {"arm": Path(position_m, orientation_wxyz, actions[:, -1].copy())}

    def _poses(self, actions: np.ndarray) -> list[Pose]:
        """Estimate the pose after each action. The benchmark's real dynamics are not available here."""
        poses = [self._pose]
        for offset in self._benchmark.tracking * actions[:, :-1]:
            last = poses[-1]
            poses.append(Pose(last.position_m + offset[:3], from_vector_rad(offset[3:]) @ last.rotation))
        return poses[1:]

    def _servo(self, target: Pose, opening: float | None, steps: int) -> Motion:
        self._target = target
        gain = max(1.0, CLOSING_SHARE / self._benchmark.tracking)
        for _ in range(steps):
            pose = self._pose
            error = np.append(
                target.position_m - pose.position_m, turn_between(pose.rotation, target.rotation)
            )
            # Scaled as a whole, since clipping each axis would bend the path.
            offset = gain * error / max(1.0, np.abs(gain * error / self._full_offset).max())
            self._step(offset, self._commanded_opening if opening is None else opening)
            yield

    def _step(self, offset: np.ndarray, opening: float) -> None:
        self._commanded_opening = float(opening >= 0.5)
        action = np.append(offset / self._full_offset, 1 - 2 * self._commanded_opening)
        self._channel.send(action.astype(np.float32))
        self._steps += 1
        if (observation := self._channel.receive()) is not None:
            self._read(observation)

    def _read(self, observation: Mapping[str, Any]) -> None:
        benchmark, images = self._benchmark, observation.get("images") or {}
        self._state = state = np.array(observation.get(benchmark.state_key, ()), float)
        if state.shape != (STATE_SIZE,) or not np.isfinite(state).all():
            raise EpisodeError(
                f"the benchmark must send {STATE_SIZE} finite numbers as {benchmark.state_key!r}; "
                f"its observation has {', '.join(observation)}"
            )
        self._frames = {name: np.asarray(images.get(name)) for name in benchmark.cameras}
        for name, frame in self._frames.items():
            if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
                raise EpisodeError(f"the benchmark must send {name!r} as uint8 RGB; it sends {list(images)}")
        self._wxyz, state[3:6] = _continued(state[3:6], self._wxyz)
        self._pose = Pose(state[:3], from_vector_rad(state[3:6]) @ from_wxyz(benchmark.fingers_down_wxyz).T)
        self._opening = float(np.clip((state[6] - state[7]) / benchmark.open_gap_m, 0, 1))


def _continued(vector_rad: np.ndarray, last_wxyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a rotation as the quaternion nearest to the last one, and as that quaternion's rotation vector.

    With the fingers down the angle is near pi, where vla-eval's vector jumps from +3.14 to -3.14. That of
    openpi's example, on which its policies were trained, goes on smoothly past pi.
    """
    wxyz = to_wxyz(from_vector_rad(vector_rad))
    wxyz = wxyz if wxyz @ last_wxyz >= 0 else -wxyz
    sine = np.linalg.norm(wxyz[1:])
    return wxyz, wxyz[1:] * 2 * np.arctan2(sine, wxyz[0]) / max(sine, 1e-12)
