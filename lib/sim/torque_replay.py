"""Check that a motion came from the motors alone, by applying their torques to an uncontrolled copy."""

import copy

import mujoco
import numpy as np

from lib.core.errors import EpisodeError
from lib.sim.physics import Physics

STATE_TOLERANCE = 1e-9


class TorqueReplay:
    """Steps a simulation and a copy of it side by side. The copy gets only the motors' torques.

    The model must use an explicit integrator, and each actuator must drive one joint with a gear of 1.
    """

    def __init__(self, physics: Physics, control_hz: float) -> None:
        self._live = physics
        model = copy.copy(physics.model)
        model.actuator_gainprm[:, 0], model.actuator_biasprm[:], model.actuator_ctrllimited[:] = 1, 0, False
        self._dofs = model.jnt_dofadr[model.actuator_trnid[:, 0]]
        self._substeps = round(1 / (control_hz * model.opt.timestep))
        self.copy = Physics(model, control_hz)
        self.copy.restore(physics.save())
        self.copy.data.qfrc_applied[:] = self.copy.data.xfrc_applied[:] = 0

    def step(self) -> None:
        """Run one control step of both, in place of `Physics.step`.

        Raise EpisodeError if they then differ.
        """
        live, replayed = self._live, self.copy
        for _ in range(self._substeps):
            if live.disturbance:  # the one force besides the motors' that is allowed
                live.disturbance.act()
                replayed.data.xfrc_applied[:] = live.data.xfrc_applied
            mujoco.mj_step2(live.model, live.data)
            replayed.data.ctrl[:] = live.data.qfrc_actuator[self._dofs]
            mujoco.mj_step2(replayed.model, replayed.data)
            live.refresh()
            replayed.refresh()
        live.check()
        gap = np.abs(
            np.append(live.data.qpos - replayed.data.qpos, live.data.qvel - replayed.data.qvel)
        ).max()
        if not gap <= STATE_TOLERANCE:
            raise EpisodeError(
                f"replaying the motors' torques gives a different state at {live.data.time:.2f} s"
            )
