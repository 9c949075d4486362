"""Step a MuJoCo model at a control rate, save and restore its state, and detect when it becomes unstable."""

import logging
import math
from collections.abc import Callable
from typing import Protocol

import mujoco
import numpy as np

from lib.core.errors import EpisodeError
from lib.sim.rotations import length

_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_EXPLODED_SPEED = 2e3  # m/s or rad/s: far beyond any real motion, and far below MuJoCo's own alarm at 1e10
_REST_SPEED = 0.01  # m/s or rad/s; a resting cylinder's contacts tremble at a fraction of this
_REST_STEPS = 4

# MuJoCo's own handler appends to MUJOCO_LOG.TXT in the working directory.
mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)


class OutsideForces(Protocol):
    """Something that disturbs a simulation while it runs."""

    def act(self) -> None:
        """Set the forces for the next timestep."""

    def acted_on(self, within_s: float) -> str:
        """Return the name of what it disturbed in the last `within_s` seconds, or ""."""


class Physics:
    """A model and its data. Between steps, the poses, velocities and contacts in `data` are all current."""

    def __init__(self, model: mujoco.MjModel, control_hz: float, data: mujoco.MjData | None = None) -> None:
        self._substeps = round(1 / (control_hz * model.opt.timestep))
        if not math.isclose(self._substeps * model.opt.timestep * control_hz, 1):
            raise ValueError(
                f"A step at {control_hz} Hz is not a whole number of {model.opt.timestep} s timesteps."
            )
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
        self.model = model
        self.data = mujoco.MjData(model) if data is None else data
        # A torque controller, if the robot has one. It is called before each timestep to set `data.ctrl`.
        self.controller: Callable[[], None] | None = None
        self.disturbance: OutsideForces | None = None
        self._warning_counts = self.data.warning.number
        self.refresh()

    def refresh(self) -> None:
        """Bring poses and contacts up to date after a write to `qpos` or `qvel`."""
        mujoco.mj_step1(self.model, self.data)

    def step(self) -> None:
        """Advance by one control step under the targets in `data.ctrl`."""
        model, data = self.model, self.data
        mujoco.set_mjcb_time(None)  # each new MjData starts MuJoCo's profiler, which slows a step by a tenth
        try:
            # A plain mj_step leaves poses one timestep old, so a restored world would look different.
            # Its halves are therefore run in the other order, which costs nothing.
            if self.controller or self.disturbance:
                for _ in range(self._substeps):
                    if self.disturbance:
                        self.disturbance.act()
                    if self.controller:
                        self.controller()
                    mujoco.mj_step2(model, data)
                    mujoco.mj_step1(model, data)
            else:
                mujoco.mj_step2(model, data)
                mujoco.mj_step(model, data, self._substeps - 1)
                mujoco.mj_step1(model, data)
        except mujoco.FatalError as error:
            raise EpisodeError(f"The physics failed at {data.time:.2f} s: {error}") from error
        self.check()

    def check(self) -> None:
        """Raise EpisodeError if the simulation has blown up."""
        data = self.data
        if any(self._warning_counts.tolist()) or not length(data.qvel) < _EXPLODED_SPEED:
            warnings = [mujoco.mjtWarning(int(kind)).name for kind in np.flatnonzero(self._warning_counts)]
            cause = ", ".join(warnings) or "a runaway speed"
            raise EpisodeError(f"The physics became unstable at {data.time:.2f} s ({cause}).")

    def settle(self, max_steps: int) -> None:
        """Step a new scene until it rests, and reset its clock. Raises EpisodeError if it never rests."""
        still_steps = 0
        for _ in range(max_steps):
            self.step()
            still_steps = still_steps + 1 if np.abs(self.data.qvel).max() < _REST_SPEED else 0
            if still_steps == _REST_STEPS:
                self.data.time = 0.0
                return
        raise EpisodeError("The scene does not come to rest: check that each object can stand as placed.")

    def save(self) -> np.ndarray:
        """Return everything that the simulation's future depends on."""
        state = np.empty(mujoco.mj_stateSize(self.model, _WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, state, _WHOLE_STATE)
        return state

    def restore(self, state: np.ndarray) -> None:
        """Return to a state from `save`, from which the simulation continues bit for bit."""
        if state.shape != (mujoco.mj_stateSize(self.model, _WHOLE_STATE),):
            raise EpisodeError("The saved state belongs to another scene.")
        mujoco.mj_resetData(self.model, self.data)
        mujoco.mj_setState(self.model, self.data, np.array(state, float), _WHOLE_STATE)
        self.refresh()
