"""Upright cameras for a scene that someone else wrote, whose own may be few, or upside down."""

import math
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.errors import UsageError
from lib.sim.rotations import length


@dataclass(frozen=True)
class View:
    """In the model's world frame. Looking straight down, it has +y up in the image."""

    position_m: tuple[float, float, float]
    look_at_m: tuple[float, float, float]
    fovy_rad: float = 0.8
    follows: str | None = None  # a body: both points are then offsets from it, and the view never turns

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
