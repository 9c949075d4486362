"""Figures of an obstacle course: where the robot went, and when it gained ground or hit something."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from lib.core.errors import UsageError
from lib.plots.page import Page, wrap
from lib.plots.style import GREY, INK, PALE, episodes_in, lines_by_configuration, styled

_FALL: dict[str, Any] = {"marker": "x", "markersize": 7, "markeredgewidth": 1.8, "linestyle": "none"}
_TOUCH: dict[str, Any] = {"marker": ".", "markersize": 4, "color": INK, "linestyle": "none"}
_GOAL_M, _TOUCH_N = 0.5, 5.0
_OBSTACLE, _CEILING, _GOAL = "#A6A6A6", "#F7E6B0", "#CFE8D5"

type _Lines = dict[str, dict[str, Any]]


class CourseLayout(Protocol):
    """What `course_paths` needs to know of a course. Every point is (x, y) in the world frame."""

    @property
    def route_m(self) -> np.ndarray:
        """The points of the route. The last is the goal."""

    @property
    def solids(self) -> Sequence[Any]:
        """The obstacles. Each has `centre_m`, `half_size_m`, `yaw_rad` and `kind`. A "pillar" is round."""

    @property
    def ceilings(self) -> Sequence[Any]:
        """The low ceilings over the course. Each has `from_x_m`, `to_x_m` and `height_m`."""


def course_paths(traces: pd.DataFrame, courses: Mapping[tuple[str, int], CourseLayout]) -> Figure:
    """Draw the paths of the pelvis from above.

    Args:
        traces: The result of `lib.traces` for a run on courses.
        courses: The layout of each (task, seed) that should get a panel.
    """
    steps, lines = _runs(traces)
    if not courses:
        raise UsageError("courses is empty: give at least one (task, seed) with its course.")
    columns = min(2, len(courses))
    rows = math.ceil(len(courses) / columns)
    method = (
        "Grey: obstacles. Yellow: ceilings, with their heights. Dotted: the route. Green: the goal. "
        f"Black dots: a force of over {_TOUCH_N:g} N on an obstacle. A cross: a fall."
    )
    with styled():
        page = Page(8.0, 1.2 + rows * (0.3 + 2.9 / columns))
        panels = page.subplots(rows, columns, squeeze=False).ravel()
        for axes in panels:
            axes.set_axis_off()
        for axes, ((task, seed), course) in zip(panels, courses.items(), strict=False):
            _draw_course(axes, course)
            for name, run in episodes_in(steps[(steps["task"] == task) & (steps["seed"] == seed)]):
                _draw_run(axes, run, "x_m", "y_m", lines[name])
                axes.plot("x_m", "y_m", data=run[run["contact_n"] > _TOUCH_N], **_TOUCH)
            axes.set_title(f"{task}, seed {seed}")
        return _finish(page, lines, method, traces)


def course_progress(traces: pd.DataFrame) -> Figure:
    """Draw each episode's progress (m) and force on obstacles (N) over time, from `lib.traces`."""
    steps, lines = _runs(traces)
    with styled():
        page = Page(8.0, 5.0)
        above, below = page.subplots(2, sharex=True, height_ratios=(2, 1))
        for name, run in episodes_in(steps):
            _draw_run(above, run, "time_s", "progress_m", lines[name])
            below.plot(run["time_s"], run["contact_n"], **lines[name])
        above.set(title="Progress and contacts", ylabel="progress to the goal (m)")
        top_n = max(10 * _TOUCH_N, 1.05 * steps["contact_n"].max())
        below.set(xlabel="simulated time (s)", ylabel="contact (N)", xlim=(0, None))
        below.set_ylim(-0.04 * top_n, top_n)
        return _finish(
            page,
            lines,
            "Each line is an episode. Contact is the force on obstacles. A cross: a fall.",
            traces,
        )


def _runs(traces: pd.DataFrame) -> tuple[pd.DataFrame, _Lines]:
    if not {"time_s", "x_m", "progress_m", "contact_n"} <= set(traces):
        raise UsageError("Expected lib.traces(out) of a run of the course suite.")
    steps = traces[traces["branch"] == ""]
    return steps, {name: line | {"linewidth": 1.1} for name, line in lines_by_configuration(steps).items()}


def _draw_course(axes: Axes, course: CourseLayout) -> None:
    for ceiling in course.ceilings:
        axes.axvspan(ceiling.from_x_m, ceiling.to_x_m, 0.04, 0.96, color=_CEILING, linewidth=0)
        middle_m = (ceiling.from_x_m + ceiling.to_x_m) / 2
        axes.text(middle_m, 1.35, f"{ceiling.height_m:.2f} m", ha="center", fontsize=7, color=GREY)
    for each in course.solids:
        (x_m, y_m), (half_x_m, half_y_m) = each.centre_m, each.half_size_m
        turn: dict[str, Any] = {"angle": math.degrees(each.yaw_rad), "rotation_point": "center"}
        shape = (
            Circle((x_m, y_m), half_x_m)
            if each.kind == "pillar"
            else Rectangle((x_m - half_x_m, y_m - half_y_m), 2 * half_x_m, 2 * half_y_m, **turn)
        )
        axes.add_patch(shape).set(facecolor=_OBSTACLE, linewidth=0)
    axes.add_patch(Circle(tuple(course.route_m[-1]), _GOAL_M, facecolor=_GOAL, edgecolor=PALE))
    axes.plot(*course.route_m.T, color=GREY, linewidth=0.7, linestyle=(0, (1, 2)))
    axes.set_aspect("equal")
    axes.margins(0.01, 0.02)


def _draw_run(axes: Axes, run: pd.DataFrame, x: str, y: str, line: Mapping[str, Any]) -> None:
    axes.plot(run[x], run[y], **line)
    fallen = run[run["fell"] > 0]
    axes.plot(fallen[x], fallen[y], color=line["color"], **_FALL)


def _finish(page: Page, lines: _Lines, method: str, traces: pd.DataFrame) -> Figure:
    handles = [Line2D([], [], **line) for line in lines.values()]
    page.legend(handles, [wrap(name) for name in lines], loc="outside upper center", ncols=3)
    caption = textwrap.wrap(f"{method} {traces.attrs.get('caption', '')}", 128)
    page.supxlabel("\n".join(caption), x=0.01, ha="left", fontsize=8, color=GREY)
    return page.freeze_layout()
