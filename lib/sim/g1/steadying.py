"""Keep the hands on their targets: bear what they carry, and cancel the torso's sway while walking."""

import mujoco
import numpy as np

from lib.sim.g1.joints import ARMS, CONTROL_HZ, SIDES
from lib.sim.g1.reach import Bend
from lib.sim.g1.robot import Body
from lib.sim.rotations import from_yaw

HEAVIEST_N = 25.0  # which also limits how much harder a hand pulls on something that will not rise

_WEIGHING_S, _LEAST_GIVE_M_N = 0.25, 5e-5
_FADING_S, _SERVO_LAG_S, _MAX_SWAY_M = 0.1, 0.05, 0.08
_DAMPING_M_N = 1e-4 * np.eye(3)  # keeps the joints' offsets small when an arm is straight


class Steadying:
    """Offsets for the arms' servo targets. `state` is all that it remembers."""

    def __init__(self, body: Body) -> None:
        self.state = np.zeros(10)
        self._weights_n, self._shares = self.state[:2], self.state[2:4]  # of the sway that is cancelled
        self._sways_m = self.state[4:].reshape(2, 3)
        self._body, self._torso = body, body.data.body("torso_link")
        self._sites = [body.model.site(f"{side}_hand").id for side in SIDES]
        self._dofs, self._servos = (ids[ARMS].reshape(2, -1) for ids in (body.dof_ids, body.actuator_ids))
        self._stiffness_nm_rad = body.model.actuator_gainprm[self._servos, 0]
        self._jacobians = np.zeros((2, 3, body.model.nv))

    def offsets_rad(self, bend: Bend, cancels_sway: list[bool]) -> np.ndarray:
        """Return what to add to the 14 targets. Call it once in each control step."""
        for jacobian, site in zip(self._jacobians, self._sites, strict=True):
            mujoco.mj_jacSite(self._body.model, self._body.data, jacobian, None, site)
        levers_m = np.take_along_axis(self._jacobians, self._dofs[:, None], 2)
        give_rad_n = levers_m / self._stiffness_nm_rad[:, None]
        self._weigh(levers_m[:, 2], give_rad_n[:, 2])
        offsets_rad = self._weights_n[:, None] * give_rad_n[:, 2]
        fading = 1 / (_FADING_S * CONTROL_HZ)
        self._shares[:] = (self._shares + np.where(cancels_sway, fading, -fading)).clip(0, 1)
        if self._shares.any() or self._sways_m.any():
            give_m_n = give_rad_n @ levers_m.transpose(0, 2, 1) + _DAMPING_M_N
            forces_n = np.linalg.solve(give_m_n, -self._coming_sways_m(bend)[..., None])
            offsets_rad += (forces_n * give_rad_n).sum(1)
        return np.asarray(offsets_rad).ravel()

    def _weigh(self, levers_m: np.ndarray, give_rad_n: np.ndarray) -> None:
        """Find the weights that would lower the hands as far as the servos' unexplained torques do.

        Only a downward force counts, so a hand presses no harder on a table.
        """
        model, data, servos = self._body.model, self._body.data, self._servos
        torques_nm = self._stiffness_nm_rad * (data.ctrl[servos] - data.actuator_length[servos])
        torques_nm += model.actuator_biasprm[servos, 2] * data.actuator_velocity[servos]
        torques_nm -= data.qfrc_bias[self._dofs]
        felt_n = (give_rad_n * torques_nm).sum(1) / ((give_rad_n * levers_m).sum(1) + _LEAST_GIVE_M_N)
        weights_n = self._weights_n + (felt_n - self._weights_n) / (_WEIGHING_S * CONTROL_HZ)
        self._weights_n[:] = weights_n.clip(0, HEAVIEST_N)

    def _coming_sways_m(self, bend: Bend) -> np.ndarray:
        """Return how far the torso's tilt will have carried each hand by the time that the servos follow."""
        body, torso = self._body, self._torso
        hands_m = body.data.site_xpos[self._sites]
        on_torso_m = (hands_m - torso.xpos) @ torso.xmat.reshape(3, 3)
        due_m = body.position_m + (bend.waist_m + on_torso_m @ bend.rotation.T) @ from_yaw(body.yaw_rad).T
        sways_m = self._shares[:, None] * (hands_m - due_m)
        coming_m = sways_m + (sways_m - self._sways_m) * _SERVO_LAG_S * CONTROL_HZ
        self._sways_m[:] = sways_m
        return np.asarray(coming_m.clip(-_MAX_SWAY_M, _MAX_SWAY_M))
