"""An episode's timeline: a bar coloured by who supplied each step, with marks, that can be scrubbed."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

import anywidget
import traitlets as t

from lib.core.typed import valid_text
from lib.record.events import Row
from lib.record.timeline import TimelineEntry
from lib.widgets.markup import counted
from lib.widgets.parts import shipped_text

TAKEOVER, FAILURE, OTHER = "takeover", "failure", "other"

_SOURCES = ("policy", "operator", "waiting")
_OTHER_EVENTS = ("goal_met", "disturbance")
_SIGNS = {TAKEOVER: "▼", FAILURE: "✕", OTHER: "●"}


class Mark(NamedTuple):
    """Something that happened at a control step."""

    step: int
    kind: str  # TAKEOVER, FAILURE or OTHER
    words: str


class Scrubber(anywidget.AnyWidget):
    """Shows the HTML of `bar` with a cursor at `step`, which a click or a drag moves from 0 to `span`."""

    _esm = shipped_text("scrubber.js")
    html = t.Unicode().tag(sync=True)
    span = t.Int(1).tag(sync=True)
    step = t.Int().tag(sync=True)


def takeover_marks(entries: Sequence[TimelineEntry]) -> Iterator[Mark]:
    """Yield the start of each takeover. As in the table, corrections in a row count as one."""
    has_taken_over = False
    for entry in entries:
        call = entry.turns[-1].call if entry.turns else None
        if call and call.tool == "wait":
            continue
        corrects = bool(call and call.moved is not None and "proposal" in call.saw and call.tool != "accept")
        if corrects and not has_taken_over:
            yield Mark(entry.step, TAKEOVER, f"Takeover at decision {entry.decision}")
        has_taken_over = corrects


def event_marks(events: Iterable[Row]) -> Iterator[Mark]:
    """Yield the mistakes, goals met and disturbances among an episode's rows of `lib.events`."""
    for event in events:
        is_failure = event.get("decided") or event.get("recovered") is not None
        if is_failure or event["event"] in _OTHER_EVENTS:
            sequel = " This decided the episode." * event["decided"]
            sequel += " It was made good." * bool(event["recovered"])
            words = (
                f"Step {event['step']}, {event['event'].replace('_', ' ')}: {event['detail'].rstrip('.')}."
            )
            yield Mark(event["step"], FAILURE if is_failure else OTHER, words + sequel)


def bar(entries: Sequence[TimelineEntry], span_steps: int, marks: Sequence[Mark] | None = None) -> str:
    """Return a bar at least `span_steps` long, with a segment for each motion.

    With `marks`, its length is in control steps, so time spent waiting is only in the legend.
    """
    segments, totals = [], dict.fromkeys(_SOURCES, 0)
    drawn = ("waiting", "policy", "operator")[marks is not None :]
    for entry in entries:
        what = "unreviewed" if entry.decision is None else f"decision {int(entry.decision)}"
        for source in ("waiting", "policy", "operator"):
            totals[source] += (steps := int(entry.moved.get(source, 0)))
            if steps and source in drawn:
                segments.append(
                    f'<i class="ae-by-{source}{" ae-unreviewed" * (entry.decision is None)}" '
                    f'style="flex-grow:{steps}" title="{what}: {counted(steps, "step")}, {source}"></i>'
                )
    if (spare_steps := span_steps - sum(totals[source] for source in drawn)) > 0:
        segments.append(f'<i style="flex-grow:{spare_steps}"></i>')
    signs = "".join(
        f'<b class="ae-{kind}" data-step="{int(step)}" style="left:{100 * step / span_steps:.2f}%" '
        f'title="{escape(valid_text(words))}">{_SIGNS[kind]}</b>'
        for step, kind, words in marks or ()
    )
    legend = "".join(
        f'<span class="ae-faint"><i class="ae-by-{source}"></i>{source} {steps}</span>'
        for source, steps in totals.items()
        if steps
    )
    track = f'<div class="ae-track">{signs}<div class="ae-bar">{"".join(segments)}</div></div>'
    return f'<div class="ae-timeline">{track}<div class="ae-sources">{legend}</div></div>'
