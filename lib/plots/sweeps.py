"""Figures for sweeps: the drop along each axis, repeats, and grids for many configurations."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib import metrics
from lib.metrics.settings import is_number, place_of
from lib.metrics.statistics import LEVEL
from lib.plots.looks import Looks, looks_of, point_style
from lib.plots.page import (
    MOST_ROOMY_ROWS,
    Page,
    chart,
    label_rows,
    margin_note,
    percent_axis,
    rows_height_in,
    wrap,
)
from lib.plots.style import GREY, INK, PALE, styled

MOST_COMPARISON_ROWS = 10  # with more, `difference_grid` draws them
_MOST_COLUMNS, _MOST_PLACES = 4, 16  # panels in a row, and levels in a row of panels
_PANEL_IN = 1.9
_ROW_CHARACTERS = 96  # of level names, across the page


def drops(
    table: pd.DataFrame, along: str | Iterable[str] | None = None, *, against: str | float | None = None
) -> Figure:
    """Draw `metrics.drops`, which takes the same arguments: a panel for each axis, with its levels in order.

    Each plain configuration has a colour, and each drop its paired 95% interval.
    """
    result = metrics.drops(table, along, against=against)
    if result.empty:
        return chart(result, "Drop in success", lambda *_: None, len, empty="Nothing to compare")
    looks = looks_of(table, result["configuration"])
    panels = list(result.groupby(["suite", "axis", "against"], sort=False))
    most_levels = max(part["level"].nunique() for _, part in panels)
    columns = min(len(panels), _MOST_COLUMNS, max(1, _MOST_PLACES // (most_levels + 1)))
    rows = math.ceil(len(panels) / columns)
    legend = looks.point_legend()
    with styled():
        has_words = not result["level"].map(is_number).all()
        page = Page.with_room(rows * (_PANEL_IN + 0.6 * has_words) + 0.5, result.attrs["caption"], legend)
        grid = page.subplots(rows, columns, sharey=True, squeeze=False)
        for axes in grid.flat[len(panels) :]:
            axes.set_axis_off()
        for axes, ((suite, axis, plain), part) in zip(grid.flat, panels, strict=False):
            _draw_drops(axes, part, looks, _ROW_CHARACTERS // columns)
            title = f"{suite}: {axis}" if result["suite"].nunique() > 1 else axis
            axes.set_title(textwrap.fill(title, 72 // columns), fontsize=10)
            if plain != "default":
                axes.set_xlabel(wrap(f"against {plain}", _ROW_CHARACTERS // columns))
            elif part["level"].map(is_number).all() and axis not in metrics.CONFIGURATION:
                axes.set_xlabel("level")
        for axes in grid[:, 0]:
            axes.set_ylabel("Drop in success (points)")
        return page.finish(result.attrs["caption"], legend)


def _draw_drops(axes: Axes, part: pd.DataFrame, looks: Looks, characters: int) -> None:
    levels = sorted(set(part["level"]), key=place_of)
    are_numbers = all(map(is_number, levels))
    series = list(looks.in_order(part).groupby("configuration", sort=False))
    offsets = np.linspace(-0.35, 0.35, len(series) + 2)[1:-1]
    axes.axhline(0, color=GREY, linewidth=0.8)
    for offset, (name, own) in zip(offsets, series, strict=True):
        own = own.assign(x=own["level"].map(levels.index) + offset).sort_values("x")
        colour = looks.colours[str(name)]
        axes.vlines(own["x"], 100 * own["drop_low"], 100 * own["drop_high"], colour, linewidth=1)
        line: dict[str, Any] = {
            "linestyle": "-" if are_numbers else "",
            "color": colour,
            "linewidth": 1.2,
            "ms": 5,
        }
        axes.plot(own["x"], 100 * own["drop"], **looks.point(str(name)) | line)
    room = characters // len(levels)
    labels = [wrap(level.replace(",", ", "), max(room, 16)) for level in levels]
    is_crowded = any(len(line) > room for label in labels for line in label.splitlines())
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(len(levels)), labels, **slant)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    axes.grid(False, axis="x")
    sns.despine(ax=axes, left=True, bottom=True)


def repeats(table: pd.DataFrame, *, k: int | None = None) -> Figure:
    """Draw `metrics.repeats`: each configuration's mean success, between its pass^k and its pass@k."""
    looks = looks_of(table)
    result = looks.in_order(metrics.repeats(table, k=k))
    ends: dict[str, dict[str, Any]] = {
        "pass_all_k": point_style("white", 0) | {"marker": "<"},
        "pass_at_k": point_style("white", 0) | {"marker": ">"},
    }

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        is_roomy = len(part) <= MOST_ROOMY_ROWS
        for y, row in enumerate(part.to_dict("records")):
            colour = looks.colours[row["configuration"]]
            axes.plot([row[name] for name in ends], [y, y], color=colour, linewidth=3, solid_capstyle="butt")
            for name, style in ends.items():
                axes.plot(row[name], y, **style, clip_on=False)
            axes.plot(row["rate"], y, **point_style(colour, 0), clip_on=False)
            margin_note(
                axes, y, f"k = {row['k']}\n{row['cases_with_k']} cases" if is_roomy else f"k = {row['k']}"
            )
        label_rows(axes, part["configuration"])
        percent_axis(axes, "Success")

    legend = {"pass^k": ends["pass_all_k"], "mean": point_style(PALE, 0), "pass@k": ends["pass_at_k"]}
    return chart(result, "Repeats", draw, lambda part: rows_height_in(part["configuration"]), legend)


