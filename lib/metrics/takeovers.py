"""Takeovers by what they were worth."""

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
    """From the policy's success rates alone, just before a takeover and just after."""
    if abs(round(after - before, 9)) >= 0.5:
        return "rescued" if after > before else "harmed"
    return "needless" if before >= 0.5 else "insufficient"


def takeover_rows(valued: pd.DataFrame) -> pd.DataFrame:
    """`lib.takeovers`' table with configurations named, and with its caption."""
    if "verdict" not in valued:
        raise UsageError("Expected the table of lib.takeovers(out).")
    rows = prepare(valued)
    episodes = rows.drop_duplicates(["suite", "configuration", "task", "seed"])
    rows.attrs["caption"] = f"{METHOD} {caption(episodes) if len(rows) else ''}".strip()
    return rows


def takeover_values(valued: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """A count for each verdict, and the mean gain in the policy's chance of success."""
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
