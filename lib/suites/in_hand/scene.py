"""Build the MuJoCo model of the hand and its object, with or without what only the cameras see."""

import functools
import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lib.sim import solids
from lib.sim.rig import add_camera, set_solver
from lib.sim.rotations import UP
from lib.sim.tabletop import room
from lib.sim.textures import Rgb
from lib.suites.in_hand import robot
from lib.suites.in_hand.poses import Pose, rotated
from lib.suites.in_hand.tasks import TIMESTEP_S, Solid

OBJECT = "object"

# Slices of qpos. The joints come first in qvel too.
JOINTS = slice(0, len(robot.HAND.joints))
POSITION = slice(JOINTS.stop, JOINTS.stop + 3)
ORIENTATION = slice(POSITION.stop, POSITION.stop + 4)

# These do not depend on the timestep, so that a shorter timestep changes only the integration error.
_CONTACT = {"solref": (0.02, 1), "solimp": (0.97, 0.995, 0.001, 0.5, 2)}

IMAGE_PX = (480, 360)

_AIM_M = (0.075, -0.01, 0.07)
_VIEWS = {  # each camera's position, and the direction that is up in its image
    "top": ((0.06, -0.01, 0.46), np.array([1.0, 0.0, 0.0])),
    "wrist": ((-0.24, 0.12, 0.21), UP),
    "side": ((0.09, 0.36, 0.14), UP),
}
CAMERAS = tuple(_VIEWS)

_TABLE_Z_M = -0.16
_STRIPE_HALF_M = 0.004
_STRIPES = ((0.85, 0.1, 0.1), (0.1, 0.6, 0.2), (0.1, 0.25, 0.85), (0.95, 0.95, 0.95))  # +x, +y, -x, -y


@functools.cache
def build(solid: Solid, timestep_s: float = TIMESTEP_S, for_cameras: bool = False) -> mujoco.MjModel:
    """Compile the model. The result is cached and shared, so copy it before changing it.

    `for_cameras` adds the room, the cameras and the object's stripes, none of which affects the physics.
    """
    spec = robot.hand_spec()
    radius_m, _, half_length_m = solid.half_size_m
    size_m = {
        "box": solid.half_size_m,
        "cylinder": (radius_m, half_length_m, 0),
        "capsule": (radius_m, half_length_m - radius_m, 0),
    }[solid.shape]
    body = spec.worldbody.add_body(name=OBJECT)
    body.add_freejoint()
    shape = getattr(mujoco.mjtGeom, f"mjGEOM_{solid.shape.upper()}")
    body.add_geom(name=OBJECT, type=shape, size=size_m, mass=solid.mass_kg, contype=0, conaffinity=0)

    for part in (robot.PALM, *robot.LINKS):
        friction = (robot.friction(part), robot.friction(part), 0, 0, 0)
        spec.add_pair(geomname1=part, geomname2=OBJECT, condim=3, friction=friction, **_CONTACT)
    for first, second in robot.self_contacts():
        spec.add_pair(geomname1=first, geomname2=second, condim=1, **_CONTACT)

    set_solver(spec, timestep_s, impratio=10)
    spec.option.tolerance = 1e-5
    if for_cameras:
        _add_visuals(spec, body, solid)
    else:
        spec.compiler.discardvisual = True
    return spec.compile()


def pose_of(qpos: np.ndarray) -> Pose:
    """Return the object's pose, as views into `qpos`."""
    return Pose(qpos[..., POSITION], qpos[..., ORIENTATION])


def touched_parts(model: mujoco.MjModel, data: mujoco.MjData) -> set[str]:
    """Return the names of the hand's parts that touch the object."""
    pairs = data.contact.geom[(data.contact.geom == model.geom(OBJECT).id).any(axis=1)]
    return {model.geom(geom).name for geom in pairs.ravel()} - {OBJECT}


def object_velocity(qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
    """Return the object's linear (m/s) and angular (rad/s) velocity in the world frame.

    MuJoCo stores the angular velocity in the object's own frame.
    """
    return np.concatenate([qvel[..., POSITION], rotated(qpos[..., ORIENTATION], qvel[..., -3:])], axis=-1)


def _add_visuals(spec: mujoco.MjSpec, held: mujoco.MjsBody, solid: Solid) -> None:
    """Add the room, the hand's stand, the object's stripes and the cameras."""
    world = spec.worldbody
    first = len(world.geoms)
    room.add_tabletop(spec, np.random.default_rng(0), centre_x_m=_AIM_M[0])
    for geom in world.geoms[first:]:
        geom.pos[2] += _TABLE_Z_M
        geom.contype = geom.conaffinity = 0
    spec.stat.center[2], spec.visual.map.shadowclip = 0, 0.3
    spec.material("black").rgba = (0.36, 0.37, 0.4, 1)  # black fingers cannot be told apart

    post_half_m = (-_TABLE_Z_M - 0.04) / 2
    _add_box(world, (0.025, 0.025, post_half_m), (0.035, 0, _TABLE_Z_M + post_half_m), (0.6, 0.62, 0.65))
    # Two plates draw the flat palm and leave the thumb's socket uncovered.
    _add_box(world, (0.0225, 0.06, 0.002), (0.0575, 0, -0.002), (0.55, 0.57, 0.6))
    _add_box(world, (0.0175, 0.035, 0.002), (0.0175, 0.025, -0.002), (0.55, 0.57, 0.6))
    _add_stripes(held, solid)
    for name, (position_m, up) in _VIEWS.items():
        add_camera(world, name, position_m, _AIM_M, up, 36)


def _add_stripes(held: mujoco.MjsBody, solid: Solid) -> None:
    """Paint a stripe along each side of the object, so that its rotation can be seen."""
    held.geoms[0].rgba = (0.95, 0.72, 0.2, 1)
    *across_m, half_length_m = solid.half_size_m
    half_length_m -= across_m[0] if solid.shape == "capsule" else 0
    for quarter, rgb in enumerate(_STRIPES):
        yaw_rad, reach_m = quarter * math.pi / 2, across_m[quarter % 2] + 0.0002
        centre_m = (0.6 * reach_m * math.cos(yaw_rad), 0.6 * reach_m * math.sin(yaw_rad), 0)
        _add_box(held, (0.4 * reach_m, _STRIPE_HALF_M, half_length_m + 0.0002), centre_m, rgb, yaw_rad)


def _add_box(
    body: mujoco.MjsBody, half_m: ArrayLike, centre_m: ArrayLike, rgb: Rgb, yaw_rad: float = 0.0
) -> None:
    """Add a box that is only drawn: it has no mass and no contacts."""
    solids.box(half_m, centre_m, yaw_rad).add_to(body, rgba=(*rgb, 1), contype=0, conaffinity=0, density=0)
