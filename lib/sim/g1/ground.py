"""The elevation map by which the G1 places its feet on stairs and slopes."""

import mujoco
import numpy as np

from lib.sim.g1.gait import Ground

GROUND_GROUP = 1  # of the geoms that are walked on; furniture, walls and loose objects are not in it

_ABOVE_M, _PAST_M = 100.0, 1e-4
_DOWN = np.array([0.0, 0.0, -1.0])
_ONLY_GROUND = (np.arange(mujoco.mjNGROUP) == GROUND_GROUP).astype(np.uint8)


def elevation_map(model: mujoco.MjModel, data: mujoco.MjData) -> Ground | None:
    """Return the height of a scene's ground, over a floor at z = 0. It is None if there is only the floor."""
    # The skins of props are in the same group, but they do not collide.
    is_fixed = model.body_weldid[model.geom_bodyid] == 0
    is_ground = (model.geom_group == GROUND_GROUP) & (model.geom_contype != 0) & is_fixed
    if not is_ground.any():
        return None
    hit = np.zeros(1, np.int32)

    def height_m(at_m: np.ndarray) -> float:
        while (drop_m := mujoco.mj_ray(model, data, at_m, _DOWN, _ONLY_GROUND, True, -1, hit)) >= 0:
            if is_ground[hit[0]]:
                return max(float(at_m[2]) - drop_m, 0.0)
            at_m = at_m + (drop_m + _PAST_M) * _DOWN
        return 0.0

    def heights_m(x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
        starts_m = np.column_stack([x_m.ravel(), y_m.ravel(), np.full(x_m.size, _ABOVE_M)])
        return np.reshape([height_m(at_m) for at_m in starts_m], x_m.shape)

    return heights_m
