"""An arm with a two-finger gripper as data, and the model and prompt that are made from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.core.errors import UsageError
from lib.sim.arms.arm import ArmParts
from lib.sim.interfaces import Workspace
from lib.sim.rig import add_camera, robot_digest
from lib.sim.rotations import UP

type Point = tuple[float, float, float]

CONTROL_HZ = 25.0
CAMERAS = ("left", "right", "wrist")
IMAGE_PX = (480, 270)
END_EFFECTOR = "end_effector"  # the site that commands move

_DOWN_TOLERANCE_RAD = 0.5  # at home, the fingers point down to within this


@dataclass(frozen=True, kw_only=True)
class ParallelGripper:
    """A gripper whose two fingers are moved by one servo.

    Lengths are in metres. The end effector is the point between the fingertips. Its frame has y along the
    line on which the fingers close, and z from the fingertips towards the wrist.

    Attributes:
        body: The body that the end effector is fixed to.
        end_effector_m: The end effector's position in that body's frame.
        end_effector_wxyz: Its orientation in that body's frame.
        joint: The finger joint that the servo drives.
        fingers: For each of the two fingers, the names of its bodies.
        joint_position: From an opening (0 closed, 1 open) to that joint's position.
        opening: The inverse of `joint_position`, clipped to 0 and 1.
        max_gap_m: The gap between the open pads.
        pad_width_m: A pad's width along x.
        tip_m: How far the closed fingertips reach beyond the end effector.
        depth_m: How far an object may rise behind the end effector before it meets the gripper.
        tip_span_m: The width across the outside of the open fingers at their tips.
        knuckle_span_m: The same width 5 cm behind the end effector.
        closing_steps: The control steps that the fingers take to close or open fully.
    """

    body: str
    end_effector_m: Point
    end_effector_wxyz: tuple[float, float, float, float]
    joint: str
    fingers: tuple[tuple[str, ...], tuple[str, ...]]
    joint_position: Callable[[float], float]
    opening: Callable[[float], float]
    max_gap_m: float
    pad_width_m: float
    tip_m: float
    depth_m: float
    tip_span_m: float
    knuckle_span_m: float
    closing_steps: int


@dataclass(frozen=True, kw_only=True)
class WristCamera:
    """A camera that rides on the gripper, with the end effector's +x up in its image.

    Attributes:
        position_m: Where the lens is, in the end effector's frame.
        aim_m: The point at the centre of the image, in the same frame.
        fovy_deg: The vertical field of view.
    """

    position_m: Point
    aim_m: Point
    fovy_deg: float


@dataclass(frozen=True, kw_only=True)
class ArmRobot:
    """An arm that can do the `single_arm` tasks. Pass one to `lib.run` as `robot=`; see docs/robots.md.

    The suite's frame has x forward, y to the left and z up, with the table top at z = 0. Objects start
    between 0.34 and 0.66 m along x, and within 0.3 m of that axis.

    Attributes:
        name: Its name in tables, of lower-case letters, digits and underscores.
        summary: What it is, for the prompt, such as "A Franka Panda arm with a two-finger gripper".
        model: Returns a fresh `mujoco.MjSpec` of the robot alone, standing on the x axis. Its actuators
            are a position servo for each of `joints`, in order, and then one for the gripper's joint.
        base: The robot's root body.
        still_links: Bodies that nothing on the table can come near. They are left out of collisions.
        joints: The arm's joints, from the base outwards. Each needs a range.
        home_rad: Their angles at the start of an episode, with the fingers pointing down.
        gripper: Its gripper.
        wrist_camera: The camera on the gripper.
        workspace: The box that a commanded position must stay in.
        reach_m: How far from its base the arm reaches with the fingers pointing down, near the table.
        leaning: A sentence for the prompt on how far the fingers can lean from straight down.
        max_outward_lean_rad: How far the reference may point the fingers away from the base.
        lean_reach_m: How far from the origin the reference may lean them 45 degrees in other directions.
    """

    name: str
    summary: str
    model: Callable[[], mujoco.MjSpec]
    base: str
    still_links: tuple[str, ...] = ()
    joints: tuple[str, ...]
    home_rad: tuple[float, ...]
    gripper: ParallelGripper
    wrist_camera: WristCamera
    workspace: Workspace
    reach_m: float
    leaning: str
    max_outward_lean_rad: float = 0.48
    lean_reach_m: float = 0.61

    def spec(self) -> mujoco.MjSpec:
        """Return a fresh spec of the robot with the suite's three cameras, to build a scene in."""
        spec = self.model()
        for body in spec.bodies[1:]:
            body.gravcomp = 1  # as a real arm's controller does
        for geom in spec.geoms:
            if geom.contype:  # the robot collides with the scene, but not with itself
                geom.contype, geom.conaffinity = 0, int(geom.parent.name not in self.still_links)
        gripper, camera = self.gripper, self.wrist_camera
        hand = spec.body(gripper.body).add_body(
            name="hand", pos=gripper.end_effector_m, quat=gripper.end_effector_wxyz
        )
        hand.add_site(name=END_EFFECTOR, group=4)
        add_camera(hand, "wrist", camera.position_m, camera.aim_m, np.array([1.0, 0, 0]), camera.fovy_deg)
        for name, side in (("left", 1), ("right", -1)):
            add_camera(spec.worldbody, name, (0.2, side * 0.75, 0.62), (0.5, side * 0.15, 0.14), UP, 47)
        return spec

    def parts(self) -> ArmParts:
        """Return what the arm's controller needs to find its joints and servos in a model."""
        return ArmParts(
            joints=self.joints,
            end_effector=END_EFFECTOR,
            finger_joint=self.gripper.joint,
            first_control=0,
            home_rad=np.array(self.home_rad, float),
            workspace=self.workspace,
            control_hz=CONTROL_HZ,
            opening=self.gripper.opening,
            finger_position=self.gripper.joint_position,
        )

    def digest(self) -> str:
        """Return a short hash of the data and the model. Raises UsageError if the two do not fit."""
        self._check_names(self.model())
        model = self.spec().compile()
        self._check_model(model)
        curve = [self.gripper.joint_position(share) for share in np.linspace(0, 1, 11).tolist()]
        return robot_digest(model, self, curve, [self.gripper.opening(position) for position in curve])

    def describe(self, base_x_m: float) -> str:
        """Return the robot's part of the prompt. `base_x_m` is where its base stands."""
        gripper = self.gripper
        origin = f"{base_x_m:g} behind the arm's base" if base_x_m > 0 else "at the arm's base"
        if base_x_m < 0:
            origin = f"{-base_x_m:g} in front of the arm's base"
        tips_m, knuckles_m = (
            math.ceil(round(100 * span_m, 6)) / 100 for span_m in (gripper.tip_span_m, gripper.knuckle_span_m)
        )
        return f"""\
{self.summary}, on a table.
Frame: origin {origin}, x forward, y to the robot's left, z up. The table top is z = 0.
The end effector is the point between the fingertips. Orientation [1, 0, 0, 0] points the fingers straight \
down, closing along y. [cos(a/2), 0, 0, sin(a/2)] turns that by a about z; [cos(a/2), 0, sin(a/2), 0] leans \
the wrist towards +x by a.
<if geometry>The pads are {gripper.pad_width_m:g} wide, and gripper x {gripper.max_gap_m:g} is the gap \
between them. The tips reach {gripper.tip_m:g} beyond the end effector when closed, so keep z above \
{gripper.tip_m + 0.002:g}. The finger linkage begins {gripper.depth_m:g} behind it, so take a tall object \
near its top. Open, the fingers span {tips_m:g} at the tips and {knuckles_m:g} at the knuckles. \
They<else>The fingers</if> take about {gripper.closing_steps} steps to close or open \
fully<if proprioception>; a gripper that stays above 0 when commanded 0 is pressing on something</if>.
Workspace: {self.workspace}<if geometry>; pointing down, the arm reaches about {self.reach_m:g} from its \
base</if>. {self.leaning}
<if images>Cameras:</if><if left right> "left" and "right" are fixed on those sides of the \
robot.<else><if left> "left" is fixed on that side of the robot.</if><if right> "right" is fixed on that \
side of the robot.</if></if><if wrist> "wrist" rides on the gripper; at orientation [1, 0, 0, 0] its image \
has +x up and +y to the left.</if>"""

    def _check_names(self, spec: object) -> None:
        if not isinstance(spec, mujoco.MjSpec):
            raise UsageError(f"The model of the robot {self.name!r} must return a mujoco.MjSpec.")
        gripper = self.gripper
        bodies = (self.base, *self.still_links, gripper.body, *gripper.fingers[0], *gripper.fingers[1])
        for kind, names, parts in (
            ("body", bodies, spec.bodies[1:]),
            ("joint", (*self.joints, gripper.joint), spec.joints),
        ):
            known = [part.name for part in parts]
            if missing := [name for name in names if name not in known]:
                raise UsageError(
                    f"The robot {self.name!r} has no {kind} {missing[0]!r}. It has: {', '.join(known)}."
                )
        added = (spec.body("hand"), spec.site(END_EFFECTOR), *map(spec.camera, CAMERAS))
        if taken := [part.name for part in added if part]:
            raise UsageError(
                f"The suite adds a part called {taken[0]!r} to the robot {self.name!r}, whose model already "
                "has one. Rename or delete the model's."
            )

    def _check_model(self, model: mujoco.MjModel) -> None:
        count, data = len(self.joints), mujoco.MjData(model)
        ids = [model.joint(name).id for name in (*self.joints, self.gripper.joint)]
        low, high = model.jnt_range[ids[:-1]].T
        is_servo = (model.actuator_trntype == 0) & (model.actuator_biasprm[:, 1] < 0)
        fault = ""
        if ids[:-1] != list(range(count)):
            fault = "`joints` must be its model's first joints, in the same order"
        elif model.actuator_trnid[:, 0].tolist() != ids or not is_servo.all():
            fault = "its actuators must be a position servo for each of `joints`, then one for the gripper"
        elif model.body(self.base).parentid[0] != 0 or abs(model.body(self.base).pos[1]) > 1e-6:
            fault = "`base` must be a child of the world body that stands on the x axis"
        elif len(self.home_rad) != count or not np.all((low < self.home_rad) & (self.home_rad < high)):
            fault = f"`home_rad` must be {count} angles, each inside its joint's range"
        else:
            data.qpos[:count] = self.home_rad
            mujoco.mj_kinematics(model, data)
            if data.site(END_EFFECTOR).xmat[8] < math.cos(_DOWN_TOLERANCE_RAD):
                fault = "at `home_rad`, the end effector's z axis must point up, towards the wrist"
        if fault:
            raise UsageError(f"The robot {self.name!r} cannot be used: {fault}.")
