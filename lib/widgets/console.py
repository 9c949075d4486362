"""The screen on which a person operates one episode: the observation on the left, controls on the right."""

from collections.abc import Callable
from contextlib import suppress

import ipywidgets as w

from lib.core.errors import Refusal, UsageError
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.record.branches import undo_event
from lib.record.timeline import timeline_entries
from lib.study.session import Session, position
from lib.widgets import markup, overlay
from lib.widgets.advice import Adviser
from lib.widgets.advice_tab import AdviceTab
from lib.widgets.cameras import Cameras
from lib.widgets.forms import Forms
from lib.widgets.parts import Panel, box, button, dispose, html, mark, on_value, reveal, styled

ASK = "ask"
TIMELINE_STEPS = 200  # the timeline's minimum span, so that it fills up as the episode runs
RUN_LABELS = {
    "accept": "Accept",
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
    """Shows a session's observation, and sends the tool call that the person builds with the controls."""

    def __init__(self, panel: Panel, session: Session, adviser: Adviser) -> None:
        self.panel, self.session = panel, session
        self.forms: Forms | None = None  # an ended episode has none until it is undone
        self._drawn: tuple[int, object] | None = None
        self.status, self.task, self.cue, self.timeline = html("status"), html(), html(), html()
        self.told, self.verdict, self.fields, self.numbers = html(), html("verdict"), html(), html()
        self.cameras = Cameras()
        self._changed = panel.action(self._preview)
        self.tabs = styled(w.ToggleButtons(**self._tab_traits()), "tabs")
        on_value(self.tabs, panel.action(self._show_tool))
        self.send = button("", panel.action(self._send), "primary send")
        self.undo = button("Undo", panel.action(lambda: self._move(session.undo)), "undo")
        self.advice_tab = AdviceTab(
            panel, adviser, session, run=self._give, load=self._load, changed=self._draw
        )
        self._answer = box("column")
        assert session.episode.briefing, "a session always has an operator"
        task, rules = session.episode.briefing.task, session.episode.briefing.rules
        world = session.episode.world
        self.task.value = markup.text(world.instruction, "title") + markup.text(
            f"Complete when: {world.completion_rules}", "faint block"
        )
        buttons = box("row", self.send, self.undo)
        self.widget = box(
            "column desk",
            self.task,
            self.cue,
            box(
                "split",
                box("column seen", self.cameras.widget, self.timeline, self.status, self.fields),
                box("column answer", self._answer, buttons, self.verdict, self.told),
            ),
            box("reading", self.numbers, html("", markup.briefing(task, rules))),
        )
        self._draw()

    def close(self) -> None:
        """Close all the console's widgets, so that its simulated world can be freed."""
        for widget in (
            self.widget,
            *(self.forms.pieces() if self.forms else ()),
            self.tabs,
            self.advice_tab.widget,
        ):
            dispose(widget)

    def _tab_traits(self) -> dict[str, list]:
        setup = self.session.setup
        labels = {"give_up": "Give up"} | (markup.TOOL_LABELS if setup.review else {})
        order = [*RUN_LABELS, *setup.view.aids]
        tools = sorted(setup.tools, key=lambda tool: order.index(tool.name))
        return {
            "options": [
                *((labels.get(t.name, t.name.title()), t.name) for t in tools),
                ("Ask Astra", ASK),
            ],
            "tooltips": [*(tool.meaning for tool in tools), "See the model's answer before it runs"],
        }

    def _send(self) -> None:
        if self.forms and self.tabs.value != ASK:
            self._give(self.forms.call(self.tabs.value))

    def _give(self, call: Call) -> None:
        self._move(lambda: self.session.give(call))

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

    def _point(self, camera: str, across: float, down: float) -> None:
        with self.panel.acting():
            assert self.forms
            width_px, height_px = self.session.setup.view.image_size_px
            self.forms.load("look", {"camera": camera, "u": across * width_px, "v": down * height_px})
            self._give(self.forms.call("look"))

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
            if packet and not (self._drawn and packet.turn and drawn[1] == self._drawn[1]):
                self._begin(packet)
        self._drawn = drawn
        undo = undo_event(session.events)
        self.undo.disabled = not undo or bool(self.advice_tab.thread)
        self.undo.tooltip = undo and f"Back to decision {undo.decision}; the episode is then not comparable"
        room_steps = min(TIMELINE_STEPS, session.setup.task.horizon_steps) if packet else 0
        self.timeline.value = markup.timeline(timeline_entries(session.events), room_steps=room_steps)
        reveal(self._answer, packet)
        if packet:
            self._draw_packet(packet)
        else:
            self._draw_ending()
        self._show_tool()

    def _begin(self, packet: Packet) -> None:
        if not self.forms:
            self.forms = Forms(packet, self.session.setup.view.image_size_px, self._changed)
            self._answer.children = (self.tabs, self.forms.widget, self.advice_tab.widget)
        self.forms.begin(packet)

    def _draw_packet(self, packet: Packet) -> None:
        status = packet.status
        self.status.value = markup.chips(
            self.session.row,
            f"decision {packet.decision} ({status['decisions_left']} left)",
            f"step {status['step']} ({status['steps_left']} left)",
        )
        result = "" if packet.result == "Done." else packet.result
        self.told.value = markup.result(" ".join([result, *packet.proposal_also]).strip()) + markup.note(
            packet.note
        )
        self.cue.value = markup.cue(packet.shown_once) + markup.amendment(packet.observation)
        self.fields.value = markup.pairs(packet.observation)
        self.numbers.value = markup.geometry(packet.cameras, packet.proposal)

    def _draw_ending(self) -> None:
        row = self.session.row
        counts = markup.counted(row["decisions"], "decision"), markup.counted(row["steps"], "step")
        self.status.value = markup.chips(row, *counts)
        ending = f"The episode has ended: {row['end'].replace('_', ' ')}, score {row['score']:.0f}."
        self.told.value = markup.notice(ending, "good" if row["success"] else "bad")
        self.cue.value = self.fields.value = self.numbers.value = ""

    def _show_tool(self) -> None:
        tool = self.tabs.value if self.session.packet else None
        if self.forms:
            self.forms.show(None if tool == ASK else tool)
        reveal(self.advice_tab.widget, tool == ASK)
        reveal(self.send, tool not in (ASK, None))
        self.cameras.take_pointing(self._point if tool == "look" else None, self.session.setup.view.cameras)
        if tool == ASK:
            self.advice_tab.draw()
        self._preview()

    def _preview(self) -> None:
        """Show whether the tool call on screen would be refused, and draw its target on the images."""
        session, tool, advice = self.session, self.tabs.value, self.advice_tab.advice
        call = (advice and advice.call) if tool == ASK else self.forms and self.forms.call(tool)
        if not call or not (packet := session.packet):
            self.verdict.value = ""
            self.cameras.draw({})
            return
        refusal = session.refusal(call)
        hint = markup.text("Click a camera, or give a pixel.", "faint") if tool == "look" else ""
        self.verdict.value = markup.notice(refusal and f"This would be refused: {refusal}", "warn") or hint
        self.send.description = "Send anyway" if refusal else RUN_LABELS.get(tool, "Call")
        self.send.disabled = bool(self.advice_tab.thread)
        mark(self.send, "primary", not refusal)
        self.cameras.draw({} if call.tool in session.setup.view.aids else self._drawings(call, packet))

    def _drawings(self, call: Call, packet: Packet) -> dict[str, str]:
        episode = self.session.episode
        tool = next((each for each in packet.briefing.tools if each.name == call.tool), None)
        try:
            arguments = tool.check(markup.arguments_of(call)) if tool else {}
        except Refusal:
            return {}
        aims = overlay.aims(call.tool, arguments, packet.observation, episode.open.paths)
        cameras = episode.senses.calibrations()
        return {name: overlay.svg(camera, aims) for name, camera in cameras.items()}
