"""Validate and run the list of steps in an `act` call under `moves="sequence"`, and report how far it got.

`lib.core.sequence` gives the contract with a suite.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lib.core.errors import Refusal
from lib.core.sequence import NO_CHANGE, REPEAT, WAIT, Step, StepMotion, Stopped
from lib.core.world import DONE, Motion, Path, World
from lib.episode.arrays import look_up
from lib.episode.senses import Senses
from lib.episode.setup import Setup
from lib.episode.tools import MAX_ACCEPT_S, tables
from lib.record.events import Acceptance, Computed, EncodedArray

MAX_RUN_STEPS = 2000  # of a sequence, with its repeats written out

_MAX_REMARKS = 4
# An accepted policy runs on this long after a gripper changes, so that the result of the change can be seen.
_AFTER_CLOSING_S, _AFTER_OPENING_S = 0.4, 1.2


@dataclass(frozen=True)
class _Entry:
    """One step of a sequence, with the label that names it in messages to the operator."""

    step: Step
    label: str


class SequenceRun:
    """Validates an operator's list of steps, and runs it when iterated over, one control step at a time."""

    def __init__(
        self,
        setup: Setup,
        world: World,
        listed: Sequence[Mapping[str, Any]],
        arrays: Mapping[str, EncodedArray],
    ) -> None:
        """Validate the `listed` steps without moving the robot, and raise Refusal if one is impossible."""
        self._setup, self._world = setup, world
        self._entries = _written_out(setup, listed, arrays)
        self._remarks: list[str] = []
        self._stop = ""
        expected = None
        for entry in self._entries:
            if entry.step.kind != WAIT.name:
                try:
                    expected = world.check_step(setup.interface.name, entry.step, expected)
                except Refusal as cause:
                    raise Refusal(f"in {entry.label}, {setup.view.refusal(cause)}") from None
        self._motion = self._run()

    def __iter__(self) -> Motion:
        return self

    def __next__(self) -> None:
        next(self._motion)

    def answer(self) -> str:
        """Say how far the sequence got, and why it stopped if it stopped early."""
        feedback = Senses(self._setup.view, self._world).feedback()
        parts = [self._stop, *self._remarks[-_MAX_REMARKS:], "" if feedback == DONE else feedback]
        return " ".join(filter(None, parts if self._stop else [DONE, *parts]))

    def _run(self) -> Motion:
        following = [*(entry.step for entry in self._entries[1:]), None]
        is_told = self._setup.view.has("proprioception")  # what the robot sensed on the way
        for entry, after in zip(self._entries, following, strict=True):
            self._stop = f"The episode ended in {entry.label}."  # this stands if the motion is abandoned
            try:
                remark = yield from self._motion_of(entry.step, after)
            except (Stopped, Refusal) as cause:  # a step that depends on earlier ones may be refused only now
                self._stop = f"Stopped in {entry.label}{f': {cause}' * is_told}."
                self._stop += " The rest did not run." * bool(after)
                return
            if remark and is_told:
                self._remarks.append(f"In {entry.label}, {remark}.")
        self._stop = ""

    def _motion_of(self, step: Step, following: Step | None) -> StepMotion:
        if step.kind == WAIT.name:
            return self._world.pause(max(1, round(step.arguments["seconds"] * self._setup.suite.control_hz)))
        return self._world.run_step(self._setup.interface.name, step, following)


def listed_steps(arguments: Mapping[str, Any], computed: Computed | None) -> list[dict[str, Any]]:
    """Return the steps of an `act`, whether they were typed or computed, or raise Refusal."""
    if bool(arguments["sequence"]) == bool(arguments.get("code")):
        raise Refusal("give either sequence or code, and leave the other null")
    if arguments["sequence"]:
        return list(arguments["sequence"])
    assert computed, "the code in an act is run before the call is given: see Episode.code_in"
    if computed.failed:
        raise Refusal(f"the code failed, so no step ran.\n{computed.output}")
    if not computed.steps:
        raise Refusal("the code called no step; use calculate to compute without moving")
    return computed.steps


def _written_out(
    setup: Setup, listed: Sequence[Mapping[str, Any]], arrays: Mapping[str, EncodedArray]
) -> list[_Entry]:
    """Return the steps in the order in which they run, with saved arrays looked up and repeats expanded."""
    assert setup.sequences
    kinds = {kind.name: kind for kind in setup.sequences.all_kinds}
    entries: list[_Entry] = []
    cycle: list[_Entry] = []  # the steps since the last repeat
    for number, step in enumerate(listed, 1):
        kind, label = kinds[step["do"]], f"step {number} of {len(listed)} ({step['do']})"
        arguments = {each.name: step[each.name] for each in kind.fields}
        if kind is not REPEAT:
            arguments |= {each.name: look_up(each, step[each.name], arrays) for each in tables(kind)}
            cycle.append(_Entry(Step(kind.name, arguments), label))
            entries.append(cycle[-1])
            continue
        if step["last"] > len(cycle):
            raise Refusal(f"in {label}, last is {step['last']}, but only {len(cycle)} steps can be repeated")
        for turn in range(1, step["times"] + 1):
            entries += [
                _Entry(each.step, f"repeat {turn} of {each.label}") for each in cycle[-step["last"] :]
            ]
        cycle = []
    if len(entries) > MAX_RUN_STEPS:
        raise Refusal(f"with its repeats the sequence has {len(entries)} steps; the limit is {MAX_RUN_STEPS}")
    return entries


def begin_acceptance(paths: Mapping[str, Path], observation: Mapping[str, Any], hz: float) -> Acceptance:
    """Return the starting state of an `accept` call that runs the policy until a gripper opens or closes.

    It records which grippers are closed now.
    """
    closed = {}
    for name, path in paths.items():
        commanded = observation.get(f"{name}_commanded_gripper", observation.get("commanded_gripper"))
        closed[name] = bool((path.gripper[0] if commanded is None else commanded) < 0.5)
    return Acceptance(closed, steps_left=round(MAX_ACCEPT_S * hz))


def accept_chunk(
    acceptance: Acceptance, paths: Mapping[str, Path], most_steps: int, hz: float
) -> tuple[int, Acceptance]:
    """Return how many steps of a proposal to run, for an `accept` that lasts until a gripper changes.

    They are at most `most_steps`. The second result is the state of the `accept` after them.
    """
    steps_left, change = acceptance.steps_left, acceptance.change
    for row in range(0 if change else min(most_steps, steps_left)):
        if name := next((n for n, p in paths.items() if (p.gripper[row] < 0.5) != acceptance.closed[n]), ""):
            gripper = "the gripper" if len(paths) == 1 else f"the {name} gripper"
            change = f"{gripper} {'opened' if acceptance.closed[name] else 'closed'}"
            steps_left = row + math.ceil(
                (_AFTER_OPENING_S if acceptance.closed[name] else _AFTER_CLOSING_S) * hz
            )
            break
    steps = min(most_steps, steps_left)
    return steps, Acceptance(acceptance.closed, steps_left - steps, acceptance.steps_run + steps, change)


def acceptance_answer(acceptance: Acceptance) -> str:
    """Return the message that tells the operator how long the policy ran, and whether a gripper changed."""
    ending = f"until {acceptance.change}" if acceptance.change else f"and {NO_CHANGE}"
    return f"The policy ran {acceptance.steps_run} steps, {ending}."
