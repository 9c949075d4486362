"""First-person pictures of a home."""

import numpy as np

from lib.sim.homes.home import Home
from lib.sim.homes.sight import IMAGE_PX, owner_image


def view(home: Home, x_m: float, y_m: float, yaw_rad: float, scale: int = 1) -> np.ndarray:
    """Upright uint8 RGB from a level camera, with each furnishing in a flat colour."""
    owners = owner_image(home, x_m, y_m, yaw_rad)
    colours = np.random.default_rng(0).integers(256, size=(len(home.furnishings) + 1, 3), dtype=np.uint8)
    factor = scale * IMAGE_PX[0] // owners.shape[1]
    return colours[owners].repeat(factor, axis=0).repeat(factor, axis=1)
