"""The episode as a state machine that does no I/O.

`need` says which input comes next. Each `give_...` method takes one, and returns the event to record.
`stepping.py` runs the motions, `commands.py` turns a call into a motion, and `aids.py` answers the aids.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np

from lib.core.errors import Refusal
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.policy import MEMORY, ChunkWithMemory, PolicySpec, checked_chunk, checked_memory
from lib.core.sequence import step_list
from lib.core.world import DONE, Motion, PolicyWorld
from lib.episode import aids, packets, pictures
from lib.episode.commands import motion_of
from lib.episode.gate import UNREVIEWED_STEPS
from lib.episode.own_aids import AidCall
from lib.episode.sandbox import Calculation
from lib.episode.senses import permitted_observation
from lib.episode.sequences import SequenceRun, accept_chunk, acceptance_answer, begin_acceptance
from lib.episode.setup import Setup
from lib.episode.stepping import Stepper
from lib.episode.tools import (
    MAX_FALSE_CLAIMS,
    MAX_REFUSALS,
    NEXT_CAMERAS,
)
from lib.record.events import (
    Acceptance,
    CalculationEvent,
    CallEvent,
    Computed,
    InputEvent,
    ProposalEvent,
    StartEvent,
    WorldEvent,
)
from lib.record.storage import decode, encode, fingerprint

GAVE_UP = "gave_up"


@dataclass(frozen=True)
class Propose:
    """A request for the policy to propose its next chunk of actions."""

    observation: Mapping[str, Any]
    instruction: str


class Episode(Stepper):
    """One attempt at a task: its world, and the rules for the operator's calls and the policy's proposals."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.briefing = None if setup.condition == "policy" else packets.brief(setup, self.world)
        self.rollout = 0  # changing this gives the policy different sensor noise

    def start(self) -> StartEvent:
        """Return the event that records the starting state and the operator's briefing."""
        event = StartEvent(fingerprint=fingerprint(self.world.save()), instruction=self.world.instruction)
        if self.briefing:
            event.rules, event.task = self.briefing.rules, self.briefing.task
        self._add_checkpoint(event)
        return event

    def need(self) -> Packet | Propose | Calculation | AidCall | None:
        """Return what the episode needs next: a proposal, an operator's call or a run of code.

        It is None once the episode has ended.
        """
        if self.progress.end:
            return None
        if self.setup.uses_policy and self.open.actions is None:
            noise = np.random.default_rng(
                [self.setup.seed, self.progress.step, self.rollout, self.setup.repeat]
            )
            instruction = self.world.amended(self.progress.instruction)
            observation = self._driven.sense(
                tuple(name for name in self._policy.inputs if name != MEMORY), noise
            )
            cameras = observation.keys() & self.setup.suite.cameras if self.setup.review else ()
            # These are copies, since a policy may write into its inputs.
            self.open.rendered = {(self.progress.step, name): observation[name].copy() for name in cameras}
            if MEMORY in self._policy.inputs:
                observation[MEMORY] = self._recalled()
            return Propose(observation, instruction)
        return aids.pending_run(self, self.packet()) if self.open.pending else self.packet()

    def code_in(self, call: Call) -> Calculation | None:
        """Return the code that the operator sent to compute its list of moves, or None if it sent none.

        The caller must run it, and pass the result to `give_call`.
        """
        if call.tool != "act" or not self.setup.sequences:
            return None
        try:
            arguments = self.parse(call.tool, _as_text(call), self.packet().allowed)
        except Refusal:
            return None
        if not arguments.get("code") or arguments["sequence"]:
            return None
        steps = next(filter(None, map(step_list, self.setup.tools)))
        return replace(aids.calculation(self, self.packet(), arguments["code"]), steps=steps)

    def give_proposal(self, chunk: object, asked: str | None = None) -> ProposalEvent:
        """Take the policy's chunk of actions, and either run it or hold it for the operator's review.

        A replay passes the review gate's recorded decision as `asked`, in case the gate has changed since.
        """
        if isinstance(chunk, ChunkWithMemory):
            owner = {"policy": [self._policy.name, self._policy.version]}
            self.progress.policy_memory, chunk = encode(checked_memory(chunk.memory)) | owner, chunk.chunk
        chunk = checked_chunk(chunk)
        event = ProposalEvent(chunk=encode(chunk), memory=self.progress.policy_memory)
        is_reviewed = self.setup.review and not self.progress.fallback
        # Converting a row may need IK, so skip the rows that will be neither shown nor run.
        rows = self._policy.run_steps + math.ceil(self._policy.rate_hz / self.setup.suite.control_hz)
        needed = chunk if is_reviewed else chunk[:rows]
        actions = self._driven.adapt(needed, self._policy)
        if is_reviewed:
            self.open.actions, self.open.paths = actions, self._driven.preview(actions)
            if self.progress.acceptance:
                self._accept_on(self.progress.acceptance, self._steps_alone, event)
                return event
            if not (self.setup.gate and self.setup.review):
                return event
            # It needs the proposal's true rows, but of the observation only what the operator gets.
            packet = replace(self.unablated(self.packet()), observation=self.packet().observation)
            event.asked = self.setup.gate.judge(packet, self.progress, self.setup.review, asked)
            if event.asked:
                self.open.packet = None  # the next one says why the operator is asked
                return event
        steps = self._steps_alone
        if is_reviewed:
            steps = min(steps, UNREVIEWED_STEPS)
        self.progress.unreviewed_steps += min(steps, len(actions))
        self._run(self._driven.follow(actions[:steps]), "policy", event)
        return event

    def give_call(self, call: Call, wait_s: float = 0.0, computed: Computed | None = None) -> CallEvent:
        """Run the operator's call, or refuse it. The operator took `wait_s` seconds to answer."""
        packet = self.packet()
        text = _as_text(call)
        event = CallEvent(
            decision=packet.decision,
            turn=packet.turn,
            saw=_seen(packet),
            tool=call.tool,
            arguments=text,
            wait_s=wait_s,
            computed=computed,
        )
        if computed:
            aids.keep(self, computed)
        if self.setup.token_limit:
            event.tokens = self.open.tokens = call.tokens
        latency = self.setup.latency
        self.open.owed_s += wait_s if latency == "measured" else latency or 0.0
        self.open.turn += 1
        self.open.packet = self.open.look = None
        refusal: Literal["malformed", "refused"] = "malformed"
        try:
            arguments = self.parse(call.tool, text, packet.allowed)
            refusal = "refused"
            self._perform(call.tool, arguments, event)
        except Refusal as cause:
            self._refuse(refusal, cause)
            event.refusal = refusal
            if computed and computed.output and not computed.failed:
                self.progress.result += f"\nPrinted: {computed.output}"
        event.result = self.progress.result
        return event

    def give_calculation(self, event: CalculationEvent) -> CalculationEvent:
        """Take the result of the code that the operator asked to have run."""
        self.progress.result = event.output
        self.open.pending = self.open.packet = None
        aids.keep(self, event)
        return event

    def replay(self, event: InputEvent) -> InputEvent:
        """Apply a recorded event's input again, and return the event that it produces now."""
        if isinstance(event, ProposalEvent):
            self.progress.policy_memory = event.memory
            return self.give_proposal(decode(event.chunk), event.asked)
        if isinstance(event, CallEvent):
            self.open.recorded_frames = event.progress.frames if event.progress else None
            call = Call(event.tool, event.arguments, tokens=event.tokens)
            return self.give_call(call, event.wait_s, event.computed)
        return self.give_calculation(event)

    def ending(self) -> dict[str, Any]:
        """Return the table columns that describe how the episode ended."""
        outcome, review = self.world.outcome(), self.setup.review
        return {
            "end": self.progress.end,
            "success": bool(outcome.success),
            "score": float(outcome.score),
            **({"fallback": self.progress.fallback} if review and review.falls_back else {}),
            **outcome.measures,
            **self.world.final_measures(),
        }

    def packet(self) -> Packet:
        """Return the packet that the operator must answer next."""
        if self.open.packet is None:
            assert self.briefing, "the policy alone has no packets"
            self.open.packet = packets.assemble(
                self.setup, self.senses, self.briefing, self.progress, self.open
            )
        return self.open.packet

    def unablated(self, packet: Packet) -> Packet:
        """Return the current packet with its withheld numbers put back, for a script that sees the truth."""
        if not self.setup.ablations.withhold:
            return packet
        return replace(
            packet,
            observation=permitted_observation(self.setup.suite, self.world),
            proposal=packets.proposal_rows(self.open.paths) or None,
            last_source=self.progress.last_source,
            result=self.progress.result,
        )

    def parse(self, tool: str, text: str, allowed: tuple[str, ...]) -> dict[str, Any]:
        """Return a call's validated arguments. Raise Refusal if they are invalid or it is not allowed."""
        if tool not in allowed:
            raise Refusal(f"answer with exactly one call of {', '.join(allowed)}")
        return next(each for each in self.setup.tools if each.name == tool).read(text)

    def motion(self, tool: str, arguments: Mapping[str, Any], computed: Computed | None = None) -> Motion:
        """Return the motion that a call asks for, without running it. Raise Refusal if it is not allowed."""
        return motion_of(self, tool, arguments, computed)

    @property
    def _driven(self) -> PolicyWorld:
        return cast(PolicyWorld, self.world)

    @property
    def _policy(self) -> PolicySpec:
        return cast(PolicySpec, self.setup.policy)

    @property
    def _steps_alone(self) -> int:
        """Return how many control steps of each chunk are run when the policy acts without an operator."""
        return max(1, round(self._policy.run_steps * self.setup.suite.control_hz / self._policy.rate_hz))

    def _recalled(self) -> np.ndarray:
        """Return what the policy last asked to remember. A fork may have changed the policy."""
        memory = self.progress.policy_memory
        is_own = memory and memory["policy"] == [self._policy.name, self._policy.version]
        return decode(memory) if memory and is_own else np.zeros(0, np.float32)

    def _accept_on(self, acceptance: Acceptance, most_steps: int, event: WorldEvent) -> None:
        """Run the first steps of the current proposal, for an `accept` that lasts until a gripper changes."""
        actions, hz = cast(np.ndarray, self.open.actions), self.setup.suite.control_hz
        steps, acceptance = accept_chunk(acceptance, self.open.paths, min(most_steps, len(actions)), hz)
        self.progress.acceptance = acceptance if acceptance.steps_left else None
        self._move(self._driven.follow(actions[:steps]), "policy", event)
        feedback = self.progress.result.removeprefix(DONE)
        self.progress.result = f"{acceptance_answer(acceptance)} {feedback}".strip()
        self._close_decision(event)

    def _run_sequence(self, run: SequenceRun, camera: str | None, event: CallEvent) -> None:
        progress, first_step, frames = self.progress, self.progress.step, self.open.recorded_frames
        sheet = pictures.FrameSheet(self.senses, camera or "", self.setup.suite.control_hz)
        self._move(sheet.watch(run) if camera and frames is None else run, "operator", event)
        progress.result, progress.frames = run.answer(), frames or sheet.as_base64(first_step)
        if progress.frames:
            progress.result += f" An extra image shows {camera} along the way, at half size."
        if event.computed and event.computed.output:
            progress.result += f"\nPrinted: {event.computed.output}"
        self._close_decision(event)

    def _perform(self, tool: str, arguments: Mapping[str, Any], event: CallEvent) -> None:
        if tool in self.setup.view.aids:
            aids.use(self, tool, arguments)
        elif tool == "finish" and not self.setup.suite.finish:
            event.false_claim = not self._judge_claim()
        elif tool == "give_up":
            # The environment judges the task, so one that is complete counts whatever the operator believes.
            self.progress.end = "success" if self.world.outcome().success else GAVE_UP
            self.progress.result = "You gave up."
        elif tool == "rewrite":
            self.progress.next_cameras = None
            self.progress.instruction = arguments["instruction"] or self.world.instruction
            self.progress.decision += 1
            self.progress.result, self.progress.frames = "The policy has its new instruction.", ""
            event.moved = self._wait()
            self._close_decision(event)
        else:
            motion = self.motion(tool, arguments, event.computed)
            self.progress.decision += 1
            self.progress.next_cameras = arguments.get(NEXT_CAMERAS)
            event.takeover_kind = arguments.get("takeover_kind")
            if isinstance(motion, SequenceRun):
                self._run_sequence(motion, arguments.get("frames"), event)
            elif tool == "accept" and arguments["steps"] is None:
                assert self.setup.review
                begun = begin_acceptance(self.open.paths, self.world.observe(), self.setup.suite.control_hz)
                self._accept_on(begun, self.setup.review.max_accept_steps, event)
            else:
                self._run(motion, "policy" if tool == "accept" else "operator", event)

    def _judge_claim(self) -> bool:
        """Check the operator's claim that the task is complete, and return whether it is true."""
        if self.world.outcome().success:
            self.progress.end, self.progress.result = "success", "Complete."
            return True
        self.progress.false_claims += 1
        self.progress.result = (
            f"Not complete (false claim {self.progress.false_claims} of {MAX_FALSE_CLAIMS})."
        )
        if steps_left := self.world.outcome().hold_steps_left:
            self.progress.result += f" The hold is under way: keep still for {steps_left} more steps."
        if self.progress.false_claims == MAX_FALSE_CLAIMS:
            self.progress.end = "false_claims"
        return False

    def _refuse(self, kind: str, cause: Refusal) -> None:
        self.open.refusals.append(kind)
        self.progress.result = f"Refused: {cause}"
        if len(self.open.refusals) == MAX_REFUSALS:
            mostly_malformed = 2 * self.open.refusals.count("malformed") > MAX_REFUSALS
            self.progress.end = "malformed" if mostly_malformed else "refusals"


def _as_text(call: Call) -> str:
    """A call's arguments as JSON text, so that it is judged the same when it is replayed from the record."""
    if isinstance(call.arguments, str):
        return call.arguments
    return json.dumps(call.arguments, separators=(",", ":"), default=lambda array: array.tolist())


def _seen(packet: Packet) -> dict[str, Any]:
    names = (
        "status",
        "observation",
        "cameras",
        "proposal",
        "proposal_also",
        "policy_instruction",
        "shown_once",
    )
    return {name: value for name in names if (value := getattr(packet, name))}
