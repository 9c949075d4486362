"""Each configuration's settings, by keyword, for tables and figures that follow what a sweep varies."""

from collections.abc import Mapping

import pandas as pd

from lib.core.model_keywords import EFFORTS
from lib.metrics.configurations import CONFIGURATION, DEFAULTS, setting_texts
from lib.metrics.episodes import prepare
from lib.record.migration import ABLATION_SETTINGS

EFFORT_ORDER = ("", *EFFORTS)  # "" is a request that names no effort
# Columns that change because a keyword does, with the keywords that can change them.
FOLLOWS: Mapping[str, tuple[str, ...]] = {
    "prompt_hash": ("operator", "robot", "perturbation", "interface", "moves", *ABLATION_SETTINGS),
    **dict.fromkeys(("server", "api"), ("operator", "model")),
    **dict.fromkeys(
        ("operator_version", "model", "effort", "context", "service_tier", "request_options"), ("operator",)
    ),
    "policy_version": ("policy",),
    **dict.fromkeys(("policy_digest", "policy_sees_state"), ("policy", "policy_version")),
    **dict.fromkeys(("robot_version", "controller"), ("robot",)),
    "perturbation_version": ("perturbation",),
    **dict.fromkeys(("kind", "attempt", "reused_seed"), ("guidance",)),
}


def settings_of(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each configuration of an episode table, with its settings as text.

    A default is "". The rows are in the order for reading, such as efforts from low to high.
    """
    rows = prepare(table).drop_duplicates(["suite", "configuration"])
    texts = {name: setting_texts(rows, name) for name in CONFIGURATION}
    stand_ins = zip(texts["model"], texts.pop("stands_in_for"), strict=True)
    texts["model"] = [f"{model} for {asked}" if asked else model for model, asked in stand_ins]
    settings = rows[["suite", "configuration", "comparable"]].assign(**texts)
    places = [tuple(map(place_of, row)) for row in settings[["suite", *texts]].itertuples(index=False)]
    return settings.iloc[sorted(range(len(places)), key=places.__getitem__)].reset_index(drop=True)


def place_of(value: str) -> tuple[float, str]:
    """Return a key that sorts a setting's values: the default, then efforts and numbers from the least."""
    if value in EFFORT_ORDER:
        return EFFORT_ORDER.index(value) - len(EFFORT_ORDER), value
    return (float(value), "") if is_number(value) else (float("inf"), value)


def is_number(value: str) -> bool:
    return value.replace(".", "", 1).isdecimal()


def varied(settings: pd.DataFrame) -> list[str]:
    """Return the columns that differ within a suite and condition, without those that another explains."""
    groups = [part for _, part in settings.groupby(["suite", "condition"])]

    def differs(column: str) -> bool:
        causes = [*FOLLOWS.get(column, ())]
        parts = (part.groupby(["suite", *causes])[column] for part in groups if part[column].nunique() > 1)
        return any(each.nunique().max() > 1 for each in parts)

    return [column for column in settings.loc[:, "condition":] if differs(column)]


def axis_and_level(keyword: str, value: str) -> tuple[str, str]:
    """Split a setting for a chart: the perturbation "camera:2" is the axis camera at level 2."""
    if keyword == "perturbation" and value:
        axis, _, level = value.partition(":")
        return axis, level
    return keyword.removesuffix("_hash"), value or DEFAULTS.get(keyword, "default")
