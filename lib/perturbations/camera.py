"""The `camera` axis: each camera that watches from outside is moved round the scene, and aimed anew."""

import math
from dataclasses import replace

import numpy as np

from lib.core.camera import Camera
from lib.core.perturbation import Axis, DoesNotFit
from lib.core.world import World
from lib.perturbations.scene import Landmark, landmarks, seen_share, task_centre_m
from lib.sim.rotations import from_vector_rad, from_yaw, length
from lib.sim.world import SimWorld

ORBIT_DEG = (6, 14, 25)  # by level, how far a camera goes round the point that it looks at

# These two grow with the orbit, and are given for the last level.
_DISTANCE_CHANGE = (-0.12, 0.2)  # as a share of the distance to that point
_MAX_AIM_ERROR_RAD = math.radians(4)

_MAX_LOWERING = 0.35  # as a share of its angle below the horizon, since a grazing view shows no distances

_CANDIDATES = 40


def move_cameras(world: World, level: int, rng: np.random.Generator) -> None:
    """Move every camera but those that ride on a hand or a head."""
    if not isinstance(world, SimWorld) or not (names := world.outside_cameras()):
        raise DoesNotFit("it has no calibrated camera that watches from outside the robot")
    needed = landmarks(world)
    for name, stream in zip(names, rng.spawn(len(names)), strict=True):
        world.move_camera(name, _choose_poses(world, world.camera_in_world(name), needed, stream)[level - 1])


def _choose_poses(
    world: SimWorld, camera: Camera, needed: list[Landmark], rng: np.random.Generator
) -> list[Camera]:
    """Return the camera at each level, moved in the first random direction that hides no landmark.

    If every direction hides some, it is the one that hides the least.
    """
    seen = [(each, share) for each in needed if (share := seen_share(world, camera, each))]
    centre_m = np.median([each.centre_m for each, _ in seen], axis=0) if seen else task_centre_m(world)
    pivot_m = camera.position_m + camera.axes[2] * length(centre_m - camera.position_m)
    best: tuple[float, list[Camera]] = (math.inf, [])
    for _ in range(_CANDIDATES):
        poses = _poses_by_level(camera, pivot_m, rng)
        lost = 0.0
        for pose in reversed(poses):
            lost += sum(max(0, share / 2 - seen_share(world, pose, each)) for each, share in seen)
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


AXIS = Axis(name="camera", change=move_cameras)
