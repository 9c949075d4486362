"""A table in a room."""

import mujoco
import numpy as np

TABLE_X_M = (-0.3, 0.95)
TABLE_Y_M = (-0.65, 0.65)
FLOOR_Z_M = -0.75


def add_tabletop(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    """A table whose top is the plane z=0, with floor, walls and lights. `rng` changes looks only."""
    world = spec.worldbody
    box, plane = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_PLANE
    world.add_geom(
        name="table", type=box, size=(0.625, 0.65, 0.02), pos=(0.325, 0, -0.02), rgba=(0.7, 0.55, 0.4, 1)
    )
    world.add_geom(name="floor", type=plane, size=(3, 3, 1), pos=(0, 0, FLOOR_Z_M))
    world.add_light(pos=(0.4, 0, 2), dir=(0, 0, -1))
    spec.visual.global_.offwidth, spec.visual.global_.offheight = 1440, 810
