"""How each configuration is drawn: a colour for its condition or for what a sweep varies, and a shape."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import pandas as pd

from lib.metrics.settings import axis_and_level, place_of, settings_of, varied
from lib.plots.style import COLOURS, GREY, HATCHES, INK, MARKERS, fill, marker, palette

_PLAIN = "#9A9A9A"
_MOST_NAMED = 4  # configurations that a legend names one by one


@dataclass(frozen=True)
class Looks:
    """The colour and the shape of each configuration of an episode table, by its name.

    A shape is a number, which chooses a marker or a hatch. The keys say in words what each colour and shape
    stands for. They are empty if the colours are those of the conditions.
    """

    colours: dict[str, str]
    shapes: dict[str, int]
    colour_key: dict[str, str]
    shape_key: dict[str, int]

    def fill(self, name: str, *, hatched: bool = True) -> dict[str, Any]:
        """Return the style of a configuration's bar."""
        return fill(self.colours[name]) | {"hatch": HATCHES[self.shapes[name] % len(HATCHES)] * hatched}

    def point(self, name: str) -> dict[str, Any]:
        """Return the style of a configuration's point."""
        return point_style(self.colours[name], self.shapes[name])

    def in_order(self, result: pd.DataFrame) -> pd.DataFrame:
        """Sort a metrics table's rows for reading, such as efforts from low to high."""
        places = {name: place for place, name in enumerate(self.colours)}
        return result.sort_values("configuration", key=lambda names: names.map(places), kind="stable")

    def point_legend(self) -> dict[str, dict[str, Any]]:
        """Return a legend with a line for each colour and each shape, or else for each configuration."""
        if not self.colour_key or len(self.colours) <= _MOST_NAMED:
            return {name: self.point(name) for name in self.colours}
        colours = {words: fill(colour) for words, colour in self.colour_key.items()}
        if len(self.shape_key) > len(MARKERS):
            return colours
        return colours | {words: point_style("white", shape) for words, shape in self.shape_key.items()}


def point_style(colour: str, shape: int) -> dict[str, Any]:
    return {"marker": marker(shape), "mfc": colour, "mec": INK, "mew": 0.7, "ms": 6.5, "linestyle": ""}


def looks_of(table: pd.DataFrame, names: pd.Series | None = None) -> Looks:
    """Choose the looks for an episode table's configurations, or only for those among `names`.

    They have their condition's colour, unless most of them would then look alike. In that case the colour
    follows the model, or else the keyword with the most values.
    """
    settings = settings_of(table)
    if names is not None:
        settings = settings[settings["configuration"].isin(names)]
    distinct = settings.drop_duplicates("configuration").set_index("configuration", drop=False)
    sizes, columns = distinct.groupby("condition").size(), varied(settings)
    if not columns or (sizes.max() <= 2 and len(sizes) > 1):
        colours = {name: COLOURS.get(condition, GREY) for name, condition in distinct["condition"].items()}
        return Looks(colours, distinct.groupby("condition").cumcount().to_dict(), {}, {})

    words = {name: distinct[name].map(lambda value, name=name: _in_words(name, value)) for name in columns}
    if "operator" in columns:  # as in tables, so that the test server is never called a model
        words["operator"] = words["operator"].mask(distinct["operator"] == "model", distinct["model"])
    if "perturbation" in columns:  # the colour tells the axis, and the shape the level
        levels = distinct["perturbation"].str.partition(":")
        words["perturbation"] = levels[0].replace("", "no perturbation")
        words["level"] = ("level " + levels[2]).where(levels[2] != "", "")
    leading = "model" if "model" in columns else max(columns, key=lambda name: words[name].nunique())
    is_plain = distinct[leading] == ""
    # A condition that the leading keyword does not concern keeps its own name and colour.
    conditions = distinct["condition"]
    is_only_one = (conditions.map(sizes) == 1) & (leading == "policy")
    is_alone = is_plain & ((conditions == "policy") | is_only_one) & (len(sizes) > 1)
    by_colour = (
        words.pop(leading)
        .mask(is_plain & (leading == "model"), distinct["operator"])
        .mask(is_alone, conditions.str.capitalize())
    )
    is_plain &= leading != "model"
    coloured = dict.fromkeys(by_colour[~is_plain & ~is_alone])
    colour_key = dict(zip(by_colour[is_plain & ~is_alone], cycle([_PLAIN]))) | dict(
        zip(coloured, palette(len(coloured)), strict=True)
    )
    colour_key |= {each.capitalize(): COLOURS.get(each, GREY) for each in conditions[is_alone]}

    if leading == "model":
        words.pop("operator", None)
    if len(set(distinct["condition"][~is_alone])) > 1:
        words = {"condition": distinct["condition"].str.capitalize()} | words
    by_shape = {
        name: ", ".join(filter(None, (each[name] for each in words.values()))) for name in distinct.index
    }
    # Shapes go by the order of the values, so that "effort low" has the same one in every figure.
    values = distinct.loc[~is_alone, ["condition", *(name for name in words if name in columns)]]
    names_in_order = sorted(values.index, key=lambda name: [place_of(each) for each in values.loc[name]])
    shape_key = {
        text: place for place, text in enumerate(dict.fromkeys(by_shape[name] for name in names_in_order))
    }
    shapes = {name: shape_key.get(text, 0) for name, text in by_shape.items()}
    shown = {text or "default": place for text, place in shape_key.items() if len(shape_key) > 1}
    return Looks(by_colour.map(colour_key).to_dict(), shapes, colour_key, shown)


def _in_words(column: str, value: str) -> str:
    if column in ("model", "operator", "label"):
        return value or "default"
    if column == "attempt" and not value:
        return "outside development"
    return " ".join(axis_and_level(column, value))
