"""The whole-body controller, which adds posture, hand poses and grips to the walker, and its interface."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.core.errors import Refusal
from lib.core.fields import Field, Integer, Number, Quaternion, Vector
from lib.core.interface import Interface
from lib.sim.g1 import reach
from lib.sim.g1.joints import ARMS, CONTROL_HZ, FINGER_JOINTS, JOINTS, SIDES, STANCE_RAD
from lib.sim.g1.reach import PELVIS_RANGE_M
from lib.sim.g1.robot import Body, on_open_ground
from lib.sim.g1.walker import Stride, Walker
from lib.sim.rotations import from_vector_rad, from_wxyz, from_yaw, to_wxyz

MAX_MISS_M = 0.02
AT_REST = {
    "forward": 0.0,
    "left": 0.0,
    "turn": 0.0,
    "clock": 1.0,
    "lean": 0.0,
    "bow": 0.0,
    "pelvis_height": reach.PELVIS_RANGE_M[1],
    "left_grip": 1.0,
    "right_grip": 1.0,
}

_NEAREST_TRIES = 8
_BOW = np.array(JOINTS) == "waist_pitch"
_LEAN_RAD_S, _BOW_RAD_S, _ARM_RAD_S = 0.15, 0.8, 4.0
_LEFT_FINGERS_RAD = np.array(
    [[0, 0.8, 1.2, -1.3, -1.4, -1.3, -1.4], [0, -0.7, 0, 0, 0, 0, 0]]
)  # closed, open


class _Leaning(Body):
    """The robot's state with gravity tilted, which makes the walking network lean and so walk faster."""

    lean_rad = 0.0

    @property
    def gravity(self) -> np.ndarray:
        return from_vector_rad((0, self.lean_rad, 0)) @ super().gravity


@dataclass
class _Arm:
    now_rad: np.ndarray  # the current targets, which move towards `goal_rad`
    goal_rad: np.ndarray
    position_m: np.ndarray
    wxyz: np.ndarray  # zeros until an orientation is asked for


