"""The motions that open and close a drawer, and turn a knob."""

import math

import mujoco
import numpy as np

from lib.experts.libero.poses import choose_grasp
from lib.experts.libero.solids import Solids
from lib.experts.manipulation.segment import Segment, transit
from lib.sim.arms.gripper_state import CLOSED, OPEN, GripperState, yaw_rad
from lib.sim.ik import Pose
from lib.sim.rotations import UP, from_yaw, length, tilt_rad
from lib.suites.libero.goals import Setting
from lib.suites.libero.scene import Scene, label

_PULL_LEAN_RAD, _PUSH_LEAN_RAD = 1.35, 0.95  # of the wrist, away from a drawer
_STAND_OFF_M = 0.05
_PAST_M, _PAST_RAD = 0.015, 0.3  # how far beyond its limit a mechanism is moved
_HALF_OPEN = 0.625
_LEAD_RAD = 0.5


class MechanismPlanner:
    """Plans the next motion towards one `Setting`."""

    def __init__(self, scene: Scene, goal: Setting, hand: GripperState) -> None:
        self.scene, self.goal, self.hand = scene, goal, hand
        self.mechanism = mechanism = scene.mechanisms[goal.mechanism]
        model, data = scene.model, scene.data
        self.is_drawer = model.jnt_type[mechanism.joint] == int(mujoco.mjtJoint.mjJNT_SLIDE)
        self.body = int(model.jnt_bodyid[mechanism.joint])
        self.handle_m, self.axis = data.geom_xpos[mechanism.handle].copy(), data.xaxis[mechanism.joint]
        # Contacts come and go as a stiff mechanism is moved, so this goes by where the fingers are.
        is_at_handle = length(hand.pose.position_m - self.handle_m) < 0.03
        self.is_held = (
            is_at_handle and hand.commanded_closed and hand.opening > 0.08 and hand.opening_per_s > -0.5
        )
        limit, direction = goal.limit(scene)
        self.left = limit + direction * (_PAST_M if self.is_drawer else _PAST_RAD) - mechanism.position[0]
        self.name = label(goal.mechanism).replace(" region", " drawer")

    @property
    def is_possible(self) -> bool:
        """Whether this planner knows the mechanism. It knows no doors."""
        return self.is_drawer or self.goal.setting.startswith("turn")

    def segment(self) -> Segment:
        if not self.is_drawer:
            return self._turn()
        return self._pull() if self.goal.setting == "open" else self._push()

    def backing_off(self) -> Segment | None:
        """Return the motion that takes the fingers off the handle of a drawer, if they are on it."""
        pose, outwards = self.hand.pose, self._outwards()
        offset_m = pose.position_m - self.handle_m
        if (
            tilt_rad(pose.rotation[:, 2]) < 0.8
            or offset_m @ outwards > 0.6 * _STAND_OFF_M
            or length(offset_m) > 0.06
        ):
            return None
        if self.hand.opening < 0.4:
            return transit(f"let go of the {self.name}", pose, _HALF_OPEN, 0.01)
        return transit(
            "back off", Pose(self.handle_m + _STAND_OFF_M * outwards, pose.rotation), _HALF_OPEN, 0.01
        )

    def _outwards(self) -> np.ndarray:
        return self.axis * math.copysign(1, self.mechanism.ranges["open"][0])

    def _turn(self) -> Segment:
        scene, pose = self.scene, self.hand.pose
        axis_m, knob_yaw_rad = (
            scene.data.xanchor[self.mechanism.joint],
            yaw_rad(scene.data.xmat[self.body].reshape(3, 3)),
        )
        if self.is_held:
            # The knob is heavy. A hand that got far ahead of it would be prised off its ridge.
            lead_rad = math.remainder(yaw_rad(pose.rotation) - knob_yaw_rad - math.pi / 2, math.pi)
            yaw = yaw_rad(pose.rotation) - lead_rad + math.copysign(_LEAD_RAD, self.left)
            turned = Pose(np.append(axis_m[:2], pose.position_m[2]), from_yaw(yaw))
            return transit(f"turn the knob of the {self.name}", turned, CLOSED, 0.005)
        geoms = scene.geoms[self.goal.mechanism]
        knob = Solids.of(scene, geoms[scene.model.geom_bodyid[geoms] == self.body])
        grasp = choose_grasp(knob, Solids.besides(scene, self.goal.mechanism), axis_m, knob_yaw_rad, pose)
        clear_m = Solids.besides(scene).top_m(*corridor_m(pose.position_m, axis_m)) + 0.03
        return Segment(
            purpose=f"take the knob of the {self.name}",
            target=grasp.pose,
            tolerance_m=0.007,
            opening_during=grasp.opening,
            opening_after=CLOSED,
            entry_height_m=0.045,
            travel_height_m=clear_m - grasp.pose.position_m[2],
        )

    def _pull(self) -> Segment:
        """Take the bar between an upper and a lower finger, and pull."""
        outwards, pose = self._outwards(), self.hand.pose
        wrist = math.cos(_PULL_LEAN_RAD) * UP + math.sin(_PULL_LEAN_RAD) * outwards
        along_bar = np.cross(outwards, UP) * math.copysign(1, np.cross(outwards, UP)[0])
        rotation = np.column_stack([along_bar, np.cross(wrist, along_bar), wrist])
        if self.is_held:
            return transit(
                f"open the {self.name}",
                Pose(pose.position_m + self.left * self.axis, rotation),
                CLOSED,
                0.005,
            )
        return self._from_the_front(
            f"take the handle of the {self.name}", Pose(self.handle_m, rotation), _HALF_OPEN, CLOSED
        )

    def _push(self) -> Segment:
        """Push the bar with closed fingers."""
        outwards = self._outwards()
        wrist = math.cos(_PUSH_LEAN_RAD) * UP + math.sin(_PUSH_LEAN_RAD) * outwards
        along_bar = np.cross(outwards, UP)
        rotations = [
            np.column_stack([np.cross(side * along_bar, wrist), side * along_bar, wrist]) for side in (1, -1)
        ]
        rotation = min(rotations, key=lambda each: abs(yaw_rad(each) - yaw_rad(self.hand.pose.rotation)))
        target = Pose(self.handle_m + self.left * self.axis + 0.008 * outwards, rotation)
        return self._from_the_front(f"close the {self.name}", target, CLOSED, CLOSED)

    def _from_the_front(self, purpose: str, target: Pose, opening: float, opening_after: float) -> Segment:
        """Come down in front of the handle, and then move in along the drawer's axis."""
        outwards, pose = self._outwards(), self.hand.pose
        segment = Segment(
            purpose=purpose,
            target=target,
            tolerance_m=0.007,
            opening_during=opening,
            opening_after=opening_after,
            approach=outwards,
            entry_height_m=(self.handle_m - target.position_m) @ outwards + 0.025,
        )
        is_in_front = (pose.position_m - self.handle_m) @ outwards > -0.012
        if is_in_front and segment.errors_m(pose)[0] < 0.024:
            return segment
        front = Pose(self.handle_m + _STAND_OFF_M * outwards, target.rotation)
        clear_m = (
            Solids.besides(self.scene).top_m(*corridor_m(pose.position_m, front.position_m, 0.03)) + 0.04
        )
        return transit(purpose, front, opening if opening or is_in_front else OPEN, 0.012, clear_m)


def corridor_m(start_m: np.ndarray, end_m: np.ndarray, width_m: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and highest corners of the rectangle that the hand sweeps between two points."""
    return np.minimum(start_m, end_m) - width_m, np.maximum(start_m, end_m) + width_m
