"""The paper's tables, converted for `lib.metrics`. They are its authors' results, not this project's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lib import metrics
from lib.astra.prices import Prices, Usage
from lib.core.errors import UsageError
from lib.metrics.captions import PAPER_CREDIT
from lib.metrics.statistics import LEVEL, bonferroni

FOLDER = Path(__file__).parents[2] / "data" / "published"
MODEL = "gpt-6-astra"
TRANSLATION_SUCCESS_MM = 22.4  # the paper's limit on the position error of an in-hand translation
_FIGURES = ("value", "low", "high")
# List prices, in dollars a million tokens. The published totals do not tell which requests were long.
_PRICES = Prices.find(MODEL, {"input": 10, "cached_input": 1, "output": 50}, free_if_unknown=False)


def read(name: str) -> pd.DataFrame:
    """Read one of the CSV files in data/published, by its name without the extension."""
    if not (path := FOLDER / f"{name}.csv").is_file():
        raise UsageError(f"{path} is missing: the paper's tables come with a clone of the repository.")
    return pd.read_csv(path)


def robodojo() -> pd.DataFrame:
    """Return the paper's 100 RoboDojo episodes as an episode table.

    The two that went idle are failures without a Score.
    """
    rows = read("robodojo_episodes").rename(columns={"cached_input_tokens": "cached_tokens", "status": "end"})
    usages = rows[["input_tokens", "output_tokens", "cached_tokens"]].to_numpy().tolist()
    own_steps = rows["corrected_steps"].where(rows["condition"] == "hybrid", rows["steps"])
    return rows.assign(
        **_identity("RoboDojo", "hybrid") | {"condition": rows["condition"]},
        seed=rows["case"],
        end=rows["end"].replace("failure", ""),  # how an episode failed was not published
        score=100 * rows["score"],
        operator_steps=own_steps,
        policy_steps=rows["steps"] - own_steps,
        usd=[_PRICES.usd(Usage(*usage)) for usage in usages],
    )


def robolab() -> pd.DataFrame:
    """An episode table with RoboLab's published counts of successes."""
    return _episodes("RoboLab", read("robolab_successes"), ["task"])


def robocasa() -> pd.DataFrame:
    """An episode table with RoboCasa365's published counts of successes."""
    return _episodes(
        "RoboCasa365", read("robocasa_successes").drop(columns="horizon_steps"), ["group", "task"]
    )


def simple() -> pd.DataFrame:
    """Return the paper's SIMPLE results as an episode table.

    The guidance was rewritten after each attempt.
    """
    counts = read("simple_successes").rename(columns={"successes": "hybrid"})
    return _episodes("SIMPLE", counts, ["task"]).assign(kind="development")


def navigation() -> pd.DataFrame:
    """Return the paper's navigation results as an episode table, with a suite for each dataset.

    Astra chose its own moves, so it counts as Direct.
    """
    rows = read("navigation").replace({"system": {"Astra": "direct"}}).assign(task="all")
    rows["successes"] = rows["sr"] * rows["episodes"] // 100
    wide = (
        (name, part.pivot(index=["task", "episodes"], columns="system", values="successes").reset_index())
        for name, part in rows.groupby("dataset")
    )
    subsets = [
        _episodes(str(name), part.rename(columns={"episodes": "trials"}), ["task"]) for name, part in wide
    ]
    return pd.concat(subsets, ignore_index=True)


def navigation_spl() -> pd.DataFrame:
    """Return the paper's SPL, in percent, with a row for each system and a column for each dataset."""
    spl = read("navigation").pivot(index="system", columns="dataset", values="spl")
    return _credited(
        spl.reset_index().to_dict("records"),
        "SPL in percent, as a mean over 50 episodes. A dash is a system that has no result on that dataset.",
    )


def dexterous() -> pd.DataFrame:
    """Return the paper's mean Score for each dexterous task. It published neither episodes nor successes."""
    rows = read("dexterous_scores").melt("task", ["pi0.5", "direct", "hybrid"], "method", "score")
    unknown = {"seed": 0, "success": None}
    return pd.DataFrame(
        row | _identity("Dexterous", row["method"]) | unknown for row in rows.to_dict("records")
    )


