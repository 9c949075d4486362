"""The reward of the G1's legs, for one control step of many robots."""

from typing import NamedTuple

import numpy as np

from lib.sim.g1.gait import Gait, Plan
from lib.sim.g1.joints import CONTROL_HZ, FIRM_DAMPING_NM_S_RAD, FIRM_STIFFNESS_NM_RAD, LEGS, LIMITS_RAD
from lib.sim.g1.leg_model import OUTWARDS, SOLE_M, Senses, level, wrapped
from lib.sim.g1.pace import HEIGHT, LEAN

MAX_SPEED_RAD_S = np.array([32, 20, 32, 20, 30, 30])  # of a leg's motors

_MAX_TORQUE_NM = np.tile([88, 139, 88, 139, 50, 50], 2)
_NARROWEST_M = 0.12  # between the ankles; nearer, the thighs would touch, which do not collide in training


class Tracking(NamedTuple):
    """How well each robot followed its plan."""

    reward: np.ndarray  # of the order of 1
    keeping_up: np.ndarray  # with the commanded velocity, from 0 to 1
    fell: np.ndarray


def tracking(gait: Gait, plan: Plan, before: Senses, now: Senses, feet: np.ndarray) -> Tracking:
    """Judge the step from `before` to `now`. `feet` holds the feet's rotation matrices."""
    roll_rad, pitch_rad, yaw_rad = now.angles_rad()
    to_heading, speed_m_s, walks = np.exp(-1j * yaw_rad), np.abs(level(gait.pace)), gait.steps_left > 0
    miss_m_s = level(now.centre_m - before.centre_m) * CONTROL_HZ * to_heading - plan.velocity_m_s
    too_high_m = now.pelvis_m[:, 2] - plan.pelvis_z_m
    tilt_rad = np.hypot(roll_rad, pitch_rad - gait.pace[:, LEAN])
    uneven_m = np.abs(plan.relief_m).max((1, 2)) + 0.4 * np.abs(plan.slope).max(1)
    soles_m = now.ankles_m[..., 2] - SOLE_M - plan.soles_z_m
    slip_m_s = _norm(now.ankles_m - before.ankles_m) * CONTROL_HZ * plan.stance
    apart_m = level(now.ankles_m[:, 0] - now.ankles_m[:, 1]) * to_heading
    toes_out_rad = wrapped(np.arctan2(-feet[..., 0, 1], feet[..., 1, 1]) - yaw_rad[:, None])
    rocking_rad = np.hypot(feet[..., 2, 0] - plan.slope, feet[..., 2, 1]) * plan.stance
    ahead_m_s, aside_m_s = np.where(walks, 0.16 + 0.08 * speed_m_s, 0.06), np.where(walks, 0.4, 0.06)
    terms = (  # each weight, and the error in units of its tolerance
        (0.2, np.hypot(miss_m_s.real / ahead_m_s, miss_m_s.imag / aside_m_s)),
        (0.08, np.abs(plan.lag_m) / 0.07),
        (0.18, plan.lag_rad / (0.07 + 0.02 * speed_m_s)),
        (0.2 + 0.03 * speed_m_s, too_high_m / (0.02 + 0.003 * speed_m_s + 0.3 * uneven_m)),
        (0.28, tilt_rad / (0.035 + 0.02 * speed_m_s)),
        (0.12, _norm(soles_m) / (0.025 + 0.02 * speed_m_s + 0.25 * uneven_m)),
        (0.06, _norm(slip_m_s) / np.where(walks, 0.2 + 0.1 * speed_m_s, 0.05)),
        (0.2, np.abs(apart_m - plan.feet_m @ OUTWARDS) / (0.03 + 0.12 * speed_m_s)),
        (0.05, _norm(np.hypot(toes_out_rad, rocking_rad)) / (0.18 + 0.05 * speed_m_s)),
        (0.13, _norm(now.spin_rad_s) / np.where(walks, 0.5 + 0.4 * speed_m_s, 0.3)),
    )
    # A logarithm still has a slope where an error is large, and lets no one term drown the others.
    style = np.maximum(1.4 - 0.4 * sum(weight * np.log1p(error**2) for weight, error in terms), 0.1)
    # Without this factor, marking time in good style pays better than the first attempts to move.
    astray_m_s = np.hypot(miss_m_s.real, 0.3 * miss_m_s.imag)
    keeping_up = np.maximum(1 - astray_m_s / (0.5 + np.minimum(speed_m_s, 2.2)), 0)
    # On stairs it pays to rise early and to lift a foot no more than is needed.
    folded_m = gait.pace[:, HEIGHT, None] - 0.08 - now.pelvis_m[:, 2:] + now.ankles_m[..., 2]
    style += 1.3 * (uneven_m > 0.03) * (np.exp(-11 * np.square(np.maximum(folded_m, 0)).sum(1)) - 0.7)
    reward = keeping_up * style - 3 * np.maximum(_NARROWEST_M - apart_m.imag, 0)
    return Tracking(reward, keeping_up, (tilt_rad > 0.7) | (too_high_m < -0.22 - uneven_m))


def strain(now: Senses, targets_rad: np.ndarray, jerks: np.ndarray) -> np.ndarray:
    """Return the cost of torque, of joints at their limits of angle or speed, and of jerky actions."""
    joints_rad, speeds_rad_s = now.joints_rad.reshape(-1, 12), now.joint_speeds_rad_s.reshape(-1, 12)
    torques_nm = (
        FIRM_STIFFNESS_NM_RAD[LEGS] * (targets_rad - joints_rad) - FIRM_DAMPING_NM_S_RAD[LEGS] * speeds_rad_s
    )
    beyond_rad = np.maximum(LIMITS_RAD[0, LEGS] - joints_rad, joints_rad - LIMITS_RAD[1, LEGS]) + 0.02
    too_fast_rad_s = np.maximum(np.abs(now.joint_speeds_rad_s) - MAX_SPEED_RAD_S, 0)
    of_joints = 0.03 * np.square(torques_nm / _MAX_TORQUE_NM) + 0.5 * np.maximum(beyond_rad, 0)
    return np.asarray(of_joints.sum(1) + (0.05 * too_fast_rad_s + 0.06 * np.square(jerks)).sum((1, 2)))


def _norm(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.square(rows).sum(-1)))
