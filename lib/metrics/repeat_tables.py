"""What repeats of a case show: pass@k, pass^k, and how much of the variance lies between repeats."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from lib.core import typed
from lib.metrics.captions import captioned
from lib.metrics.episodes import by_case, distinct_episodes, has_independent_episodes, scored_groups
from lib.metrics.statistics import mean_interval
from lib.metrics.tables import success

_PASSES = ("pass_at_k", "pass_all_k")


def repeats(table: pd.DataFrame, by: str | None = None, *, k: int | None = None) -> pd.DataFrame:
    """Give each configuration's mean success, pass@k and pass^k, from the repeats of its cases.

    Args:
        table: The episode table of a run with `repeats`.
        by: A column, such as "task", to split the rows by.
        k: The number of tries; by default the most scored repeats that a case of the row has.

    Returns:
        A row for each configuration, with rates as fractions.

        - `rate`, from `low` to `high`, is the mean over `cases` of each case's success rate.
        - `pass_at_k` is the chance that at least one of k tries of a case succeeds, and `pass_all_k` (pass^k)
          that all do. Both are unbiased means over the `cases_with_k` that have k or more scored repeats, and
          have 95% intervals, such as `pass_at_k_low` to `pass_at_k_high`.
        - `repeat_variance_share` is the share of the variance of success that lies between the repeats of a
          case. It is 0 if a case always ends alike, and 1 if the case makes no difference.
    """
    rows = distinct_episodes(table)
    k = None if k is None else typed.whole("k", k, 1, 10**6)
    rates, groups = success(table, by), scored_groups(by_case(rows, by), by)
    figures = [_figures(group["repeats"].to_numpy(), group["success"].to_numpy(), k) for group in groups]
    result = rates.loc[:, :"unscored"].assign(cases=[len(group) for group in groups])
    result = result.join([rates[["rate", "low", "high"]], pd.DataFrame(figures, rates.index)])
    limits = [f"{name}_{end}" for name in _PASSES for end in ("low", "high")]
    result.loc[~has_independent_episodes(result, rows), limits] = math.nan
    method = (
        "pass@k is the chance that at least one of k tries of a case succeeds, and pass^k that all do. "
        "The variance of success that does not lie between repeats lies between cases. Intervals are "
        "Gaffke's."
    )
    return captioned(result, rows, method)


def _figures(tries: np.ndarray, rates: np.ndarray, k: int | None) -> dict[str, float]:
    """Return one row's figures, from each case's number of scored repeats and its success rate."""
    k = k or int(tries.max(initial=1))
    has_k = tries >= k
    # The successes among k of a case's repeats, drawn without replacement (Chen et al. 2021; Yao et al. 2024)
    drawn = (tries[has_k], np.rint(rates * tries)[has_k], k)
    chances = (1 - stats.hypergeom.pmf(0, *drawn), stats.hypergeom.pmf(k, *drawn))
    figures: dict[str, float] = {"k": k, "cases_with_k": int(has_k.sum())}
    for name, of_cases in zip(_PASSES, chances, strict=True):
        estimate = mean_interval(of_cases.round(12), (0, 1))
        figures |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
    return figures | {"repeat_variance_share": _variance_share(tries, rates)}


def _variance_share(tries: np.ndarray, rates: np.ndarray) -> float:
    """Divide the unbiased estimates of the variance within cases and of all the variance."""
    is_repeated = tries > 1
    tries, rates = tries[is_repeated], rates[is_repeated]
    if len(rates) < 2:
        return math.nan
    within = (rates * (1 - rates) * tries / (tries - 1)).mean()
    total = rates.mean() * (1 - rates.mean()) + rates.var(ddof=1) / len(rates)
    return min(1.0, float(within / total)) if total else math.nan
