"""Bar charts of success rates and of Scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib import metrics
from lib.metrics.captions import UNPROVEN_MARK
from lib.metrics.episodes import prepare
from lib.plots.looks import Looks, looks_of
from lib.plots.page import chart, grouped_chart, label_rows, margin_note, percent_axis, rows_height_in
from lib.plots.style import INK, fill
from lib.plots.sweeps import grid_chart

MOST_CLUSTERED = 5  # configurations; with more, clusters of bars give way to a grid
_BOUNDS_NOTE = "Triangles: the rate if the unscored episodes were all failures, or all successes."


def success_overall(table: pd.DataFrame) -> Figure:
    """Draw each configuration's success rate in an episode table, with its 95% interval."""
    looks = looks_of(table)
    result = looks.in_order(metrics.success(table))

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.itertuples()):
            _rate_bar(axes, y, 0.62, row, looks.fill(row.configuration, hatched=not looks.colour_key))
        label_rows(axes, part["configuration"])

    legend = {words: fill(colour) for words, colour in looks.colour_key.items()}
    return chart(
        result,
        "Success",
        draw,
        lambda part: rows_height_in(part["configuration"]),
        legend,
        note=_note(result),
    )


def success_by_task(table: pd.DataFrame) -> Figure:
    """Draw the success rates in an episode table, with a cluster of bars for each task."""
    return success_by(table, "task")


def success_by(table: pd.DataFrame, column: str) -> Figure:
    """Draw the success rates in an episode table, with a cluster of bars for each value of `column`."""
    result = metrics.success(table, by=column)
    column = result.columns[result.columns.get_loc("condition") + 1]  # as the table spells it
    if column != "task":
        result = result.sort_values(["suite", column, "configuration"], ignore_index=True)
    title, looks = f"Success by {column}", looks_of(table)
    if _needs_grid(result):
        counts = (result["successes"].astype(str) + "/" + result["scored"].astype(str)).where(
            result["scored"] > 0, ""
        )
        result.attrs["caption"] = (
            f"Successes over scored episodes, shaded by the rate. {metrics.caption(table)}"
        )
        return _grid(result.assign(value=result["rate"], text=counts), looks, column, title)
    return grouped_chart(result, looks, column, title, _rate_bar, _note(result))


def _needs_grid(result: pd.DataFrame) -> bool:
    return bool(result.groupby("suite")["configuration"].nunique().max() > MOST_CLUSTERED)


def _grid(cells: pd.DataFrame, looks: Looks, by: str, title: str) -> Figure:
    """Draw each `value`, from 0 to 1, with a row for each configuration and a column for each `by`."""
    is_unproven = cells.groupby(["suite", by], dropna=False)["unproven_tasks"].transform("any")
    columns = cells[by].map(str) + np.where(is_unproven, f" {UNPROVEN_MARK}", "")
    return grid_chart(looks.in_order(cells.assign(row=cells["configuration"], column=columns)), title, (0, 1))


def _rate_bar(axes: Axes, y: float, height: float, row: Any, look: Mapping[str, Any]) -> None:
    notes = [f"{row.successes}/{row.scored}"] if row.scored else []
    if row.scored:
        axes.barh(y, row.rate, height, **look)
        axes.plot([row.low, row.high], [y, y], color=INK, linewidth=0.8, solid_capstyle="butt")
        # The dot shows a rate of zero, which has no bar.
        axes.plot(row.rate, y, "o", ms=4.5, mfc=look["facecolor"], mec=INK, mew=0.7, clip_on=False)
    if row.unscored:
        notes.append(f"{row.unscored} unscored")
        for bound, marker in ((row.rate_if_failures, ">"), (row.rate_if_successes, "<")):
            axes.plot(bound, y, marker, ms=4.5, mfc="white", mec=INK, mew=0.7, clip_on=False, zorder=1.9)
    if row.malformed > 0:
        notes.append(f"{row.malformed} malformed")
    margin_note(axes, y, ", ".join(notes))
    percent_axis(axes, "Success")


def _note(result: pd.DataFrame) -> str:
    return _BOUNDS_NOTE if result["unscored"].any() else ""


def score_by_task(table: pd.DataFrame) -> Figure:
    """Draw the mean Score (0 to 100) of each task in an episode table as a bar, and each Score as a dot."""
    rows = prepare(table)
    scored = rows.dropna(subset="score")
    scores = {
        key: part.sort_values() for key, part in scored.groupby(["suite", "configuration", "task"])["score"]
    }

    def draw_bar(axes: Axes, y: float, height: float, row: Any, look: Mapping[str, Any]) -> None:
        notes = [f"{row.unscored} unscored"] if row.unscored else []
        if (each := scores.get((row.suite, row.configuration, row.task))) is not None:
            axes.barh(y, row.score, height, **look)
            spread = np.linspace(-0.3, 0.3, len(each) + 2)[1:-1]
            axes.plot(each, y + height * spread, "o", ms=2.5, mfc="white", mec=INK, mew=0.6, clip_on=False)
            notes.insert(0, f"{row.score:.0f}")
        margin_note(axes, y, ", ".join(notes))
        axes.set(xlim=(0, 100), xlabel="Score")

    result = metrics.success(table, by="task")
    if _needs_grid(result):
        result.attrs["caption"] = f"Mean Score. {metrics.caption(table)}"
        texts = result["score"].map("{:.0f}".format).replace("nan", "")
        return _grid(
            result.assign(value=result["score"] / 100, text=texts), looks_of(table), "task", "Score by task"
        )
    result.attrs["caption"] = f"Mean Score, with a dot for each episode. {metrics.caption(table)}"
    return grouped_chart(result, looks_of(table), "task", "Score by task", draw_bar)
