"""Reduce a MuJoCo scene to the arrays that its pictures depend on, and draw it again from those.

The arrays may come from someone else's run folder. So the model is rebuilt from numbers, call by call:
MuJoCo is given no XML, no compiled model, no file name and no plugin.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from types import SimpleNamespace

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.drawing import Arrays, Drawing
from lib.core.errors import DamagedRecord
from lib.sim import render

MAX_MARKERS = 8


def _named(prefix: str, names: str) -> list[str]:
    return [prefix + name for name in names.split()]


# The arrays that make up a pose. None holds an index, so a wrong value gives only a wrong picture.
_POSED = (
    *_named("data.", "qpos mocap_pos mocap_quat cam_xpos cam_xmat light_xpos light_xdir"),
    *_named("model.", "qpos0 body_pos body_quat jnt_pos jnt_axis flex_rgba flex_radius flex_flatskin"),
    *_named("model.geom_", "pos quat size rgba castshadow"),
    *_named("model.mat_", "rgba emission specular shininess reflectance texrepeat texuniform"),
    *_named(
        "model.light_", "active castshadow ambient diffuse specular attenuation cutoff exponent softness"
    ),
    *_named("model.cam_", "fovy intrinsic sensorsize distortion"),
    *_named("model.vis.headlight.", "ambient diffuse specular"),
    *("model.vis.rgba.haze", "model.stat.center", "views", "markers"),
)
# Single numbers of the model, each with the most that a stored scene may ask for.
_SETTINGS = {
    "stat.extent": 1e6,
    "vis.headlight.active": 1,
    "vis.quality.shadowsize": 16384,
    "vis.quality.offsamples": 16,
    **dict.fromkeys(_named("vis.quality.", "numslices numstacks numquads"), 256),
    **dict.fromkeys(_named("vis.map.", "znear zfar haze shadowclip shadowscale"), 1e6),
}
_MAX_IMAGE_PX = 8192
# For each list of a mesh's vectors, the name of the faces' indices into it.
_MESH_FACES = {"vert": "face", "normal": "facenormal", "texcoord": "facetexcoord"}
_GEOM = mujoco.mjtGeom
_SHAPES = [_GEOM(kind) for kind in range(int(_GEOM.mjGEOM_MESH) + 1)]  # every kind that needs no plugin

type View = str | Camera  # a camera's name in the model, or a virtual camera


def capture(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    views: Mapping[str, View],
    image_size_px: tuple[int, int],
    look: Callable[[], tuple[Sequence[Camera], Sequence[render.Marker]]],
) -> Drawing:
    """Return the drawing of a running scene, as its cameras `views` show it.

    `look` is called before each pose is read, and returns the virtual cameras and the markers as they are.
    """
    arrays = _posed_arrays(model, data, sum(isinstance(view, Camera) for view in views.values()))
    # A pose is read at every step, and joining the bytes of each type is quicker than converting each array.
    arrays = dict(sorted(arrays.items(), key=lambda named: named[1].dtype.str))
    by_type = {
        dtype: [array.reshape(-1).data for array in alike]
        for dtype, alike in groupby(arrays.values(), attrgetter("dtype"))
    }

    def pose() -> np.ndarray:
        cameras, markers = look()
        for row, camera in zip(arrays["views"], cameras, strict=True):
            row[:3], row[3:12], row[12] = camera.position_m, camera.axes.ravel(), camera.focal_px
        arrays["markers"][:] = 0
        for row, marker in zip(arrays["markers"], markers, strict=False):
            row[:3], row[3], row[4:] = marker.position_m, marker.radius_m, marker.rgba
        joined = [np.frombuffer(b"".join(parts), dtype) for dtype, parts in by_type.items()]
        return np.concatenate(joined, dtype=np.float32)

    is_shown = np.isin(model.geom_group, render.SHOWN_GROUPS)
    kinds = np.where(is_shown, np.minimum(model.geom_type, int(_GEOM.mjGEOM_MESH)), int(_GEOM.mjGEOM_SPHERE))
    meshes = np.unique(model.geom_dataid[kinds == int(_GEOM.mjGEOM_MESH)]).tolist()
    is_flex_shown = np.isin(model.flex_group, render.SHOWN_GROUPS) & (model.flex_interp == 0)
    assets = [
        *(_mesh(model, index) for index in meshes),
        *(_texture(model, index) for index in range(model.ntex)),
        *(_height_field(model, index) for index in range(model.nhfield)),
        *(_flex(model, index, bool(is_flex_shown[index])) for index in range(model.nflex)),
    ]
    layout = {
        "cameras": np.array(list(views)),
        "camera_ids": np.array([model.camera(v).id if isinstance(v, str) else -1 for v in views.values()]),
        "sizes": np.array([*image_size_px, model.ncam]),
        "posed": np.array([f"{name} {array.size}" for name, array in arrays.items()]),
        "settings": np.array([f"{name} {attrgetter(name)(model)}" for name in _SETTINGS]),
        "meshes": np.array(meshes, int),
        "bodies": np.c_[model.body_parentid, model.body_mocapid >= 0][1:],
        "joints": np.c_[model.jnt_bodyid, model.jnt_type],
        "geoms": np.c_[model.geom_bodyid, kinds, model.geom_dataid, model.geom_matid, is_shown],
        "materials": model.mat_texid[:, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)],
        "lights": model.light_type,
    }
    return Drawing(layout, assets, pose)


def _posed_arrays(model: mujoco.MjModel, data: mujoco.MjData, virtual_cameras: int) -> Arrays:
    views, markers = np.zeros((virtual_cameras, 13)), np.zeros((MAX_MARKERS, 8))
    scene = SimpleNamespace(model=model, data=data, views=views, markers=markers)
    return {name: attrgetter(name)(scene) for name in _POSED}


def _rows(model: mujoco.MjModel, kind: str, index: int, field: str, counted_as: str = "") -> np.ndarray:
    """Return one asset's rows of an array of the model, such as one mesh's of `mesh_vert`."""
    start, count = (getattr(model, f"{kind}_{counted_as or field}{end}")[index] for end in ("adr", "num"))
    return getattr(model, f"{kind}_{field}")[start : start + count]


def _mesh(model: mujoco.MjModel, index: int) -> Arrays:
    mesh: Arrays = {}
    for vectors, faces in _MESH_FACES.items():
        if len(rows := _rows(model, "mesh", index, vectors)):
            mesh |= {vectors: rows, faces: _rows(model, "mesh", index, faces, "face")}
    return mesh


def _texture(model: mujoco.MjModel, index: int) -> Arrays:
    shape = (model.tex_height[index], model.tex_width[index], model.tex_nchannel[index])
    pixels = model.tex_data[model.tex_adr[index] :][: np.prod(shape)].reshape(shape)
    return {
        # Differences between neighbours pack into about half the space.
        "pixel_steps": np.concatenate([pixels[:, :1], pixels[:, 1:] - pixels[:, :-1]], axis=1),
        "kind": np.array([model.tex_type[index], model.tex_colorspace[index]]),
    }


def _height_field(model: mujoco.MjModel, index: int) -> Arrays:
    return {"heights": model.hfield(index).data, "size": model.hfield_size[index]}


def _flex(model: mujoco.MjModel, index: int, is_shown: bool) -> Arrays:
    corners = model.flex_dim[index] + 1
    elements = slice(first := model.flex_elemdataadr[index], first + model.flex_elemnum[index] * corners)
    flex = {
        "bodies": _rows(model, "flex", index, "vertbodyid", "vert"),
        "vert": _rows(model, "flex", index, "vert"),
        "elem": model.flex_elem[elements].reshape(-1, corners),
        "look": np.array([model.flex_matid[index], is_shown]),
    }
    if (first := model.flex_texcoordadr[index]) >= 0:
        used = model.flex_elemtexcoord[elements]
        flex |= {"texcoord": model.flex_texcoord[first : first + used.max() + 1], "elemtexcoord": used}
    return flex


class StoredScene:
    """A scene rebuilt from the arrays of a `Drawing`. It can be posed and drawn, but not simulated."""

    def __init__(self, layout: Arrays, assets: Sequence[Arrays], start_pose: np.ndarray) -> None:
        try:
            self._model = model = _build(layout, assets)
            self._data = mujoco.MjData(model)
            self._camera_ids = dict(
                zip(layout["cameras"].tolist(), layout["camera_ids"].tolist(), strict=True)
            )
            self._size_px = [int(size) for size in np.clip(layout["sizes"][:2], 1, _MAX_IMAGE_PX)]
            self._virtual = [name for name, index in self._camera_ids.items() if index < 0]
            self._arrays = _posed_arrays(model, self._data, len(self._virtual))
            self._posed = [(name, int(size)) for name, size in map(str.split, layout["posed"].tolist())]
            self.pose(start_pose)
        except (ValueError, LookupError, TypeError, AttributeError, mujoco.FatalError) as error:
            raise DamagedRecord(f"The stored scene is damaged: {error!r}") from None
        self.cameras: tuple[str, ...] = tuple(self._camera_ids)

    def pose(self, pose: np.ndarray) -> None:
        """Put everything where it was when the drawing's `pose` returned this vector."""
        start = 0
        for name, size in self._posed:
            self._arrays[name].reshape(-1)[:] = pose[start : (start := start + size)]
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_flex(self._model, self._data)

    def render(self, camera: str) -> np.ndarray:
        """Return a camera's upright uint8 RGB image, at the size of a packet's."""
        if camera not in self._virtual:
            return render.render(self._model, self._data, str(self._camera_ids[camera]), *self._size_px)
        row, (width_px, height_px) = self._arrays["views"][self._virtual.index(camera)], self._size_px
        view = Camera(width_px, height_px, row[12], row[:3], np.clip(row[3:12], -1, 1).reshape(3, 3))
        markers = [render.Marker(each[:3], each[3], each[4:]) for each in self._arrays["markers"] if each[3]]
        return render.render_from(self._model, self._data, view, markers=markers)


