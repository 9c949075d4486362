"""Comparisons of two configurations: on the same cases, case by case, and over tasks."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lib.core.errors import UsageError, choose
from lib.metrics.captions import captioned
from lib.metrics.configurations import as_text, setting_texts
from lib.metrics.episodes import CASE, TASK, by_case, distinct_episodes, group_column, has_repeats, prepare
from lib.metrics.statistics import LEVEL, bonferroni, compare, p_value

_PAIR_COUNTS = ("pairs", "unscored", "unmatched", "both", "only_a", "only_b", "neither")
_BOUNDS = ("difference_min", "difference_max")
_ESTIMATE = ("difference", "difference_low", "difference_high")
_P = ("p", "p_uncorrected")
_SOLVED_BY = (
    *("only A", "A more often", "only B", "B more often"),
    *("equally often", "neither", "both", "unscored"),
)
_MAX_REASONS = 3  # in one caption


class _Comparison(NamedTuple):
    """The data for one row of a comparison table, before its significance test."""

    row: dict[str, Any]
    differences: np.ndarray  # A minus B, for each case or each task
    is_testable: bool


def paired(table: pd.DataFrame, by: str | None = None, *, within: str | None = None) -> pd.DataFrame:
    """Compare every two configurations of a suite on the cases that both have scored.

    Args:
        table: The episode table.
        by: A column, such as "task", for each of whose values a comparison gets a row.
        within: A column, such as "condition". Only configurations that agree in it are compared.

    Returns:
        A row for each comparison, with rates as fractions.

        - `pairs` is the sum of `both`, `only_a`, `only_b` and `neither`. `unscored` counts the cases that
          both ran but one did not score, and `unmatched` those that only one ran.
        - `difference` is A's success rate minus B's. `difference_min` and `difference_max` count every
          unscored episode against A and for A.
        - `p` is from the exact McNemar test, and `difference_low` to `difference_high` is the 95% interval
          that agrees with it. Both are corrected for all the comparisons in the result.
        - `p_uncorrected` has no correction. With `by`, `p_bonferroni` has the paper's, which counts only
          the groups of the same two configurations.

        With repeats, a case counts once, with the difference of its two success rates. The test is then
        Gaffke's, and the four counts are means over all the ways to pair one repeat from each side.
        If nothing can be paired, the caption and a warning say why.
    """
    rows = distinct_episodes(table)
    group = group_column(rows, by)
    comparisons, reasons = [], []
    for a, b in _every_two(by_case(rows, by), within):
        matched = _match(a, b, group)
        parts = matched.groupby(group, sort=False, dropna=False, observed=True) if group else [((), matched)]
        found = [_on_cases(a, b, part, dict(zip(group, key, strict=True))) for key, part in parts]
        groups = sum(len(each.differences) > 0 for each in found)
        for each in found:
            p = p_value(each.differences) if each.is_testable else math.nan
            each.row["p_bonferroni"] = bonferroni(p, groups)
        if not groups:
            reasons.append(why_unpaired(a, b))
        if _share_a_task(a, b):
            comparisons += found
    columns = [*group, *_PAIR_COUNTS, *_ESTIMATE, *_BOUNDS, *_P, *(["p_bonferroni"] if group else [])]
    result = comparison_table(comparisons, columns)
    method = f"Cases that both sides scored; p by {_test_name(rows)}. {correction_in_words(result)}"
    return _explained(result, rows, method, reasons, within)


def against_best(table: pd.DataFrame) -> pd.DataFrame:
    """Compare the configuration with a suite's highest success rate with each of the others.

    Returns:
        The rows of `paired` that have the best as A. Since the results chose it, the correction counts every
        two configurations, as in `paired`.
    """
    rows = distinct_episodes(table)
    comparisons, reasons, tests = [], [], 0
    for _, ranked in ranking(by_case(rows)).groupby("suite"):
        best, *others = ranked["cases"]
        tests += math.comb(len(ranked), 2)
        for other in others:
            comparisons.append(compare_on_cases(best, other, {}))
            reasons += [] if len(comparisons[-1].differences) else [why_unpaired(best, other)]
    result = comparison_table(comparisons, [*_PAIR_COUNTS, *_ESTIMATE, *_BOUNDS, *_P], tests)
    method = f"The best configuration against each other one; p by {_test_name(rows)}."
    return _explained(result, rows, f"{method} {correction_in_words(result)}", reasons)


def ranking(cases: pd.DataFrame) -> pd.DataFrame:
    """Sort the configurations of `by_case` that can be tested by their success, with each one's `cases`."""
    cases = cases[cases["comparable"] & (cases["kind"] != "development")]
    records = [
        (*key, part["success"].mean(), part) for key, part in cases.groupby(["suite", "configuration"])
    ]
    result = pd.DataFrame(records, columns=["suite", "configuration", "rate", "cases"]).dropna(subset="rate")
    return result.sort_values("rate", ascending=False, kind="stable", key=lambda rates: rates.round(12))


