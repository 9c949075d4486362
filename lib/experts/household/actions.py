"""The actions of the `household` expert's plans, with poses in the world.

Each can be sent as a step of a sequence, or as a single command that does it or a part of it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.experts.household.hands import Hand
from lib.sim.g1.fingers import LIMITS_RAD
from lib.sim.g1.footing import FURTHEST_M, Footprints
from lib.sim.g1.hand_servo import command_frame
from lib.sim.g1.interface import MAX_STEPS
from lib.sim.g1.joints import CONTROL_HZ, SIDES
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import at_most, from_yaw, length, to_wxyz, turn_between

type Move = dict[str, Any]

_STRIDE_M = 0.15  # a command moves the joints evenly, so a longer one would bend the hand's path
_TURN_RAD_S, _LEAST_STEPS, _GRIP_STEPS = 1.5, 10, 35


@dataclass(frozen=True)
class Walk:
    place_m: np.ndarray  # x and y, between the ankles
    heading_rad: float

    def as_step(self, robot: WholeBody) -> Move:
        to_m = _on_floor_m(robot, self.place_m)
        return {"do": "walk", "to": to_m, "heading": self._turn_rad(robot)}

    def as_command(self, robot: WholeBody) -> Move:
        here_m = Footprints.measured(robot.body).middle_m
        feet = Footprints.around(here_m + at_most(self.place_m - here_m, 0.8 * FURTHEST_M), self.heading_rad)
        ankles = {f"{side}_ankle": _on_floor_m(robot, feet.ankles_m[row]) for row, side in enumerate(SIDES)}
        return ankles | {"feet_heading": self._turn_rad(robot), "steps": MAX_STEPS}

    def _turn_rad(self, robot: WholeBody) -> float:
        return round(math.remainder(self.heading_rad - robot.body.yaw_rad, math.tau), 3)


@dataclass(frozen=True)
class Posture:
    pelvis_height_m: float
    bow_rad: float

    def as_step(self, robot: WholeBody) -> Move:
        return {"do": "posture"} | self._arguments()

    def as_command(self, robot: WholeBody) -> Move:
        return STAND | self._arguments() | {"steps": MAX_STEPS}

    def _arguments(self) -> Move:
        return {"pelvis_height": round(self.pelvis_height_m, 3), "bow": round(self.bow_rad, 3)}


@dataclass(frozen=True)
class Reach:
    """Take a hand to a pose, or to the nearest that it can reach."""

    side: str
    position_m: np.ndarray
    rotation: np.ndarray
    speed_m_s: float = 0.2

    def as_step(self, robot: WholeBody) -> Move:
        local_m, _ = self._as_commanded(robot, self.position_m)
        position_m = robot.in_heading_frame(command_frame(robot).to_world(local_m))
        wxyz = to_wxyz(from_yaw(-robot.body.yaw_rad) @ self.rotation)
        pose = {self.side: position_m.round(3).tolist(), f"{self.side}_orientation": wxyz.round(3).tolist()}
        return {"do": "move", "speed": self.speed_m_s} | pose

    def as_command(self, robot: WholeBody) -> Move:
        side, start_m, start_rotation = Hand.measured(robot, self.side)
        shift_m = at_most(self.position_m - start_m, _STRIDE_M)
        turn_rad = turn_between(start_rotation, self.rotation)
        seconds = max(length(shift_m) / self.speed_m_s, length(turn_rad) / _TURN_RAD_S)
        local_m, wxyz = self._as_commanded(robot, start_m + shift_m)
        steps = min(max(math.ceil(seconds * CONTROL_HZ), _LEAST_STEPS), MAX_STEPS)
        return {f"{side}_hand": local_m.tolist(), f"{side}_orientation": wxyz.tolist(), "steps": steps}

    def _as_commanded(self, robot: WholeBody, position_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        frame = command_frame(robot)
        wxyz = to_wxyz(frame.rotation.T @ self.rotation)
        return robot.nearest_reachable_m(self.side, frame.to_local(position_m), robot.bend, wxyz), wxyz


@dataclass(frozen=True)
class Grip:
    side: str
    opening: float

    def as_step(self, robot: WholeBody) -> Move:
        return {"do": "grip", self.side: self.opening}

    def as_command(self, robot: WholeBody) -> Move:
        return {f"{self.side}_grip": self.opening, "steps": _GRIP_STEPS}


@dataclass(frozen=True)
class Loosen:
    """Stop squeezing, with every finger where it is. Opening at once would tip a tall object over."""

    side: str

    def as_step(self, robot: WholeBody) -> Move:
        return {"do": "grip"} | self._arguments(robot)

    def as_command(self, robot: WholeBody) -> Move:
        return self._arguments(robot) | {"steps": 2 * _LEAST_STEPS}

    def _arguments(self, robot: WholeBody) -> Move:
        return {f"{self.side}_fingers": robot.fingers_rad(self.side).clip(*LIMITS_RAD).round(2).tolist()}


@dataclass(frozen=True)
class Wait:
    seconds: float = 0.5

    def as_step(self, robot: WholeBody) -> Move:
        return {"do": "wait", "seconds": self.seconds}

    def as_command(self, robot: WholeBody) -> Move:
        return {"steps": min(round(self.seconds * CONTROL_HZ), MAX_STEPS)}


type Action = Walk | Posture | Reach | Grip | Loosen | Wait


def _on_floor_m(robot: WholeBody, point_m: np.ndarray) -> Any:
    return robot.in_heading_frame(np.append(point_m, 0))[:2].round(3).tolist()
