"""The digest that replaces the history when it is cut. It holds only what the operator saw and said.

Nothing in it is cut short, because half a number would read as another number. What does not fit is left out.
"""

import json
import re
import textwrap
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from lib.astra.messages import UserMessage
from lib.core.packet import Packet, compact_json
from lib.core.world import DONE
from lib.episode.tools import FRAMES, NEXT_CAMERAS
from lib.record.events import CalculationEvent, CallEvent, Event, ImageEvent

RECENT_LINES = 5
EARLIER_LINES = 20
PLACES = 60
REASON_CHARS = 120
RECENT_CHARS, EARLIER_CHARS = 600, 200  # for a move's targets, and as many again for its result
CALCULATIONS = 12
CALCULATIONS_CHARS = 3000  # of all that are shown; one with the longest output still fits
CODE_CHARS = 300
NAME_CHARS, NAMES_CHARS = 120, 1500

_STALE = (
    "Numbers are as they were at their step. Things may have moved since, and so may a frame that moves "
    "with the robot."
)
_NOT_TARGETS = ("reason", "place", "execution", "intent", "takeover_kind", "code", "frames", NEXT_CAMERAS)


class _Move(NamedTuple):
    """One decision that ran, as the digest tells it while it is recent and once it is older."""

    decision: int
    when: str
    full: str
    brief: str


class Memory:
    """Builds a summary of an episode so far from its journal's events.

    Its size is bounded, except for the task's hints that are shown only once.
    """

    def __init__(self) -> None:
        self._cues: dict[int, str] = {}
        self._recent: deque[_Move] = deque()
        self._earlier: list[_Move] = []
        self._calculations: deque[str] = deque(maxlen=CALCULATIONS)
        self._names: dict[str, tuple[str, str]] = {}  # the source of each lasting name, and when it was set
        self._arrays: list[str] = []  # the names of those that are kept
        self._places: list[tuple[int, str]] = []  # the first step of each stay, and its name
        self._when = self._code = self._subgoal = ""
        self._images: dict[int, dict[str, str]] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, ImageEvent) and event.name not in ("look", FRAMES):
            decision = event.decision
            self._images = {each: self._images.get(each, {}) for each in (decision - 1, decision)}
            self._images[decision][event.name] = event.file
        elif isinstance(event, CalculationEvent):
            self._note_calculation(event.output, event.names)
        elif isinstance(event, CallEvent):
            self._remember(event)

    def messages(self, packet: Packet, with_images: bool) -> list[UserMessage]:
        """Return the messages that summarise all history before this observation."""
        if not packet.decision and not packet.turn:
            return []
        if not packet.briefing.has_history:
            kept = _as_text({"Your note": packet.note, "Result of your last call": packet.result})
            return [UserMessage(kept)] if kept else []
        moves = [f"{each.when} {each.brief}" for each in self._earlier]
        moves += [f"{each.when} {each.full}" for each in self._recent]
        names = [_describe_name(name, *held) for name, held in self._names.items()]
        sections = {
            "Your note": packet.note,
            "Shown only once": "\n".join(f"At step {when}: {cue}" for when, cue in self._cues.items()),
            "Where you said you were, from which step on": "\n".join(
                f"{when} {place}" for when, place in self._places
            ),
            "What you last told the policy": self._subgoal,
            "Still defined in your code": "\n".join(_latest(names, NAMES_CHARS)),
            "Arrays that you kept": ", ".join(self._arrays),
            "Your last calculations": "\n".join(_latest(self._calculations, CALCULATIONS_CHARS)),
            "What you did (older decisions are thinned)": "\n".join(moves),
            "Result of your last call": packet.result,
        }
        text = _as_text(sections)
        messages = [UserMessage(f"Earlier messages were replaced by this digest. {_STALE}\n\n{text}")]
        if with_images and (previous := self._previous_images(packet.decision)):
            caption = f"The images of the previous decision ({', '.join(previous)}):"
            messages.append(UserMessage(caption, tuple(previous.values())))
        return messages

    def _previous_images(self, decision: int) -> dict[str, str]:
        """The files of the previous decision's images, without any that this decision's packet repeats."""
        now = self._images.get(decision, {})
        return {
            name: file for name, file in self._images.get(decision - 1, {}).items() if file != now.get(name)
        }

    def _remember(self, event: CallEvent) -> None:
        decision, step = event.decision, event.saw["status"]["step"]
        self._when, self._code = _stamp(event), ""
        if cue := event.saw.get("shown_once"):
            self._cues[step] = cue
        if event.computed:
            self._note_calculation(event.computed.output, event.computed.names)
        if event.refusal:
            return
        arguments = json.loads(event.arguments)
        # Only `calculate` and a user's own aid are followed by an output.
        self._code = arguments["code"] if event.tool == "calculate" else f"{event.tool} {event.arguments}"
        if event.tool == "rewrite":
            self._subgoal = arguments.get("instruction") or ""
        if event.moved is None:
            return
        if event.progress:
            self._arrays = list(event.progress.arrays)
        if place := " ".join((arguments.get("place") or "").split()):
            self._visit(step, place)
        full = _describe_move(event, arguments, RECENT_CHARS) + _proposal_summary(event)
        self._recent.append(
            _Move(decision, self._when, full, _describe_move(event, arguments, EARLIER_CHARS))
        )
        if len(self._recent) > RECENT_LINES:
            self._earlier.append(self._recent.popleft())
        if len(self._earlier) > EARLIER_LINES:
            self._thin()

    def _note_calculation(self, output: str, names: Mapping[str, str] | None) -> None:
        if output and not output.startswith("Error:"):
            code = f" {self._code.strip()}\n" if 0 < len(self._code) <= CODE_CHARS else " "
            self._calculations.append(f"{self._when}{code}=> {output}")
        if names is not None:
            kept = {name: held for name, held in self._names.items() if names.get(name) == held[0]}
            self._names = kept | {name: (names[name], self._when) for name in names if name not in kept}

    def _visit(self, step: int, place: str) -> None:
        """Add a place to the list of places visited.

        If the list is full, drop the shortest stay, and a repeated visit before a first.
        """
        places = self._places
        if not places or places[-1][1].casefold() != place.casefold():
            places.append((step, place))
        if len(places) <= PLACES:
            return
        names = [name.casefold() for _, name in places]

        def worth(index: int) -> tuple[bool, int]:
            return names.index(names[index]) == index, places[index + 1][0] - places[index][0]

        del places[min(range(1, len(places) - 1), key=worth)]

    def _thin(self) -> None:
        """Drop an older move: one that repeats the move before, or else the closest to its neighbours."""
        moves = self._earlier

        def worth(index: int) -> tuple[bool, int]:
            before, move, after = moves[index - 1 : index + 2]
            return move.brief != before.brief, after.decision - before.decision

        del moves[min(range(1, len(moves) - 1), key=worth)]


