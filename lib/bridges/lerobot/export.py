"""`lib.export_lerobot`: select a run's episodes and write them as a dataset, completely or not at all."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from lib.bridges.lerobot.frames import replay_frames
from lib.core import typed
from lib.core.errors import UsageError
from lib.record.folder import RunFolder, journals_in
from lib.record.rows import read_row
from lib.record.table import folder_table
from lib.replay.recorded import recorded_setup

PROVENANCE = (
    *("suite", "task", "seed", "condition", "repeat", "cell", "branch", "operator", "model", "label"),
    *("policy", "policy_version", "end", "success", "score"),
)


def export_lerobot(
    out: str | Path,
    path: str | Path | None = None,
    *,
    tasks: Any = None,
    conditions: Any = None,
    failures: bool = False,
    cameras: Any = None,
    progress: bool = True,
) -> Path:
    """Replay a run's episodes, and write them as a LeRobot v3 dataset with one frame per control step.

    Args:
        out: The folder of a run or a sweep.
        path: A new folder for the dataset; by default lerobot/ in the run folder.
        tasks: The names of the tasks to include; by default all.
        conditions: The conditions to include; by default all.
        failures: Whether to include failed episodes as well as successes.
        cameras: The cameras to write videos of; by default all. Give [] for none.
        progress: Whether to show a progress bar.

    Returns:
        The dataset's folder.
    """
    if not find_spec("pyarrow"):
        raise UsageError("Exporting needs pyarrow: run `pip install -e '.[lerobot]'` in the checkout.")
    from lib.bridges.lerobot.writer import DatasetWriter

    folder = RunFolder(out)
    target = Path(path or folder.path / "lerobot").expanduser().resolve()
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise UsageError(f"{target} exists already. Delete it, or give another path.")
    journals = {str(journal.path): journal for journal in journals_in(out)}
    table = folder_table(read_row(journal) | {"episode": name} for name, journal in journals.items())
    table = _chosen(table, tasks, conditions, typed.flag("failures", failures))
    # All are read now, so that a task that is no longer defined is refused before any rendering.
    suite, *others = (recorded_setup(journals[name]).suite for name in table["episode"])
    if any((each.name, each.robot) != (suite.name, suite.robot) for each in others):
        raise UsageError(
            "A dataset holds one suite and one robot. Choose `tasks`, or export one cell's folder."
        )
    shown = () if cameras in ([], (), "[]") else typed.names("camera", cameras, suite.cameras)

    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".lerobot-") as scratch:
        writer = DatasetWriter(draft := Path(scratch, "dataset"), suite.robot or suite.name, suite.control_hz)
        for row in tqdm(
            table.to_dict("records"), unit="episode", disable=not typed.flag("progress", progress)
        ):
            writer.add(
                replay_frames(journals[row["episode"]], shown),
                {name: row[name] for name in PROVENANCE if name in row},
            )
        writer.finish()
        draft.replace(target)
    return target


def _chosen(table: pd.DataFrame, tasks: Any, conditions: Any, failures: bool) -> pd.DataFrame:
    is_wanted = table["success"].notna() if failures else table["success"].fillna(False)
    for column, given in (("task", tasks), ("condition", conditions)):
        is_wanted &= table[column].isin(typed.names(column, given, table[column].unique()))
    chosen = table[is_wanted & (table["steps"] > 0)]
    if chosen.empty:
        lacking = "has moved and has an outcome" if failures else "succeeded; failures=True takes the others"
        raise UsageError(f"None of those episodes {lacking}.")
    return chosen
