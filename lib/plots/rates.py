"""Success rates with their intervals."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib import metrics
from lib.metrics.captions import UNPROVEN_MARK
from lib.plots.page import chart, label_rows, margin_note, percent_axis, rows_height_in
from lib.plots.style import INK, looks

_BOUNDS_NOTE = "Triangles: the rate if the unscored episodes were all failures, or all successes."


def success_overall(table: pd.DataFrame) -> Figure:
    """A bar for each configuration, over all its tasks."""
    result = metrics.success(table)
    fills = looks(result)

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.itertuples()):
            _rate_bar(axes, y, 0.62, row, fills[row.configuration])
        label_rows(axes, part["configuration"])
        percent_axis(axes, "Success")

    return chart(
        result, "Success", draw, lambda part: rows_height_in(part["configuration"]), note=_note(result)
    )


def success_by_task(table: pd.DataFrame) -> Figure:
    """A group of bars for each task. A configuration keeps its place in every group."""
    result = metrics.success(table, by="task")
    fills = looks(result)

    def labels(part: pd.DataFrame) -> dict[str, str]:
        unproven = part.groupby("task", sort=False)["unproven_tasks"].any()
        return {task: f"{task} {UNPROVEN_MARK}" if marked else task for task, marked in unproven.items()}

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        tasks, names = list(labels(part)), list(part["configuration"].unique())
        height = 0.8 / len(names)
        for row in part.itertuples():
            y = tasks.index(row.task) - 0.4 + (names.index(row.configuration) + 0.5) * height
            _rate_bar(axes, y, height, row, fills[row.configuration])
        label_rows(axes, labels(part).values())
        percent_axis(axes, "Success")

    def height_in(part: pd.DataFrame) -> float:
        return rows_height_in(labels(part).values(), least_in=0.17 * part["configuration"].nunique())

    return chart(result, "Success by task", draw, height_in, legend=fills, note=_note(result))


def _rate_bar(axes: Axes, y: float, height: float, row: Any, fill: Mapping[str, Any]) -> None:
    notes = [f"{row.successes}/{row.scored}"] if row.scored else []
    if row.scored:
        axes.barh(y, row.rate, height, **fill)
        axes.plot([row.low, row.high], [y, y], color=INK, linewidth=0.8, solid_capstyle="butt")
        # The dot shows a rate of zero, which has no bar.
        axes.plot(row.rate, y, "o", ms=4.5, mfc=fill["facecolor"], mec=INK, mew=0.7, clip_on=False)
    if row.unscored:
        notes.append(f"{row.unscored} unscored")
        for bound, marker in ((row.rate_if_failures, ">"), (row.rate_if_successes, "<")):
            axes.plot(bound, y, marker, ms=4.5, mfc="white", mec=INK, mew=0.7, clip_on=False, zorder=1.9)
    if row.malformed:
        notes.append(f"{row.malformed} malformed")
    margin_note(axes, y, ", ".join(notes))


def _note(result: pd.DataFrame) -> str:
    return _BOUNDS_NOTE if result["unscored"].any() else ""
