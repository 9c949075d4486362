"""Pictures and calibration of a model's cameras.

An OpenGL context belongs to one thread, and two contexts in a process can corrupt each other's frames. So a
single render thread holds the only context and draws for every caller.
"""

import atexit
import math
import os
import queue
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from lib.core.camera import Camera
from lib.core.errors import EpisodeError, UsageError, choose
from lib.sim import gl

# Episodes render in turn, so a cache smaller than the number running at once would always miss.
MAX_CACHED_MODELS = 64
SHOWN_GROUPS = (0, 1, 2)
# MuJoCo's camera has y up and looks along -z, so these signs turn its axes into a Camera's, and back.
TO_MUJOCO_AXES = np.array([[1], [-1], [-1]])

# Up to this size, a model without multisampling is drawn at twice the size and then shrunk. In software
# that costs no more, smooths edges and shadows, and keeps lettering sharp.
_MAX_SUPERSAMPLED_PX = 640 * 480
_GL_RGBA = 0x1908

_PROBE_XML = """
<mujoco>
  <visual><quality shadowsize="64"/></visual>
  <worldbody><camera name="probe" pos="0 0 1"/><geom size="0.2"/></worldbody>
</mujoco>
"""


@dataclass(frozen=True)
class Marker:
    """A ball that is drawn in a picture but is not part of the model."""

    position_m: np.ndarray
    radius_m: float
    rgba: tuple[float, float, float, float]


@dataclass(frozen=True)
class _Shot:
    """What to draw for one picture."""

    camera: int | Camera  # the id of one of the model's cameras, or a virtual camera
    width: int
    height: int
    markers: Sequence[Marker] = ()
    is_depth: bool = False


def render(
    model: mujoco.MjModel, data: mujoco.MjData, camera_name: str, width: int, height: int
) -> np.ndarray:
    """Return an upright uint8 RGB image, `width` by `height` pixels, from one of the model's cameras.

    It shows the poses that `data` last computed, changes no state, and may be called from any thread. Meshes,
    textures and `model.vis` are read only once, at a model's first picture.
    """
    return _picture(model, data, camera_name, _Shot(_camera_id(model, camera_name), width, height))


def render_from(
    model: mujoco.MjModel, data: mujoco.MjData, camera: Camera, scale: int = 1, markers: Sequence[Marker] = ()
) -> np.ndarray:
    """Like `render`, but from a virtual camera, which the model does not hold.

    The camera must not be rolled: the right of its image is horizontal. `scale` multiplies its size in
    pixels.
    """
    return _picture(
        model, data, "free", _Shot(camera, scale * camera.width_px, scale * camera.height_px, markers)
    )


def depth(
    model: mujoco.MjModel, data: mujoco.MjData, camera: str | Camera, width: int, height: int
) -> np.ndarray:
    """Return an upright float32 image of distances in m along the line of sight, with inf where nothing is.

    `camera` is the name of one of the model's cameras, or a virtual camera.
    """
    aimed = _camera_id(model, camera) if isinstance(camera, str) else camera
    buffer = _render_thread.draw(model, data, _Shot(aimed, width, height, is_depth=True))[::-1].astype(float)
    near_m, far_m = (model.stat.extent * each for each in (model.vis.map.znear, model.vis.map.zfar))
    return np.where(buffer < 1, near_m / (1 - buffer * (1 - near_m / far_m)), np.inf).astype(np.float32)


def _picture(model: mujoco.MjModel, data: mujoco.MjData, camera_name: str, shot: _Shot) -> np.ndarray:
    width, height = shot.width, shot.height
    if width < 1 or height < 1:
        raise UsageError(f"An image needs a width and a height of 1 pixel or more; got {width}x{height}.")
    factor = 2 if model.vis.quality.offsamples == 0 and width * height <= _MAX_SUPERSAMPLED_PX else 1
    bottom_up = _render_thread.draw(model, data, replace(shot, width=factor * width, height=factor * height))
    upright = Image.frombuffer("RGBX", (factor * width, factor * height), bottom_up, "raw", "RGBX", 0, -1)
    image = upright.reduce(factor).convert("RGB")
    if image.getcolors(maxcolors=1) and not _sees_a_surface(model, data, shot):
        raise EpisodeError(f"The {camera_name} camera gave a blank frame.")
    return np.array(image)


