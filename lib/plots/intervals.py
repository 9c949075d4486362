"""Figures of estimates with their intervals: forest plots, and success against cost."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from lib import metrics
from lib.core.errors import UsageError
from lib.metrics.display import format_value, p_in_words
from lib.plots.looks import looks_of
from lib.plots.page import chart, label_rows, margin_note, rows_height_in
from lib.plots.style import COLOURS, GREY, INK
from lib.plots.sweeps import MOST_COMPARISON_ROWS, difference_grid

MOST_PRICED = 5  # configurations whose dollars a success the legend gives


def forest(
    rows: pd.DataFrame, title: str, axis: str, form: str = "{:.3g}", mark: float | None = None
) -> Figure:
    """Draw a forest plot: a dot for each estimate, on a line for its interval.

    Args:
        rows: The estimates, in the columns `name`, `value`, `low` and `high`. Optional columns are `suite`
            for panels, `condition` for colours, `points` for a list of the single values behind an estimate,
            and `note` for text beside it.
        title: The title of each panel.
        axis: The label of the horizontal axis.
        form: The format in which each value is printed.
        mark: A value at which to draw a vertical line.
    """
    if missing := [name for name in ("name", "value", "low", "high") if name not in rows]:
        raise UsageError(f"The estimates have no column {', '.join(missing)}.")
    rows = rows.assign(suite=rows.get("suite", ""))

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        if mark is not None:
            axes.axvline(mark, color=GREY, linewidth=0.8)
        for y, row in enumerate(part.itertuples()):
            colour = COLOURS.get(getattr(row, "condition", ""), GREY)
            axes.plot([row.low, row.high], [y, y], color=INK, linewidth=0.9, solid_capstyle="butt")
            if points := list(getattr(row, "points", ())):
                axes.plot(points, [y] * len(points), "|", ms=9, color=GREY)
            axes.plot(row.value, y, "o", ms=6, mfc=colour, mec=INK, mew=0.7)
            margin_note(axes, y, f"{form.format(row.value)}\n{getattr(row, 'note', '')}".strip())
        label_rows(axes, part["name"])
        axes.set_xlabel(axis)

    return chart(rows, title, draw, lambda part: rows_height_in(part["name"], least_in=0.2))


def leads_across_tasks(table: pd.DataFrame, measure: str = "success") -> Figure:
    """Draw `metrics.across_tasks` for an episode table and a `measure`, which is "success" or "score"."""
    result = metrics.across_tasks(table, measure)
    if result.groupby("suite").size().max() > MOST_COMPARISON_ROWS:
        return difference_grid(result, looks_of(table), f"Over tasks, in {measure}")
    points = 100 * result[["difference", "difference_low", "difference_high"]].astype(float)
    result[["value", "low", "high"]] = points
    result["name"] = [f"{a}\nminus {b}" for a, b in zip(result["a"], result["b"], strict=True)]
    result["note"] = ["" if pd.isna(p) else p_in_words(p) for p in result["p"]]
    return forest(result, "Over tasks", f"Difference of {measure}, in points", "{:+.1f}", mark=0)


def success_against_cost(table: pd.DataFrame) -> Figure:
    """Draw each configuration's success rate in an episode table against its dollars an episode.

    A dashed line joins the configurations that no cheaper one beats.
    """
    result, spent, looks = metrics.success(table), metrics.cost(table), looks_of(table)
    for per in ("episode", "success"):
        result[f"usd_{per}"] = spent.loc[spent["per"] == per, "usd"].to_numpy()
    is_few = len(result) <= MOST_PRICED

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for row in looks.in_order(part).itertuples():
            line: dict[str, Any] = {
                "color": looks.colours[row.configuration],
                "linewidth": 0.9,
                "alpha": 1 if is_few else 0.6,
            }
            axes.plot([row.usd_episode] * 2, [row.low, row.high], **line, clip_on=False)
            price = f": {format_value('usd', row.usd_success)} a success" if row.usd_success > 0 else ""
            label = f"{row.configuration}{price}"
            axes.plot(
                row.usd_episode,
                row.rate,
                label=label,
                **looks.point(row.configuration),
                clip_on=False,
                zorder=3,
            )
        by_price = part.dropna(subset=["usd_episode", "rate"]).sort_values(
            ["usd_episode", "rate"], ascending=[True, False]
        )
        best = by_price[by_price["rate"] > by_price["rate"].cummax().shift(fill_value=-1)]
        axes.plot(best["usd_episode"], best["rate"], "--", color=GREY, linewidth=0.8)
        least_usd, most_usd = part["usd_episode"].min(), part["usd_episode"].fillna(0).max()
        if 0 < 10 * least_usd < most_usd:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.set_xlim(0, 1.1 * most_usd or 1)
        axes.xaxis.set_major_formatter("${x:g}")
        axes.set(xlabel="Dollars an episode", ylabel="Success", ylim=(0, 1.04))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if is_few:
            axes.legend(loc="upper left", bbox_to_anchor=(0, -0.22), borderpad=0, fontsize=8)
        sns.despine(ax=axes, left=True, bottom=True)

    legend, note = None if is_few else looks.point_legend(), "Dashed: those that no cheaper one beats."
    return chart(
        result,
        "Success against cost",
        draw,
        lambda part: 2.3 + 0.19 * len(part) if is_few else 3.4,
        legend,
        note,
    )
