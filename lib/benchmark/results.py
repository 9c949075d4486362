"""A result: the episode table of one entry, with exactly one row for each case of the benchmark."""

from pathlib import Path
from typing import Any

import pandas as pd

from lib.benchmark.pins import CASE, ENTRY_SETTINGS, FIXED_SETTINGS, case_of, cases, difference_from_pins
from lib.core.errors import UsageError
from lib.core.version import advice_if_other, release_name
from lib.record.events import Row
from lib.record.folder import RunFolder, run_folders
from lib.record.journal import Journal
from lib.record.rows import RowBuilder, read_row_despite_damage
from lib.record.table import folder_table


def attempts(out: Path) -> dict[tuple[Any, ...], tuple[Journal, Row]]:
    """Return each case's journal and row in an entry's folder, leaving out forks and branches.

    Raises UsageError if the folder holds any other episode, so that a result never picks among attempts.
    """
    found, pins = {}, cases("full")
    for cell in run_folders(out):
        for journal in cell.journals():
            if (row := read_row_despite_damage(journal))["branch"]:
                continue
            is_second = case_of(row) in found
            if (
                cause := "its case has another episode there"
                if is_second
                else difference_from_pins(row, pins)
            ):
                raise UsageError(
                    f"{journal.path} does not belong in an entry of this benchmark: {cause}."
                    + advice_if_other(cell.release())
                )
            found[case_of(row)] = journal, row | {"written_by": release_name(cell.release())}
    return found


def result_of(out: Path, size: str) -> pd.DataFrame:
    """Return the result of an entry's folder. A case that was not played is there, with no outcome."""
    if not (played := attempts(out)):
        raise UsageError(f"{out} holds no episode of the benchmark.")
    journal, _ = next(iter(played.values()))
    settings, pins = RunFolder(journal.folder).manifest()["configuration"], cases(size)
    rows = [
        played[case_of(pin)][1] if case_of(pin) in played else _not_played(pin, settings)
        for pin in pins.to_dict("records")
    ]
    table = folder_table({name: value for name, value in row.items() if name != "cell"} for row in rows)
    return pins[["benchmark", "domain", *CASE]].merge(table, on=CASE)


def _not_played(pin: dict[Any, Any], settings: Row) -> Row:
    builder = RowBuilder()
    builder.identity = {name: pin.get(name, "") for name in (*CASE, "task_id", *FIXED_SETTINGS)}
    builder.identity |= {name: settings[name] for name in ENTRY_SETTINGS}
    builder.identity |= {
        "start": "",
        "repeat": 0,
        "comparable": True,
        "proven": True,
        "policy_sees_state": False,
    }
    return builder.row(cause="not started")


def summary(result: pd.DataFrame) -> str:
    """Say how many of a result's cases were solved, and which suites still have cases with no outcome."""
    text = f"Benchmark {result['benchmark'][0]}: {result['success'].sum()} of {len(result)} cases solved."
    if len(open_suites := result.loc[result["success"].isna(), "suite"]):
        text += (
            f" It is incomplete, with no outcome for {len(open_suites)} in {', '.join(open_suites.unique())}."
        )
    return text
