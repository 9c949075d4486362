"""Split a mesh into the convex parts that MuJoCo can collide, and measure an object from those parts.

A part is an array of its corners, in metres.
"""

import hashlib
import io
from importlib.metadata import version

import coacd
import numpy as np
import platformdirs
import trimesh
from scipy import ndimage
from scipy.spatial import ConvexHull

from lib.core.errors import UsageError
from lib.record.storage import write_atomically
from lib.sim import meshes
from lib.sim.assets import HULL_TOLERANCE_M
from lib.sim.props.prop import Cavity
from lib.sim.rotations import from_yaw, raising

type Parts = list[np.ndarray]

# A part may stand out from the surface by `threshold` times half the mesh's length. The search is shallower
# than CoACD's default, which takes ten times as long for a few parts fewer.
_COACD = {
    "threshold": 0.05,
    "max_convex_hull": 64,
    "preprocess_resolution": 80,
    "resolution": 1000,
    "mcts_nodes": 10,
    "mcts_iterations": 30,
    "mcts_max_depth": 2,
}
_SPLIT_TRIANGLES = 4000
_THINNEST_M = 0.0002  # MuJoCo refuses a part with no volume
_MAP_CELLS = 160  # along the longer side of a container's height map
_MAP_LEVELS = 100
_SMALLEST_HOLLOW_M = 0.005


def split(vertices_m: np.ndarray, faces: np.ndarray) -> Parts:
    """Return a mesh's convex parts. They take seconds to find, so they are kept in the user's cache."""
    recipe = repr((_COACD, _SPLIT_TRIANGLES, HULL_TOLERANCE_M, version("coacd"))).encode()
    digest = hashlib.sha256(recipe + vertices_m.tobytes() + faces.tobytes()).hexdigest()
    file = platformdirs.user_cache_path("astra-embodied") / "convex_parts" / f"{digest[:16]}.npz"
    if not file.exists():
        np.savez(content := io.BytesIO(), *_split(vertices_m, faces))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, content.getvalue())
        except OSError as error:
            raise UsageError(
                f"Cannot write {file} ({error}). Set XDG_CACHE_HOME to a writable folder."
            ) from error
    with np.load(file) as stored:
        return list(stored.values())


def _split(vertices_m: np.ndarray, faces: np.ndarray) -> Parts:
    coacd.set_log_level("off")
    found = coacd.run_coacd(coacd.Mesh(*meshes.simplify(vertices_m, faces, _SPLIT_TRIANGLES)), **_COACD)
    # CoACD thickens a mesh that has holes, and the object must not float above the table for that.
    parts = [np.clip(corners_m, vertices_m.min(axis=0), vertices_m.max(axis=0)) for corners_m, _ in found]
    parts = [meshes.hull(each, HULL_TOLERANCE_M)[0] for each in parts if thickness_m(each) > _THINNEST_M]
    return sorted(parts, key=lambda part: part.mean(axis=0).tolist())  # CoACD's threads end in any order


def thickness_m(points_m: np.ndarray) -> float:
    """Return the extent of some points in the direction in which they spread least."""
    return float(np.ptp(points_m @ np.linalg.eigh(np.cov(points_m.T))[1][:, 0]))


def centre_of_mass_m(parts: Parts) -> np.ndarray:
    """Return the centre of mass of parts of one density."""
    solids = [trimesh.Trimesh(*meshes.hull(part, 1e-9)) for part in parts]
    return np.average([each.center_mass for each in solids], axis=0, weights=[each.volume for each in solids])


def resting_rotation(parts: Parts) -> np.ndarray:
    """Return the rotation that stands an object on its nearest stable side, narrowest along y."""
    points_m, centre_m = np.vstack(parts), centre_of_mass_m(parts)
    planes = ConvexHull(points_m).equations
    normals, heights_m = planes[:, :3], planes[:, :3] @ centre_m + planes[:, 3]
    # It can rest on a side if the point of that side's plane under its centre of mass is part of it.
    stable = (
        normal
        for normal, height_m in sorted(zip(normals, heights_m, strict=True), key=lambda side: side[0][2])
        if (heights_m - height_m * (normals @ normal)).max() < 1e-7
    )
    tilt = raising(-next(stable))
    outline_m = (points_m @ tilt.T)[:, :2]
    across = np.vstack([(0, 1), (-1, 0), ConvexHull(outline_m).equations[:, :2]])
    widths_m = np.ptp(outline_m @ across.T, axis=0)
    widths_m[:2] *= 0.95  # keep the file's own axes unless another direction is clearly narrower
    x, y = across[widths_m.argmin()]
    return from_yaw(np.arctan2(x, y)) @ tilt


