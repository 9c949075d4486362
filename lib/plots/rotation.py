"""The figure of in-hand rotation over time."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lib.core.errors import UsageError
from lib.plots.page import Page, wrap
from lib.plots.style import INK, lines_by_configuration, styled

_PANELS = {"error_rad": "orientation error (rad)", "speed_rad_s": "speed about +z (rad/s)"}
_AT_GOAL_RAD = 0.1
_WANTED = {"color": INK, "linewidth": 0.8, "linestyle": (0, (1, 2))}


def rotation_over_time(traces: pd.DataFrame) -> Figure:
    """Draw the orientation error (rad) and the speed (rad/s) of each rotation task, from `lib.traces`.

    The error alone would mislead: the turning target passes a motionless object once in every turn.
    """
    if not {"time_s", *_PANELS} <= set(traces):
        raise UsageError("Expected lib.traces(out) of a run with cylinder_rotation or cuboid_rotation.")
    turning = traces[traces["speed_rad_s"].notna() & (traces["branch"] == "")]
    lines = lines_by_configuration(turning)
    method = (
        "Each thin line is an episode, and a thick one the median of those still running. Speed is over a "
        f"trailing 1 s. Dotted: the largest error at goal ({_AT_GOAL_RAD} rad), and the target's speed."
    )
    caption = textwrap.wrap(f"{method} {traces.attrs.get('caption', '')}", 128)
    with styled():
        page = Page(8.0, 4.8 + 0.15 * len(caption))
        panels = page.subplots(2, turning["task"].nunique(), squeeze=False, sharex="col")
        for column, (task, steps) in zip(panels.T, turning.groupby("task", sort=False), strict=True):
            wanted = (_AT_GOAL_RAD, steps["target_speed_rad_s"].iloc[0])
            for axes, (measure, label), level in zip(column, _PANELS.items(), wanted, strict=True):
                for name, part in steps.groupby("configuration"):
                    episodes = part.pivot_table(
                        measure, "time_s", [each for each in ("seed", "repeat") if each in part]
                    )
                    axes.plot(episodes, linewidth=0.5, alpha=0.3, **lines[name])
                    axes.plot(episodes.median(axis=1), linewidth=1.4, **lines[name])
                axes.axhline(level, **_WANTED)
                axes.set(ylabel=label, xlim=(0, None))
            column[0].set(title=str(task), ylim=(0, None))
            column[1].set(xlabel="time (s)")
        handles = [Line2D([], [], **line) for line in lines.values()]
        page.legend(handles, [wrap(name) for name in lines], loc="outside upper center", ncols=3)
        return page.add_caption(caption)
