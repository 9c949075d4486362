"""What several axes need to know of a simulated scene."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.perturbation import DoesNotFit
from lib.core.world import World
from lib.sim.render import SHOWN_GROUPS
from lib.sim.rotations import length
from lib.sim.world import SimWorld

_MOST_BODIES = 24  # a cloth is hundreds of bodies, and a few of them stand for it
_PLACE_RADIUS_M = 0.04
_MAX_RADIUS_M = 0.15
_RAY_OFFSETS = 0.5 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])  # in radii, across the image
_IS_SHOWN = np.isin(range(mujoco.mjNGROUP), SHOWN_GROUPS).astype(np.uint8)


@dataclass(frozen=True)
class Landmark:
    """A ball round something that must stay in view."""

    centre_m: np.ndarray
    radius_m: float


def simulated(world: World) -> SimWorld:
    """Return a world whose MuJoCo model an axis may change. Raise DoesNotFit for any other."""
    if not isinstance(world, SimWorld):
        raise DoesNotFit("its worlds have no MuJoCo model of their own to change")
    return world


def task_centre_m(world: SimWorld) -> np.ndarray:
    """Return the middle of the things that the task is about, in the world frame."""
    points_m = [*world.physics.data.xipos[world.task_bodies()], *world.task_places_m()]
    return np.median(points_m, axis=0) if points_m else world.physics.model.stat.center.copy()


def landmarks(world: SimWorld) -> list[Landmark]:
    """Return a ball round each body and each place that the task is about."""
    bodies = world.task_bodies()
    return [
        *(
            Landmark(world.physics.data.xipos[body], min(radius_m(world, body), _MAX_RADIUS_M))
            for body in bodies[:: math.ceil(len(bodies) / _MOST_BODIES) or 1]
        ),
        *(Landmark(place_m, _PLACE_RADIUS_M) for place_m in world.task_places_m()),
    ]


def radius_m(world: SimWorld, body: int) -> float:
    """Return the radius of a ball round a body's centre of mass that holds all its geoms."""
    model, data = world.physics.model, world.physics.data
    geoms = model.geom_bodyid == body
    reach_m = np.linalg.norm(data.geom_xpos[geoms] - data.xipos[body], axis=1) + model.geom_rbound[geoms]
    return float(reach_m.max(initial=_PLACE_RADIUS_M / 2))


def is_in_image(camera: Camera, points_m: np.ndarray) -> bool:
    """Whether all of some points lie within a camera's field of view."""
    pixels = camera.project(points_m)
    return bool(((pixels >= 0) & (pixels <= (camera.width_px, camera.height_px))).all())


def seen_share(world: SimWorld, camera: Camera, landmark: Landmark) -> float:
    """Return the share of five rays to a landmark that reach it. It is 0 if any lies outside the image."""
    points_m = landmark.centre_m + landmark.radius_m * _RAY_OFFSETS @ camera.axes[:2]
    if not is_in_image(camera, points_m):
        return 0.0
    reached = [
        distance_to_hit_m(world, camera.position_m, ray_m / length(ray_m)) > length(ray_m) - landmark.radius_m
        for ray_m in points_m - camera.position_m
    ]
    return sum(reached) / len(reached)


def distance_to_hit_m(
    world: SimWorld, start_m: np.ndarray, direction: np.ndarray, through: int = -1
) -> float:
    """Return how far a ray goes before it meets anything that is drawn, other than the body `through`."""
    hit_m = mujoco.mj_ray(
        world.physics.model, world.physics.data, start_m, direction, _IS_SHOWN, True, through, None
    )
    return math.inf if hit_m < 0 else float(hit_m)
