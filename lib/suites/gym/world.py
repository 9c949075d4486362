"""Worlds that wrap a Gymnasium environment, which does its own resetting, stepping and judging."""

import importlib.util
import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import mujoco
import numpy as np
from PIL import Image, ImageDraw

from lib.core.camera import Camera
from lib.core.errors import Refusal, UsageError, choose
from lib.core.interface import Command
from lib.core.suite import Task
from lib.core.world import Motion, Outcome, State, World
from lib.sim import render
from lib.sim.physics import Physics
from lib.sim.rotations import length
from lib.sim.world import SimWorld

if importlib.util.find_spec("gymnasium") is None:
    raise UsageError("Gymnasium is not installed. Run `pip install -e '.[gym]'` in the checkout.")

import gymnasium


@dataclass(frozen=True)
class View:
    """An upright camera to add to an environment, placed in its model's world frame.

    A view that looks straight down has +y at the top of its image.
    """

    position_m: tuple[float, float, float]
    look_at_m: tuple[float, float, float]
    fovy_rad: float = 0.8
    # a body's name; both points are then offsets from that body, and the view does not turn
    follows: str | None = None

    def __post_init__(self) -> None:
        if np.allclose(self.position_m, self.look_at_m):
            raise UsageError("A view must look at a point other than its own position.")

    def camera(self, data: mujoco.MjData, width_px: int, height_px: int) -> Camera:
        position_m = np.array(self.position_m, float)
        if self.follows:
            position_m += data.body(self.follows).xpos
        focal_px = height_px / 2 / math.tan(self.fovy_rad / 2)
        return Camera(width_px, height_px, focal_px, position_m, self._axes, moves=bool(self.follows))

    @cached_property
    def _axes(self) -> np.ndarray:
        forward = np.subtract(self.look_at_m, self.position_m)
        right = np.cross(forward, (0, 0, 1)) if forward[:2].any() else np.array([1.0, 0, 0])
        return np.array([axis / length(axis) for axis in (right, np.cross(forward, right), forward)]) + 0.0


@dataclass(frozen=True, kw_only=True)
class GymTask(Task):
    """A task in the Gymnasium environment `env_id`, with the words that an operator is told."""

    env_id: str
    instruction: str
    completion_rules: str

    def describe(self, seed: int) -> str:
        return f"{self.instruction}\nin the environment {self.env_id}\ngoal: {self.completion_rules}"