def _sees_a_surface(model: mujoco.MjModel, data: mujoco.MjData, shot: _Shot) -> bool:
    """Whether anything is in view. A wrist camera that is close to a plain wall rightly sees one colour."""
    buffer = _render_thread.draw(model, data, replace(shot, is_depth=True))
    return bool(((buffer > 0) & (buffer < 1)).any())


def calibration(
    model: mujoco.MjModel, data: mujoco.MjData, camera_name: str, width: int, height: int, moves: bool = False
) -> Camera:
    """Return the pinhole calibration, in the world frame, of what `render` draws at this size."""
    camera_id = _camera_id(model, camera_name)
    focal_px = height / 2 / math.tan(math.radians(model.cam_fovy[camera_id]) / 2)
    axes = data.cam_xmat[camera_id].reshape(3, 3).T * TO_MUJOCO_AXES
    return Camera(width, height, focal_px, data.cam_xpos[camera_id].copy(), axes, moves)


def check_rendering() -> str:
    """Draw a test frame and return the renderer's name, or raise a UsageError that says what to install."""
    try:
        render(*_probe(), "probe", 32, 32)
    except EpisodeError as error:
        raise UsageError(f"Cannot render: a test frame failed. {error}\n{gl.REMEDY}") from error
    return _render_thread.renderer_name()


@cache
def _probe() -> tuple[mujoco.MjModel, mujoco.MjData]:
    """Return the test frame's scene. It is kept, since a model's first picture is slow."""
    model = mujoco.MjModel.from_xml_string(_PROBE_XML)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def _camera_id(model: mujoco.MjModel, name: str) -> int:
    if (camera_id := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, name)) >= 0:
        return int(camera_id)
    names = [model.camera(index).name for index in range(model.ncam)]
    return names.index(choose("camera", name, names))


def _aim(model: mujoco.MjModel, camera: int | Camera) -> mujoco.MjvCamera:
    aimed = mujoco.MjvCamera()
    if isinstance(camera, int):
        aimed.type, aimed.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
        return aimed
    right, _, forward = camera.axes
    aimed.lookat, aimed.distance = camera.position_m + forward, 1
    aimed.azimuth = math.degrees(math.atan2(right[0], -right[1]))
    aimed.elevation = math.degrees(math.asin(forward[2]))
    # MuJoCo reads a free camera's field of view only from the model.
    model.vis.global_.fovy = math.degrees(2 * math.atan(camera.height_px / 2 / camera.focal_px))
    return aimed


class _ModelResources:
    """One model's OpenGL resources. It keeps no reference to the model, so that the model can be freed."""

    def __init__(self, model: mujoco.MjModel) -> None:
        from lib.sim.shadows import Painter  # OpenGL must be imported after MuJoCo has chosen a backend

        self.context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self.context.readPixelFormat = _GL_RGBA  # as the driver holds it, which saves converting each pixel
        self.scene = mujoco.MjvScene(
            model, maxgeom=model.ngeom + model.nwrap + model.nflex + model.nskin + 64
        )
        self.option = mujoco.MjvOption()
        self.option.geomgroup[:] = [group in SHOWN_GROUPS for group in range(mujoco.mjNGROUP)]
        self.option.sitegroup[:] = 0  # sites mark goals and frames, which an operator must not see
        self.painter = Painter(model, self.scene, self.context)

    def draw(self, model: mujoco.MjModel, data: mujoco.MjData, shot: _Shot) -> np.ndarray:
        camera, width, height = _aim(model, shot.camera), shot.width, shot.height
        mujoco.mjv_updateScene(model, data, self.option, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self.scene)
        for marker in shot.markers:
            ball, size_m = self.scene.geoms[self.scene.ngeom], np.full(3, marker.radius_m)
            rgba = np.array(marker.rgba, np.float32)
            mujoco.mjv_initGeom(
                ball, mujoco.mjtGeom.mjGEOM_SPHERE, size_m, marker.position_m, np.eye(3).ravel(), rgba
            )
            self.scene.ngeom += 1
        if (self.context.offWidth, self.context.offHeight) != (width, height):
            mujoco.mjr_resizeOffscreen(width, height, self.context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.context)
        viewport = mujoco.MjrRect(0, 0, width, height)
        if shot.is_depth:
            self.painter.draw_without_shadows(viewport)
            bottom_up = np.zeros((height, width), np.float32)
            mujoco.mjr_readPixels(None, bottom_up, viewport, self.context)
        else:
            self.painter.draw(viewport)
            bottom_up = np.empty((height, width, 4), np.uint8)
            mujoco.mjr_readPixels(bottom_up, None, viewport, self.context)
        return bottom_up


