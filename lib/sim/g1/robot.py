"""The G1's MuJoCo model, and access to its state within a scene.

The model is MuJoCo Menagerie's, with the controllers' servo gains, capsules in place of collision meshes, and
a head camera.
"""

import functools
import math

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lib.sim.assets import robot_spec
from lib.sim.g1.joints import (
    ARMATURE_KG_M2,
    CONTROL_HZ,
    DAMPING_NM_S_RAD,
    FINGER_JOINTS,
    FIRM_DAMPING_NM_S_RAD,
    FIRM_STIFFNESS_NM_RAD,
    JOINTS,
    SIDES,
    STANCE_HEIGHT_M,
    STANCE_RAD,
    STIFFNESS_NM_RAD,
)
from lib.sim.physics import Physics
from lib.sim.rig import add_camera
from lib.sim.rotations import UP, yaw_to_wxyz

HEAD_CAMERA = "head"
TIMESTEP_S = 0.005
HAND_M = (0.12, 0.0, 0.0)  # the point between the fingers, in the frame of the wrist's last link

_COLLISION_GROUP = 3
_FINGER_GAINS = (3.0, 0.1)  # N m/rad and N m s/rad
_FINGER_ARMATURE_KG_M2, _FINGER_FRICTION_NM = 0.002, 0.02

# Collision bits. Every part collides with the scene (bit 1), but only parts that can cross do so with each
# other.
_TRUNK, _LEFT_LEG, _RIGHT_LEG, _LEFT_ARM, _RIGHT_ARM = (1 << bit for bit in range(16, 21))
_MEETS = {
    _LEFT_LEG: _RIGHT_LEG,
    _LEFT_ARM: _TRUNK | _LEFT_LEG | _RIGHT_LEG | _RIGHT_ARM,
    _RIGHT_ARM: _TRUNK | _LEFT_LEG | _RIGHT_LEG,
}

type _Capsule = tuple[str, str, float, tuple[float, ...]]  # name, body, radius and the two ends, in metres
_TRUNK_CAPSULES: tuple[_Capsule, ...] = (
    ("pelvis", "pelvis", 0.07, (0, -0.02, -0.08, 0, 0.02, -0.08)),
    ("torso", "torso_link", 0.09, (0.005, 0, 0.09, 0.005, 0, 0.22)),
    ("head", "torso_link", 0.068, (0.012, 0, 0.36, 0.012, 0, 0.418)),
)
_LEG_CAPSULES: tuple[_Capsule, ...] = (
    ("hip", "hip_roll_link", 0.055, (0.02, 0, 0, 0.02, 0, -0.08)),
    ("thigh", "hip_yaw_link", 0.052, (0, 0, -0.03, -0.06, 0, -0.17)),
    ("shin", "knee_link", 0.04, (0.01, 0, -0.02, 0.005, 0, -0.24)),
    ("foot", "ankle_roll_link", 0.018, (-0.04, 0, -0.005, 0.11, 0, -0.008)),
    ("sole_a", "ankle_roll_link", 0.01, (-0.05, 0.025, -0.025, 0.12, 0.03, -0.025)),
    ("sole_b", "ankle_roll_link", 0.01, (-0.05, -0.025, -0.025, 0.12, -0.03, -0.025)),
)
_UPPER_ARM: _Capsule = ("upper_arm", "shoulder_yaw_link", 0.038, (0, 0, -0.07, 0, 0, 0.1))
_FOREARM: _Capsule = ("forearm", "elbow_link", 0.032, (0, 0, -0.01, 0.17, 0, -0.01))
_RUBBER_HAND: _Capsule = ("hand", "wrist_yaw_link", 0.03, (0.02, 0, 0, 0.135, 0, 0))


