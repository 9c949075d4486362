"""The layout that all charts share: a panel for each suite, a legend, and the caption."""

import io
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from lib.metrics.captions import UNPROVEN_MARK
from lib.metrics.configurations import SEES_STATE_MARK
from lib.plots.looks import Looks
from lib.plots.style import GREY, styled

_WIDTH_IN = 8.0
_LINE_IN = 0.15
_CAPTION_CHARACTERS = 128
_LEGEND_CHARACTERS = 100
_LABEL_CHARACTERS, _LONG_LABEL_CHARACTERS = 34, 78
_NO_BREAK = "\N{NO-BREAK SPACE}"
MOST_ROOMY_ROWS = 12

type Legend = Mapping[str, Mapping[str, Any]]  # the style of a bar or of a point, by its label


class Page(Figure):
    """A matplotlib Figure with a caption.

    pyplot does not track it, so a notebook shows it once and a loop leaks no memory.
    """

    def __init__(self, width_in: float, height_in: float) -> None:
        super().__init__(
            figsize=(width_in, height_in), layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07)
        )
        FigureCanvasAgg(self)

    @classmethod
    def with_room(cls, panels_in: float, caption: str, legend: Legend, note: str = "") -> "Page":
        """Return a page for panels of this height, in inches, with room for what `finish` adds."""
        legend_lines = sum(wrap(name).count("\n") + 1.4 for name in legend) / _legend_columns(legend)
        return cls(_WIDTH_IN, panels_in + _LINE_IN * (len(_caption_lines(caption, note)) + legend_lines + 1))

    def finish(self, caption: str, legend: Legend, note: str = "") -> Figure:
        """Put the legend above the panels and the caption beneath them, and freeze the layout."""
        if legend:
            handles = [
                Line2D([], [], **look) if "marker" in look else Patch(**look) for look in legend.values()
            ]
            self.legend(
                handles, list(map(wrap, legend)), loc="outside upper center", ncols=_legend_columns(legend)
            )
        return self.add_caption(_caption_lines(caption, note))

    def add_caption(self, lines: Iterable[str]) -> Figure:
        """Put the caption beneath the panels, and freeze the layout."""
        self.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8, color=GREY)
        return self.freeze_layout()

    def freeze_layout(self) -> Figure:
        """Freeze the layout, which would otherwise shift a little with each drawing."""
        self.draw_without_rendering()
        self.set_layout_engine("none")
        for text in self.findobj(Text):
            text.set_parse_math(False)
        return self

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        with styled():
            self.savefig(content, format="png", dpi="figure")
        return content.getvalue()


def chart(
    result: pd.DataFrame,
    title: str,
    draw: Callable[[Axes, pd.DataFrame], None],
    height_in: Callable[[pd.DataFrame], float],
    legend: Legend | None = None,
    note: str = "",
    empty: str = "No episodes",
) -> Figure:
    """Return a figure of a metrics table, with one panel for each suite, which `draw` fills."""
    parts = {str(suite): part for suite, part in result.groupby("suite")}
    heights = [height_in(part) for part in parts.values()] or [0.4]
    caption, legend = result.attrs.get("caption", ""), legend if parts and legend else {}
    with styled():
        page = Page.with_room(sum(heights) + 0.85 * len(heights), caption, legend, note)
        panels = page.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (suite, part) in zip(panels, parts.items(), strict=False):
            draw(axes, part)
            axes.set_title(f"{title}: {suite}" if suite else title)
        if not parts:
            panels[0].set_title(title)
            panels[0].set_axis_off()
            panels[0].text(0, 0.5, empty, color=GREY)
        return page.finish(caption, legend, note)


def label_rows(axes: Axes, labels: Iterable[str], first: float = 0) -> None:
    """Label a chart's rows from the top down. They are 1 apart, and the first is centred on `first`."""
    wrapped = _row_labels(labels)
    size: dict[str, Any] = {"size": 7.5} if len(wrapped) > MOST_ROOMY_ROWS else {}
    axes.set_yticks([first + row for row in range(len(wrapped))], wrapped, **size)
    axes.set_ylim(first + len(wrapped) - 0.5, first - 0.5)
    axes.grid(False, axis="y")
    sns.despine(ax=axes, left=True, bottom=True)


