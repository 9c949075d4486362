"""A simple model of the G1's legs: what their controller measures, and their kinematics and statics.

Arrays have a row for each robot, and then one for each leg, left first. Roll and yaw are positive outwards
on both sides. Level vectors are complex, ahead + 1j * left, so that one multiplication turns them about z.
"""

from typing import NamedTuple

import numpy as np

from lib.sim.g1.joints import LIMITS_RAD

OUTWARDS = np.array([1.0, -1.0])  # each leg's side of the body, along y
HIP_PITCH, HIP_ROLL, HIP_YAW, KNEE, ANKLE_PITCH, ANKLE_ROLL = range(6)
HIP_DROP_M, HIP_OUT_M = 0.1027, 0.1185  # from the pelvis's origin
SOLE_M, SOLE_AHEAD_M = 0.035, 0.03  # from the ankle, down and ahead to the middle of the sole

_THIGH_M, _SHIN_M, _ANKLE_M = 0.3366, 0.3, 0.0176
_LONGEST_LEG_M = 0.632  # just short of a straight knee
_WEIGHT_N = 337.0


class Senses(NamedTuple):
    """What the legs' controller measures. Positions and velocities are in the world."""

    pelvis_m: np.ndarray
    rotation: np.ndarray  # of the pelvis
    velocity_m_s: np.ndarray
    spin_rad_s: np.ndarray  # in the pelvis's frame
    joints_rad: np.ndarray  # (robots, 2, 6), with the model's signs
    joint_speeds_rad_s: np.ndarray
    centre_m: np.ndarray  # the whole robot's centre of mass, without what it carries
    ankles_m: np.ndarray  # (robots, 2, 3)

    def angles_rad(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the pelvis's roll, pitch and yaw. The yaw is the hips', so it holds in a deep lean."""
        r = self.rotation
        roll_rad, pitch_rad = np.arcsin(r[:, 2, 1]), np.arctan2(-r[:, 2, 0], r[:, 2, 2])
        return roll_rad, pitch_rad, np.arctan2(-r[:, 0, 1], r[:, 1, 1])


def leg_angles(
    feet_m: np.ndarray, drop_m: np.ndarray, pitch_rad: np.ndarray, yaw_rad: np.ndarray, slope: np.ndarray
) -> np.ndarray:
    """Return the joint angles that put ankles at level offsets from the pelvis, and `drop_m` below it.

    The feet are turned by `yaw_rad` and lie on a `slope`. The leg is taken as two links in a plane, which is
    exact until the hip rolls or turns.
    """
    ahead_m, out_m = feet_m.real + HIP_DROP_M * np.sin(pitch_rad), feet_m.imag * OUTWARDS - HIP_OUT_M
    down_m = drop_m - _ANKLE_M - HIP_DROP_M * np.cos(pitch_rad)
    length_m = within(np.sqrt(ahead_m**2 + out_m**2 + down_m**2), 0.2, _LONGEST_LEG_M)
    knee_rad = np.arccos((length_m**2 - _THIGH_M**2 - _SHIN_M**2) / (2 * _THIGH_M * _SHIN_M))
    thigh_rad = np.arctan2(ahead_m, down_m) + np.arcsin(_SHIN_M * np.sin(knee_rad) / length_m)
    roll_rad = out_m / length_m
    hip_rad = (-thigh_rad - pitch_rad, roll_rad, yaw_rad * OUTWARDS)
    angles_rad = np.array([*hip_rad, knee_rad, thigh_rad - knee_rad - np.arctan(slope), -roll_rad])
    return within(angles_rad.transpose(1, 2, 0), LIMITS_RAD[0, :6], LIMITS_RAD[1, :6])


def bearing_nm(
    share: np.ndarray, knee_rad: np.ndarray, ahead_of_hip_m: np.ndarray, is_alone: np.ndarray
) -> np.ndarray:
    """Return the torques with which legs bear a share of the robot's weight.

    The centre of mass is `ahead_of_hip_m`. A leg that `is_alone` on the ground also holds up the other hip.
    The factors leave out the leg's own weight.
    """
    levers_m = np.zeros((*share.shape, 6))
    levers_m[..., HIP_PITCH], levers_m[..., HIP_ROLL] = 0.8 * ahead_of_hip_m, 0.099 * is_alone
    levers_m[..., KNEE], levers_m[..., ANKLE_PITCH] = -0.9 * _SHIN_M * np.sin(0.53 * knee_rad), SOLE_AHEAD_M
    return np.asarray(_WEIGHT_N * share[..., None] * levers_m)


def level(vectors: np.ndarray) -> np.ndarray:
    """Return the x and y of vectors as complex numbers."""
    return vectors[..., 0] + 1j * vectors[..., 1]


def wrapped(angles_rad: np.ndarray) -> np.ndarray:
    """Return angles within half a turn of 0."""
    return (angles_rad + np.pi) % (2 * np.pi) - np.pi


def within(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """As `np.clip`, which takes several times as long on small arrays."""
    return np.asarray(np.minimum(np.maximum(values, low), high))