def _build(layout: Arrays, assets: Sequence[Arrays]) -> mujoco.MjModel:
    """Compile a model with the scene's parts. Poses, sizes and colours are filled in afterwards."""
    spec = mujoco.MjSpec()
    spec.compiler.boundmass = spec.compiler.boundinertia = 1
    meshes = [each for each in assets if "face" in each]
    for index, mesh in zip(layout["meshes"].tolist(), meshes, strict=True):
        _add_mesh(spec, index, mesh)
    for index, texture in enumerate(each for each in assets if "pixel_steps" in each):
        _add_texture(spec, index, texture)
    for index, field in enumerate(each for each in assets if "heights" in each):
        rows, columns = field["heights"].shape
        heights = field["heights"].ravel().tolist()
        spec.add_hfield(name=str(index), nrow=rows, ncol=columns, size=field["size"], userdata=heights)
    for index, texture_id in enumerate(layout["materials"].tolist()):
        spec.add_material(name=str(index)).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = _name(texture_id)
    _add_bodies(spec, layout)
    for index, flex in enumerate(each for each in assets if "elem" in each):
        _add_flex(spec, index, flex)
    for kind in layout["lights"].tolist():
        spec.worldbody.add_light(type=min(max(kind, 0), int(mujoco.mjtLightType.mjLIGHT_POINT)))
    for index in range(min(int(layout["sizes"][2]), 1000)):
        spec.worldbody.add_camera(name=str(index))

    model = spec.compile()
    model.geom_sameframe[:] = 0  # or a geom that was compiled at its body's origin would stay there
    for index, mesh in enumerate(meshes):  # undo the compiler's centring of each mesh
        for vectors in ("vert", "normal"):
            _rows(model, "mesh", index, vectors)[:] = mesh[vectors]
    for name, text in map(str.split, layout["settings"].tolist()):
        owner, _, setting = name.rpartition(".")
        value = min(max(float(text), 0), _SETTINGS[name])
        setattr(attrgetter(owner)(model), setting, type(attrgetter(name)(model))(value))
    return model