def g1_spec(*, hands: bool = False) -> mujoco.MjSpec:
    """Return a new spec of the robot alone, to which a suite adds its scene.

    With `hands`, it is the whole-body controller's robot, with that controller's gains, Dex3 hands and the
    sites "left_hand" and "right_hand". The first 29 actuators are position servos in the order of JOINTS, and
    those of FINGER_JOINTS follow. Targets are unbounded, as the controllers expect, but each joint's torque
    is limited to its motor's.
    """
    spec = robot_spec("unitree_g1/g1_with_hands.xml" if hands else "unitree_g1/g1.xml")
    spec.option.timestep = TIMESTEP_S
    for element in (*spec.keys, *spec.sensors, *spec.actuators):
        spec.delete(element)
    gains = (FIRM_STIFFNESS_NM_RAD, FIRM_DAMPING_NM_S_RAD) if hands else (STIFFNESS_NM_RAD, DAMPING_NM_S_RAD)
    for name, stiffness, damping, armature in zip(JOINTS, *gains, ARMATURE_KG_M2, strict=True):
        _add_servo(spec, name, stiffness, damping, armature, friction_nm=0.0)
    for name in FINGER_JOINTS if hands else ():
        _add_servo(spec, name, *_FINGER_GAINS, _FINGER_ARMATURE_KG_M2, _FINGER_FRICTION_NM)
    _replace_collision(spec, hands)
    aim_head_camera(spec, drop=0.62, fovy_deg=80)
    if hands:
        add_hand_sites(spec)
    return spec


def aim_head_camera(spec: mujoco.MjSpec, drop: float, fovy_deg: float) -> None:
    """Add the head camera, or replace it. Its line of sight falls by `drop` metres for each metre ahead."""
    if camera := spec.camera(HEAD_CAMERA):
        spec.delete(camera)
    add_camera(spec.body("torso_link"), HEAD_CAMERA, (0.085, 0, 0.42), (1.085, 0, 0.42 - drop), UP, fovy_deg)


def add_hand_sites(spec: mujoco.MjSpec) -> None:
    """Add the sites "left_hand" and "right_hand", at the points to which hand targets refer."""
    for side in SIDES:
        spec.body(f"{side}_wrist_yaw_link").add_site(name=f"{side}_hand", pos=HAND_M)


def _add_servo(
    spec: mujoco.MjSpec, name: str, stiffness: float, damping: float, armature: float, friction_nm: float
) -> None:
    joint = spec.joint(f"{name}_joint")
    joint.armature, joint.frictionloss = armature, friction_nm
    servo = spec.add_actuator(name=name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=stiffness, kv=damping)


def _replace_collision(spec: mujoco.MjSpec, hands: bool) -> None:
    for geom in spec.geoms:
        if not (geom.contype or geom.conaffinity):
            continue
        if "_hand_" in geom.meshname + geom.parent.name:  # a Dex3 keeps its true shape, for grasping
            _set_part(geom, _LEFT_ARM if geom.parent.name.startswith("left") else _RIGHT_ARM)
        else:
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for mesh in spec.meshes:
        if mesh.name and mesh.name not in used:
            spec.delete(mesh)
    _add_capsules(spec, "", _TRUNK_CAPSULES, _TRUNK)
    for side, leg, arm in (("left_", _LEFT_LEG, _LEFT_ARM), ("right_", _RIGHT_LEG, _RIGHT_ARM)):
        _add_capsules(spec, side, _LEG_CAPSULES, leg)
        _add_capsules(spec, side, (_UPPER_ARM,), 0)
        _add_capsules(spec, side, (_FOREARM,) if hands else (_FOREARM, _RUBBER_HAND), arm)


def _add_capsules(spec: mujoco.MjSpec, prefix: str, capsules: tuple[_Capsule, ...], part: int) -> None:
    for name, body, radius_m, ends_m in capsules:
        geom = spec.body(prefix + body).add_geom(
            name=prefix + name,
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            size=(radius_m, 0, 0),
            fromto=np.array(ends_m, float),
            group=_COLLISION_GROUP,
            density=0,
        )
        _set_part(geom, part)


def _set_part(geom: mujoco.MjsGeom, part: int) -> None:
    geom.contype, geom.conaffinity = 1 | part, _MEETS.get(part, 0)


FALLEN_HEIGHT_M, FALLEN_TILT_RAD = 0.35, 1.0  # of the pelvis
TOPPLING_TILT_RAD = 0.5


