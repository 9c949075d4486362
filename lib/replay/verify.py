"""`lib.verify`: replay every episode from its seed and its commands, and compare with the record."""

import hashlib
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from lib.astra.transcript import rebuild_requests
from lib.core.errors import DamagedRecord, EpisodeError, TaskChanged
from lib.episode.machine import Episode
from lib.record.events import Event, InputEvent, RowEvent, StartEvent
from lib.record.folder import journals_in
from lib.record.journal import Journal
from lib.record.rows import RowBuilder, read_row, read_row_despite_damage
from lib.record.storage import decode
from lib.record.table import folder_table
from lib.replay.recorded import recorded_setup

STATE_TOLERANCE = 1e-9
COMPARED = ("instruction", "moved", "refusal", "false_claim")


def verify(out: str | Path) -> pd.DataFrame:
    """Replay every episode from its seed and its commands, and compare it with the record.

    Args:
        out: The folder of a run, a sweep or a schedule.

    Returns:
        The episode table with two more columns: `verified`, which is empty for an episode that never
        started, and `mismatch`, the first difference in words.
    """
    rows = []
    for journal in journals_in(out):
        row, mismatch = read_row_despite_damage(journal), find_mismatch(journal)
        rows.append(
            row | {"verified": not mismatch if row["start"] or mismatch else None, "mismatch": mismatch}
        )
    return folder_table(rows).astype({"verified": "boolean"})


def find_mismatch(journal: Journal) -> str:
    """The first difference between an episode's record and its replay, in words, or "" if there is none."""
    try:
        if not read_row(journal)["start"]:
            return ""
        return _replay_mismatch(journal) or _request_mismatch(journal)
    except (DamagedRecord, TaskChanged) as error:
        return str(error)


def _replay_mismatch(journal: Journal) -> str:
    episode, row_builder = Episode(recorded_setup(journal)), RowBuilder()
    episode.world.cross_check()
    for line, event in enumerate(journal.events(), 1):
        try:
            difference = _difference(episode, row_builder, event)
        except EpisodeError as error:
            difference = str(error)
        except (ValueError, KeyError, zlib.error) as error:  # valid JSON, but an array or a row is garbled
            difference = f"the line is damaged ({error!r})"
        if difference:
            return f"line {line}: {difference}"
        row_builder(event)
    return ""


def _difference(episode: Episode, row_builder: RowBuilder, event: Event) -> str:
    if isinstance(event, RowEvent) and event.row["success"] is not None:
        row = row_builder.row(**episode.ending())
        return next(
            (f"{name} differs" for name, value in event.row.items() if not _same(row.get(name), value)),
            "",
        )
    if not isinstance(event, StartEvent | InputEvent):
        return ""
    if episode.progress.end:
        return "the replay had already ended"
    replayed = episode.start() if isinstance(event, StartEvent) else episode.replay(event)
    for name in COMPARED:
        if getattr(replayed, name, None) != getattr(event, name, None):
            return f"{name} differs"
    for name, array in (getattr(event, "state", None) or {}).items():
        recorded, again = decode(array), episode.world.save()[name]
        if recorded.shape != again.shape or not np.allclose(
            recorded, again, 0, STATE_TOLERANCE, equal_nan=True
        ):
            return "the state differs"
    return ""


def _same(replayed: object, recorded: object) -> bool:
    if isinstance(replayed, float) and isinstance(recorded, float):
        return bool(np.isclose(replayed, recorded, equal_nan=True))
    return replayed == recorded


def _request_mismatch(journal: Journal) -> str:
    try:
        for number, (event, content) in enumerate(rebuild_requests(journal.events(), journal.images), 1):
            if hashlib.sha256(content).hexdigest() != event.sha256:
                return f"request {number} is not what was sent"
    except FileNotFoundError as error:
        return f"an image is missing: {error.filename}"
    return ""