class _RenderThread:
    """The thread that does all rendering.

    It starts at the first picture, and no other thread touches OpenGL.
    """

    def __init__(self) -> None:
        # The garbage collector may add a job at any moment, and only a SimpleQueue is safe for that.
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future]] = queue.SimpleQueue()
        self._process_id: int | None = None  # of the process in which the thread runs
        self._starting = threading.Lock()
        self._gl_context: Any = None
        self._resources: OrderedDict[int, tuple[_ModelResources, weakref.finalize]] = OrderedDict()

    def draw(self, model: mujoco.MjModel, data: mujoco.MjData, shot: _Shot) -> np.ndarray:
        with self._starting:
            if self._process_id is None:
                self._process_id = os.getpid()
                # A daemon thread is still running when `atexit` asks it to free its resources.
                threading.Thread(target=self._serve, name="render", daemon=True).start()
        if self._process_id != os.getpid():
            # A forked process has neither this thread nor the driver's, so it would wait for ever.
            raise UsageError(
                'Cannot render in a fork of a process that has rendered. Start workers by "spawn".'
            )
        try:
            return self._submit(lambda: self._resources_of(model).draw(model, data, shot)).result()
        except mujoco.FatalError as error:
            raise EpisodeError(f"The renderer failed: {error}") from error

    def renderer_name(self) -> str:
        """The OpenGL driver's name and version. Call it after the first frame."""
        from OpenGL import GL  # it must be imported after MuJoCo has chosen a backend

        parts = self._submit(lambda: [GL.glGetString(name) for name in (GL.GL_RENDERER, GL.GL_VERSION)])
        return b", ".join(parts.result()).decode()

    def _submit(self, job: Callable[[], Any]) -> Future:
        answer: Future = Future()
        self._jobs.put((job, answer))
        return answer

    def _serve(self) -> None:
        while True:
            job, answer = self._jobs.get()
            try:
                answer.set_result(job())
            except Exception as error:
                answer.set_exception(error)
            del job, answer  # otherwise the last model drawn could never be freed

    def _resources_of(self, model: mujoco.MjModel) -> _ModelResources:
        if self._gl_context is None:
            self._gl_context = gl.open_context()
            # Handlers run in reverse order, so this runs before the backend closes the display.
            atexit.register(self._close)
        key = id(model)
        if key not in self._resources:
            if len(self._resources) >= MAX_CACHED_MODELS:
                self._release(next(iter(self._resources)))
            # The release is queued before Python can reuse the id, so a new model never gets old resources.
            self._resources[key] = (
                _ModelResources(model),
                weakref.finalize(model, self._submit, partial(self._release, key)),
            )
        self._resources.move_to_end(key)
        return self._resources[key][0]

    def _release(self, key: int) -> None:
        if key in self._resources:
            resources, on_model_death = self._resources.pop(key)
            on_model_death.detach()
            resources.context.free()

    def _close(self) -> None:
        def free_all() -> None:
            for key in list(self._resources):
                self._release(key)
            self._gl_context.free()

        if self._process_id == os.getpid():
            self._submit(free_all).result()


_render_thread = _RenderThread()