def across_tasks(table: pd.DataFrame, measure: str = "success") -> pd.DataFrame:
    """Compare every two configurations, with each task as one sample.

    This shows whether a lead would hold on other tasks of the same kind.

    Args:
        table: The episode table. The two sides need not share seeds.
        measure: "success" or "score". A Score counts as a fraction.

    Returns:
        A row for each comparison. `difference` is the mean, over the `tasks` that both have scored, of A's
        mean minus B's. `p` and the 95% interval from `difference_low` to `difference_high` agree, and are
        corrected for all the comparisons in the result; `p_uncorrected` is not. If nothing can be compared,
        the caption and a warning say why.
    """
    rows = distinct_episodes(table)
    measure = choose("measure", measure, ("success", "score"))
    scale = 100 if measure == "score" else 1
    values = rows[measure].astype(float) / scale
    if len(outside := rows.loc[(values < 0) | (values > 1 + 1e-9), measure]):
        raise UsageError(f"A Score must lie between 0 and 100; got {outside.iloc[0]:g}.")
    comparisons, reasons = [], []
    for a, b in _every_two(by_case(rows)):
        means_a, means_b = (side.groupby(TASK)[measure].mean() / scale for side in (a, b))
        leads = (means_a - means_b).dropna().to_numpy().round(12)
        counts = {"tasks": len(leads), "a_ahead": int((leads > 0).sum()), "b_ahead": int((leads < 0).sum())}
        if not _share_a_task(a, b):
            reasons.append(why_unpaired(a, b))
            continue
        if not len(leads):
            reasons.append(f"{_name(a)} and {_name(b)} have no task on which both have a known {measure}.")
        comparisons.append(_comparison(a, b, counts, leads))
    result = comparison_table(comparisons, ["tasks", "a_ahead", "b_ahead", *_ESTIMATE, *_P])
    method = f"Task means of {measure}; p by Gaffke's test, with the task as the unit."
    method += f" {correction_in_words(result)}"
    return _explained(result, rows, method, reasons)


