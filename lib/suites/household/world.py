"""The G1 in a room. Everything that an operator is told is in the robot's heading frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.core.camera import Camera
from lib.core.snapshot import Hand, Snapshot
from lib.core.world import Motion, ObjectState, Outcome, Sample, State
from lib.sim import ik
from lib.sim.extras import Extra, Surface
from lib.sim.g1 import CONTROL_HZ, HEAD_CAMERA, JOINTS, fingers
from lib.sim.g1.footing import Footprints
from lib.sim.g1.hand_servo import Pose, command_frame
from lib.sim.g1.interface import WHOLE_BODY
from lib.sim.g1.joints import FINGER_JOINTS, SIDES
from lib.sim.g1.robot import aim_head_camera
from lib.sim.g1.whole_body import WholeBody
from lib.sim.g1.world import SWAY_M, WholeBodyWorld, following_camera
from lib.sim.interfaces import to_digits
from lib.sim.object_state import by_label, item_states
from lib.sim.objects import Items
from lib.sim.rotations import from_yaw, length, tilt_rad, to_wxyz
from lib.sim.snapshots import SceneReader
from lib.sim.tabletop.layout import Footprint, Region
from lib.suites.household.judge import HOLD_S, RULES, HouseholdJudge
from lib.suites.household.pieces import Piece, only
from lib.suites.household.room import build, ready_stance
from lib.suites.household.tasks import HouseholdTask

CAMERAS = ("outside", HEAD_CAMERA, "left_wrist", "right_wrist")

_POSE_AXES = ("x", "y", "z", "qw", "qx", "qy", "qz")
_FREE_LAG_M = 0.03  # a free hand, loaded or not, stays this near to its target
# What extra objects leave free: round the object and the target, and round all else.
_HAND_ROOM_M, _EXTRA_GAP_M = 0.2, 0.015
_VIEW_M, _AIM_M = (1.15, -0.65, 0.85), (0.3, 0, -0.04)  # of the outside camera, in the heading frame


@dataclass(frozen=True)
class Truth:
    """The hidden state that scripted experts may read. It is valid until the world next moves."""

    robot: WholeBody
    judge: HouseholdJudge
    pieces: tuple[Piece, ...]  # as they started


class HouseholdWorld(WholeBodyWorld):
    cameras = CAMERAS

    def __init__(self, task: HouseholdTask, seed: int, extras: Sequence[Extra] = ()) -> None:
        case = task.declaration(seed)
        added = (Piece(each.name, "clutter", each.prop, each.centre_m, each.yaw_rad) for each in extras)
        self.pieces = pieces = (*case.pieces, *added)
        thing, target = only(pieces, "object"), None if task.goal == "lift" else only(pieces, "target")
        spec = build(pieces, case.looks)
        aim_head_camera(spec, drop=1.05, fovy_deg=85)  # steep enough to see both hands and a low table's edge
        super().__init__(spec.compile(), ready_stance())
        model, data = self.physics.model, self.physics.data
        hands = {side: [f"{side}_wrist_yaw_link"] for side in SIDES}
        self.items = Items(model, data, {piece.name: piece.prop for piece in pieces}, hands)
        self.judge = HouseholdJudge(
            task.goal,
            self.body,
            self.items,
            self.items[thing.name],
            self.items[target.name] if target else None,
        )
        self.instruction = case.instruction
        self.completion_rules = RULES[task.goal]

    def observe(self) -> dict[str, Any]:
        body, robot = self.body, self.robot
        heading = from_yaw(body.yaw_rad)
        seen = {
            "pelvis_height": _rounded(body.position_m[2]),
            "position": _rounded(body.position_m[:2], 2),
            "heading": _rounded(body.yaw_rad, 2),
            "tilt": _rounded(tilt_rad(body.rotation[:, 2]), 2),
            "velocity": _rounded([*(body.velocity_m_s @ heading)[:2], body.rotation[2] @ body.spin_rad_s], 2),
        }
        targets: dict[str, ArrayLike] = dict(robot.settings)
        for side in SIDES:
            hand = body.data.site(f"{side}_hand")
            seen[f"{side}_hand"] = _rounded(robot.in_heading_frame(hand.xpos))
            seen[f"{side}_orientation"] = _rounded(to_wxyz(heading.T @ hand.xmat.reshape(3, 3)), 2)
            seen[f"{side}_fingers"] = _rounded(robot.fingers_rad(side), 2)
            targets[f"{side}_hand"] = robot.hand_target_m(side)
            targets[f"{side}_orientation"] = robot.hand_target_wxyz(side)
            targets[f"{side}_fingers"] = robot.finger_targets_rad(side)
        for name, ankle_m in self._ankles_m(Footprints.measured(body)).items():
            seen[name] = _rounded(ankle_m)
        if feet := robot.footing.target:
            targets |= self._ankles_m(feet) | {"feet_heading": self._turn_rad(feet)}
        return seen | {"commanded": {name: _rounded(each) for name, each in targets.items()}}

    def _ankles_m(self, feet: Footprints) -> dict[str, np.ndarray]:
        return {
            f"{side}_ankle": self.robot.in_heading_frame(np.append(ankle_m, 0))[:2]
            for side, ankle_m in zip(SIDES, feet.ankles_m, strict=True)
        }

    def _turn_rad(self, feet: Footprints) -> float:
        return math.remainder(feet.heading_rad - self.body.yaw_rad, math.tau)

    def object_state(self) -> ObjectState:
        return by_label(item_states(self.items, ik.Pose(self.body.position_m, from_yaw(self.body.yaw_rad))))

    def virtual_camera(self, name: str) -> Camera | None:
        body = self.body
        return following_camera(body.position_m, _VIEW_M, body.yaw_rad, _AIM_M) if name == "outside" else None

    def camera(self, name: str) -> Camera:
        if name == "outside":  # it turns with the robot, so its calibration is sent only once
            return replace(
                self.as_moved(name, following_camera(np.zeros(3), _VIEW_M, 0, _AIM_M)), moves=False
            )
        return self.camera_from(name, self.body.position_m)

    def task_bodies(self) -> list[int]:
        named = [self.items[each.name].body for each in self.pieces if each.role in ("object", "target")]
        return [*named, *self.robot_roots()]

    def free_surfaces(self) -> list[Surface]:
        handled = [each for each in self.pieces if each.role in ("object", "target")]
        taken = [Footprint((_HAND_ROOM_M, _HAND_ROOM_M), *each.centre_m[:2]) for each in handled]
        surfaces = []
        for table in (each for each in self.pieces if each.role == "support"):
            (x_m, y_m, _), top_m = table.prop.half_size_m, (*table.centre_m[:2], table.top_m)
            surfaces.append(
                Surface(Region((-x_m, x_m), (-y_m, y_m)), _EXTRA_GAP_M, top_m, table.yaw_rad, taken)
            )
        return surfaces

    def hold(self, steps: int) -> Motion:
        return self._commanded(lambda: None, steps)

    def control_step(self, steps_left: int) -> None:
        self.robot.drive(steps_left)
        self.physics.step()
        self.judge.update()

    def sequence_frame(self) -> Pose:
        return Pose(self.body.position_m.copy(), from_yaw(self.body.yaw_rad))

    def outcome(self) -> Outcome:
        return self.judge.outcome()

    def final_measures(self) -> Mapping[str, float]:
        return {"hold": float(self.outcome().success and self._holds()), "fell": float(self.body.has_fallen)}

    def _holds(self) -> bool:
        """Return whether the goal stays met for HOLD_S more seconds with the robot standing still."""
        state = self.save()
        self.robot.command(WHOLE_BODY.still)
        try:
            return all(self.outcome().success for _ in self.hold(round(HOLD_S * CONTROL_HZ)))
        finally:
            self.restore(state)

    def trace(self) -> Mapping[str, float]:
        judge, data = self.judge, self.physics.data
        x_m, y_m, height_m = self.body.position_m.tolist()
        values = {"score": self.outcome().score, "x_m": x_m, "y_m": y_m, "pelvis_height_m": height_m}
        values |= {"object_lift_m": judge.lift_m, "object_tilt_rad": tilt_rad(judge.thing.rotation[:, 2])}
        for side in SIDES:
            values[f"{side}_gap_m"] = length(data.site(f"{side}_hand").xpos - judge.thing.position_m)
            values[f"{side}_contacts"] = judge.touches().count(side)
            values[f"{side}_grip"] = self.robot.settings[f"{side}_grip"]
        return values

    def sample(self) -> Sample:
        """The action's ankles are their targets while the robot steps to them, and else where they are."""
        robot, feet = self.robot, self.robot.footing.intended
        joints_rad = np.append(self.body.joints_rad, fingers.MODEL_SIGNS * [*map(robot.fingers_rad, SIDES)])
        action = robot.settings | {"feet_heading": self._turn_rad(feet)}
        for side in SIDES:
            pose = np.append(robot.hand_target_m(side), robot.hand_target_wxyz(side))
            action |= _named(f"{side}_hand", _POSE_AXES, pose)
            action |= _named(f"{side}_fingers", fingers.NAMES, robot.finger_targets_rad(side))
        for name, ankle_m in self._ankles_m(feet).items():
            action |= _named(name, ("x", "y"), ankle_m)
        return Sample(dict(zip(JOINTS + FINGER_JOINTS, joints_rad.tolist(), strict=True)), action)

    def save(self) -> State:
        return super().save() | {"judge": self.judge.save()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.judge.restore(state["judge"])

    def snapshot(self) -> Snapshot:
        robot, frame = self.robot, command_frame(self.robot)
        hands = {
            side: Hand(
                position_m=self.physics.data.site(f"{side}_hand").xpos.copy(),
                commanded_m=frame.to_world(robot.hand_target_m(side)),
                commanded_opening=robot.settings[f"{side}_grip"],
                free_lag_m=_FREE_LAG_M,
            )
            for side in SIDES
        }
        return replace(
            self._scene_reader.snapshot(hands),
            body_m=self.body.position_m[None].copy(),
            rest_m=SWAY_M,
            has_fallen=self.body.has_fallen,
        )

    @cached_property
    def _scene_reader(self) -> SceneReader:
        return SceneReader(self.physics, self.judge, self.items)

    def truth(self) -> Truth:
        return Truth(self.robot, self.judge, self.pieces)


def _named(prefix: str, axes: Sequence[str], values: np.ndarray) -> dict[str, float]:
    return {f"{prefix}_{axis}": value for axis, value in zip(axes, values.tolist(), strict=True)}


def _rounded(values: ArrayLike, digits: int = 3) -> Any:
    return to_digits(values, digits)
