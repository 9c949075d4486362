"""Tables for in-hand control: how well an object is turned, and how near its target it ends."""

import pandas as pd

from lib.core.errors import UsageError
from lib.metrics.captions import captioned
from lib.metrics.episodes import CASE, counted, distinct_episodes

_KEYS = ["suite", "task", "configuration", "condition"]
_MEANS = {"at_goal": "at_goal_share", "error_rad": "error_rad", "speed_mae_rad_s": "speed_mae_rad_s"}
_ERRORS = ["position_error_mm", "rotation_error_deg"]


def rotation(table: pd.DataFrame) -> pd.DataFrame:
    """Give the measures of the rotation tasks in an episode table, for each task and configuration.

    `at_goal_share` is a fraction of steps, `error_rad` the mean orientation error, and `speed_mae_rad_s` the
    mean absolute error of speed. Each is a mean over steps, so a long episode weighs more than a short one.
    """
    rows = distinct_episodes(table)
    turning = _scored_with(rows, "at_goal", [*_MEANS, "steps", "waiting_steps"])
    steps = turning["steps"] + turning["waiting_steps"].fillna(0)
    weighted = {name: turning[column] * steps for column, name in _MEANS.items()}
    counts = {
        "episodes": 1,
        "successes": turning["success"],
        "drops": counted(turning["end"] == "drop", turning["end"] != ""),
        "steps": steps,
    }
    terms = turning[_KEYS].assign(**counts, **weighted).set_index(_KEYS)
    result = terms.groupby(_KEYS).sum().mask(terms.isna().groupby(_KEYS).any())
    result[list(weighted)] = result[list(weighted)].div(result["steps"], axis=0)
    method = (
        "Pooled over the executed steps of scored episodes. At goal is an error under 0.1 rad; "
        "speed is taken over a trailing 1 s."
    )
    return captioned(result.reset_index(), rows, method, _why_empty(rows, turning, "rotation"))


def endpoints(table: pd.DataFrame, traces: pd.DataFrame) -> pd.DataFrame:
    """Give the final errors of the translation tasks, and the policy's errors at the step where Direct ended.

    Direct may use up its decisions long before the horizon, so the second reading gives both the same time.

    Args:
        table: The episode table of the in_hand suite.
        traces: The result of `lib.traces` for the same run.

    Returns:
        A row for each task, configuration and `endpoint`, with the mean errors in mm and in degrees.
    """
    rows = distinct_episodes(table)
    ended = _scored_with(rows, "position_error_mm", [*_ERRORS, "steps"]).assign(endpoint="its own end")
    policy, parts = ended[ended["condition"] == "policy"], [ended]
    if (policy.groupby("task")["configuration"].nunique() > 1).any():
        raise UsageError("The table has several configurations of the policy on one task: keep one.")
    for name, direct in ended[ended["condition"] != "policy"].groupby("configuration"):
        cases = policy[[*_KEYS, "task_id", "seed", "repeat", "steps"]].merge(
            direct[[*CASE, "repeat", "steps"]], on=[*CASE, "repeat"], suffixes=("", "_direct")
        )
        # A policy that dropped the object sooner is read at its drop.
        cases["steps"] = cases[["steps", "steps_direct"]].min(axis=1)
        if len(cases):
            parts.append(_errors_at_steps(cases, traces).assign(endpoint=f"the end of {name}"))
    result = (
        pd.concat(parts)
        .astype({"success": int})
        .groupby([*_KEYS, "endpoint"])
        .agg(
            episodes=("seed", "size"),
            successes=("success", "sum"),
            mean_steps=("steps", "mean"),
            **{name: (name, "mean") for name in _ERRORS},
        )
    )
    method = "Mean errors of scored episodes, read at each endpoint."
    return captioned(result.reset_index(), rows, method, _why_empty(rows, ended, "translation"))


def _why_empty(rows: pd.DataFrame, kept: pd.DataFrame, kind: str) -> str:
    return f"This table has no scored episode of an in-hand {kind} task." if len(rows) and kept.empty else ""


def _errors_at_steps(cases: pd.DataFrame, traces: pd.DataFrame) -> pd.DataFrame:
    keys = ["task", "seed", "repeat", "steps"]
    moments = traces[(traces["condition"] == "policy") & (traces["branch"] == "")]
    moments = moments.rename(columns={"step": "steps"}).reindex(columns=[*keys, "success", *_ERRORS])
    moments["repeat"] = moments["repeat"].fillna(0)
    read = cases.merge(moments.drop_duplicates(keys), on=keys, how="left")
    if len(missing := read[read["success"].isna()]):
        task, seed = missing.iloc[0][["task", "seed"]]
        raise UsageError(
            f"The traces lack the policy's episode of {task}, seed {seed}: give lib.traces(out)."
        )
    return read


def _scored_with(rows: pd.DataFrame, measure: str, numbers: list[str]) -> pd.DataFrame:
    rows = rows.reindex(
        columns=[*_KEYS, "task_id", "seed", "repeat", "end", "success", "scored", "comparable", *numbers]
    )
    rows = rows[rows["scored"] & rows["comparable"] & rows[measure].notna()]
    return rows.astype({"success": bool} | dict.fromkeys(numbers, float))
