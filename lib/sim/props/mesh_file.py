"""Read an OBJ, STL or GLB file as painted surfaces, in the file's own units and axes."""

import glob
import hashlib
import io
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.material import PBRMaterial

from lib.core.errors import UsageError
from lib.sim.props.obj_text import plain_text
from lib.sim.props.prop import COLOURS, Skin
from lib.sim.shapes import Shape, join
from lib.sim.textures import Rgb

FORMATS = (".obj", ".stl", ".glb")
MAX_FILE_MB = 50
MAX_TRIANGLES = 200_000
MAX_TEXTURE_PX = 1024  # a larger picture is shrunk, since a camera never shows more of it

_PALETTE_COLOURS = 256
_COMPRESSED = re.compile(rb'"extensionsRequired"\s*:\s*\[[^]]*(?:_compression|_basisu)"')
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50
_GAMMA = 2.2  # glTF gives its colours as linear light, and MuJoCo draws the numbers as they are


@dataclass(frozen=True)
class MeshFile:
    """What a mesh file holds."""

    skins: tuple[Skin, ...]  # one for each colour or picture
    files: tuple[Path, ...]  # the file, and the materials and textures that it names
    digest: str  # a hash of the content of those files


class _SideFiles(trimesh.resolvers.FilePathResolver):
    """Gives trimesh the materials and textures that a mesh names, and notes which it asked for."""

    def __init__(self, mesh_file: Path) -> None:
        super().__init__(str(mesh_file))
        self._folder = mesh_file.parent
        self.found: dict[Path, bytes] = {}
        self.missing: list[str] = []

    def get(self, name: str) -> bytes:
        # Exporters write Windows paths, in any case, or paths on the author's machine to a file now beside.
        relative = Path(name.strip().replace("\\", "/"))
        after_options = relative.name.rpartition(" ")[2]  # as in "map_Kd -clamp on label.png"
        names = (relative, relative.name, after_options)
        for path in (path for each in names for path in self._in_any_case(Path(each))):
            with suppress(OSError, SyntaxError, UsageError):  # trimesh would hide these, and draw no texture
                content = _read(path)
                if path.suffix.lower() not in (".mtl", ".bin"):
                    Image.open(io.BytesIO(content)).verify()
                self.found[path] = content
                return plain_text(content) if path.suffix.lower() == ".mtl" else content
        self.missing.append(name)
        raise FileNotFoundError(name)

    def _in_any_case(self, relative: Path) -> list[Path]:
        path = self._folder / relative
        return [path, *sorted(path.parent.glob(glob.escape(path.name), case_sensitive=False))]


def read_mesh(path: Path, colour: Rgb | None) -> MeshFile:
    """Read a mesh file, painted with `colour` or else as the file says. Raise UsageError if it is broken."""
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise UsageError(f"{path.name} is not an OBJ, STL or GLB file. Export it as one of those.")
    if not (content := _read(path)).strip():
        raise UsageError(f"{path.name} is empty.")
    if content.startswith(b"version https://git-lfs"):
        raise UsageError(f"{path.name} is only a pointer to a file in Git LFS. Run `git lfs pull`.")
    if suffix == ".glb" and _COMPRESSED.search(content):
        raise UsageError(f"{path.name} is compressed, as with Draco. Export it without compression.")
    side_files = _SideFiles(path)
    try:
        readable = {".obj": plain_text, ".stl": _without_padding}.get(suffix, bytes)(content)
        scene = trimesh.load_scene(io.BytesIO(readable), suffix[1:], side_files, process=False)
        meshes = [each for each in scene.dump() if isinstance(each, trimesh.Trimesh) and len(each.faces)]
        _check_triangles(path, meshes)
        if side_files.missing and not colour:
            raise UsageError(
                f"{path.name} takes its look from {side_files.missing[0]}, which is missing, damaged or too "
                "large. Put that file beside it, or give a `colour`."
            )
        skins = _merged([_plain(mesh, colour) if colour else _painted(mesh) for mesh in meshes])
    except UsageError:
        raise
    except Exception as error:  # each of trimesh's readers fails in its own way
        raise UsageError(f"{path.name} is damaged, or is not {suffix[1:].upper()}: {error!r}") from error
    digest = hashlib.sha256(b"".join([content, *side_files.found.values()])).hexdigest()
    return MeshFile(skins, (path, *side_files.found), digest)


