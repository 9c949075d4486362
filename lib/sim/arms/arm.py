"""One arm's controller. It turns an operator's commands and a policy's actions into servo targets.

A native action is one control step's targets: an angle for each joint, and then the gripper's opening.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import mujoco
import numpy as np

from lib.core.errors import Refusal
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.world import Path
from lib.sim.arms.chunks import check_chunk, first_steps, held, path_of, ramp, ramped
from lib.sim.ik import Chain, Pose, site_pose
from lib.sim.interfaces import DECIMALS, MAX_MOVE_M, Workspace, check_move, check_turn, rounded
from lib.sim.rotations import from_vector_rad, from_wxyz, to_wxyz, turn_between

ACTION_SPACES = ("joint_position", "joint_velocity", "pose")  # a pose is a position and a rotation vector

_MAX_JOINT_CHANGE_RAD = 0.6  # in one command
_SHUT = 0.1  # of the opening
_MAX_TRACKING_RAD = 0.15  # in one step
_REACHED_M, _REACHED_RAD = 0.002, 0.02  # a pose that inverse kinematics misses by more is refused


@dataclass(frozen=True, kw_only=True)
class ArmParts:
    """The names and settings of one arm in a model. Its joints must be consecutive, as must its actuators."""

    joints: tuple[str, ...]
    end_effector: str  # a site
    finger_joint: str
    first_control: int  # the index of its first actuator; the gripper's follows the joints'
    home_rad: np.ndarray
    workspace: Workspace
    control_hz: float
    opening: Callable[[float], float]  # from the finger joint's position to an opening, 0 closed and 1 open
    finger_position: Callable[[float], float]  # the inverse of `opening`


class Arm:
    """Reads an arm's state and sets its servos. Its only memory is the last action, kept in MuJoCo's `ctrl`.

    `model` is used only for kinematics, so it may be a model of the robot without its scene.
    """

    ramp_s: ClassVar[float] = 0.12  # that a step of a sequence takes to reach full speed, and to stop
    usual_speed_m_s: ClassVar[float] = 0.35  # of a sequence's `move`
    turn_rad_per_m: ClassVar[float] = 5.0  # at that speed, the hand turns at 1.75 rad/s

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, parts: ArmParts) -> None:
        self._parts = parts
        self.pads_touch: Callable[[], bool] | None = None  # whether both pads feel something
        self._data = data
        self._chain = Chain(model, parts.joints, parts.end_effector, parts.home_rad)
        self._ctrl = data.ctrl[parts.first_control :][: len(parts.joints) + 1]
        self._finger = data.joint(parts.finger_joint)
        self.workspace, self.control_hz = parts.workspace, parts.control_hz
        # These are views of MuJoCo's data, so they always show the current state.
        self.joints_rad = data.qpos[self._chain.qpos_index[0] :][: len(parts.joints)]
        self.commanded_joints_rad = self._ctrl[:-1]
        self.pose = site_pose(data, parts.end_effector)

    def observe(self) -> dict[str, Any]:
        """Return the arm's fields of an operator's observation, rounded."""
        return {
            "position": rounded(self.pose.position_m),
            "orientation": rounded(to_wxyz(self.pose.rotation)),
            "gripper": round(self.opening, DECIMALS),
            "commanded_gripper": round(self.commanded_opening, DECIMALS),
            "joints": rounded(self.joints_rad),
        }

    @property
    def opening(self) -> float:
        """The gripper's measured opening, from 0 (closed) to 1 (open)."""
        return self._parts.opening(self._finger.qpos[0])

    @property
    def opening_per_s(self) -> float:
        moment_s = 1e-3
        soon = self._parts.opening(self._finger.qpos[0] + moment_s * self._finger.qvel[0])
        return (soon - self.opening) / moment_s

    @property
    def commanded_opening(self) -> float:
        return self._parts.opening(self._ctrl[-1])

    @property
    def commanded_pose(self) -> Pose:
        return self._chain.pose(self.commanded_joints_rad)

    @property
    def external_force_n(self) -> np.ndarray:
        """The force that the surroundings put on the hand, estimated from the joints' torques."""
        return self._chain.force_n(self.joints_rad, self._data.qfrc_constraint)

    def feels_object(self, min_opening: float) -> bool:
        """Whether something keeps the fingers at least this much wider than they were commanded to be.

        Cloth is too thin for that, so closed fingers also go by the pads' touch sensors, if they have any.
        """
        is_pinching = self.pads_touch is not None and self.commanded_opening < _SHUT and self.pads_touch()
        return is_pinching or self.opening - self.commanded_opening >= min_opening

    def pose_at(self, joints_rad: np.ndarray) -> Pose:
        """Return the end effector's pose at these joint angles."""
        return self._chain.pose(joints_rad)

    def joints_for(self, target: Pose, start_rad: np.ndarray) -> np.ndarray | None:
        """Return joint angles near `start_rad` that give a pose, or None if there are none."""
        joints_rad, reached = self._chain.solve(target, start_rad, _MAX_JOINT_CHANGE_RAD)
        miss_m, miss_rad = reached.gap(target)
        return None if miss_m > _REACHED_M or miss_rad > _REACHED_RAD else joints_rad

    def nearest_allowed(self, target: Pose, start_rad: np.ndarray) -> Pose:
        """Return the pose in the workspace that comes nearest to a target, from these joint angles."""
        reached = self._chain.solve(target, start_rad, 0.9 * _MAX_JOINT_CHANGE_RAD)[1]
        start_m = self.pose_at(start_rad).position_m
        return Pose(self.workspace.clamp(reached.position_m, start_m), reached.rotation)

    def command(self, action: np.ndarray) -> None:
        """Set the servos' targets to one action: the joint angles and the gripper's opening."""
        self._ctrl[:-1] = action[:-1]
        self._ctrl[-1] = self._parts.finger_position(action[-1])

    def plan_move(self, command: Command) -> np.ndarray:
        """Return the actions of an `end_effector` command: a steady ramp from the last target to the new one.

        Raises Refusal if the target is too far away, outside the workspace or out of reach.
        """
        start_rad = end_rad = self.commanded_joints_rad
        position, orientation = command.get("position"), command.get("orientation")
        if position is not None or orientation is not None:
            kept = self._chain.pose(start_rad) if position is None or orientation is None else self.pose
            position_m, rotation = kept.position_m, kept.rotation
            if position is not None:
                position_m = np.array(position, float)
                here_m = self.pose.position_m
                with self.workspace.naming_nearest(position_m, here_m, MAX_MOVE_M):
                    check_move("the distance from the measured position to the target", position_m - here_m)
                self.workspace.check(position_m, here_m)
            if orientation is not None:
                rotation = from_wxyz(orientation)
                turn_rad = turn_between(self.pose.rotation, rotation)
                check_turn("the turn from the measured orientation to the target", turn_rad)
            end_rad = self._solve(Pose(position_m, rotation), self.joints_rad)
        gripper = command.get("gripper")
        actions = np.empty((command["steps"], len(self._ctrl)))
        actions[:, :-1] = start_rad + ramp(len(actions)) * (end_rad - start_rad)
        actions[:, -1] = self.commanded_opening if gripper is None else gripper
        return actions

    def plan_edit(self, proposal: np.ndarray, command: Command) -> np.ndarray:
        """Return the first actions of a proposal, corrected by an `edit` command, or raise Refusal."""
        shift_m, turn_rad = (np.array(command.get(name) or (0, 0, 0), float) for name in ("shift", "turn"))
        check_move("the shift", shift_m)
        check_turn("the turn", turn_rad)
        actions = first_steps(proposal, command["steps"])
        if shift_m.any() or turn_rad.any():
            for action, share in zip(actions, ramp(len(actions)), strict=True):
                pose = self._chain.pose(action[:-1])
                target = Pose(
                    pose.position_m + share * shift_m, from_vector_rad(share * turn_rad) @ pose.rotation
                )
                self.workspace.check(target.position_m, pose.position_m)
                action[:-1] = self._solve(target, action[:-1])
        if command.get("gripper") is not None:
            actions[:, -1] = command["gripper"]
        return actions

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """Return a policy's chunk as native actions at the control rate, clipped to the joints' limits."""
        rows_a_step = spec.rate_hz / self.control_hz
        if spec.action_space == "pose":
            check_chunk(chunk, spec, ACTION_SPACES, 7, "a position, a rotation vector and the gripper")
            poses = map(Pose.from_vector, ramped(self.commanded_pose.vector, chunk[:, :-1], rows_a_step))
            return np.column_stack([self.track(poses), held(chunk[:, -1], rows_a_step).clip(0, 1)])
        check_chunk(
            chunk, spec, ACTION_SPACES, len(self._ctrl), f"{len(self.joints_rad)} joints and the gripper"
        )
        start_rad, knots_rad = self.commanded_joints_rad, chunk[:, :-1]
        if spec.action_space == "joint_velocity":
            start_rad = self.joints_rad
            knots_rad = start_rad + np.cumsum(knots_rad, axis=0) / spec.rate_hz
        targets_rad = ramped(start_rad, knots_rad, rows_a_step).clip(
            self._chain.low_rad, self._chain.high_rad
        )
        return np.column_stack([targets_rad, held(chunk[:, -1], rows_a_step).clip(0, 1)])

    def track(self, poses: Iterable[Pose]) -> np.ndarray:
        """Return joint targets that follow one pose per step, as nearly as the arm can reach each."""
        rows = [self.commanded_joints_rad]
        for pose in poses:
            rows.append(self._chain.solve(pose, rows[-1], _MAX_TRACKING_RAD)[0])
        return np.array(rows[1:])

    def path(self, actions: np.ndarray) -> Path:
        """Return where these actions would take the end effector, by kinematics alone."""
        return path_of([self._chain.pose(action[:-1]) for action in actions], actions[:, -1])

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
        """Return the pose nearest to a target that one command can reach."""
        return self._chain.solve(target, self.joints_rad, 0.9 * _MAX_JOINT_CHANGE_RAD)[1]


def arm_sensors(arms: Collection[Arm]) -> dict[str, Callable[[], Any]]:
    """Return a reader for each policy input that all arms have. Each joins the arms' values in order."""
    return {
        "joints": lambda: np.concatenate([arm.joints_rad for arm in arms]),
        "gripper": lambda: np.array([arm.opening for arm in arms]),
        "commanded_gripper": lambda: np.array([arm.commanded_opening for arm in arms]),
        "end_effector": lambda: np.concatenate([arm.pose.xyz_wxyz for arm in arms]),
        "commanded_pose": lambda: np.concatenate([arm.commanded_pose.vector for arm in arms]),
    }
