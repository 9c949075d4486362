"""Robots from MuJoCo Menagerie, made quick to compile and to draw.

Menagerie's meshes are CAD exports: a Panda with a Robotiq has a quarter of a million triangles. Lighter
copies are made on first use and kept in the user's cache folder.
"""

import functools
import hashlib
import math
import tempfile
from pathlib import Path

import mujoco
import numpy as np
import platformdirs
from filelock import FileLock

from lib.core.errors import UsageError
from lib.sim import meshes
from lib.sim.menagerie import find_model
from lib.sim.render import SHOWN_GROUPS

HULL_TOLERANCE_M = 0.0003

# A part keeps triangles in proportion to the square root of its area, as small parts are seen from closer.
_FACES_PER_M = 2600
_MIN_FACES = 40
_MIN_SHARE = 0.04  # even an intricate part keeps this fraction of its triangles
_DRAWN_SUFFIX = "_drawn"


def robot_spec(relative_xml: str, skinned: bool = False) -> mujoco.MjSpec:
    """Return a fresh spec of a Menagerie model, such as "robotiq_2f85_v4/2f85.xml", without its lights.

    Masses and inertias are the original's. Collision meshes keep their names, and their convex hulls to
    within HULL_TOLERANCE_M. `skinned` draws only the outside of each part, for a model whose parts are
    riddled with screw holes and are seen from close by.
    """
    xml = find_model(relative_xml)
    folder = _light_meshes(xml, Path(platformdirs.user_cache_dir("astra-embodied"), "meshes"), skinned)
    spec = mujoco.MjSpec.from_file(str(xml))
    for light in spec.lights:
        spec.delete(light)
    with np.load(folder / "inertias.npz") as stored:
        inertias = stored["by_body"]
    for body, row in zip(spec.bodies[1:], inertias[1:], strict=True):
        if not body.explicitinertial:
            body.explicitinertial = True
            body.mass, body.ipos, body.iquat, body.inertia = row[0], row[1:4], row[4:8], row[8:]

    files = {file.stem: file for file in folder.glob("*.obj")}
    for geom in spec.geoms:
        if geom.meshname + _DRAWN_SUFFIX in files and _is_drawn(geom):
            geom.meshname += _DRAWN_SUFFIX
    for mesh in spec.meshes:
        if {_mesh_name(mesh), _mesh_name(mesh) + _DRAWN_SUFFIX} & files.keys():
            spec.delete(mesh)
    for name, file in sorted(files.items()):
        # Shell inertia is defined for open surfaces too.
        spec.add_mesh(
            name=name, file=str(file), scale=(1, 1, 1), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        )
    return spec


def _mesh_name(mesh: mujoco.MjsMesh) -> str:
    return mesh.name or Path(mesh.file).stem


def _is_drawn(geom: mujoco.MjsGeom) -> bool:
    return geom.group in SHOWN_GROUPS


@functools.cache
def _light_meshes(xml: Path, cache: Path, skinned: bool) -> Path:
    """Return the folder of a model's lighter meshes, making it if needed. Its name hashes all its inputs."""
    digest = hashlib.sha256(f"{xml.name} {skinned} {mujoco.__version__}".encode())
    digest.update(Path(__file__).read_bytes() + Path(meshes.__file__).read_bytes())
    for file in sorted(path for path in xml.parent.rglob("*") if path.is_file()):
        digest.update(file.read_bytes() if file.suffix == ".xml" else b"%d" % file.stat().st_size)
    folder = cache / f"{xml.stem}-{digest.hexdigest()[:16]}"
    if folder.is_dir():
        return folder
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=cache) as scratch:
            if not folder.is_dir():
                draft = Path(scratch, "draft")
                draft.mkdir()
                _write_light_meshes(xml, draft, skinned)
                draft.rename(folder)  # a rename is atomic, so a killed process leaves no partial folder
    except OSError as error:
        raise UsageError(
            f"Cannot write to {cache} ({error}). Set XDG_CACHE_HOME to a writable folder."
        ) from error
    return folder


def _write_light_meshes(xml: Path, folder: Path, skinned: bool) -> None:
    spec = mujoco.MjSpec.from_file(str(xml))
    model = spec.compile()
    by_body = np.column_stack([model.body_mass, model.body_ipos, model.body_iquat, model.body_inertia])
    np.savez(folder / "inertias.npz", by_body=by_body)
    for name in {geom.meshname for geom in spec.geoms} - {""}:
        geoms = [geom for geom in spec.geoms if geom.meshname == name]
        drawn = [geom for geom in geoms if _is_drawn(geom)]
        # Simplifying would lose texture coordinates, or alter the physics of a geom that also collides.
        if any(geom.contype or geom.conaffinity or _is_textured(model, geom) for geom in drawn):
            continue
        vertices_m, faces = _as_authored(model, model.mesh(name).id)
        if len(drawn) < len(geoms):
            _write_obj(folder / f"{name}.obj", *meshes.hull(vertices_m, HULL_TOLERANCE_M))
        if drawn:
            size_m = math.sqrt(np.linalg.norm(meshes.face_areas(vertices_m, faces), axis=1).sum())
            target_faces = round(max(_MIN_FACES, _FACES_PER_M * size_m, _MIN_SHARE * len(faces)))
            if skinned:
                vertices_m, faces = meshes.outer_skin(vertices_m, faces)
            _write_obj(
                folder / f"{name}{_DRAWN_SUFFIX}.obj", *meshes.simplify(vertices_m, faces, target_faces)
            )


def _is_textured(model: mujoco.MjModel, geom: mujoco.MjsGeom) -> bool:
    return bool(geom.material) and bool((model.material(geom.material).texid >= 0).any())


def _as_authored(model: mujoco.MjModel, mesh_id: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a mesh's vertices and faces in its file's frame, from which MuJoCo's compiler moved them."""
    vertices_m = model.mesh_vert[model.mesh_vertadr[mesh_id] :][: model.mesh_vertnum[mesh_id]]
    faces = model.mesh_face[model.mesh_faceadr[mesh_id] :][: model.mesh_facenum[mesh_id]]
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, model.mesh_quat[mesh_id])
    return vertices_m @ rotation.reshape(3, 3).T + model.mesh_pos[mesh_id], faces


def _write_obj(file: Path, vertices_m: np.ndarray, faces: np.ndarray) -> None:
    normals, normal_of = np.unique(
        meshes.corner_normals(vertices_m, faces).round(3), axis=0, return_inverse=True
    )
    corners = np.stack([faces, normal_of.reshape(-1, 3)], axis=2).reshape(-1, 6) + 1
    with file.open("w") as obj:
        np.savetxt(obj, vertices_m, fmt="v %.6f %.6f %.6f")
        np.savetxt(obj, normals, fmt="vn %.3f %.3f %.3f")
        np.savetxt(obj, corners, fmt="f %d//%d %d//%d %d//%d")
