"""Holosoma's pretrained walking network, extended with a gait rate, a crouch and separate arm control."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from lib.sim.g1.joints import ARMS, CONTROL_HZ, CROUCH_RAD, JOINTS, STANCE_RAD
from lib.sim.g1.networks import Network, read_onnx, walker_file
from lib.sim.g1.robot import Body

ACTION_SCALE_RAD = 0.25
_CROUCH_PER_STEP = 1 / CONTROL_HZ
_STILL = 0.01  # m/s or rad/s: a smaller command means standing


@dataclass(frozen=True)
class Stride:
    """A command for the walker.

    It was trained only on speeds up to 1, at 1 Hz, upright and controlling the arms itself.
    """

    forward_m_s: float = 0.0
    left_m_s: float = 0.0
    turn_rad_s: float = 0.0
    clock_hz: float = 1.0  # gait cycles per second; a cycle is two steps
    crouch: float = 0.0  # 0.4 lowers the pelvis by about 0.1 m; it changes by at most 1 per second
    arms_rad: np.ndarray | None = None  # 14 targets; None leaves the arms to the network
    posture_rad: np.ndarray | float = 0.0  # added to the 29 stance angles, and hidden from the network

    @property
    def stands(self) -> bool:
        return math.hypot(self.forward_m_s, self.left_m_s) < _STILL and abs(self.turn_rad_s) < _STILL


@functools.cache
def walker_network() -> Network:
    return read_onnx(walker_file())


class Walker:
    """Runs the walking network on a robot, and keeps its last action and its phase in the gait."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self._network = walker_network()
        self.action = np.zeros(len(JOINTS))
        self.phase_rad = 0.0  # the left leg's; the right leg is half a cycle ahead
        self.crouch = 0.0

    def targets_rad(self, stride: Stride) -> np.ndarray:
        """Return the 29 servo targets.

        Call it once per control step, because it advances the gait's phase.
        """
        self.crouch += min(max(stride.crouch - self.crouch, -_CROUCH_PER_STEP), _CROUCH_PER_STEP)
        stance_rad = STANCE_RAD + self.crouch * CROUCH_RAD + stride.posture_rad
        self.action = self._network(self._observe(stride, stance_rad))
        turned_rad = self.phase_rad + math.tau * stride.clock_hz / CONTROL_HZ
        self.phase_rad = 0.0 if stride.stands else turned_rad % math.tau
        targets_rad = stance_rad + ACTION_SCALE_RAD * self.action
        if stride.arms_rad is not None:
            targets_rad[ARMS] = stride.arms_rad + self.body.sag_rad[ARMS]
        return targets_rad

    def _observe(self, stride: Stride, stance_rad: np.ndarray) -> np.ndarray:
        body = self.body
        offsets_rad = body.joints_rad - stance_rad
        speeds_rad_s = body.joint_speeds_rad_s
        # if the network sees arms that it does not control, it runs backwards
        if stride.arms_rad is not None:
            offsets_rad[ARMS] = speeds_rad_s[ARMS] = 0
        cos, sin = math.cos(self.phase_rad), math.sin(self.phase_rad)
        cosines, sines = ((-1, -1), (0, 0)) if stride.stands else ((cos, -cos), (sin, -sin))
        command = (stride.turn_rad_s, stride.forward_m_s, stride.left_m_s, *cosines)
        return np.concatenate(
            [
                self.action,
                0.25 * body.spin_rad_s,
                command,
                offsets_rad,
                0.05 * speeds_rad_s,
                body.gravity,
                sines,
            ]
        )

    def save(self) -> np.ndarray:
        return np.append(self.action, (self.phase_rad, self.crouch))

    def restore(self, state: np.ndarray) -> None:
        self.action = np.array(state[:-2], float)
        self.phase_rad, self.crouch = state[-2:].tolist()
