"""A limb: one arm with its hand. Its native action is the arm's joint targets followed by the fingers'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from lib.core.errors import Refusal
from lib.core.interface import Command
from lib.core.packet import compact_json
from lib.core.world import Path
from lib.sim.arms.arm import Arm, ArmParts
from lib.sim.arms.chunks import ramp
from lib.sim.ik import Pose
from lib.sim.interfaces import Workspace, rounded, to_digits
from lib.suites.dexterous import robot

ARM_SIZE = len(robot.ARM_JOINTS)
# The workspace extends below the table top, so that a flat hand can touch it. The judge limits the force.
WORKSPACES = {
    "left": Workspace((0.25, -0.25, -0.14), (0.75, 0.55, 0.5)),
    "right": Workspace((0.25, -0.55, -0.14), (0.75, 0.25, 0.5)),
}

_SOLVED_EVERY_STEPS = 5
_MAX_STRIDE_RAD = 0.6
_UNNAMED_SHAPE_RAD = 0.3  # a proposal's finger targets are listed when one is this far from what was shown


class Limb(Arm):
    """An `Arm` with a many-jointed hand in place of a gripper.

    Its gripper opening is that of the named grasp that is nearest to the fingers' targets.
    """

    ramp_s = 0.28  # with the hand's weight at full stretch, the motors cannot start faster

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        assembly: robot.Assembly,
        side: str,
        control_hz: float,
    ) -> None:
        hand, kinematics = assembly.hands[side], assembly.kinematic_model
        joints = [kinematics.joint(f"{side}/hand/{name}") for name in hand.joints]
        first = kinematics.joint(f"{side}/{robot.ARM_JOINTS[0]}").id
        parts = ArmParts(
            joints=tuple(f"{side}/{joint}" for joint in robot.ARM_JOINTS),
            end_effector=f"{side}/hand/grip",
            finger_joint=joints[0].name,
            first_control=first,
            home_rad=assembly.home_rad[side],
            workspace=WORKSPACES[side],
            control_hz=control_hz,
            opening=float,
            finger_position=float,
        )
        super().__init__(kinematics, data, parts)
        # The servos are in the order of `hand.joints`, which need not be that of the model's joints.
        grip, self._finger_ids = hand.grip, np.array([joint.id for joint in joints])
        self.grasps, self.fingertip_m = grip.grasps, grip.reach_m
        self._finger_names, self._finger_range_rad = hand.joints, kinematics.jnt_range[self._finger_ids].T
        self._pads_m = sum(grip.links[hand.fingertips[each].body].radius_m for each in ("thumb", "middle"))
        # Views, which follow the simulation.
        self.action = data.ctrl[first : first + ARM_SIZE + len(joints)]
        self.commanded_fingers_rad = self.action[ARM_SIZE:]
        sites = {"wrist": "wrist"} | {finger: f"{finger}_tip" for finger in hand.fingertips}
        self.keypoints_m = {name: data.site(f"{side}/hand/{site}").xpos for name, site in sites.items()}
        self._last_nearest = (b"", ("", 0.0))

        # Contacts are listed by `weldid`, under which a body without a joint counts as its parent.
        links = {int(model.body(f"{side}/hand/{name}").weldid[0]) for name in grip.links}
        body, thumb = model.body(f"{side}/hand/{hand.fingertips['thumb'].body}"), set()
        while body.id and body.name != f"{side}/hand/{hand.palm}":
            thumb.add(body.id)
            body = model.body(body.parentid[0])
        self.jaws = (links & thumb, links - thumb)  # the bodies on either side of a grasp

    def start_at(self, joints_rad: np.ndarray, fingers_rad: np.ndarray) -> None:
        """Put the arm and the fingers at these angles, and command them to stay. It is for a new scene."""
        self.joints_rad[:], self._data.qpos[self._finger_ids] = joints_rad, fingers_rad
        self.command(np.append(joints_rad, fingers_rad))

    def observe(self) -> dict[str, Any]:
        return super().observe() | {
            "grasp": self.grasp,
            "fingers": to_digits(self.fingers_rad, 2),
            "keypoints": {name: rounded(point_m) for name, point_m in self.keypoints_m.items()},
        }

    @property
    def fingers_rad(self) -> np.ndarray:
        return self._data.qpos[self._finger_ids]

    @property
    def grasp(self) -> str:
        """The name of the grasp that is nearest to the fingers' targets."""
        return self._nearest(self.commanded_fingers_rad)[0]

    @property
    def commanded_opening(self) -> float:
        return self._nearest(self.commanded_fingers_rad)[1]

    @property
    def opening(self) -> float:
        """The gap from the thumb's pad to the first two fingers', as a fraction of the open grasp's."""
        points_m = self.keypoints_m
        span_m = ((points_m["index"] + points_m["middle"]) / 2 - points_m["thumb"]) @ self.pose.rotation[:, 0]
        return min(1.0, max(0.0, float(span_m - self._pads_m) / self.grasps[self.grasp].gap_m))

    @property
    def opening_per_s(self) -> float:
        return self.grasps[self.grasp].opening_per_s(self._data.qvel[self._finger_ids])

    def command(self, action: np.ndarray) -> None:
        self.action[:] = action

    def plan_move(self, command: Command) -> np.ndarray:
        kept_rad = np.tile(self.commanded_fingers_rad, (command["steps"], 1))
        return np.column_stack([super().plan_move(command)[:, :ARM_SIZE], self._fingers(kept_rad, command)])

    def plan_edit(self, proposal: np.ndarray, command: Command) -> np.ndarray:
        joints_rad = super().plan_edit(proposal[:, : ARM_SIZE + 1], command)[:, :ARM_SIZE]
        return np.column_stack([joints_rad, self._fingers(proposal[: len(joints_rad), ARM_SIZE:], command)])

    def through(self, poses: Sequence[Pose]) -> np.ndarray:
        """Return joint targets that follow one pose a step.

        Inverse kinematics is solved for every fifth pose and the last, and the joints are interpolated
        between.
        """
        rows = [self.commanded_joints_rad[None]]
        for first in range(0, len(poses), _SOLVED_EVERY_STEPS):
            stretch, start_rad = poses[first : first + _SOLVED_EVERY_STEPS], rows[-1][-1]
            end_rad = self._chain.solve(stretch[-1], start_rad, _MAX_STRIDE_RAD)[0]
            rows.append(start_rad + ramp(len(stretch)) * (end_rad - start_rad))
        return np.concatenate(rows[1:])

    def saturated(self, actions: np.ndarray) -> np.ndarray:
        """Return the actions clipped to the joints' limits."""
        low_rad, high_rad = np.hstack([(self._chain.low_rad, self._chain.high_rad), self._finger_range_rad])
        return np.clip(actions, low_rad, high_rad)

    def path(self, actions: np.ndarray) -> Path:
        openings = [self._nearest(fingers_rad)[1] for fingers_rad in actions[:, ARM_SIZE:]]
        path = super().path(np.column_stack([actions[:, :ARM_SIZE], openings]))
        return replace(path, changes=tuple(self._shape_changes(actions[:, ARM_SIZE:])))

    def _shape_changes(self, rows_rad: np.ndarray) -> Iterator[str]:
        """Yield a line of text for each change of grasp in these finger targets.

        A posture that is far from every named grasp is described by its joint angles.
        """
        grasp, unnamed_rad = self.grasp, None
        for step, fingers_rad in enumerate(rows_rad, 1):
            name, opening = self._nearest(fingers_rad)
            if name != grasp:
                yield f"step {step}: grasp {grasp} -> {name}"
                grasp = name
            shown_rad = [
                self.grasps[name].joints_rad(opening),
                *([] if unnamed_rad is None else [unnamed_rad]),
            ]
            if all(np.abs(fingers_rad - each).max() > _UNNAMED_SHAPE_RAD for each in shown_rad):
                yield f"step {step}: fingers {compact_json(to_digits(fingers_rad, 1))}"
                unnamed_rad = fingers_rad

    def _fingers(self, kept_rad: np.ndarray, command: Command) -> np.ndarray:
        """Return the fingers' targets for each step: those that the command asks for, or else `kept_rad`."""
        targets, name, opening = (command.get(field) for field in ("fingers", "grasp", "gripper"))
        if name is None and opening is None:
            return kept_rad if targets is None else np.tile(self._checked(targets), (len(kept_rad), 1))
        if targets is not None:
            raise Refusal("give either fingers, or grasp and gripper, and leave the other null")
        return np.array(
            [
                self.grasps[name or kept_name].joints_rad(kept_opening if opening is None else opening)
                for kept_name, kept_opening in map(self._nearest, kept_rad)
            ]
        )

    def _checked(self, targets_rad: Sequence[float]) -> Sequence[float]:
        for name, target, low, high in zip(
            self._finger_names, targets_rad, *self._finger_range_rad, strict=True
        ):
            if not low <= target <= high:
                raise Refusal(f"{name} = {target:g} rad is outside its range, {low:g} to {high:g}")
        return targets_rad

    def _nearest(self, fingers_rad: np.ndarray) -> tuple[str, float]:
        """Return the grasp nearest to these finger targets, and its opening. The last answer is cached."""
        if self._last_nearest[0] != (key := fingers_rad.tobytes()):
            fits = {name: grasp.nearest(fingers_rad) for name, grasp in self.grasps.items()}
            name = min(fits, key=lambda each: fits[each][1])
            self._last_nearest = key, (name, round(fits[name][0], 6))
        return self._last_nearest[1]
