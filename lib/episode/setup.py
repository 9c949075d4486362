"""The settings of one episode, which are fixed before it starts."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from string import Template
from typing import Literal

from lib.core import typed
from lib.core.errors import UsageError
from lib.core.fields import Table
from lib.core.interface import Interface
from lib.core.policy import PolicySpec
from lib.core.sequence import Sequences
from lib.core.suite import Review, Suite, Task
from lib.episode.ablations import Ablations
from lib.episode.gate import Gate
from lib.episode.tools import MAX_AIDS, MAX_REFUSALS, declare_tools, longest_steps, tables
from lib.episode.view import View


def shipped_prompt(name: str) -> str:
    """Return the text of the file lib/prompts/<name>.md."""
    return files("lib").joinpath("prompts", f"{name}.md").read_text(encoding="utf-8").strip()


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The settings of one episode: its suite, task, seed, condition, prompt and limits."""

    suite: Suite
    task: Task
    seed: int
    condition: str
    repeat: int = 0  # every repeat of a case has the same start, and its own noise for the policy
    stores_scene: bool = False  # so that it can be viewed without the user's code
    interface_name: str | None = None
    moves: str = "single"
    policy: PolicySpec | None = None
    prompt: str | None = None  # the text of a prompt file
    guidance: str = ""  # Skill and Memory, as the operator is told them
    decision_limit: int | None = None
    token_limit: int | None = None
    gate: Gate | None = None
    latency: float | Literal["measured"] | None = None  # seconds simulated for each answer
    ablations: Ablations = field(default_factory=Ablations)

    @cached_property
    def view(self) -> View:
        """The cameras, fields and aids that the operator gets."""
        return View(self.suite, self.ablations)

    @property
    def lists_calibration(self) -> bool:
        """Whether calibration is in the operator's text. With sequences, only its code reads it."""
        return not (self.sequences and self.view.has("calculate"))

    @property
    def review(self) -> Review | None:
        """The suite's rules for reviewing proposals, or None if this episode has no reviews."""
        return self.suite.review if self.condition == "hybrid" else None

    @property
    def uses_policy(self) -> bool:
        """Whether a learned policy acts in this episode."""
        return self.condition == "policy" or self.review is not None

    @cached_property
    def interface(self) -> Interface:
        """The interface through which the operator commands the robot."""
        offered = self.suite.interfaces[self.condition]
        return next((each for each in offered if each.name == self.interface_name), offered[0])

    @cached_property
    def sequences(self) -> Sequences | None:
        """The kinds of step that `act` takes under `moves="sequence"`, or None for single commands."""
        if self.moves == "single":
            return None
        return self.suite.sequences.get(self.interface.name) or Sequences.of_commands(self.interface)

    @cached_property
    def tables(self) -> list[Table]:
        """The fields of `act`, or of its steps, that may name a saved array."""
        return tables(*self.sequences.kinds) if self.sequences else tables(self.interface)

    @cached_property
    def tools(self) -> tuple[Interface, ...]:
        """The tools that the operator may call."""
        return declare_tools(self.view, self.interface, self.review, self.sequences)

    @cached_property
    def max_decisions(self) -> int:
        """The most decisions that the operator may make.

        By default it is twice the fewest that could fill the horizon.
        """
        limit = self.decision_limit or self.task.max_decisions or self.suite.max_decisions
        return limit or 2 * self.task.horizon_steps // longest_steps(self.interface)

    @cached_property
    def rules(self) -> str:
        """The operator's prompt, filled in for this suite and condition."""
        view = self.view
        acting = "sequence" if self.sequences else "takeover" if self.review else "direct"
        parts = ["review", acting, *["gate"] * bool(self.gate)] if self.review else [acting]
        parts += ["fallback"] * bool(self.review and self.review.falls_back)
        advice = [self.review.advice] if self.review and self.review.advice else []
        if self.sequences:
            code = view.worded(self.sequences.example) if view.has("calculate") else ""
            example = code and f"For example:\n{code}"
            advice = [*advice, *filter(None, (example, self.sequences.advice))]
        calibration = "calibration" if self.lists_calibration and view.has("calibration") else "pixels"
        paused = "Physics is paused while you think."
        running = "The world runs on under your last command while you think."
        rules = Template(self.prompt or shipped_prompt("rules")).safe_substitute(
            {
                "condition": "\n".join([*map(shipped_prompt, parts), *advice]),
                "calibration": shipped_prompt(calibration) if self.suite.calibrated and view.cameras else "",
                "judging": shipped_prompt("judging"),
                "worth_noting": "positions that you have measured",
                # A suite's own "condition" describes single moves.
                **{k: v for k, v in self.suite.wording.items() if not (self.sequences and k == "condition")},
            },
            robot=self.suite.description,
            fields="\n".join(f"- {name}: {meaning}" for name, meaning in view.fields.items()),
            time=running if self.latency else paused,
            max_aids=MAX_AIDS,
            max_refusals=MAX_REFUSALS,
            aids=_aids_line(view.aids),
        )
        return view.worded(rules)


def _aids_line(aids: tuple[str, ...]) -> str:
    """Return the prompt's line about the aids, with the line break before it, or "" if there are none."""
    if not aids:
        return ""
    *others, last = (f"`{name}`" for name in aids)
    if not others:
        return f"\n{last} moves nothing and uses no decision; you have {MAX_AIDS} calls of it in a decision."
    names = f"{', '.join(others)} and {last}"
    return f"\n{names} move nothing and use no decision; you have {MAX_AIDS} of them in a decision."


def read_latency(latency: object) -> float | Literal["measured"] | None:
    """Parse the `latency` keyword into seconds, "measured", or None for no latency."""
    text = str(latency).strip().casefold()
    if text == "measured":
        return "measured"
    if text in ("none", "false", "off"):
        return None
    seconds = typed.number("latency (seconds, or 'measured')", latency)
    if seconds > 900:
        raise UsageError(f"latency is in seconds, 900 at most; got {latency!r}.")
    return seconds or None
