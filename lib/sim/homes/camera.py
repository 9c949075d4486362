"""Build a home's MuJoCo model and render first-person pictures of it.

Nothing in the model moves or collides.
"""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cachetools
import mujoco
import numpy as np
from PIL import Image

from lib.sim.homes import paints, shell
from lib.sim.homes.baked_lighting import BRIGHTEST, Baked, bake, mesh_fields
from lib.sim.homes.furniture import LOOKS, fittings
from lib.sim.homes.paints import Paint
from lib.sim.homes.plan import Furnishing, Home, Room
from lib.sim.homes.sight import EYE_HEIGHT_M, FIELD_OF_VIEW_DEG, IMAGE_PX, in_sight
from lib.sim.render import SHOWN_GROUPS, render
from lib.sim.rotations import yaw_to_wxyz
from lib.sim.shapes import add_mesh
from lib.sim.surroundings import Lighting
from lib.sim.textures import add_material

CAMERA = "front"


@dataclass(frozen=True, eq=False)
class HomeModel:
    """A home's compiled model, with what is needed to hide the things that are out of view."""

    model: mujoco.MjModel
    footprints_m: np.ndarray  # the least and greatest x and y of each thing drawn; furnishings come first
    thing_of_geom: np.ndarray


def build(home: Home) -> HomeModel:
    builder = _Builder()
    points_m: list[list[np.ndarray]] = [[np.empty((0, 3))] for _ in home.rooms]
    # Furniture is drawn first, so that the renderer need not shade what it hides.
    for piece in home.furnishings:
        baked, origin_m = _furniture(piece.piece), _origin_m(piece)
        builder.begin(piece.low_m, piece.high_m)
        builder.add_baked(baked, origin_m, piece.facing, piece.colour)
        x, y = piece.facing
        across_m, out_m, up_m = baked.points_m.T
        points_m[piece.room].append(
            origin_m + np.stack([across_m * y + out_m * x, out_m * y - across_m * x, up_m], 1)
        )
    for doorway in home.doorways:
        half_m = np.roll((0.1, doorway.width_m / 2 + 0.1), doorway.axis)
        builder.begin(doorway.centre_m - half_m, doorway.centre_m + half_m)
        builder.add_baked(_door_frame(doorway.width_m), (*doorway.centre_m, 0), np.eye(2)[doorway.axis])
    for index, room in enumerate(home.rooms):
        builder.begin(room.low_m, room.high_m)
        for centre_m in shell.ceiling_lamps_m(room):
            builder.add_baked(_ceiling_lamp(), (*centre_m, 0))
        builder.add_face(_skirting(home, index, room))
        for face in shell.faces(home, index, np.vstack(points_m[index])):
            builder.add_face(face)
    return builder.finish()


@functools.cache
def _furniture(name: str) -> Baked:
    return bake(LOOKS[name]())


@functools.cache
def _door_frame(width_m: float) -> Baked:
    return bake(fittings.door_frame(width_m))


@functools.cache
def _ceiling_lamp() -> Baked:
    return bake(fittings.ceiling_lamp())


def _origin_m(piece: Furnishing) -> np.ndarray:
    centre_m, half_m = np.add(piece.low_m, piece.high_m) / 2, np.subtract(piece.high_m, piece.low_m) / 2
    return np.array([*(centre_m - half_m * piece.facing), piece.z_range_m[0]])


def _skirting(home: Home, index: int, room: Room) -> shell.Face:
    """Return a room's skirting boards, shaded from a dark line at the floor to a lit edge on top."""
    doorways = [doorway for doorway in home.doorways if index in doorway.rooms]
    triangles_m = []
    for wall in shell.walls_of(room):
        for start_m, end_m, _, _ in shell.stretches(wall, doorways)[::2]:
            section_m = ((0, 0.014), (0.1, 0.014), (0.11, 0))
            a, b = (
                np.array([(across_m, *point_m) for point_m in section_m]) for across_m in (start_m, end_m)
            )
            strips_m = np.stack([a[:-1], b[:-1], b[1:], a[:-1], b[1:], a[1:]], axis=1).reshape(-1, 3, 3)
            triangles_m.append(wall.origin_m + strips_m @ wall.axes)
    corners_m = np.vstack(triangles_m)
    greys = np.array([90, 180, 196, 202, 206, 208, 210, 180, 222, 238, 238], np.uint8)
    picture = Image.fromarray(np.tile(greys[:, None, None], (1, 4, 3)))
    return shell.Face(corners_m, 0.05 + 8 * corners_m[..., [2, 2]], picture)