def rows_height_in(labels: Iterable[str], least_in: float = 0.38) -> float:
    """Return the total height, in inches, of a chart's rows, each tall enough for the longest label."""
    lines = [label.count("\n") + 1 for label in _row_labels(labels)]
    if len(lines) > MOST_ROOMY_ROWS:
        return len(lines) * (0.125 * max(lines) + 0.055)
    return len(lines) * max(least_in, _LINE_IN * max(lines) + 0.1)


def _row_labels(labels: Iterable[str]) -> list[str]:
    """Wrap the labels of a chart's rows. Many rows get longer lines of smaller type, to fit a page."""
    labels = list(labels)
    return [
        wrap(label, _LONG_LABEL_CHARACTERS if len(labels) > MOST_ROOMY_ROWS else _LABEL_CHARACTERS)
        for label in labels
    ]


def _legend_columns(legend: Legend) -> int:
    longest = max((len(line) for name in legend for line in wrap(name).splitlines()), default=0)
    return max(1, min(len(legend), _LEGEND_CHARACTERS // (longest + 6)))


def percent_axis(axes: Axes, label: str) -> None:
    axes.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel=label)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def margin_note(axes: Axes, y: float, text: str) -> None:
    """Write text to the right of a row, where no bar can cover it."""
    axes.annotate(
        text, (1, y), (5, 0), ("axes fraction", "data"), "offset points", va="center", size=8, color=GREY
    )


def _caption_lines(caption: str, note: str) -> list[str]:
    """Wrap a caption. Each footnote starts a new line, so that its mark stays with it."""
    main, *footnotes = re.split(f" (?=[{SEES_STATE_MARK}{UNPROVEN_MARK}] )", caption)
    texts = (f"{main} {note}", *footnotes)
    return [
        line for text in texts for line in textwrap.wrap(text, _CAPTION_CHARACTERS, break_on_hyphens=False)
    ]


def wrap(label: str, characters: int = _LABEL_CHARACTERS, *, break_words: bool = True) -> str:
    """Wrap a label, at its commas if that is possible, so that a setting such as "effort low" stays whole."""

    def wrapped(line: str) -> str:
        parts = (
            each.replace(" ", _NO_BREAK) if len(each) < characters else each for each in line.split(", ")
        )
        return textwrap.fill(
            ", ".join(parts), characters, break_long_words=break_words, break_on_hyphens=False
        )

    return "\n".join(map(wrapped, label.splitlines())).replace(_NO_BREAK, " ")


# Draws one bar, given the axes, its y, its height, its row of the table and its fill.
type DrawBar = Callable[[Axes, float, float, Any, Mapping[str, Any]], None]


def grouped_chart(
    result: pd.DataFrame, looks: Looks, by: str, title: str, draw_bar: DrawBar, note: str = ""
) -> Figure:
    """Draw a cluster of bars for each value of the column `by`. A configuration keeps its place in each."""
    fills = {name: looks.fill(name) for name in looks.in_order(result)["configuration"]}

    def labels(part: pd.DataFrame) -> dict[Any, str]:
        unproven = part.groupby(by, sort=False, dropna=False)["unproven_tasks"].any()
        return {name: f"{name} {UNPROVEN_MARK}" if marked else str(name) for name, marked in unproven.items()}

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        names = [name for name in fills if name in set(part["configuration"])]
        height = 0.8 / len(names)
        for cluster, row in zip(
            part.groupby(by, sort=False, dropna=False).ngroup(), part.itertuples(), strict=True
        ):
            y = cluster - 0.4 + (names.index(row.configuration) + 0.5) * height
            draw_bar(axes, y, height, row, fills[row.configuration])
        label_rows(axes, labels(part).values())

    def height_in(part: pd.DataFrame) -> float:
        least_in = 0.17 * part["configuration"].nunique()
        return max(rows_height_in(labels(part).values(), least_in), least_in * len(labels(part)))

    return chart(result, title, draw, height_in, legend=fills, note=note)
