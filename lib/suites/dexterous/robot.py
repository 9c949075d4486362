"""Two Pandas side by side, each with a hand on its flange, and their three cameras."""

import functools
import math
import os
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.core.errors import UsageError
from lib.sim.arms import panda
from lib.sim.arms.allegro import ALLEGRO_LEFT, ALLEGRO_RIGHT
from lib.sim.arms.hands import LEAP_LEFT, LEAP_RIGHT, HandModel
from lib.sim.arms.pair import SIDES
from lib.sim.arms.sharpa import SHARPA_LEFT, SHARPA_RIGHT
from lib.sim.ik import Chain, Pose
from lib.sim.props.prop import COLLISION_GROUP
from lib.sim.rig import add_camera, attach, robot_digest, set_gains
from lib.sim.rotations import UP, from_vector_rad, from_wxyz, to_wxyz

GRASPS = ("tripod", "power")  # every hand has these: one for small objects and one for large
OUTWARD = {"left": 1, "right": -1}  # along y
BASE_Y_M = 0.32
HOME_M = {side: np.array([0.4, 0.36 * OUTWARD[side], 0.2]) for side in SIDES}
ARM_JOINTS = panda.JOINTS
CAMERAS = ("head", "left_wrist", "right_wrist")
IMAGE_PX = (480, 270)

_ELBOW_UP_RAD = np.array([0.0, -0.2, 0.0, -2.3, 0.0, 2.1, 0.0])
_STIFFNESS_NM_RAD = (6000, 6000, 5000, 5000, 1500, 1500, 900)
_DAMPING_NMS_RAD = (130, 150, 110, 110, 25, 25, 14)
_ADAPTER_M = 0.012  # from the flange to the back of the hand
_FINGER_LAG_S = 0.05
_FINGER_ARMATURE_KG_M2 = 0.002
_PAD_FRICTION = (1.0, 0.005, 0.0001)
_DARKEST = 0.38  # colours are raised to this, since black fingers cannot be told apart in an image
_STILL_LINKS = ("link0", "link1", "link2")  # nothing on the table comes near them

# Contact bits. Each robot collides with the scene and the other robot, and its thumb with its fingertips.
_SCENE = 1
_ROBOT = {"left": 2, "right": 4}
_THUMB = 8


@dataclass(frozen=True, kw_only=True)
class HandPair:
    """A left and a right hand for the `dexterous` and `hanoi` tasks. Pass one to `lib.run` as `robot=`.

    Attributes:
        name: Its name in tables, of lower-case letters, digits and underscores.
        left: The left hand.
        right: The right hand. It has the left one's joint names and grasps, and the same angles give it the
            mirrored posture.
    """

    name: str
    left: HandModel
    right: HandModel

    def __getitem__(self, side: str) -> HandModel:
        return self.left if side == "left" else self.right

    def digest(self) -> str:
        """Return a short hash of the data and the model. Raises UsageError if the two do not fit."""
        for side in SIDES:
            if fault := _fault(self[side]):
                raise UsageError(f"The {side} hand of the robot {self.name!r} cannot be used: {fault}.")
        both = (self.left, self.right)
        if len({repr((hand.joints, *hand.fingertips, hand.grip.grasps)) for hand in both}) > 1:
            raise UsageError(f"Both hands of {self.name!r} need the same joints, fingers and grasps.")
        return robot_digest(_assemble(self).compile(), self)


LEAP = HandPair(name="leap", left=LEAP_LEFT, right=LEAP_RIGHT)
ALLEGRO = HandPair(name="allegro", left=ALLEGRO_LEFT, right=ALLEGRO_RIGHT)
SHARPA = HandPair(name="sharpa", left=SHARPA_LEFT, right=SHARPA_RIGHT)
SHIPPED = {hands.name: hands for hands in (LEAP, ALLEGRO, SHARPA)}


class Assembly:
    """The two arms with a pair of hands on them."""

    def __init__(self, hands: HandPair) -> None:
        self.hands, self._template = hands, _assemble(hands)
        bare = self.spec()
        for element in (*bare.geoms, *bare.meshes):
            bare.delete(element)
        self.kinematic_model = bare.compile()  # without geoms, so that inverse kinematics is quick
        self.home_rad = {side: self._solve_home(side) for side in SIDES}

    def spec(self) -> mujoco.MjSpec:
        """Return a fresh spec to build a scene in. Its controls are each side's arm and then its fingers."""
        return self._template.copy()

    def _solve_home(self, side: str) -> np.ndarray:
        joints = [f"{side}/{joint}" for joint in ARM_JOINTS]
        chain = Chain(self.kinematic_model, joints, f"{side}/hand/grip", _ELBOW_UP_RAD)
        return chain.solve(Pose(HOME_M[side], np.eye(3)), _ELBOW_UP_RAD, math.pi)[0]


def assembly_for(hands: HandPair) -> Assembly:
    """Return the two arms with these hands mounted on them.

    Only the shipped hands are cached, since a user's model may be edited between two runs.
    """
    if repr(hands) == repr(SHIPPED.get(hands.name)):
        return _shipped_assembly(hands.name, os.environ.get("MENAGERIE_ROOT"))
    return Assembly(hands)


@functools.cache
def _shipped_assembly(name: str, checkout: str | None) -> Assembly:
    """`checkout` is only part of the cache's key, since another checkout may have other models."""
    return Assembly(SHIPPED[name])


