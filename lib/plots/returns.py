"""Figures of returns, of the gait-clock sweep, and of inference time."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib import metrics
from lib.metrics.episodes import prepare
from lib.metrics.humanoid_tables import scored_returns
from lib.plots.looks import looks_of
from lib.plots.page import Page, chart, grouped_chart, margin_note
from lib.plots.style import COLOURS, INK, marker, styled

_SWEPT = {"return": "return", "speed_m_s": "measured speed (m/s)"}


def returns_against_thresholds(table: pd.DataFrame) -> Figure:
    """Draw each mean return in an episode table as a fraction of its task's threshold."""

    def draw_bar(axes: Axes, y: float, height: float, row: Any, fill: Mapping[str, Any]) -> None:
        axes.barh(y, max(0, row.mean_return / row.threshold), height, **fill)
        falls = f", {row.falls:.0f} of {row.episodes} fell" if row.falls > 0 else ""
        margin_note(axes, y, f"{row.mean_return:,.0f} of {row.threshold:,.0f}{falls}")
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.set(xlim=(0, 1.7), xlabel="mean return / threshold")

    result = metrics.returns(table)
    result.attrs["caption"] = f"A negative return has no bar. {metrics.caption(table)}"
    return grouped_chart(result, looks_of(table), "task", "Returns against thresholds", draw_bar)


def gait_sweep(table: pd.DataFrame) -> Figure:
    """Draw the return and the measured speed against the gait clock, from joined episode tables.

    Both are shown because a return can rise while the robot goes no faster.
    """
    summary, rows = metrics.gait_sweep(table), scored_returns(table)
    method = "Each thin line is a seed; a cross marks a fall. Dotted: the threshold."
    caption = textwrap.wrap(f"{method} {summary.attrs['caption']}", 128)
    with styled():
        page = Page(8.0, 3 + 0.15 * len(caption))
        for axes, (column, label) in zip(page.subplots(1, 2), _SWEPT.items(), strict=True):
            seeds = rows.pivot_table(index="clock_hz", columns="seed", values=column).dropna(axis="columns")
            fallen = rows[rows["fell"] > 0]
            axes.plot(seeds, color=COLOURS["hybrid"], linewidth=0.6, alpha=0.35)
            axes.plot(seeds.mean(axis="columns"), "o-", color=COLOURS["hybrid"])
            axes.plot(fallen["clock_hz"], fallen[column], "x", color=INK)
            axes.set(xlabel="gait clock (Hz)", ylabel=label, xticks=seeds.index)
            axes.set_ylim(bottom=min(0, rows[column].min()), top=1.1 * rows[column].max())
        page.axes[0].axhline(rows["threshold"].iloc[0], color=INK, linewidth=0.8, linestyle=":")
        page.axes[0].set_title(f"The gait clock: {rows['task'].iloc[0]}")
        return page.add_caption(caption)


def inference_against_simulated(table: pd.DataFrame) -> Figure:
    """Draw inference time against simulated time, in seconds, for each episode of an episode table.

    Above the line, the operator could not keep up with a real robot.
    """
    rows = prepare(table)
    rows = rows[rows["scored"]]
    rows.attrs["caption"] = (
        f"Each point is an episode; on the line, inference is as slow as the motion. {metrics.caption(table)}"
    )
    looks = looks_of(table)

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for place, (name, episodes) in enumerate(part.groupby("configuration")):
            shape, colour = marker(place), looks.colours[str(name)]
            axes.plot(
                episodes["simulated_s"], episodes["inference_s"], shape, color=colour, alpha=0.6, label=name
            )
        longest_s = 1.05 * part["simulated_s"].max()
        keeping_up_s = np.linspace(0, longest_s, 400)
        axes.plot(keeping_up_s, keeping_up_s, color=INK, linewidth=0.8)
        axes.set_yscale("symlog", linthresh=0.1)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(
            xlabel="simulated time (s)", ylabel="inference time (s)", xlim=(0, longest_s), ylim=(0, None)
        )
        axes.legend()

    return chart(rows, "Inference against simulated time", draw, lambda part: 2.4)
