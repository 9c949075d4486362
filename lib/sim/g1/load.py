"""Hold up what a hand carries: weigh it by the arm's torques, and add the torques that bear it."""

import mujoco
import numpy as np

from lib.sim.g1.joints import ARMS, CONTROL_HZ, SIDES
from lib.sim.g1.robot import Body

HEAVIEST_N = 25.0  # which also limits how much harder a hand pulls on something that will not rise

_SMOOTHING_S, _LEAST_GIVE_M_N = 0.25, 5e-5


class Loads:
    """The weight in each hand. Only a downward force counts, so a hand presses no harder on a table."""

    def __init__(self, body: Body) -> None:
        self.weights_n = np.zeros(len(SIDES))
        self._body, self._jacobian = body, np.zeros((3, body.model.nv))
        self._sites = [body.model.site(f"{side}_hand").id for side in SIDES]
        self._dofs = body.dof_ids[ARMS].reshape(2, -1)
        self._stiffness_nm_rad = body.model.actuator_gainprm[body.actuator_ids[ARMS], 0].reshape(2, -1)

    def offsets_rad(self) -> np.ndarray:
        """Weigh the loads, and return what to add to the arms' targets. Call it once in each control step."""
        model, data, levers_m = self._body.model, self._body.data, np.empty(self._dofs.shape)
        for row, site in enumerate(self._sites):
            mujoco.mj_jacSite(model, data, self._jacobian, None, site)
            levers_m[row] = self._jacobian[2, self._dofs[row]]
        give_rad_n = levers_m / self._stiffness_nm_rad
        arms = self._body.actuator_ids[ARMS]
        torques_nm = self._stiffness_nm_rad * (data.ctrl[arms] - data.actuator_length[arms]).reshape(2, -1)
        torques_nm += (model.actuator_biasprm[arms, 2] * data.actuator_velocity[arms]).reshape(2, -1)
        torques_nm -= data.qfrc_bias[self._dofs]
        # The weight that would lower the hand as far as these torques do. A hanging arm has no lever to tell.
        felt_n = (give_rad_n * torques_nm).sum(1) / ((give_rad_n * levers_m).sum(1) + _LEAST_GIVE_M_N)
        weights_n = self.weights_n + (felt_n - self.weights_n) / (_SMOOTHING_S * CONTROL_HZ)
        self.weights_n = weights_n.clip(0, HEAVIEST_N)
        return np.asarray(self.weights_n[:, None] * give_rad_n).ravel()
