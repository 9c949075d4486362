"""The base class of scripted experts, which command a robot, review a policy and give demonstrations."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import NO_CHANGE, takes_sequences
from lib.core.world import World


class Lesson(NamedTuple):
    """The next actions of a demonstration, with the labels that training uses."""

    actions: np.ndarray  # to run next, a row a control step
    exemplary: bool = True  # false for a random disturbance, which is run but not trained on
    subgoal: str | tuple[str, ...] = ""  # wordings of this step, which training may use as the instruction
    focus: tuple[int | None, ...] = ()  # the indices of the sensed objects that this step is about
    action_space: str = ""  # that of `actions`, if it is not the suite's first
    search: Callable[[], "Lesson"] | None = None  # what to do if the first of `focus` has not been in view


type Teacher = Callable[[Any, np.random.Generator], Lesson]  # takes the world


@dataclass(frozen=True)
class Verdict[Plan]:
    """The result of reviewing a policy's proposal against the expert's own plan."""

    plan: Plan
    steps: int  # how many of the proposal's first steps are good; with 0 the expert takes over
    fault: str  # what is wrong with the rest, such as "The proposal passes too low."
    purpose: str  # what the good steps achieve; it completes "The proposal goes on to ..."
    failure: str | None  # what the motion already run did wrong: "" if nothing, None if unknown

    def acceptance(self, until_change: bool = False) -> Call:
        """Return the `accept` call that runs the proposal's acceptable steps.

        With `until_change`, it runs the policy until a gripper opens or closes.
        """
        finding = f"The proposal goes on to {self.purpose}."
        return Call(
            "accept", self._assessment("aligned", finding) | {"steps": None if until_change else self.steps}
        )

    def objection(self, remedy: str) -> dict[str, Any]:
        """Return the arguments that explain why a proposal is rejected, which the Hybrid condition requires.

        `remedy` says what is done instead.
        """
        return self._assessment("misaligned", f"{self.fault} {remedy}".strip())

    def _assessment(self, intent: str, finding: str) -> dict[str, Any]:
        execution = "uncertain" if self.failure is None else "failed" if self.failure else "ok"
        return {"execution": execution, "intent": intent, "reason": f"{self.failure or ''} {finding}".strip()}


class Expert[Truth, Plan](ABC):
    """A scripted expert, which decides what a robot should do now from the simulator's hidden state alone.

    A new expert is made for every decision. It remembers nothing, so it can take over from any state.
    A subclass fills in the abstract methods, and gets `reference` and `teach` from them.
    """

    disturbed_share: ClassVar[float]  # of a demonstration's lessons

    def __init__(self, truth: Truth) -> None:
        self.truth = truth

    @classmethod
    def reference(cls, truth: Truth, packet: Packet) -> Call:
        """Act as an operator: command the robot in Direct, and accept or correct a proposal in Hybrid."""
        expert = cls(truth)
        if takes_sequences(packet) and (call := expert.answer_in_sequences(packet)):
            return call
        if packet.proposal is None:
            return Call("act", expert.command(expert.plan(), packet))
        verdict = expert.review(packet)
        return verdict.acceptance() if verdict.steps else expert.take_over(verdict, packet)

    @classmethod
    def teach(cls, world: World, rng: np.random.Generator) -> Lesson:
        """Return the next actions of a demonstration.

        They are sometimes a random disturbance, so that the demonstration shows how to recover.
        """
        expert = cls(world.truth())
        lesson = expert.lesson()
        if rng.random() < cls.disturbed_share and (actions := expert.disturbance(rng)) is not None:
            return lesson._replace(actions=actions, exemplary=False)
        return lesson

    def answer_in_sequences(self, packet: Packet) -> Call | None:
        """Return the next call under `moves="sequence"`, or None if this expert has only single commands.

        In Hybrid a good proposal is accepted, unless the policy has just failed.
        """
        verdict = self.review(packet) if packet.proposal else None
        if not (arguments := self.sequence(verdict.plan if verdict else self.plan(), packet)):
            return None
        if verdict is None:
            return Call("act", arguments)
        if NO_CHANGE in packet.result:
            verdict = replace(verdict, failure="The policy neither grasped nor released anything.")
        if verdict.steps and not verdict.failure:
            return verdict.acceptance(until_change=self.may_look_away())
        verdict = replace(verdict, fault="") if verdict.steps else verdict
        return Call("act", arguments | verdict.objection(arguments["reason"]))

    def may_look_away(self) -> bool:
        """Whether a policy that starts well may run until a gripper changes, beyond the reviewed steps."""
        return True

    def sequence(self, plan: Plan, packet: Packet) -> dict[str, Any] | None:
        """The arguments of the `act` that follows a plan as a sequence, or None to send single commands."""
        return None

    @abstractmethod
    def plan(self) -> Plan:
        """What the robot should do next."""

    @abstractmethod
    def command(self, plan: Plan, packet: Packet) -> dict[str, Any]:
        """The arguments of the `act` call that follows a plan, with its "reason"."""

    @abstractmethod
    def review(self, packet: Packet) -> Verdict[Plan]:
        """Return how many steps of the policy's proposal are acceptable, and what is wrong after them."""

    def take_over(self, verdict: Verdict[Plan], packet: Packet) -> Call:
        """Return the call that overrides a policy's proposal when none of its steps is acceptable."""
        command = self.command(verdict.plan, packet)
        return Call("act", command | verdict.objection(command["reason"]))

    @abstractmethod
    def lesson(self) -> Lesson:
        """The next actions of a demonstration."""

    @abstractmethod
    def disturbance(self, rng: np.random.Generator) -> np.ndarray | None:
        """Random actions for the expert to recover from, or None if it should not be disturbed now."""
