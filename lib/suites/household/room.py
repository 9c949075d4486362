"""The room round every household scene, and the stance in which the robot starts."""

import functools
import math
from collections.abc import Sequence

import mujoco
import numpy as np
from PIL import Image

from lib.core.errors import UsageError
from lib.sim import solids, textures
from lib.sim.g1 import CONTROL_HZ, Body, g1_spec
from lib.sim.g1.robot import TIMESTEP_S
from lib.sim.g1.stance import Stance, settled_stance
from lib.sim.g1.whole_body import WholeBody
from lib.sim.homes import paints
from lib.sim.homes.catalogue import PIECES
from lib.sim.homes.furniture import LOOKS
from lib.sim.homes.paints import Paint
from lib.sim.physics import Physics
from lib.sim.props import Prop
from lib.sim.props.prop import Skin
from lib.sim.rig import add_camera, set_grasp_physics
from lib.sim.rotations import UP, from_yaw
from lib.sim.shapes import Shape
from lib.sim.surroundings import Lighting, add_floor
from lib.suites.household.pieces import Piece

HALF_ROOM_M, CENTRE_X_M, CEILING_M = 2.5, -0.1, 2.5

_WALLS = ((0.85, 0.81, 0.72), (0.68, 0.77, 0.82), (0.72, 0.79, 0.68), (0.85, 0.74, 0.65))
_FLOORS = ((0.62, 0.56, 0.5), (0.5, 0.44, 0.4), (0.66, 0.64, 0.6))


def build(pieces: Sequence[Piece], looks: np.random.Generator) -> mujoco.MjSpec:
    """Return the spec of the robot, the pieces and the room. Each piece is a body with the piece's name."""
    spec = g1_spec(hands=True)
    for side, inwards in (("left", -1), ("right", 1)):
        wrist = spec.body(f"{side}_wrist_yaw_link")
        add_camera(wrist, f"{side}_wrist", (0, 0.03 * inwards, 0.09), (0.22, 0.06 * inwards, 0), UP, 75)
    for piece in pieces:
        if spec.body(piece.name):
            raise UsageError(f"The name {piece.name!r} is taken by another piece or by a link of the robot.")
        fixed = piece.role in ("support", "target")
        piece.prop.add_to(spec, piece.name, piece.centre_m, piece.yaw_rad, fixed)
    furnish(spec, looks, CENTRE_X_M, HALF_ROOM_M)
    _add_shell(spec, looks)
    _add_light(spec, looks)
    set_grasp_physics(spec, TIMESTEP_S)
    return spec


@functools.cache
def _boards(index: int) -> Image.Image:
    return textures.wood(_FLOORS[index], planks=12, size_px=512, seed=7 + index)


def _add_shell(spec: mujoco.MjSpec, looks: np.random.Generator) -> None:
    boards = textures.add_material(spec, "floor", _boards(int(looks.integers(len(_FLOORS)))), gloss=0)
    boards.texrepeat = (3, 3)
    add_floor(spec.worldbody, (HALF_ROOM_M,) * 3, pos=(CENTRE_X_M, 0, 0))
    textures.add_material(spec, "wall", _WALLS[looks.integers(len(_WALLS))], gloss=0).emission = 0.2
    textures.add_material(spec, "trim", (0.9, 0.9, 0.88), gloss=0).emission = 0.2
    ceiling = solids.box((HALF_ROOM_M, HALF_ROOM_M, 0.02), (CENTRE_X_M, 0, CEILING_M))
    ceiling.add_to(spec.worldbody, material="trim", castshadow=False)
    for yaw_rad in np.arange(4) * math.pi / 2:
        x_m, y_m = CENTRE_X_M + HALF_ROOM_M * math.cos(yaw_rad), HALF_ROOM_M * math.sin(yaw_rad)
        for material, half_depth_m, height_m in (("trim", 0.04, 0.1), ("wall", 0.02, CEILING_M)):
            wall = solids.box((half_depth_m, HALF_ROOM_M, height_m / 2), (x_m, y_m, height_m / 2), yaw_rad)
            wall.add_to(spec.worldbody, material=material, castshadow=False)


