"""Convert commands and policy outputs to Meta-World's actions.

Both first become targets, with a row for each step: the fingertips' x, y and z, and the gripper. Meta-World's
action moves a mocap body that drags the hand after it, and sets the fingers' force.
"""

import math
from typing import Any

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Integer, Number, Vector
from lib.core.interface import Command, Interface
from lib.core.policy import PolicySpec
from lib.sim.arms.chunks import check_chunk, first_steps, ramp
from lib.sim.interfaces import Workspace

CONTROL_HZ = 80
STEP_M = 0.01  # the most that Meta-World moves its target in a step, along each axis
MAX_STEPS = 10
ACTION_SPACES = ("position", "metaworld")

_TIPS_M = np.array([0, 0, -0.045])  # the fingertips' offset from the body that Meta-World calls the hand
_CLOSED = 0.3  # Meta-World's gripper reading when closed; it is 1 when open
_ROUNDING_M = 0.001  # an operator knows the target only to its printed digits

_XYZ = ("x", "y", "z")
_STEPS = Integer("steps", "Control steps that the motion takes", 1, MAX_STEPS)
POSITION = Interface(
    "position",
    "Move the commanded position steadily to a target. A null target keeps its last commanded value.",
    (
        Vector(
            "position",
            f"Target in m; on each axis at most {STEP_M} x steps from "
            "<if proprioception>commanded_position<else>the position last commanded</if>",
            _XYZ,
            nullable=True,
        ),
        Number("gripper", "0 closes, 1 opens", 0, 1, nullable=True),
        _STEPS,
    ),
)
EDIT = Interface(
    "edit",
    "Run the proposal's first steps with a correction, reached in full at the last. Null changes nothing.",
    (
        Vector("shift", "Added to the position, in m; the limits of `act` hold", _XYZ, nullable=True),
        Number("gripper", "Replaces the proposal's: 0 closes, 1 opens", 0, 1, nullable=True),
        _STEPS,
    ),
)


class SawyerControl:
    """Reads and commands the Sawyer's gripper in our conventions. MuJoCo's data holds the last command."""

    def __init__(self, env: Any) -> None:
        self._env, self._mocap_m, self._ctrl = env, env.data.mocap_pos[0], env.data.ctrl
        self._low_m, self._high_m = env.mocap_low + _TIPS_M, env.mocap_high + _TIPS_M
        self.workspace = Workspace(
            tuple(self._low_m.round(3).tolist()), tuple(self._high_m.round(3).tolist())
        )

    @property
    def position_m(self) -> np.ndarray:
        return self._env.tcp_center

    @property
    def commanded_position_m(self) -> np.ndarray:
        return self._mocap_m + _TIPS_M

    @property
    def commanded_opening(self) -> float:
        return (1 - float(self._ctrl[0])) / 2

    @staticmethod
    def opening(observation: np.ndarray) -> float:
        return max(0.0, (float(observation[3]) - _CLOSED) / (1 - _CLOSED))

    def to_actions(self, targets: np.ndarray) -> np.ndarray:
        """Return Meta-World's actions that pass through these targets."""
        actions = np.empty_like(targets)
        actions[0, :3], actions[1:, :3] = self.commanded_position_m, targets[:-1, :3]
        actions[:, :3] = (targets[:, :3] - actions[:, :3]) / STEP_M
        actions[:, 3] = 1 - 2 * targets[:, 3]
        return actions

    def to_target(self, action: np.ndarray, steps: int = 1, start_m: np.ndarray | None = None) -> np.ndarray:
        """Return the target reached by repeating one of Meta-World's actions, with its clipping applied."""
        target = _between(np.asarray(action, float), -1, 1)
        start_m = self.commanded_position_m if start_m is None else start_m
        target[:3] = _between(start_m + steps * STEP_M * target[:3], self._low_m, self._high_m)
        target[3] = (1 - target[3]) / 2
        return target

    def plan_move(self, command: Command) -> np.ndarray:
        """Return a target for each step of an `act` command, or raise Refusal."""
        start_m, steps = self.commanded_position_m, command["steps"]
        position, gripper = command.get("position"), command.get("gripper")
        targets = np.empty((steps, 4))
        targets[:, :3], targets[:, 3] = start_m, self.commanded_opening if gripper is None else gripper
        if position is not None:
            self._check(np.array(position, float), steps)
            targets[:, :3] += ramp(steps) * (position - start_m)
        return targets

    def plan_edit(self, proposal: np.ndarray, command: Command) -> np.ndarray:
        """Return the first targets of a proposal with an `edit` command applied, or raise Refusal."""
        steps = command["steps"]
        targets = first_steps(proposal, steps)
        if command.get("shift") is not None:
            targets[:, :3] += ramp(steps) * command["shift"]
            self._check(targets[-1, :3], steps)
        if command.get("gripper") is not None:
            targets[:, 3] = command["gripper"]
        return self._pursue(targets)

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """Return a policy's chunk as targets at the control rate, holding each row for its period."""
        check_chunk(chunk, spec, ACTION_SPACES, 4, "x, y, z and the gripper")
        rows_a_step = spec.rate_hz / CONTROL_HZ
        middles = rows_a_step * (np.arange(max(1, round(len(chunk) / rows_a_step))) + 0.5)
        rows = chunk[np.minimum(middles.astype(int), len(chunk) - 1)]
        if spec.action_space == "position":
            return self._pursue(rows)
        start_m = self.commanded_position_m
        for row in rows:
            row[:] = self.to_target(row, start_m=start_m)
            start_m = row[:3]
        return rows

    def _pursue(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets limited to Meta-World's speed and workspace."""
        followed, last_m = np.empty_like(targets), self.commanded_position_m
        for step, wanted_m in enumerate(_between(targets[:, :3], self._low_m, self._high_m)):
            followed[step, :3] = last_m = _between(wanted_m, last_m - STEP_M, last_m + STEP_M)
        followed[:, 3] = _between(targets[:, 3], 0, 1)
        return followed

    def _check(self, target_m: np.ndarray, steps: int) -> None:
        start_m = self.commanded_position_m
        self.workspace.check(target_m, start_m)
        distance_m = max(map(abs, (target_m - start_m).tolist()))
        if distance_m > steps * STEP_M + _ROUNDING_M:
            raise Refusal(
                f"the target is {distance_m:.3f} m from commanded_position along one axis, which takes "
                f"{math.ceil((distance_m - _ROUNDING_M) / STEP_M)} steps at {STEP_M} m a step"
            )


def _between(values: np.ndarray, low: Any, high: Any) -> np.ndarray:
    """Do what np.clip does, three times as fast on a few numbers."""
    return np.minimum(np.maximum(values, low), high)
