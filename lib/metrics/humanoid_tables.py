"""Tables for a humanoid: progress on a course, returns, the gait clock, and whether a success lasts."""

import math

import numpy as np
import pandas as pd

from lib.core.errors import UsageError
from lib.metrics.captions import captioned
from lib.metrics.episodes import (
    TASK,
    by_case,
    distinct_episodes,
    has_independent_episodes,
    numbers,
    scored_groups,
    totals,
)
from lib.metrics.statistics import median_interval

_COURSE_COUNTS = {"strict_success": "strict_successes", "goal_and_stop": "goal_and_stop", "fell": "falls"}
_COURSE_MEANS = (
    "progress_m",
    "final_error_m",
    "travel_m",
    "peak_contact_n",
    "tracking_rmse_rad",
    "five_point_rmse_m",
)


def locomotion(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Give counts of successes and falls on a course, and the means of its measures, over scored episodes.

    `table` is the episode table of the course suite, and `by` a column to split the rows by. Each mean's name
    ends in its unit. A measure that the table lacks is left out.
    """
    rows = distinct_episodes(table)
    if rows["scored"].any() and "progress_m" not in rows:
        raise UsageError("Expected the episode table of a run of the course suite.")
    counts = {name: column for column, name in _COURSE_COUNTS.items() if column in rows}
    if "strict_successes" not in counts:
        counts = {"successes": "success", **counts}
    result = totals(rows, by, **{name: _if_scored(rows, column) for name, column in counts.items()})
    groups = scored_groups(rows, by)
    for name in (name for name in _COURSE_MEANS if name in rows):
        result[name] = [group[name].astype(float).mean() for group in groups]
    method = (
        "Counts and means over scored episodes. Progress is how much nearer the goal is than at the start. "
        "Peak contact is an episode's largest force on an obstacle."
    )
    return captioned(result, rows, method)


def hold_check(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count the scored episodes' successes, the successes that `held` for 2 s more, and the falls.

    `table` is the episode table of the household suite, and `by` a column to split the rows by.
    """
    rows = distinct_episodes(table)
    if rows["scored"].any() and "hold" not in rows:
        raise UsageError("Expected the episode table of a run of the household suite.")
    successes = _if_scored(rows, "success")
    held = _if_scored(rows, "hold").where(successes > 0, 0)
    result = totals(rows, by, successes=successes, held=held, falls=_if_scored(rows, "fell"))
    result.insert(result.columns.get_loc("episodes"), "scored", result.pop("episodes") - result["unscored"])
    method = "A success held if its goal stayed met for 2 s more without any command from the operator."
    return captioned(result, rows, method)


def returns(table: pd.DataFrame) -> pd.DataFrame:
    """Give the returns of the scored episodes, with a row for each task of each configuration.

    Args:
        table: The episode table of a suite that adds up a reward, such as humanoid.

    Returns:
        `mean_return`, its standard deviation `sd`, and whether it `reached` the task's `threshold`. A return
        has no bounds, so no interval for its mean could hold its level. `median_return` has an exact 95%
        interval, from `median_low` to `median_high`, if there are at least six cases. With repeats, a
        case's return is their mean.
    """
    rows = scored_returns(table)
    groups = scored_groups(by_case(rows, "task", ["return"]), "task")
    result = totals(rows, "task").drop(columns="unscored")
    counts = totals(rows, "task", successes=_if_scored(rows, "success"), falls=_if_scored(rows, "fell"))
    result["threshold"] = [group["threshold"].iloc[0] for group in groups]
    result["mean_return"] = [group["return"].mean() for group in groups]
    result["sd"] = [group["return"].std() for group in groups]
    result["reached"] = result["mean_return"] >= result["threshold"]
    medians = [median_interval(group["return"]) for group in groups]
    result[["median_return", "median_low", "median_high"]] = np.reshape(medians, (-1, 3))
    result.loc[~has_independent_episodes(result, rows), ["median_low", "median_high"]] = math.nan
    result[["successes", "falls"]] = counts[["successes", "falls"]]
    result["unproven_tasks"] = [int(not group["proven"].all()) for group in groups]
    method = (
        "Returns of the scored cases: the mean with the standard deviation, and the median with its exact "
        "95% interval, which takes six cases."
    )
    why_empty = "No scored, comparable episode has a return." if len(table) and rows.empty else ""
    return captioned(result, table, method, why_empty)


def gait_sweep(table: pd.DataFrame) -> pd.DataFrame:
    """Compare the frequencies of the gait clock, on the seeds that all of them have.

    Args:
        table: The joined episode tables of runs of one task that differ in `clock_hz`.

    Returns:
        A row for each frequency, with the mean and standard deviation of the return and of the speed in m/s.
        `return_gain` and `seeds_better` compare it with the slowest clock.
    """
    rows = scored_returns(table)
    if len(rows.drop_duplicates(["suite", *TASK, "robot"])) != 1:
        raise UsageError("A sweep takes scored episodes of one task, in one version and on one robot.")
    configurations = rows.groupby("clock_hz")["configuration"].nunique()
    if configurations.max() > 1:
        raise UsageError(f"The clock of {configurations.idxmax():g} Hz has several configurations: keep one.")
    measures = ["return", "speed_m_s", "fell"]
    paired = (
        by_case(rows, measures=measures).pivot(index="seed", columns="clock_hz", values=measures).dropna()
    )
    if paired.empty:
        raise UsageError("The clocks of this sweep have no seed in common.")
    earned, speed_m_s = paired["return"].astype(float), paired["speed_m_s"].astype(float)
    gains = earned.sub(earned.iloc[:, 0], axis="index")
    result = pd.DataFrame(
        {
            "seeds": len(paired),
            "mean_return": earned.mean(),
            "sd": earned.std(),
            "return_gain": gains.mean(),
            "seeds_better": (gains > 0).sum(),
            "speed_m_s": speed_m_s.mean(),
            "speed_sd": speed_m_s.std(),
            "falls": rows[rows["seed"].isin(paired.index)].groupby("clock_hz")["fell"].sum().astype(int),
        }
    ).reset_index()
    method = (
        "Means over paired seeds, of a script that changes only the gait clock. Speed is measured along +x."
    )
    return captioned(result, table, method)


def scored_returns(table: pd.DataFrame) -> pd.DataFrame:
    """Return the episodes that are scored, are comparable and have a return (a sum of rewards)."""
    rows = distinct_episodes(table)
    if not {"return", "threshold"} <= set(rows):
        raise UsageError("Expected the episode table of a suite with returns, such as humanoid.")
    return rows[rows["scored"] & rows["comparable"] & rows["return"].notna()]


def _if_scored(rows: pd.DataFrame, column: str) -> pd.Series:
    """Return a numeric column of the episode table, with 0 for each unscored episode."""
    return numbers(rows, [column])[column].where(rows["scored"], 0)
