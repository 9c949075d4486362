"""The elevation map by which the G1 places its feet on stairs and slopes."""

import mujoco
import numpy as np

from lib.sim.g1.gait import Ground

GROUND_GROUP = 1  # of the geoms that are walked on; furniture, walls and loose objects are not in it

_ABOVE_M = 100.0
_DOWN = np.array([0.0, 0.0, -1.0])
_ONLY_GROUND = (np.arange(mujoco.mjNGROUP) == GROUND_GROUP).astype(np.uint8)


def elevation_map(model: mujoco.MjModel, data: mujoco.MjData) -> Ground | None:
    """Return the height of a scene's ground, over a floor at z = 0. It is None if there is only the floor."""
    is_solid = model.geom_contype != 0  # the skins of props are in the same group
    if not (
        (model.geom_group == GROUND_GROUP) & is_solid & (model.body_weldid[model.geom_bodyid] == 0)
    ).any():
        return None

    def heights_m(x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
        starts_m = np.column_stack([x_m.ravel(), y_m.ravel(), np.full(x_m.size, _ABOVE_M)])
        drops_m = np.array(
            [mujoco.mj_ray(model, data, at, _DOWN, _ONLY_GROUND, True, -1, None) for at in starts_m]
        )
        return np.where(drops_m < 0, 0, np.maximum(_ABOVE_M - drops_m, 0)).reshape(x_m.shape)

    return heights_m
