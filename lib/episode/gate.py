"""The review gate, which decides which of a policy's proposals the operator is asked to review.

It reads only packets, so it knows nothing that the operator could not see.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.core.packet import Packet
from lib.core.suite import Review, Suite
from lib.record.events import Progress

type Rows = Sequence[Sequence[float]]

# These values were tuned on seeds 100-149 of single_arm.
UNREVIEWED_STEPS = 5  # few, because proposals cost nothing and frequent ones leave less to correct
SWITCH_STEPS = 12
STALL_M, STALL_STEPS = 0.01, 25
PLAN_CHANGE_M = 0.12
EMPTY_OPENING = 0.05


@dataclass(frozen=True)
class GateMemory:
    """What the gate remembers about the previous proposal."""

    step: int
    proposal: Mapping[str, Rows]
    count: int  # how many proposals the gate has judged


@dataclass(frozen=True)
class Gate:
    """Decides which of a policy's proposals the operator reviews.

    It asks at gripper changes, stalls and changes of plan, or else at a fixed `interval`.
    """

    interval: float | None = None  # review every this many proposals; it may be fractional

    def __str__(self) -> str:
        return f"every {self.interval:g}" if self.interval else "events"

    def judge(self, packet: Packet, progress: Progress, review: Review, recorded: str | None) -> str:
        """Return why the operator must review this proposal, or "", and note that in `progress`.

        A replay passes the reason that was `recorded`, in case the gate has changed since.
        """
        before = GateMemory(**progress.gate) if progress.gate else None
        asked = self.reason(packet, before, review.max_accept_steps) if recorded is None else recorded
        count = before.count + 1 if before else 1
        progress.gate = vars(GateMemory(progress.step, packet.proposal or {}, count))
        if asked:
            ran = f" The policy ran {steps} steps unreviewed." if (steps := progress.unreviewed_steps) else ""
            progress.result = f"{progress.result}{ran} You are asked because {asked}.".strip()
            progress.unreviewed_steps = 0
        return asked

    def reason(self, packet: Packet, before: GateMemory | None, prefix_steps: int) -> str:
        """Return why the operator should review this proposal, or "" to run it unreviewed."""
        if packet.shown_once:
            return "something is shown only once"
        has_rewritten = before and before.step == packet.status["step"]  # only a rewrite runs no step
        if packet.last_source == "operator" or has_rewritten:  # a correction takes several segments
            return "you have not handed back yet"
        if self.interval:
            count = before.count if before else 0
            is_due = math.floor((count + 1) / self.interval) > math.floor(count / self.interval)
            return "a review is due" if is_due else ""
        return _event(packet, before, prefix_steps)


def _event(packet: Packet, before: GateMemory | None, prefix_steps: int) -> str:
    """Return the event in a proposal that calls for a review, or "" if there is none."""
    proposal, seen = packet.proposal or {}, packet.observation
    for name, rows in proposal.items():
        # With several end effectors, each one's fields carry its name.
        opening, commanded = (
            seen.get(f"{name}_{each}", seen.get(each)) for each in ("gripper", "commanded_gripper")
        )
        is_closed = (rows[0][8] if commanded is None else commanded) < 0.5
        if any((row[8] < 0.5) != is_closed for row in rows if row[0] <= SWITCH_STEPS):
            return f"the gripper is about to {'open' if is_closed else 'close'}"
        if opening is not None and opening < EMPTY_OPENING:
            return "the gripper has closed on nothing"
        if before:
            promised = _at(before.proposal[name], prefix_steps + packet.status["step"] - before.step)
            if np.linalg.norm(_at(rows, prefix_steps) - promised) > PLAN_CHANGE_M:
                return "the policy has changed its mind"
    is_stalled = all(
        np.linalg.norm(_at(rows, STALL_STEPS) - _at(rows, 1)) < STALL_M for rows in proposal.values()
    )
    return "the policy has stalled" if is_stalled else ""


def _at(rows: Rows, step: int) -> np.ndarray:
    """Interpolate the end effector's position, in metres, at one step of a proposal."""
    table = np.array(rows)
    return np.array([np.interp(step, table[:, 0], table[:, axis]) for axis in (1, 2, 3)])


def read_gate(gate: object, suite: Suite) -> Gate | None:
    """Parse the `gate` keyword, such as "events" or "every 3". Return None if there is no gate."""
    text = "false" if typed.is_blank(gate) else str(gate).strip().casefold()
    if interval := re.fullmatch(r"(?:every)?[\s:_]*([-\d.,]+)", text):
        chosen = Gate(typed.number("the gate's interval", interval[1], 1))
    elif choose("gate", text, ("events", "every 3", "true", "false", "on", "off")) in ("false", "off"):
        return None
    else:
        chosen = Gate()
    if not suite.review:
        raise UsageError(f"{suite.name} has no proposals to review, so it takes no gate.")
    return chosen