def _read(path: Path) -> bytes:
    try:
        if (size_mb := path.stat().st_size / 1e6) > MAX_FILE_MB:
            raise UsageError(f"{path.name} has {size_mb:.0f} MB, and the limit is {MAX_FILE_MB} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def _without_padding(stl: bytes) -> bytes:
    """Drop the line ends or zeros that some programs write after a binary STL, which trimesh then refuses."""
    triangles = int.from_bytes(stl[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    end = _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * triangles
    return stl if stl[end:].strip(b"\0\r\n ") else stl[:end]


def _check_triangles(path: Path, meshes: list[trimesh.Trimesh]) -> None:
    if not meshes:
        raise UsageError(f"{path.name} holds no triangles: it is damaged, or has only points or lines.")
    if (count := sum(len(mesh.faces) for mesh in meshes)) > MAX_TRIANGLES:
        raise UsageError(
            f"{path.name} has {count:,} triangles, and the limit is {MAX_TRIANGLES:,}. "
            "Simplify it first, as with Blender's Decimate modifier."
        )
    if not all(np.isfinite(mesh.triangles).all() for mesh in meshes):
        raise UsageError(f"{path.name} is damaged: some of its coordinates are not numbers.")


def _painted(mesh: trimesh.Trimesh) -> Skin:
    """Return a mesh with its texture, its material's colour or its vertices' colours, or else in grey."""
    visual = mesh.visual
    if isinstance(visual, trimesh.visual.ColorVisuals):
        return _from_palette(mesh, visual.face_colors) if visual.defined else _plain(mesh, COLOURS["grey"])
    assert isinstance(visual, trimesh.visual.TextureVisuals)
    if (vertex_colours := visual.vertex_attributes.get("color")) is not None:
        return _from_palette(mesh, trimesh.visual.to_rgba(vertex_colours)[mesh.faces].mean(axis=1))
    material, tint = visual.material, np.ones(3)
    if isinstance(material, PBRMaterial):
        picture, factor = material.baseColorTexture, material.baseColorFactor
        rgb = tint = tint if factor is None else (factor[:3] / 255) ** (1 / _GAMMA)
    elif material.image == trimesh.visual.material.empty_material().image and not material.kwargs:
        return _plain(mesh, COLOURS["grey"])
    else:
        picture, rgb = material.image, material.diffuse[:3] / 255
    if picture is None or visual.uv is None:
        return _plain(mesh, (float(rgb[0]), float(rgb[1]), float(rgb[2])))
    if picture.mode == "I;16":  # Pillow would clip 16-bit grey, and not scale it
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    picture = picture.convert("RGB")
    picture.thumbnail((MAX_TEXTURE_PX, MAX_TEXTURE_PX))
    uv = np.asarray(visual.uv)[mesh.faces] * (1, -1) + (0, 1)  # trimesh's v runs up the picture
    return Skin(Shape(np.array(mesh.triangles), uv), Image.fromarray((picture * tint).astype(np.uint8)))


def _plain(mesh: trimesh.Trimesh, rgb: Rgb) -> Skin:
    return Skin(Shape(np.array(mesh.triangles), np.zeros((len(mesh.faces), 3, 2))), rgb)


def _from_palette(mesh: trimesh.Trimesh, face_colours: np.ndarray) -> Skin:
    """MuJoCo has no colours per vertex, so each triangle is given one pixel of a small picture."""
    indexed = Image.fromarray(face_colours[None, :, :3].astype(np.uint8)).quantize(_PALETTE_COLOURS)
    palette = np.resize(np.array(indexed.getpalette(), np.uint8), (1, _PALETTE_COLOURS, 3))
    uv = np.full((len(mesh.faces), 3, 2), 0.5)
    uv[..., 0] = (np.asarray(indexed).T + 0.5) / _PALETTE_COLOURS
    return Skin(Shape(np.array(mesh.triangles), uv), Image.fromarray(palette))


def _merged(skins: list[Skin]) -> tuple[Skin, ...]:
    """Join the skins that have the same paint, so that each picture is held once."""
    groups: dict[object, list[Skin]] = defaultdict(list)
    for skin in skins:
        groups[skin.paint.tobytes() if isinstance(skin.paint, Image.Image) else skin.paint].append(skin)
    return tuple(Skin(join(each.shape for each in group), group[0].paint) for group in groups.values())
