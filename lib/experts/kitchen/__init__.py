"""The expert for `kitchen`. `planner` chooses where the hand and the base go, and `steering` how."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.experts.expert import Expert, Lesson, Verdict
from lib.experts.kitchen.planner import Plan, next_plan
from lib.experts.kitchen.review import review_path
from lib.experts.kitchen.sequence import sequence_for
from lib.experts.kitchen.steering import Aim, search, steer
from lib.experts.manipulation.review import failure
from lib.sim.ik import Pose
from lib.sim.interfaces import rounded
from lib.sim.rotations import at_most, from_vector_rad, length, to_vector_rad, to_wxyz, turn_between
from lib.suites.kitchen import commands
from lib.suites.kitchen.commands import MAX_STEPS, WORKSPACE
from lib.suites.kitchen.control import GRIPPER, POSITION, TORSO, TURN, VELOCITY, hand_of
from lib.suites.kitchen.goals import KitchenGoal, Set
from lib.suites.kitchen.perception import ROOM, sensed_labels
from lib.suites.kitchen.robot import base_after_step, frame_of, from_frame, to_frame
from lib.suites.kitchen.state import Truth

# Commands. A pace is a share of the speed limits, which rounding must not cross.
_PACE, _CAREFUL_PACE = 0.95, 0.6  # the careful one is for a hand that is aimed at something
_MIN_COMMAND_STEPS = 7  # the fingers need this many to open or close
_UNCORRECTED_STEPS = 10

# Demonstrations.
_LESSON_STEPS = 3
_GAIN = 0.3  # the share of the hand's and the torso's remaining way that one step covers
_MAX_HAND_M, _MAX_CAREFUL_HAND_M, _MAX_HAND_RAD = 0.018, 0.012, 0.07  # in one step
_BASE_GAIN_PER_S, _MAX_BASE_M_S, _MAX_BASE_RAD_S = 3.0, 0.65, 1.0
_MAX_VELOCITY_CHANGE = 0.13  # of the base, in one step
_DISTURBANCE_M, _DISTURBANCE_RAD, _DISTURBANCE_DRIVE = 0.015, 0.08, 0.08  # standard deviations, on each axis
_FUMBLED_SHARE = 0.1  # this share of an empty hand's disturbances close its fingers


class KitchenExpert(Expert[Truth, Plan]):
    """The scripted expert for the kitchen's mobile arm.

    When it rejects a policy's proposal, it first gives the policy the next subgoal as its instruction, and
    takes over only if that fails.
    """

    disturbed_share = 0.08

    @cached_property
    def _plan(self) -> Plan:
        return next_plan(self.truth)

    def plan(self) -> Plan:
        return self._plan

    def command(self, plan: Plan, packet: Packet) -> dict[str, Any]:
        return _as_command(steer(plan, self.truth), self.truth)

    def sequence(self, plan: Plan, packet: Packet) -> dict[str, Any]:
        return {"reason": f"Go to {plan.segment.purpose}.", "sequence": sequence_for(plan, self.truth)}

    def may_look_away(self) -> bool:
        return False  # a proposal shows only the start of a drive, and nothing of how it ends

    def review(self, packet: Packet) -> Verdict[Plan]:
        plan, segment = self.plan(), self.plan().segment
        steps, fault = review_path(plan, self.truth, packet)
        return Verdict(
            plan, steps, f"The proposal {fault}.", segment.purpose, failure(segment, self.truth.hand)
        )

    def take_over(self, verdict: Verdict[Plan], packet: Packet) -> Call:
        return self.rewrite(verdict, packet) or super().take_over(verdict, packet)

    def rewrite(self, verdict: Verdict[Plan], packet: Packet) -> Call | None:
        """Return the call that makes the next subgoal the policy's instruction; None if it is not new."""
        scene, goal = self.truth.scene, verdict.plan.goal
        if goal is None or goal.subgoal(scene) in (packet.policy_instruction, scene.case.instruction):
            return None
        return Call("rewrite", verdict.objection("") | {"instruction": goal.subgoal(scene)})

    def lesson(self) -> Lesson:
        plan, truth = self.plan(), self.truth
        actions = _as_actions(steer(plan, truth), truth.last_action)
        if plan.goal is None:
            return Lesson(actions, focus=_focus(truth, None))
        wordings = tuple(dict.fromkeys([plan.goal.subgoal(truth.scene), plan.segment.purpose]))
        focus = _focus(truth, plan.goal)

        def searching() -> Lesson:
            patrol = _as_actions(search(truth), truth.last_action)
            return Lesson(patrol, subgoal=wordings, focus=(None, *focus[1:]))

        return Lesson(actions, subgoal=wordings, focus=focus, search=searching)

    def disturbance(self, rng: np.random.Generator) -> np.ndarray | None:
        truth, hand = self.truth, self.truth.hand
        if hand.fingers_moving:
            return None
        aim, here = steer(self.plan(), truth), to_frame(frame_of(truth.base), hand.pose)
        shift_m = rng.normal(0, _DISTURBANCE_M, 3)
        shift_m[2] = abs(shift_m[2]) if hand.blocked else shift_m[2]
        pose = Pose(
            here.position_m + shift_m, from_vector_rad(rng.normal(0, _DISTURBANCE_RAD, 3)) @ here.rotation
        )
        closed = hand.commanded_closed or (not hand.is_holding and rng.random() < _FUMBLED_SHARE)
        is_driving = aim.moves_with_base and bool(aim.drive.any())
        drive = aim.drive * aim.moves_with_base + rng.normal(0, _DISTURBANCE_DRIVE, 3) * (
            3 if is_driving else 1
        )
        torso_m = truth.torso_m + rng.normal(0, _DISTURBANCE_M)
        return _as_actions(Aim(pose, float(not closed), drive, torso_m, "", is_driving), truth.last_action)


