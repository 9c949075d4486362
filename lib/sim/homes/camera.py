"""First-person pictures of a home."""

import math
import threading

import cachetools
import mujoco
import numpy as np

from lib.sim.homes.home import Home
from lib.sim.homes.scene import CAMERA, build
from lib.sim.homes.sight import EYE_HEIGHT_M, IMAGE_PX, in_sight
from lib.sim.render import SHOWN_GROUPS, render

# Above the number of homes in a suite: episodes take turns, so a smaller cache would miss every time.
MAX_CACHED_HOMES = 16
_HIDDEN_GROUP = max(SHOWN_GROUPS) + 1


def view(home: Home, x_m: float, y_m: float, yaw_rad: float, scale: int = 1) -> np.ndarray:
    """Upright uint8 RGB from a level camera. Yaw is 0 along +x and grows to the left. Any thread may call."""
    return _set_of(home).shoot(x_m, y_m, yaw_rad, scale)


class _Set:
    def __init__(self, home: Home) -> None:
        self._home, self._scene = home, build(home)
        self._data = mujoco.MjData(self._scene.model)
        mujoco.mj_forward(self._scene.model, self._data)
        self._in_use = threading.Lock()

    def shoot(self, x_m: float, y_m: float, yaw_rad: float, scale: int) -> np.ndarray:
        scene, cos, sin = self._scene, math.cos(yaw_rad), math.sin(yaw_rad)
        shown = in_sight(self._home, x_m, y_m, yaw_rad, scene.footprints_m)[scene.thing_of_geom]
        with self._in_use:
            scene.model.geom_group[:] = np.where(shown, SHOWN_GROUPS[0], _HIDDEN_GROUP)
            self._data.cam_xpos[0] = x_m, y_m, EYE_HEIGHT_M
            self._data.cam_xmat[0] = sin, 0, -cos, -cos, 0, -sin, 0, 1, 0  # columns: right, up, back
            return render(
                scene.model, self._data, CAMERA, round(scale * IMAGE_PX[0]), round(scale * IMAGE_PX[1])
            )


# With a condition, threads that want the same home wait for one of them to build it.
@cachetools.cached(cachetools.LRUCache(MAX_CACHED_HOMES), condition=threading.Condition())
def _set_of(home: Home) -> _Set:
    return _Set(home)
