"""The screen on which a person operates one episode: the observation on the left, controls on the right."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import ipywidgets as w

from lib.core.errors import Refusal, UsageError
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.episode.tools import MAX_AIDS
from lib.record.branches import undo_event
from lib.study.session import position
from lib.widgets import markup, overlay, steering
from lib.widgets.advice import Adviser
from lib.widgets.advice_tab import AdviceTab
from lib.widgets.cameras import Cameras
from lib.widgets.draft import DraftSession
from lib.widgets.form import Form
from lib.widgets.go_tab import GoTab
from lib.widgets.keys import Keys, Press
from lib.widgets.movers import HandMover, find_movers
from lib.widgets.parts import Panel, box, button, dispose, html, mark, on_value, reveal, styled
from lib.widgets.readout import Readout
from lib.widgets.tool_forms import ToolForms

GO, ASK = "point and go", "ask"
MOVES = ("accept", GO, "edit", "act", "wait")  # the tabs whose calls can be repeated
RUN_LABELS = {
    "accept": "Accept",
    GO: "Go there",
    "edit": "Run the edit",
    "act": "Run",
    "rewrite": "Send to the policy",
    "wait": "Wait",
    "finish": "Claim completion",
    "give_up": "Give up",
    "look": "Look",
    "calculate": "Calculate",
    "note": "Keep the note",
}


class Console:
    """Shows a session's observation, and sends the tool calls that the person builds with the controls."""

    def __init__(self, panel: Panel, session: DraftSession, adviser: Adviser) -> None:
        self.panel, self.session = panel, session
        # An ended episode has neither until it is undone.
        self.forms: ToolForms | None = None
        self.go: GoTab | None = None
        self._drawn: tuple[int, object] | None = None
        self._again: tuple[str, Callable[[], object]] | None = None  # the last move's tab, and what sets it
        self._is_touched = False  # whether any control has been changed in this decision
        self.readout, self.verdict = Readout(session), html("verdict")
        self.cameras = Cameras(panel.action(self._point))
        self.keys = Keys((*steering.PUSHES, *steering.COMMANDS), panel.action(self._press))
        self.tabs = styled(w.ToggleButtons(), "tabs")
        on_value(self.tabs, panel.action(self._show_tool))
        self.send = button("", panel.action(self._send), "primary send")
        self.repeat = button("Repeat", panel.action(self._repeat), "undo", tooltip="The last move again")
        self.undo = button("Undo", panel.action(lambda: self._move(session.undo)), "undo")
        self.advice_tab = AdviceTab(
            panel,
            adviser,
            session,
            run=lambda call: self._give(lambda: [call]),
            load=self._load,
            changed=self._draw,
        )
        self._answer, read = box("column"), self.readout
        legend = html("legend", markup.text(steering.legend(bool(session.setup.review)), "faint"))
        messages = box("column", self.verdict, read.told)
        is_tall = bool(session.setup.review and session.setup.sequences)  # its forms leave no room below Run
        seen = box("column seen", self.cameras, read.timeline, read.status, *[messages] * is_tall, legend)
        buttons = box("row buttons", self.send, self.repeat, self.undo)
        answer = box("column answer", self._answer, buttons, *[messages] * (not is_tall), read.rules)
        self.widget = box(
            "column desk", self.keys, read.task, read.cue, box("split", seen, answer), read.reading
        )
        self._draw()

    def close(self) -> None:
        """Close all the console's widgets, so that its simulated world can be freed."""
        for widget in (self.widget, self.tabs, self.advice_tab.widget):
            dispose(widget)

    @property
    def _form(self) -> Form | None:
        """The form on screen."""
        if self.tabs.value == ASK or not (self.forms and self.session.packet):
            return None
        return self.go.form if self.go and self.tabs.value == GO else self.forms.form(self.tabs.value)

    def _calls(self) -> Iterable[Call]:
        """Return the calls that the tab on screen describes. Making them may raise Refusal."""
        if (tool := self.tabs.value) == ASK:
            return [advice.call] if (advice := self.advice_tab.advice) else []
        assert self.forms
        return self.go.calls() if self.go and tool == GO else [self.forms.call(tool)]

    def _send(self) -> None:
        if not (form := self._form):
            return
        tool, before = self.tabs.value, position(self.session.events)
        again = (self.go if self.go and tool == GO else form).remember()
        try:
            self._give(self._calls)
        finally:
            if tool in MOVES and position(self.session.events) != before:
                self._again, self.repeat.disabled = (tool, again), not self.session.packet

    def _repeat(self) -> None:
        if self._again and self.session.packet:
            self.tabs.value, set_form = self._again
            set_form()
            self._send()

    def _give(self, calls: Callable[[], Iterable[Call]]) -> None:
        """Send calls one after another. One that would be refused is not sent, and ends the run of them."""

        def give() -> None:
            sent = 0
            try:
                for call in calls():
                    self._check(call)
                    self.session.give(call)
                    self.cameras.show(self.session.images)
                    sent += 1
                    if not self.session.packet:
                        return
            except Refusal as cause:
                self._is_touched = True
                if sent:
                    raise UsageError(f"Stopped on the way: {cause}.") from None

        self._move(give)

    def _check(self, call: Call) -> None:
        """Raise Refusal if a call would be refused."""
        assert self.forms
        if call.tool in self.session.setup.view.aids and self.session.episode.open.aids >= MAX_AIDS:
            raise Refusal(f"this decision's {MAX_AIDS} aids are used up; a move brings more")
        if refusal := self.session.refusal(call):
            raise Refusal(refusal)
        self.forms.tools[call.tool].check(markup.arguments_of(call))  # only the form knows the image's size

    def _move(self, move: Callable[[], None]) -> None:
        if self.advice_tab.thread:
            raise UsageError("Wait for the model's answer, or stop asking.")
        mark(self.widget, "busy", True)  # blocks a double click from answering a scene that nobody has seen
        try:
            move()
        except Exception:
            with suppress(Exception):  # reload from the journal, but report the first error
                self.session.refresh()
            raise
        finally:
            try:
                self._draw()
            finally:
                mark(self.widget, "busy", False)

    def _point(self, camera: str, u: float, v: float) -> None:
        if camera not in self.cameras.pointable or not self.forms:  # the click was for an earlier tab
            return
        if self.go and self.tabs.value == GO:
            self.go.point((camera, u, v))
            self._on_change()
        else:
            self.forms.load("look", {"camera": camera, "u": u, "v": v})
            self._send()

    def _press(self, press: Press) -> None:
        if not (form := self._form):
            return
        if press.key in steering.PUSHES:
            camera = self.session.episode.senses.calibrations().get(self.cameras.large)
            form.steer(steering.push_of(press.key, press.shift, camera))
            self._on_change()
        elif press.key == steering.CLEAR:
            assert self.session.packet
            self._begin(self.session.packet)
            self._preview()
        elif press.scene != self.keys.scene:  # a key that is held down must not outrun the pictures
            return
        elif press.key == steering.REPEAT:
            self._repeat()
        elif press.key == steering.ACCEPT and self.session.setup.review:
            self.tabs.value = "accept"
            self._send()
        elif press.key == steering.RUN:
            self._send()

    def _load(self, call: Call) -> None:
        arguments = markup.arguments_of(call)
        if not self.forms or call.tool not in self.forms.tools or arguments is None:
            raise UsageError("That answer is not a call of a tool, so no control can hold it.")
        self.forms.load(call.tool, arguments)
        self.tabs.value = call.tool
        self._show_tool()

    def _draw(self) -> None:
        session, packet = self.session, self.session.packet
        self.cameras.show(session.images)
        drawn = (position(session.events), packet and (packet.decision, packet.status["step"]))
        if drawn != self._drawn:
            self.advice_tab.forget()
            self.keys.scene += 1
            if packet and not (self._drawn and packet.turn and drawn[1] == self._drawn[1]):
                self._begin(packet)
        self._drawn = drawn
        undo = undo_event(session.events)
        self.undo.disabled = not undo or bool(self.advice_tab.thread)
        self.undo.tooltip = undo and f"Back to decision {undo.decision}; the episode is then not comparable"
        self.repeat.disabled = not (packet and self._again) or bool(self.advice_tab.thread)
        reveal(self._answer, packet)
        if self.forms and packet:
            self.forms.offer_note(packet.note)
        self._show_tool()

    def _begin(self, packet: Packet) -> None:
        if not self.forms:
            self._build_tabs(packet)
        assert self.forms
        self.forms.begin(packet)
        if self.go:
            self.go.begin()
        self._is_touched = False

    def _build_tabs(self, packet: Packet) -> None:
        setup, changed = self.session.setup, self.panel.action(self._on_change)
        self.forms = ToolForms(setup, packet, changed)
        meanings = {tool.name: tool.meaning for tool in setup.tools}
        if movers := find_movers(setup, packet):
            self.go = GoTab(self.session, self.forms, movers, changed)
            meanings[GO] = "Click on a target in the pictures"
        order = [*RUN_LABELS, *setup.view.aids]
        tools = sorted(meanings, key=order.index)
        labels = {GO: "Go", "give_up": "Give up", **({"finish": "Stop"} if setup.suite.finish else {})}
        labels |= markup.TOOL_LABELS if setup.review else {}
        self.tabs.options = [*((labels.get(each, each.title()), each) for each in tools), ("Ask Astra", ASK)]
        self.tabs.tooltips = [*map(meanings.get, tools), "See the model's answer before it runs"]
        is_an_arm = setup.condition == "direct" and any(isinstance(each, HandMover) for each in movers)
        self.tabs.value = "accept" if setup.review else GO if is_an_arm else "act"
        pages = (self.forms, self.go, self.advice_tab)
        self._answer.children = (self.tabs, *(each.widget for each in pages if each))

    def _show_tool(self) -> None:
        tool, view = self.tabs.value if self.session.packet else None, self.session.setup.view
        if self.forms:
            self.forms.show(tool)
        if self.go:
            reveal(self.go.widget, tool == GO)
        reveal(self.advice_tab.widget, tool == ASK)
        reveal(self.send, tool not in (ASK, None))
        self.cameras.pointable = list({GO: view.calibrated_cameras, "look": view.cameras}.get(tool or "", ()))
        if tool == ASK:
            self.advice_tab.draw()
        self.readout.draw(tool)
        self._preview()

    def _on_change(self) -> None:
        self._is_touched = True
        self._preview()

    def _preview(self) -> None:
        """Show whether the call on screen would be refused, and draw its target on the images."""
        if not (packet := self.session.packet):
            self.verdict.value, self.cameras.drawings = "", {}
            return
        tool, form, call, refusal = self.tabs.value, self._form, None, ""
        try:
            if call := next(iter(self._calls()), None):
                self._check(call)
        except Refusal as cause:
            refusal = str(cause)
        if form and form.blank:
            self.verdict.value = markup.text(f"Fill in {form.blank.replace('_', ' ')} first.", "faint")
        else:
            words = refusal and f"This would be refused: {refusal}"
            self.verdict.value = markup.notice(words, "warn" if self._is_touched else "plain")
        if tool == "look" and not refusal:
            self.verdict.value = markup.text("Click a camera, or give a pixel.", "faint")
        own_finish = self.session.setup.suite.finish if tool == "finish" else None
        label = own_finish.meaning.partition(".")[0] if own_finish else RUN_LABELS.get(tool, "Call")
        self.send.description = label
        self.send.disabled = self.advice_tab.run.disabled = bool(
            self.advice_tab.thread or refusal or not call
        )
        aims = self.go.aims() if self.go and tool == GO else self._aims(call, packet)
        cameras = self.session.episode.senses.calibrations()
        self.cameras.drawings = {name: overlay.svg(camera, aims) for name, camera in cameras.items()}

    def _aims(self, call: Call | None, packet: Packet) -> list[overlay.Aim]:
        tool = next((each for each in packet.briefing.tools if call and each.name == call.tool), None)
        if not (call and tool):
            return []
        try:
            arguments = tool.check(markup.arguments_of(call))
        except Refusal:
            return []
        return overlay.aims(tool.name, arguments, packet.observation, self.session.episode.open.paths)
