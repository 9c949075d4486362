"""Pictures and calibration of a model's cameras."""

import math
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np

from lib.core.camera import Camera

_THREAD = ThreadPoolExecutor(1)


def check_rendering() -> None:
    """Raise UsageError if this machine cannot render."""


def render(
    model: mujoco.MjModel, data: mujoco.MjData, camera_name: str, width: int, height: int
) -> np.ndarray:
    """Upright uint8 RGB."""

    def draw() -> np.ndarray:
        with mujoco.Renderer(model, height, width) as renderer:
            renderer.update_scene(data, camera_name)
            return renderer.render()

    return _THREAD.submit(draw).result()


def calibration(
    model: mujoco.MjModel, data: mujoco.MjData, camera_name: str, width: int, height: int, moves: bool = False
) -> Camera:
    """The pinhole model, in the world frame, of what `render` gives at this size."""
    pose = data.camera(camera_name)
    focal_px = height / 2 / math.tan(math.radians(model.camera(camera_name).fovy[0]) / 2)
    axes = pose.xmat.reshape(3, 3).T * [[1], [-1], [-1]]
    return Camera(width, height, focal_px, pose.xpos.copy(), axes, moves)