class GymWorld(World):
    """Wraps any environment whose actions are a flat Box. It has one uncalibrated camera: `env.render`.

    A subclass defines `observe` and `is_solved`. The episode ends at the first step that is solved.
    """

    cameras: ClassVar[tuple[str, ...]] = ("scene",)
    image_size_px: ClassVar[tuple[int, int]] = (480, 360)

    def __init__(self, task: GymTask, seed: int) -> None:
        self.task, self.instruction, self.completion_rules = task, task.instruction, task.completion_rules
        self.env = self.make_env(seed)
        self.observation, self.info = self.env.reset(seed=seed)
        space = self.env.action_space
        if not isinstance(space, gymnasium.spaces.Box) or len(space.shape) != 1:
            raise UsageError(f"{task.env_id} must have a flat Box of actions; it has {space}.")
        self.action_space = space
        self.action = np.clip(np.zeros(space.shape), space.low, space.high)  # the last one commanded
        self.total_reward = 0.0
        self.end: str | None = None

    def make_env(self, seed: int) -> Any:
        """Create the environment. Override it if `gymnasium.make` is not enough."""
        # The episode enforces the horizon itself, and does not count steps spent waiting for an answer.
        return gymnasium.make(self.task.env_id, max_episode_steps=-1, render_mode="rgb_array")

    @abstractmethod
    def is_solved(self) -> bool:
        """Return whether the task is solved.

        It is called after each step has set `observation` and `info`.
        """

    def step(self, action: np.ndarray) -> None:
        """Step the environment once with one of its own actions."""
        self.action = action
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        self.total_reward += float(reward)
        if self.is_solved():
            self.end = "success"
        elif not self.end and (terminated or truncated):
            self.end = "terminated" if terminated else "out_of_steps"

    def move(self, interface: str, command: Command) -> Motion:
        if command["action"] is None:
            return self.hold(command["steps"])
        action, low, high = np.array(command["action"]), self.action_space.low, self.action_space.high
        # Compare in the space's dtype, in which a bound such as 0.4 is slightly inexact.
        typed = action.astype(self.action_space.dtype)
        if ((typed < low) | (typed > high)).any():
            raise Refusal(f"action must lie between {low} and {high}")
        return self._repeat(action, command["steps"])

    def hold(self, steps: int) -> Motion:
        return self._repeat(self.action, steps)

    def _repeat(self, action: np.ndarray, steps: int) -> Motion:
        for _ in range(steps):
            self.step(action)
            yield

    def outcome(self) -> Outcome:
        success = self.end == "success"
        return Outcome(self.end, success, 100.0 * success, self.measures())

    def measures(self) -> Mapping[str, float]:
        """Return this suite's extra columns for the episode table."""
        return {"return": self.total_reward}

    def camera(self, name: str) -> Camera | None:
        return None

    def render(self, camera: str, scale: int = 1) -> np.ndarray:
        choose("camera", camera, self.cameras)
        width_px, height_px = self.image_size_px
        return np.array(Image.fromarray(self.env.render()).resize((scale * width_px, scale * height_px)))

    def save(self) -> State:
        """Return enough state to check that a replay matches.

        Gymnasium cannot restore a state, so an episode is continued by replaying it from the start.
        """
        observation = gymnasium.spaces.flatten(self.env.observation_space, self.observation)
        return {"observation": np.array(observation), "action": self.action.copy()}

    def truth(self) -> Any:
        return self


class MujocoWorld(GymWorld, SimWorld):
    """Wraps an environment built on Gymnasium's MujocoEnv. A subclass lists calibrated cameras in `views`."""

    views: ClassVar[Mapping[str, View]]

    def __init_subclass__(cls) -> None:
        cls.cameras = tuple(getattr(cls, "views", ()))

    def __init__(self, task: GymTask, seed: int) -> None:
        super().__init__(task, seed)
        inner = self.env.unwrapped
        self.physics = Physics(inner.model, 1 / inner.dt, inner.data)

    def step(self, action: np.ndarray) -> None:
        if self.physics.disturbance:  # the environment steps the model itself
            self.physics.disturbance.act()
        super().step(action)
        self.physics.check()

    def virtual_camera(self, name: str) -> Camera:
        return self.views[name].camera(self.physics.data, *self.image_size_px)

    def camera(self, name: str) -> Camera:
        return self.camera_in_world(name)

    def render(self, camera: str, scale: int = 1) -> np.ndarray:
        calibration, markers = self.camera(camera), self.markers()
        model, data = self.physics.model, self.physics.data
        image = Image.fromarray(render.render_from(model, data, calibration, scale, markers))
        for marker in markers:
            _draw_ring(image, calibration, marker, scale)
        return np.array(image)

    def save(self) -> State:
        return super().save() | {"physics": self.physics.save()}


def _draw_ring(image: Image.Image, camera: Camera, marker: render.Marker, scale: int) -> None:
    """Draw a ring round a marker on top of the image, so that it can be found even when it is hidden."""
    centre_px, edge_px = scale * camera.project(marker.position_m + [[0], [marker.radius_m]] * camera.axes[0])
    if (np.abs(centre_px) < 1e4).all():  # False for NaN too, which is behind the camera
        colour = tuple(round(255 * part) for part in marker.rgba[:3])
        radius_px = edge_px[0] - centre_px[0] + 4 * scale
        ImageDraw.Draw(image).circle(centre_px.tolist(), radius_px, outline=colour, width=2 * scale)
