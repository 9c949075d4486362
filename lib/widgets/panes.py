"""One recorded episode, or two at the same control step, and the buttons that move through them."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from lib.record.journal import Journal
from lib.widgets import markup
from lib.widgets.keys import Keys, Press
from lib.widgets.pane import Pane, ViewerActions
from lib.widgets.parts import Panel, box, button, html, mark, reveal
from lib.widgets.projector import Clock
from lib.widgets.timeline import FAILURE, TAKEOVER


class Panes:
    """The left pane, and the right one if an episode is beside it."""

    def __init__(self, panel: Panel, viewer: ViewerActions) -> None:
        self._panel = panel
        self.left, self.right = (Pane(panel, viewer, self.seek, self._draw_timelines) for _ in range(2))
        self.shown: list[Pane] = []
        self.playing: list[Future[None]] = []
        self._clock: Clock | None = None
        acts: dict[str, tuple[str, str, Callable[[], None]]] = {
            "ArrowLeft": ("◀", "Previous decision (←)", partial(self._step, -1)),
            " ": ("Play", "In real time (space)", self._play_or_pause),
            "ArrowRight": ("▶", "Next decision (→)", partial(self._step, 1)),
            "t": ("Next takeover", "T", partial(self._jump, TAKEOVER)),
            "f": ("Next failure", "F", partial(self._jump, FAILURE)),
        }
        buttons = {
            key: button(label, panel.action(act), tooltip=tip) for key, (label, tip, act) in acts.items()
        }
        self.back, self.play, self.on, self.next_takeover, self.next_failure = buttons.values()

        def pressed(press: Press) -> None:
            if not buttons[press.key].disabled:
                buttons[press.key].click()

        self.keys, self.place = Keys(buttons, pressed), html("place")
        self.left.scrubber.observe(lambda _: self._draw_place(), "step")
        self._pair = box("panes", self.left.widget, self.right.widget)
        self.widget = box("column", self.keys, box("row scrub", *buttons.values(), self.place), self._pair)

    @property
    def last_step(self) -> int:
        """The control step at which the longer episode ends."""
        return max(pane.entries[-1].step for pane in self.shown)

    def open(self, left: Journal | None, right: Journal | None, step: int = 0) -> None:
        """Show these episodes at a control step. With no left one, show nothing."""
        self._stop()
        self.shown = []
        reveal(self.widget, False)
        for pane, journal in ((self.left, left), (self.right, left and right)):
            reveal(pane.widget, journal)
            if journal:
                pane.open(journal)
                self.shown.append(pane)
        if self.shown:
            mark(self._pair, "pair", right)
            self._draw_timelines()
            for pane in self.shown:
                pane.seek(min(step, self.last_step)) if step else pane.go_to(0)
            self._draw_place()
            reveal(self.widget, True)

    def read_again(self, grown: list[Pane]) -> None:
        """Show what has been added to these episodes. A view that was at the end stays at the end."""
        was_at_end = self.left.step >= self.last_step and not self._clock
        for pane in grown:
            pane.read()
        self._draw_timelines()
        if was_at_end:
            self.seek(self.last_step)

    def seek(self, step: int) -> None:
        """Stop playing, and show every episode at this control step."""
        self._stop()
        for pane in self.shown:
            pane.seek(step)

    def pause(self) -> None:
        """Stop playing, if it is, and show every camera at the step that was reached."""
        if self._clock:
            self.seek(max(pane.step for pane in self.shown))

    def _step(self, by: int) -> None:
        """Go to the nearest start of an entry in either episode, so that no decision of either is skipped."""
        self._stop()
        now, neighbours = self.left.step, {}
        for pane in self.shown:
            index = pane.index + (1 if by > 0 else -(pane.entry.step == now))
            if 0 <= index < len(pane.entries):
                neighbours[pane] = index
        step = (min if by > 0 else max)((pane.entries[i].step for pane, i in neighbours.items()), default=now)
        for pane in self.shown:
            if pane in neighbours and pane.entries[neighbours[pane]].step == step:
                pane.go_to(neighbours[pane])
            else:
                pane.seek(step)

    def _jump(self, kind: str) -> None:
        """Go to the next mark of a kind, or after the last to the first."""
        if steps := self._marked_steps(kind):
            self.seek(next((step for step in steps if step > self.left.step), steps[0]))

    def _marked_steps(self, kind: str) -> list[int]:
        return sorted(each.step for pane in self.shown for each in pane.marks if each.kind == kind)

    def _play_or_pause(self) -> None:
        if self._clock:
            self.pause()
            return
        if self.left.step >= self.last_step:
            self.seek(0)
        control_hz = self.left.journal.plan().control_hz
        self._clock = clock = Clock(len(self.shown), self.left.step, self.last_step, control_hz)
        self.play.description = "Pause"
        self.playing = [pane.play(clock, lambda: self._clock is clock) for pane in self.shown]
        for future in self.playing:
            future.add_done_callback(partial(self._played, clock))

    def _played(self, clock: Clock, future: Future[None]) -> None:
        with self._panel.acting(unasked=True):
            if self._clock is clock:
                self.pause()
            future.result()

    def _stop(self) -> None:
        if self._clock:
            self._clock.stop()
        self._clock, self.play.description = None, "Play"

    def _draw_timelines(self) -> None:
        for pane in self.shown:
            pane.draw_timeline(self.last_step)
        self.next_takeover.disabled = not self._marked_steps(TAKEOVER)
        self.next_failure.disabled = not self._marked_steps(FAILURE)
        self._draw_place()

    def _draw_place(self) -> None:
        if self.shown:
            self.place.value = markup.text(f"step {self.left.step} of {self.last_step}")
