"""How much success drops when one keyword changes and all others stay, paired case by case."""

from collections.abc import Iterable, Iterator

import pandas as pd

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.core.model_keywords import MODEL_DEFAULTS
from lib.metrics.captions import captioned
from lib.metrics.comparisons import compare_on_cases, comparison_table, correction_in_words, why_unpaired
from lib.metrics.configurations import as_text
from lib.metrics.episodes import by_case, distinct_episodes
from lib.metrics.settings import EFFORT_ORDER, FOLLOWS, axis_and_level, place_of, settings_of, varied

_COUNTS = ["pairs", "unscored", "unmatched"]
_RENAMED = {
    **{"a": "configuration", "difference": "drop"},
    **{f"difference_{end}": f"drop_{end}" for end in ("low", "high", "min", "max")},
}


def drops(
    table: pd.DataFrame, along: str | Iterable[str] | None = None, *, against: str | float | None = None
) -> pd.DataFrame:
    """Compare each configuration with the one that differs from it only in having a keyword's plain value.

    Args:
        table: The episode table of a sweep, or of several runs.
        along: The keywords to compare along. By default they are those that some runs set and others leave
            out, such as `perturbation` or `withhold`, or else all that vary.
        against: The plain value, if `along` is one keyword. By default it is the keyword's default, or if
            that was not run, the highest effort or the first value.

    Returns:
        A row for each comparison, with rates as fractions.

        - `configuration` is the plain one, and `against` its value. `axis` is the keyword that changed, and
          `level` its new value. For the perturbation "camera:2", they are "camera" and "2".
        - `plain_rate` and `rate` are over the `pairs` of cases that both scored. `drop` is the first minus
          the second, so a gain is negative.
        - `drop_low`, `drop_high`, `drop_min`, `drop_max` and `p` are as for `paired`, with its correction.
    """
    rows = distinct_episodes(table)
    settings = settings_of(table).query("comparable")
    keywords = _keywords(settings, along)
    if against is not None:
        if along is None or len(keywords) != 1:
            raise UsageError("against is a value of one keyword. Name that keyword as `along`.")
        against = "" if typed.is_blank(against) else as_text(against)
        against = choose(f"value of {keywords[0]}", against, settings[keywords[0]].unique())
    cases = dict(iter(by_case(rows).groupby(["suite", "configuration"])))
    comparisons, reasons = [], []
    for keyword in keywords:
        for plain, changed in _plain_and_changed(settings, keyword, against):
            if plain is None:
                reasons.append(f"Several runs could be the plain one of {changed['configuration']}.")
                continue
            a, b = (cases[each["suite"], each["configuration"]] for each in (plain, changed))
            axis, level = axis_and_level(keyword, changed[keyword])
            own = {"condition": plain["condition"], "axis": axis, "level": level}
            comparisons.append(compare_on_cases(a, b, own | {"against": plain[keyword] or "default"}))
            reasons += [] if len(comparisons[-1].differences) else [why_unpaired(a, b)]
    figures = ["difference", "difference_low", "difference_high", "difference_min", "difference_max", "p"]
    columns = ["condition", "axis", "level", "against", *_COUNTS, "both", "only_a", "only_b"]
    result = comparison_table(comparisons, [*columns, *figures, "p_uncorrected"]).drop(columns="b")
    pairs, both = result["pairs"].where(result["pairs"] > 0), result.pop("both")
    for name, only in (("plain_rate", "only_a"), ("rate", "only_b")):
        rate = ((both + result.pop(only)) / pairs).astype(float)
        result.insert(result.columns.get_loc("difference"), name, rate)
    method = "The drop is the plain run's success minus the changed run's, on the cases that both scored."
    method = " ".join([method, correction_in_words(result), *reasons[:3]])
    why_empty = (
        "" if comparisons else " ".join(reasons[:3]) or "No two configurations differ in just one keyword."
    )
    return captioned(result.rename(columns=_RENAMED), rows, method, why_empty)


def _keywords(settings: pd.DataFrame, along: str | Iterable[str] | None) -> list[str]:
    if along is not None:
        columns = {name.removesuffix("_hash"): name for name in settings.loc[:, "operator":]}
        return [columns[name] for name in typed.names("keyword", along, columns)]
    keywords = varied(settings)
    keywords = [name for name in keywords if name != "label"] or keywords  # a label often only names a change
    with_default = [
        name
        for name in keywords
        if any(plain is not None and not plain[name] for plain, _ in _plain_and_changed(settings, name, None))
    ]
    return with_default or keywords


def _plain_and_changed(
    settings: pd.DataFrame, keyword: str, against: str | None
) -> Iterator[tuple[pd.Series | None, pd.Series]]:
    """Yield each configuration whose keyword is changed, after its plain one, or None if that is unclear."""
    free = [keyword, "label", *(name for name, causes in FOLLOWS.items() if keyword in causes)]
    fixed = ["suite", *(name for name in settings.loc[:, "condition":] if name not in free)]
    for _, alike in settings.groupby(fixed, sort=False):
        values = sorted(set(alike[keyword]), key=place_of)
        if len(values) < 2 or against not in (None, *values):
            continue
        value = _plain_value(keyword, values) if against is None else against
        plain = alike[alike[keyword] == value]
        for _, changed in alike[alike[keyword] != value].iterrows():
            distances = (plain[free] != changed[free]).sum(axis="columns")
            nearest = plain[distances == distances.min()]
            yield (nearest.iloc[0] if len(nearest) == 1 else None), changed


def _plain_value(keyword: str, values: list[str]) -> str:
    if MODEL_DEFAULTS.get(keyword) in values:
        return MODEL_DEFAULTS[keyword]
    return values[-1] if keyword == "effort" and values[-1] in EFFORT_ORDER else values[0]