def dexterous_means() -> pd.DataFrame:
    """Return each method's mean Score over the dexterous tasks, with its interval for tasks like them."""
    names = ("score", "interval_from", "interval_to")
    return _credited(
        (
            {"method": method} | dict(zip(names, metrics.mean_interval(scores, (0, 100)), strict=True))
            for method, scores in dexterous().groupby("method")["score"]
        ),
        "The mean of the ten tasks' Scores, with Gaffke's 95% interval for the mean over tasks like them.",
    )


def in_hand_rotation() -> pd.DataFrame:
    """Return the paper's in-hand rotation results for `plots.forest`.

    Each is the percentage of steps at the goal, pooled over the five rollouts.
    """
    rows = read("inhand_rotation")
    # Rounding to whole steps undoes the rounding of the published percentages.
    rows["value"] = 100 * (rows["at_goal_percent"] * rows["steps"] / 100).round() / rows["steps"]
    method = "At goal is within 0.1 rad of the turning target. The dot is the share of all steps"
    return _rollouts(rows.assign(weight=rows["steps"]), method)


def in_hand_translation() -> pd.DataFrame:
    """Return the paper's mean final position errors (mm) of in-hand translation, for `plots.forest`.

    Direct's is taken when its episode ended, and RL's at 15 s.
    """
    rows = read("inhand_translation").query("endpoint != 'matched'")
    method = (
        f"A rollout succeeds left of the vertical line, at {TRANSLATION_SUCCESS_MM} mm. With rotation it "
        "must also be within 10 degrees. The dot is the mean"
    )
    return _rollouts(rows.assign(value=rows["position_error_mm"], weight=1), method)


def humanoidbench() -> pd.DataFrame:
    """Return the paper's HumanoidBench mean returns, as fractions of each task's threshold.

    Each interval is plus and minus one standard deviation.
    """
    rows = read("humanoidbench_returns")
    for name, sign in zip(_FIGURES, (0, -1, 1), strict=True):
        rows[name] = (rows["astra_mean"] + sign * rows["astra_sd"]) / rows["threshold"]
    rows = rows.assign(suite="HumanoidBench", name=rows["task"], condition="hybrid")
    return _credited(
        rows.sort_values("value", ascending=False).to_dict("records"),
        "The vertical line is the threshold. Horizontal lines are one standard deviation over two seeds, not "
        "confidence intervals.",
    )


def locomotion_attempts() -> pd.DataFrame:
    """Return the paper's attempts at its course: the motion planner PASSAGE's, and Astra's five."""
    return _credited(
        read("locomotion_attempts").to_dict("records"),
        "Progress is how much nearer the goal is than at the start, and the final error is how far it still "
        "is. An attempt ends at the goal, in a fall, after 8 s with no progress, or at the horizon of 30 s.",
    )


def locomotion_interfaces() -> pd.DataFrame:
    """Return the paper's shares of locomotion rollouts with each outcome, for each command interface.

    The outcomes are: reached the goal and stopped, met strict success, and fell.
    """
    rows = read("locomotion_interfaces").melt(
        ["interface", "rollouts"], ["goal_and_stop", "strict_successes", "falls"]
    )
    return _credited(
        {"suite": row.variable.replace("_", " "), "name": row.interface, "condition": "hybrid"}
        | dict(
            zip(
                _FIGURES,
                (
                    100 * row.value / row.rollouts,
                    *100 * np.array(metrics.clopper_pearson(row.value, row.rollouts)),
                ),
                strict=True,
            )
        )
        for row in rows.itertuples()
    )


