"""One episode's diagnosis as plain values, which are kept in the user's cache folder."""

import functools
import hashlib
import json
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import platformdirs

from lib.core.code_digest import own_code
from lib.metrics.diagnoses import FAILURES
from lib.record.events import Row
from lib.record.journal import Journal
from lib.record.rows import read_row
from lib.record.storage import write_atomically
from lib.record.timeline import timeline_entries
from lib.replay.diagnosis.causes import deciding_failure, furthest_stage
from lib.replay.diagnosis.events import find_events
from lib.replay.diagnosis.history import Aim, History, Incident, replay_history
from lib.replay.diagnosis.rescue import find_lost
from lib.sim.rotations import length
from lib.suites import recorded_suite

AIM_COLUMNS = ("aim_error_mm", "aim_x_mm", "aim_y_mm", "aim_z_mm", "tracking_error_mm")


def findings(journal: Journal) -> dict[str, Any]:
    """Return an episode's `events`, as rows, and the `columns` that it adds to the episode table.

    Raise UsageError or EpisodeError if it cannot be replayed.
    """
    return _cached(journal, _find)


def lost(journal: Journal) -> Row:
    """Return the columns that say when a failed episode was lost. See `rescue.find_lost`."""
    return _cached(journal, find_lost)


def _find(journal: Journal) -> dict[str, Any]:
    row, history = read_row(journal), replay_history(journal)
    events = find_events(history, bool(row["success"]))
    describe = _describer(journal, history)
    if row["success"] is not False:
        return {"events": [describe(event) | {"decided": False} for event in events], "columns": {}}
    cause = deciding_failure(history, events, row["end"])
    # The cause may be no event of its own, as when the robot never got somewhere.
    events = [
        each for each in events if (each.at, each.kind, each.thing) != (cause.at, cause.kind, cause.thing)
    ]
    listed = [
        describe(each) | {"decided": each is cause}
        for each in sorted([*events, cause], key=lambda each: each.at)
    ]
    goals, decisive = [goal for goal in history.snapshots[-1].goals if not goal.forbids], describe(cause)
    columns = {
        "stage": furthest_stage(history, events),
        "goals_met": sum(goal.is_met for goal in goals),
        "goals": len(goals),
        "failure": cause.kind,
        **{f"failure_{name}": decisive[name] for name in ("step", "decision", "object")},
        "diagnosis": cause.detail,
        **{name: decisive[name] for name in ("aim_error_mm", "tracking_error_mm")},
    }
    return {"events": listed, "columns": columns}


def _describer(journal: Journal, history: History) -> Callable[[Incident], Row]:
    """Return a function that turns an event of this episode into a row."""
    entries = timeline_entries(list(journal.events()))
    ends = list(accumulate(sum(entry.moved.values()) for entry in entries))

    def describe(event: Incident) -> Row:
        entry, is_mistake = entries[bisect_left(ends, event.at)], event.kind in FAILURES
        sources = [
            name for name in ("waiting", "policy", "operator") for _ in range(entry.moved.get(name, 0))
        ]
        source = sources[event.at - 1 - ends[bisect_left(ends, event.at)]] if event.at else ""
        return {
            "step": history.steps[event.at],
            "time_s": event.at / history.control_hz,
            "decision": entry.decision,
            "source": "disturbance" if event.by_disturbance or event.kind.startswith("disturb") else source,
            "event": event.kind,
            "object": history.label(event.thing),
            "hand": event.hand,
            "detail": event.detail,
            "recovered": event.recovered_at is not None if is_mistake else None,
            **_aim_columns(event.aim),
        }

    return describe


def _aim_columns(aim: Aim | None) -> Row:
    if aim is None:
        return dict.fromkeys(AIM_COLUMNS)
    values_m = (length(aim.error_m), *aim.error_m.tolist(), aim.tracking_m)
    return {name: round(1000 * value_m, 1) for name, value_m in zip(AIM_COLUMNS, values_m, strict=True)}


def _cached(journal: Journal, compute: Callable[[Journal], dict[str, Any]]) -> dict[str, Any]:
    """Return `compute(journal)`, from the cache if neither the journal nor the code has changed since."""
    key = hashlib.sha256(_source_digest() + compute.__name__.encode() + journal.path.read_bytes())
    for part in own_code(recorded_suite(journal.plan().identity).make_world):
        key.update(part)
    path = Path(platformdirs.user_cache_dir("astra-embodied"), "diagnoses", f"{key.hexdigest()[:32]}.json")
    with suppress(OSError, ValueError):
        return dict(json.loads(path.read_bytes()))
    result = compute(journal)
    with suppress(OSError):  # without a cache it is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(result).encode(), durable=False)
    return result


@functools.cache
def _source_digest() -> bytes:
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
