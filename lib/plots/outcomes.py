"""Figures of counts: pairs by who solved them, steps by who supplied them, episodes by how they ended."""

import textwrap
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lib import metrics
from lib.metrics.display import format_value, p_in_words
from lib.metrics.tables import STEP_SOURCES
from lib.plots.looks import looks_of
from lib.plots.page import chart, label_rows, margin_note, percent_axis, rows_height_in
from lib.plots.style import COLOURS, GREY, INK, PALE, fill
from lib.plots.sweeps import MOST_COMPARISON_ROWS, difference_grid

# The rest of Okabe and Ito's palette, and greys: no condition has these.
_KIND_COLOURS = ("#CC79A7", "#56B4E9", "#F0E442", GREY, "#D55E00", PALE, INK)
_LABEL_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}


def paired_outcomes(table: pd.DataFrame) -> Figure:
    """Draw `metrics.paired` for an episode table: the cases that both, one or neither side solved."""
    result = metrics.paired(table)
    compared, looks = {*result["a"], *result["b"]}, looks_of(table)
    if result.groupby("suite").size().max() > MOST_COMPARISON_ROWS:
        return difference_grid(result, looks, "Paired differences")
    only = {f"only {name}": looks.fill(name) for name in looks.colours if name in compared}
    fills = {"both solved": fill(GREY), **only, "neither": fill(PALE)}

    def labels(part: pd.DataFrame) -> list[str]:
        return [f"{row.a}\nvs {row.b}" for row in part.itertuples()]

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.itertuples()):
            lines = [f"{row.pairs} of {row.pairs + row.unscored + row.unmatched} cases paired"]
            if row.pairs:
                names = ("both solved", f"only {row.a}", f"only {row.b}", "neither")
                counts = dict(zip(names, (row.both, row.only_a, row.only_b, row.neither), strict=True))
                stack(
                    axes,
                    y,
                    [(n / row.pairs, format_value("pairs", n), fills[name]) for name, n in counts.items()],
                )
                test = "" if pd.isna(row.p) else f", {p_in_words(row.p)}"
                lines.append(" to ".join(format_value("pairs", n) for n in (row.only_a, row.only_b)) + test)
                if test:
                    low = format_value("difference_low", row.difference_low)
                    high = format_value("difference_high", row.difference_high)
                    lines.append(f"{low} to {high} points")
            margin_note(axes, y, "\n".join(lines))
        label_rows(axes, labels(part))
        percent_axis(axes, "Pairs")

    return chart(
        result,
        "Paired outcomes",
        draw,
        lambda part: rows_height_in(labels(part), least_in=0.5),
        legend=fills,
        empty="No two configurations to compare",
    )


def step_shares(table: pd.DataFrame) -> Figure:
    """Draw `metrics.steps` for an episode table: the share of control steps from each source."""
    result = metrics.steps(table)
    fills = {name: fill(COLOURS[name]) for name in STEP_SOURCES if result[f"{name}_steps"].any()}

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.to_dict("records")):
            shares = {name: row[f"{name}_share"] for name in fills}
            stack(axes, y, [(share, f"{share:.0%}", fills[name]) for name, share in shares.items()])
            waiting = f"\nand {row['waiting_steps']:,.0f} waiting" if row["waiting_steps"] > 0 else ""
            margin_note(axes, y, f"{format_value('steps', row['steps'])} steps{waiting}")
        label_rows(axes, part["configuration"])
        percent_axis(axes, "Control steps")

    return chart(
        result, "Who supplied the steps", draw, lambda part: rows_height_in(part["configuration"]), fills
    )


def ends(table: pd.DataFrame) -> Figure:
    """Draw `metrics.ends` for an episode table, with each count shaded by its share of the episodes."""
    result = metrics.ends(table)
    names = list(result.loc[:, "unscored":].columns[1:])

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        counts = part[[name for name in names if part[name].any()]]
        sns.heatmap(
            counts.div(part["episodes"], axis="index"),
            vmin=0,
            vmax=1,
            cmap=sns.blend_palette(["#F6F6F6", "#909090"], as_cmap=True),
            annot=counts,
            fmt=".0f",
            annot_kws={"color": INK},
            linewidths=2,
            cbar=False,
            xticklabels=False,
            yticklabels=False,
            ax=axes,
        )
        headings = [
            textwrap.fill(name.replace("_", " "), 11) + "\n(unscored)" * (name in metrics.UNSCORED_ENDS)
            for name in counts
        ]
        axes.set_xticks(
            [at + 0.5 for at in range(len(headings))], headings, fontsize=min(9, 72 / len(headings))
        )
        label_rows(axes, part["configuration"], first=0.5)

    return chart(result, "Ends", draw, lambda part: rows_height_in(part["configuration"]) + 0.1)


def takeover_kinds(table: pd.DataFrame) -> Figure:
    """Draw how many takeovers had each kind of reason, for each task of an episode table."""
    result = metrics.takeover_kinds(table, by="task")
    kinds = list(result.loc[:, "takeovers":].columns[1:])
    fills = dict(zip(kinds, map(fill, cycle(_KIND_COLOURS)), strict=False))

    def labels(part: pd.DataFrame) -> pd.Series:
        return (
            part["task"] + "\n" + part["configuration"]
            if part["configuration"].nunique() > 1
            else part["task"]
        )

    def draw(axes: Axes, part: pd.DataFrame) -> None:
        for y, row in enumerate(part.to_dict("records")):
            stack(
                axes,
                y,
                [(row[kind] / max(1, row["takeovers"]), f"{row[kind]:.0f}", fills[kind]) for kind in kinds],
            )
            margin_note(
                axes, y, f"{format_value('takeovers', row['takeovers'] / row['episodes'])} an episode"
            )
        label_rows(axes, labels(part))
        percent_axis(axes, "Takeovers")

    return chart(result, "Why the operator took over", draw, lambda part: rows_height_in(labels(part)), fills)


def stack(axes: Axes, y: float, pieces: Iterable[tuple[float, str, Mapping[str, Any]]]) -> None:
    """Draw one stacked bar from pieces of (share, label, fill). A label that does not fit is left out."""
    left = 0.0
    for share, label, look in pieces:
        if share > 0:
            axes.barh(y, share, 0.62, left=left, **look)
            if share >= 0.02 * len(label):
                axes.text(left + share / 2, y, label, ha="center", va="center", fontsize=8, bbox=_LABEL_BOX)
            left += share
