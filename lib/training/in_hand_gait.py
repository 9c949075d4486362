"""A scripted finger gait, which an `in_hand` network imitates before reinforcement learning improves it.

The fingertips that hold the object carry it towards its target. To turn it without end, each finger in turn
lifts, steps back round the object, and presses again. The numbers come from a random search in simulation.
"""

from dataclasses import dataclass

import numpy as np

from lib.suites.in_hand import robot
from lib.suites.in_hand.grip import grip_of, places, pressing
from lib.suites.in_hand.kinematics import fingers_at, reach, touching
from lib.suites.in_hand.policy import CYCLE_STEPS, Situation
from lib.suites.in_hand.poses import Pose, cross, product, turn_rad
from lib.suites.in_hand.tasks import InHandTask

_SWING_STEPS = CYCLE_STEPS // 4
_SWING_STARTS = _SWING_STEPS * np.array([3, 2, 1, 0])  # the thumb steps first, then the ring finger
_MAX_ERROR_M, _MAX_ERROR_RAD = 0.005, 0.15  # a larger error is corrected no faster


@dataclass(frozen=True)
class _Gait:
    position_gain: float
    turn_gains: tuple[float, float, float]  # about x, y and z
    lead_steps: float = 0.0  # the fingers aim this far ahead, since their servos lag
    landing_rad: tuple[float, ...] = (0.0,) * 4  # how far behind its usual bearing each finger lands
    edge_share: float = 1.0  # of its load, which a finger bears as its swing starts and ends
    lift: float = 0.0  # at mid-swing, the finger's share is minus this; -1 means a gap of 6 mm


_ROD = _Gait(1.9, (1.2, 1.2, 1.1))
_CYLINDER = _Gait(1.15, (1.0, 1.0, 0.95), 1.4, (0.28, 0.46, 0.58, 0.5), 0.73, 1.7)
_BOX = _Gait(1.0, (1.3, 1.3, 1.5), 1.0, (0.12,) * 4, 0.95, 0.4)
_GAP_M = 0.006


def gait_targets_rad(task: InHandTask, now: Situation, repeat: int) -> np.ndarray:
    """Return the targets that the joints should have `repeat` control steps from now."""
    solid, held, grip = task.solid, now.held, grip_of(task.solid)
    gait = _ROD if solid.lying else _BOX if solid.shape == "box" else _CYLINDER
    shift_m = gait.position_gain * (now.target.position_m - held.position_m).clip(-_MAX_ERROR_M, _MAX_ERROR_M)
    error_rad = turn_rad(held.wxyz, now.target.wxyz) * (1, 1 if task.judges_orientation else 0.2, 1)
    turning_rad = gait.turn_gains * error_rad.clip(-_MAX_ERROR_RAD, _MAX_ERROR_RAD)
    turning_rad[..., 2] += task.spin_rad_s * (repeat + gait.lead_steps) / robot.CONTROL_HZ
    turning = np.concatenate([np.ones_like(turning_rad[..., :1]), turning_rad / 2], axis=-1)
    turning /= np.linalg.norm(turning, axis=-1, keepdims=True)
    ahead = Pose(held.position_m + shift_m, product(turning, held.wxyz))

    tips_m = fingers_at(now.joints_rad).tips_m
    arms_m = touching(solid, held, tips_m, -robot.TIP_RADIUS_M) - held.position_m[..., None, :]
    goals_m = tips_m + shift_m[..., None, :] + cross(turning_rad[..., None, :], arms_m)
    shares = np.ones(tips_m.shape[:-1])
    if task.spin_rad_s:
        swung = (now.step[..., None] - _SWING_STARTS) % CYCLE_STEPS  # steps since each finger's swing began
        done, due = _eased(swung / _SWING_STEPS), _eased((swung + repeat) / _SWING_STEPS)
        landings_m = places(solid, ahead, grip.bearings_rad - gait.landing_rad, grip.heights_m)
        swing_m = ((due - done) / np.maximum(1 - done, 1e-9))[..., None] * (landings_m - tips_m)
        goals_m = np.where((done < 1)[..., None], tips_m + swing_m, goals_m)
        knots = _SWING_STEPS * np.array([-0.5, 0, 0.5, 1, 1.5])
        levels = (1, gait.edge_share, -gait.lift, gait.edge_share, 1)
        shares = np.interp(swung + repeat, knots, levels, period=CYCLE_STEPS)
    goals_m = touching(solid, ahead, goals_m, _GAP_M * np.maximum(-shares, 0))
    joints_rad = reach(now.joints_rad, goals_m, grip.posture_rad, rounds=2)
    return pressing(solid, ahead, joints_rad, grip.squeeze_n, np.maximum(shares, 0))


def _eased(share: np.ndarray) -> np.ndarray:
    """Go from 0 to 1, slowly at both ends, and stay there."""
    share = np.minimum(share, 1)
    return share * share * (3 - 2 * share)
