"""Make a prop from the user's own mesh file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from cachetools import LRUCache
from PIL import Image

from lib.core import typed
from lib.core.code_digest import short_digest
from lib.core.errors import UsageError, choose
from lib.sim import meshes, solids
from lib.sim.props import convex_parts
from lib.sim.props.mesh_file import read_mesh
from lib.sim.props.prop import COLOURS, Prop, Skin
from lib.sim.rotations import raising
from lib.sim.shapes import Shape

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
LENGTH_RANGE_M = (0.01, 0.8)
DENSITY_KG_M3 = 600.0  # as of wood

_UP = {
    sign + name: int(f"{sign}1") * np.eye(3)[axis] for axis, name in enumerate("xyz") for sign in ("", "-")
}
_MIN_THICKNESS_M = 0.001
_MIN_MASS_KG = 0.001
_PLAIN_TRIANGLES = 6000  # a surface of one colour is drawn with about this many at most

# A task's function may ask for its prop for every seed. Each entry has the files that were read.
_made: LRUCache[tuple, tuple[dict[Path, tuple[int, int] | None], Prop]] = LRUCache(64)


def from_mesh(
    file: str | Path,
    name: str | None = None,
    *,
    units: str | None = None,
    size_m: float | None = None,
    up: str | None = None,
    mass_kg: float | None = None,
    colour: str | None = None,
    container: bool = False,
) -> Prop:
    """Make an object from an OBJ, STL or GLB file, for use in a task like any shipped one.

    Args:
        file: The mesh, of at most 50 MB and 200,000 triangles.
        name: What an instruction calls it; by default the file's name.
        units: The file's unit of length: "m" (the default), "cm", "mm" or "in".
        size_m: Instead of `units`, the length of its longest side.
        up: The file's axis that points up, such as "y" or "-x"; by default "y" for GLB and otherwise "z".
        mass_kg: By default, the mass that it would have if made of wood.
        colour: The name of a colour to paint it in, in place of the file's colours and textures.
        container: Whether to measure its hollow, so that `Inside` can put objects there.

    Returns:
        The prop, standing on the nearest side on which it can rest, and turned to be narrowest along y.
    """
    path = typed.path("file", file).resolve()
    if units is not None and size_m is not None:
        raise UsageError("Give either `units` or `size_m`, not both.")
    up = str(up or ("y" if path.suffix.lower() == ".glb" else "z")).strip().lower().removeprefix("+")
    if up not in _UP:
        raise UsageError(f"up must be one of {', '.join(_UP)}; got {up!r}.")
    settings = (
        choose("unit", units or "m", METRES_PER_UNIT),
        None if size_m is None else typed.number("size_m", size_m, LENGTH_RANGE_M[0]),
        up,
        choose("colour", colour, COLOURS) if colour else None,
        typed.flag("container", container),
    )
    stamps, prop = _made.get((path, settings), ({}, None))
    if prop is None or any(_stamp(each) != stamp for each, stamp in stamps.items()):
        files, prop = _make(path, *settings)
        _made[path, settings] = {each: _stamp(each) for each in files}, prop
    return replace(
        prop,
        name=typed.text("name", "" if name is None else name) or path.stem.replace("_", " "),
        mass_kg=prop.mass_kg if mass_kg is None else typed.number("mass_kg", mass_kg, _MIN_MASS_KG),
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ctime_ns, path.stat().st_size) if path.exists() else None


def _make(
    path: Path, units: str, size_m: float | None, up: str, colour: str | None, container: bool
) -> tuple[tuple[Path, ...], Prop]:
    file = read_mesh(path, COLOURS[colour] if colour else None)
    corners = np.vstack([skin.shape.corners_m for skin in file.skins]).reshape(-1, 3)
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    to_upright_m = _metres_per_unit(path, corners, units, size_m) * raising(_UP[up])
    surface = trimesh.Trimesh((corners - middle) @ to_upright_m.T, np.arange(len(corners)).reshape(-1, 3))
    is_closed = surface.is_watertight and surface.is_winding_consistent
    if is_inside_out := is_closed and surface.volume < 0:
        surface.invert()
    if not (parts := convex_parts.split(np.array(surface.vertices), np.array(surface.faces))):
        raise UsageError(f"{path.name} is too thin to collide with anything. Give it a thickness.")

    rotation = convex_parts.resting_rotation(parts)
    parts = [part @ rotation.T for part in parts]
    origin_m, cavity = (np.vstack(parts).min(axis=0) + np.vstack(parts).max(axis=0)) / 2, None
    if container:
        if (found := convex_parts.find_cavity([part - origin_m for part in parts])) is None:
            raise UsageError(
                f"{path.name} has no hollow that opens upwards when its {up} axis points up. "
                "If it lies on its side or upside down, name the right axis as `up`."
            )
        origin_m[:2] += found[0]  # a cavity is centred on its prop's z axis
        cavity = found[1]
    parts = [part - origin_m for part in parts]

    skins = []
    for skin in file.skins:
        corners_m = (skin.shape.corners_m - middle) @ (rotation @ to_upright_m).T - origin_m
        shape = _simplified(Shape(corners_m, skin.shape.uv), skin)
        back = Shape(shape.corners_m[:, ::-1], shape.uv[:, ::-1])
        # MuJoCo draws only the front of a triangle, and an open surface is seen from both sides.
        skins.append(replace(skin, shape=back if is_inside_out else shape if is_closed else shape + back))
    hulls = tuple(map(solids.hull, parts))
    volume_m3 = surface.volume if is_closed else sum(hull.volume_m3 for hull in hulls)
    return file.files, Prop(
        name=path.stem,
        half_size_m=tuple(np.abs(np.vstack(parts)).max(axis=0).tolist()),
        mass_kg=max(DENSITY_KG_M3 * float(volume_m3), _MIN_MASS_KG),
        solids=hulls,
        skins=tuple(skins),
        cavity=cavity,
        grasp_m=tuple(convex_parts.grasp_point_m(parts).tolist()),
        mesh_digest=short_digest(str(each).encode() for each in (file.digest, up, colour)),
    )


def _metres_per_unit(path: Path, corners: np.ndarray, units: str, size_m: float | None) -> float:
    """Return the factor from the file's numbers to metres. Raise UsageError if the size is not plausible."""
    if not (length := float(np.ptp(corners, axis=0).max())):
        raise UsageError(f"{path.name} has no size: all of its vertices are at one point.")
    factor, (least_m, most_m) = size_m / length if size_m else METRES_PER_UNIT[units], LENGTH_RANGE_M
    if not least_m <= (size_m or factor * length) <= most_m:
        ways = [
            f'units="{name}" (it is then {metres * length:.3g} m long)'
            for name, metres in METRES_PER_UNIT.items()
            if least_m <= metres * length <= most_m
        ]
        advice = f" Its units are probably not {units}. Give {', or '.join([*ways, 'its length as size_m'])}."
        raise UsageError(
            f"{path.name} would be {factor * length:.3g} m long, and an object must be from {least_m} to "
            f"{most_m} m.{'' if size_m else advice}"
        )
    if factor * convex_parts.thickness_m(corners) < _MIN_THICKNESS_M:
        raise UsageError(f"{path.name} is flat. An object must be at least {_MIN_THICKNESS_M} m thick.")
    return factor


def _simplified(shape: Shape, skin: Skin) -> Shape:
    """Return the shape with fewer triangles, unless that would lose the coordinates of its picture."""
    if isinstance(skin.paint, Image.Image) or len(shape.corners_m) <= _PLAIN_TRIANGLES:
        return shape
    corners_m = shape.corners_m.reshape(-1, 3)
    vertices_m, faces = meshes.simplify(corners_m, np.arange(len(corners_m)).reshape(-1, 3), _PLAIN_TRIANGLES)
    return Shape(vertices_m[faces], np.zeros((len(faces), 3, 2)))