def grasp_point_m(parts: Parts) -> np.ndarray:
    """Return the middle of the object's cross-section at the x of its centre of mass."""
    centre_m, crossings_m = centre_of_mass_m(parts), []
    for part in parts:
        start, end = (each.reshape(-1, 3) for each in np.broadcast_arrays(part[:, None], part[None]))
        crosses = (start[:, 0] <= centre_m[0]) & (centre_m[0] < end[:, 0])
        start, step = start[crosses], (end - start)[crosses]
        crossings_m.extend(start + step * ((centre_m[0] - start[:, :1]) / step[:, :1]))
    return (np.min(crossings_m, axis=0) + np.max(crossings_m, axis=0)) / 2 if crossings_m else centre_m


def find_cavity(parts: Parts) -> tuple[np.ndarray, Cavity] | None:
    """Return the (x, y) of the largest hollow that opens upwards and its measures, or None if there is none.

    Its rim is the highest level at which walls enclose it. Its width is taken a quarter of the way up, so
    that an object on the table under a flaring wall is not inside.
    """
    cells_m, tops_m, cell_m = _height_map(parts)
    bottom_m = min(part[:, 2].min() for part in parts)
    levels_m = np.linspace(tops_m.max(), bottom_m, _MAP_LEVELS)
    hollows = [_largest_hollow(tops_m >= level_m) for level_m in levels_m]
    areas = np.array([hollow.sum() for hollow in hollows])
    rim = int(np.argmax(areas > areas.max() / 4))  # a dimple in a handle is not the hollow
    hollow, rim_m = hollows[rim], levels_m[rim]
    inside_m = tops_m[hollow & np.isfinite(tops_m)]
    floor_m = inside_m.min() if len(inside_m) > hollow.sum() / 4 else bottom_m  # a ring has no floor
    if not (low := hollow & (tops_m < floor_m + (rim_m - floor_m) / 4)).any():
        return None
    centre_m = cells_m[low].mean(axis=0)
    x_m, y_m = np.abs(cells_m[~low] - centre_m).T
    radius_m = float(np.hypot(x_m, y_m).min())
    halves_m = [(half, y_m[x_m < half].min()) for half in np.arange(cell_m, x_m.max(), cell_m)]
    half_x_m, half_y_m = max(halves_m, key=np.prod)
    if min(radius_m, rim_m - floor_m) < _SMALLEST_HOLLOW_M:
        return None
    is_round = bool(np.pi * radius_m**2 > 4 * half_x_m * half_y_m)
    half_size_m = (radius_m, radius_m) if is_round else (float(half_x_m), float(half_y_m))
    return centre_m, Cavity(half_size_m, float(floor_m), float(rim_m), is_round)


def _height_map(parts: Parts) -> tuple[np.ndarray, np.ndarray, float]:
    """Return a grid of (x, y), the height of the object's top at each (-inf beside it), and the spacing."""
    low_m, high_m = np.vstack(parts).min(axis=0)[:2], np.vstack(parts).max(axis=0)[:2]
    cell_m = float((high_m - low_m).max() / _MAP_CELLS)
    axes_m = [np.arange(start - 2 * cell_m, end + 3 * cell_m, cell_m) for start, end in np.c_[low_m, high_m]]
    cells_m = np.stack(np.meshgrid(*axes_m, indexing="ij"), axis=-1)
    tops_m = np.full(cells_m.shape[:2], -np.inf)
    # Each part is widened by a cell, so that no thin wall slips between two rows of the grid.
    widening_m = cell_m / 2 * np.array([(x, y, 0) for x in (-1, 1) for y in (-1, 1)])
    for part in parts:
        wide_m = (part[:, None] + widening_m).reshape(-1, 3)
        near = ((cells_m >= wide_m.min(axis=0)[:2]) & (cells_m <= wide_m.max(axis=0)[:2])).all(axis=-1)
        planes = ConvexHull(wide_m).equations
        slopes = np.where(np.abs(planes[:, 2]) < 1e-9, 1e-9, planes[:, 2])
        crossings_m = -(cells_m[near] @ planes[:, :2].T + planes[:, 3]) / slopes
        top_m, underside_m = crossings_m[:, slopes > 0].min(axis=1), crossings_m[:, slopes < 0].max(axis=1)
        tops_m[near] = np.maximum(tops_m[near], np.where(top_m >= underside_m, top_m, -np.inf))
    return cells_m, tops_m, cell_m


def _largest_hollow(is_wall: np.ndarray) -> np.ndarray:
    labels, _ = ndimage.label(~is_wall)
    sizes = np.bincount(labels.ravel())
    sizes[[0, labels[0, 0]]] = 0  # the walls, and the space around them
    return (labels == sizes.argmax()) & sizes.any()
