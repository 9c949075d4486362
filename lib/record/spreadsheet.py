"""Read an episode table from a CSV file, which a spreadsheet program may have reformatted."""

import csv
import io
from itertools import islice
from pathlib import Path

import pandas as pd

from lib.core.errors import UsageError
from lib.core.typed import normalised
from lib.record.migration import ABLATION_SETTINGS
from lib.record.rows import COUNTS

MAX_BYTES = 100_000_000
FORMULA_START = r"(?=\s*[=+\-@])"
REQUIRED = ("task", "seed", "condition", "success")

_HEADER_WITHIN_LINES = 20
_FLAGS = ("success", "comparable", "proven", "policy_sees_state", "reused_seed", "verified", "clean")
_WHOLE = ("seed", "repeat", *COUNTS)
_NUMBERS = (*_WHOLE, "score", "usd", "unanswered_usd", "inference_s", "simulated_s")
_KEYWORDS = ("suite", "condition", "end", "kind")  # always in lower case
# These columns hold text, even if it looks like a number.
_NAMES = (
    *("task", "group", "label", "start", "operator", "model", "server", "prompt_hash", "interface", "policy"),
    *("policy_version", "guidance", "attempt", "gate", "latency", "max_decisions", "max_tokens"),
    *("task_id", "operator_version", "policy_digest", "robot", "robot_version", "moves"),
    *("perturbation", "perturbation_version", "cell", "stands_in_for", "benchmark", "controller"),
    *ABLATION_SETTINGS,
)
_MISSING = ("na", "n/a", "#n/a", "nan", "<na>")
_TRUTH = dict.fromkeys(("true", "1", "1.0", "1,0", "yes", "wahr", "vrai", "verdadero", "vero"), True)
_TRUTH |= dict.fromkeys(("false", "0", "0.0", "0,0", "no", "falsch", "faux", "falso"), False)


def read_csv(path: Path) -> pd.DataFrame:
    """Read an episode table. Raise a UsageError that names the line if a cell is invalid or ambiguous."""
    cells = _cells(path)
    for name in cells.columns.intersection([*_NAMES, *_KEYWORDS]):
        cells[name] = cells[name].map(normalised)
    for name in cells.columns.difference(_NAMES):
        cells[name] = cells[name].mask(cells[name].str.casefold().isin(_MISSING), "")
    for name in cells.columns.intersection(_NUMBERS):
        cells[name] = cells[name].str.replace(r"^\$\s*|\s*\$$|(?<=\d)[\s'\u2019](?=\d{3})", "", regex=True)
    numeric = [name for name in cells if name in _NUMBERS or _holds_numbers(name, cells[name])]
    mark = _decimal_mark(cells[numeric], path)
    table = cells.apply(lambda column: column.str.replace(f"^'{FORMULA_START}", "", regex=True))
    for name in cells:
        if name in _FLAGS:
            table[name] = _flags(cells[name], path)
        elif name in numeric:
            table[name] = _numbers(cells[name], mark, path)
        elif name in _KEYWORDS:
            table[name] = table[name].str.casefold()
    for name in ("task", "seed", "condition"):
        _refuse(cells[name], cells[name] == "", path, "every episode needs one")
    return table.reset_index(drop=True)


def _cells(path: Path) -> pd.DataFrame:
    """Read the cells as text, with normalised column names and the file's line numbers as the index."""
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    try:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for row in islice(reader, _HEADER_WITHIN_LINES):
                if {*REQUIRED} <= {*(names := ["_".join(cell.casefold().split()) for cell in row])}:
                    lines = [(reader.line_num, [cell.strip() for cell in each]) for each in reader]
                    return _body(names, dict(lines), path)
    except csv.Error as error:
        raise UsageError(f"{path} is not a table: {error}") from None
    raise UsageError(f"{path} has no header with the columns {', '.join(REQUIRED)}.")


def _body(names: list[str], lines: dict[int, list[str]], path: Path) -> pd.DataFrame:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UsageError(f"{path} has the column {twice[0]} twice.")
    width = max(index for index, name in enumerate(names, 1) if name)
    lines = {line: row for line, row in lines.items() if any(row)}
    for line, row in lines.items():
        if any(row[len(names) :]) or len(row) < width:
            raise UsageError(f"{path}, line {line}, has {len(row)} cells, and the header has {width}.")
    if not lines:
        raise UsageError(f"{path} has no episodes.")
    cells = pd.DataFrame([row[:width] for row in lines.values()], list(lines), names[:width], str)
    return cells.drop(columns="", errors="ignore")


def _form(mark: str) -> str:
    """Return a regular expression for an empty cell, or a number that has `mark` as its decimal mark."""
    point, grouping = (r"\.", ",") if mark == "." else (",", r"\.")
    return (
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d+|(?={point}\d))(?:{point}\d*)?(?:[eE][+-]?\d+)?|"
    )


def _holds_numbers(name: str, column: pd.Series) -> bool:
    is_number = column.str.fullmatch(f"{_form('.')}|{_form(',')}")
    return name not in (*_NAMES, *_FLAGS) and bool((column != "").any() and is_number.all())


def _decimal_mark(cells: pd.DataFrame, path: Path) -> str:
    """Decide whether decimals follow "." or ",", using only the cells that can be read in just one way."""
    reads = {mark: cells.apply(lambda column, mark=mark: column.str.fullmatch(_form(mark))) for mark in ".,"}
    votes = {mark: int((reads[mark] & ~reads[other]).sum().sum()) for mark, other in (".,", ",.")}
    if not any(votes.values()):
        for name in cells:
            is_ambiguous = cells[name].str.contains("[.,]") & reads["."][name]
            _refuse(
                cells[name], is_ambiguous, path, "it may have decimals or thousands; save without grouping"
            )
    return max(votes, key=votes.__getitem__)


def _numbers(column: pd.Series, mark: str, path: Path) -> pd.Series:
    _refuse(column, ~column.str.fullmatch(_form(mark)), path, f"expected a number with {mark!r} for decimals")
    plain = column.str.replace("," if mark == "." else ".", "").str.replace(mark, ".")
    if column.name in _WHOLE:
        numbers = pd.to_numeric(plain)
        _refuse(column, numbers.mod(1) > 0, path, "expected a whole number")
        return numbers if numbers.isna().any() else numbers.astype("int64")
    return plain.replace("", "nan").map(float).astype(float)  # pandas' parser can be off in the last digit


def _flags(column: pd.Series, path: Path) -> pd.Series:
    flags = column.str.casefold().map(_TRUTH)
    _refuse(column, flags.isna() & (column != ""), path, "expected TRUE, FALSE or nothing")
    return flags.astype("boolean")


def _refuse(column: pd.Series, is_bad: pd.Series, path: Path, cause: str) -> None:
    """Raise a UsageError that names the first cell for which `is_bad` is true, if there is one."""
    if is_bad.any():
        line = is_bad.idxmax()
        raise UsageError(f"{path}, line {line}: {column.name} is {column[line][:40]!r}; {cause}.")