def _name(index: int) -> str:
    """Each part of the rebuilt model is named by its id in the original, in which -1 stands for none."""
    return "" if index < 0 else str(int(index))


def _checked(indices: np.ndarray, vectors: np.ndarray) -> list[int]:
    if indices.min() < 0 or indices.max() >= len(vectors):
        raise ValueError("a face names a vertex that does not exist")
    return indices.ravel().tolist()


def _add_mesh(spec: mujoco.MjSpec, index: int, mesh: Arrays) -> None:
    fields = {}
    for vectors, faces in _MESH_FACES.items():
        if vectors in mesh:
            rows = mesh[vectors].reshape(-1, 2 if vectors == "texcoord" else 3)
            fields[f"user{vectors}"] = rows.ravel().tolist()
            fields[f"user{faces}"] = _checked(mesh[faces].reshape(mesh["face"].shape), rows)
    spec.add_mesh(name=_name(index), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, **fields)


def _add_texture(spec: mujoco.MjSpec, index: int, texture: Arrays) -> None:
    pixels = np.cumsum(texture["pixel_steps"], axis=1, dtype=np.uint8)
    (height, width, channels), (kind, colour_space) = pixels.shape, texture["kind"].tolist()
    if kind not in (0, 1, 2) or channels not in (1, 3, 4) or (kind and height not in (width, 6 * width)):
        raise ValueError("a texture has an impossible shape")
    spec.add_texture(
        name=str(index), type=kind, colorspace=colour_space, width=width, height=height, nchannel=channels
    ).data = pixels.tobytes()


