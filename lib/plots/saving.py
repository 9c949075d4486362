"""Saves a figure as a PNG, and as a PDF that is laid out again for a printed page."""

import copy
import textwrap
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from lib.core.errors import UsageError
from lib.plots.page import MOST_ROOMY_ROWS, wrap
from lib.plots.style import styled

COLUMN_IN, PAGE_IN = 3.4, 7.0
_TYPE_SCALE = 0.75  # 9 pt becomes 6.75
_LINE_IN = 0.105
_COLUMN_CHARACTERS = 50
_CAPTION_LINE_IN = 0.13  # on the screen
_LABEL_CHARACTERS, _TITLE_CHARACTERS = 24, 28
# Without dates and version numbers, a file changes only when its figure does.
_METADATA = {"png": {"Software": None}, "pdf": {"CreationDate": None, "Creator": None, "Producer": None}}


def save(figure: Figure, folder: str | Path, name: str) -> list[Path]:
    """Write a figure as a PNG and as a PDF for a paper, and return the two paths.

    The PNG holds the caption. The PDF leaves it to the paper, so it is also written to `name`.txt.

    Args:
        figure: A figure from `lib.plots`. It is left unchanged.
        folder: Where to write. It is created if necessary.
        name: The files' name, without an extension.
    """
    if not name or Path(name).name != name:
        raise UsageError(f"A figure's name must be a plain file name, such as 'success'; got {name!r}.")
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    with styled():
        for kind, metadata in _METADATA.items():
            paths.append(folder / f"{name}.{kind}")
            (for_print(figure) if kind == "pdf" else figure).savefig(paths[-1], metadata=metadata)
    (folder / f"{name}.txt").write_text(f"{caption_of(figure)}\n", encoding="utf-8")
    return paths


def caption_of(figure: Figure) -> str:
    """Return a figure's caption as one line."""
    return " ".join(figure.get_supxlabel().split())


def for_print(figure: Figure) -> Figure:
    """Return a copy of a figure for a paper: no caption, and one column wide, or two if it is crowded."""
    figure = copy.deepcopy(figure)
    screen_in = figure.get_figheight() - _CAPTION_LINE_IN * len(figure.get_supxlabel().splitlines())
    figure.supxlabel("").set_in_layout(False)
    is_single = all(spec.get_geometry()[1] == 1 for axes in figure.axes if (spec := axes.get_subplotspec()))
    is_single &= all(len(axes.get_yticks()) <= MOST_ROOMY_ROWS for axes in figure.axes)
    is_single &= all(_x_label_characters(axes) <= _COLUMN_CHARACTERS for axes in figure.axes)
    width_in = COLUMN_IN if is_single else PAGE_IN
    height_in = screen_in * (_TYPE_SCALE if is_single else width_in / figure.get_figwidth())
    if is_single:
        height_in += _stack_legends(figure) + _wrap_row_labels(figure)
    for text in figure.findobj(Text):
        text.set_fontsize(max(5.5, float(text.get_fontsize()) * _TYPE_SCALE))
    for axes in figure.axes:
        if is_single and (title := axes.get_title(loc="left")):  # over long labels, it would run off the page
            axes.set_title("", loc="left")
            lines = textwrap.wrap(title, _TITLE_CHARACTERS)
            axes.set_title("\n".join(lines), loc="right", fontsize=8)
            height_in += _LINE_IN * (len(lines) - 1)
    figure.set_size_inches(width_in, height_in)
    figure.set_layout_engine(ConstrainedLayoutEngine(h_pad=0.03, w_pad=0.03))
    return figure


def _x_label_characters(axes: Axes) -> int:
    """Return how many characters a panel's level names need side by side."""
    labels = [label.get_text() for label in axes.get_xticklabels() if not label.get_rotation()]
    names = [label for label in labels if any(map(str.isalpha, label))]
    return len(names) * max((len(line) for name in names for line in name.splitlines()), default=0)


def _stack_legends(figure: Figure) -> float:
    """Move legends above the panels, narrow enough for a column, and return the height that this adds."""
    added_in = 0.0
    for axes in figure.axes:  # a legend beside its panel would leave the panel no room
        if (beside := axes.get_legend()) and beside.get_bbox_to_anchor().x0 >= axes.bbox.x1:
            beside.set_visible(False)
            figure.legends.append(beside)
    for legend in list(figure.legends):
        labels = [" ".join(text.get_text().split()) for text in legend.get_texts()]
        columns = max(1, 56 // (max(map(len, labels), default=0) + 7))
        figure.legends.remove(legend)  # its own `remove` is bound to the original figure
        labels = [textwrap.fill(label, 52) for label in labels]
        figure.legend(
            list(filter(None, legend.legend_handles)), labels, loc="outside upper center", ncols=columns
        )
        added_in += _LINE_IN * len(labels) / columns
    return added_in


def _wrap_row_labels(figure: Figure) -> float:
    added_in = 0.0
    for axes in figure.axes:
        labels = [label.get_text() for label in axes.get_yticklabels()]
        wrapped = [wrap(" ".join(label.split()), _LABEL_CHARACTERS, break_words=False) for label in labels]
        if any(len(line) > _LABEL_CHARACTERS for label in labels for line in label.splitlines()):
            axes.set_yticks(axes.get_yticks(), wrapped)
            added_lines = max(each.count("\n") for each in wrapped) - max(each.count("\n") for each in labels)
            added_in += _LINE_IN * len(labels) * max(0, added_lines)
    return added_in
