"""The scripted expert for `household` under `moves="sequence"`.

A sequence ends after each walk, grasp and release, so that the expert can plan again.

Poses are worked out in the world, and given in the heading frame.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.experts.household import footwork, hands
from lib.experts.household.hands import GRASP_HEIGHT_M, INWARDS, hand_m
from lib.experts.household.situation import (
    CARRY_M,
    CLEAR_M,
    HAND_SPACING_M,
    MEETING_M,
    OTHER,
    TOPPLED_RAD,
    axis_m,
    gap_m,
    holds,
    is_placed,
    picking_side,
    was_carried,
)
from lib.sim.g1.hand_servo import command_frame
from lib.sim.g1.joints import SIDES
from lib.sim.g1.whole_body import PELVIS_RANGE_M
from lib.sim.rotations import UP, from_yaw, length, raising, tilt_rad, to_wxyz
from lib.suites.household.judge import LIFT_M
from lib.suites.household.room import READY_M
from lib.suites.household.world import Truth

type Steps = list[dict[str, Any]]

_WAIT = {"do": "wait", "seconds": 0.5}
_SLOW_M_S = 0.15


def next_sequence(truth: Truth) -> tuple[str, Steps]:
    """Return the reason for the next sequence, and its steps."""
    judge = truth.judge
    holders = [side for side in SIDES if holds(truth, side)]
    if is_placed(truth) and not holders:
        near = [side for side in SIDES if gap_m(truth, side) < CLEAR_M or side in judge.touches()]
        return "let go", [*(step for side in near for step in _withdraw(truth, side)), _WAIT]
    if not holders and tilt_rad(judge.thing.rotation[:, 2]) > TOPPLED_RAD:
        return "it lies on its side, where this grasp cannot take it", [_WAIT | {"seconds": 10}]
    if not holders:
        return _pick(truth)
    side = holders[0] if len(holders) == 1 else OTHER[judge.carrier or "right"]
    is_first_holder = holders == [side] and judge.carrier != OTHER[side]
    if judge.goal == "hand_over" and not was_carried(truth) and is_first_holder:
        return _hand_over(truth, side)
    if truth.robot.settings[f"{OTHER[side]}_grip"] < 1:
        return "let go with the other hand", _withdraw(truth, OTHER[side])
    if judge.goal == "lift":
        return "lift", [_carry(truth, side, UP * (LIFT_M + 0.08 - judge.lift_m)), _WAIT]
    return _place(truth, side)


def _pick(truth: Truth) -> tuple[str, Steps]:
    side, point_m = picking_side(truth), axis_m(truth, GRASP_HEIGHT_M)
    retreat = _withdraw(truth, side) if truth.robot.settings[f"{side}_grip"] < 1 else []
    if walk := _walk_up_to(truth, side, point_m):
        return "step up to it", retreat + walk
    if retreat:
        return "open again", retreat
    if bend := _stoop(truth, point_m[2]):
        return "bend", bend
    return "grasp it", _take(truth, side, point_m)


def _hand_over(truth: Truth, giver: str) -> tuple[str, Steps]:
    robot, judge, taker = truth.robot, truth.judge, OTHER[giver]
    gap_to_middle_m = MEETING_M - robot.in_heading_frame(judge.thing.position_m)[:2]
    if judge.lift_m < CARRY_M / 3 or length(gap_to_middle_m) > 0.06:
        up_m = UP * (CARRY_M - judge.lift_m)
        across_m = from_yaw(robot.body.yaw_rad) @ (*gap_to_middle_m, 0)
        return "bring it to the middle", [_carry(truth, giver, up_m), _carry(truth, giver, up_m + across_m)]
    if robot.settings[f"{taker}_grip"] < 1:
        return "open the other hand again", _withdraw(truth, taker)
    held_m = judge.thing.to_local(hand_m(robot, giver))[2]
    point_m = judge.thing.to_world(UP * (held_m + (HAND_SPACING_M if held_m < 0 else -HAND_SPACING_M)))
    # An object in the air gives way to the closing fingers, so this grasp reaches a little past it.
    return "grasp it with the other hand", _take(truth, taker, point_m, deeper_m=0.012)


def _place(truth: Truth, side: str) -> tuple[str, Steps]:
    judge, target = truth.judge, truth.judge.target
    assert target is not None
    point_m = target.position_m + UP * target.half_height_m
    shift_m = point_m - axis_m(truth, 0)
    lift = [_carry(truth, side, UP * (CARRY_M - judge.lift_m))] if judge.lift_m < CARRY_M / 2 else []
    if walk := _walk_up_to(truth, side, point_m):
        tuck = _move(truth, side, command_frame(truth.robot).to_world(np.add(READY_M[side], 0.07 * UP)), None)
        return "walk to the target", [*lift, tuck, *walk]
    if bend := _stoop(truth, point_m[2] + GRASP_HEIGHT_M):
        return "bend", bend
    if length(shift_m[:2]) > 0.04:
        return "carry it over the target", [*lift, _carry(truth, side, shift_m + 0.8 * CARRY_M * UP)]
    lower = _carry(truth, side, shift_m - 0.005 * UP) | {"speed": _SLOW_M_S}
    return "set it down", [
        lower,
        {"do": "grip", side: 0.4},
        _WAIT | {"seconds": 0.2},
        {"do": "grip", side: 1},
    ]


def _walk_up_to(truth: Truth, side: str, point_m: np.ndarray) -> Steps:
    """Return the steps that walk to where a hand can reach a point; none if the robot stands there."""
    robot = truth.robot
    heading_rad = footwork.facing_rad(robot, truth.pieces, point_m)
    if footwork.can_reach(robot, side, point_m, heading_rad):
        return []
    to_m = robot.in_heading_frame(footwork.station_m(side, point_m, heading_rad))[:2]
    turn_rad = math.remainder(heading_rad - robot.body.yaw_rad, math.tau)
    return [
        {"do": "posture", "pelvis_height": PELVIS_RANGE_M[1], "bow": 0},
        {"do": "walk", "to": to_m.round(3).tolist(), "heading": round(turn_rad, 3)},
    ]


def _stoop(truth: Truth, work_height_m: float) -> Steps:
    height_m, bow_rad = footwork.posture_for(work_height_m)
    now = truth.robot.settings
    if abs(height_m - now["pelvis_height"]) < 0.03 and abs(bow_rad - now["bow"]) < 0.05:
        return []
    # A crouch leaves it swaying, and reaching at once can make that worse.
    return [{"do": "posture", "pelvis_height": round(height_m, 3), "bow": round(bow_rad, 3)}, _WAIT]


def _take(truth: Truth, side: str, point_m: np.ndarray, deeper_m: float = 0.0) -> Steps:
    """Return the steps that come at a point on the object's axis from behind and outside, and close on it."""
    yaw_rad = hands.natural_yaw_rad(truth.robot, side, point_m)
    grasp_m, rotation = hands.grasp_pose(side, point_m, min(truth.judge.thing.prop.half_size_m[:2]), yaw_rad)
    way = [
        _move(truth, side, grasp_m - rotation @ (behind_m, INWARDS[side] * outside_m, 0), rotation)
        for behind_m, outside_m in ((0.13, 0.035), (0.03, 0.02), (-deeper_m, -0.7 * deeper_m))
    ]
    return [*way, {"do": "grip", side: 0}]


