"""Check a result against the benchmark and its run folders, and compare results."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from lib import metrics
from lib.benchmark.parts import SIZES
from lib.benchmark.pins import CASE, ENTRY_SETTINGS, case_of, cases, difference_from_pins
from lib.benchmark.results import attempts, result_of
from lib.core import typed
from lib.core.errors import UsageError
from lib.metrics.configurations import as_text
from lib.record.events import Row, StartEvent
from lib.record.folder import run_folders
from lib.record.journal import Journal
from lib.record.table import load
from lib.replay.audit import audit
from lib.replay.recorded import recorded_setup
from lib.replay.verify import find_mismatch

# These are compared even if the file leaves them out. So is every other column that it has.
_NEEDED = ("success", "end", "score", "decisions", "usd", *metrics.CONFIGURATION)
_RELATIVE_TOLERANCE = 1e-6  # a spreadsheet keeps fewer digits


def verify(result: str | Path, out: str | Path | None = None) -> pd.DataFrame:
    """Check that a result holds the benchmark's cases, and that its episodes replay to what it says.

    Args:
        result: A result file.
        out: The entry's run folder; by default the folder that the file is in.

    Returns:
        The result with two more columns: `verified`, which is empty for a case that never started, and
        `mismatch`, the first difference in words.

    Raises:
        UsageError: The file is not a whole result of this release's benchmark, or the folder holds
            episodes that are not one entry's first attempts.
    """
    claimed = _read_result(path := typed.path("result", result))
    if (size := _current_size(claimed)) is None:
        releases = [each for each in map(as_text, claimed.get("written_by", ())) if each]
        raise UsageError(
            f"{path} is of the benchmark {claimed['benchmark'][0]}, which this release does not have. "
            f"To verify it, use {releases[0] if releases else 'the release that wrote it'}."
        )
    folder = path.parent if out is None else typed.path("out", out)
    if not (cells := run_folders(folder)):
        raise UsageError(
            f"{folder} holds no episodes. Give `out`, the run folder that goes with this result."
        )
    settings = cells[0].manifest()["configuration"]
    for cell in cells[1:]:
        cell.require_same({name: settings[name] for name in ENTRY_SETTINGS})
    played, recorded = attempts(folder), {case_of(row): row for row in _rows(result_of(folder, size))}
    # Only our own client records its requests, so only a model's can be audited.
    findings = {case_of(row): row["finding"] for row in _rows(_audited(folder, settings))}
    mismatches = []
    for row in _rows(claimed):
        journal, _ = played.get(case := case_of(row), (None, None))
        mismatches.append(next(_mismatches(row, recorded[case], journal), findings.get(case, "")))
    verified = [
        not cause if cause or recorded[case_of(row)]["start"] else None
        for row, cause in zip(_rows(claimed), mismatches, strict=True)
    ]
    return claimed.assign(verified=pd.array(verified, "boolean"), mismatch=mismatches)


def compare(results: str | Iterable[str | Path], by: str | None = None) -> pd.DataFrame:
    """Compare every two results on the same cases, over all suites together.

    Args:
        results: Two or more result files, of one size and version. They are not replayed: `verify` does that.
        by: A column, such as "domain", for each of whose values a comparison gets a row.

    Returns:
        The table of `metrics.paired`. A case without an outcome counts in `unscored` and in the bounds.
    """
    if len(paths := typed.paths("results", results)) < 2:
        raise UsageError("Give two or more result files to compare.")
    tables = [_read_result(path.expanduser()) for path in paths]
    table = metrics.all_suites(pd.concat(tables, ignore_index=True))
    for path, each in zip(paths, tables, strict=True):  # an earlier version's cases are not on record here
        _require_cases(path, each, pd.concat(tables))
    return metrics.paired(table, by)


def _read_result(path: Path) -> pd.DataFrame:
    """Read a result. If it is of this release's benchmark, check that its rows are exactly the cases."""
    if not path.is_file():
        raise UsageError(
            f"{path} is not a file. Give a result, such as result_small.csv in an entry's folder."
        )
    result = load(path)
    if not {"benchmark", *CASE} <= set(result) or result["benchmark"].nunique() != 1:
        raise UsageError(f"{path} is not one result of the benchmark, as lib.benchmark.run writes it.")
    if size := _current_size(result):
        _require_cases(path, result, pins := cases(size))
        for row in _rows(result):
            if cause := difference_from_pins(row, pins):
                raise UsageError(f"In {path}, the row of {row['task']} is not the benchmark's: {cause}.")
    return result


def _current_size(result: pd.DataFrame) -> str | None:
    """Return a result's size, or None if it is of another version of the benchmark."""
    return next((size for size in SIZES if cases(size)["benchmark"][0] == result["benchmark"][0]), None)


def _require_cases(path: Path, result: pd.DataFrame, needed: pd.DataFrame) -> None:
    listed = [*map(case_of, _rows(result))]
    for case in map(case_of, _rows(needed)):
        if (count := listed.count(case)) != 1:
            raise UsageError(
                f"{path} has {count} rows for {case[0]} {case[1]}. Each case needs one, played or not."
            )


def _audited(folder: Path, settings: Row) -> pd.DataFrame:
    return audit(folder).query("branch == ''") if settings["operator"] == "model" else pd.DataFrame()


def _mismatches(claimed: Row, recorded: Row, journal: Journal | None) -> Iterator[str]:
    for name in dict.fromkeys([*_NEEDED, *claimed]):
        if not _same(claimed.get(name), recorded.get(name)):
            said, found = _text(claimed.get(name)), _text(recorded.get(name))
            yield f"{name} is {said!r} in the result, and {found!r} in the run folder"
    if journal and recorded["start"]:
        if mismatch := find_mismatch(journal):
            yield mismatch
        setup = recorded_setup(journal)
        if setup.prompt or journal.events_of(StartEvent)[0].rules != setup.rules:
            yield "its prompt was not the benchmark's"
        if str(setup.decision_limit) != recorded["max_decisions"]:
            yield "its limit on decisions was not the benchmark's"


def _text(value: Any) -> str:
    """Return a cell as text that is the same after a trip through a CSV file."""
    if pd.isna(value):
        return ""
    return as_text(str(value) if isinstance(value, bool) else value)


def _same(claimed: Any, recorded: Any) -> bool:
    are_numbers = isinstance(claimed, float) and isinstance(recorded, float)
    is_close = are_numbers and math.isclose(claimed, recorded, rel_tol=_RELATIVE_TOLERANCE)
    return is_close or _text(claimed).casefold() == _text(recorded).casefold()


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")
