"""Wonik's Allegro hands (V3): a thumb and three fingers, with four joints each."""

from dataclasses import replace
from functools import partial

from lib.sim.arms.hands import Capsule, Fingertip, Grasp, Grip, HandModel
from lib.sim.assets import robot_spec

# A finger's joints are a twist about its own length and then three bends.
_FINGERS = {"index": "ff", "middle": "mf", "ring": "rf"}
_HELD_CLEAR = (0, -0.19, 0.09, 0.07)
_FINGER_PAD_M, _THUMB_PAD_M = (0, 0, 0.029), (0, 0, 0.043)
_FINGER_LINKS = {
    "proximal": Capsule((0, 0, 0), (0, 0, 0.05), 0.012),
    "medial": Capsule((0, 0, 0), (0, 0, 0.035), 0.012),
    "tip": Capsule((0, 0, 0), _FINGER_PAD_M, 0.012),
}
_GRIP = Grip(
    point_m=(0.092, 0.037, -0.123),
    pitch_rad=0.24,
    reach_m=0.015,
    half_width_m=0.12,
    mount_m=(0.05, 0, 0.02),
    camera_m=(0, -0.125, 0.105),
    grasps={
        "tripod": Grasp(
            meaning="the thumb against two fingers, the ring finger held straight out towards +x",
            open_rad=(
                *(0.02, 0.61, 1.09, -0.06),
                *(0.24, 0.68, 1.05, -0.1),
                *_HELD_CLEAR,
                *(1.39, 0.12, -0.12, 0.67),
            ),
            closed_rad=(
                *(0.06, 1.28, 0.87, -0.14),
                *(0.21, 1.37, 0.76, -0.18),
                *_HELD_CLEAR,
                *(1.39, 0.07, 0.8, -0.03),
            ),
            gap_m=0.09,
            touching=0.2,
        ),
        "power": Grasp(
            meaning="the thumb against all three fingers",
            open_rad=(
                *(0.18, 0.54, 0.87, 0.09),
                *(0.37, 0.67, 0.71, 0.14),
                *(0.47, 0.85, 0.35, 0.37),
                *(1.39, 0.14, -0.18, 0.4),
            ),
            closed_rad=(
                *(0.2, 1.26, 0.81, -0.01),
                *(0.3, 1.39, 0.61, 0.04),
                *(0.42, 1.59, 0.24, 0.15),
                *(1.39, 0.06, 0.68, 0.24),
            ),
            gap_m=0.124,
            touching=0.15,
        ),
    },
    # Stiff in twist, or a narrow object would wedge between two fingers and stay there.
    stiffness_nm_rad=(40.0, 3.0, 3.0, 3.0) * 3 + (12.0, 6.0, 4.0, 4.0),
    palm_box_m=((0.0475, 0, 0), (0.0475, 0.0565, 0.0204)),
    links={
        **{
            f"{finger}_{link}": shape for finger in _FINGERS.values() for link, shape in _FINGER_LINKS.items()
        },
        "th_base": Capsule((-0.018, 0, 0.005), (-0.018, 0, 0.022), 0.019),
        "th_medial": Capsule((0, 0, -0.01), (0, 0, 0.048), 0.012),
        "th_tip": Capsule((0, 0, 0), _THUMB_PAD_M, 0.012),
    },
)

ALLEGRO_RIGHT = HandModel(
    name="Wonik Allegro",
    model=partial(robot_spec, "wonik_allegro/right_hand.xml", skinned=True),
    joints=tuple(f"{finger}j{index}" for finger in (*_FINGERS.values(), "th") for index in range(4)),
    palm="palm",
    wrist_m=(-0.0093, 0, -0.095),
    wrist_wxyz=(0.5**0.5, 0, -(0.5**0.5), 0),
    fingertips={
        **{
            finger: Fingertip(body=f"{short}_tip", centre_m=_FINGER_PAD_M)
            for finger, short in _FINGERS.items()
        },
        "thumb": Fingertip(body="th_tip", centre_m=_THUMB_PAD_M),
    },
    grip=_GRIP,
)
ALLEGRO_LEFT = replace(
    ALLEGRO_RIGHT,
    model=partial(robot_spec, "wonik_allegro/left_hand.xml", skinned=True),
    reversed_joints=tuple(f"{finger}j0" for finger in _FINGERS.values()),
    grip=_GRIP.mirrored(),
)
