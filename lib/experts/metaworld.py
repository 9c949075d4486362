"""The expert for `metaworld`: Meta-World's own scripted policies, answering through a model's tools."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from lib.core.packet import Packet
from lib.experts.expert import Expert, Lesson, Verdict
from lib.suites.metaworld.world import MetaWorld

# Chosen on seeds 100-104.
_MIN_STEPS, _MAX_STEPS = 3, 6  # of one command
_MAX_ACTION_CHANGE = 0.3  # within one command; an action runs from -1 to 1
_DECIMALS = 4  # whole millimetres would lose the scripts' slow final approach

# Chosen on seeds 100-101.
_REVIEWED_STEPS = 5
_MAX_MISS_M = 0.003  # a proposal may end this far from the script, plus a quarter of the script's own move
_MAX_EXTRA_GRIP, _WIDE_OPEN, _CLOSING_A_STEP = 0.1, 0.9, 0.005  # of the gripper's range

_DISTURBANCE_STEPS = 4

# The scripts are proportional controllers that rely on being clipped, and warn whenever they are.
warnings.filterwarnings("ignore", "Constant.s. may be too high", module="metaworld")


class Plan(NamedTuple):
    """A Meta-World action, and the number of control steps to repeat it for."""

    action: np.ndarray
    steps: int


def expert_action(world: MetaWorld, observation: np.ndarray) -> np.ndarray:
    """The action that Meta-World's script for this task gives for an observation."""
    script: Any = ENV_POLICY_MAP[world.task.env_id]
    return script().get_action(observation.copy())  # some scripts write to their argument


class MetaWorldExpert(Expert[MetaWorld, Plan]):
    disturbed_share = 0.02

    def plan(self) -> Plan:
        """Return the mean action of Meta-World's scripted policy over the next few steps, and their number.

        A script decides at every step, but a command lasts several. So the script is asked what it would do
        if everything kept its present velocity, for as long as its answer stays about the same.
        """
        predicted = self.truth.observation.copy()
        frame, last_frame = predicted[:18], predicted[18:36]
        change = frame - last_frame
        actions: list[list[float]] = []
        for step in range(_MAX_STEPS):
            action = [min(1.0, max(-1.0, value)) for value in expert_action(self.truth, predicted).tolist()]
            if step >= _MIN_STEPS and _differ(action, actions[0]):
                break
            actions.append(action)
            frame += change
        *move, _ = (sum(values) / len(actions) for values in zip(*actions, strict=True))
        return Plan(np.array([*move, actions[0][3]]), len(actions))

    def command(self, plan: Plan, packet: Packet) -> dict[str, Any]:
        *position_m, gripper = self.truth.hand.to_target(*plan).round(_DECIMALS).tolist()
        return {
            "reason": "As the expert would.",
            "position": position_m,
            "gripper": gripper,
            "steps": plan.steps,
        }

    def review(self, packet: Packet) -> Verdict[Plan]:
        assert packet.proposal is not None
        plan, hand, rows = self.plan(), self.truth.hand, packet.proposal["arm"]
        reviewed = [row for row in rows if row[0] <= _REVIEWED_STEPS]
        *wanted_m, gripper = hand.to_target(plan.action, int(reviewed[-1][0]))
        allowed_m = _MAX_MISS_M + math.dist(wanted_m, hand.commanded_position_m) / 4
        fault = ""
        if any((row[8] < 0.5) != (gripper < 0.5) for row in reviewed):
            fault = f"The proposal {'opens' if gripper < 0.5 else 'closes'} the fingers."
        elif self._is_about_to_grip(gripper) and min(row[8] for row in reviewed) < gripper - _MAX_EXTRA_GRIP:
            fault = "The proposal closes the fingers too fast, before they are around the object."
        elif math.dist(reviewed[-1][1:4], wanted_m) > allowed_m:
            fault = "The proposal leaves the expert's course."
        steps = 0 if fault else min(_REVIEWED_STEPS, int(rows[-1][0]))
        return Verdict(plan, steps, fault, "do what the expert would", failure=None)

    def _is_about_to_grip(self, gripper: float) -> bool:
        """Whether the script is closing the fingers, and they have not yet met anything.

        Some scripts close slowly while the hand still descends, and never open again after a miss.
        """
        hand, observation = self.truth.hand, self.truth.observation
        opening, before = hand.opening(observation), hand.opening(observation[18:])
        return gripper < 0.5 and (opening > _WIDE_OPEN or before - opening > _CLOSING_A_STEP)

    def lesson(self) -> Lesson:
        return Lesson(self.truth.hand.to_target(expert_action(self.truth, self.truth.observation))[None])

    def disturbance(self, rng: np.random.Generator) -> np.ndarray:
        action = expert_action(self.truth, self.truth.observation)
        action[:3] = rng.uniform(-1, 1, 3)
        return np.array([self.truth.hand.to_target(action, step + 1) for step in range(_DISTURBANCE_STEPS)])


def _differ(action: list[float], other: list[float]) -> bool:
    """Whether two actions differ in the gripper at all, or much in any other component."""
    gaps = [abs(ours - theirs) for ours, theirs in zip(action, other, strict=True)]
    return gaps[3] > 0 or max(gaps) > _MAX_ACTION_CHANGE


reference, teach = MetaWorldExpert.reference, MetaWorldExpert.teach
