"""Tables for navigation: success, path efficiency, fidelity to the route, and how episodes stopped."""

import math

import numpy as np
import pandas as pd

from lib.core.errors import UsageError
from lib.metrics.captions import captioned
from lib.metrics.episodes import by_case, has_independent_episodes, prepare, scored_groups
from lib.metrics.statistics import mean_interval
from lib.metrics.tables import UNKNOWN_END, ends, success

STOPS = {"success": "good_stop", "bad_stop": "bad_stop", "out_of_steps": "step_limit"}  # by an episode's end
_MEASURES = ("spl", "ndtw", "sdtw")


def navigation(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Give navigation's standard measures, as means over the scored episodes.

    Args:
        table: The episode table of a navigation suite.
        by: A column, such as "task", to split the rows by.

    Returns:
        The columns of `success`, in which `rate` is SR, and the means of `spl`, `ndtw` and `sdtw` where the
        suite has them. Each is between 0 and 1, and has a 95% interval, such as `spl_low` to `spl_high`.
    """
    rows = prepare(table)
    if "spl" not in rows and rows["scored"].any():
        raise UsageError("Expected the episode table of a navigation suite; this one has no column spl.")
    result = success(table, by).drop(columns=["score", "malformed"])
    measures = [name for name in _MEASURES if name in rows]
    groups = scored_groups(by_case(rows, by, measures), by)
    for name in measures:
        means = [mean_interval(group[name].dropna(), (0, 1)) for group in groups]
        result[[name, f"{name}_low", f"{name}_high"]] = np.reshape(means, (-1, 3))
        result.loc[~has_independent_episodes(result, rows), [f"{name}_low", f"{name}_high"]] = math.nan
    method = (
        "Means over scored cases, each with Gaffke's 95% interval. For cases that either succeed or fail, "
        "that is Clopper-Pearson's."
    )
    return captioned(result, rows, method)


def stops(table: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count episodes that ended in a good STOP, in a bad STOP, at the step limit, and in each other way.

    `table` is the episode table of a navigation suite, and `by` a column to split the rows by.
    """
    result = ends(table, by).rename(columns=STOPS)
    leading = list(result.loc[:, :"unscored"])
    others = [name for name in result if name not in (*leading, *STOPS.values())]
    is_known = result.reindex(columns=[UNKNOWN_END], fill_value=0)[UNKNOWN_END] == 0
    unseen = {
        name: pd.Series(0, result.index).where(is_known) for name in STOPS.values() if name not in result
    }
    return result.assign(**unseen)[[*leading, *STOPS.values(), *others]]
