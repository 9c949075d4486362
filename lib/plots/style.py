"""The colours, fonts and line styles that all figures share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import pandas as pd
import seaborn as sns

from lib.core.colours import COLOURS as COLOURS
from lib.core.errors import UsageError

INK = "#262626"
GREY = "#595959"
PALE = "#DDDDDD"

HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "||||", "oo", "++")
_DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vP*Xph<>"
# Paul Tol's "muted" palette for colour-blind readers, with the dark ones last. No condition has any of these.
_PALETTE = ("#CC6677", "#88CCEE", "#DDCC77", "#44AA99", "#AA4499", "#999933", "#117733", "#882255", "#332288")
_SETTINGS = {
    "font.family": "DejaVu Sans",  # it ships with matplotlib, so every machine draws the same
    "font.size": 9,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "figure.dpi": 110,
    "savefig.dpi": 200,
}


def styled() -> AbstractContextManager[None]:
    """Apply the package's matplotlib settings inside a `with` block, whatever the user's own are."""
    return matplotlib.style.context(["default", sns.axes_style("whitegrid"), _SETTINGS])


def lines_by_configuration(traces: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Return each configuration's line style: its condition's colour, dashed if that is already taken.

    If the dashes do not suffice, each configuration gets a colour of its own.
    """
    if traces.duplicated(
        [name for name in ("configuration", "task", "seed", "repeat", "time_s") if name in traces]
    ).any():
        raise UsageError(
            "These traces hold one case twice under the same configuration name, so its lines would be "
            "mixed. Plot one run at a time, or give each run's traces their own `configuration`."
        )
    distinct = traces.drop_duplicates("configuration").sort_values("configuration")
    places = distinct.groupby("condition").cumcount()
    if places.max() >= len(_DASHES):
        return {
            name: {"color": colour}
            for name, colour in zip(distinct["configuration"], palette(len(distinct)), strict=True)
        }
    return {
        row.configuration: {"color": COLOURS.get(row.condition, GREY), "linestyle": _DASHES[place]}
        for row, place in zip(distinct.itertuples(), places, strict=True)
    }


def episodes_in(traces: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the name of each episode's configuration, with that episode's rows of `lib.traces`."""
    for key, steps in traces.groupby(
        [name for name in ("configuration", "task", "seed", "repeat") if name in traces]
    ):
        yield str(key[0]), steps


def palette(count: int) -> list[str]:
    """Return this many colours that differ from each other and from those of the conditions."""
    return list(_PALETTE[:count]) if count <= len(_PALETTE) else sns.color_palette("husl", count).as_hex()


def marker(place: int) -> str:
    """Return the matplotlib marker shape for the configuration at this position in a chart of points."""
    return MARKERS[place % len(MARKERS)]


def fill(colour: str) -> dict[str, Any]:
    return {"facecolor": colour, "edgecolor": "white", "linewidth": 0.5}
