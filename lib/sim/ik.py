"""Forward kinematics, and bounded damped-least-squares inverse kinematics, of one arm."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.linalg.lapack import dposv

from lib.sim.rotations import at_most, from_vector_rad, length, to_vector_rad, to_wxyz, turn_between

_DAMPING = 1e-4 * np.eye(6)
_LEVER_M = 0.2  # one radian of orientation error weighs as much as this position error
_CONVERGED_M = 5e-5
_MAX_ITERATIONS = 30
_MAX_ITERATION_RAD = 0.3
_POSTURE_GAIN_PER_M = 2.0


@dataclass(frozen=True)
class Pose:
    """A position and an orientation in the world frame."""

    position_m: np.ndarray
    rotation: np.ndarray  # columns: the frame's own axes

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> "Pose":
        return cls(vector[:3], from_vector_rad(vector[3:]))

    @property
    def vector(self) -> np.ndarray:
        """The position in metres, and then the rotation vector in radians."""
        return np.concatenate([self.position_m, to_vector_rad(self.rotation)])

    @property
    def xyz_wxyz(self) -> np.ndarray:
        return np.concatenate([self.position_m, to_wxyz(self.rotation)])

    def copy(self) -> "Pose":
        return Pose(self.position_m.copy(), self.rotation.copy())

    def gap(self, other: "Pose") -> tuple[float, float]:
        """Return the distance in metres and the angle in radians to another pose."""
        return length(other.position_m - self.position_m), length(turn_between(self.rotation, other.rotation))


class Chain:
    """The kinematic chain of joints that moves a site. It has its own MjData, so it disturbs no simulation.

    Where several solutions exist, `solve` prefers the one nearest to the joint angles `posture_rad`.
    """

    def __init__(
        self, model: mujoco.MjModel, joints: Sequence[str], site: str, posture_rad: np.ndarray
    ) -> None:
        ids = [model.joint(name).id for name in joints]
        self.qpos_index = model.jnt_qposadr[ids]
        self.low_rad, self.high_rad = model.jnt_range[ids].T
        self._dof_index = model.jnt_dofadr[ids]
        self._posture_rad = posture_rad
        self._model = model
        self._data = mujoco.MjData(model)
        self._site = model.site(site).id
        self._site_pose = site_pose(self._data, site)
        self._jacobian = np.empty((6, model.nv))
        self._shifting, self._turning = self._jacobian[:3], self._jacobian[3:]

    def pose(self, joints_rad: np.ndarray) -> Pose:
        """Return the site's pose at these joint angles."""
        self._place(joints_rad)
        return self._site_pose.copy()

    def solve(self, target: Pose, start_rad: np.ndarray, max_change_rad: float) -> tuple[np.ndarray, Pose]:
        """Return the joint angles that come nearest to a target pose, and the pose that they give.

        Each joint stays within its range and within `max_change_rad` of its start.
        """
        low_rad = np.maximum(self.low_rad, start_rad - max_change_rad)
        high_rad = np.minimum(self.high_rad, start_rad + max_change_rad)
        joints_rad = np.minimum(np.maximum(start_rad, low_rad), high_rad)
        best_m, best_rad = np.inf, joints_rad
        for _ in range(_MAX_ITERATIONS):
            error_m = self._error_m(joints_rad, target)
            distance_m = length(error_m)
            if distance_m < best_m:  # at a joint limit, a later iteration can be worse
                best_m, best_rad = distance_m, joints_rad
            if distance_m < _CONVERGED_M:
                return joints_rad, self._site_pose.copy()
            # The pull towards the posture grows with the move, so a target already reached moves no joint.
            pull_rad = (self._posture_rad - joints_rad) * (_POSTURE_GAIN_PER_M * distance_m)
            jacobian = self._weighted_jacobian()
            change_rad = _least_squares(jacobian, error_m, pull_rad)
            wanted_rad = joints_rad + change_rad
            allowed_rad = np.minimum(np.maximum(wanted_rad, low_rad), high_rad)
            blocked = (allowed_rad == joints_rad) & (wanted_rad != joints_rad)
            if True in blocked.tolist():  # the other joints take over from those at a bound
                wanted_rad = joints_rad + _least_squares(jacobian * ~blocked, error_m, pull_rad * ~blocked)
                allowed_rad = np.minimum(np.maximum(wanted_rad, low_rad), high_rad)
            joints_rad = allowed_rad
        return best_rad, self.pose(best_rad)

    def force_n(self, joints_rad: np.ndarray, torques_nm: np.ndarray) -> np.ndarray:
        """Return the force at the site that best explains external torques, given for each of a model's dofs.

        Torque that the joints' own friction could explain is left out. The damping keeps the estimate small
        where the arm is stretched out, and a force along it makes almost no torque.
        """
        friction_nm = self._model.dof_frictionloss[self._dof_index]
        own_nm = torques_nm[self._dof_index]
        self._place(joints_rad)
        jacobian = self._weighted_jacobian()
        unexplained_nm = own_nm - own_nm.clip(-friction_nm, friction_nm)
        wrench: np.ndarray = dposv(jacobian @ jacobian.T + _DAMPING, jacobian @ unexplained_nm)[1]
        return wrench[:3]

    def _place(self, joints_rad: np.ndarray) -> None:
        self._data.qpos[self.qpos_index] = joints_rad
        mujoco.mj_kinematics(self._model, self._data)

    def _error_m(self, joints_rad: np.ndarray, target: Pose) -> np.ndarray:
        self._place(joints_rad)
        turn_rad = turn_between(self._site_pose.rotation, target.rotation)
        return np.concatenate([target.position_m - self._site_pose.position_m, _LEVER_M * turn_rad])

    def _weighted_jacobian(self) -> np.ndarray:
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_jacSite(self._model, self._data, self._shifting, self._turning, self._site)
        self._turning *= _LEVER_M
        return self._jacobian.take(self._dof_index, axis=1)


def site_pose(data: mujoco.MjData, site: str) -> Pose:
    """Return a site's pose as a view of `data`, so that it always shows the current state."""
    return Pose(data.site(site).xpos, data.site(site).xmat.reshape(3, 3))


def _least_squares(jacobian: np.ndarray, error_m: np.ndarray, pull_rad: np.ndarray) -> np.ndarray:
    """Return one damped-least-squares step of the joints that reduces the pose error.

    It includes the part of `pull_rad` that does not change the pose.
    """
    _, weights, _ = dposv(jacobian @ jacobian.T + _DAMPING, error_m - jacobian @ pull_rad)
    change_rad: np.ndarray = pull_rad + weights @ jacobian
    return at_most(change_rad, _MAX_ITERATION_RAD)