class Body:
    """The robot's state in a compiled scene. Its arrays may be views of `data`, so copy any that you keep."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.model, self.data = model, data
        ids = [model.joint(f"{name}_joint").id for name in JOINTS]
        self.qpos_ids, self.dof_ids = model.jnt_qposadr[ids], model.jnt_dofadr[ids]
        self.actuator_ids = np.array([model.actuator(name).id for name in JOINTS])
        self.limits_rad = model.jnt_range[ids].T.copy()  # lower, upper
        self.pelvis_id = model.body("pelvis").id
        root = data.joint("floating_base_joint")
        self.root_qpos, self.root_qvel = root.qpos, root.qvel
        self.position_m = root.qpos[:3]  # of the pelvis, in the world
        self.velocity_m_s = root.qvel[:3]  # in the world
        self.spin_rad_s = root.qvel[3:]  # in the pelvis's frame
        self.rotation = data.xmat[self.pelvis_id].reshape(3, 3)
        self.lean_rad = 0.0  # by which the controller means the pelvis to lean forwards
        self.held_yaw_rad = 0.0  # the heading that it holds, about which the pelvis swings in each stride

    @property
    def joints_rad(self) -> np.ndarray:
        return self.data.qpos[self.qpos_ids]

    @property
    def joint_speeds_rad_s(self) -> np.ndarray:
        return self.data.qvel[self.dof_ids]

    @property
    def gravity(self) -> np.ndarray:
        """The unit vector that points down, in the pelvis's frame."""
        return -self.rotation[2]

    @property
    def yaw_rad(self) -> float:
        ahead = self.rotation @ (math.cos(self.lean_rad), 0, math.sin(self.lean_rad))
        return math.atan2(ahead[1], ahead[0])

    @property
    def is_toppling(self) -> bool:
        """Whether the pelvis tilts more than it does in any walk or crouch."""
        return self._uprightness < math.cos(TOPPLING_TILT_RAD)

    @property
    def has_fallen(self) -> bool:
        """Whether the pelvis is too low or too tilted, for a level floor at z = 0."""
        return bool(self.position_m[2] < FALLEN_HEIGHT_M or self._uprightness < math.cos(FALLEN_TILT_RAD))

    @property
    def _uprightness(self) -> float:
        """The cosine of the pelvis's tilt from the lean that it should have."""
        return float(self.rotation[2] @ (-math.sin(self.lean_rad), 0, math.cos(self.lean_rad)))

    @property
    def targets_rad(self) -> np.ndarray:
        return self.data.ctrl[self.actuator_ids]

    @property
    def sag_rad(self) -> np.ndarray:
        """What to add to the targets of the waist and the arms, for their servos to hold their weight."""
        return self.data.qfrc_bias[self.dof_ids] / self.model.actuator_gainprm[self.actuator_ids, 0]

    def stand(self, floor_m: ArrayLike = (0, 0, 0), yaw_rad: float = 0.0) -> None:
        """Place the robot in its stance over a point of the floor. Call `Physics.refresh` afterwards."""
        self.root_qpos[:3] = np.add(floor_m, (0, 0, STANCE_HEIGHT_M))
        self.root_qpos[3:] = yaw_to_wxyz(yaw_rad)
        self.data.qpos[self.qpos_ids] = STANCE_RAD
        self.drive(STANCE_RAD)

    def drive(self, targets_rad: np.ndarray) -> None:
        """Set the targets of the 29 servos."""
        self.data.ctrl[self.actuator_ids] = targets_rad


def on_open_ground(hands: bool = False) -> tuple[Physics, Body]:
    """Return the robot standing alone on a plane, where gaits are recorded and trackers are trained."""
    physics = Physics(_open_ground_model(hands), CONTROL_HZ)
    body = Body(physics.model, physics.data)
    body.stand()
    physics.refresh()
    return physics, body


@functools.cache
def _open_ground_model(hands: bool) -> mujoco.MjModel:
    spec = g1_spec(hands=hands)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    return spec.compile()
