"""Figures of why episodes failed, and of how far off the grasps and releases were."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib.metrics import diagnoses
from lib.metrics.diagnoses import FAILURES, OTHER_CAUSES
from lib.plots.looks import looks_of
from lib.plots.outcomes import stack
from lib.plots.page import chart, label_rows, margin_note, percent_axis, rows_height_in
from lib.plots.style import GREY, HATCHES, INK, PALE, fill, palette

# Each failure looks the same in every figure. The last two have a hatch, for want of colours.
_COLOURS = palette(9)
_FILLS = {
    "successes": fill(PALE),
    **{
        name: fill(_COLOURS[at % len(_COLOURS)]) | {"hatch": HATCHES[at // len(_COLOURS)]}
        for at, name in enumerate(FAILURES)
    },
    **{name: fill(GREY) | {"hatch": hatch} for name, hatch in zip(OTHER_CAUSES, HATCHES, strict=False)},
    "unscored": {"facecolor": "white", "edgecolor": GREY, "linewidth": 0.5},
}
_MARKERS = {"grasp": "o", "missed grasp": "X", "release": "v"}
_LINEAR_BELOW_MM = 10


def failures(diagnosed: pd.DataFrame, by: str | None = None) -> Figure:
    """Draw `metrics.failures`: the share of episodes that each failure decided.

    Args:
        diagnosed: The result of `lib.diagnose`.
        by: A column, such as "task", to split the bars by.
    """
    result = looks_of(diagnosed).in_order(diagnoses.failures(diagnosed, by))
    result = result.sort_values(by, kind="stable") if by else result
    names = [name for name in _FILLS if name in result and result[name].any()]

    def labels(part: pd.DataFrame) -> pd.Series:
        if by is None:
            return part["configuration"]
        values = part[by].map(str)
        return values + "\n" + part["configuration"] if part["configuration"].nunique() > 1 else values

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.to_dict("records")):
            stack(
                axes, y, [(row[name] / row["episodes"], f"{row[name]:.0f}", _FILLS[name]) for name in names]
            )
            margin_note(axes, y, f"{row['episodes'] - row['unscored'] - row['successes']:.0f} failed")
        label_rows(axes, labels(part))
        percent_axis(axes, "Episodes")

    legend = {name.replace("_", " "): _FILLS[name] for name in names}
    return chart(result, "Why episodes failed", draw, lambda part: rows_height_in(labels(part)), legend)


def aim(events: pd.DataFrame) -> Figure:
    """Draw the aim error of each grasp and release in the table of `lib.events`, against its tracking error.

    A point far to the right was aimed at the wrong place. One high up did not get to where it was aimed.
    """
    rows = diagnoses.attempts(events)
    looks = looks_of(events)
    colours = {name: colour for name, colour in looks.colours.items() if name in set(rows["configuration"])}
    if len(set(colours.values())) < len(colours):  # the shapes are taken by the actions
        colours = dict(zip(colours, palette(len(colours)), strict=True))

    def style(colour: str, action: str) -> dict[str, Any]:
        return {"marker": _MARKERS[action], "mfc": colour, "mec": INK, "mew": 0.4, "ms": 6, "linestyle": ""}

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for (name, action), own in part.groupby(["configuration", "action"], observed=True):
            look = style(colours[str(name)], str(action))
            axes.plot(
                own["aim_error_mm"], own["tracking_error_mm"], alpha=0.75, clip_on=False, zorder=3, **look
            )
        for axis, column in (("x", "aim_error_mm"), ("y", "tracking_error_mm")):
            most_mm = 1.2 * max(part[column].max(), 2 * _LINEAR_BELOW_MM)
            ticks_mm = [each for each in (0, 5, 10, 20, 50, 100, 200, 500, 1000, 2000) if each < most_mm]
            getattr(axes, f"set_{axis}scale")("symlog", linthresh=_LINEAR_BELOW_MM, linscale=0.5)
            getattr(axes, f"set_{axis}ticks")(ticks_mm, list(map(str, ticks_mm)))
            axes.set(**{f"{axis}lim": (0, most_mm)})
        axes.set(xlabel="Aim error (mm): a fault of seeing", ylabel="Tracking error (mm): a fault of moving")

    legend = {name: fill(colour) for name, colour in colours.items()}
    legend |= {action: style("white", action) for action in _MARKERS if (rows["action"] == action).any()}
    note = f"The axes are linear up to {_LINEAR_BELOW_MM} mm, and logarithmic beyond."
    return chart(rows, "Aim", draw, lambda part: 2.8, legend, note, empty="No grasp or release")