def _as_text(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"{title}:\n{body}" for title, body in sections.items() if body)


def _stamp(event: CallEvent) -> str:
    """Say when a call was made, and where the robot stood if it has odometry."""
    step = event.saw["status"]["step"]
    odometry = event.saw.get("observation", {}).get("odometry")
    return f"Step {step}, odometry {compact_json(odometry)}:" if odometry else f"Step {step}:"


def _describe_move(event: CallEvent, arguments: Mapping[str, Any], most_chars: int) -> str:
    """Describe a move by its reason, and by as much of its targets and its result as fits whole."""
    reason = textwrap.shorten(arguments["reason"], REASON_CHARS, placeholder=" ...")
    if steps := event.computed.steps if event.computed else arguments.get("sequence"):
        each_step = [f"{step['do']}{_targets(step, most_chars // 2)}" for step in steps]
        targets = " ".join(_latest(each_step, most_chars))
    else:
        targets = _targets(arguments, most_chars)
    # What the code printed is among the calculations, and the extra image is no longer shown.
    result = re.sub(r" An extra image .*", "", event.result.partition("\nPrinted: ")[0])
    sentences = [] if result == DONE else re.split(r"(?<=\.) ", result)
    while len(" ".join(sentences)) > most_chars:
        sentences.pop()
    return f"{event.tool} ({reason}) {targets}" + f" => {' '.join(sentences)}" * any(sentences)


def _targets(arguments: Mapping[str, Any], most_chars: int) -> str:
    """Write a command's values as JSON. Where they do not all fit, the longest are left out."""
    values = {
        name: _rounded(value)
        for name, value in arguments.items()
        if value is not None and name not in (*_NOT_TARGETS, "do")
    }
    for name in sorted(values, key=lambda name: -len(compact_json(values[name]))):
        if len(compact_json(values)) > most_chars:
            values[name] = "..."
    return compact_json(values)


def _rounded(value: Any) -> Any:
    """Round computed numbers to 4 decimals, as a packet's are."""
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value


def _describe_name(name: str, source: str, when: str) -> str:
    """Show a function by its first line, and a value with the step at which it was set."""
    if not source.startswith(f"{name} = "):
        first_line = source.partition("\n")[0].removesuffix(":")
        return first_line if len(first_line) <= NAME_CHARS else name
    return f"{when} {source if len(source) <= NAME_CHARS else name}"


def _latest(lines: Iterable[str], most_chars: int) -> list[str]:
    """Return the last lines that fit whole, after a count of any that do not."""
    kept, left_out = deque(lines), 0
    while sum(map(len, kept)) > most_chars:
        kept.popleft()
        left_out += 1
    return [f"({left_out} earlier left out)"] * bool(left_out) + list(kept)


def _proposal_summary(event: CallEvent) -> str:
    ends = {name: rows[-1][1:4] for name, rows in event.saw.get("proposal", {}).items()}
    return f"; the proposal led to {compact_json(ends)}" if ends else ""