def grid_chart(result: pd.DataFrame, title: str, limits: tuple[float, float]) -> Figure:
    """Draw a table with the columns `suite`, `row`, `column`, `value` and `text` as shaded cells.

    `limits` are the values with the lightest and darkest shade. If the first is negative, zero is white.
    """
    shades = sns.blend_palette(
        ["#E08B7A", "white", "#6FA3D0"] if limits[0] < 0 else ["#F7FAFD", "#6FA3D0"], as_cmap=True
    )

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        rows, columns = (list(dict.fromkeys(part[name])) for name in ("row", "column"))
        values = part.pivot(index="row", columns="column", values="value").loc[rows, columns]
        axes.pcolormesh(
            values, cmap=shades, vmin=limits[0], vmax=limits[1], edgecolors="white", linewidth=0.5
        )
        for cell in part[part["text"] != ""].itertuples():
            x, y = columns.index(cell.column) + 0.5, rows.index(cell.row) + 0.5
            axes.text(
                x,
                y,
                cell.text,
                ha="center",
                va="center",
                size=min(8, 130 / len(columns) + 2),
                color=INK,
                in_layout=False,
            )
        is_short = max(map(len, columns)) <= 3
        slant: dict[str, Any] = {} if is_short else {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(np.arange(len(columns)) + 0.5, columns, size=min(8, 220 / len(columns)), **slant)
        label_rows(axes, rows, first=0.5)
        axes.grid(False)

    def height_in(part: pd.DataFrame) -> float:
        return rows_height_in(part["row"].unique(), 0.25) + 0.04 * part["column"].str.len().max()

    return chart(result, title, draw, height_in)


def difference_grid(result: pd.DataFrame, looks: Looks, title: str) -> Figure:
    """Draw the comparisons of `metrics.paired` or `across_tasks`, when there are too many for a row each."""
    both_ways = pd.concat(
        [result, result.assign(a=result["b"], b=result["a"], difference=-result["difference"])]
    )
    numbers = {
        name: place
        for place, name in enumerate((each for each in looks.colours if each in set(both_ways["a"])), 1)
    }
    diagonal = both_ways[["suite", "a"]].drop_duplicates().assign(b=lambda each: each["a"])
    cells = pd.concat([both_ways, diagonal]).sort_values(["a", "b"], key=lambda names: names.map(numbers))
    points = (
        cells["difference"]
        .map(lambda value: "" if pd.isna(value) else f"{round(100 * value):+d}")
        .replace("+0", "0")
    )
    cells = cells.assign(
        row=[f"{numbers[name]}. {name}" for name in cells["a"]],
        column=cells["b"].map(numbers).astype(str),
        value=cells["difference"],
        text=(points if len(numbers) <= MOST_ROOMY_ROWS else "") + np.where(cells["p"] < LEVEL, "*", ""),
    )
    key = f"A cell is the row minus the column, in points. Blue: the row leads. A star: p is under {LEVEL}."
    cells.attrs["caption"] = f"{key} {result.attrs['caption']}"
    return grid_chart(cells, title, (-1, 1))