class Rewriter(KitchenExpert):
    """An expert that corrects a policy only by giving it subgoals, and never moves the robot itself.

    Where a new subgoal would not help, it lets the policy go on.
    """

    def answer_in_sequences(self, packet: Packet) -> None:
        """Return None, so that the ordinary answer is used: this expert never sends moves of its own."""

    def take_over(self, verdict: Verdict[Plan], packet: Packet) -> Call:
        going_on = verdict.objection("It has been told the subgoal.") | {"steps": _UNCORRECTED_STEPS}
        return self.rewrite(verdict, packet) or Call("accept", going_on)


def _as_command(aim: Aim, truth: Truth) -> dict[str, Any]:
    """Return the arguments of an `act` call that moves the hand, base and torso towards the targets in `aim`.

    The motion is shortened to what one call allows, and takes as few control steps as it can.
    """
    pace = _PACE if aim.moves_with_base else _CAREFUL_PACE
    hand = to_frame(frame_of(truth.base), truth.hand.pose)
    drive_steps = max(length(aim.drive[:2]) / commands.BASE_M, abs(aim.drive[2]) / commands.BASE_RAD) / _PACE
    drive = aim.drive * (MAX_STEPS / max(MAX_STEPS, drive_steps))
    target = aim.hand if aim.moves_with_base else to_frame(frame_of(drive), aim.hand)
    move_m = WORKSPACE.clamp(target.position_m, hand.position_m) - hand.position_m
    turn_rad = turn_between(hand.rotation, target.rotation)
    hand_steps = max(length(move_m) / commands.HAND_M, length(turn_rad) / commands.HAND_RAD) / pace
    share = MAX_STEPS / max(MAX_STEPS, hand_steps)
    target = Pose(hand.position_m + share * move_m, from_vector_rad(share * turn_rad) @ hand.rotation)
    steps = min(MAX_STEPS, math.ceil(max(_MIN_COMMAND_STEPS, drive_steps, hand_steps)))
    lift_m = _PACE * commands.TORSO_M * steps
    torso_m = np.clip(aim.torso_m, truth.torso_m - lift_m, truth.torso_m + lift_m)
    return {
        "reason": aim.reason,
        "position": rounded(target.position_m),
        "orientation": rounded(to_wxyz(target.rotation)),
        "gripper": aim.opening,
        "drive": rounded(drive) if drive.any() else None,
        "torso": None if aim.torso_m == truth.torso_m else round(float(torso_m), 3),
        "steps": steps,
    }


def _as_actions(aim: Aim, last_action: np.ndarray) -> np.ndarray:
    """Return an action for each of the next few control steps, moving smoothly towards the targets in `aim`.

    Unlike a command, they do not end at rest.
    """
    actions, action, base = [], last_action.copy(), np.zeros(3)
    for _ in range(_LESSON_STEPS):
        velocity = _BASE_GAIN_PER_S * (aim.drive - base) @ frame_of(base).rotation
        velocity = np.append(at_most(velocity[:2], _MAX_BASE_M_S), at_most(velocity[2:], _MAX_BASE_RAD_S))
        action[VELOCITY] += at_most(velocity - action[VELOCITY], _MAX_VELOCITY_CHANGE)
        before, base = base, base_after_step(base, action[VELOCITY])
        hand, target, max_m = hand_of(action), aim.hand, _MAX_HAND_M
        if not aim.moves_with_base:
            hand = to_frame(frame_of(base), from_frame(frame_of(before), hand))
            target, max_m = to_frame(frame_of(base), target), _MAX_CAREFUL_HAND_M
        move_m = WORKSPACE.clamp(target.position_m, hand.position_m) - hand.position_m
        turn_rad = to_vector_rad(hand.rotation)
        action[POSITION] = hand.position_m + at_most(_GAIN * move_m, max_m)
        action[TURN] = turn_rad + at_most(_GAIN * (to_vector_rad(target.rotation) - turn_rad), _MAX_HAND_RAD)
        action[TORSO] += min(commands.TORSO_M, max(-commands.TORSO_M, _GAIN * (aim.torso_m - action[TORSO])))
        action[GRIPPER] = aim.opening
        actions.append(action.copy())
    return np.array(actions)


def _focus(truth: Truth, goal: KitchenGoal | None) -> tuple[int | None, ...]:
    """Return the indices, among the perceived objects, of the hand's target, what it holds and the room."""
    sensed, held = list(sensed_labels(truth.scene)), truth.hand.held
    if goal is None:
        return None, None, sensed.index(ROOM)
    if isinstance(goal, Set):
        going_to = ("mechanism", goal.mechanism)
    else:
        going_to = ("place", goal.place) if held else ("item", goal.item(truth.scene).name)
    return sensed.index(going_to), sensed.index(("item", held.name)) if held else None, sensed.index(ROOM)


reference, teach = KitchenExpert.reference, KitchenExpert.teach
OTHER_SCRIPTS = {"rewriter": Rewriter.reference}
