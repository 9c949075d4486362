"""Walking and reaching for the G1. Each function returns some of `act`'s arguments; combine them with `|`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.sim.g1 import walking
from lib.sim.g1.hand_servo import Pose, command_frame
from lib.sim.g1.reach import UPRIGHT, Bend, hand_position_m, hand_wxyz
from lib.sim.rotations import at_most, from_vector_rad, from_wxyz, from_yaw, length, to_wxyz, turn_between
from lib.suites.humanoid.world import Truth

type Move = dict[str, Any]

STAND: Move = walking.STAND
WAIT: Move = STAND | {"steps": 50}

_SHUFFLE_M = 0.7
_SHIFTED_M, _SHIFTED_RAD = 0.12, 0.3
_MAX_OVERSHOOT_M, _MAX_OVERSHOOT_RAD = 0.015, 0.4


def turn_left_rad(truth: Truth, heading_rad: float) -> float:
    """The turn to the left that makes the robot face a heading."""
    return math.remainder(heading_rad - truth.robot.body.yaw_rad, math.tau)


def march(truth: Truth, heading_rad: float, speed_m_s: float) -> Move:
    """Walk or run on a heading, slowing down in a sharp turn."""
    return walking.march(truth.robot.body, heading_rad, speed_m_s)


def follow_lane(truth: Truth, speed_m_s: float, y_m: float = 0.0, sight_s: float = walking.SIGHT_S) -> Move:
    """Go along +x on the line at `y_m`, aiming at the point that is `sight_s` ahead."""
    return march(truth, math.atan2(y_m - truth.facts.at("pelvis")[1], sight_s * speed_m_s), speed_m_s)


def go_to(
    truth: Truth, place_m: ArrayLike, heading_rad: float, within_m: float = 0.03, speed_m_s: float = 1.2
) -> Move:
    """Walk to a place, shuffle onto it facing a heading, and return STAND once there."""
    body, to_m = truth.robot.body, np.asarray(place_m, float)[:2]
    gap_m = to_m - walking.place_m(body)
    if length(gap_m) > _SHUFFLE_M:
        return march(truth, math.atan2(gap_m[1], gap_m[0]), walking.braked_m_s(speed_m_s, length(gap_m)))
    slack = 2 if is_standing(truth) else 1  # so that it does not start again for what stopping added
    # An arm held out twists the pelvis away from the heading that the legs hold, and steer by.
    turn_rad = math.remainder(heading_rad - body.held_yaw_rad, math.tau)
    if length(gap_m) < slack * within_m and abs(turn_rad) < slack * 0.1:
        return STAND
    return walking.shuffle(body, to_m, heading_rad)


def is_standing(truth: Truth) -> bool:
    """Whether the last command asked for no walking or turning."""
    return not any(truth.robot.settings[name] for name in STAND)


def reach_for(
    truth: Truth, side: str, target_m: ArrayLike, rotation: np.ndarray | None = None, bend: Bend | None = None
) -> Move:
    """Send a hand to a pose in the world, or as near to it as the arm reaches, with a new `bend` if given."""
    robot = truth.robot
    is_bent = (
        np.allclose(bend := bend or robot.bend, robot.bend)
        and abs(robot.body.lean_rad - bend.lean_rad) < 0.01
    )
    # Once the trunk is bent, its measured pose also accounts for what the controller has not corrected.
    frame = command_frame(robot) if is_bent else Pose(robot.body.position_m, from_yaw(robot.body.yaw_rad))
    wxyz = None if rotation is None else to_wxyz(frame.rotation.T @ rotation)
    hand_m = robot.nearest_reachable_m(side, frame.to_local(np.asarray(target_m, float)), bend, wxyz)
    move = {f"{side}_hand": hand_m.tolist(), "lean": bend.lean_rad, "bow": bend.bow_rad}
    return move if wxyz is None else move | {f"{side}_orientation": wxyz.tolist()}


def hand_pose(truth: Truth, side: str) -> Pose:
    """A hand's measured pose in the world."""
    site = truth.facts.data.site(f"{side}_hand")
    return Pose(site.xpos.copy(), site.xmat.reshape(3, 3).copy())


def put_hand(
    truth: Truth, side: str, target_m: ArrayLike, rotation: np.ndarray, bend: Bend | None = None
) -> Move:
    """Like `reach_for`, but exact: aim beyond the pose by as much as the arm would fall short of it."""
    robot, frame = truth.robot, command_frame(truth.robot)
    bend, local_m = bend or robot.bend, frame.to_local(np.asarray(target_m, float))
    wanted = frame.rotation.T @ rotation
    arm_rad = robot.solve(side, local_m, bend, to_wxyz(wanted)).arm_rad
    short_rad = turn_between(bend.rotation @ from_wxyz(hand_wxyz(side, arm_rad)), wanted)
    wxyz = to_wxyz(from_vector_rad(at_most(short_rad, _MAX_OVERSHOOT_RAD)) @ wanted)
    local_m = local_m + at_most(local_m - hand_position_m(side, arm_rad, bend), _MAX_OVERSHOOT_M)
    return {
        f"{side}_hand": robot.nearest_reachable_m(side, local_m, bend, wxyz).tolist(),
        f"{side}_orientation": wxyz.tolist(),
        "lean": bend.lean_rad,
        "bow": bend.bow_rad,
    }


def stay_at(truth: Truth, place_m: ArrayLike, heading_rad: float, within_m: float = 0.03) -> Move:
    """Like `go_to`, but once it stands there, do not start again for the shift that bending or work adds."""
    gap_m = length(np.asarray(place_m, float)[:2] - walking.place_m(truth.robot.body))
    if is_standing(truth) and gap_m < _SHIFTED_M and abs(turn_left_rad(truth, heading_rad)) < _SHIFTED_RAD:
        return STAND
    return go_to(truth, place_m, heading_rad, within_m)


def reach_level(
    truth: Truth,
    side: str,
    target_m: ArrayLike,
    rotation: np.ndarray | None = None,
    bend: Bend = UPRIGHT,
    turn_rad: float = 0.0,
) -> Move:
    """Like `reach_for`, but ignore the trunk's rocking, which a hand that chases it makes worse.

    The pose is the one that the hand will have once the robot has turned left by `turn_rad`.
    """
    robot = truth.robot
    frame = Pose(robot.body.position_m, from_yaw(robot.body.yaw_rad + turn_rad))
    wxyz = None if rotation is None else to_wxyz(frame.rotation.T @ rotation)
    hand_m = robot.nearest_reachable_m(side, frame.to_local(np.asarray(target_m, float)), bend, wxyz)
    move = {f"{side}_hand": hand_m.tolist(), "lean": bend.lean_rad, "bow": bend.bow_rad}
    return move if wxyz is None else move | {f"{side}_orientation": wxyz.tolist()}
