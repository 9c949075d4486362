"""LIBERO's Panda as an `Arm`, so that the commands, sequences and experts of the other arms work with it.

Those set joint targets. Each control step, this arm turns its targets into one of LIBERO's own actions.
"""

from typing import Any

import mujoco
import numpy as np
from scipy.optimize import lsq_linear

from lib.core.policy import PolicySpec
from lib.sim.arms.arm import Arm, ArmParts
from lib.sim.arms.chunks import check_chunk, held
from lib.sim.ik import Chain, Pose
from lib.sim.interfaces import Workspace
from lib.sim.libero import ACTION_SPACE, CONTROL_HZ, OPEN_GAP_M
from lib.sim.rotations import from_vector_rad, turn_between
from lib.suites.libero.controller import (
    FULL_OFFSET,
    JOINTS,
    OPENING_A_STEP,
    OperationalSpaceController,
)
from lib.suites.libero.scene import END_EFFECTOR

WORKSPACE = Workspace((0.15, -0.5, 0.005), (0.9, 0.5, 0.6))
SPEED_M_S = 0.24  # just under what the full offset sustains along one axis

# The elbow is straight at -0.47 rad. There the controller loses its hold, so commands must stop short of it.
_STRAIGHTEST_ELBOW_RAD = -1.0
_HOLDING = 0.04  # friction alone keeps empty fingers a little less than this from their target
_CLOSING_S = 0.07  # the time constant with which the arm makes up for an error
_LEVER_M = 0.1  # when the offset is at its limit, one radian of error weighs as much as this distance
_WEIGHTS = np.repeat([1.0, _LEVER_M], 3)


class _BentChain(Chain):
    """Keeps the elbow bent. If a policy or a push has straightened it more, it may only bend back."""

    def solve(self, target: Pose, start_rad: np.ndarray, max_change_rad: float) -> tuple[np.ndarray, Pose]:
        self.high_rad[3] = max(_STRAIGHTEST_ELBOW_RAD, start_rad[3])
        return super().solve(target, start_rad, max_change_rad)