class _Builder:
    def __init__(self) -> None:
        self._spec = mujoco.MjSpec()
        self._assets: dict[object, str] = {}
        self._footprints_m: list[tuple[float, ...]] = []
        self._thing_of_geom: list[int] = []

    def begin(self, low_m: Sequence[float] | np.ndarray, high_m: Sequence[float] | np.ndarray) -> None:
        """Start a new object with this footprint. All that is added next is shown or hidden together."""
        self._footprints_m.append((*low_m, *high_m))

    def add_baked(
        self,
        baked: Baked,
        origin_m: Sequence[float] | np.ndarray,
        facing: Sequence[float] | np.ndarray = (0, 1),
        colour: str = "white",
    ) -> None:
        yaw_rad = math.atan2(-facing[0], facing[1])
        for declared, fields in baked.meshes.items():
            if (baked, declared) not in self._assets:
                self._assets[baked, declared] = self._mesh(fields)
            self._geom(
                meshname=self._assets[baked, declared],
                material=self._material(declared.in_colour(colour)),
                pos=origin_m,
                quat=yaw_to_wxyz(yaw_rad),
            )

    def add_face(self, face: shell.Face) -> None:
        name = self._mesh(mesh_fields(face.corners_m, face.uv, np.ones(face.uv.shape[:2])))
        add_material(self._spec, name, face.picture, gloss=0)
        self._geom(meshname=name, material=name)

    def finish(self) -> HomeModel:
        spec, visual = self._spec, self._spec.visual
        Lighting(
            direction=(0, 0, -1),
            colour=(BRIGHTEST, BRIGHTEST, BRIGHTEST),
            specular=0,
            headlight=None,
            visible_range_m=(0.03, 50.0),
            shadow_px=0,
        ).add_to(spec)
        half_height = math.tan(math.radians(FIELD_OF_VIEW_DEG) / 2) * IMAGE_PX[1] / IMAGE_PX[0]
        spec.worldbody.add_camera(name=CAMERA, fovy=2 * math.degrees(math.atan(half_height)))
        # a home has no primitive shapes
        visual.quality.numslices = visual.quality.numstacks = visual.quality.numquads = 4
        spec.memory = 1 << 20
        return HomeModel(spec.compile(), np.array(self._footprints_m), np.array(self._thing_of_geom))

    def _mesh(self, fields: dict[str, list]) -> str:
        return add_mesh(self._spec, f"mesh{len(self._thing_of_geom)}", fields)

    def _material(self, paint: Paint) -> str:
        if paint not in self._assets:
            repeats = paints.period_m(paint.pattern)
            image, gain = (
                paints.pattern(paint.pattern) if repeats else (paints.draw_picture(paint.pattern), 1.0)
            )
            if paint.pattern not in self._assets:
                self._assets[paint.pattern] = add_material(self._spec, paint.pattern, image).name
            material = self._spec.add_material(name=f"paint{len(self._assets)}", specular=0)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = paint.pattern
            rgb = np.array(paint.colour) * paint.tone * gain
            material.rgba = (*rgb, paint.opacity)
            self._assets[paint] = material.name
        return self._assets[paint]

    def _geom(self, **fields: object) -> None:
        self._spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, contype=0, conaffinity=0, **fields)
        self._thing_of_geom.append(len(self._footprints_m) - 1)


# Episodes render in turn, so a cache smaller than a suite's number of homes would always miss.
MAX_CACHED_HOMES = 16
_HIDDEN_GROUP = max(SHOWN_GROUPS) + 1


def view(
    home: Home,
    x_m: float,
    y_m: float,
    yaw_rad: float,
    scale: int = 1,
    draw: Callable[..., np.ndarray] = render,
) -> np.ndarray:
    """Return the uint8 RGB picture from a level camera at eye height over (`x_m`, `y_m`).

    Yaw is 0 along +x and grows to the left. `scale` multiplies the size. Any thread may call it.
    With `draw=lib.sim.render.depth`, it is the depth map instead.
    """
    return _renderer_of(home).render(x_m, y_m, yaw_rad, scale, draw)


class _HomeRenderer:
    def __init__(self, home: Home) -> None:
        self._home, self._scene = home, build(home)
        self._data = mujoco.MjData(self._scene.model)
        mujoco.mj_forward(self._scene.model, self._data)
        self._in_use = threading.Lock()

    def render(
        self, x_m: float, y_m: float, yaw_rad: float, scale: int, draw: Callable[..., np.ndarray]
    ) -> np.ndarray:
        scene, cos, sin = self._scene, math.cos(yaw_rad), math.sin(yaw_rad)
        shown = in_sight(self._home, x_m, y_m, yaw_rad, scene.footprints_m)[scene.thing_of_geom]
        with self._in_use:
            scene.model.geom_group[:] = np.where(shown, SHOWN_GROUPS[0], _HIDDEN_GROUP)
            self._data.cam_xpos[0] = x_m, y_m, EYE_HEIGHT_M
            self._data.cam_xmat[0] = sin, 0, -cos, -cos, 0, -sin, 0, 1, 0  # columns: right, up, back
            return draw(
                scene.model, self._data, CAMERA, round(scale * IMAGE_PX[0]), round(scale * IMAGE_PX[1])
            )


# With a condition, threads that want the same home wait for one of them to build it.
@cachetools.cached(cachetools.LRUCache(MAX_CACHED_HOMES), condition=threading.Condition())
def _renderer_of(home: Home) -> _HomeRenderer:
    return _HomeRenderer(home)
