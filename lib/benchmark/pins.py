"""This version of the benchmark: pins.csv has a row for each case, with its task's and prompt's hashes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from lib.benchmark.parts import MOVES, PARTS, SIZES, Part
from lib.core.errors import choose
from lib.core.model_keywords import MODEL_COLUMNS
from lib.core.suite import Task
from lib.metrics.configurations import CONFIGURATION, DEFAULTS, as_text
from lib.record.events import Row
from lib.record.storage import write_atomically
from lib.study.validation import read_design
from lib.suites import get_suite

PINS_FILE = Path(__file__).with_name("pins.csv")
CASE = ["suite", "task", "seed"]
# The settings that an entry chooses. They are the same in all its episodes.
ENTRY_SETTINGS = ("operator", "operator_version", "label", *MODEL_COLUMNS)
# All others are the benchmark's: those in pins.csv, and the rest at their defaults.
FIXED_SETTINGS = tuple(name for name in CONFIGURATION if name not in (*ENTRY_SETTINGS, "stands_in_for"))
_PINNED_SETTINGS = ("condition", "moves", "max_decisions", "interface", "controller", "prompt_hash")


def cases(size: str = "small") -> pd.DataFrame:
    """List the cases of the benchmark.

    Args:
        size: "small", or "full", which adds LIBERO.

    Returns:
        A row for each case. `benchmark` names the size and the version, as in "small v1".
    """
    size, pins = choose("size", size, SIZES), read_pins()
    pins = pins[pins["size"].isin(SIZES[: SIZES.index(size) + 1])].drop(columns="size").astype({"seed": int})
    pins.insert(0, "benchmark", f"{size} v" + pins.pop("version"))
    return pins


def read_pins() -> pd.DataFrame:
    """Read pins.csv, with every value as text."""
    return pd.read_csv(PINS_FILE, dtype=str, keep_default_na=False)


def difference_from_pins(row: Row, pins: pd.DataFrame) -> str:
    """Return how an episode's row differs from a case of the benchmark, or "" if it is one of them."""
    pin = next((each for each in pins.to_dict("records") if case_of(each) == case_of(row)), None)
    if pin is None or row.get("repeat") or not row.get("comparable"):
        return "it is no first attempt at a case of the benchmark"
    for name in (*FIXED_SETTINGS, *["task_id"] * bool(pin["task_id"])):
        found, pinned = as_text(row.get(name)), pin.get(name, "")
        if (found or DEFAULTS.get(name)) != (pinned or DEFAULTS.get(name)):
            return f"its {name} is {found!r}, and the benchmark's is {pinned!r}"
    return ""


def case_of(row: Mapping[Any, Any]) -> tuple[Any, ...]:
    """Return the suite, task and seed of a row."""
    return tuple(row[name] for name in CASE)


def pins_now(version: int) -> pd.DataFrame:
    """Return what pins.csv would hold if it were written from today's tasks and prompts."""
    return pd.DataFrame({"version": version, **row} for part in PARTS for row in _pins_of(part)).map(as_text)


def pin_again(*, keep_version: bool = False) -> str:
    """Write pins.csv with the next version, or the same one, if anything has changed. Say what has."""
    before = read_pins()
    version = int(before["version"][0])
    if (now := pins_now(version)).equals(before):
        return f"Nothing has changed: this is still version {version}."
    changed = pd.concat([before, now]).drop_duplicates(keep=False)[["suite", "task"]].drop_duplicates()
    version += not keep_version
    write_atomically(PINS_FILE, now.assign(version=version).to_csv(index=False).encode())
    return f"Pinned version {version}. Changed: {', '.join(map(' '.join, changed.to_numpy()))}."


class _NotBuilt(Task):
    """Stands in for a task of LIBERO, whose scene is not in this package and so has no pinned task_id."""

    runs_elsewhere = True


def _pins_of(part: Part) -> Iterator[Row]:
    suite = planned = get_suite(part.suite)
    if is_libero := suite.name == "libero":
        planned = replace(suite, tasks={name: _NotBuilt(name=name, horizon_steps=1) for name in part.tasks})
    design = read_design(part.keywords() | {"moves": MOVES}, planned)
    for (setup,) in design.cases():
        task, identity = suite.tasks[setup.task.name], design.identity(setup)
        yield {
            **{"size": part.size, "domain": part.domain},
            **{name: identity.get(name, "") for name in (*CASE, *_PINNED_SETTINGS)},
            "task_id": "" if is_libero else identity["task_id"],
            **{
                "horizon_steps": task.horizon_steps,
                "suite_version": suite.version,
                "task_version": task.version,
            },
        }
