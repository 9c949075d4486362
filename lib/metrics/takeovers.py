"""Tables of whether the operator helped by taking control from the policy, from `lib.takeovers`."""

import pandas as pd

from lib.core.errors import UsageError
from lib.metrics.captions import caption
from lib.metrics.episodes import group_column, prepare

VERDICTS = ("rescued", "harmed", "needless", "insufficient", "error")
METHOD = (
    "The policy finishes alone from just before each takeover and from just after. Rescued or harmed: its "
    "chance of success rises or falls by half or more. Otherwise needless if it was even or better before, "
    "and insufficient if not."
)


def verdict(before: float, after: float) -> str:
    """Classify a takeover as "rescued", "harmed", "needless" or "insufficient".

    `before` and `after` are the policy's success rates when it finishes alone from before and after it.
    """
    if abs(round(after - before, 9)) >= 0.5:
        return "rescued" if after > before else "harmed"
    return "needless" if before >= 0.5 else "insufficient"


def takeover_rows(valued: pd.DataFrame) -> pd.DataFrame:
    """Add the configurations' names and a caption to the table of `lib.takeovers`."""
    if "verdict" not in valued:
        raise UsageError("Expected the table of lib.takeovers(out).")
    rows = prepare(valued)
    episodes = rows.drop_duplicates(["suite", "configuration", "task", "seed", "repeat"])
    rows.attrs["caption"] = (
        f"{METHOD} {caption(episodes) if len(rows) else 'This run has no takeover.'}".strip()
    )
    return rows


def takeover_values(valued: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Count takeovers by their verdict.

    Args:
        valued: The result of `lib.takeovers`.
        by: A column, such as "task", to split the rows by.

    Returns:
        A row for each configuration, with a count for each verdict, the control `steps` that the takeovers
        took, and the mean `gain` in the policy's success rate, as a fraction.
    """
    rows = takeover_rows(valued)
    counted = rows.assign(
        takeovers=1,
        **{name: rows["verdict"] == name for name in VERDICTS},
        steps=rows["to_step"] - rows["from_step"],
        gain=(rows["after"] - rows["before"]).astype(float),
    )
    shown = [name for name in VERDICTS if name != "error" or counted[name].any()]
    groups = counted.groupby(["suite", "configuration", *group_column(rows, by)])
    result = groups.agg(dict.fromkeys(["takeovers", *shown, "steps"], "sum") | {"gain": "mean"}).reset_index()
    result.attrs["caption"] = rows.attrs["caption"]
    return result
