"""Read a sweep's `vary` into a design for each combination, and give each design its cell's folder."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count, product
from pathlib import Path
from typing import Any, NamedTuple

from lib.core import typed
from lib.core.errors import UsageError, choose
from lib.record.folder import RunFolder, run_folders
from lib.record.layout import CELLS
from lib.record.migration import TASK_PREFIX
from lib.study.config import KEYWORDS, ExecutionKeywords, ModelKeywords, declared, read_config
from lib.study.design import Design
from lib.study.planning import Study
from lib.study.validation import MAX_EPISODES, read_design

MAX_CELLS = 500
MAX_NAME_CHARACTERS = 100

_WHOLE_SWEEP = ("max_usd", *(name for name in declared(ExecutionKeywords) if name != "pilot"))
_TAKE_A_DICT = ("price", "request_options", "policy_keys", "policy_cameras")
# Tables have no column for these, so a cell's label says what it has.
_WITHOUT_COLUMN = ("max_output_tokens", "timeout_s", "portable", "price")
# These say where a server is, or which cases run. They can change while a cell stays the same.
_NOT_IN_NAMES = (
    *(
        "base_url",
        "api_key_env",
        "price",
        "policy_key_env",
        "pilot",
        "tasks",
        "seeds",
        "repeats",
        "conditions",
    ),
)

type Vary = Mapping[str, Any] | str
type DesignReader = Callable[[Mapping[str, Any]], Design]


class _Combination(NamedTuple):
    """One value from each axis of `vary`."""

    name: str  # for the cell's folder
    design: Design


def read_sweep(vary: Vary, keywords: Mapping[str, Any], read: DesignReader = read_design) -> Study:
    """Validate every combination of a sweep, which `read` makes into a design. Nothing is written."""
    given = read_config(keywords)
    if not given["out"]:
        raise UsageError("A sweep needs `out`, the folder for all its cells.")
    folder = RunFolder(given["out"])
    axes = {str(name): _read_axis(str(name), values) for name, values in typed.mapping("vary", vary).items()}
    if not axes:
        raise UsageError(
            "vary is empty. Give keywords with their values, such as {'effort': ['low', 'high']}."
        )
    if (cells := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise UsageError(f"That is {cells:,} combinations; a sweep takes at most {MAX_CELLS}.")
    varied = [name for values in axes.values() for name in set().union(*values)]
    if twice := [name for name in varied if varied.count(name) > 1 and name != "label"]:
        raise UsageError(f"Two axes of vary set {twice[0]}. Keep it in one.")
    shared = {**keywords, "out": folder.path}
    combinations = [_combine(values, shared, read) for values in product(*axes.values())]
    designs = [each.design for each in combinations]
    if (episodes := sum(each.episode_count for each in designs)) > MAX_EPISODES:
        raise UsageError(f"That is {episodes:,} episodes; a sweep takes at most {MAX_EPISODES:,}.")
    if not any(each.endpoint for each in designs) and (idle := set(varied) & set(declared(ModelKeywords))):
        raise UsageError(f"vary sets {min(idle)}, but no model is asked. Give operator='model'.")
    built: dict[object, Any] = {}
    combinations = [each._replace(design=replace(each.design, built=built)) for each in combinations]
    return Study(given, folder, tuple(_in_cells(combinations, folder)))


def _read_axis(name: str, values: Any) -> list[dict[str, Any]]:
    """Return the keywords that each value of one axis sets."""
    if isinstance(values, str):  # only at commas, since a value such as "every 3" holds a space
        values = [each.strip(" '\"") for each in values.strip().strip("[]").split(",") if each.strip()]
    elif isinstance(values, Mapping):
        raise UsageError(f"vary[{name!r}] must be a list of values; got a dict.")
    settings = []
    for value in typed.items(f"vary[{name!r}]", values):
        is_group = isinstance(value, Mapping) and name not in _TAKE_A_DICT
        each = value.items() if is_group else [(name, value)]
        settings.append({choose("keyword", keyword, KEYWORDS): its_value for keyword, its_value in each})
        if fixed := settings[-1].keys() & _WHOLE_SWEEP:
            raise UsageError(f"{min(fixed)} applies to the whole sweep, so vary cannot set it.")
        if not is_group and (keyword := next(iter(settings[-1]))) in _WITHOUT_COLUMN:
            settings[-1]["label"] = f"{keyword} {value}"
        if len(settings) > MAX_CELLS:
            raise UsageError(f"vary[{name!r}] has more than {MAX_CELLS} values, the most for a sweep.")
    return settings


def _combine(values: Iterable[dict[str, Any]], shared: Mapping[str, Any], read: DesignReader) -> _Combination:
    own = {name: value for each in values for name, value in each.items()}
    words = [f"{name}={_in_words(value)}" for name, value in own.items() if name not in _NOT_IN_NAMES]
    name = (
        re.sub(r"[^\w.=+-]+", "_", "+".join(words), flags=re.ASCII)[:MAX_NAME_CHARACTERS].casefold()
        or "plain"
    )
    labels = [
        typed.text("label", each["label"])
        # Sorted, so that the order of the axes does not make a new cell.
        for each in (shared, *sorted(values, key=lambda each: str(each.get("label"))))
        if not typed.is_blank(each.get("label"))
    ]
    keywords = {**shared, **own, "label": ", ".join(labels)}
    if not isinstance(own.get("operator") or "", str):  # the model's keywords are meant for the other cells
        keywords = {name: value for name, value in keywords.items() if name not in declared(ModelKeywords)}
    try:
        return _Combination(name, read(keywords))
    except UsageError as error:
        # A value is left out where it may be a key that was typed in the wrong place.
        where = ", ".join(word for word in words if not word.startswith(("request_options=", "policy=")))
        raise UsageError(f"With {where}: {error}" if where else str(error)) from None


def _in_words(value: Any) -> str:
    """Return a keyword's value as short text that is the same in every process."""
    if isinstance(value, Path) or (isinstance(value, str) and "/" in value):
        return Path(value).name
    if value is None or isinstance(value, str | int | float):
        return str(value).strip()
    if isinstance(value, Mapping):
        return ",".join(f"{name} {_in_words(each)}" for name, each in value.items())
    if isinstance(value, list | tuple | set):
        return ",".join(sorted(map(_in_words, value)))
    return str(
        getattr(getattr(value, "spec", value), "name", getattr(value, "__name__", type(value).__name__))
    )