class LiberoArm(Arm):
    """LIBERO's arm and its controller. All that it remembers is in MuJoCo's `userdata` and `ctrl`."""

    usual_speed_m_s, turn_rad_per_m = SPEED_M_S, 7.5

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, start: dict[str, Any]) -> None:
        parts = ArmParts(
            joints=tuple(f"robot0_joint{number + 1}" for number in range(JOINTS)),
            end_effector=END_EFFECTOR,
            finger_joint="gripper0_finger_joint1",
            first_control=0,
            home_rad=np.array(start["posture_rad"]),
            workspace=WORKSPACE,
            control_hz=CONTROL_HZ,
            opening=lambda finger_m: min(max(float(finger_m) / (OPEN_GAP_M / 2), 0.0), 1.0),
            finger_position=lambda opening: opening * OPEN_GAP_M / 2,
        )
        super().__init__(model, data, parts)
        self._chain = _BentChain(model, parts.joints, END_EFFECTOR, parts.home_rad)
        # The motors take torques, so the targets are kept apart from `ctrl`.
        self._ctrl, self._previous_rad, self.last_action, rotation, _ = np.split(
            data.userdata, [8, 15, 22, 31]
        )
        self.commanded_joints_rad = self._ctrl[:-1]
        self.controller = OperationalSpaceController(model, data, rotation, parts.home_rad)
        self.controller.goal_rotation[:] = start["goal_rotation"]
        self.last_action[-1] = 1.0
        self.stay(1.0)

    @property
    def opening(self) -> float:
        """The gripper's measured opening. The fingers are not linked, so it takes both."""
        return self._parts.opening((self._data.qpos[JOINTS] - self._data.qpos[JOINTS + 1]) / 2)

    @property
    def opening_per_s(self) -> float:
        """How fast the fingers open, or their target does while they only ease their squeeze."""
        if self.controller.finger_target < min(self.opening, self.commanded_opening) - OPENING_A_STEP / 2:
            return OPENING_A_STEP * CONTROL_HZ
        return float(self._data.qvel[JOINTS] - self._data.qvel[JOINTS + 1]) / OPEN_GAP_M

    @property
    def external_force_n(self) -> np.ndarray:
        """The force on the hand, averaged over the last control step, since a held handle rattles by 40 N."""
        return self._chain.force_n(self.joints_rad, self.controller.mean_contact_nm)

    def feels_object(self, min_opening: float) -> bool:
        """Whether the fingers squeeze something.

        Contacts with a light object come and go, and a thin rim hardly shows in the opening: either counts.
        """
        excess = self.opening - max(self.controller.finger_target, self.commanded_opening)
        return excess > _HOLDING or (excess > 0 and self.pads_touch is not None and self.pads_touch())

    def stay(self, opening: float) -> None:
        """Make the measured joint angles the targets, and set the gripper's."""
        self._previous_rad[:] = self.joints_rad
        self.command(np.append(self.joints_rad, opening))

    def begin_step(self, action: np.ndarray) -> None:
        """Give the controller one of LIBERO's actions for the coming control step."""
        self.last_action[:] = action
        self._previous_rad[:] = self.commanded_joints_rad
        self.controller.set_goal(action)

    def tracking_action(self) -> np.ndarray:
        """Return the action of LIBERO's that takes the arm from its last targets to its present ones."""
        target, (velocity, response) = self.commanded_pose, self.controller.response()
        target_velocity = CONTROL_HZ * _offset(self.pose_at(self._previous_rad), target)
        # Both sides are where a motion will be shortly after this step, if it keeps its velocity.
        ahead = response[:6] + _CLOSING_S * response[6:]
        wanted = _offset(self.pose, target) + _CLOSING_S * target_velocity - ahead[:, 6:] @ velocity
        offset = _nearest_offset(_WEIGHTS[:, None] * ahead[:, :6], _WEIGHTS * wanted)
        opening, gap = self.commanded_opening, self.commanded_opening - self.controller.finger_target
        if 0 < opening < 1:
            opening = 0.5 if abs(gap) <= 0.51 * OPENING_A_STEP else float(gap > 0)
        return np.append(offset, opening)

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """Return a policy's chunk as LIBERO's actions at the control rate."""
        check_chunk(chunk, spec, (ACTION_SPACE,), 7, "an offset, a turn and the gripper")
        actions = held(chunk, spec.rate_hz / CONTROL_HZ)  # an offset sets a speed, so it is simply held
        return np.column_stack([actions[:, :6].clip(-FULL_OFFSET, FULL_OFFSET), actions[:, 6].clip(0, 1)])

    def openings(self, actions: np.ndarray) -> np.ndarray:
        """Return the opening that each of LIBERO's actions asks for. Only the side of 0.5 counts."""
        openings = [self.commanded_opening]
        for gripper in actions[:, 6].tolist():
            openings.append(openings[-1] if gripper == 0.5 else float(gripper > 0.5))
        return np.array(openings[1:])

    def predict(self, actions: np.ndarray) -> list[Pose]:
        """Return the pose after each of LIBERO's actions if the hand meets nothing."""
        poses, (velocity, response) = [self.pose], self.controller.response()
        for offset in actions[:, :6]:
            change, velocity = np.split(response @ np.append(offset, velocity), 2)
            last = poses[-1]
            poses.append(Pose(last.position_m + change[:3], from_vector_rad(change[3:]) @ last.rotation))
        return poses[1:]


def _offset(start: Pose, end: Pose) -> np.ndarray:
    return np.append(end.position_m - start.position_m, turn_between(start.rotation, end.rotation))


def _nearest_offset(effect: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the allowed offset for which `effect @ offset` comes nearest to `wanted`."""
    offset: np.ndarray = np.linalg.solve(effect, wanted)
    if (np.abs(offset) > FULL_OFFSET).any():
        offset = lsq_linear(effect, wanted, (-FULL_OFFSET, FULL_OFFSET), "bvls").x
    return offset
