"""The episodes of a study, handed to an agent one after another as tool results."""

import json
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

from lib.bridges.mcp.meter import meter_event
from lib.core.errors import EpisodeError
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.episode.sending import Known, parts_to_send
from lib.episode.setup import Setup
from lib.record.events import StopEvent
from lib.record.rows import read_row
from lib.record.table import refresh_table
from lib.study.planning import Planned
from lib.study.session import Session

type Content = list[str | bytes]  # text, and JPEG images

START = Interface("start", "Begin the next episode, or be sent all of the one that is under way again.", ())
NEXT = "Call start for the next episode."


class AgentEpisodes:
    """Runs a study's episodes for an agent, one at a time.

    Its progress is read from the run folder, so a new connection continues where the last one stopped.
    """

    def __init__(self, episodes: list[Planned]) -> None:
        self._lock = threading.Lock()
        episodes = [each for each in episodes if each.setup.condition != "policy"]
        kinds = {(each.design, each.setup.condition): each.setup for each in episodes}
        self.tools = _tools_of_all(kinds.values())
        self._waiting = deque(each for each in episodes if not each.journal.has_ended())
        self._session: Session | None = None
        self._known = Known()
        self.finished = threading.Event()
        self._note_if_finished()

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Content:
        """Answer one tool call of the agent."""
        with self._lock:
            if not self._waiting:
                return ["Every episode of this study has ended."]
            try:
                if tool == START.name:
                    return self._start(self._waiting[0])
                if self._session is None:
                    return ["No episode is open, so that call was not run. Call start."]
                self._session.give(Call(tool, json.dumps(arguments, separators=(",", ":"))))
                return self._shown(self._session.packet, self._known)
            except EpisodeError as error:
                return self._stop_with_error(self._waiting[0], str(error))

    def _start(self, planned: Planned) -> Content:
        policy = planned.design.policy
        self._session = self._session or Session(planned.setup, planned.journal, policy, meter_event)
        if (packet := self._session.packet) is None:
            return self._shown(packet, None)
        briefing = packet.briefing
        tools = "\n".join(
            f"- {tool.name}: {tool.meaning} {json.dumps(tool.schema()['properties'], separators=(',', ':'))}"
            for tool in briefing.tools
        )
        opening = [
            briefing.rules,
            f"The tools of this episode, with their arguments:\n{tools}",
            briefing.task,
        ]
        return [
            *opening,
            *([f"Your note: {packet.note}"] if packet.note else []),
            *self._shown(packet, None),
        ]

    def _shown(self, packet: Packet | None, known: Known | None) -> Content:
        """Return the text and images to send to the agent, which are those that a model would get.

        How an episode ended is left out, since a model is never told that.
        """
        if packet is None:
            return self._move_on("The episode has ended.")
        content: Content = [packet.result] if packet.result else []
        parts = parts_to_send(packet, known)
        self._known = (known or Known()).after(packet, parts)
        for text, images in parts:
            content += [text, *images.values()]
        return content

    def _stop_with_error(self, planned: Planned, cause: str) -> Content:
        journal = planned.journal
        with journal.writing():
            journal.append(StopEvent(row=read_row(journal) | {"end": "error", "cause": cause}))
        refresh_table(planned.design.folder)
        return self._move_on("The simulator failed, so this episode does not count.")

    def _move_on(self, news: str) -> Content:
        self._waiting.popleft()
        self._session = None
        self._note_if_finished()
        return [f"{news} {NEXT if self._waiting else 'It was the last one of this study.'}"]

    def _note_if_finished(self) -> None:
        if not self._waiting:
            self.finished.set()


def _tools_of_all(setups: Iterable[Setup]) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return the tools of all kinds of episode together, since an MCP client asks for the list once."""
    namesakes = defaultdict(list, {START.name: [START]})
    for tool in (tool for setup in setups for tool in setup.tools):
        namesakes[tool.name].append(tool)
    return {name: _merged(tools) for name, tools in namesakes.items()}


def _merged(tools: list[Interface]) -> tuple[str, dict[str, Any]]:
    """Return one meaning and one schema that hold for all these tools of one name."""
    forms = defaultdict[str, list[Any]](list)
    for name, form in (each for tool in tools for each in tool.schema()["properties"].items()):
        forms[name] += [form] * (form not in forms[name])
    required = [{field.name for field in tool.fields if not field.nullable} for tool in tools]
    schema = {
        **tools[0].schema(),
        "properties": {name: {"anyOf": each} if each[1:] else each[0] for name, each in forms.items()},
        "required": [name for name in forms if all(name in each for each in required)],
    }
    is_alike = len({tool.meaning for tool in tools}) == 1
    return tools[0].meaning if is_alike else "It differs by episode: start says what it does.", schema
