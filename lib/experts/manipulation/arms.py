"""The expert for one or two fixed arms.

It turns planned motions into commands, reviews and demonstrations.
"""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lib.core.errors import Refusal
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import offers_step
from lib.experts.expert import Expert, Lesson, Verdict
from lib.experts.manipulation.review import GoodSteps, Waypoint, failure, review_waiting, review_working
from lib.experts.manipulation.segment import Move, Segment, next_move
from lib.experts.manipulation.sequence import REST_S, segment_steps
from lib.sim.arms.arm import Arm
from lib.sim.arms.chunks import ramp
from lib.sim.arms.gripper_state import GripperState
from lib.sim.arms.pair import joint_command
from lib.sim.arms.steps import MOVE
from lib.sim.interfaces import MAX_ACCEPT_STEPS, MAX_STEPS, rounded
from lib.sim.rotations import from_wxyz, length, to_wxyz, turn_between

# A little inside the protocol's limits on one command, so that rounding cannot cross them.
_MAX_MOVE_M, _MAX_TURN_RAD = 0.047, 0.3
_NEAR_MISS_M, _NEAR_MISS_RAD = 0.015, 0.15  # a proposal this close is edited, not replaced
_PRECISE_M = 0.01  # a segment with a smaller tolerance is precise

type Arguments = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """The next motion of each arm. The arms make theirs at the same time."""

    segments: Mapping[str, Segment]  # by the arm's name in a proposal
    idle: tuple[str, ...] = ()  # the arms that only wait or keep out of the way
    focus: tuple[int | None, ...] = ()  # see `Lesson.focus`

    @property
    def working(self) -> list[str]:
        """The arms that are not idle, or all if all are."""
        return [name for name in self.segments if name not in self.idle] or list(self.segments)