def _fault(hand: HandModel) -> str:
    """Return what keeps a hand from working on an arm, or "" if nothing does."""
    spec, grip, tips = hand.model(), hand.grip, hand.fingertips.values()
    if not isinstance(spec, mujoco.MjSpec):
        return "its model must return a mujoco.MjSpec"
    joints = [servo.target for servo in spec.actuators]
    if sorted(joints) != sorted(joint.name for joint in spec.joints):
        return "its model needs one actuator for each joint, and no other"
    if list(hand.joints) != joints:
        return f"`joints` must follow the model's actuators: {', '.join(joints)}"
    for kind, names, known in (
        ("finger", ("thumb", "index", "middle"), list(hand.fingertips)),
        ("grasp", GRASPS, list(grip.grasps)),
        ("joint", hand.reversed_joints, joints),
        ("body", (hand.palm, *grip.links), [body.name for body in spec.bodies]),
        ("geom", [tip.geom for tip in tips if tip.geom], [geom.name for geom in spec.geoms]),
        ("capsule in `links` for", [tip.body for tip in tips], list(grip.links)),
    ):
        if missing := [name for name in names if name not in known]:
            return f"it has no {kind} {missing[0]!r}"
    postures = [posture for grasp in grip.grasps.values() for posture in (grasp.open_rad, grasp.closed_rad)]
    if any(len(values) != len(joints) for values in (grip.stiffness_nm_rad, *postures)):
        return f"`stiffness_nm_rad` and each grasp's postures need {len(joints)} values, one for each joint"
    return ""


def _assemble(hands: HandPair) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    for side in SIDES:
        base = spec.worldbody.add_frame(pos=(0, OUTWARD[side] * BASE_Y_M, 0))
        attach(spec, _arm(side, hands[side]), f"{side}/", frame=base)
        grip = spec.body(f"{side}/hand/grip")
        add_camera(grip, f"{side}_wrist", hands[side].grip.camera_m, (0, 0, -0.025), UP, 70)
    add_camera(spec.worldbody, "head", (0.12, 0, 0.37), (0.5, 0, 0.06), UP, 66)
    return spec


def _arm(side: str, hand: HandModel) -> mujoco.MjSpec:
    spec = panda.bare_arm(_STIFFNESS_NM_RAD, _DAMPING_NMS_RAD)
    for geom in spec.geoms:
        if geom.contype and geom.parent.name in _STILL_LINKS:
            spec.delete(geom)
    flange = spec.body("attachment")
    flange.quat = (0, 1, 0, 0)  # with the last joint at zero, its axes are the base's when it points down
    flange.add_geom(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=(0.03, _ADAPTER_M, 0),
        pos=(0, 0, -_ADAPTER_M),
        rgba=(0.6, 0.62, 0.65, 1),
        contype=0,
        conaffinity=0,
        density=0,
    )
    attach(spec, _hand(hand), "hand/", frame=flange.add_frame(pos=(0, 0, -_ADAPTER_M)))
    for body in spec.bodies[1:]:
        body.gravcomp = 1  # as the real controller does
    others = _SCENE | sum(_ROBOT.values()) - _ROBOT[side]
    pads = {f"hand/{tip.body}": finger for finger, tip in hand.fingertips.items()}
    for geom in spec.geoms:
        if geom.contype:
            finger = pads.get(geom.parent.name)
            geom.contype = _ROBOT[side] | (_THUMB if finger == "thumb" else 0)
            geom.conaffinity = others | (_THUMB if finger else 0)
    return spec


def _hand(hand: HandModel) -> mujoco.MjSpec:
    """Return the hand with its mount at the origin, its grip frame level, and simple collision shapes."""
    spec, grip = hand.spec(), hand.grip
    for sensor in spec.sensors:
        spec.delete(sensor)
    for material in spec.materials:
        material.rgba = np.maximum(material.rgba, _DARKEST)
    tips = {tip.geom for tip in hand.fingertips.values() if tip.geom}
    for geom in spec.geoms:
        if geom.name in tips:
            geom.contype = geom.conaffinity = 0
        elif geom.contype:
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for mesh in spec.meshes:
        if mesh.name and mesh.name not in used:  # or every scene would compile it
            spec.delete(mesh)
    for servo, stiffness in zip(spec.actuators, grip.stiffness_nm_rad, strict=True):
        joint = spec.joint(servo.target)
        joint.frictionloss, joint.armature = 0, _FINGER_ARMATURE_KG_M2
        set_gains(servo, stiffness, stiffness * _FINGER_LAG_S)

    palm, wrist = spec.body(hand.palm), from_wxyz(hand.wrist_wxyz)
    level = wrist @ from_vector_rad((0, -grip.pitch_rad, 0))
    point_m, mount_m, middle_m = (
        hand.wrist_m + wrist @ each for each in (grip.point_m, grip.mount_m, grip.palm_box_m[0])
    )
    palm.pos, palm.quat = -level.T @ mount_m, to_wxyz(level.T)
    palm.add_body(name="grip", pos=point_m, quat=to_wxyz(level)).add_site(name="grip", group=4)
    solid = {"group": COLLISION_GROUP, "friction": _PAD_FRICTION, "density": 0}
    box = mujoco.mjtGeom.mjGEOM_BOX
    palm.add_geom(type=box, pos=middle_m, quat=hand.wrist_wxyz, size=grip.palm_box_m[1], **solid)
    for body, link in grip.links.items():
        ends_m = (*link.start_m, *link.end_m)
        capsule = mujoco.mjtGeom.mjGEOM_CAPSULE
        spec.body(body).add_geom(type=capsule, fromto=ends_m, size=(link.radius_m, 0, 0), condim=4, **solid)
    return spec
