"""LIBERO's low-level control, written afresh after robosuite 1.4's OSC_POSE controller and Panda gripper.

An action is a row of seven: an offset of the end effector in m, a rotation vector in rad, both in the
world's axes and from the measured pose, and the gripper, which is 0 to close, 1 to open and 0.5 to stay.
"""

import math

import mujoco
import numpy as np
from scipy.linalg import expm
from scipy.linalg.lapack import dposv

from lib.sim.libero import CONTROL_HZ, FULL_OFFSET_M, FULL_OFFSET_RAD, OPEN_GAP_M
from lib.sim.rotations import from_vector_rad

JOINTS = 7
FULL_OFFSET = np.repeat([FULL_OFFSET_M, FULL_OFFSET_RAD], 3)
OPENING_A_STEP = 0.125  # how far the fingers' target moves in a control step, as a share of its range

_STIFFNESS_PER_S2 = 150.0
_DAMPING_PER_S = 2 * math.sqrt(_STIFFNESS_PER_S2)
_POSTURE_STIFFNESS_PER_S2 = 10.0
_POSTURE_DAMPING_PER_S = 2 * math.sqrt(_POSTURE_STIFFNESS_PER_S2)
_TIMESTEPS = 25  # in a control step
_FINGER_M_A_TIMESTEP = OPENING_A_STEP * OPEN_GAP_M / 2 / _TIMESTEPS
_UNCOUPLED = np.kron(np.eye(2), np.ones((3, 3)))  # keeps the blocks of position and of orientation


class OperationalSpaceController:
    """Turns an action into joint torques that pull the end effector to a goal like a damped spring.

    Its memory is `memory`, nine numbers of MuJoCo's `userdata`, and the fingers' targets in `ctrl`. So a
    saved physics state holds all of it.
    """

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, memory: np.ndarray, posture_rad: np.ndarray
    ) -> None:
        self._model, self._data, self._posture_rad = model, data, posture_rad
        site = data.site("gripper0_grip_site")
        self._site, self._position_m, self._rotation = site.id, site.xpos, site.xmat.reshape(3, 3)
        self.goal_rotation = memory.reshape(3, 3)
        self._goal_m, self._finger_change_m = np.zeros(3), 0.0

        # This runs 25 times a control step, so the views and the scratch space are made only once.
        self._joints_rad, self._speeds_rad_s = data.qpos[:JOINTS], data.qvel[:JOINTS]
        self._ctrl, self._bias_nm, self._sparse_mass = data.ctrl, data.qfrc_bias[:JOINTS], data.M
        self._contact_nm, self._summed_contact_nm = data.qfrc_constraint, np.zeros(model.nv)
        self._full_jacobian = np.zeros((6, model.nv))
        self._jacobian = self._full_jacobian[:, :JOINTS]
        rows, columns = np.indices((JOINTS, JOINTS))
        # The arm's joints come first and form a chain, so their rows of the lower triangle are full.
        self._mass_index = model.M_rowadr[np.maximum(rows, columns)] + np.minimum(rows, columns)

    @property
    def finger_target(self) -> float:
        """The opening that the fingers' servos aim at now, from 0 (closed) to 1 (open)."""
        return float(self._ctrl[JOINTS]) / (OPEN_GAP_M / 2)

    @property
    def mean_contact_nm(self) -> np.ndarray:
        """The torques of the contacts on each joint, averaged over the last control step."""
        return (self._summed_contact_nm + self._contact_nm) / _TIMESTEPS

    def set_goal(self, action: np.ndarray) -> None:
        """Begin a control step with an action. Offsets beyond the full one are clipped."""
        offset = np.clip(action[:6], -FULL_OFFSET, FULL_OFFSET)
        self._goal_m = self._position_m + offset[:3]
        if offset[3:].any():  # with no turn at all, robosuite keeps its last goal for the orientation
            self.goal_rotation[:] = from_vector_rad(offset[3:]) @ self._rotation
        self._finger_change_m = _FINGER_M_A_TIMESTEP * float(np.sign(action[6] - 0.5))
        self._summed_contact_nm = -self._contact_nm  # the first that is added is left over from the last step

    def set_torques(self) -> None:
        """Set the motors and the fingers' servos for the next timestep."""
        self._summed_contact_nm += self._contact_nm
        mass, mobility = self._dynamics()
        jacobian, speeds_rad_s = self._jacobian, self._speeds_rad_s
        (_, xy, xz), (yx, _, yz), (zx, zy, _) = self.goal_rotation.dot(self._rotation.T).tolist()
        error = [*(self._goal_m - self._position_m).tolist(), (zy - yz) / 2, (xz - zx) / 2, (yx - xy) / 2]
        wanted = _STIFFNESS_PER_S2 * np.array(error) - _DAMPING_PER_S * jacobian.dot(speeds_rad_s)
        wrench = dposv(mobility * _UNCOUPLED, wanted)[1]
        # The arm is also drawn to its starting posture, less the part of that which would move the hand.
        posture = _POSTURE_STIFFNESS_PER_S2 * (self._posture_rad - self._joints_rad)
        posture -= _POSTURE_DAMPING_PER_S * speeds_rad_s
        wrench -= dposv(mobility, jacobian.dot(posture))[1]
        ctrl = self._ctrl
        ctrl[:JOINTS] = wrench.dot(jacobian) + mass.dot(posture) + self._bias_nm  # MuJoCo applies the limits
        ctrl[JOINTS] = finger_m = min(max(ctrl.item(JOINTS) + self._finger_change_m, 0.0), OPEN_GAP_M / 2)
        ctrl[JOINTS + 1] = -finger_m

    def response(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the end effector's velocity, in m/s and rad/s, and how it answers an offset in free space.

        The answer is a 12 x 12 matrix from [offset, velocity] now to [displacement, velocity] a control step
        later. It mixes the axes, since the controller treats position and orientation as if independent.
        """
        _, mobility = self._dynamics()
        coupling = dposv(mobility * _UNCOUPLED, mobility)[1].T
        rates = np.zeros((18, 18))  # of the displacement, the offset and the velocity
        rates[:6, 12:] = np.eye(6)
        rates[12:] = np.kron([-_STIFFNESS_PER_S2, _STIFFNESS_PER_S2, -_DAMPING_PER_S], coupling)
        later = expm(rates / CONTROL_HZ)[:, 6:]
        return self._jacobian @ self._speeds_rad_s, np.vstack([later[:6], later[12:]])

    def _dynamics(self) -> tuple[np.ndarray, np.ndarray]:
        """Update the Jacobian. Return the arm's mass matrix, and the inverse of the end effector's."""
        full, jacobian = self._full_jacobian, self._jacobian
        mujoco.mj_jacSite(self._model, self._data, full[:3], full[3:], self._site)
        mass = self._sparse_mass[self._mass_index]
        return mass, jacobian.dot(dposv(mass, jacobian.T)[1])
