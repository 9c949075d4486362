"""Show one recorded episode at one control step: its pictures, and what the operator saw, said and spent."""

from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Protocol

import ipywidgets as w
from cachetools import LRUCache

from lib.core.typed import valid_text
from lib.record.events import EndEvent, Row, StartEvent
from lib.record.journal import Journal
from lib.record.rows import is_human, operator_name, read_row
from lib.record.timeline import TimelineEntry, Turn, timeline_entries
from lib.widgets import markup
from lib.widgets.cameras import Cameras
from lib.widgets.parts import Panel, box, button, explain, html, on_value, reveal, styled
from lib.widgets.projector import Clock, Images, Projector
from lib.widgets.timeline import FAILURE, Mark, Scrubber, bar, event_marks, takeover_marks
from lib.widgets.turn_words import turn_words

CACHED_SCENES = 256
STORED = "Stored images, exactly as the operator got them."
RENDERED = "Rendered now from the recorded state; the record holds no image of it."


class ViewerActions(Protocol):
    """The operations that a Pane needs from the Viewer that contains it."""

    def film(self, row: Row) -> Future[Path]:
        """Start writing an episode's video in the background."""

    def diagnose(self, journal: Journal) -> Future[list[Row]]:
        """Start finding an episode's physical events in the background."""

    def operate(self, journal: Journal, decision: int | None) -> None:
        """Take over at a decision, or continue a person's episode if `decision` is None."""

    def discard(self, journal: Journal) -> None:
        """Take a person's branch out of the run."""


