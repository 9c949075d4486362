"""A right LEAP hand, palm up, with collision shapes that are quick to simulate.

Frame: origin on the palm's surface at the middle of the heel, x along the straight fingers, z up.
"""

import functools
from itertools import combinations, product

import mujoco
import numpy as np

from lib.sim.arms.hands import LEAP_RIGHT
from lib.sim.props.prop import COLLISION_GROUP

HAND = LEAP_RIGHT
CONTROL_HZ = 20.0
PALM = "palm"
PALM_HALF_M = (0.04, 0.06, 0.02)
MAX_TORQUE_NM = 0.4
STIFFNESS_NM_RAD = 3.0  # of the maker's servos
TIP_RADIUS_M = 0.012
MID_RADIUS_M = 0.015

_PALM_ORIGIN_M = (0.1, -0.0374, -0.0355)
_ARMATURE_KG_M2 = 0.0015
_DAMPING_NMS_RAD = 0.1

# Capsules by name: the body, both ends with the hand flat, and the radius, in m.
LINKS = {
    **{
        f"{finger}_{link}": (f"{short}_{body}", (start_x, y, z), (end_x, y, z), radius)
        for finger, short, y in (("index", "if", -0.0455), ("middle", "mf", 0.0), ("ring", "rf", 0.0454))
        for link, body, start_x, end_x, z, radius in (
            ("base", "bs", 0.098, 0.138, -0.02, 0.014),
            ("mid", "md", 0.152, 0.18, -0.019, MID_RADIUS_M),
            ("tip", "ds", 0.192, 0.22, -0.0155, TIP_RADIUS_M),
        )
    },
    "thumb_mid": ("th_px", (0.016, -0.066, -0.014), (0.016, -0.108, -0.014), MID_RADIUS_M),
    "thumb_tip": ("th_ds", (0.018, -0.118, -0.014), (0.018, -0.164, -0.014), TIP_RADIUS_M),
}

TIPS = frozenset(name for name in LINKS if name.endswith("_tip"))  # each finger's last link


def friction(part: str) -> float:
    """Return a part's friction coefficient against the object: the tips are rubber, the rest plastic."""
    return 1.0 if part in TIPS else 0.3


def self_contacts() -> list[tuple[str, str]]:
    """Return the pairs of hand parts that can collide with each other."""
    outer = [name for name in LINKS if not name.endswith("_base")]
    apart = [pair for pair in combinations(outer, 2) if pair[0].split("_")[0] != pair[1].split("_")[0]]
    return [*apart, *product([PALM], (name for name in LINKS if name.endswith("_tip")))]


@functools.cache
def joint_limits_rad() -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest target of each joint."""
    low_rad, high_rad = np.array([servo.ctrlrange for servo in _template().actuators]).T
    return low_rad, high_rad


def hand_spec() -> mujoco.MjSpec:
    """Return a new spec of the hand. Its geoms collide only through explicit contact pairs."""
    return _template().copy()


@functools.cache
def _template() -> mujoco.MjSpec:
    spec = HAND.spec()
    spec.body(HAND.palm).pos = _PALM_ORIGIN_M
    for element in (*spec.sensors, *spec.excludes):
        spec.delete(element)
    pads = {tip.geom for tip in HAND.fingertips.values()}
    for geom in spec.geoms:
        if geom.contype and geom.name not in pads:
            spec.delete(geom)
        else:
            geom.contype = geom.conaffinity = 0
    for joint in spec.joints:
        joint.armature, joint.damping[0], joint.frictionloss = _ARMATURE_KG_M2, _DAMPING_NMS_RAD, 0
    for servo in spec.actuators:
        servo.forcerange = (-MAX_TORQUE_NM, MAX_TORQUE_NM)

    flat = mujoco.MjData(model := spec.compile())
    mujoco.mj_kinematics(model, flat)
    unseen = {"contype": 0, "conaffinity": 0, "group": COLLISION_GROUP}
    for name, (body, *ends_m, radius_m) in LINKS.items():
        local_m = (np.array(ends_m) - flat.body(body).xpos) @ flat.body(body).xmat.reshape(3, 3)
        spec.body(body).add_geom(
            name=name,
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            fromto=local_m.ravel(),
            size=(radius_m, 0, 0),
            **unseen,
        )
    centre_m = (PALM_HALF_M[0], 0, -PALM_HALF_M[2])
    spec.worldbody.add_geom(
        name=PALM, type=mujoco.mjtGeom.mjGEOM_BOX, size=PALM_HALF_M, pos=centre_m, **unseen
    )
    return spec