def _withdraw(truth: Truth, side: str) -> Steps:
    """Return the steps that open a hand, and move it away from the object, back of the hand first."""
    rotation = truth.robot.body.data.site(f"{side}_hand").xmat.reshape(3, 3)
    level = from_yaw(math.atan2(rotation[1, 0], rotation[0, 0]))
    way = [
        _move(
            truth, side, hand_m(truth.robot, side) - level @ (behind_m, INWARDS[side] * outside_m, 0), level
        )
        for behind_m, outside_m in ((0.03, 0.03), (0.1, 0.08))
    ]
    return [{"do": "grip", side: 1}, *way]


def _carry(truth: Truth, side: str, shift_m: np.ndarray) -> dict[str, Any]:
    """Return the step that shifts the object, and turns it upright however it sits in the hand."""
    robot, thing = truth.robot, truth.judge.thing
    measured = robot.body.data.site(f"{side}_hand").xmat.reshape(3, 3)
    upright = raising(thing.rotation[:, 2]) @ measured
    yaw_rad = hands.natural_yaw_rad(robot, side, thing.position_m + shift_m)
    rotation = from_yaw(yaw_rad - math.atan2(upright[1, 0], upright[0, 0])) @ upright
    offset_m = rotation @ measured.T @ (hand_m(robot, side) - thing.position_m)
    return _move(truth, side, thing.position_m + shift_m + offset_m, rotation)


def _move(truth: Truth, side: str, position_m: ArrayLike, rotation: np.ndarray | None) -> dict[str, Any]:
    """Return the step that takes a hand to a pose in the world, or to the nearest that it can reach."""
    robot, torso = truth.robot, command_frame(truth.robot)
    wxyz = None if rotation is None else to_wxyz(torso.rotation.T @ rotation)
    local_m = robot.nearest_reachable_m(
        side, torso.to_local(np.asarray(position_m)), robot.settings["bow"], wxyz
    )
    step = {"do": "move", side: robot.in_heading_frame(torso.to_world(local_m)).round(3).tolist()}
    if rotation is not None:
        step[f"{side}_orientation"] = to_wxyz(from_yaw(-robot.body.yaw_rad) @ rotation).round(3).tolist()
    return step
