"""`lib.audit`: check that a run's requests showed the model only what it is permitted to see."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lib.astra.conversation import NOT_RUN
from lib.astra.memory import Memory
from lib.astra.providers.base import Contents, DeclaredTool
from lib.astra.replies import Json, Reaction
from lib.astra.transcript import provider_for
from lib.core.errors import DamagedRecord, EpisodeError, TaskChanged
from lib.core.packet import Briefing, Packet, scene_of, scene_text
from lib.core.typed import valid_text
from lib.core.version import current_release, release_name
from lib.episode.machine import Episode
from lib.episode.sending import CLOSE_LOOK, changes_text, is_caption
from lib.episode.tools import FRAMES
from lib.episode.view import View
from lib.experts import scripts_for
from lib.record.events import (
    CallEvent,
    Event,
    ImageEvent,
    InputEvent,
    ProposalEvent,
    ReplyEvent,
    RequestEvent,
    Row,
    StartEvent,
    UndoneEvent,
    as_checkpoint,
)
from lib.record.folder import RunFolder, journals_in
from lib.record.journal import Journal
from lib.record.rows import is_agent, read_row_despite_damage
from lib.record.table import folder_table
from lib.replay.recorded import recorded_setup

_POLICY_TOOLS = {"accept", "edit", "rewrite"}
_SHOWN_CHARACTERS = 160


class _PromptChanged(Exception):
    """Another release wrote the record with another prompt, so there is nothing to compare it with."""


def audit(out: str | Path) -> pd.DataFrame:
    """Check that a run's requests held only what the operator is permitted to see.

    Args:
        out: The folder of a run, a sweep or a schedule.

    Returns:
        The episode table with two more columns: `clean`, and `finding`, the first problem in words.
        `clean` is empty for an episode that never started, or whose task or prompt a later release changed.
    """
    rows = []
    for journal in journals_in(out):
        row = read_row_despite_damage(journal)
        is_audited = bool(row["start"])
        try:
            finding = valid_text(next(_findings(journal, row), "")) if is_audited else ""
        except (EpisodeError, DamagedRecord) as error:
            finding = str(error)
        except (TaskChanged, _PromptChanged) as change:
            finding, is_audited = str(change), _release_of(journal) == current_release()
        rows.append(row | {"clean": not finding if is_audited else None, "finding": finding})
    return folder_table(rows).astype({"clean": "boolean"})


def _findings(journal: Journal, row: Row) -> Iterator[str]:
    episode = Episode(recorded_setup(journal))
    suite, is_direct = episode.setup.suite, row["condition"] == "direct"
    if row["operator"] in scripts_for(suite):
        yield f"{row['operator']} is a script that is handed the hidden truth"
    if is_agent(row):
        yield "an agent makes its own requests, so what it read cannot be accounted for"
    _require_same_prompt(journal, episode.briefing)
    permitted = _Permitted(view := episode.setup.view)
    for line, event in enumerate(journal.events(), 1):
        if is_direct and _uses_policy(event):
            yield f"line {line}: Direct made use of the policy"
        seen = event.saw.get("observation", {}) if isinstance(event, CallEvent) else {}
        if undeclared := seen.keys() - view.fields.keys():
            yield f"line {line}: the operator saw {min(undeclared)!r}, which this run does not permit"
        if isinstance(event, UndoneEvent) and row["requests"]:
            yield f"line {line}: requests on a path that was undone cannot be accounted for"
        if isinstance(event, RequestEvent) and episode.briefing:
            yield from (f"line {line}: {each}" for each in permitted.findings_in(event, episode.packet()))
        permitted.follow(event)
        if (checkpoint := as_checkpoint(event)) and suite.rewinds:
            episode.restore(checkpoint)
        elif isinstance(event, InputEvent):
            episode.replay(event)


def _require_same_prompt(journal: Journal, briefing: Briefing | None) -> None:
    """Raise _PromptChanged if another release gave the model another briefing or other tools."""
    release = _release_of(journal)
    if not briefing or release == current_release() or not (requests := journal.events_of(RequestEvent)):
        return
    start, tools = journal.events_of(StartEvent)[0], _newly_declared_tools(requests[0])
    if (start.rules, start.task, tools) != (briefing.rules, briefing.task, _tools_of(briefing)):
        raise _PromptChanged(
            "Not audited: this release has changed the prompt or the tools since the episode was run. "
            f"To audit it, use {release_name(release)}."
        )


def _release_of(journal: Journal) -> dict[str, str]:
    return RunFolder(journal.folder).release()


def _tools_of(briefing: Briefing) -> list[DeclaredTool]:
    return [DeclaredTool(tool.name, tool.meaning, tool.schema()) for tool in briefing.tools]


def _uses_policy(event: Event) -> bool:
    match event:
        case RequestEvent():
            return any(tool.name in _POLICY_TOOLS for tool in _newly_declared_tools(event))
        case CallEvent():
            return "proposal" in event.saw or "policy" in (event.moved or {})
    return isinstance(event, ProposalEvent)


def _newly_declared_tools(request: RequestEvent) -> list[DeclaredTool]:
    """Return the tools that a request declares, if they differ from those of the request before."""
    return provider_for(request.api).declared_tools(request.options) if request.options.get("tools") else []


class _Permitted:
    """The content that a request may hold: the replayed episode's observations, and the model's answers."""

    def __init__(self, view: View) -> None:
        self._cameras = (*view.image_names, *["look"] * view.has("look"), FRAMES)
        self._memory, self._has_history = Memory(), view.has("history")
        self._items: list[Json] = []  # of the last request
        self._forget()
        self._scene: dict[str, object] = {}  # of the last request, from the replayed episode

    def _forget(self) -> None:
        self._texts, self._images, self._answers = {CLOSE_LOOK, NOT_RUN}, set[str](), set[str]()

    def follow(self, event: Event) -> None:
        self._memory(event)
        if not self._has_history and as_checkpoint(event):
            self._forget()
        if isinstance(event, ImageEvent) and event.name in self._cameras:
            self._images.add(event.file)
        elif isinstance(event, ReplyEvent) and event.reaction == Reaction.USE:
            provider = provider_for(event.api)
            answer = provider.replayable(event.output)
            self._answers |= set(map(json.dumps, [*answer, *provider.without_reasoning(answer)]))

    def findings_in(self, request: RequestEvent, packet: Packet) -> Iterator[str]:
        self._texts |= {packet.briefing.rules, packet.briefing.task, scene_text(packet), packet.result}
        self._texts.add(changes_text(packet, self._scene))
        self._scene = scene_of(vars(packet))
        self._texts |= {message.text for message in self._memory.messages(packet, with_images=True)}
        for tool in _newly_declared_tools(request):
            if tool not in _tools_of(packet.briefing):
                yield f"the tool {tool.name!r} is not as the suite declares it"
        self._items[request.keep :] = request.add
        # Without history, what an earlier request was permitted to hold is not permitted now.
        for item in request.add if self._has_history else self._items:
            if json.dumps(item) in self._answers:
                continue
            contents = provider_for(request.api).contents(item) or Contents([json.dumps(item)])
            texts = [text for text in contents.texts if not is_caption(text, self._cameras)]
            if stray := [text for text in texts if text not in self._texts]:
                yield f"a request holds text that nothing permits: {self._excerpt(stray[0])!r}"
            if set(contents.images) - self._images:
                yield "a request holds an image that no permitted camera took"

    def _excerpt(self, stray: str) -> str:
        """Return an excerpt of a text, from where it starts to differ from the closest permitted text."""
        alike = max(len(os.path.commonprefix([stray, text])) for text in self._texts)  # noqa: RUF071
        return stray[max(0, alike - 20) :][:_SHOWN_CHARACTERS]
