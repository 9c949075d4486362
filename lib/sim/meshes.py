"""Triangle meshes: lighter copies for drawing and for collision, and normals for shading."""

import math

import fast_simplification
import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull

_CREASE_RAD = math.radians(42)
# The finest joins the vertices that CAD exports repeat for each face. The others are for assemblies, whose
# screws and seams stall the collapse of edges.
_WELD_CELLS_MM = (0.01, 0.5, 1.0, 2.0, 3.0)


def simplify(vertices_m: np.ndarray, faces: np.ndarray, target_faces: int) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and faces of about the same surface, with about `target_faces` faces where that can be had."""
    # The library's error thresholds are absolute: in metres, every collapse would look equally harmless.
    vertices_mm = vertices_m * 1000
    for cell_mm in _WELD_CELLS_MM:
        vertices_mm, faces = _weld(vertices_mm, faces, cell_mm)
        if len(faces) > target_faces:
            vertices_mm, faces = fast_simplification.simplify(
                vertices_mm, faces, target_count=target_faces, agg=6
            )
        if len(faces) < 1.5 * target_faces:
            break
    return vertices_mm / 1000, faces


def _weld(vertices: np.ndarray, faces: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """Merge the vertices in each cell of a grid, and drop the faces that collapse or now repeat another."""
    _, cell_of, counts = np.unique(np.round(vertices / cell), axis=0, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), 3))
    np.add.at(sums, cell_of, vertices)
    faces = cell_of[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    lowest_first = (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3
    return sums / counts[:, None], np.unique(np.take_along_axis(faces, lowest_first, axis=1), axis=0)


def hull(vertices_m: np.ndarray, tolerance_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and faces of a convex hull with few corners. No vertex is over `tolerance_m` beyond a face."""
    corners = vertices_m[ConvexHull(vertices_m).vertices]
    # Widest along each principal axis and each diagonal between them: a start that is never flat.
    whitened = np.linalg.svd(corners - corners.mean(axis=0), full_matrices=False)[0]
    directions = np.indices((3, 3, 3)).reshape(3, -1) - 1
    chosen = list(np.unique((whitened @ directions).argmax(axis=0)))
    while True:
        shape = ConvexHull(corners[chosen])
        outside_m = (corners @ shape.equations[:, :3].T + shape.equations[:, 3]).max(axis=1)
        if outside_m.max() <= tolerance_m:
            break
        chosen.append(outside_m.argmax())
    faces = shape.simplices
    inward = (face_areas(shape.points, faces) * shape.equations[:, :3]).sum(axis=1) < 0
    return shape.points, np.where(inward[:, None], faces[:, ::-1], faces)


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each face's outward normal, as long as its area."""
    a, b, c = vertices[faces].transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


def corner_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """A unit normal for each corner of each face, (3 x faces, 3): smooth over curves, sharp at creases."""
    areas = np.repeat(face_areas(vertices, faces), 3, axis=0)
    flat = _unit(areas)
    count = len(areas)
    at_vertex = sparse.csr_array((np.ones(count), (np.arange(count), faces.ravel())))
    corner, neighbour = (at_vertex @ at_vertex.T).nonzero()
    smooth = (flat[corner] * flat[neighbour]).sum(axis=1) > math.cos(_CREASE_RAD)
    sums = np.zeros_like(areas)
    np.add.at(sums, corner[smooth], areas[neighbour[smooth]])
    return _unit(sums)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
