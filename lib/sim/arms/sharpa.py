"""The Sharpa Wave hands: five fingers with 22 joints, at about the size of a person's."""

from functools import partial

import mujoco

from lib.core.errors import UsageError
from lib.sim.arms.hands import Capsule, Fingertip, Grasp, Grip, HandModel
from lib.sim.assets import robot_spec

# CMC is a digit's joint at the wrist, and MCP its knuckle. FE bends a joint, and AA moves it sideways.
_FINGERS = ("index", "middle", "ring", "pinky")
_FINGER_JOINTS = ("MCP_FE", "MCP_AA", "PIP", "DIP")
_JOINTS = (
    *(f"thumb_{joint}" for joint in ("CMC_FE", "CMC_AA", "MCP_FE", "MCP_AA", "IP")),
    *(f"{finger}_{joint}" for finger in _FINGERS[:3] for joint in _FINGER_JOINTS),
    *(f"pinky_{joint}" for joint in ("CMC", *_FINGER_JOINTS)),
)
_FINGER_NM_RAD = (1.6, 16.0, 1.2, 0.8)
_HELD_CLEAR = (-0.17, 0, 0, 0)
_GRASPS = {
    "tripod": Grasp(
        meaning="the thumb against two fingers, the ring finger and the pinky held straight out towards +x",
        open_rad=(
            *(1.78, -0.34, -0.26, 0.24, 0.63),
            *(0.33, 0.11, 0.74, 0.17),
            *(0.33, 0.13, 0.83, 0.12),
            *_HELD_CLEAR,
            *(0, *_HELD_CLEAR),
        ),
        closed_rad=(
            *(1.72, 0.13, -0.02, 0.04, 0.17),
            *(1.03, 0.11, 0.65, 0.03),
            *(1.07, 0.11, 0.64, 0),
            *_HELD_CLEAR,
            *(0, *_HELD_CLEAR),
        ),
        gap_m=0.09,
        touching=0.2,
    ),
    "power": Grasp(
        meaning="the thumb against all four fingers",
        open_rad=(
            *(1.72, -0.34, -0.47, 0.01, 0.65),
            *(0.23, -0.11, 0.49, 0.39),
            *(0.2, -0.11, 0.66, 0.29),
            *(0.29, -0.08, 0.31, 0.49),
            *(0.03, 0.23, -0.03, 0.22, 0.69),
        ),
        closed_rad=(
            *(1.77, 0.16, -0.19, 0.07, 0.33),
            *(1.01, -0.12, 0.6, 0.23),
            *(1.04, -0.11, 0.66, 0.11),
            *(1.01, -0.1, 0.5, 0.35),
            *(0.01, 0.97, -0.07, 0.43, 0.42),
        ),
        gap_m=0.124,
        touching=0.15,
    ),
}


def _model(side: str) -> mujoco.MjSpec:
    """Return Menagerie's model without "left_" or "right_" in its names, so that both hands share them."""
    spec, prefix = robot_spec(f"sharpa_wave/{side}_hand.xml", skinned=True), f"{side}_"
    for exclude in spec.excludes:
        spec.delete(exclude)
    for element in (*spec.bodies[1:], *spec.joints):
        element.name = element.name.removeprefix(prefix)
    for servo in spec.actuators:
        servo.target = servo.target.removeprefix(prefix)
    if any(joint.range[1] <= 0 for joint in spec.joints):
        raise UsageError(
            f"This early version of sharpa_wave/{side}_hand.xml bends its joints backwards. Update the "
            "checkout that MENAGERIE_ROOT names, or unset it."
        )
    return spec


def _hand(side: str) -> HandModel:
    y = 1 if side == "right" else -1  # each link of one hand is the other's, mirrored in its own y
    finger_links = {
        "PP": Capsule((0.003, 0, 0), (0.045, 0, 0), 0.01),
        "MP": Capsule((0.003, 0, 0), (0.028, 0, 0), 0.009),
        "DP": Capsule((0.003, y * 0.001, 0), (0.0195, y * 0.001, 0), 0.008),
    }
    links = {
        "thumb_MC": Capsule((0.023, y * 0.01, -0.011), (0.054, y * 0.01, -0.011), 0.018),
        "thumb_PP": Capsule((0.003, 0, 0), (0.035, 0, 0), 0.011),
        "thumb_DP": Capsule((0.003, y * 0.0015, 0), (0.0225, y * 0.0015, 0), 0.009),
        **{f"{finger}_{link}": shape for finger in _FINGERS for link, shape in finger_links.items()},
    }
    grip = Grip(
        point_m=(0.119, 0.01, -0.093),
        pitch_rad=0.58,
        reach_m=0.011,
        half_width_m=0.1,  # the arm's wrist is wider than the hand
        mount_m=(0.015, 0, 0.022),
        camera_m=(0, -0.125, 0.105),
        grasps=_GRASPS,
        stiffness_nm_rad=(12.0, 6.0, 3.0, 6.0, 1.5, *_FINGER_NM_RAD * 3, 5.0, *_FINGER_NM_RAD),
        palm_box_m=((0.048, 0, 0), (0.05, 0.043, 0.02)),
        links=links,
    )
    return HandModel(
        name="Sharpa Wave",
        model=partial(_model, side),
        joints=_JOINTS,
        palm="hand_C_MC",
        wrist_m=(0, 0, 0),
        wrist_wxyz=(0.5**0.5, 0, -(0.5**0.5), 0),
        fingertips={
            finger: Fingertip(body=f"{finger}_DP", centre_m=links[f"{finger}_DP"].end_m)
            for finger in ("thumb", *_FINGERS)
        },
        grip=grip if side == "right" else grip.mirrored(),
    )


SHARPA_LEFT, SHARPA_RIGHT = _hand("left"), _hand("right")