def _add_light(spec: mujoco.MjSpec, looks: np.random.Generator) -> None:
    # The light comes from the front, so that the robot's shadow falls away from the objects.
    azimuth_rad = looks.uniform(-1, 1)
    towards_light = np.array([math.cos(azimuth_rad), math.sin(azimuth_rad), 3]) / math.sqrt(10)
    Lighting(
        position_m=np.array([CENTRE_X_M, 0.3, 0]) + 3 * towards_light,
        direction=-towards_light,
        colour=(0.38, 0.37, 0.35),
        headlight_specular=0.05,
        visible_range_m=(0.02, 9.0),
        shadow_reach_m=1.7,
    ).add_to(spec)


# For each wall, anticlockwise from the one ahead: what stands there, how far to the left, and how high.
_FURNITURE = (
    (("bookshelf", 1.5, 0), ("cabinet", 0.2, 0), ("picture", 0.2, 1.1), ("chest of drawers", -1.3, 0)),
    (("low cabinet", 0.6, 0), ("picture", 0.6, 0.9), ("chair", -0.9, 0)),
    (("sofa", -0.6, 0), ("picture", -0.6, 1.05), ("front door", 1.4, 0)),
    (("window", 0, 0.7), ("bench", 0, 0)),
)


def furnish(spec: mujoco.MjSpec, looks: np.random.Generator, centre_x_m: float, half_room_m: float) -> None:
    """Add furniture from the generated homes along the four walls."""
    for wall, furnishings in enumerate(_FURNITURE):
        yaw_rad = wall * math.pi / 2
        for name, left_m, bottom_m in furnishings:
            prop = _furnishing(name, str(looks.choice(PIECES[name].colours)))
            _, half_depth_m, half_height_m = prop.half_size_m
            centre_m = from_yaw(yaw_rad) @ (
                half_room_m - half_depth_m - 0.04,
                left_m,
                bottom_m + half_height_m,
            )
            centre_m[0] += centre_x_m
            body = prop.add_to(spec, f"wall{wall}/{name}", centre_m, yaw_rad + math.pi / 2, fixed=True)
            for geom in body.geoms:
                geom.castshadow = False  # the shadow map ends short of the walls


@functools.cache
def _furnishing(name: str, colour: str) -> Prop:
    """Return a piece of furniture as a prop that faces +y and collides as its bounding box."""
    x, y, z = (size_m / 2 for size_m in PIECES[name].size_m)
    skins = [_skin(paint.in_colour(colour), shape.at(0, -y, -z)) for paint, shape in LOOKS[name]().items()]
    return Prop(name, (x, y, z), 30.0, (solids.box((x, y, z)),), tuple(skins))


def _skin(paint: Paint, shape: Shape) -> Skin:
    if paints.period_m(paint.pattern):
        red, green, blue = np.array(paint.colour) * paint.tone
        return Skin(shape, (red, green, blue), gloss=0)
    front_m = shape.corners_m[..., ::2]
    uv = 0.99 - 0.98 * (front_m - front_m.min(axis=(0, 1))) / np.ptp(front_m, axis=(0, 1))
    return Skin(Shape(shape.corners_m, uv), paints.draw_picture(paint.pattern), gloss=0)


READY_M = {"left": (0.2, 0.24, 0.14), "right": (0.2, -0.24, 0.14)}
READY_WXYZ = (1, 0, 0, 0)

_RAISING_STEPS, _SETTLING_STEPS = 40, 110


@functools.cache
def ready_stance() -> Stance:
    """Return the starting stance: at rest, with the hands drawn back and higher than a table."""
    physics = Physics(build((), np.random.default_rng(0)).compile(), CONTROL_HZ)
    robot = WholeBody(body := Body(physics.model, physics.data))
    settled_stance().take(robot, (0, 0, 0), 0.0)
    physics.refresh()
    for side, hand_m in READY_M.items():
        robot.command({f"{side}_hand": hand_m, f"{side}_orientation": READY_WXYZ})
    for steps_left in range(_RAISING_STEPS, -_SETTLING_STEPS, -1):
        robot.drive(max(steps_left, 1))
        physics.step()
    rotation = from_yaw(-body.yaw_rad) @ body.rotation
    return Stance(float(body.position_m[2]), rotation, physics.data.qpos[7:].copy(), {}, robot.save())