def rankings() -> pd.DataFrame:
    """Test each claim that one of Direct, Hybrid and pi0.5 beat another, in three senses.

    The senses are: on these very tasks, on most tasks like them, and in the mean over tasks like them. Each
    has a column of p, corrected for the number of claims, and a column that says whether the ranking holds.
    """
    studies = (robolab(), robodojo(), robocasa())
    leads = pd.concat([*map(metrics.across_tasks, studies), metrics.across_tasks(dexterous(), "score")])
    leads[["a", "b"]] = leads[["a", "b"]].map(_method)
    leads = leads[leads["b"].isin(("hybrid", "pi0.5")) & leads["a"].isin(("direct", "hybrid"))]
    uncorrected = {
        "on_these_tasks": [_p_on_these_tasks(*claim) for claim in leads[["suite", "a", "b"]].to_numpy()],
        "on_most_tasks": list(map(metrics.mcnemar, leads["a_ahead"], leads["b_ahead"])),  # the sign test
        "over_tasks": list(leads["p_uncorrected"]),
    }
    result = leads.loc[:, :"difference"].reset_index(drop=True)
    for sense, values in uncorrected.items():
        p = pd.Series([bonferroni(each, np.isfinite(values).sum()) for each in values])
        result[f"p_{sense}"], result[f"holds_{sense}"] = p, (p < LEVEL).astype("boolean").mask(p.isna())
    result.attrs["caption"] = (
        "On these tasks: McNemar's exact test where the pairs are published, and otherwise Fisher's. On most "
        "tasks: the sign test. Over tasks: Gaffke's test of the mean difference. Each p has Bonferroni's "
        f"correction over its column, and a ranking holds if it is under {LEVEL}. Dexterous compares Scores. "
        f"{PAPER_CREDIT}"
    )
    return result


def robocasa_pairs() -> pd.DataFrame:
    """Return the paper's paired RoboCasa365 results.

    Its own p is `p_uncorrected`, beside the corrected `p`.
    """
    pairs = read("robocasa_pairs").drop(columns="exact_p")
    pairs = pairs.rename(columns={"a_only": "only_a", "b_only": "only_b"})
    pairs["p_uncorrected"] = list(map(metrics.mcnemar, pairs["only_a"], pairs["only_b"]))
    pairs["p"] = [bonferroni(p, len(pairs)) for p in pairs["p_uncorrected"]]
    method = f"The exact McNemar test; p has Bonferroni's correction for {len(pairs)} comparisons."
    return _credited(pairs.to_dict("records"), method)


def _p_on_these_tasks(suite: str, a: str, b: str) -> float:
    if suite == "RoboDojo":
        return float(metrics.paired(robodojo())["p"].item())
    if suite == "RoboCasa365":
        (pair,) = (row for row in read("robocasa_pairs").itertuples() if {row.a, row.b} == {a, b})
        return metrics.mcnemar(pair.a_only, pair.b_only)
    if suite == "RoboLab":
        totals = read("robolab_successes").sum(numeric_only=True)
        return float(
            stats.fisher_exact([[totals[each], totals["trials"] - totals[each]] for each in (a, b)]).pvalue
        )
    return np.nan


def _method(configuration: str) -> str:
    return "pi0.5" if "pi0.5" in configuration else configuration.partition(" ")[0].casefold()


def _identity(suite: str, method: str) -> dict[str, object]:
    is_astra = method in ("direct", "hybrid")
    who = {"operator": "model", "model": MODEL} if is_astra else {"operator": "none", "policy": method}
    return {"suite": suite, "condition": _condition(method), "published": True, **who}


def _episodes(suite: str, counts: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Expand counts of successes to an episode table with a row for each trial.

    Which trials were paired is unknown, so no two rows share a seed.
    """
    methods = counts.melt([*keys, "trials"], var_name="method", value_name="successes").to_dict("records")
    return pd.DataFrame(
        {name: row[name] for name in keys}
        | _identity(suite, row["method"])
        | {"seed": f"{row['method']} {trial}", "success": trial < row["successes"]}
        for row in methods
        for trial in range(row["trials"])
    )


def _condition(method: str) -> str:
    return method if method in ("direct", "hybrid") else "policy"


def _credited(
    rows: Iterable[dict[Any, Any]], method: str = "Each with an exact 95% interval."
) -> pd.DataFrame:
    result = pd.DataFrame(rows)
    result.attrs["caption"] = f"{method} {PAPER_CREDIT}"
    return result


def _rollouts(rows: pd.DataFrame, method: str) -> pd.DataFrame:
    """The weighted mean of `value` for each task and controller, with the single rollouts as `points`."""
    means = (
        {
            "suite": str(task).replace("_", " and "),
            "name": "RL" if controller == "rl" else "Direct",
            "condition": _condition(str(controller)),
            "value": np.average(part["value"], weights=part["weight"]),
            "low": np.nan,
            "high": np.nan,
            "points": list(part["value"]),
        }
        for (task, controller), part in rows.groupby(["task", "controller"])
    )
    return _credited(means, f"{method}, and each tick is one of five rollouts.")
