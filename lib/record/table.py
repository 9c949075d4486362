"""Load the episode table, and write it as a CSV file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from lib.core.errors import UsageError
from lib.core.typed import valid_text
from lib.record.events import Row
from lib.record.folder import RunFolder, journals_in
from lib.record.layout import sweep_of
from lib.record.migration import request_columns
from lib.record.rows import EPISODE, TEST_SERVER, TOKENS, read_row_despite_damage
from lib.record.spreadsheet import FORMULA_START, read_csv
from lib.record.storage import write_atomically


def folder_table(rows: Iterable[Row]) -> pd.DataFrame:
    """Build a sorted episode table from the rows of one run."""
    table = pd.DataFrame(row | {"cause": valid_text(row["cause"])} for row in rows)
    if table.empty:
        raise UsageError("That run folder has no episodes.")
    table = table.astype({"success": "boolean", "score": float})
    for name in ("requests", *TOKENS, "usd", "unanswered_usd"):  # an agent's are None
        table[name] = pd.to_numeric(table[name])
    _label_rehearsals(table)
    return table.sort_values([name for name in EPISODE if name in table], ignore_index=True)


def _label_rehearsals(table: pd.DataFrame) -> None:
    """Where every answer of a run came from the test server, label its unanswered episodes with it too."""
    if "stands_in_for" not in table:
        return
    by_model = table["operator"] == "model"
    is_answered = table["decisions"] + table["input_tokens"] + table["malformed_calls"] > 0
    used_test_server = by_model & (table["model"] == TEST_SERVER)
    runs = table.get("cell", pd.Series("", table.index))
    rehearsed = set(runs[used_test_server]) - set(runs[by_model & is_answered & ~used_test_server])
    unanswered = by_model & ~used_test_server & runs.isin(rehearsed)
    table["stands_in_for"] = table["stands_in_for"].mask(unanswered, table["model"]).fillna("")
    table.loc[unanswered, "model"] = TEST_SERVER


def load(out: str | Path | Iterable[str | Path]) -> pd.DataFrame:
    """Load the episode table of one or more runs.

    Args:
        out: The folder of a run, a sweep or a schedule, or a CSV file, or a list of these.

    Returns:
        A table with one row for each episode. docs/record.md describes its columns.
    """
    folders = [out] if isinstance(out, str | os.PathLike) else out
    tables = [_load_one(Path(each).expanduser()) for each in folders]
    if not tables:
        raise UsageError("The list of run folders is empty.")
    return pd.concat(tables, ignore_index=True)


def _load_one(path: Path) -> pd.DataFrame:
    if not path.is_file():
        return folder_table(map(read_row_despite_damage, journals_in(path)))
    table = read_csv(path)
    if {"operator", "server"} <= set(table) and "api" not in table:  # written by format 1
        table = table.join(pd.DataFrame(map(request_columns, table.to_dict("records"))))
    return table


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text_columns = [
        name
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column) and any(re.match(FORMULA_START, str(x)) for x in set(column))
    ]
    quoted = {name: table[name].str.replace(f"^{FORMULA_START}", "'", regex=True) for name in text_columns}
    write_atomically(path, table.assign(**quoted).to_csv(index=False).encode(errors="replace"))


def refresh_table(folder: RunFolder) -> pd.DataFrame:
    """Rebuild the episodes.csv of a run, or of its whole sweep, from the journals, and return the table."""
    folder = RunFolder(sweep_of(folder.path) or folder.path)
    table = load(folder.path)
    write_csv(table, folder.path / "episodes.csv")
    table.attrs["out"] = str(folder.path)
    return table