class WholeBody:
    """The controller for a model from `g1_spec(hands=True)`. Call `drive` before each control step."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.settings = dict(AT_REST)
        self._felt = _Leaning(body.model, body.data)
        self._bow_rad = 0.0
        self._walker = Walker(self._felt)
        self._arms = {
            side: _Arm(arm_rad.copy(), arm_rad.copy(), reach.hand_position_m(side, arm_rad), np.zeros(4))
            for side, arm_rad in zip(SIDES, STANCE_RAD[ARMS].reshape(2, -1), strict=True)
        }
        self._fingers = np.array([body.model.actuator(name).id for name in FINGER_JOINTS]).reshape(2, -1)

    def command(self, command: Mapping[str, Any]) -> None:
        """Set new targets: any of AT_REST's keys, and each side's "_hand" and "_orientation".

        Hand poses are in the heading frame. A missing or None entry keeps its last value. A hand out of reach
        raises Refusal and changes nothing.
        """
        given = {name: value for name, value in command.items() if value is not None}
        settings = {name: given.get(name, last) for name, last in self.settings.items()}
        arms = dict(self._arms)
        for side, arm in self._arms.items():
            if f"{side}_hand" not in given and f"{side}_orientation" not in given:
                continue
            position_m = np.array(given.get(f"{side}_hand", arm.position_m), float)
            wxyz = np.array(given.get(f"{side}_orientation", arm.wxyz), float)
            is_near = np.abs(position_m).max() <= 1
            solution = self.solve(side, position_m, settings["bow"], wxyz) if is_near else None
            if solution is None or solution.miss_m > MAX_MISS_M:
                nearest_m = self.nearest_reachable_m(side, position_m, settings["bow"], wxyz)
                raise Refusal(
                    f"{side}_hand is out of reach; with this bow and orientation, the nearest point that is "
                    f"allowed is {nearest_m.tolist()}"
                )
            arms[side] = _Arm(arm.now_rad, solution.arm_rad, position_m, wxyz)
        self.settings, self._arms = settings, arms

    def solve(
        self, side: str, position_m: np.ndarray, bow_rad: float, wxyz: np.ndarray | None = None
    ) -> reach.Solution:
        """Return the arm solution that `command` would use for a hand target, without changing anything."""
        arm = self._arms[side]
        wxyz = arm.wxyz if wxyz is None else wxyz
        return reach.solve_arm(
            side, arm.goal_rad, position_m, from_wxyz(wxyz) if wxyz.any() else None, bow_rad
        )

    def reach_towards(self, side: str, position_m: np.ndarray, wxyz: np.ndarray | None) -> None:
        """Set a hand's target as `command` does, but go as near as possible to one that is out of reach."""
        arm, bow_rad = self._arms[side], self.settings["bow"]
        solution = self.solve(side, position_m, bow_rad, wxyz)
        if solution.miss_m > MAX_MISS_M:
            position_m = reach.hand_position_m(side, solution.arm_rad, bow_rad)
        self._arms[side] = _Arm(arm.now_rad, solution.arm_rad, position_m, arm.wxyz if wxyz is None else wxyz)

    def nearest_reachable_m(
        self, side: str, position_m: np.ndarray, bow_rad: float, wxyz: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the point near a hand target that `command` accepts, rounded to millimetres."""
        position_m = position_m / max(1.0, np.abs(position_m).max())
        for _ in range(_NEAREST_TRIES):
            solution = self.solve(side, position_m := position_m.round(3), bow_rad, wxyz)
            if solution.miss_m <= MAX_MISS_M:
                return position_m
            position_m = reach.hand_position_m(side, solution.arm_rad, bow_rad)
        return reach.hand_position_m(side, self._arms[side].goal_rad, bow_rad).round(3)

    def drive(self, steps_left: int = 1) -> None:
        """Set every servo's target.

        The arms arrive in `steps_left` steps, or later if that would be too fast.
        """
        wanted, felt = self.settings, self._felt
        felt.lean_rad += _limited(wanted["lean"] - felt.lean_rad, _LEAN_RAD_S)
        self._bow_rad += _limited(wanted["bow"] - self._bow_rad, _BOW_RAD_S)
        for arm in self._arms.values():
            gap_rad = arm.goal_rad - arm.now_rad
            arm.now_rad = arm.now_rad + gap_rad / max(
                steps_left, np.abs(gap_rad).max() * CONTROL_HZ / _ARM_RAD_S
            )
        pace = (wanted["forward"], wanted["left"], wanted["turn"], wanted["clock"])
        crouch = reach.crouch_for(wanted["pelvis_height"])
        stride = Stride(*pace, crouch, self._arms_rad(), self._bow_rad * _BOW)
        self.body.drive(self._walker.targets_rad(stride))
        self.body.data.ctrl[self._fingers] = self._fingers_rad()

    def in_heading_frame(self, world_m: np.ndarray) -> np.ndarray:
        """Return a point of the world as an offset from the pelvis: ahead, left and up."""
        return (world_m - self.body.position_m) @ from_yaw(self.body.yaw_rad)

    def hand_target_m(self, side: str) -> np.ndarray:
        return self._arms[side].position_m

    def hand_target_wxyz(self, side: str) -> np.ndarray:
        """Return a hand's commanded orientation, or zeros if it has been given none."""
        return self._arms[side].wxyz

    def hand_on_course_m(self, side: str) -> np.ndarray:
        """Return the position that the arm's present joint targets give a hand, at the torso's bend."""
        return reach.hand_position_m(side, self._arms[side].now_rad, self.settings["bow"])

    def finger_shortfall_rad(self, side: str) -> float:
        """Return how far a hand's two fingers are from their targets, summed over their four joints."""
        data, servos = self.body.data, self._fingers[SIDES.index(side), 3:]
        return float(np.abs(data.ctrl[servos] - data.actuator_length[servos]).sum())

    def save(self) -> np.ndarray:
        arms = [part for arm in self._arms.values() for part in vars(arm).values()]
        posture = (self._felt.lean_rad, self._bow_rad)
        return np.concatenate([list(self.settings.values()), posture, *arms, self._walker.save()])

    def restore(self, state: np.ndarray) -> None:
        sizes = [len(AT_REST), 2, *(len(part) for arm in self._arms.values() for part in vars(arm).values())]
        settings, posture, *arms, walker = np.split(np.array(state, float), np.cumsum(sizes))
        self.settings = dict(zip(AT_REST, settings.tolist(), strict=True))
        self._felt.lean_rad, self._bow_rad = posture.tolist()
        self._arms = {"left": _Arm(*arms[:4]), "right": _Arm(*arms[4:])}
        self._walker.restore(walker)

    def _arms_rad(self) -> np.ndarray:
        return np.concatenate([arm.now_rad for arm in self._arms.values()])

    def _fingers_rad(self) -> np.ndarray:
        closed_rad, open_rad = _LEFT_FINGERS_RAD
        openings = np.array([[self.settings[f"{side}_grip"]] for side in SIDES])
        return (closed_rad + openings * (open_rad - closed_rad)) * [[1], [-1]]


def _limited(change_rad: float, speed_rad_s: float) -> float:
    return min(max(change_rad, -speed_rad_s / CONTROL_HZ), speed_rad_s / CONTROL_HZ)


_SETTLE_STEPS = 200
_ROLL = math.sqrt(0.5)
_PALMS_UP = {
    "left_hand": (0.35, 0.16, 0.13),
    "right_hand": (0.35, -0.16, 0.13),
    "left_grip": 0.7,
    "right_grip": 0.7,
    "left_orientation": (_ROLL, -_ROLL, 0, 0),
    "right_orientation": (_ROLL, _ROLL, 0, 0),
}


@dataclass(frozen=True)
class Stance:
    """A pose in which the controller is at rest, so that an episode starts without a lurch. It faces +x."""

    height_m: float
    rotation: np.ndarray
    joints_rad: np.ndarray  # in the model's order, fingers included
    hands_m: dict[str, np.ndarray]  # by side
    controller: np.ndarray

    def take(self, robot: WholeBody, floor_m: ArrayLike, yaw_rad: float) -> None:
        """Put the robot in this stance over a point of the floor. Call `Physics.refresh` afterwards.

        The robot's joints must be the first in the model.
        """
        pelvis = np.append(np.add(floor_m, (0, 0, self.height_m)), to_wxyz(from_yaw(yaw_rad) @ self.rotation))
        robot.body.data.qpos[: len(pelvis) + len(self.joints_rad)] = np.append(pelvis, self.joints_rad)
        robot.restore(self.controller)


@functools.cache
def settled_stance(palms_up: bool = False) -> Stance:
    """Return the stance that the controller settles in, with the arms hanging or held out `palms_up`."""
    physics, body = on_open_ground(hands=True)
    data = physics.data
    robot = WholeBody(body)
    robot.command(_PALMS_UP if palms_up else {})
    for _ in range(_SETTLE_STEPS):
        robot.drive()
        physics.step()
    height_m = float(body.position_m[2])
    hands_m = {side: robot.in_heading_frame(data.site(f"{side}_hand").xpos) for side in SIDES}
    for hand_m in hands_m.values():
        hand_m[2] += height_m
    rotation = from_yaw(-body.yaw_rad) @ body.rotation
    return Stance(height_m, rotation, data.qpos[7:].copy(), hands_m, robot.save())


MAX_STEPS = 50

# For prompts. tests/sim/g1/test_prompt_facts.py checks these numbers against the simulator.
WALKING_FACTS = """\
With forward, left and turn all 0 it stands. In its first half second of walking it barely advances, and \
sways about 0.04 to its right (0.1 at clock 1, where it sways more than at 1.4). Stopping takes up to 0.1 m \
more and may turn it. Its true speed is less than commanded: forward 0.3 gives 0.26 m/s, and left 0.6 gives \
0.25. It walks with the pelvis at 0.62 or higher; go lower only when standing, and gradually."""
HAND_FACTS = """\
<if geometry>The shoulders are at (0, +-0.14, 0.29) in the heading frame, and `bow` carries them forward. A \
hand reaches 0.48 from its shoulder ahead, and less in some orientations; a<else>`bow` carries the shoulders \
forward. A</if> refusal <if proprioception>names the nearest point allowed<else>says if a point is out of \
reach</if>.
Orientation [1, 0, 0, 0] points the fingers ahead, palms facing each other. The hand's point is then at the \
root of its two fingers, which <if geometry>are 0.1 long and </if>lie one above the other<if geometry>; the \
hand is 0.09 tall and 0.04 thick, and its palm is 0.02 inwards of the point</if>. The open thumb sticks out \
<if geometry>0.09 </if>inwards, <if geometry>from 0.05 to 0.12 </if>behind the point. Closing wraps fingers \
and thumb round what stands against the palm beside the point<if geometry>; closed on nothing, the fist ends \
0.03 ahead of the point and 0.07 inwards of it</if>."""


def _hand(side: str) -> tuple[Field, ...]:
    return (
        Vector(
            f"{side}_hand",
            "offset from the pelvis in the heading frame, m",
            ("x", "y", "z"),
            0.03,
            nullable=True,
        ),
        Quaternion(
            f"{side}_orientation", "of that hand in the heading frame, as far as it can", nullable=True
        ),
        Number(f"{side}_grip", "0 closed to 1 open", 0, 1, nullable=True),
    )


WHOLE_BODY = Interface(
    "whole_body",
    "Command the frozen whole-body controller, and look again after `steps`.",
    (
        Number("forward", "velocity command, m/s", -1, 2, nullable=True),
        Number("left", "velocity command, m/s", -1, 1, nullable=True),
        Number("turn", "yaw rate, rad/s", -1, 1, nullable=True),
        Number("clock", "gait cycles a second", 0.8, 2, nullable=True),
        Number("lean", "of the whole body forwards, rad", -0.1, 0.15, nullable=True),
        Number("bow", "of the torso at the waist, rad", 0, 0.5, nullable=True),
        Number("pelvis_height", "above the feet, m", *PELVIS_RANGE_M, nullable=True),
        *(field for side in SIDES for field in _hand(side)),
        Integer("steps", "control steps until you look again", 1, MAX_STEPS),
    ),
    still={"forward": 0, "left": 0, "turn": 0, "lean": 0},
)
