"""The base of every world that MuJoCo simulates, with its physics and its cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import ClassVar

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.drawing import Drawing
from lib.core.errors import choose
from lib.core.world import World, rounded_bytes
from lib.sim import render
from lib.sim.drawing import capture
from lib.sim.extras import Surface
from lib.sim.physics import Physics
from lib.sim.rotations import to_wxyz

# The fields of MjModel that say what a scene is. Those that the compiler derives from them are left out.
_MODEL_FIELDS = (
    *("qpos0", "body_parentid", "body_pos", "body_quat", "body_mass", "body_gravcomp"),
    *("jnt_type", "jnt_pos", "jnt_axis", "jnt_range", "jnt_stiffness"),
    *("dof_damping", "dof_armature", "dof_frictionloss", "eq_data", "flex_vertnum"),
    *("geom_type", "geom_bodyid", "geom_contype", "geom_conaffinity", "geom_condim", "geom_friction"),
    *("geom_solref", "geom_solimp", "geom_rgba", "mat_rgba"),
    *("actuator_gainprm", "actuator_biasprm", "actuator_ctrlrange", "actuator_forcerange"),
    *("cam_pos", "cam_quat", "cam_fovy", "light_pos", "light_dir", "light_diffuse", "light_ambient"),
)


class SimWorld(World):
    """The base class of worlds that MuJoCo simulates.

    A subclass sets `physics` and names its cameras, and this class renders and calibrates them.
    """

    cameras: ClassVar[tuple[str, ...]]
    moving_cameras: ClassVar[tuple[str, ...]] = ()
    camera_prefix: ClassVar[str] = ""  # what the model puts before each camera's name
    image_size_px: ClassVar[tuple[int, int]]
    grips_may_slip: ClassVar[bool] = True  # whether a disturbance may be a slip
    push_between_s: ClassVar[tuple[float, float]] = (1.0, 3.0)  # when a disturbance may push
    strongest_push_n: ClassVar[float] = 60.0  # on `pushed_body`, at the last level of a disturbance

    physics: Physics
    # For each virtual camera that has been moved, a shift in m and a rotation, both in its own axes.
    _camera_offsets: Mapping[str, tuple[np.ndarray, np.ndarray]] = MappingProxyType({})

    def virtual_camera(self, name: str) -> Camera | None:
        """Return, in the world frame, a camera that the model does not hold; None for one of the model's."""
        return None

    def scene_numbers(self) -> list[bytes]:
        model, options = self.physics.model, self.physics.model.opt
        is_mesh = model.geom_type == int(mujoco.mjtGeom.mjGEOM_MESH)
        # A mesh's axes depend on rounding, and a visual mesh's vertices on the library that simplified it.
        solid_meshes = np.flatnonzero(is_mesh & (model.geom_contype | model.geom_conaffinity > 0))
        radii_m = [
            np.linalg.norm(
                model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]], axis=1
            ).mean()
            for mesh in model.geom_dataid[solid_meshes]
        ]
        numbers = [
            *(getattr(model, name) for name in _MODEL_FIELDS),
            *(each[~is_mesh] for each in (model.geom_size, model.geom_pos, model.geom_quat)),
            [options.timestep, options.impratio, options.cone, options.integrator, *options.gravity],
            [*model.vis.headlight.diffuse, *model.vis.headlight.ambient],
        ]
        return [
            *(rounded_bytes(each, 5) for each in numbers),
            rounded_bytes([*radii_m, *model.geom_pos[solid_meshes].ravel()], 3),
            rounded_bytes(self.physics.data.qpos, 2),  # coarsely, since it has been through the physics
        ]

    def task_bodies(self) -> list[int]:
        """Return the ids of the bodies that the task is about, which a perturbation must leave in view.

        By default they are those that move without being driven: objects, and a robot that is free to walk.
        """
        model = self.physics.model
        is_robot = np.isin(model.body_rootid, self.robot_roots())[model.jnt_bodyid]
        is_free = model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)
        return list(dict.fromkeys(model.jnt_bodyid[is_free | ~is_robot].tolist()))

    def task_places_m(self) -> list[np.ndarray]:
        """Return the points, in the world frame, that the task is about and that belong to no such body."""
        return []

    def target_bodies(self) -> list[int]:
        """Return the ids of the loose objects that the robot must move, which a disturbance acts on."""
        return []

    def pushed_body(self) -> int:
        """Return the id of the body that a disturbance pushes: a hand with a camera, or else the robot."""
        if not self.moving_cameras:
            return self.robot_roots()[0]
        model = self.physics.model
        return int(model.body_weldid[model.camera(self.camera_prefix + self.moving_cameras[-1]).bodyid[0]])

    @property
    def disturbed(self) -> str:
        """What a disturbance acted on in the last 50 ms: an object's name, "robot", or "" for nothing."""
        return self.physics.disturbance.acted_on(0.05) if self.physics.disturbance else ""

    def free_surfaces(self) -> list[Surface]:
        """Return where extra objects may stand. A world that has such places takes the keyword `extras`."""
        return []

    def robot_roots(self) -> list[int]:
        """Return the id of the topmost body of each tree that has a driven joint."""
        model = self.physics.model
        joints = model.actuator_trnid[model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT), 0]
        return np.unique(model.body_rootid[model.jnt_bodyid[joints]]).tolist()

    def outside_cameras(self) -> list[str]:
        """Return the names of the cameras that watch the robot, and do not ride on its hand or its head."""
        return [
            name
            for name in self.cameras
            if name not in self.moving_cameras
            and (self.virtual_camera(name) or not self.camera_in_world(name).moves)
        ]

    def move_camera(self, name: str, to: Camera) -> None:
        """Give a camera the position and axes of `to`, in the world frame. Its calibration follows.

        A camera that moves with something keeps doing so. A virtual camera must stay level.
        """
        model, data = self.physics.model, self.physics.data
        if usual := self.virtual_camera(name):
            offset = (usual.axes @ (to.position_m - usual.position_m), to.axes @ usual.axes.T)
            self._camera_offsets = {**self._camera_offsets, name: offset}
            return
        camera = model.camera(self.camera_prefix + name)
        parent = data.body(camera.bodyid[0])
        parent_axes = parent.xmat.reshape(3, 3)
        camera.pos = (to.position_m - parent.xpos) @ parent_axes
        camera.quat = to_wxyz(parent_axes.T @ (to.axes * render.TO_MUJOCO_AXES).T)
        mujoco.mj_camlight(model, data)

    def as_moved(self, name: str, usual: Camera) -> Camera:
        """Return a virtual camera, given in any frame, with the offset that `move_camera` gave it."""
        if name not in self._camera_offsets:
            return usual
        shift_m, turn = self._camera_offsets[name]
        return replace(usual, position_m=usual.position_m + shift_m @ usual.axes, axes=turn @ usual.axes)

    def camera_in_world(self, name: str) -> Camera:
        """Return a camera's calibration in the model's world frame."""
        view, model, data = self._view(name), self.physics.model, self.physics.data
        if isinstance(view, Camera):
            return view
        moves = view.removeprefix(self.camera_prefix) in self.moving_cameras
        return render.calibration(model, data, view, *self.image_size_px, moves)

    def calibration(self) -> dict[str, Camera]:
        """Return the policy input "calibration"."""
        return {name: self.camera(name) for name in self.cameras}

    def camera(self, name: str) -> Camera:
        return self.camera_in_world(name)

    def update_looks(self) -> None:
        """Set whatever in the model is only drawn, such as a lamp's glow. It runs before each picture."""

    def markers(self) -> Sequence[render.Marker]:
        """Return balls that virtual cameras show besides the geoms.

        Sites are never drawn, since they often reveal hidden goals.
        """
        return ()

    def drawing(self) -> Drawing:
        views = {name: self._view(name) for name in self.cameras}
        virtual = [name for name, view in views.items() if isinstance(view, Camera)]

        def look() -> tuple[list[Camera], Sequence[render.Marker]]:
            self.update_looks()
            return [self.camera_in_world(name) for name in virtual], self.markers()

        return capture(self.physics.model, self.physics.data, views, self.image_size_px, look)

    def render(self, camera: str, scale: int = 1) -> np.ndarray:
        self.update_looks()
        view, model, data = self._view(camera), self.physics.model, self.physics.data
        if isinstance(view, Camera):
            return render.render_from(model, data, view, scale, self.markers())
        width_px, height_px = (scale * size for size in self.image_size_px)
        return render.render(model, data, view, width_px, height_px)

    def depth(self, camera: str, scale: int = 1) -> np.ndarray:
        """Return the distance in m along the line of sight at each pixel of `render`; inf for the sky."""
        width_px, height_px = (scale * size for size in self.image_size_px)
        return render.depth(self.physics.model, self.physics.data, self._view(camera), width_px, height_px)

    def _view(self, name: str) -> str | Camera:
        """Return a camera's name in the model, or the camera itself if it is virtual."""
        name = choose("camera", name, self.cameras)
        virtual = self.virtual_camera(name)
        return self.as_moved(name, virtual) if virtual else self.camera_prefix + name
