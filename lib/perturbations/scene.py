"""What several axes need to know of a simulated scene."""

import numpy as np

from lib.core.perturbation import DoesNotFit
from lib.core.world import World
from lib.sim.world import SimWorld


def simulated(world: World) -> SimWorld:
    """Return a world whose MuJoCo model an axis may change. Raise DoesNotFit for any other."""
    if not isinstance(world, SimWorld):
        raise DoesNotFit("its worlds have no MuJoCo model of their own to change")
    return world


def task_centre_m(world: SimWorld) -> np.ndarray:
    """Return the middle of the things that the task is about, in the world frame."""
    points_m = [*world.physics.data.xipos[world.task_bodies()], *world.task_places_m()]
    return np.median(points_m, axis=0) if points_m else world.physics.model.stat.center.copy()
