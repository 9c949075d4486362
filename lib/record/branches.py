"""Undo, branches and forks: ways to return to an earlier decision without changing what was recorded."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from lib.core.errors import UsageError
from lib.core.model_keywords import MODEL_COLUMNS
from lib.record.events import (
    BranchPoint,
    CallEvent,
    EndEvent,
    Event,
    MeterEvent,
    PermanentEvent,
    PlanEvent,
    ProposalEvent,
    ReplyEvent,
    RequestEvent,
    Row,
    RowEvent,
    UndoEvent,
    UndoneEvent,
)
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.rows import HUMAN
from lib.record.storage import write_atomically
from lib.record.timeline import timeline_entries

NOT_INHERITED = PermanentEvent | PlanEvent | UndoneEvent | MeterEvent | RowEvent
_POLICY_COLUMNS = ("policy", "policy_version", "policy_digest")


def first_own_decision(plan: PlanEvent) -> int:
    """Return the number of an episode's first decision that was not copied from a parent episode."""
    return plan.parent.decision if plan.parent else 0


def undo_event(events: Sequence[Event]) -> UndoEvent | None:
    """Return the event that undoes the last decision, or None if there is nothing to undo.

    A decision that has so far only used `calculate`, `look` or `note` is skipped.
    """
    has_ended = isinstance(events[-1], EndEvent)
    plan = events[0]
    assert isinstance(plan, PlanEvent)
    own_from = first_own_decision(plan)
    for entry in reversed(timeline_entries(events)):
        calls = [turn.call for turn in entry.turns if turn.call and turn.call.decision >= own_from]
        if calls and (has_ended or entry.moved or any(call.false_claim for call in calls)):
            return UndoEvent(decision=calls[0].decision, from_line=entry.turns[0].before + 1)
    return None


def events_before(parent: Journal, decision: int) -> list[Event]:
    """Return an episode's events up to the start of a decision. Raise UsageError if it has no such one."""
    events = list(parent.events())
    starts = {each.decision: each.before for each in timeline_entries(events) if each.decision is not None}
    if decision not in starts:
        known = f"its decisions are 0 to {max(starts)}" if starts else "it has none"
        raise UsageError(f"{parent.name} has no decision {decision}: {known}.")
    return events[: starts[decision]]


def copy_until(
    parent: Journal,
    decision: int,
    identity: Row,
    settings: Mapping[str, Any] | None = None,
    *,
    with_requests: bool = False,
) -> Journal:
    """Create the journal that `identity` names, as a copy of `parent` up to the start of `decision`.

    Args:
        parent: The episode to copy. It is not changed.
        decision: The first decision that is not copied.
        identity: The copy's columns, with the name of its branch.
        settings: Entries of run.json that differ for the copy.
        with_requests: Whether to copy the conversation too, at no cost, for the same model to go on with.
    """
    events, plan = events_before(parent, decision), parent.plan()
    settings = plan.settings | dict(settings or {})
    if any(identity.get(name, "") != plan.identity.get(name, "") for name in _POLICY_COLUMNS):
        while isinstance(events[-1], ProposalEvent) and events[-1].moved is None:
            events.pop()  # the decision is to be about the new policy's proposal
    copied: list[Event] = []
    for event in events:
        if with_requests and isinstance(event, RequestEvent):
            copied.append(replace(event, reserved_usd=0.0, copied=True))
        elif with_requests and isinstance(event, ReplyEvent):
            copied.append(replace(event, usd=0.0, copied=True))
        elif not isinstance(event, NOT_INHERITED):
            copied.append(event)
    tokens = max((event.tokens for event in copied if isinstance(event, CallEvent)), default=0)
    point = BranchPoint(parent.name, decision, tokens)
    plan = replace(plan, id=uuid.uuid4().hex, identity=identity, parent=point, settings=settings)
    journal = RunFolder(parent.folder).journal_of(identity)
    write_atomically(journal.path, b"".join(event.as_line() for event in [plan, *copied]))
    return journal


def branch(parent: Journal, decision: int) -> Journal:
    """Create a journal for a person to continue, as a copy of `parent` up to the start of `decision`."""
    identity: Row = parent.plan().identity | dict.fromkeys(("operator_version", *MODEL_COLUMNS), "")
    identity |= {"operator": HUMAN, "comparable": False}
    folder = RunFolder(parent.folder)
    folder.working.mkdir(exist_ok=True)
    with FileLock(folder.working / "branches.lock"):
        identities = (identity | {"branch": f"b{number}"} for number in count(1))
        return copy_until(
            parent, decision, next(each for each in identities if not folder.journal_of(each).path.exists())
        )


def has_own_events(journal: Journal) -> bool:
    """Return whether anyone has made a call or asked a model in a branch since it left its parent."""
    first = first_own_decision(journal.plan())
    return any(
        isinstance(event, UndoEvent)
        or (isinstance(event, CallEvent | RequestEvent) and event.decision >= first)
        for event in journal.events()
    )


def discard(journal: Journal) -> Path:
    """Move a person's branch out of its run, into the folder discarded/, and return its new path."""
    plan = journal.plan()
    if not (plan.parent and plan.identity["operator"] == HUMAN):
        raise UsageError(f"{journal.name} is not a person's branch, so it cannot be discarded.")
    if journal.events_of(RequestEvent):
        raise UsageError(f"{journal.name} is the record of paid requests, so it stays in the run.")
    parents = {each.name: each.plan().parent for each in RunFolder(journal.folder).journals()}
    if children := [name for name, parent in parents.items() if parent and parent.episode == journal.name]:
        raise UsageError(f"{children[0]} branches from {journal.name}, so discard that first.")
    (kept := journal.folder / "discarded").mkdir(exist_ok=True)
    return journal.path.rename(kept / f"{journal.name}-{plan.id[:8]}.jsonl")
