"""The scripts that plan whole sequences. Poses are in the world.

A task that needs a look every few steps has none here, and sends its single moves as `command` steps.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.experts.humanoid import travel
from lib.experts.humanoid.posture import (
    BACK_TURNED_RAD,
    SEAT_WITHIN_M,
    SEATED_HEIGHT_M,
    TURNING_CLEAR_M,
    in_front_of_chair_m,
    reaching_posture,
)
from lib.sim.g1.hand_servo import command_frame
from lib.sim.g1.walking import place_m
from lib.sim.g1.whole_body import STANDING_M
from lib.sim.rotations import from_yaw, length
from lib.suites.humanoid.tasks.travel import CHECKPOINTS_M
from lib.suites.humanoid.world import Truth

type Steps = list[dict[str, Any]]

_WAIT: Steps = [{"do": "wait", "seconds": 10}]
_LANE_END_M = 100.0  # further than the robot runs in an episode


def along_lane(truth: Truth, speed: float = travel.WALK_M_S, y_m: float = 0.0, **gait: float) -> Steps:
    """Return the steps that join the line at `y_m`, and follow it along +x."""
    ahead_m = (truth.facts.at("pelvis")[0] + 0.7, _LANE_END_M)
    return [_walk((x_m, y_m), speed=speed, **gait) for x_m in ahead_m]


def _posed_along_lane(truth: Truth, posture: Mapping[str, float], **gait: float) -> Steps:
    return [{"do": "posture", **posture}, *along_lane(truth, **gait)]


def _walk(to_m: ArrayLike, heading_rad: float | None = None, **gait: float) -> dict[str, Any]:
    return {"do": "walk", "to": np.asarray(to_m, float).round(3)[:2].tolist(), "heading": heading_rad, **gait}


def _move(truth: Truth, speed_m_s: float = 0.4, **targets_m: ArrayLike) -> dict[str, Any]:
    """Return the step that takes hands, named by side, as near to points as they reach from this stance."""
    robot, torso = truth.robot, command_frame(truth.robot)
    step: dict[str, Any] = {"do": "move", "speed": speed_m_s}
    for side, target_m in targets_m.items():
        local_m = robot.nearest_reachable_m(side, torso.to_local(np.asarray(target_m)), robot.bend)
        step[side] = torso.to_world(local_m).round(3).tolist()
    return step


def _hold_hands(truth: Truth, **offsets_m: tuple[float, float, float]) -> Steps:
    """Return the step that takes hands to offsets from the pelvis, or none if they were sent there before."""
    robot, torso = truth.robot, command_frame(truth.robot)
    if all(length(robot.hand_target_m(side) - each) < 0.1 for side, each in offsets_m.items()):
        return []
    return [_move(truth, 0.6, **{side: torso.to_world(np.array(each)) for side, each in offsets_m.items()})]


def _pole(truth: Truth) -> Steps:
    return _hold_hands(truth, left=(0.25, 0.1, 0.1), right=(0.25, -0.1, 0.1)) + along_lane(
        truth, 0.65, travel.BETWEEN_POLES_M
    )


def _maze(truth: Truth) -> Steps:
    ahead_m = CHECKPOINTS_M[max(1, truth.facts.stage) :]
    return [*(_walk(corner_m, speed=travel.MAZE_M_S) for corner_m in ahead_m), *_WAIT]


def _sit(truth: Truth) -> Steps:
    is_seated = truth.robot.settings["pelvis_height"] < STANDING_M
    sit = [
        _walk(in_front_of_chair_m(truth), 0.0, within=SEAT_WITHIN_M),
        {"do": "posture", "pelvis_height": SEATED_HEIGHT_M},
    ]
    if abs(truth.robot.body.yaw_rad) > BACK_TURNED_RAD:
        sit.insert(0, _walk(in_front_of_chair_m(truth, TURNING_CLEAR_M), 0.0, within=0.06))
    return _WAIT if is_seated else sit + _WAIT


def _reach(truth: Truth) -> Steps:
    target_m, robot = truth.facts.at("target"), truth.robot
    gap_m = target_m[:2] - place_m(robot.body)
    height_m, bend, ahead_m = reaching_posture(target_m[2])
    if length(gap_m) > 0.5:
        heading_rad = math.atan2(gap_m[1], gap_m[0]) - 0.6
        to_m = target_m - from_yaw(heading_rad) @ (ahead_m, 0.22, 0)
        return [_walk(to_m, heading_rad, speed=travel.WALK_M_S, within=0.05)]
    if (robot.settings["pelvis_height"], robot.bend) != (height_m, bend):
        return [{"do": "posture", "pelvis_height": height_m, "lean": bend.lean_rad, "bow": bend.bow_rad}]
    return [_move(truth, left=target_m), {"do": "wait", "seconds": 2}]


SCRIPTS: dict[str, Callable[[Truth], Steps]] = {
    "walk": along_lane,
    "run": partial(_posed_along_lane, posture=travel.RACING, speed=travel.RUN_M_S),
    "crawl": partial(_posed_along_lane, posture=travel.PRONE, speed=travel.WALK_M_S),
    "stair": lambda truth: _posed_along_lane(truth, travel.TALL, **travel.STAIRS),
    "slide": partial(_posed_along_lane, posture=travel.TALL, speed=travel.CLIMB_M_S),
    "pole": _pole,
    "maze": _maze,
    "sit_simple": _sit,
    "sit_hard": _sit,
    "reach": _reach,
}