def cases(table: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """Set two configurations side by side on each case that both ran, with the disagreements first.

    Args:
        table: The episode table.
        a: The name of one configuration, as tables show it.
        b: The name of the other.

    Returns:
        A row for each case, with `solved_by` and each side's end, Score, decisions and dollars. With
        repeats these are means, and the success `rate` takes the place of the end.
    """
    rows = distinct_episodes(table)
    a, b = (choose("configuration", name, rows["configuration"].unique()) for name in (a, b))
    if a == b:
        raise UsageError("Name two different configurations.")
    rows = rows[rows["configuration"].isin((a, b))]
    sides = [rows[rows["configuration"] == name] for name in (a, b)]
    measures = [name for name in ("decisions", "usd") if name in table]
    comparable = [side[side["comparable"]] for side in sides]
    # The end of one repeat would misdescribe a case, so the rate takes its place.
    shown = ["rate" if has_repeats(rows) else "end", "score", *measures]
    shown = [name for name in shown if name in (*table, "rate")]
    merged = [by_case(side, measures=measures * has_repeats(rows)) for side in comparable]
    _match(merged[0], merged[1], [])  # this refuses cases that began from different starts
    keys = ["suite", *CASE]
    columns = (side.assign(rate=side["success"])[[*keys, "success", *shown]] for side in merged)
    result = pd.merge(*columns, on=keys, suffixes=("_a", "_b")).drop(columns="task_id")
    solved_by = list(map(_solved_by, result.pop("success_a"), result.pop("success_b")))
    kinds = [name for name in _SOLVED_BY if has_repeats(rows) or "often" not in name]
    result.insert(3, "solved_by", pd.Categorical(solved_by, kinds))
    result = result.sort_values(["solved_by", "suite", "task", "seed"], ignore_index=True)
    return captioned(result, rows, f"A is {a}, and B is {b}.", why_unpaired(*sides) if result.empty else "")


def _solved_by(rate_a: float, rate_b: float) -> str:
    if math.isnan(rate_a + rate_b):
        return "unscored"
    if rate_a == rate_b:
        return {0.0: "neither", 1.0: "both"}.get(rate_a, "equally often")
    ahead = "A" if rate_a > rate_b else "B"
    return f"{ahead} more often" if min(rate_a, rate_b) else f"only {ahead}"


def reversal(fitted: pd.DataFrame, unfitted: pd.DataFrame) -> pd.DataFrame:
    """Test whether Hybrid leads Direct with a policy trained on the tasks, and trails it with another.

    Args:
        fitted: The episode table of a run whose policy was trained on the tasks.
        unfitted: That of a run whose policy was not. Direct uses no policy, so either table may hold it.

    Returns:
        Three rows with the columns of `paired`. `attrs["reversal"]` is True if A is ahead with `p` under
        0.05 in both of the first two.
    """
    both = pd.concat([fitted, unfitted], ignore_index=True)
    arms = {
        "Hybrid, fitted": _only_configuration(fitted, "hybrid", "The fitted run"),
        "Direct": _only_configuration(both, "direct", "The two runs together"),
        "Hybrid, unfitted": _only_configuration(unfitted, "hybrid", "The unfitted run"),
    }
    first, direct, last = (by_case(rows).assign(configuration=name) for name, rows in arms.items())
    comparisons = []
    for a, b in ((first, direct), (direct, last), (first, last)):
        comparisons.append(compare_on_cases(a, b, {}))
        if not len(comparisons[-1].differences):
            raise UsageError(why_unpaired(a, b))
    result = comparison_table(comparisons, [*_PAIR_COUNTS, *_ESTIMATE, *_BOUNDS, *_P])
    halves = result[:2]
    result.attrs["reversal"] = bool(((halves["difference"] > 0) & (halves["p"] < LEVEL)).all())
    method = (
        f"A reversal needs A ahead in both of the first two rows, by {_test_name(prepare(both))} at {LEVEL}. "
        f"These runs {'show' if result.attrs['reversal'] else 'do not show'} one. "
        f"{correction_in_words(result)}"
    )
    return captioned(result, pd.concat(arms.values()), method)


def _only_configuration(table: pd.DataFrame, condition: str, holder: str) -> pd.DataFrame:
    rows = prepare(table)
    rows = rows[(rows["condition"] == condition) & rows["comparable"]]
    if (count := len(rows.drop_duplicates(["suite", "configuration"]))) != 1:
        raise UsageError(f"{holder} must hold one configuration of {condition}; found {count}.")
    return distinct_episodes(rows)


def _every_two(rows: pd.DataFrame, within: str | None = None) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield the comparable episodes of each pair of configurations within a suite, as two tables."""
    rows = rows[rows["comparable"]]
    keys = [rows["suite"]]
    if within is not None:
        keys.append(rows[choose("column", within, map(str, rows))].astype(object).map(as_text))
        if (keys[-1].groupby([rows["suite"], rows["configuration"]]).nunique() > 1).any():
            raise UsageError(f"{within} varies inside a configuration, so give it as `by`, not as `within`.")
    for _, part in rows.groupby(keys):
        yield from combinations([side for _, side in part.groupby("configuration")], 2)


def _match(a: pd.DataFrame, b: pd.DataFrame, group: list[str]) -> pd.DataFrame:
    """Join two configurations' rows of `by_case`, with a row for each task and seed that either ran.

    Raises UsageError if the two began one of them from different states.
    """
    keys = list(dict.fromkeys(["suite", *CASE, *group]))
    kept = list(dict.fromkeys([*keys, "start", "success", "success_if_failures", "success_if_successes"]))
    matched = a[kept].merge(b[kept], how="outer", on=keys, suffixes=("_a", "_b"), indicator="ran")
    if group != ["repeat"] and matched.duplicated(["suite", *CASE]).any():
        raise UsageError(f"Cannot pair by {group[0]}: it differs between the episodes of one case.")
    # The fingerprint of a start includes the robot, and whatever a perturbation adds to the scene.
    if any(setting_texts(a[:1], name) != setting_texts(b[:1], name) for name in ("robot", "perturbation")):
        return matched
    scored = matched["success_a"].notna() & matched["success_b"].notna()
    # An episode that broke before it began has no fingerprint to compare.
    begun = (matched["ran"] == "both") & (matched["start_a"] != "") & (matched["start_b"] != "")
    differing = matched[(scored | begun) & (matched["start_a"] != matched["start_b"])]
    if len(differing):
        first = differing.iloc[0]
        raise UsageError(
            f"{_name(a)} and {_name(b)} began {first['task']}, seed {first['seed']}, from different starts "
            f"({len(differing)} of their cases did), and cannot be paired. Run both with the same versions "
            "of the suite and of MuJoCo."
        )
    return matched


def compare_on_cases(a: pd.DataFrame, b: pd.DataFrame, columns: dict[str, Any]) -> _Comparison:
    """Compare two configurations' rows of `by_case`. The row of the result starts with `columns`."""
    return _on_cases(a, b, _match(a, b, []), columns)


def _on_cases(a: pd.DataFrame, b: pd.DataFrame, matched: pd.DataFrame, group: dict[str, Any]) -> _Comparison:
    shared = matched[matched["ran"] == "both"]
    scored = shared.dropna(subset=["success_a", "success_b"])
    x, y = scored["success_a"].to_numpy(), scored["success_b"].to_numpy()
    # With repeats, a case is shared out as its pairs of one repeat from each side would fall.
    shares = (round(float(cell.sum()), 9) for cell in (x * y, x * (1 - y), (1 - x) * y, (1 - x) * (1 - y)))
    outcomes = [int(each) if each.is_integer() else each for each in shares]
    least = (shared["success_if_failures_a"] - shared["success_if_successes_b"]).mean()
    most = (shared["success_if_successes_a"] - shared["success_if_failures_b"]).mean()
    figures = (len(scored), len(shared) - len(scored), len(matched) - len(shared), *outcomes, least, most)
    row = group | dict(zip((*_PAIR_COUNTS, *_BOUNDS), figures, strict=True))
    return _comparison(a, b, row, (x - y).round(12))


def _comparison(
    a: pd.DataFrame, b: pd.DataFrame, row: dict[str, Any], differences: np.ndarray
) -> _Comparison:
    # Each attempt of guidance development was shaped by the earlier ones, so they are not independent trials.
    is_testable = len(differences) > 0 and "development" not in {*a["kind"], *b["kind"]}
    names = {"suite": a["suite"].iloc[0], "a": _name(a), "b": _name(b)}
    return _Comparison(names | row, differences, is_testable)


def comparison_table(
    comparisons: Sequence[_Comparison], columns: Sequence[str], tests: int = 0
) -> pd.DataFrame:
    """Test each comparison and return a table of them, corrected for that many `tests`, or else for all."""
    tests = tests or sum(each.is_testable for each in comparisons)
    records = []
    for row, differences, is_testable in comparisons:
        figures = {"difference": differences.mean() if len(differences) else math.nan}
        if is_testable:
            estimate, p = compare(differences, tests)
            figures = dict(zip((*_ESTIMATE, *_P), (*estimate, p, p_value(differences)), strict=True))
        records.append(row | figures)
    result = pd.DataFrame(records, columns=["suite", "a", "b", *columns])
    result.attrs["comparisons"] = tests
    return result.astype(dict.fromkeys((*_ESTIMATE, *_P), float))


def correction_in_words(result: pd.DataFrame) -> str:
    tests = result.attrs["comparisons"]
    corrected = f", and both have Bonferroni's correction for {tests} comparisons" if tests > 1 else ""
    return f"The 95% interval of a difference excludes zero exactly when p is under {LEVEL}{corrected}."


def _test_name(rows: pd.DataFrame) -> str:
    return "Gaffke's two-sided test" if has_repeats(rows) else "the exact two-sided McNemar test"


def _explained(
    result: pd.DataFrame, rows: pd.DataFrame, method: str, reasons: list[str], within: str | None = None
) -> pd.DataFrame:
    """Add the caption, with the reasons why some or all of the configurations could not be compared."""
    more = len(reasons) - _MAX_REASONS
    why = " ".join(reasons[:_MAX_REASONS]) + (f" {more} more could not be compared." if more > 0 else "")
    if result["difference"].notna().any():
        return captioned(result, rows, f"{method} {why}".strip())
    return captioned(result, rows, "", why or _why_no_two(rows, within))


def _why_no_two(rows: pd.DataFrame, within: str | None) -> str:
    if rows.empty:
        return ""
    comparable = rows[rows["comparable"]].drop_duplicates(["suite", "configuration"])
    names = [f"{row.configuration} in {row.suite}".removesuffix(" in ") for row in comparable.itertuples()]
    alike = f" with the same {within}" if within else ""
    return (
        f"Nothing to compare: it takes two configurations of one suite{alike}, and the comparable episodes "
        f"of this table have {'only ' + '; '.join(names) if names else 'none'}."
    )


def why_unpaired(a: pd.DataFrame, b: pd.DataFrame) -> str:
    """Return a sentence that says why two configurations have no scored task and seed in common."""

    def shared(*columns: str) -> bool:
        return bool(_values(a, columns) & _values(b, columns))

    def listed(column: str) -> str:
        sides = [[as_text(value) or "none" for value in side[column].unique()] for side in (a, b)]
        return " against ".join(", ".join(side[:3]) + ", ..." * (len(side) > 3) for side in sides)

    if not shared("suite"):
        reason = f"are runs of different suites ({listed('suite')})"
    elif not (a["comparable"].all() and b["comparable"].all()):
        reason = "include forks, or episodes with an undo or from a branch, which are never paired"
    elif not shared("task"):
        reason = f"have no task in common ({listed('task')})"
    elif not shared(*TASK):
        reason = f"ran different versions of their tasks (task_id {listed('task_id')})"
    elif not shared(*CASE):
        reason = f"never ran a task on the same seed (seeds {listed('seed')})"
    else:
        reason = "have no case that both scored"
    return f"{_name(a)} and {_name(b)} {reason}."


def _share_a_task(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    return bool(_values(a, TASK) & _values(b, TASK))


def _values(rows: pd.DataFrame, columns: Sequence[str]) -> set[tuple[Any, ...]]:
    return set(rows[list(columns)].itertuples(index=False, name=None))


def _name(side: pd.DataFrame) -> str:
    return str(side["configuration"].iloc[0])