class Pane:
    """Shows one recorded episode. `scrubbed` is given the step that the person picks on its timeline."""

    def __init__(
        self, panel: Panel, viewer: ViewerActions, scrubbed: Callable[[int], None], marked: Callable[[], None]
    ) -> None:
        self._panel, self._viewer, self._marked = panel, viewer, marked
        self.journal: Journal  # set by `open`
        self.entries: list[TimelineEntry] = []
        self.index = 0  # of the entry that is shown
        self.projector = Projector()
        self._frames: LRUCache[tuple[int, int], Images] = LRUCache(CACHED_SCENES)
        self._event_marks: list[Mark] = []
        self.rendering: Future | None = None
        self.filming: Future | None = None
        self.diagnosing: Future | None = None
        self.title, self.origin, self.happened = html(), html("origin"), html()
        self.words, self.briefing, self.saved = html(), html(), html()
        self.cameras, self.scrubber = Cameras(), styled(Scrubber(), "scrubber")
        self.video = styled(w.Video(format="mp4", autoplay=False, loop=False), "video")
        self.turns = styled(w.ToggleButtons(), "turns")
        self.scrubber.observe(panel.action(lambda change: scrubbed(change.new)), "step")
        on_value(self.turns, panel.action(self._draw_turn))
        self.take_over = button(
            "Take over here", panel.action(lambda: viewer.operate(self.journal, self.entry.decision))
        )
        self.resume = button("Continue", panel.action(lambda: viewer.operate(self.journal, None)))
        self.discard = button("Discard", panel.action(lambda: viewer.discard(self.journal)))
        self.save = button("Save video", panel.action(self._film))
        buttons = box("row acts", self.take_over, self.resume, self.discard, self.save)
        said = (self.saved, self.video, self.turns, self.words, self.briefing)
        self.widget = box(
            "column pane",
            self.title,
            self.scrubber,
            buttons,
            box(
                "split",
                box("column seen", self.cameras, self.happened, self.origin),
                box("column answer", *said),
            ),
        )

    @property
    def entry(self) -> TimelineEntry:
        """The timeline entry that is shown."""
        return self.entries[self.index]

    @property
    def step(self) -> int:
        """The control step that is shown. Beside a longer episode, it may lie beyond this one's end."""
        return int(self.scrubber.step)

    @property
    def has_ended(self) -> bool:
        return isinstance(self._events[-1], EndEvent)

    @property
    def marks(self) -> list[Mark]:
        """The takeovers, and the physical events that have been found so far."""
        return [*takeover_marks(self.entries), *self._event_marks]

    def open(self, journal: Journal) -> None:
        """Read another episode. Nothing of it is rendered until `seek` or `go_to`."""
        self.journal, self.index, self.filming = journal, 0, None
        self.saved.value, self.video.value = "", b""
        reveal(self.video, False)
        self.read()

    def read(self) -> None:
        """Read the episode again, which may have grown."""
        journal = self.journal
        self.row, self._events = row, events = read_row(journal), list(journal.events())
        self.entries, self._event_marks = timeline_entries(events), []
        self.index = min(self.index, len(self.entries) - 1)
        self._frames.clear()
        start = next((event for event in events if isinstance(event, StartEvent)), None)
        counts = markup.counted(row["decisions"], "decision"), markup.counted(row["steps"], "step")
        parent = self._parent = journal.plan().parent
        origin = f"from decision {parent.decision} of {parent.episode}" if parent else ""
        unscored = "" if isinstance(row["success"], bool) else f"{row['end']}: {row['cause']}"
        self.title.value = markup.text(start.instruction if start else row["task"], "title") + markup.chips(
            row, *counts, origin, unscored
        )
        self.briefing.value = markup.briefing(start.task, start.rules) if start and start.rules else ""
        self.save.disabled = not start
        reveal(self.resume, is_human(row) and not self.has_ended)
        reveal(self.discard, is_human(row) and parent)
        if self.diagnosing:
            self.diagnosing.cancel()
        # Events come from the hidden truth, which nobody may see who can still play on.
        self.diagnosing = self._viewer.diagnose(journal) if self.has_ended else None
        if self.diagnosing:
            self.diagnosing.add_done_callback(self._diagnosed)

    def draw_timeline(self, span_steps: int) -> None:
        """Draw the timeline on an axis of this many control steps."""
        self.scrubber.span = max(1, span_steps)
        self.scrubber.html = bar(self.entries, self.scrubber.span, self.marks)

    def go_to(self, index: int) -> None:
        """Show the start of a timeline entry."""
        self.index, self.scrubber.step = index, self.entries[index].step
        self._draw_entry()

    def seek(self, step: int) -> None:
        """Show the scene at a control step, with the decision that was being made or carried out."""
        self.index, self.scrubber.step = self._index_at(step), step
        self._draw_entry()

    def play(self, clock: Clock, is_playing: Callable[[], bool]) -> Future[None]:
        """Start showing the steps that the clock gives, for as long as `is_playing`."""

        def show(step: int, images: Images) -> None:
            with self._panel.acting(unasked=True):
                if is_playing():
                    self.cameras.show(self.cameras.images | images)
                    self.scrubber.step, before, self.index = step, self.index, self._index_at(step)
                    if self.index != before:
                        self._draw_entry(with_images=False)

        self._cancel_rendering()
        self._show(self.cameras.images, "Replayed from the record.")
        self.cameras.stale = "small"
        return self.projector.play(
            self.journal, self._events, self.entry, clock, lambda: self.cameras.large, show
        )

    def _index_at(self, step: int) -> int:
        return bisect_right(self.entries, step, key=lambda entry: entry.step) - 1

    def _draw_entry(self, *, with_images: bool = True) -> None:
        entry = self.entry
        self.turns.options = [
            (f"{index + 1} {valid_text(turn.call.tool)[:12] if turn.call else 'open'}", index)
            for index, turn in enumerate(entry.turns)
        ]
        self.turns.value = len(entry.turns) - 1 if entry.turns else None
        self._draw_turn(with_images=with_images)
        reveal(self.turns, len(entry.turns) > 1)
        self.take_over.disabled = entry.decision is None
        self.take_over.tooltip = (
            "Only at a decision" if entry.decision is None else f"A new branch from decision {entry.decision}"
        )
        self._draw_events()

    def _draw_events(self) -> None:
        self.happened.value = "".join(
            markup.notice(words, "bad" if kind == FAILURE else "plain")
            for step, kind, words in self._event_marks
            if self._index_at(step) == self.index
        )

    def _draw_turn(self, *, with_images: bool = True) -> None:
        entry = self.entry
        turn = entry.turns[self.turns.value] if entry.turns else None
        if with_images:
            self._draw_images(entry, turn)
        if turn:
            why = f", asked because {entry.asked}" if entry.asked else ""
            heading = markup.text(f"Decision {entry.decision}, at step {entry.step}{why}.", "faint")
            self.words.value = heading + turn_words(turn, self._author(turn))
        else:
            steps = entry.moved.get("policy")
            unreviewed = f"The policy ran {steps} steps that nobody reviewed."
            self.words.value = markup.notice(
                unreviewed if steps else f"The last scene, at step {entry.step}."
            )

    def _author(self, turn: Turn) -> str:
        parent = self._parent
        is_inherited = parent and turn.call and turn.call.decision < parent.decision
        return f"in {parent.episode}" if parent and is_inherited else operator_name(self.row)

    def _draw_images(self, entry: TimelineEntry, turn: Turn | None) -> None:
        self._cancel_rendering()
        step = min(self.step, self.entries[-1].step)
        if entry.images and step == entry.step:
            files = entry.images | ({"look": turn.look} if turn and turn.look else {})
            try:
                self._show({name: self.journal.images.get(file) for name, file in files.items()}, STORED)
                return
            except FileNotFoundError:  # a folder may be passed on without its images
                pass
        before = turn.before if turn else entry.before
        if (before, step) in self._frames:
            self._show(self._frames[before, step], RENDERED)
            return
        self.cameras.stale = "all"
        self.origin.value = markup.text("Rendering…", "faint")
        self.rendering = future = (
            self.projector.after(self.journal, self._events[:before], as_packet=turn is not None)
            if step == entry.step
            else self.projector.during(self.journal, self._events, entry, step)
        )
        future.add_done_callback(partial(self._rendered, (before, step)))

    def _cancel_rendering(self) -> None:
        if self.rendering:
            self.rendering.cancel()
        self.rendering = None

    def _rendered(self, key: tuple[int, int], future: Future[Images]) -> None:
        with self._panel.lock:
            if future is not self.rendering or future.cancelled():
                return
            try:
                self._frames[key] = future.result()
            except Exception as error:
                self.cameras.show({})
                self.origin.value = markup.notice(explain(error), "bad")
            else:
                self._show(self._frames[key], RENDERED)

    def _show(self, images: Images, origin: str) -> None:
        self.cameras.show(images)
        self.cameras.stale = "none"
        self.origin.value = markup.text(origin, "faint")

    def _diagnosed(self, future: Future[list[Row]]) -> None:
        with self._panel.acting(unasked=True):
            if future is self.diagnosing and not future.cancelled():
                self._event_marks = list(event_marks(future.result()))
                self._draw_events()
                self._marked()

    def _film(self) -> None:
        if not self.filming or self.filming.done():
            self.saved.value = markup.notice("Rendering the video…")
            self.filming = self._viewer.film(self.row)
            self.filming.add_done_callback(self._filmed)

    def _filmed(self, future: Future[Path]) -> None:
        with self._panel.lock:
            if future is not self.filming:  # another episode is shown by now
                return
            try:
                self.video.value = (path := future.result()).read_bytes()
            except Exception as error:
                self.saved.value = markup.notice(explain(error), "bad")
            else:
                self.saved.value = markup.notice(f"Saved as videos/{path.name} in the run folder.", "good")
                reveal(self.video, True)
