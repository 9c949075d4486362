"""Several suites as one, so that tables can count and pair all their cases together."""

import pandas as pd

from lib.core.errors import UsageError
from lib.metrics.configurations import setting_texts
from lib.metrics.episodes import prepare

ALL_SUITES = "All suites"
# These settings follow from the suite, so one operator has other values of them in each.
SUITE_SETTINGS = ("condition", "interface", "prompt_hash", "controller", "max_decisions")


def all_suites(table: pd.DataFrame) -> pd.DataFrame:
    """Return the episode table with its suites merged into one, in which every case weighs the same.

    Args:
        table: The episode table. Within each suite, its episodes must have the same condition, interface,
            prompt, controller and limit on decisions, as those of `lib.benchmark` have.

    Returns:
        A table that every other function here takes. A task's name there starts with its suite's.
    """
    rows = prepare(table).drop(columns=["configuration", "scored"])
    if len(benchmarks := sorted(set(setting_texts(rows, "benchmark")))) > 1:
        named = " and ".join(each or "no benchmark" for each in benchmarks)
        raise UsageError(f"These results are of {named}, so they cannot be taken together.")
    merged = {"suite": ALL_SUITES, "task": rows["suite"] + " " + rows["task"], "group": rows["suite"]}
    for column in SUITE_SETTINGS:
        values = pd.Series(setting_texts(rows, column), rows.index)
        if len(mixed := rows["suite"][values.groupby(rows["suite"]).transform("nunique") > 1]):
            raise UsageError(
                f"The suites cannot be taken together, since {column} differs within {mixed.iloc[0]}."
            )
        merged[column] = values if values.nunique() == 1 else ""
    # A case that never began may have no task_id, and must still count with the others.
    known = rows["task_id"].mask(rows["task_id"] == "").groupby(merged["task"]).transform("first")
    is_unknown = (rows["task_id"] == "") & rows["success"].isna()
    return rows.assign(**merged, task_id=rows["task_id"].mask(is_unknown, known.fillna("unknown")))
