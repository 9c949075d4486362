"""Run motions in an episode's world: count the steps, enforce the limits and take the checkpoints."""

import math
from collections.abc import Callable
from copy import copy

from lib.core.world import Motion
from lib.episode.packets import OpenDecision
from lib.episode.senses import Senses
from lib.episode.setup import Setup
from lib.record.events import EncodedArray, Progress, WorldEvent
from lib.record.storage import decode, encode


class Stepper:
    """An episode's world and counters, and the code that advances them. `Episode` adds the rules of play."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.world = setup.suite.make_world(setup.task, setup.seed)
        self.senses = Senses(setup.view, self.world)
        self.progress = Progress(self.world.instruction)
        self.open = OpenDecision()
        self.on_step: Callable[[str], None] | None = None  # called after each step with who supplied it

    @property
    def arrays(self) -> dict[str, EncodedArray]:
        """The arrays that the operator's code has saved and that it may use now, by name."""
        return self.progress.arrays | self.open.arrays

    def restore(self, event: WorldEvent) -> None:
        """Restore the world and the episode's progress from the checkpoint in an event."""
        assert event.state is not None
        assert event.progress
        self.world.restore({name: decode(array) for name, array in event.state.items()})
        self.progress = copy(event.progress)
        self._next_decision()

    def _wait(self) -> dict[str, int]:
        """Simulate the time that the operator spent deciding. It does not count against the horizon."""
        owed_steps = round(self.open.owed_s * self.setup.suite.control_hz)
        return (
            {"waiting": self._advance(self.world.hold(owed_steps), "waiting", owed_steps)}
            if owed_steps
            else {}
        )

    def _run(self, motion: Motion, source: str, event: WorldEvent) -> None:
        self._move(motion, source, event)
        self._close_decision(event)

    def _move(self, motion: Motion, source: str, event: WorldEvent) -> None:
        event.moved = moved = self._wait()
        steps_left = self.setup.task.horizon_steps - self.progress.step
        moved[source] = 0 if self.progress.end else self._advance(motion, source, steps_left)
        self.progress.step += moved[source]
        self.progress.last_source, self.progress.result = source, self.senses.feedback()
        self.progress.frames = ""

    def _advance(self, motion: Motion, source: str, most_steps: int) -> int:
        steps = 0
        for _ in motion:
            steps += 1
            if self.on_step:
                self.on_step(source)
            self.progress.still_steps = self.progress.still_steps + 1 if self.world.is_still() else 0
            self.progress.end = self.world.outcome().end
            if self.progress.end or steps == most_steps:
                break
        return steps

    def _close_decision(self, event: WorldEvent) -> None:
        progress = self.progress
        progress.tokens = max(progress.tokens, self.open.tokens)  # a person who takes over reports none
        if not progress.end and progress.step >= self.setup.task.horizon_steps:
            progress.end = "out_of_steps"
        has_operator = self.setup.condition != "policy"
        if not (progress.end or progress.acceptance) and has_operator and (budget := self._spent_budget()):
            if self.setup.review and self.setup.review.falls_back:
                progress.fallback = budget
            else:
                progress.end = f"out_of_{budget}"
        if progress.still_steps > 1 and not progress.end and self.setup.view.has("proprioception"):
            progress.result += (
                f" The robot has held still for {progress.still_steps} steps. A finished task ends by "
                f"itself once its objects have been still for {self.world.hold_steps}."
            )
        if not self.setup.view.has("history"):
            progress.names, progress.arrays = {}, {}
        self._next_decision()
        self._add_checkpoint(event)

    def _spent_budget(self) -> str:
        if self.progress.decision >= self.setup.max_decisions:
            return "decisions"
        return "tokens" if self.progress.tokens >= (self.setup.token_limit or math.inf) else ""

    def _next_decision(self) -> None:
        self.open.is_over = True
        self.open = OpenDecision()

    def _add_checkpoint(self, event: WorldEvent) -> None:
        event.progress = copy(self.progress)
        event.state = {name: encode(array) for name, array in self.world.save().items()}
