"""The learned policy: one network for each task, and the features that the networks read."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lib.core.errors import EpisodeError
from lib.core.policy import PolicySpec
from lib.policies.actor import Actor
from lib.policies.weights_file import WEIGHTS_DIR
from lib.suites.in_hand.control import ACTION_SPACE
from lib.suites.in_hand.kinematics import fingers_at, surface
from lib.suites.in_hand.poses import Pose, long_axis, rotated, turn_rad
from lib.suites.in_hand.robot import CONTROL_HZ, TIP_RADIUS_M
from lib.suites.in_hand.tasks import InHandTask
from lib.suites.in_hand.world import STATE_INPUTS

MAX_LAG_RAD = 0.5  # a larger error calls for the same action
CYCLE_STEPS = 32  # in which each finger takes one step round the object
_PEAKS = np.arange(0, CYCLE_STEPS, 4)
_NEAR_M, _NEAR_RAD = 0.007, 0.15
_ACROSS = np.array([1.0, 0.0, 0.0])


NAME = "in_hand"
WEIGHTS = WEIGHTS_DIR / f"{NAME}.npz"


@dataclass(frozen=True)
class Situation:
    """What a network decides from. Arrays may have any leading axes, for training in batches."""

    joints_rad: np.ndarray
    targets_rad: np.ndarray
    held: Pose
    velocity: np.ndarray  # the object's: linear and then angular, in the world frame
    target: Pose
    step: np.ndarray  # how many control steps have passed


def features(task: InHandTask, now: Situation, repeat: int) -> np.ndarray:
    """Return the network's input. `repeat` is the number of control steps for which the action is held."""
    held, error_m = now.held, now.target.position_m - now.held.position_m
    error_rad = turn_rad(held.wxyz, now.target.wxyz) * task.judges_orientation
    # Only a box's rotation changes its contacts, and a box is symmetric under half a turn.
    across = rotated(held.wxyz, _ACROSS) * (task.solid.shape == "box")
    twice = np.square(across[..., :1] + 1j * across[..., 1:2])
    tips_m = fingers_at(now.joints_rad).tips_m
    distances_m, normals = surface(task.solid, held, tips_m)
    arms_m = tips_m - held.position_m[..., None, :]
    # A clock paces the fingers' gait: each of these inputs peaks at its own moment of the cycle.
    from_peak = (now.step[..., None] - _PEAKS + CYCLE_STEPS / 2) % CYCLE_STEPS - CYCLE_STEPS / 2
    parts = (
        now.joints_rad,
        now.targets_rad - now.joints_rad,
        held.position_m * 100,
        error_m * 100,
        np.tanh(error_m / _NEAR_M),
        long_axis(held.wxyz),
        *(part for harmonic in (twice, twice**2) for part in (harmonic.real, harmonic.imag)),
        now.velocity * (10, 10, 10, 1, 1, 1),
        error_rad.clip(-2 * MAX_LAG_RAD, 2 * MAX_LAG_RAD),
        np.tanh(error_rad / _NEAR_RAD),
        (100 * arms_m).reshape(*error_m.shape[:-1], -1),
        normals.reshape(*error_m.shape[:-1], -1),
        np.tanh((distances_m - TIP_RADIUS_M) / _NEAR_M),
        np.maximum(1 - np.abs(from_peak) / _PEAKS[1], 0) * bool(task.spin_rad_s),
        np.full_like(twice.real, repeat),
    )
    return np.concatenate(parts, axis=-1)


class InHandPolicy:
    """Runs the network of the current task at every control step. It is stateless and deterministic."""

    thread_safe = True

    def __init__(self, actors: Mapping[str, Actor], name: str = NAME) -> None:
        self._arrays = {
            key: array for task, actor in actors.items() for key, array in actor.arrays(f"{task}/").items()
        }
        # Round the weights as a file does, so that the policy acts the same after it is saved and loaded.
        self.actors = {task: Actor.from_arrays(self._arrays, f"{task}/") for task in actors}
        digest = hashlib.sha256()
        for key in sorted(self._arrays):
            digest.update(key.encode() + self._arrays[key].tobytes())
        self.spec = PolicySpec(name, digest.hexdigest()[:12], STATE_INPUTS, ACTION_SPACE, CONTROL_HZ, 1)

    def for_episode(self, seed: int) -> "InHandPolicy":
        return self

    def propose(self, observation: Mapping[str, Any], instruction: str) -> np.ndarray:
        return self.increments(observation, repeat=1)[None]

    def increments(self, inputs: Mapping[str, Any], repeat: int) -> np.ndarray:
        """Return the joint increments, from -1 to 1, to hold for `repeat` control steps."""
        task = inputs["task"]
        if (actor := self.actors.get(task.network or task.name)) is None:
            raise EpisodeError(
                f"No network is trained for {task.network or task.name}. Train one, or set the task's "
                f"`network` to one of {', '.join(self.actors)}."
            )
        held, target = (Pose(*np.split(inputs[name], [3])) for name in ("object_pose", "target_pose"))
        joints_rad, targets_rad = inputs["joints"], inputs["commanded_joints"]
        now = Situation(
            joints_rad, targets_rad, held, inputs["object_velocity"], target, np.array(inputs["step"])
        )
        observed = features(task, now, repeat)
        if observed.shape != actor.mean.shape:
            raise EpisodeError("These weights were trained on other features. Run train_in_hand.ipynb again.")
        return actor.act(observed)

    def save(self, path: str | Path) -> None:
        """Write every network's weights to one .npz file."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        arrays: dict[str, Any] = self._arrays
        with Path(path).open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> "InHandPolicy":
        """Read a policy written by `save`, and name it after the file."""
        with np.load(path, allow_pickle=False) as file:
            tasks = dict.fromkeys(name.partition("/")[0] for name in file.files)
            return cls({task: Actor.from_arrays(file, f"{task}/") for task in tasks}, Path(path).stem)


@functools.cache
def shipped() -> InHandPolicy:
    """Return the policy whose weights come with the package."""
    return InHandPolicy.load(WEIGHTS)
