"""`lib.traces`: what a world measures at every control step, from replaying the record."""

from pathlib import Path
from typing import Any

import pandas as pd

from lib.core import typed
from lib.episode.machine import Episode
from lib.episode.playback import play
from lib.metrics.captions import caption
from lib.metrics.configurations import configuration_names
from lib.record.folder import journals_in
from lib.record.journal import Journal
from lib.record.rows import EPISODE, read_row
from lib.record.table import folder_table
from lib.replay.recorded import recorded_setup


def traces(out: str | Path, tasks: Any = None) -> pd.DataFrame:
    """Replay a run, and return what the world measures at every control step.

    Args:
        out: The folder of a run, a sweep or a schedule.
        tasks: The names of the tasks to include; by default all.

    Returns:
        A table with one row for each control step of each episode that started. It has `step`, `time_s`, the
        `source` that supplied the step, and the suite's own measures. Step 0 is the start, and has no source.
    """
    journals = journals_in(out)
    table = folder_table(read_row(journal) | {"journal": index} for index, journal in enumerate(journals))
    table["configuration"] = configuration_names(table)
    table = table[table["task"].isin(typed.names("task", tasks, dict.fromkeys(table["task"])))]
    steps = [
        {name: row[name] for name in (*EPISODE, "configuration") if name in row} | step
        for row in table[table["start"] != ""].to_dict("records")
        for step in _steps(journals[row["journal"]])
    ]
    result = pd.DataFrame(steps)
    result.attrs["caption"] = caption(table)
    return result


def _steps(journal: Journal) -> list[dict[str, Any]]:
    episode = Episode(recorded_setup(journal))
    steps: list[dict[str, Any]] = []

    def note(source: str) -> None:
        moment = {"step": len(steps), "time_s": len(steps) / episode.setup.suite.control_hz, "source": source}
        steps.append({**moment, **episode.world.trace()})

    note("")
    episode.on_step = note
    for _ in play(episode, journal.events()):
        pass
    return steps
