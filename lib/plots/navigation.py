"""Figures of navigation: success against efficiency, how episodes stopped, and a path on a floor plan."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lib import metrics
from lib.core.trajectory import Trajectory
from lib.metrics.navigation_tables import STOPS
from lib.plots.looks import looks_of
from lib.plots.outcomes import stack
from lib.plots.page import Page, chart, label_rows, margin_note, percent_axis, rows_height_in
from lib.plots.style import COLOURS, GREY, INK, PALE, fill, styled

_STOP_COLOURS = {
    "good_stop": "#56B4E9",
    "bad_stop": "#D55E00",
    "step_limit": GREY,
    "gave_up": "#E69F00",
    "other": PALE,
}
_GOAL_COLOUR = "#CC79A7"
_FOOTPRINT_COLOURS = {"wall": INK, "obstacle": PALE, "goal": _GOAL_COLOUR}
_FRAME_COLUMNS = 3
_FRAME_IN = (2.3, 1.95)
_PLAN_IN = 4.6
_LINE_CHARACTERS = 165
_MARK_BOX = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": INK, "linewidth": 0.7}


def success_against_spl(table: pd.DataFrame) -> Figure:
    """Draw each task's success rate (SR) and success weighted by path length (SPL), from an episode table."""
    result = metrics.navigation(table, by="task")
    looks = looks_of(table)

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.itertuples()):
            if row.scored:
                axes.barh(y, row.rate, 0.7, **looks.fill(row.configuration))
                axes.plot([row.low, row.high], [y - 0.17] * 2, color=INK, linewidth=0.8)
                axes.plot([row.spl_low, row.spl_high], [y + 0.17] * 2, color=INK, linewidth=0.8)
                axes.plot(row.rate, y - 0.17, "o", ms=4.5, color=INK, clip_on=False)
                axes.plot(row.spl, y + 0.17, "D", ms=4.5, mfc="white", mec=INK, clip_on=False)
                margin_note(axes, y, f"SR {row.successes}/{row.scored}\nSPL {row.spl:.2f}")
        label_rows(axes, _labels(part))
        percent_axis(axes, "SR (bar and dot) and SPL (diamond)")

    return chart(result, "SR against SPL", draw, lambda part: rows_height_in(_labels(part)))


def stops(table: pd.DataFrame) -> Figure:
    """Draw how many episodes of an episode table ended in a good or a bad STOP, or in another way."""
    result = metrics.stops(table, by="task")
    result["gave_up"] = result.get("gave_up", 0)
    result["other"] = result["episodes"] - result[[*STOPS.values(), "gave_up"]].sum(axis="columns")
    fills = {
        end: fill(colour)
        for end, colour in _STOP_COLOURS.items()
        if end in STOPS.values() or result[end].any()
    }

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.to_dict("records")):
            stack(
                axes,
                y,
                [(row[end] / row["episodes"], f"{row[end]:.0f}", look) for end, look in fills.items()],
            )
        label_rows(axes, _labels(part))
        percent_axis(axes, "Episodes")

    legend = {_end_in_words(end): look for end, look in fills.items()}
    return chart(result, "Ends", draw, lambda part: rows_height_in(_labels(part)), legend)


def journey(shown: Trajectory) -> Figure:
    """Draw the result of `lib.journey`: the path on the floor plan, beside the pictures taken along it."""
    row, table = shown.row, pd.DataFrame([dict(shown.row)])
    rows = max(2, math.ceil(len(shown.frames) / _FRAME_COLUMNS))
    title = (
        f"{row['task']}, seed {row['seed']}, {metrics.configuration_names(table).item()}: "
        f"{_end_in_words(STOPS.get(row['end']) or row['end'])} after {row['steps']} steps"
    )
    words = textwrap.wrap(shown.instruction, _LINE_CHARACTERS)
    words += textwrap.wrap(f"No operator sees the plan. {metrics.caption(table)}", _LINE_CHARACTERS)
    widths_in = [_PLAN_IN, *[_FRAME_IN[0]] * _FRAME_COLUMNS]
    with styled():
        page = Page(sum(widths_in), _FRAME_IN[1] * rows + 0.15 * len(words) + 0.7)
        cells = page.add_gridspec(rows, len(widths_in), width_ratios=widths_in)
        _draw_plan(page.add_subplot(cells[:, 0]), shown)
        for place, (step, picture) in enumerate(shown.frames.items()):
            axes = page.add_subplot(cells[place // _FRAME_COLUMNS, 1 + place % _FRAME_COLUMNS])
            axes.imshow(picture)
            axes.set_title(f"{place + 1}: step {step}", loc="center", fontsize=9, fontweight="normal")
            axes.set_axis_off()
        page.suptitle(title, x=0.01, ha="left", fontsize=11, fontweight="bold")
        page.supxlabel("\n".join(words), x=0.01, ha="left", fontsize=9, color=GREY)
        return page.freeze_layout()


def _draw_plan(axes: Axes, shown: Trajectory) -> None:
    for each in shown.footprints:
        width_m, depth_m = np.subtract(each.high_m, each.low_m)
        colour = _FOOTPRINT_COLOURS[each.kind]
        axes.add_patch(Rectangle(each.low_m, width_m, depth_m, facecolor=colour, linewidth=0))
    for name, centre_m in shown.rooms:
        x_m, y_m = np.asarray(centre_m)
        axes.text(x_m, y_m, name.replace(" ", "\n"), ha="center", va="center", fontsize=6.5, color=GREY)
    if shown.route_m is None:
        axes.plot(*shown.goals_m.T, ".", ms=1.5, color=_GOAL_COLOUR, label="viewpoints")
    else:
        axes.plot(*shown.route_m.T, color=_GOAL_COLOUR, linewidth=4, alpha=0.5, label="route")
    axes.plot(*shown.path_m.T, color=COLOURS[shown.row["condition"]], linewidth=1.4, label="path")
    if shown.collisions.any():
        axes.plot(*shown.path_m[shown.collisions].T, "x", ms=3, color=INK, label="collision")
    for number, step in enumerate(shown.frames, 1):
        x_m, y_m = shown.path_m[step]
        axes.text(x_m, y_m, str(number), ha="center", va="center", fontsize=6.5, bbox=_MARK_BOX)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0.02), ncols=3, fontsize=8)
    axes.set_aspect("equal")
    axes.set_axis_off()


def _labels(part: pd.DataFrame) -> list[str]:
    return [f"{row.configuration}\n{row.task}" for row in part.itertuples()]


def _end_in_words(end: str) -> str:
    return end.replace("_stop", " STOP").replace("_", " ")