def _add_bodies(spec: mujoco.MjSpec, layout: Arrays) -> None:
    bodies = [spec.worldbody]
    for parent, is_mocap in layout["bodies"].tolist():
        bodies.append(bodies[parent].add_body(name=str(len(bodies)), mocap=bool(is_mocap)))
    for body, kind in layout["joints"].tolist():
        bodies[body].add_joint(type=range(4)[kind], armature=1)
    for body, kind, asset, material, is_shown in layout["geoms"].tolist():
        geom = bodies[body].add_geom(
            type=_SHAPES[kind], size=(1, 1, 1), material=_name(material), contype=0, conaffinity=0, density=0
        )
        geom.group = 0 if is_shown else 5
        if geom.type == _GEOM.mjGEOM_MESH:
            geom.meshname = _name(asset)
        elif geom.type == _GEOM.mjGEOM_HFIELD:
            geom.hfieldname = _name(asset)


def _add_flex(spec: mujoco.MjSpec, index: int, flex: Arrays) -> None:
    material, is_shown = flex["look"].tolist()
    added = spec.add_flex(
        name=str(index),
        dim=flex["elem"].shape[1] - 1,
        vertbody=[_name(body) if body > 0 else "world" for body in flex["bodies"].tolist()],
        vert=flex["vert"].ravel(),
        elem=_checked(flex["elem"], flex["vert"]),
        material=[_name(material)],
        group=0 if is_shown else 5,
        edgedamping=1,  # MuJoCo warns of a flex that has no forces
        contype=0,
        conaffinity=0,
    )
    if "texcoord" in flex:
        added.texcoord = (uv := flex["texcoord"].reshape(-1, 2)).ravel()
        added.elemtexcoord = _checked(flex["elemtexcoord"].reshape(flex["elem"].shape), uv)
