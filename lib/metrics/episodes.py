"""Checks and tidies the episode table, and groups its rows, before anything is counted."""

from collections.abc import Iterable

import pandas as pd

from lib.core.errors import UsageError, choose
from lib.metrics.configurations import as_text, configuration_names
from lib.record.spreadsheet import REQUIRED

UNSCORED_ENDS = ("error", "interrupted", "over_budget")
TASK = ["task", "task_id"]
CASE = [*TASK, "seed"]

_TEXTS = ("suite", *TASK, "condition", "operator", "model", "robot", "start", "end", "kind")
_TEXTS_IF_PRESENT = ("group", "label")
_FLAGS = {"comparable": True, "proven": True, "policy_sees_state": False}  # with their values if absent


def prepare(table: pd.DataFrame) -> pd.DataFrame:
    """Copy and sort the episode table, give it plain types, and add `configuration` and `scored`.

    Only task, seed, condition and success are needed, so that results from elsewhere can be read too.
    """
    if not isinstance(table, pd.DataFrame):
        raise UsageError(f"Expected the episode table, as from lib.load(out); got {type(table).__name__}.")
    if len(table) and (missing := [name for name in REQUIRED if name not in table]):
        raise UsageError(f"Expected the episode table; this one has no column {', '.join(missing)}.")
    absent = {name: None for name in (*REQUIRED, *_TEXTS, *_FLAGS, "score") if name not in table}
    rows = table.reset_index(drop=True).assign(**absent)
    for name in rows.columns.intersection([*_TEXTS, *_TEXTS_IF_PRESENT]):
        rows[name] = rows[name].astype(object).map(as_text).astype(str)
    for name, default in _FLAGS.items():
        rows[name] = as_flags(rows[name]).fillna(default).astype(bool)
    is_cut_short = rows["end"].isin(UNSCORED_ENDS)
    rows["success"] = as_flags(rows["success"]).mask(is_cut_short)
    rows["score"] = rows["score"].astype(float).mask(is_cut_short)
    rows["repeat"] = numbers(rows, ["repeat"])["repeat"].fillna(0).astype(int)
    rows["scored"] = rows["success"].notna()
    rows["configuration"] = configuration_names(rows)
    # The policy condition has no operator, so runs of different operators hold identical episodes of it.
    is_copy = rows.duplicated(["suite", "configuration", *CASE, "repeat", "start", "end"])
    rows = rows[~(is_copy & (rows["condition"] == "policy") & (rows["start"] != ""))]
    return rows.sort_values(["suite", "configuration"], kind="stable", ignore_index=True)


def distinct_episodes(table: pd.DataFrame) -> pd.DataFrame:
    """Return `prepare(table)`, but raise UsageError if a configuration has one repeat of a case twice."""
    rows = prepare(table)
    comparable = rows[rows["comparable"]]
    copies = comparable[comparable.duplicated(["suite", "configuration", *CASE, "repeat"])]
    if len(copies):
        first = copies.iloc[0]
        raise UsageError(
            f"{first['configuration']} has more than one episode of {first['task']}, seed {first['seed']} "
            f"({len(copies)} repeated in all). Keep one of each, give each run its own label, or number "
            "them in the column `repeat`."
        )
    return rows


def has_repeats(rows: pd.DataFrame) -> bool:
    """Return whether any case of a prepared table was run more than once."""
    return bool(rows["repeat"].any())


def by_case(rows: pd.DataFrame, by: str | None = None, measures: Iterable[str] = ()) -> pd.DataFrame:
    """Merge the repeats of each case of a prepared table into one row. Every interval and test needs this.

    `success`, `score` and the `measures` become means over the scored repeats, which `repeats` counts.
    `success_if_failures` and `success_if_successes` count the unscored ones too. Other columns are the first
    repeat's. With `by`, repeats that differ in that column stay apart.
    """
    solved = rows["success"].astype(float)
    means = {name: rows[name].astype(float).where(rows["scored"]) for name in measures}
    means |= {"success": solved, "score": rows["score"]}
    means |= {"success_if_failures": solved.fillna(0), "success_if_successes": solved.fillna(1)}
    cases = rows.assign(**means, repeats=rows["scored"].astype(int))
    if not has_repeats(rows):
        return cases
    keys = list(dict.fromkeys([*row_keys(rows, by), *CASE]))
    begun = cases.assign(start=cases["start"].mask(cases["start"] == ""))
    groups = begun.groupby([cases[key] for key in keys], sort=False, dropna=False, observed=True)
    is_first = ~cases.duplicated(keys)
    cases[list(means)] = groups[list(means)].transform("mean")
    cases["repeats"] = groups["repeats"].transform("sum")
    cases["start"] = groups["start"].transform("first").fillna("")
    return cases.assign(scored=cases["repeats"] > 0)[is_first]


def group_column(rows: pd.DataFrame, by: str | None) -> list[str]:
    """Check the column `by`, and return it as a list, which is empty for None."""
    if by is None:
        return []
    taken = ("suite", "configuration", "condition", "success", "scored", "end")
    return [choose("column to group by", by, (str(name) for name in rows if name not in taken))]


def row_keys(rows: pd.DataFrame, by: str | None) -> list[str]:
    """Return the names of the columns by which episodes are grouped into the rows of a result."""
    return ["suite", "configuration", "condition", *group_column(rows, by)]


def totals(rows: pd.DataFrame, by: str | None, /, **values: pd.Series) -> pd.DataFrame:
    """Return a row for each group of episodes, with its counts and the sum of each of `values`.

    The counts are `episodes` and `unscored`. A sum with an unknown term is NaN.
    """
    terms = pd.DataFrame({"episodes": pd.Series(1, rows.index), "unscored": ~rows["scored"], **values})
    keys = [rows[key] for key in row_keys(rows, by)]
    sums, unknown = (
        each.groupby(keys, sort=False, dropna=False, observed=True).sum() for each in (terms, terms.isna())
    )
    return sums.mask(unknown > 0).reset_index()


def scored_groups(rows: pd.DataFrame, by: str | None) -> list[pd.DataFrame]:
    """Return the scored episodes of each group, in the same order as the rows of `totals`."""
    groups = rows.groupby(row_keys(rows, by), sort=False, dropna=False, observed=True)
    return [group[group["scored"]] for _, group in groups]


def numbers(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return these columns as integers or floats, with NaN for a missing value or a missing column."""
    columns = rows.reindex(columns=list(names))
    return columns.astype({name: float for name in columns if columns[name].dtype != "int64"})


def counted(is_true: pd.Series, is_known: pd.Series) -> pd.Series:
    """Convert `is_true` to 1 or 0 for each episode, with NaN where `is_known` is false."""
    return is_true.astype(int).where(is_known)


def has_independent_episodes(result: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Return, for each row of `result`, whether its episodes are statistically independent.

    Attempts made while developing guidance depend on each other, so they get no confidence interval.
    """
    keys = ["suite", "configuration"]
    dependent = set(rows.loc[rows["kind"] == "development", keys].itertuples(index=False, name=None))
    own = result[keys].itertuples(index=False, name=None)
    return pd.Series([key not in dependent for key in own], result.index, bool)


def as_flags(column: pd.Series) -> pd.Series:
    """Return a column as True, False or NA."""
    try:
        return column.astype(object).where(column.notna(), None).astype("boolean")
    except TypeError as error:
        raise UsageError(f"The column {column.name} must hold True, False or nothing.") from error
