"""The whole-body controller: trained legs, with a waist, arms and fingers that hold their targets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lib.core.errors import Refusal
from lib.sim.g1 import fingers, reach
from lib.sim.g1.footing import Footing, Footprints
from lib.sim.g1.ground import elevation_map
from lib.sim.g1.joints import ARMS, CONTROL_HZ, FINGER_JOINTS, JOINTS, LEGS, RUNNING_RAD, SIDES, STANCE_RAD
from lib.sim.g1.legs import Legs
from lib.sim.g1.pace import HIGHEST, LOWEST, RUN_FROM_M_S, Pace
from lib.sim.g1.reach import Bend
from lib.sim.g1.robot import Body
from lib.sim.g1.steadying import Steadying
from lib.sim.g1.walking import STAND
from lib.sim.rotations import from_wxyz, from_yaw, turn_between

MAX_MISS_M = 0.02
PELVIS_RANGE_M, STANDING_M = (LOWEST.height_m, HIGHEST.height_m), Pace().height_m
AT_REST = {
    "forward": 0.0,
    "left": 0.0,
    "turn": 0.0,
    "clock": Pace().clock_hz,
    "pelvis_height": STANDING_M,
    "lean": 0.0,
    "bow": 0.0,
    "left_grip": 1.0,
    "right_grip": 1.0,
}
FEET = ("left_ankle", "right_ankle", "feet_heading")

_PACE = ("forward", "left", "turn", "clock", "pelvis_height", "lean")  # in the order of Pace's fields
_NEAREST_TRIES = 8
# The arms hang a little out, so that the open thumbs clear the hips.
_HANGING_RAD = STANCE_RAD[ARMS].reshape(2, -1) + np.outer((1, -1), (0, 0.1, 0, 0, 0, 0, 0))
_WAIST_TILT = [JOINTS.index("waist_roll"), JOINTS.index("waist_pitch")]
_SHOULDERS = [JOINTS.index(f"{side}_shoulder_pitch") for side in SIDES]
_BOW_RAD_S, _ARM_RAD_S = 0.8, 6.0
# Targets are rounded to this, or contacts would amplify their last bits, which differ between processors.
_TARGET_STEP_RAD = 2.0**-20
_LEVELLING_PER_S, _MAX_LEVELLING_RAD = 2.0, 0.15


@dataclass
class _Arm:
    now_rad: np.ndarray  # the current targets, which move towards `goal_rad`
    goal_rad: np.ndarray
    fingers_now_rad: np.ndarray
    fingers_goal_rad: np.ndarray
    position_m: np.ndarray
    wxyz: np.ndarray  # zeros until an orientation is asked for


class WholeBody:
    """The controller for a model from `g1_spec(hands=True)`. Call `drive` before each control step."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.settings = dict(AT_REST)
        self.legs = Legs(body, elevation_map(body.model, body.data))
        self.footing = Footing(body, self.legs)
        self._steadying = Steadying(body)
        self._bow_rad = 0.0
        self._levelling_rad = np.zeros(2)  # the waist's roll and pitch that make up for a tilted pelvis
        self._arms = {
            side: _Arm(
                rad, rad, fingers.OPEN_RAD, fingers.OPEN_RAD, reach.hand_position_m(side, rad), np.zeros(4)
            )
            for side, rad in zip(SIDES, _HANGING_RAD, strict=True)
        }
        self._fingers = np.array([body.model.actuator(name).id for name in FINGER_JOINTS]).reshape(2, -1)
        self._torso = body.data.body("torso_link")

    @property
    def bend(self) -> Bend:
        """The commanded lean and bow."""
        return Bend(self.settings["lean"], self.settings["bow"])

    def command(self, command: Mapping[str, Any]) -> None:
        """Set new targets: any of AT_REST and FEET, and each side's "_hand", "_orientation" and "_fingers".

        Poses are in the heading frame. A missing or None entry keeps its last value. Targets for the feet and
        velocities replace each other. An impossible command raises Refusal and changes nothing.
        """
        self.prepare(command)()

    def prepare(self, command: Mapping[str, Any]) -> Callable[[], None]:
        """Check a command and solve its hands now, and return a function that makes it take effect."""
        given = {name: value for name, value in command.items() if value is not None}
        settings = {name: given.get(name, last) for name, last in self.settings.items()}
        bend = Bend(settings["lean"], settings["bow"])
        footprints = self._footprints_for(given)
        goals: dict[str, dict[str, np.ndarray]] = {side: {} for side in SIDES}
        for side, arm in self._arms.items():
            if f"{side}_fingers" in given:
                if f"{side}_grip" in given:
                    raise Refusal(f"give {side}_grip or {side}_fingers, and leave the other null")
                angles_rad = fingers.checked_rad(f"{side}_fingers", given[f"{side}_fingers"])
                goals[side]["fingers_goal_rad"] = angles_rad
                settings[f"{side}_grip"] = fingers.nearest_grip(angles_rad)
            elif f"{side}_grip" in given:
                goals[side]["fingers_goal_rad"] = fingers.angles_rad(given[f"{side}_grip"])
            if f"{side}_hand" in given or f"{side}_orientation" in given:
                position_m = np.array(given.get(f"{side}_hand", arm.position_m), float)
                wxyz = np.array(given.get(f"{side}_orientation", arm.wxyz), float)
                goal_rad = self._arm_for(side, position_m, bend, wxyz)
                goals[side] |= {"goal_rad": goal_rad, "position_m": position_m, "wxyz": wxyz}

        def take_effect() -> None:
            self.settings = settings
            self._arms = {side: replace(arm, **goals[side]) for side, arm in self._arms.items()}
            if footprints:
                self.step_to(footprints)
            elif given.keys() & STAND.keys():
                self.footing.cancel(walks_on=any(settings[name] for name in STAND))

        return take_effect

    def step_to(self, footprints: Footprints) -> None:
        """Step onto footprints in the world, in place of following velocities."""
        self.settings = self.settings | STAND
        self.footing.step_to(footprints)

    def _footprints_for(self, given: Mapping[str, Any]) -> Footprints | None:
        if given.keys().isdisjoint(FEET):
            return None
        if any(given.get(name) for name in STAND):
            raise Refusal("give velocities or targets for the feet, and leave the others null")
        *ankles_m, turn_rad = (given.get(name) for name in FEET)
        origin_m, yaw_rad = self.body.position_m[:2], self.body.yaw_rad
        return self.footing.intended.changed(
            [None if each is None else origin_m + from_yaw(yaw_rad)[:2, :2] @ each for each in ankles_m],
            None if turn_rad is None else yaw_rad + turn_rad,
        )

    def _arm_for(self, side: str, position_m: np.ndarray, bend: Bend, wxyz: np.ndarray) -> np.ndarray:
        solution = self.solve(side, position_m, bend, wxyz) if np.abs(position_m).max() <= 1 else None
        if solution is None or solution.miss_m > MAX_MISS_M:
            raise Refusal(
                f"{side}_hand is out of reach; with this lean, bow and orientation, the nearest point that "
                f"is allowed is {self.nearest_reachable_m(side, position_m, bend, wxyz).tolist()}"
            )
        return solution.arm_rad

    def solve(
        self, side: str, position_m: np.ndarray, bend: Bend, wxyz: np.ndarray | None = None
    ) -> reach.Solution:
        """Return the arm solution that `command` would use for a hand target, without changing anything."""
        arm = self._arms[side]
        wxyz = arm.wxyz if wxyz is None else wxyz
        return reach.solve_arm(side, arm.goal_rad, position_m, from_wxyz(wxyz) if wxyz.any() else None, bend)

    def reach_towards(self, side: str, position_m: np.ndarray, wxyz: np.ndarray | None) -> None:
        """Set a hand's target as `command` does, but go as near as possible to one that is out of reach."""
        arm, solution = self._arms[side], self.solve(side, position_m, self.bend, wxyz)
        if solution.miss_m > MAX_MISS_M:
            position_m = reach.hand_position_m(side, solution.arm_rad, self.bend)
        wxyz = arm.wxyz if wxyz is None else wxyz
        self._arms[side] = replace(arm, goal_rad=solution.arm_rad, position_m=position_m, wxyz=wxyz)

    def nearest_reachable_m(
        self, side: str, position_m: np.ndarray, bend: Bend, wxyz: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the point near a hand target that `command` accepts, rounded to millimetres."""
        position_m = position_m / max(1.0, np.abs(position_m).max())
        for _ in range(_NEAREST_TRIES):
            solution = self.solve(side, position_m := position_m.round(3), bend, wxyz)
            if solution.miss_m <= MAX_MISS_M:
                return position_m
            position_m = reach.hand_position_m(side, solution.arm_rad, bend)
        return reach.hand_position_m(side, self._arms[side].goal_rad, bend).round(3)

    def drive(self, steps_left: int = 1) -> None:
        """Set every servo's target.

        The arms and fingers arrive in `steps_left` steps, and the arms later if that would be too fast.
        """
        body, arms = self.body, self._arms.values()
        for arm in arms:
            gap_rad = arm.goal_rad - arm.now_rad
            arm.now_rad = arm.now_rad + gap_rad / max(
                steps_left, np.abs(gap_rad).max() * CONTROL_HZ / _ARM_RAD_S
            )
            arm.fingers_now_rad = (
                arm.fingers_now_rad + (arm.fingers_goal_rad - arm.fingers_now_rad) / steps_left
            )
        targets_rad = body.sag_rad
        targets_rad[ARMS] += np.concatenate([arm.now_rad for arm in arms]) + self._steadying.offsets_rad(
            Bend(body.lean_rad, self._bow_rad),
            self._placed_arms() if self.legs.is_stepping else [False, False],
        )
        targets_rad[_WAIST_TILT] += self._waist_rad()
        targets_rad += np.interp(self.legs.pace.forward_m_s, RUN_FROM_M_S, (0, 1)) * (
            RUNNING_RAD - targets_rad
        )
        pace = self.footing.steer(Pace(*(self.settings[name] for name in _PACE)))
        targets_rad[LEGS], swing_rad = self.legs.targets_rad(pace)
        targets_rad[LEGS] += self.footing.offsets_rad()
        targets_rad[_SHOULDERS] += (swing_rad, -swing_rad)
        body.drive(np.rint(targets_rad / _TARGET_STEP_RAD) * _TARGET_STEP_RAD)
        body.data.ctrl[self._fingers] = fingers.MODEL_SIGNS * [arm.fingers_now_rad for arm in arms]

    def _placed_arms(self) -> list[bool]:
        """Return, for each arm, whether it has been given a target. The others hang, and may swing."""
        goals_rad = [arm.goal_rad for arm in self._arms.values()]
        return list((goals_rad != _HANGING_RAD).any(axis=1))

    def _waist_rad(self) -> np.ndarray:
        """Return the waist's roll and pitch, which bow the torso and slowly take out what else tilts it."""
        most_rad = _BOW_RAD_S / CONTROL_HZ
        self._bow_rad += min(max(self.settings["bow"] - self._bow_rad, -most_rad), most_rad)
        torso = from_yaw(-self.body.yaw_rad) @ self._torso.xmat.reshape(3, 3)
        miss_rad = turn_between(torso, Bend(self.body.lean_rad, self._bow_rad).rotation) @ torso
        self._levelling_rad = (self._levelling_rad + miss_rad[:2] * _LEVELLING_PER_S / CONTROL_HZ).clip(
            -_MAX_LEVELLING_RAD, _MAX_LEVELLING_RAD
        )
        return np.asarray(self._levelling_rad + np.array([0, self._bow_rad]))

    def in_heading_frame(self, world_m: np.ndarray) -> np.ndarray:
        """Return a point of the world as an offset from the pelvis: ahead, left and up."""
        return (world_m - self.body.position_m) @ from_yaw(self.body.yaw_rad)

    def hand_target_m(self, side: str) -> np.ndarray:
        return self._arms[side].position_m

    def arm_target_rad(self, side: str) -> np.ndarray:
        return self._arms[side].goal_rad

    def hand_target_wxyz(self, side: str) -> np.ndarray:
        """Return a hand's commanded orientation, or zeros if it has been given none."""
        return self._arms[side].wxyz

    def hand_on_course_m(self, side: str) -> np.ndarray:
        """Return the position that the arm's present joint targets give a hand, at the commanded bend."""
        return reach.hand_position_m(side, self._arms[side].now_rad, self.bend)

    def finger_targets_rad(self, side: str) -> np.ndarray:
        return self._arms[side].fingers_goal_rad

    def fingers_rad(self, side: str) -> np.ndarray:
        """Return a hand's measured joint angles."""
        row = SIDES.index(side)
        return np.asarray(fingers.MODEL_SIGNS[row] * self.body.data.actuator_length[self._fingers[row]])

    def finger_shortfall_rad(self, side: str) -> float:
        """Return how far a hand's two fingers are from their targets, summed over their four joints."""
        return float(np.abs(self._arms[side].fingers_now_rad - self.fingers_rad(side))[3:].sum())

    def save(self) -> np.ndarray:
        return np.concatenate(self._saved_parts())

    def restore(self, state: np.ndarray) -> None:
        ends = np.cumsum([len(part) for part in self._saved_parts()[:-1]])
        settings, waist_rad, self._steadying.state[:], footing, *arms, legs = np.split(
            np.array(state, float), ends
        )
        self.settings = dict(zip(AT_REST, settings.tolist(), strict=True))
        self._bow_rad, self._levelling_rad = float(waist_rad[0]), waist_rad[1:]
        self._arms = {"left": _Arm(*arms[: len(arms) // 2]), "right": _Arm(*arms[len(arms) // 2 :])}
        self.footing.restore(footing)
        self.legs.restore(legs)

    def _saved_parts(self) -> list[np.ndarray]:
        return [
            np.array(list(self.settings.values()), float),
            np.append(self._bow_rad, self._levelling_rad),
            self._steadying.state,
            self.footing.save(),
            *(part for arm in self._arms.values() for part in vars(arm).values()),
            self.legs.save(),
        ]
