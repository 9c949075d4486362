"""`lib.diagnose` and `lib.events`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from lib.core import typed
from lib.core.errors import EpisodeError, UsageError
from lib.metrics.diagnoses import NOT_DIAGNOSED
from lib.record.events import Row
from lib.record.folder import journals_in
from lib.record.journal import Journal
from lib.record.rows import COUNTS, read_row_despite_damage
from lib.record.table import folder_table
from lib.replay.diagnosis import rescue
from lib.replay.diagnosis.findings import AIM_COLUMNS, findings, lost

_TEXT, _WHOLE = "str", "Int64"
_DIAGNOSIS = {
    **{"stage": _TEXT, "goals_met": _WHOLE, "goals": _WHOLE, "failure": _TEXT},
    **{"failure_step": _WHOLE, "failure_decision": _WHOLE, "failure_object": _TEXT, "diagnosis": _TEXT},
    **{"aim_error_mm": "float", "tracking_error_mm": "float"},
}
_LOST = dict(zip(rescue.COLUMNS, (_WHOLE, _WHOLE, _TEXT), strict=True))
_EVENT = {
    **{"step": _WHOLE, "time_s": "float", "decision": _WHOLE, "source": _TEXT, "event": _TEXT},
    **{"object": _TEXT, "hand": _TEXT, "detail": _TEXT, "recovered": "boolean", "decided": "boolean"},
    **dict.fromkeys(AIM_COLUMNS, "float"),
}


def diagnose(
    out: str | Path, *, lost_at: bool = False, tasks: Any = None, progress: bool = True
) -> pd.DataFrame:
    """Say why each episode of a run failed, by replaying it. No model is asked and nothing is rendered.

    docs/failures.md defines every value. Results are cached, so a second call is quick.

    Args:
        out: The folder of a run, a sweep or a schedule.
        lost_at: Whether to find the decision after which the reference script can no longer finish in the
            control steps that are left. This measures what our script can rescue, and takes longer.
        tasks: The names of the tasks to include; by default all.
        progress: Whether to show a progress bar.

    Returns:
        The episode table with more columns: the furthest `stage` of the goal, with `goals_met` of `goals`;
        the `failure` that decided the episode, with its `failure_step`, `failure_decision` and
        `failure_object`; the `diagnosis` in words; and if the failure was a grasp or a release, its
        `aim_error_mm` and `tracking_error_mm`. With `lost_at`, also `lost_at`, `lost_at_step` and `rescue`.
        An episode that cannot be replayed has the failure "not_diagnosed", and `diagnosis` says why.
    """

    def columns(journal: Journal, row: Row) -> Row:
        if pd.isna(row["success"]):
            return {"diagnosis": "The episode has no outcome."}
        if row["success"]:
            return {"stage": "success"}
        found = _or_why_not(lambda: findings(journal)["columns"], "diagnosis", failure=NOT_DIAGNOSED)
        return found | (_or_why_not(lambda: lost(journal), "rescue") if lost_at else {})

    table, episodes = _episodes(out, tasks, progress)
    added = _typed([columns(*each) for each in episodes], _DIAGNOSIS | (_LOST if lost_at else {}))
    result = table.drop(columns=list(added), errors="ignore").join(added)
    result.attrs["out"] = str(Path(out).expanduser().resolve())
    return result


def events(out: str | Path, *, tasks: Any = None, progress: bool = True) -> pd.DataFrame:
    """List what physically happened in each episode of a run: grasps, releases, goals met and mistakes.

    Args:
        out: The folder of a run, a sweep or a schedule.
        tasks: The names of the tasks to include; by default all.
        progress: Whether to show a progress bar.

    Returns:
        A row for each event, with its episode's settings and outcome, and: its control `step`, `time_s` and
        `decision`; the `source` of that step ("operator", "policy", "waiting" or "disturbance"); the `event`,
        its `object`, `hand` and `detail`; whether a mistake was `recovered` from; and whether it `decided`
        the episode. A grasp or a release has `aim_error_mm` (commanded against needed, with the parts
        `aim_x_mm`, `aim_y_mm` and `aim_z_mm`) and `tracking_error_mm` (reached against commanded). An episode
        that cannot be replayed has the one event "not_diagnosed", whose `detail` says why.
    """
    table, episodes = _episodes(out, tasks, progress)
    places: list[int] = []
    rows: list[Row] = []
    for place, (journal, row) in enumerate(episodes):
        found = episode_events(journal) if row["start"] else []
        places += [place] * len(found)
        rows += found
    settings = table.drop(columns=[*COUNTS, *_EVENT], errors="ignore")
    return settings.iloc[places].reset_index(drop=True).join(_typed(rows, _EVENT))


def episode_events(journal: Journal) -> list[Row]:
    """Return the events of one episode, with the columns that `events` adds."""
    found = _or_why_not(lambda: findings(journal), "detail", event=NOT_DIAGNOSED)
    return list(found.get("events", [found]))


def _episodes(
    out: str | Path, tasks: Any, progress: bool
) -> tuple[pd.DataFrame, Iterator[tuple[Journal, Row]]]:
    """Return the episode table of the chosen tasks, and each of its rows with its journal."""
    journals = journals_in(out)
    table = folder_table(read_row_despite_damage(each) | {"journal": at} for at, each in enumerate(journals))
    table = table[table["task"].isin(typed.names("task", tasks, dict.fromkeys(table["task"])))]
    episodes = [(journals[row["journal"]], row) for row in table.to_dict("records")]
    bar = tqdm(episodes, unit="episode", disable=not progress, delay=1, leave=False)
    return table.drop(columns="journal").reset_index(drop=True), iter(bar)


def _or_why_not(compute: Callable[[], Row], reason_column: str, **others: str) -> Row:
    """Return `compute()`, or if the episode cannot be replayed, the reason with some other columns."""
    try:
        return compute()
    except (UsageError, EpisodeError) as error:
        return {reason_column: str(error), **others}


def _typed(rows: list[Row], types: dict[str, str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(types), dtype=object)
    return table.fillna({name: "" for name, kind in types.items() if kind == _TEXT}).astype(types)
