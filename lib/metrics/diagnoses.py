"""The names of failures and stages, and tables of them, from `lib.diagnose` and `lib.events`."""

import pandas as pd

from lib.core.errors import UsageError
from lib.metrics.captions import caption, captioned
from lib.metrics.configurations import configuration_names
from lib.metrics.episodes import group_column, prepare, totals
from lib.record.rows import EPISODE

# The operator's mistakes, roughly in the order in which a task meets them.
FAILURES = (
    *("never_reached", "wrong_object", "closed_on_nothing", "dropped", "misplaced", "knocked_over"),
    *("undid_own_work", "collided", "stalled", "stopped_in_wrong_place", "fell"),
)
# What the column `failure` holds where no mistake of the operator's is named.
OTHER_CAUSES = ("too_slow", "disturbed", "unexplained", "not_diagnosed")
TOO_SLOW, DISTURBED, UNEXPLAINED, NOT_DIAGNOSED = OTHER_CAUSES
STAGES = ("start", "reached", "grasped", "moved", "arrived", "met", "success")

_METHOD = "Found by fixed rules from a replay and the hidden truth."
_LOST_AT = (
    "An episode is lost at the step after which the reference can no longer finish in the steps that are "
    "left, so this measures what our script can rescue."
)
_ATTEMPTS = {"grasp": "grasp", "closed_on_nothing": "missed grasp", "release": "release"}


def failures(diagnosed: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count episodes by the failure that decided them.

    Args:
        diagnosed: The result of `lib.diagnose`.
        by: A column, such as "task", to split the rows by.

    Returns:
        A row for each configuration, with its `episodes`, `successes` and a count for each failure that
        occurred. If `lost_at` was asked for, also the `median_lost_at_step`.
    """
    rows = _prepared(diagnosed)
    counts = {name: rows["failure"] == name for name in (*FAILURES, *OTHER_CAUSES)}
    counts = {name: is_it for name, is_it in counts.items() if is_it.any()}
    result = totals(rows, by, successes=rows["success"].fillna(False).astype(bool), **counts)
    method = f"Episodes by the failure that decided them. {_METHOD}"
    if "lost_at_step" in rows:
        keys = ["suite", "configuration", *group_column(rows, by)]
        medians = (
            rows["lost_at_step"].astype(float).groupby([rows[key] for key in keys], dropna=False).median()
        )
        result, method = result.join(medians.rename("median_lost_at_step"), on=keys), f"{method} {_LOST_AT}"
    return captioned(result, rows, method)


def stages(diagnosed: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count the episodes of `lib.diagnose` by the furthest stage of the goal, split by the column `by`."""
    rows = _prepared(diagnosed)
    result = totals(rows, by, **{name: rows["stage"] == name for name in STAGES})
    return captioned(
        result, rows, f"Episodes by the furthest stage of any goal that they left unmet. {_METHOD}"
    )


def aim(events: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Summarise how far off the grasps, the missed grasps and the releases were.

    Args:
        events: The result of `lib.events`.
        by: A column, such as "task" or "source", to split the rows by.

    Returns:
        A row for each configuration and `action`, with their `count`, the medians of
        `aim_error_mm` and `tracking_error_mm`, and the medians of the aim's error along each axis, which show
        a bias.
    """
    rows = attempts(events)
    groups = rows.groupby(["suite", "configuration", *group_column(rows, by), "action"], observed=True)
    errors = ["aim_error_mm", "tracking_error_mm", "aim_x_mm", "aim_y_mm", "aim_z_mm"]
    result = groups.size().to_frame("count").join(groups[errors].median()).reset_index()
    result.attrs["caption"] = f"Medians. {rows.attrs['caption']}"
    return result


def attempts(events: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `lib.events` that have an aim, with `configuration`, `action` and a caption."""
    if not isinstance(events, pd.DataFrame) or "aim_x_mm" not in events:
        raise UsageError("Expected the table of lib.events(out).")
    rows = events.assign(configuration=configuration_names(events))
    episodes = rows.drop_duplicates(["configuration", *rows.columns.intersection(EPISODE)])
    rows = rows[rows["event"].isin(_ATTEMPTS) & rows["aim_error_mm"].notna()]
    rows = rows.assign(action=pd.Categorical(rows["event"].map(_ATTEMPTS), list(_ATTEMPTS.values())))
    rows.attrs["caption"] = (
        "Aim error is from where the hand was needed to where it was told to be: a fault of seeing or "
        "judging. Tracking error is from where it was told to be to where it was: a fault of moving. "
        f"{caption(episodes)}"
    )
    return rows


def _prepared(diagnosed: pd.DataFrame) -> pd.DataFrame:
    rows = prepare(diagnosed)
    if "failure" not in rows:
        raise UsageError("Expected the table of lib.diagnose(out); this one has no column failure.")
    return rows