class ArmExpert[Truth](Expert[Truth, Plan]):
    """The base class of the scripted experts for one or two fixed arms.

    A subclass sets `arms` and `hands`, and writes `find_plans`. The other methods have defaults.
    """

    disturbance_m: ClassVar[float]  # standard deviations, on each axis
    disturbance_rad: ClassVar[float]
    arms: Mapping[str, Arm]
    hands: Mapping[str, GripperState]
    move_steps = MAX_STEPS  # the control steps that one move takes

    @abstractmethod
    def find_plans(self) -> list[Plan]:
        """Return all the acceptable next plans, the best first.

        A policy's proposal may follow any of them.
        """

    @cached_property
    def _plans(self) -> list[Plan]:
        return self.find_plans()

    def plan(self) -> Plan:
        return self._plans[0]

    # Commanding

    def moving(self, plan: Plan) -> list[str]:
        """The arms that are given a new target. The others keep their last one."""
        return list(self.arms)

    def command(self, plan: Plan, packet: Packet) -> Arguments:
        commands = {name: self.arm_command(plan, name) for name in self.moving(plan)}
        if len(self.arms) == 1:
            return next(iter(commands.values()))
        named = [name for name in commands if name in plan.working] or commands
        reason = " ".join(f"{name.capitalize()}: {commands[name]['reason']}" for name in named)
        return {"reason": reason} | self._joined(commands)

    def sequence(self, plan: Plan, packet: Packet) -> Arguments | None:
        if not offers_step(packet, MOVE.name):
            return None
        prefixes = {name: f"{name}_" if len(self.arms) > 1 else "" for name in self.arms}
        steps = segment_steps(
            {prefixes[name]: plan.segments[name] for name in self.moving(plan)},
            {prefixes[name]: hand for name, hand in self.hands.items()},
            {prefixes[name]: arm for name, arm in self.arms.items()},
            [prefixes[name] for name in plan.idle],
            self.rest_s(plan),
        )
        purposes = ", and ".join(dict.fromkeys(plan.segments[name].purpose for name in plan.working))
        takeover = self.takeover_fields(plan, packet) if packet.proposal else {}
        return {"reason": f"Go to {purposes}.", "sequence": steps} | takeover

    def rest_s(self, plan: Plan) -> float:
        """How long to wait at the end of a sequence that neither grasps nor releases."""
        return REST_S

    def arm_command(self, plan: Plan, name: str) -> Arguments:
        """The `act` arguments for one arm's next move, shortened until the arm would not refuse them."""
        arm = self.arms[name]
        for share in (1, 0.5, 0.25):
            move = self._move(plan, name, share)
            target = move.target if share == 1 else arm.nearest(move.target)
            command = {
                "reason": move.reason,
                "position": rounded(arm.workspace.clamp(target.position_m, arm.pose.position_m)),
                "orientation": rounded(to_wxyz(target.rotation)),
                "gripper": move.opening,
                "steps": self.move_steps,
            }
            with contextlib.suppress(Refusal):
                arm.plan_move(command)
                return command
        return command | {"position": None, "orientation": None}

    def _move(self, plan: Plan, name: str, share: float = 1) -> Move:
        limits = (share * _MAX_MOVE_M, share * _MAX_TURN_RAD, self.move_steps / self.arms[name].control_hz)
        return next_move(plan.segments[name], self.hands[name], *limits)

    def _joined(self, by_arm: Mapping[str, Arguments]) -> Arguments:
        return next(iter(by_arm.values())) if len(self.arms) == 1 else joint_command(by_arm, self.move_steps)

    # Reviewing

    def review(self, packet: Packet) -> Verdict[Plan]:
        return max((self.review_plan(plan, packet) for plan in self._plans), key=lambda each: each.steps)

    def review_plan(self, plan: Plan, packet: Packet) -> Verdict[Plan]:
        """Compare a policy's proposal with one plan.

        It is acceptable up to where the first arm goes wrong.
        """
        name, (steps, fault) = self.worst_arm(plan, packet)
        subject = "The proposal" if len(self.arms) == 1 else f"The {name} hand's proposal"
        purpose = plan.segments[plan.working[0]].purpose
        return Verdict(plan, steps, f"{subject} {fault}.", purpose, self.failure(plan))

    def worst_arm(self, plan: Plan, packet: Packet) -> tuple[str, GoodSteps]:
        """Return the arm whose proposed path goes wrong soonest, and how many of its steps are acceptable."""
        reviewed = ((name, self.review_arm(plan, name, packet)) for name in plan.segments)
        return min(reviewed, key=lambda each: each[1].steps)

    def review_arm(self, plan: Plan, name: str, packet: Packet) -> GoodSteps:
        """Return how many steps of the path proposed for one arm are acceptable, and what is wrong next."""
        review = review_working if self.must_progress(plan, name) else review_waiting
        segment, hand, path = plan.segments[name], self.hands[name], path_of(packet, name)
        in_sequences = offers_step(packet, MOVE.name)
        if in_sequences and segment.moves_fingers and (fault := self.reason_to_distrust(plan, name, packet)):
            return GoodSteps(0, fault)
        if in_sequences and self.places_precisely(plan, name):
            # Nobody can stop the policy before it lets go, so all of a precise release must look good.
            good = review(segment, hand, path, path[-1].step)
            return good._replace(steps=0) if good.fault and good.steps < path[-1].step else good
        return review(segment, hand, path, self.max_accept_steps(packet))

    def places_precisely(self, plan: Plan, name: str) -> bool:
        """Whether an arm carries an object to a target that has a tight tolerance."""
        return self.hands[name].is_holding and plan.segments[name].tolerance_m < _PRECISE_M

    def reason_to_distrust(self, plan: Plan, name: str, packet: Packet) -> str:
        """Return why the policy should not make this arm's grasp or release unreviewed, or "" if it may.

        It is asked only under `moves="sequence"`. The result completes "The proposal ...".
        """
        return ""

    def must_progress(self, plan: Plan, name: str) -> bool:
        """Whether a policy's proposal must move this arm towards its target, and not merely do no harm."""
        return name not in plan.idle

    def max_accept_steps(self, packet: Packet) -> int:
        """The most steps that one `accept` may run."""
        return MAX_ACCEPT_STEPS

    def failure(self, plan: Plan) -> str:
        """Return a sentence on what went wrong in the motion that has already run, or "" if nothing did."""
        return next(filter(None, (failure(plan.segments[name], self.hands[name]) for name in self.arms)), "")

    def take_over(self, verdict: Verdict[Plan], packet: Packet) -> Call:
        """Return the call that overrides a rejected proposal.

        One that only just misses the expert's own move is corrected with `edit`, and any other is replaced.
        """
        plan, command = verdict.plan, self.command(verdict.plan, packet)
        objection = verdict.objection(command["reason"]) | self.takeover_fields(plan, packet)
        edits = {name: edit for name in self.moving(plan) if (edit := self._edit(plan, name, packet))}
        unedited = [name for name in self.arms if name not in edits]
        if not edits or any(
            name in self.moving(plan) or not self.review_arm(plan, name, packet).steps for name in unedited
        ):
            return Call("act", command | objection)
        return Call("edit", self._joined(edits) | objection)

    def takeover_fields(self, plan: Plan, packet: Packet) -> Arguments:
        """Return any further arguments that this suite requires when the operator overrides the policy."""
        return {}

    def _edit(self, plan: Plan, name: str, packet: Packet) -> Arguments | None:
        """Return arguments for the `edit` tool, which shift the policy's path to the expert's target.

        Return None if the correction would not be small.
        """
        command = self.arm_command(plan, name)
        end = next((each.pose for each in path_of(packet, name) if each.step == self.move_steps), None)
        if end is None or command["position"] is None:
            return None
        shift_m = command["position"] - end.position_m
        turn_rad = turn_between(end.rotation, from_wxyz(command["orientation"]))
        is_near = length(shift_m) < _NEAR_MISS_M and length(turn_rad) < _NEAR_MISS_RAD
        if not is_near or command["position"][2] < self.arms[name].workspace.low_m[2] + _NEAR_MISS_M:
            return None
        edit = {"shift": rounded(shift_m), "turn": rounded(turn_rad)}
        return edit | {"gripper": command["gripper"], "steps": self.move_steps}

    # Teaching

    def lesson(self) -> Lesson:
        plan = self.plan()
        moves = {name: self._move(plan, name) for name in self.moving(plan)}
        changes = {
            name: move.target.vector - self.arms[name].commanded_pose.vector for name, move in moves.items()
        }
        actions = self.pose_actions(changes, {name: move.opening for name, move in moves.items()})
        return Lesson(actions, focus=plan.focus, action_space="pose")

    def disturbance(self, rng: np.random.Generator) -> np.ndarray | None:
        spreads = np.repeat([self.disturbance_m, self.disturbance_rad], 3)
        changes = {name: rng.normal(0, spreads) for name in self.arms}
        for change in changes.values():
            change[2] = abs(change[2])  # never down, into what is below
        return self.pose_actions(changes, {})

    def pose_actions(self, changes: Mapping[str, np.ndarray], openings: Mapping[str, float]) -> np.ndarray:
        """One move in the "pose" action space: each arm's position and rotation vector, then each opening.

        Each pose ramps from the last one commanded by its entry in `changes`. An arm with none is still.
        """
        shares, arms = ramp(self.move_steps), self.arms.items()
        poses = [arm.commanded_pose.vector + shares * changes.get(name, 0.0) for name, arm in arms]
        fingers = [openings.get(name, arm.commanded_opening) for name, arm in arms]
        return np.hstack([*poses, np.tile(fingers, (self.move_steps, 1))])


def path_of(packet: Packet, name: str) -> list[Waypoint]:
    """The path that a packet's proposal gives the hand of this name."""
    assert packet.proposal is not None
    return [Waypoint.from_row(row) for row in packet.proposal[name]]
