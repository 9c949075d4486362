"""The words and numbers of a person's packet: the task, the counts, the last result and the observation."""

from lib.core.packet import Packet
from lib.episode.tools import MAX_AIDS, MAX_REFUSALS
from lib.record.events import CalculationEvent, CallEvent
from lib.record.timeline import timeline_entries
from lib.study.session import Session
from lib.widgets import markup
from lib.widgets.parts import box, html
from lib.widgets.timeline import bar

TIMELINE_STEPS = 200  # the timeline's minimum span, so that it fills up as the episode runs


class Readout:
    """The text widgets that show a session. The console lays them out."""

    def __init__(self, session: Session) -> None:
        self._session, world, briefing = session, session.episode.world, session.episode.briefing
        assert briefing, "a session always has an operator"
        self.task = html("", markup.text(world.instruction, "title"))
        self.rules = html("meaning", markup.text(f"Complete when: {world.completion_rules}", "faint block"))
        self.status, self.cue, self.timeline, self.told = html("status"), html(), html(), html("told")
        self._numbers = html()
        self.reading = box("reading", self._numbers, html("", markup.briefing(briefing.task, briefing.rules)))

    def draw(self, tab: str | None) -> None:
        """Show the session as it is now, beside the console's tab of this name."""
        session, packet = self._session, self._session.packet
        room_steps = min(TIMELINE_STEPS, session.setup.task.horizon_steps) if packet else 0
        self.timeline.value = bar(timeline_entries(session.events), room_steps)
        if packet:
            self._draw_packet(packet, tab)
        else:
            self._draw_ending()

    def _draw_packet(self, packet: Packet, tab: str | None) -> None:
        status, decision = packet.status, self._session.episode.open
        allowances = [markup.counted(MAX_AIDS - decision.aids, "aid")] * bool(self._session.setup.view.aids)
        allowances.append(markup.counted(MAX_REFUSALS - len(decision.refusals), "refusal"))
        self.status.value = markup.chips(
            self._session.row,
            f"decision {packet.decision} ({status['decisions_left']} left)",
            f"step {status['step']} ({status['steps_left']} left)",
            f"{' and '.join(allowances)} left",
        )
        result = "" if packet.result == "Done." else packet.result
        told = markup.result(" ".join([result, *packet.proposal_also]).strip())
        if tab == "calculate" and (earlier := self._last_calculation()) not in ("", result):
            told += markup.notice(f"Last result: {earlier}")
        self.told.value = told + markup.note(packet.note)
        self.cue.value = markup.cue(packet.shown_once) + markup.amendment(packet.observation)
        self._numbers.value = markup.pairs(packet.observation) + markup.geometry(
            packet.cameras, packet.proposal
        )

    def _last_calculation(self) -> str:
        tool = output = ""
        for event in self._session.events:
            if isinstance(event, CallEvent):
                tool = event.tool
            elif isinstance(event, CalculationEvent) and tool == "calculate":
                output = event.output
        return output

    def _draw_ending(self) -> None:
        row = self._session.row
        counts = markup.counted(row["decisions"], "decision"), markup.counted(row["steps"], "step")
        self.status.value = markup.chips(row, *counts)
        ending = f"The episode has ended: {row['end'].replace('_', ' ')}, score {row['score']:.0f}."
        self.told.value = markup.notice(ending, "good" if row["success"] else "bad")
        self.cue.value = self._numbers.value = ""
