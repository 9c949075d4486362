"""The G1's 29 joints in the order that every controller uses, with their limits, stance and servo gains."""

import math

import numpy as np

from lib.sim.g1 import fingers

CONTROL_HZ = 50
SIDES = ("left", "right")

_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_WAIST = ("waist_yaw", "waist_roll", "waist_pitch")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw")

JOINTS = (
    *(f"{side}_{joint}" for side in SIDES for joint in _LEG),
    *_WAIST,
    *(f"{side}_{joint}" for side in SIDES for joint in _ARM),
)
FINGER_JOINTS = tuple(f"{side}_hand_{joint}" for side in SIDES for joint in fingers.NAMES)
LEGS, WAIST, ARMS = slice(0, 12), slice(12, 15), slice(15, 29)

# The model's joint limits, rounded inwards so that an operator can type them. Rows: lower, upper.
_LEG_RAD = np.array([[-2.53, -0.52, -2.75, -0.08, -0.87, -0.26], [2.87, 2.96, 2.75, 2.87, 0.52, 0.26]])
_WAIST_RAD = np.array([[-2.61, -0.52, -0.52], [2.61, 0.52, 0.52]])
_ARM_RAD = np.array(
    [[-3.08, -1.58, -2.61, -1.04, -1.97, -1.61, -1.61], [2.67, 2.25, 2.61, 2.09, 1.97, 1.61, 1.61]]
)
LIMITS_RAD = np.hstack([_LEG_RAD, _LEG_RAD, _WAIST_RAD, _ARM_RAD, _ARM_RAD])
_MIRRORED = [JOINTS.index("right_hip_roll"), JOINTS.index("right_shoulder_roll")]
LIMITS_RAD[:, _MIRRORED] = -LIMITS_RAD[::-1, _MIRRORED]

STANCE_HEIGHT_M = 0.757  # the pelvis's height with the soles just on the ground
STANCE_RAD = np.array(
    [-0.312, 0, 0, 0.669, -0.363, 0] * 2 + [0, 0, 0] + [0.2, 0.2, 0, 0.6, 0, 0, 0, 0.2, -0.2, 0, 0.6, 0, 0, 0]
)
# The posture for running, with the arms out so that they swing clear of the hips.
RUNNING_RAD = STANCE_RAD + np.array([0] * 15 + [0, 0.3, 0, 0, 0, 0, 0, 0, -0.3, 0, 0, 0, 0, 0])
CROUCH_RAD = np.array([-0.55, 0, 0, 1, -0.45, 0] * 2 + [0] * 17)  # added to the stance, per unit of crouch

# The reflected inertias of Unitree's four motor types. Two motors drive each ankle and the waist's tilt.
_SMALL, _MEDIUM, _LARGE, _WRIST = 0.003609725, 0.01017752, 0.025101925, 0.00425
ARMATURE_KG_M2 = np.array(
    [_MEDIUM, _LARGE, _MEDIUM, _LARGE, 2 * _SMALL, 2 * _SMALL] * 2
    + [_MEDIUM, 2 * _SMALL, 2 * _SMALL]
    + ([_SMALL] * 5 + [_WRIST] * 2) * 2
)
# The walker's and the trackers' gains: an unloaded motor rings at 10 Hz, with a damping ratio of 2.
_RING_RAD_S = 2 * math.pi * 10
STIFFNESS_NM_RAD = ARMATURE_KG_M2 * _RING_RAD_S**2
DAMPING_NM_S_RAD = 4 * ARMATURE_KG_M2 * _RING_RAD_S

# The whole-body controller's gains. Its waist and arms are stiff, so that a hand stays where it is put.
FIRM_STIFFNESS_NM_RAD = np.array(
    [300.0, 300, 120, 300, 60, 40] * 2 + [300, 500, 500] + [150, 150, 100, 120, 40, 40, 40] * 2
)
FIRM_DAMPING_NM_S_RAD = np.array([8.0, 8, 3, 6, 1.5, 1] * 2 + [6, 8, 8] + [6, 6, 3, 4, 1, 1.2, 1.2] * 2)