def _in_cells(combinations: list[_Combination], sweep: RunFolder) -> Iterable[Design]:
    """Yield each combination's design, with a cell's folder as its `out`.

    A design goes to the cell that already has its configuration, however the values were typed or ordered.
    Otherwise it goes to the cell of its name. If that was run differently, `configure` will say how.
    """
    settings = [_settings(each.design) for each in combinations]
    cells = {cell.path.name: cell.manifest()["configuration"] for cell in run_folders(sweep.path)}
    claimed = {name for each in settings for name in _agreeing(cells, each)}
    first_designs: dict[str, Design] = {}
    for (name, design), own in zip(combinations, settings, strict=True):
        unclaimed = (
            each for number in count(1) if (each := name + f"-{number}" * (number > 1)) not in claimed
        )
        cell = next(iter(_agreeing(cells, own)), None) or next(unclaimed)
        cells[cell] = (cells.get(cell, {}) if cell in claimed else {}) | own
        claimed.add(cell)
        first = first_designs.setdefault(cell, design)
        addresses = {str(each.given["policy"]).strip() for each in (first, design) if each.policy}
        if design.given["policy_checkpoint"] and len(addresses) > 1:
            raise UsageError(
                "Two policy servers would have one name in tables. Give each its own policy_checkpoint."
            )
        if first.endpoint != design.endpoint:
            raise UsageError(
                f"Two combinations of {cell} differ only in settings that tables do not show, such as the "
                "price or the output limit. Give each its own `label`."
            )
        yield replace(design, given={**design.given, "out": sweep.path / CELLS / cell})


def _settings(design: Design) -> dict[str, Any]:
    """Return a design's configuration without its tasks, so that a changed task does not start a new cell."""
    return {name: value for name, value in design.configuration().items() if not name.startswith(TASK_PREFIX)}


def _agreeing(cells: Mapping[str, Mapping[str, Any]], settings: Mapping[str, Any]) -> list[str]:
    """Return the cells that have these settings. One that has not yet used a policy agrees with any."""
    return [
        cell
        for cell, recorded in cells.items()
        if all(recorded.get(name, value) == value for name, value in settings.items())
    ]
