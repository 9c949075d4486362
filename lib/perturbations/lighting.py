"""The `lighting` axis: the light is dimmer or harsher, warmer or cooler, and comes from elsewhere."""

import math

import mujoco
import numpy as np

from lib.core.perturbation import Axis
from lib.core.world import World
from lib.perturbations.noise import filter_images
from lib.perturbations.scene import task_centre_m
from lib.sim.rotations import from_vector_rad
from lib.sim.world import SimWorld

# By level, the factors on the brightness of the lamps, and of the even light that fills their shadows.
DIM = ((0.84, 0.8), (0.68, 0.62), (0.52, 0.45))
HARSH = ((1.7, 0.85), (2.4, 0.66), (3.1, 0.46))
SWING_DEG = (15, 30, 45)  # how far the lamps move round the scene
# Red gains this share and blue loses it, or the reverse. Any more, and colours could be misnamed.
COLOUR_CAST = (0.08, 0.16, 0.24)


def change_lighting(world: World, level: int, rng: np.random.Generator) -> None:
    """Change the brightness, the colour and the direction of every light.

    Where the light is painted into the scene, as in the homes, it can only be dimmed and coloured.
    """
    tint = 1 + rng.choice((-1, 1)) * COLOUR_CAST[level - 1] * np.array([1, 0, -1])
    if not isinstance(world, SimWorld):
        gain = DIM[level - 1][1] * tint
        filter_images(world, lambda image, _: np.minimum(image * gain, 255).astype(np.uint8), rng)
        return
    model, data, headlight = world.physics.model, world.physics.data, world.physics.model.vis.headlight
    lamps, fill = (DIM, HARSH)[rng.integers(2)][level - 1]
    model.light_diffuse[:] *= lamps * tint
    model.light_specular[:] *= min(lamps, 1) * tint
    for colour in (model.light_ambient, headlight.ambient, headlight.diffuse, headlight.specular):
        colour[:] *= fill * tint

    heading_rad = rng.uniform(0, math.tau)
    axis = np.array([math.cos(heading_rad), math.sin(heading_rad), 0])
    turn, centre_m = from_vector_rad(axis * math.radians(SWING_DEG[level - 1])), task_centre_m(world)
    # A lamp goes round the task's centre, so that its shadows still cover the task.
    in_room = model.light_bodyid == 0
    model.light_pos[in_room] = centre_m + (model.light_pos[in_room] - centre_m) @ turn.T
    model.light_dir[in_room] = model.light_dir[in_room] @ turn.T
    for following in (model.light_pos0, model.light_poscom0, model.light_dir0):  # for lamps that track a body
        following[:] = following @ turn.T
    mujoco.mj_camlight(model, data)


AXIS = Axis(name="lighting", change=change_lighting)
