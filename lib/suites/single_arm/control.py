"""From commands and policies' chunks to native actions: seven joint angles and the gripper, a row a step."""

import mujoco
import numpy as np

from lib.core.errors import EpisodeError, Refusal
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.world import Path
from lib.sim.ik import Chain, Pose, site_pose
from lib.sim.interfaces import Workspace, check_move, check_turn, rounded
from lib.sim.rotations import from_vector_rad, from_wxyz, to_wxyz, turn_between
from lib.suites.single_arm import robot

WORKSPACE = Workspace((0.2, -0.55, 0.01), (0.8, 0.55, 0.6))
ACTION_SPACES = ("joint_position", "joint_velocity")

_JOINTS = len(robot.ARM_JOINTS)
_MAX_JOINT_CHANGE_RAD = 0.6  # in one command
_REACHED_M, _REACHED_RAD = 0.002, 0.02


class Arm:
    """The robot's sensors and servos. Its only memory is the last action, which MuJoCo keeps in `ctrl`."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._chain = Chain(model, robot.ARM_JOINTS, robot.END_EFFECTOR, robot.HOME_RAD)
        self._ctrl = data.ctrl
        self._finger = data.joint(robot.FINGER_JOINT)
        # Views, which follow the simulation.
        self.joints_rad = data.qpos[:_JOINTS]
        self.commanded_joints_rad = data.ctrl[:_JOINTS]
        self.pose = site_pose(data, robot.END_EFFECTOR)

    @property
    def opening(self) -> float:
        return robot.finger_opening(self._finger.qpos[0])

    @property
    def opening_per_s(self) -> float:
        moment_s = 1e-3
        return (
            robot.finger_opening(self._finger.qpos[0] + moment_s * self._finger.qvel[0]) - self.opening
        ) / moment_s

    @property
    def commanded_opening(self) -> float:
        return robot.finger_opening(self._ctrl[_JOINTS])

    def command(self, action: np.ndarray) -> None:
        self._ctrl[:_JOINTS] = action[:_JOINTS]
        self._ctrl[_JOINTS] = robot.finger_angle_rad(action[_JOINTS])

    def plan_move(self, command: Command) -> np.ndarray:
        """The actions of an `end_effector` command: a steady ramp from the last target to the new one."""
        start_rad = end_rad = self.commanded_joints_rad
        position, orientation = command.get("position"), command.get("orientation")
        if position is not None or orientation is not None:
            kept = self._chain.pose(start_rad) if position is None or orientation is None else self.pose
            position_m, rotation = kept.position_m, kept.rotation
            if position is not None:
                position_m = np.array(position, float)
                check_move(
                    "the distance from the measured position to the target", position_m - self.pose.position_m
                )
                WORKSPACE.check(position_m, self.pose.position_m)
            if orientation is not None:
                rotation = from_wxyz(orientation)
                turn_rad = turn_between(self.pose.rotation, rotation)
                check_turn("the turn from the measured orientation to the target", turn_rad)
            end_rad = self._solve(Pose(position_m, rotation), self.joints_rad)
        gripper = command.get("gripper")
        actions = np.empty((command["steps"], _JOINTS + 1))
        actions[:, :_JOINTS] = start_rad + _ramp(len(actions))[:, None] * (end_rad - start_rad)
        actions[:, _JOINTS] = self.commanded_opening if gripper is None else gripper
        return actions

    def plan_edit(self, proposal: np.ndarray, command: Command) -> np.ndarray:
        """The first actions of a proposal, corrected by an `edit` command."""
        shift_m, turn_rad = (np.array(command.get(name) or (0, 0, 0), float) for name in ("shift", "turn"))
        check_move("the shift", shift_m)
        check_turn("the turn", turn_rad)
        if command["steps"] > len(proposal):
            raise Refusal(f"the proposal has only {len(proposal)} steps")
        actions = np.array(proposal[: command["steps"]], float)
        if shift_m.any() or turn_rad.any():
            for action, share in zip(actions, _ramp(len(actions)), strict=True):
                pose = self._chain.pose(action[:_JOINTS])
                target = Pose(
                    pose.position_m + share * shift_m, from_vector_rad(share * turn_rad) @ pose.rotation
                )
                WORKSPACE.check(target.position_m, pose.position_m)
                action[:_JOINTS] = self._solve(target, action[:_JOINTS])
        if command.get("gripper") is not None:
            actions[:, _JOINTS] = command["gripper"]
        return actions

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """A policy's chunk at the control rate, saturated at the joints' limits as the servos would be."""
        if spec.action_space not in ACTION_SPACES:
            raise EpisodeError(
                f"The action space {spec.action_space!r} is not one of {', '.join(ACTION_SPACES)}."
            )
        if chunk.ndim != 2 or len(chunk) == 0 or chunk.shape[1] != _JOINTS + 1:
            raise EpisodeError(f"A chunk has rows of 7 joints and the gripper; got the shape {chunk.shape}.")
        start_rad, knots_rad = self.commanded_joints_rad, chunk[:, :_JOINTS]
        if spec.action_space == "joint_velocity":
            start_rad = self.joints_rad
            knots_rad = start_rad + np.cumsum(knots_rad, axis=0) / spec.rate_hz
        # Time is counted in the chunk's rows; each one's target is due at the end of its period.
        rows_a_step = spec.rate_hz / robot.CONTROL_HZ
        ends = rows_a_step * np.arange(1, max(1, round(len(chunk) / rows_a_step)) + 1)
        joints = [
            np.interp(ends, np.arange(len(chunk) + 1), joint) for joint in np.vstack([start_rad, knots_rad]).T
        ]
        gripper = chunk[np.minimum((ends - rows_a_step / 2).astype(int), len(chunk) - 1), _JOINTS]
        joints_rad = np.clip(np.column_stack(joints), self._chain.low_rad, self._chain.high_rad)
        return np.column_stack([joints_rad, np.clip(gripper, 0, 1)])

    def path(self, actions: np.ndarray) -> Path:
        poses = [self._chain.pose(action[:_JOINTS]) for action in actions]
        return Path(
            np.array([pose.position_m for pose in poses]),
            np.array([to_wxyz(pose.rotation) for pose in poses]),
            actions[:, _JOINTS].copy(),
        )

    def _solve(self, target: Pose, start_rad: np.ndarray) -> np.ndarray:
        joints_rad, reached = self._chain.solve(target, start_rad, _MAX_JOINT_CHANGE_RAD)
        miss_m, miss_rad = reached.gap(target)
        if miss_m > _REACHED_M or miss_rad > _REACHED_RAD:
            raise Refusal(
                f"the arm cannot reach that pose from here: it would miss by {miss_m:.3f} m and "
                f"{miss_rad:.2f} rad, at position {rounded(reached.position_m)} and orientation "
                f"{rounded(to_wxyz(reached.rotation))}"
            )
        return joints_rad

    def nearest(self, target: Pose) -> Pose:
        """The pose nearest to a target that one command can reach."""
        return self._chain.solve(target, self.joints_rad, 0.9 * _MAX_JOINT_CHANGE_RAD)[1]


def _ramp(steps: int) -> np.ndarray:
    return np.arange(1, steps + 1) / steps
