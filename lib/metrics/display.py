"""Formats a table for reading."""

import html
import numbers
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lib.metrics.captions import UNPROVEN_MARK
from lib.metrics.statistics import LEVEL

_MISSING = "-"
_FRACTIONS = {"spl": "SPL", "ndtw": "nDTW", "sdtw": "sDTW"}
_RANGES = {
    ("low", "high"): "95% interval",
    ("difference_low", "difference_high"): "95% interval",
    ("drop_low", "drop_high"): "95% interval",
    ("drop_min", "drop_max"): "bounds with unscored",
    ("pass_at_k_low", "pass_at_k_high"): "pass@k interval",
    ("pass_all_k_low", "pass_all_k_high"): "pass^k interval",
    ("median_low", "median_high"): "median's 95% interval",
    ("rate_if_failures", "rate_if_successes"): "bounds with unscored",
    ("difference_min", "difference_max"): "bounds with unscored",
    **{(f"{name}_low", f"{name}_high"): f"{heading} interval" for name, heading in _FRACTIONS.items()},
}
_HEADINGS = {
    **_FRACTIONS,
    "a": "A",
    "b": "B",
    "a_ahead": "A ahead",
    "b_ahead": "B ahead",
    **{
        f"{name}_{side}": f"{side.upper()}: {name}"
        for name in ("end", "rate", "score", "decisions", "usd")
        for side in "ab"
    },
    "only_a": "only A",
    "only_b": "only B",
    "difference": "A - B (points)",
    "drop_mean": "drop (points)",
    "pass_at_k": "pass@k",
    "pass_all_k": "pass^k",
    "repeat_variance_share": "variance between repeats",
    "gain": "mean gain (points)",
    "p_bonferroni": "p (Bonferroni)",
    "p_uncorrected": "p (uncorrected)",
    "inference_s": "inference (s)",
    "simulated_s": "simulated (s)",
    "inference_ratio": "inference / simulated",
}


@dataclass(frozen=True, repr=False)
class Shown:
    """A formatted table with its caption. It is HTML in a notebook, and aligned text when printed."""

    cells: pd.DataFrame
    caption: str

    def __repr__(self) -> str:
        text = self.cells.to_string(index=False) if len(self.cells) else "No rows."
        return f"{text}\n{textwrap.fill(self.caption, 110)}".rstrip()

    def _repr_html_(self) -> str:
        table = self.cells.to_html(index=False, border=0, escape=True)
        # Without these classes Jupyter typesets whatever lies between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{table}'
            f'<p style="max-width: 60em; font-size: 0.9em">{html.escape(self.caption)}</p></div>'
        )


def show(frame: pd.DataFrame, caption: str = "") -> Shown:
    """Format any DataFrame for reading: every row, numbers rounded to suit their column, and the caption.

    An unknown value appears as "-". Beside an interval, only the p that agrees with it appears. A `caption`
    replaces the table's own.
    """
    caption = caption or frame.attrs.get("caption", "")
    unlabelled = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    frame = frame.reset_index(drop=unlabelled, allow_duplicates=True)
    if "drop_low" in frame:  # in other tables, `drop` counts the episodes that ended so
        frame = frame.rename(columns={"drop": "drop_mean"})
    cells = pd.DataFrame(
        {
            at: [format_value(str(name), value) for value in column]
            for at, (name, column) in enumerate(frame.items())
        },
        dtype=object,
    ).set_axis([str(name) for name in frame], axis="columns")
    for (low, high), heading in _RANGES.items():
        if low in frame and high in frame and ("unscored" in frame or low != "low"):
            ranges = (cells[low] + " to " + cells[high]).where(frame[low].notna(), _MISSING)
            cells = cells.assign(**{low: ranges}).drop(columns=high).rename(columns={low: heading})
    if "unproven_tasks" in frame:
        marked = "task" if "task" in frame else "suite"
        cells.loc[frame["unproven_tasks"] > 0, marked] += f" {UNPROVEN_MARK}"
    cells = cells.drop(columns=_redundant(frame), errors="ignore")
    return Shown(cells.rename(columns=lambda name: _HEADINGS.get(name, name.replace("_", " "))), caption)


def format_value(column: str, value: Any) -> str:
    """Format one cell as text. Rounding never changes whether a p or an interval looks significant."""
    if not pd.api.types.is_scalar(value) or isinstance(value, str | bool | np.bool_):
        return str(value)
    if pd.isna(value):
        return _MISSING
    if not isinstance(value, numbers.Real) or column == "seed":
        return str(value)
    number = float(value)
    is_rate = column in ("rate", "plain_rate", "low", "high", "power") or column.startswith(
        ("rate_", "pass_")
    )
    if is_rate or column.endswith("_share"):
        return f"{number:.1%}"
    if column.startswith(("difference", "drop_")) or column == "gain":
        points = 100 * number
        is_tiny_limit = column.endswith(("_low", "_high")) and 0 < abs(points) < 0.05
        return f"{points:+.1g}" if is_tiny_limit else f"{points:+.1f}"
    if column == "p" or column.startswith("p_"):
        number = min(number, LEVEL - 1e-4) if number < LEVEL else number
        return "<0.0001" if number < 1e-4 else f"{number:.4f}"
    if column in ("usd", "usd_a", "usd_b", "unanswered_usd"):
        return f"${number:,.4f}" if 0 < number < 1 else f"${number:,.2f}"
    if column.partition("_")[0] in _FRACTIONS:
        return f"{number:.3f}"
    if column == "score":
        return f"{number:.1f}"
    whole = number.is_integer() or abs(number) >= 100 or column.endswith("_tokens")
    return f"{number:,.0f}" if whole else f"{number:.3g}"


def p_in_words(p: float) -> str:
    """Format a p-value for a sentence, such as "p = 0.0266" or "p < 0.0001"."""
    text = format_value("p", p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def _redundant(frame: pd.DataFrame) -> list[str]:
    """The columns that `show` leaves out, because other cells give them or they hold nothing."""
    columns = ["condition", "unproven_tasks"] if "configuration" in frame else []
    if "coverage" in frame:
        columns += ["episodes", "scored", "unscored"]
        columns += [name for name in ("score", "malformed") if name in frame and frame[name].isna().all()]
    if ("difference_low" in frame or "drop_low" in frame) and "p" in frame:
        columns += ["p_uncorrected", "p_bonferroni"]
    if "unscored" in frame and not frame["unscored"].any():
        columns.append("bounds with unscored")
    if "requests" in frame and "per" in frame and (frame["requests"].dropna() == 0).all():  # a script's cost
        columns += [name for name in frame if name.endswith("_tokens") and not frame[name].any()]
    if "unanswered_usd" in frame and not frame["unanswered_usd"].any():
        columns.append("unanswered_usd")
    return columns
