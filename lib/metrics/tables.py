"""Tables that suit every suite.

Each function takes the episode table, and returns a row for each configuration of a suite. `by` names a
column, such as "task", for each of whose values a configuration gets a row. What is not known is NaN.
"""

import math

import pandas as pd

from lib.metrics.captions import captioned
from lib.metrics.episodes import (
    UNSCORED_ENDS,
    by_case,
    counted,
    distinct_episodes,
    has_independent_episodes,
    has_repeats,
    numbers,
    prepare,
    row_keys,
    scored_groups,
    totals,
)
from lib.metrics.statistics import clopper_pearson, mean_interval
from lib.record.rows import KIND_PREFIX, TOKENS

STEP_SOURCES = ("operator", "policy", "waiting")
UNKNOWN_END = "unknown"

# Each count of the operator's mistakes, and the end of an episode that has too many of them.
_CONDUCT_ENDS = {"false_claims": "false_claims", "refusals": "refusals", "malformed_calls": "malformed"}
_NO_HYBRID = "This table has no episodes of the Hybrid condition."


def success(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Give the success rate of each configuration.

    Args:
        table: The episode table.
        by: A column, such as "task", to split the rows by.

    Returns:
        `rate` over the scored episodes, as a fraction, with its exact 95% interval from `low` to `high`.
        `rate_if_failures` and `rate_if_successes` count the unscored episodes too. `score` is the mean Score
        (0 to 100) of the episodes that have one, and `malformed` counts the episodes that ended so.
        With repeats, each of these rates and means is over the `cases`, which weigh the same.
    """
    rows = distinct_episodes(table)
    result = totals(
        rows,
        by,
        successes=_solved(rows),
        malformed=_ended_by(rows, "malformed_calls"),
        unproven_tasks=~rows["proven"] & ~rows.duplicated([*row_keys(rows, by), "task", "proven"]),
    )
    cases = by_case(rows, by)
    groups = cases.groupby(
        [cases[key] for key in row_keys(rows, by)], sort=False, dropna=False, observed=True
    )
    means = groups[["success", "success_if_failures", "success_if_successes", "score"]].mean()
    episodes, scored = result["episodes"], result["episodes"] - result["unscored"]
    if has_repeats(rows):
        intervals = [mean_interval(group["success"], (0, 1))[1:] for group in scored_groups(cases, by)]
        method = "Success as the mean over cases of their scored repeats, with Gaffke's 95% interval."
    else:
        intervals = [clopper_pearson(*counts) for counts in zip(result["successes"], scored, strict=True)]
        method = "Success over scored episodes, with an exact (Clopper-Pearson) 95% interval for each rate."
    result = result.assign(
        coverage=[f"{some} of {every} scored" for some, every in zip(scored, episodes, strict=True)],
        scored=scored,
        **({"cases": groups["success"].count().to_numpy()} if has_repeats(rows) else {}),
        successes=result.pop("successes"),
        rate=means["success"].to_numpy(),
        low=[low for low, _ in intervals],
        high=[high for _, high in intervals],
        rate_if_failures=means["success_if_failures"].to_numpy(),
        rate_if_successes=means["success_if_successes"].to_numpy(),
        score=means["score"].to_numpy(),
        malformed=result.pop("malformed"),
        unproven_tasks=result.pop("unproven_tasks"),
    )
    result.loc[~has_independent_episodes(result, rows), ["low", "high"]] = math.nan
    return captioned(result, rows, method)


def ends(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count the episodes of the episode table by how they ended, split by the column `by` if given.

    There is a column for each end that occurred: success, task failures, failures of conduct, and then the
    unscored ends. In a row with episodes whose end is `unknown`, a failure that was never seen is NaN.
    """
    rows = prepare(table)
    end = rows["end"].mask((rows["end"] == "") & _solved(rows), "success").replace("", UNKNOWN_END)
    last = [*_CONDUCT_ENDS.values(), *UNSCORED_ENDS]
    order = ["success", *sorted(set(end) - {"success", *last}), *last]
    counts = {name: end == name for name in order if (end == name).any()}
    result = totals(rows, by, **counts)
    if UNKNOWN_END in counts:
        for name in counts.keys() - {"success", UNKNOWN_END}:
            result[name] = result[name].mask((result[name] == 0) & (result[UNKNOWN_END] > 0))
    return captioned(result, rows, "Episodes by how they ended.")


def steps(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count the control steps that came from the operator, came from the policy, or were spent waiting.

    `table` is the episode table, and `by` a column to split the rows by. Shares are fractions of all steps,
    so a long episode weighs more than a short one.
    """
    rows = prepare(table)
    counts = ["decisions", "segments", "takeovers", "steps", *(f"{name}_steps" for name in STEP_SOURCES)]
    result = totals(rows, by, **numbers(rows, counts))
    # Steps spent waiting use none of the horizon, so `steps` leaves them out.
    supplied = result[[f"{name}_steps" for name in STEP_SOURCES]].sum(axis="columns")
    for name in STEP_SOURCES:
        result[f"{name}_share"] = _ratio(result[f"{name}_steps"], supplied.clip(lower=result["steps"]))
    return captioned(result, rows, "Control steps by who supplied them, pooled over all episodes.")


def rewrites(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """For Hybrid, give the fraction of the policy's proposals that it made under a rewritten instruction.

    `table` is the episode table, and `by` a column to split the rows by.
    """
    rows = prepare(table)
    rows = rows[rows["condition"] == "hybrid"]
    counts = numbers(rows, ["proposals", "rewritten_proposals"])
    result = totals(rows, by, episodes_with_rewrites=counts["rewritten_proposals"].clip(upper=1), **counts)
    result["rewritten_share"] = _ratio(result["rewritten_proposals"], result["proposals"])
    method = "The policy's proposals, pooled over all episodes."
    return captioned(result, rows, method, _NO_HYBRID if len(table) and rows.empty else "")


def takeover_kinds(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """For Hybrid, count takeovers by the kind of reason that the operator gave, with a column for each kind.

    `table` is the episode table, and `by` a column to split the rows by.
    """
    rows = prepare(table)
    rows = rows[rows["condition"] == "hybrid"]
    takeovers = numbers(rows, ["takeovers"])["takeovers"]
    kinds = numbers(rows, sorted(name for name in rows if name.startswith(KIND_PREFIX)))
    # An episode has a column only for the kinds that it had. With takeovers and no kind, none was asked for.
    is_known = (takeovers == 0) | kinds.notna().any(axis="columns")
    counts = {
        name.removeprefix(KIND_PREFIX): kinds[name].fillna(0).astype(int).where(is_known) for name in kinds
    }
    result = totals(rows, by, takeovers=takeovers, **counts)
    method = "Takeovers by the reason that the operator gave as each began."
    return captioned(result, rows, method, _NO_HYBRID if len(table) and rows.empty else "")


def conduct(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count false claims of completion, refused commands and malformed calls, and the episodes they ended.

    `table` is the episode table, and `by` a column to split the rows by.
    """
    rows = prepare(table)
    counts = numbers(rows, ["decisions", *_CONDUCT_ENDS])
    result = totals(
        rows,
        by,
        **counts,
        episodes_with_false_claims=counts["false_claims"].clip(upper=1),
        **{f"ended_by_{name}": _ended_by(rows, name) for name in _CONDUCT_ENDS},
    )
    return captioned(result, rows, "Totals over all episodes.")


def cost(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Give the requests, tokens, dollars (`usd`) and seconds that each configuration took.

    Args:
        table: The episode table.
        by: A column, such as "task", to split the rows by.

    Returns:
        Four rows for each configuration: `per` is "total", "episode", "decision" or "success". All spending
        counts, so the cost of a success includes the failed and the unscored episodes. An episode that never
        began, as when the cap ran out first, is left out of the cost of an episode.
    """
    rows = prepare(table)
    spent = numbers(rows, ["requests", *TOKENS, "usd", "unanswered_usd", "inference_s", "simulated_s"])
    uncached = spent["input_tokens"] - spent["cached_tokens"] - spent["cache_write_tokens"]
    spent.insert(2, "uncached_tokens", uncached)
    begun = rows["scored"] | (numbers(rows, ["steps", "requests", "usd"]) > 0).any(axis="columns")
    sums = totals(rows, by, **numbers(rows, ["decisions"]), begun=begun, successes=_solved(rows), **spent)
    divisors = {
        "total": pd.Series(1, sums.index),
        "episode": sums.pop("begun"),
        "decision": sums.pop("decisions"),
        "success": sums.pop("successes"),
    }
    parts = [
        sums.drop(columns=list(spent)).assign(
            per=per,
            **{name: _ratio(sums[name], divisor) for name in spent},
            inference_ratio=_ratio(sums["inference_s"], sums["simulated_s"]),
        )
        for per, divisor in divisors.items()
    ]
    result = pd.concat(parts).sort_index(kind="stable", ignore_index=True)
    return captioned(result, rows, "All spending counts, including that on failed and unscored episodes.")


def _ended_by(rows: pd.DataFrame, mistakes: str) -> pd.Series:
    """Return whether each episode ended because it made too many of these mistakes, or NaN if unknown."""
    did = rows["end"] == _CONDUCT_ENDS[mistakes]
    return counted(did, did | (numbers(rows, [mistakes])[mistakes].notna() & (rows["end"] != "")))


def _solved(rows: pd.DataFrame) -> pd.Series:
    return rows["success"].fillna(False).astype(bool)


def _ratio(top: pd.Series, bottom: pd.Series) -> pd.Series:
    return top / bottom.where(bottom > 0)
