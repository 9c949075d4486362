"""What the `household` expert does next, from the present state alone.

A plan goes on until the expert must look again: before a grasp, after a walk, and before it lets go at the
target. It leaves out the actions that are already done, so running its first action and planning again leads
the same way as running all of it. Its reason is that of its first action.
"""

import math

import numpy as np

from lib.experts.household import footwork, hands
from lib.experts.household.actions import Action, Grip, Loosen, Posture, Reach, Wait, Walk
from lib.experts.household.hands import GRASP_HEIGHT_M, INWARDS, Hand, hand_m
from lib.experts.household.situation import (
    OTHER,
    axis_m,
    gap_m,
    holds,
    is_placed,
    picking_side,
    was_carried,
)
from lib.sim.g1.joints import SIDES
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import STANDING_M
from lib.sim.rotations import UP, from_yaw, length, raising, tilt_rad
from lib.suites.household.judge import LIFT_M
from lib.suites.household.world import Truth

type Plan = tuple[str, list[Action]]  # with its reason

_TOPPLED_RAD = 1.2
_CARRY_M = 0.06  # the object is carried this high above a table
_PRESS_M = 0.014  # and set down this far below the target's top, which may be a tray's rim
_MEETING_M = (0.34, 0.0)  # where the hands pass the object, in the heading frame
_HAND_SPACING_M = 0.115  # of two hands on one object
_LOOSE_M, _CLEAR_M = 0.07, 0.11  # from an open hand's grip point to the object's axis
_APPROACH_M = ((0.13, 0.035), (0.03, 0.02), (0, 0))  # behind the grasp and outside it
_SHUFFLE_M = 0.25  # a shorter walk leaves the posture and the hands as they are
_TUCKED_M = (0.13, 0.25, 0.14)  # a left hand's place for a longer one
_THERE_M, _SLOW_M_S = 0.015, 0.12


def plan(truth: Truth) -> Plan:
    """Return the reason for the next actions, and at least one action."""
    robot, judge = truth.robot, truth.judge
    if robot.footing.target:
        return "let the feet arrive", [Wait()]
    if any(robot.settings[name] for name in STAND):
        return "stop", [Posture(robot.settings["pelvis_height"], robot.settings["bow"])]
    holders = [side for side in SIDES if holds(truth, side)]
    if not holders:
        if is_placed(truth):
            return "let go", [*_withdraw(truth, "left"), *_withdraw(truth, "right"), Wait()]
        if tilt_rad(judge.thing.rotation[:, 2]) > _TOPPLED_RAD:
            return "it lies on its side, where this grasp cannot take it", [Wait(10)]
        return _pick(truth)
    side = holders[0] if len(holders) == 1 else OTHER[judge.carrier or "right"]
    return _pursue_goal(truth, Hand.measured(truth.robot, side), is_only_holder=holders == [side])


def _pursue_goal(truth: Truth, hand: Hand, is_only_holder: bool) -> Plan:
    """Return what to do once the object is in this hand."""
    judge, other = truth.judge, OTHER[hand.side]
    if judge.goal == "hand_over" and not was_carried(truth) and is_only_holder and judge.carrier != other:
        return _hand_over(truth, hand)
    reason, actions = _hold_up(truth, hand) if judge.goal == "lift" else _place(truth, hand)
    if retreat := _withdraw(truth, other):
        return "let go with the other hand", [*retreat, *actions]
    return reason, actions


def _pick(truth: Truth) -> Plan:
    side, point_m = picking_side(truth), axis_m(truth, GRASP_HEIGHT_M)
    if truth.robot.settings[f"{side}_grip"] < 1:
        return "open again", _withdraw(truth, side)
    bend = _stoop(truth, point_m[2])
    if walk := _walk_up_to(truth, Hand.measured(truth.robot, side), point_m, bend):
        return "step up to it", walk
    if bend:
        return "bend", bend
    grasp = _grasping_hand(truth, side, point_m)
    return "grasp it", [*_take(truth, grasp), *_pursue_goal(truth, grasp, is_only_holder=True)[1]]


def _hold_up(truth: Truth, hand: Hand) -> Plan:
    return "lift", [_carry(truth, hand, UP * (LIFT_M + 0.05 - truth.judge.lift_m)), Wait()]


def _hand_over(truth: Truth, giver: Hand) -> Plan:
    robot, judge, taker = truth.robot, truth.judge, OTHER[giver.side]
    to_middle_m = _MEETING_M - robot.in_heading_frame(judge.thing.position_m)[:2]
    if (lift := _lift(truth, giver)) or length(to_middle_m) > 0.05:
        shift_m = from_yaw(robot.body.yaw_rad) @ (*to_middle_m, _CARRY_M - judge.lift_m)
        return "bring it to the middle", [*lift, _carry(truth, giver, shift_m)]
    if robot.settings[f"{taker}_grip"] < 1:
        return "open the other hand again", _withdraw(truth, taker)
    held_m = judge.thing.to_local(giver.position_m)[2]
    point_m = judge.thing.to_world(UP * (held_m + (_HAND_SPACING_M if held_m < 0 else -_HAND_SPACING_M)))
    return "grasp it with the other hand", _take(truth, _grasping_hand(truth, taker, point_m))


