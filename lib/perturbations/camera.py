"""The `camera` axis: each camera that watches from outside is moved round the scene, and aimed anew."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.perturbation import Axis, DoesNotFit
from lib.core.world import World
from lib.perturbations.scene import task_centre_m
from lib.sim.render import SHOWN_GROUPS
from lib.sim.rotations import from_vector_rad, from_yaw, length
from lib.sim.world import SimWorld

ORBIT_DEG = (6, 14, 25)  # by level, how far a camera goes round the point that it looks at

# These two grow with the orbit, and are given for the last level.
_DISTANCE_CHANGE = (-0.12, 0.2)  # as a share of the distance to that point
_MAX_AIM_ERROR_RAD = math.radians(4)

_MAX_LOWERING = 0.35  # as a share of its angle below the horizon, since a grazing view shows no distances

_CANDIDATES = 40
_MOST_BODIES = 16  # a cloth is hundreds of bodies, and a few of them stand for it
_PLACE_RADIUS_M = 0.04
_MAX_RADIUS_M = 0.15
_RAY_OFFSETS = 0.5 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])  # in radii, across the image
_IS_SHOWN = np.isin(range(mujoco.mjNGROUP), SHOWN_GROUPS).astype(np.uint8)


@dataclass(frozen=True)
class _Landmark:
    """A ball round something that must stay in view."""

    centre_m: np.ndarray
    radius_m: float


def move_cameras(world: World, level: int, rng: np.random.Generator) -> None:
    """Move every camera but those that ride on a hand or a head."""
    if not isinstance(world, SimWorld) or not (names := world.outside_cameras()):
        raise DoesNotFit("it has no calibrated camera that watches from outside the robot")
    landmarks = list(_landmarks(world))
    for name, stream in zip(names, rng.spawn(len(names)), strict=True):
        world.move_camera(
            name, _choose_poses(world, world.camera_in_world(name), landmarks, stream)[level - 1]
        )


def _choose_poses(
    world: SimWorld, camera: Camera, landmarks: list[_Landmark], rng: np.random.Generator
) -> list[Camera]:
    """Return the camera at each level, moved in the first random direction that hides no landmark.

    If every direction hides some, it is the one that hides the least.
    """
    seen = [(each, share) for each in landmarks if (share := _seen_share(world, camera, each))]
    centre_m = np.median([each.centre_m for each, _ in seen], axis=0) if seen else task_centre_m(world)
    pivot_m = camera.position_m + camera.axes[2] * length(centre_m - camera.position_m)
    best: tuple[float, list[Camera]] = (math.inf, [])
    for _ in range(_CANDIDATES):
        poses = _poses_by_level(camera, pivot_m, rng)
        lost = 0.0
        for pose in reversed(poses):
            lost += sum(max(0, share / 2 - _seen_share(world, pose, each)) for each, share in seen)
            if lost >= best[0]:
                break
        else:
            best = (lost, poses)
        if best[0] == 0:
            break
    return best[1]


def _poses_by_level(camera: Camera, pivot_m: np.ndarray, rng: np.random.Generator) -> list[Camera]:
    """Draw one direction in which to move a camera, and return the camera at each level's amount of it."""
    direction_rad = rng.uniform(0, math.tau)
    pan, tilt = math.cos(direction_rad), math.sin(direction_rad)  # a positive tilt lowers the camera
    if tilt * math.radians(ORBIT_DEG[-1]) > _MAX_LOWERING * math.asin(-camera.axes[2, 2].clip(-1, 1)):
        tilt = -tilt
    farther, aim_rad = rng.uniform(*_DISTANCE_CHANGE), rng.uniform(-1, 1, 2) * _MAX_AIM_ERROR_RAD
    poses = []
    for orbit_deg in ORBIT_DEG:
        share = orbit_deg / ORBIT_DEG[-1]
        orbit_rad = math.radians(orbit_deg) * np.array([pan, tilt])
        position_m = pivot_m + _turn(camera, orbit_rad) @ (camera.position_m - pivot_m) * (
            1 + share * farther
        )
        axes = camera.axes @ _turn(camera, orbit_rad + share * aim_rad).T
        poses.append(replace(camera, position_m=position_m, axes=axes))
    return poses


def _turn(camera: Camera, pan_and_tilt_rad: np.ndarray) -> np.ndarray:
    """Return a rotation about the image's right and then about the vertical, which keeps a camera level."""
    return from_yaw(pan_and_tilt_rad[0]) @ from_vector_rad(camera.axes[0] * pan_and_tilt_rad[1])


def _landmarks(world: SimWorld) -> Iterator[_Landmark]:
    model, data, bodies = world.physics.model, world.physics.data, world.task_bodies()
    for body in bodies[:: math.ceil(len(bodies) / _MOST_BODIES) or 1]:
        geoms = np.flatnonzero(model.geom_bodyid == body)
        reach_m = np.linalg.norm(data.geom_xpos[geoms] - data.xipos[body], axis=1) + model.geom_rbound[geoms]
        yield _Landmark(data.xipos[body], min(reach_m.max(initial=_PLACE_RADIUS_M / 2), _MAX_RADIUS_M))
    for place_m in world.task_places_m():
        yield _Landmark(place_m, _PLACE_RADIUS_M)


def _seen_share(world: SimWorld, camera: Camera, landmark: _Landmark) -> float:
    """Return the share of five rays to a landmark that reach it. It is 0 if any lies outside the image."""
    points_m = landmark.centre_m + landmark.radius_m * _RAY_OFFSETS @ camera.axes[:2]
    pixels = camera.project(points_m)
    if not ((pixels >= 0) & (pixels <= (camera.width_px, camera.height_px))).all():
        return 0.0
    model, data, reached = world.physics.model, world.physics.data, 0
    for ray_m in points_m - camera.position_m:
        far_m = length(ray_m)
        hit_m = mujoco.mj_ray(model, data, camera.position_m, ray_m / far_m, _IS_SHOWN, True, -1, None)
        reached += not 0 <= hit_m < far_m - landmark.radius_m
    return reached / len(points_m)


AXIS = Axis(name="camera", change=move_cameras)
