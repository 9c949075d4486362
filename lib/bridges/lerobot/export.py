"""`lib.export_lerobot`: select a run's episodes and write them as a dataset, completely or not at all."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from lib.bridges.lerobot.frames import replay_frames
from lib.bridges.lerobot.openpi import OpenpiFrames
from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.record.folder import RunFolder, journals_in
from lib.record.rows import read_row
from lib.record.table import folder_table
from lib.replay.recorded import recorded_setup

FORMATS = ("v3", "openpi")
PROVENANCE = (
    *("suite", "task", "seed", "condition", "repeat", "cell", "branch", "operator", "model", "label"),
    *("policy", "policy_version", "end", "success", "score"),
)


def export_lerobot(
    out: str | Path,
    path: str | Path | None = None,
    *,
    format: str = "v3",
    tasks: Any = None,
    conditions: Any = None,
    failures: bool = False,
    cameras: Any = None,
    action_space: str | None = None,
    progress: bool = True,
) -> Path:
    """Replay a run's episodes, and write them as a LeRobot dataset. docs/lerobot.md describes it.

    Args:
        out: The folder of a run or a sweep.
        path: A new folder for the dataset; by default lerobot/ or openpi/ in the run folder.
        format: "v3" for LeRobot itself, or "openpi" for version 2.1 with the features that openpi reads.
        tasks: The names of the tasks to include; by default all.
        conditions: The conditions to include; by default all.
        failures: Whether to include failed episodes as well as successes.
        cameras: The cameras to include; by default all. Give [] for none.
        action_space: For openpi, the meaning of the actions, as in `policy_action_space`.
        progress: Whether to show a progress bar.

    Returns:
        The dataset's folder.
    """
    if not find_spec("pyarrow"):
        raise UsageError("Exporting needs pyarrow: run `pip install -e '.[lerobot]'` in the checkout.")
    from lib.bridges.lerobot.v2 import V2Writer
    from lib.bridges.lerobot.v3 import V3Writer

    for_openpi = choose("format", format, FORMATS) == "openpi"
    folder = RunFolder(out)
    target = Path(path or folder.path / ("openpi" if for_openpi else "lerobot")).expanduser().resolve()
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
    openpi = OpenpiFrames(suite, action_space) if for_openpi and suite.conventions else None
    if openpi and cameras is not None:
        raise UsageError(f"openpi's convention for {suite.name} chooses the cameras, so leave out `cameras`.")
    if action_space and not openpi:
        raise UsageError("action_space applies only to format='openpi', on a suite that has a convention.")

    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".lerobot-") as scratch:
        draft, rate_hz = Path(scratch, "dataset"), openpi.rate_hz if openpi else suite.control_hz
        writer = (V2Writer if for_openpi else V3Writer)(draft, suite.robot or suite.name, rate_hz)
        for row in tqdm(
            table.to_dict("records"), unit="episode", disable=not typed.flag("progress", progress)
        ):
            journal, provenance = (
                journals[row["episode"]],
                {name: row[name] for name in PROVENANCE if name in row},
            )
            writer.add(openpi.of(journal) if openpi else replay_frames(journal, shown), provenance)
        if openpi:
            writer.write_json("meta/run_keywords.json", openpi.run_keywords())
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