def _place(truth: Truth, hand: Hand) -> Plan:
    judge, target, side = truth.judge, truth.judge.target, hand.side
    assert target is not None
    if is_placed(truth) and "target" in judge.touches():
        return "let go", [Loosen(side), *_withdraw(truth, side), Wait()]
    point_m = target.position_m + UP * target.half_height_m
    shift_m = point_m - axis_m(truth, 0)
    bend = _stoop(truth, point_m[2] + GRASP_HEIGHT_M)
    if walk := _walk_up_to(truth, hand, point_m, bend):
        return "walk to the target", [*_lift(truth, hand), *walk]
    if bend:
        return "bend", bend
    lower = _carry(truth, hand, shift_m - _PRESS_M * UP, _SLOW_M_S)
    if length(shift_m[:2]) > 0.03 or not was_carried(truth):
        lift = _lift(truth, hand) if shift_m[2] > -_CARRY_M / 2 else []
        return "carry it over the target", [*lift, _carry(truth, hand, shift_m + 0.8 * _CARRY_M * UP), lower]
    return "lower", [lower]


def _walk_up_to(truth: Truth, hand: Hand, point_m: np.ndarray, bend: list[Action]) -> list[Action]:
    """Return the actions that walk to where a hand can reach a point, and bend; none if it stands there."""
    robot, side = truth.robot, hand.side
    heading_rad = footwork.facing_rad(robot, truth.pieces, point_m)
    if footwork.can_reach(robot, side, point_m, heading_rad):
        return []
    walk = Walk(footwork.station_m(side, point_m, heading_rad)[:2], heading_rad)
    if length(walk.place_m - footwork.feet_m(robot)[:2]) < _SHUFFLE_M:
        return [walk, *bend]
    return _posture(truth, STANDING_M, 0) or [*_tuck(truth, hand), walk, *bend]


def _stoop(truth: Truth, work_height_m: float) -> list[Action]:
    return _posture(truth, *footwork.posture_for(work_height_m))


def _posture(truth: Truth, height_m: float, bow_rad: float) -> list[Action]:
    now = truth.robot.settings
    is_there = abs(height_m - now["pelvis_height"]) < 0.03 and abs(bow_rad - now["bow"]) < 0.05
    return [] if is_there else [Posture(height_m, bow_rad)]


def _grasping_hand(truth: Truth, side: str, point_m: np.ndarray) -> Hand:
    """Return the pose of a hand that holds the object at a point on its axis."""
    yaw_rad = hands.natural_yaw_rad(truth.robot, side, point_m)
    return Hand(side, *hands.grasp_pose(side, point_m, min(truth.judge.thing.prop.half_size_m[:2]), yaw_rad))


def _take(truth: Truth, grasp: Hand) -> list[Action]:
    """Return the actions that come at a grasp from behind and outside, and close the hand."""
    side, grasp_m, rotation = grasp
    axes = rotation * (-1, -INWARDS[side], 1)
    behind_m, outside_m, above_m = offset_m = (hand_m(truth.robot, side) - grasp_m) @ axes
    way_m: tuple[tuple[float, float], ...] = _APPROACH_M
    if length(offset_m) < _THERE_M:
        way_m = ()
    elif abs(above_m) < 0.03 and -_THERE_M < outside_m < 0.06:  # it is lined up, so it never goes back
        way_m = (*(each for each in way_m[:-1] if each[0] < behind_m - 0.03), way_m[-1])
    return [*(Reach(side, grasp_m + axes @ (*each, 0), rotation) for each in way_m), Grip(side, 0)]


def _withdraw(truth: Truth, side: str) -> list[Action]:
    """Return the actions that open a hand, and move it clear of the object, back of the hand first."""
    robot = truth.robot
    _, now_m, rotation = Hand.measured(robot, side)
    level = from_yaw(math.atan2(rotation[1, 0], rotation[0, 0]))
    actions: list[Action] = [Grip(side, 1)] if robot.settings[f"{side}_grip"] < 1 else []
    for within_m, behind_m, outside_m in ((_LOOSE_M, 0.03, 0.03), (_CLEAR_M, 0.09, 0.07)):
        if gap_m(truth, side) < within_m or side in truth.judge.touches():
            away_m = level @ (behind_m, INWARDS[side] * outside_m, 0)
            actions.append(Reach(side, now_m - away_m, level))
    return actions


def _tuck(truth: Truth, hand: Hand) -> list[Action]:
    """Return the action that draws a hand back without lowering it, unless it is there."""
    body, (side, now_m, _) = truth.robot.body, hand
    heading = from_yaw(body.yaw_rad)
    tucked_m = body.position_m + heading @ np.multiply(_TUCKED_M, (1, -INWARDS[side], 1))
    tucked_m[2] = max(tucked_m[2], now_m[2])
    return [Reach(side, tucked_m, heading)] if length(tucked_m - now_m) > 0.05 else []


def _lift(truth: Truth, hand: Hand) -> list[Action]:
    lift_m = truth.judge.lift_m
    return [_carry(truth, hand, UP * (_CARRY_M - lift_m))] if lift_m < _CARRY_M / 2 else []


def _carry(truth: Truth, hand: Hand, shift_m: np.ndarray, speed_m_s: float = 0.2) -> Reach:
    """Return the action that shifts the object, and turns it upright however it sits in the hand."""
    thing = truth.judge.thing
    upright = raising(thing.rotation[:, 2]) @ hand.rotation
    yaw_rad = hands.natural_yaw_rad(truth.robot, hand.side, thing.position_m + shift_m)
    rotation = from_yaw(yaw_rad - math.atan2(upright[1, 0], upright[0, 0])) @ upright
    offset_m = rotation @ hand.rotation.T @ (hand.position_m - thing.position_m)
    return Reach(hand.side, thing.position_m + shift_m + offset_m, rotation, speed_m_s)
