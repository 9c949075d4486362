"""Undo and branching: two ways to return to an earlier decision without changing what was recorded."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from filelock import FileLock

from lib.core.errors import UsageError
from lib.record.events import (
    BranchPoint,
    EndEvent,
    Event,
    MeterEvent,
    PermanentEvent,
    PlanEvent,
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
MODEL_COLUMNS = (
    *("operator_version", "model", "server", "api", "effort", "service_tier", "context", "request_options"),
)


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


def branch(parent: Journal, decision: int) -> Journal:
    """Create a journal for a person to continue, as a copy of `parent` up to the start of `decision`."""
    events = list(parent.events())
    entry = next((each for each in timeline_entries(events) if each.decision == decision), None)
    if entry is None:
        raise UsageError(f"{parent.name} has no decision {decision}.")
    inherited = [event for event in events[: entry.turns[0].before] if not isinstance(event, NOT_INHERITED)]
    identity: Row = parent.plan().identity | dict.fromkeys(MODEL_COLUMNS, "")
    identity |= {"operator": HUMAN, "comparable": False}
    folder = RunFolder(parent.folder)
    folder.working.mkdir(exist_ok=True)
    with FileLock(folder.working / "branches.lock"):
        for number in count(1):
            identity["branch"] = f"b{number}"
            journal = folder.journal_of(identity)
            if not journal.path.exists():
                break
        plan = replace(
            parent.plan(), id=uuid.uuid4().hex, identity=identity, parent=BranchPoint(parent.name, decision)
        )
        write_atomically(journal.path, b"".join(event.as_line() for event in [plan, *inherited]))
    return journal
