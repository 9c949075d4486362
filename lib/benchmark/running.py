"""Run the benchmark as a sweep with a cell for each suite, and write its result."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from lib.benchmark.parts import MOVES, PARTS, SIZES
from lib.benchmark.pins import ENTRY_SETTINGS, cases, difference_from_pins
from lib.benchmark.results import attempts, result_of, summary
from lib.core import typed
from lib.core.errors import RunError, UsageError, choose
from lib.record.folder import run_folders
from lib.record.table import write_csv
from lib.study.cells import read_sweep
from lib.study.config import ExecutionKeywords, ModelKeywords, declared, read_config
from lib.study.estimate import Estimate
from lib.study.estimate import estimate as estimate_study
from lib.study.planning import Study
from lib.study.run import record_episodes, run_study
from lib.study.validation import read_design

_CHOSEN_BY_ENTRY = ("operator", "label", *declared(ModelKeywords), *declared(ExecutionKeywords))


def run(
    size: str = "small",
    *,
    suites: str | Iterable[str] | None = None,
    agent: str | None = None,
    port: int = 0,
    **keywords: Any,
) -> pd.DataFrame:
    """Run the benchmark into the folder `out`, or continue it, and write result_<size>.csv there.

    Args:
        size: "small", or "full", which adds LIBERO.
        suites: The suites to play in this call; by default all. The result lists every case regardless.
        agent: An agent's name. The cases are then served as by `lib.serve_agent`, until all have ended.
        port: The port on which to serve an agent; by default any free one.
        **keywords: `out`, and any of `lib.run`'s that choose the operator, its `label`, the model and its
            cap `max_usd`, or the workers. The benchmark fixes the others.

    Returns:
        The result: the episode table with a row for each case. `attrs["result"]` is the file's path.

    Raises:
        UsageError: A keyword is wrong, or `out` holds another entry. Nothing was run.
        RunError: The run stopped early. The result is written, and the same call continues it.
    """
    size = choose("size", size, SIZES)
    vary, keywords = _as_sweep(size, suites, keywords)
    if not read_config(keywords)["out"]:
        raise UsageError("Give `out`, the folder for this entry's episodes and result.")
    if is_served := not typed.is_blank(agent):
        from lib.bridges.mcp import serving  # this loads a web server, which is slow
    study = read_sweep(
        vary, keywords, partial(serving.read_agent_design, agent) if is_served else read_design
    )
    _require_the_benchmark(study)
    try:
        if is_served:
            serving.serve_study(study, port).wait()
        else:
            run_study(study, record_episodes)
    except (RunError, KeyboardInterrupt, SystemExit):
        with suppress(OSError, UsageError):  # this must not hide why it stopped
            _write_result(study.folder.path, size)
        raise
    return _write_result(study.folder.path, size)


def estimate(size: str = "small", *, suites: str | Iterable[str] | None = None, **keywords: Any) -> Estimate:
    """Estimate what `run` would cost a model with the same `size`, `suites` and keywords. It needs no key."""
    vary, keywords = _as_sweep(size, suites, keywords)
    return estimate_study(vary, **keywords)


def _as_sweep(
    size: str, suites: object, keywords: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the `vary` and the keywords of `lib.sweep` that run these suites of the benchmark."""
    read_config(keywords)  # this names a misspelt keyword
    if fixed := [name for name in keywords if name not in _CHOSEN_BY_ENTRY]:
        hint = "To play some of its suites, give `suites`." if fixed[0] == "suite" else "Leave it out."
        raise UsageError(f"The benchmark fixes {fixed[0]}, so that its results can be compared. {hint}")
    chosen = typed.names("suite", suites, cases(size)["suite"].unique())
    parts = {part.suite: part.keywords() for part in PARTS}
    return {"part": [parts[name] for name in chosen]}, {**keywords, "moves": MOVES}


def _require_the_benchmark(study: Study) -> None:
    """Raise UsageError if a task or a prompt is not the pinned one, or the folder holds another entry."""
    pins = cases("full")
    for design in study.designs:
        for (setup,) in design.cases():
            if cause := difference_from_pins(design.identity(setup), pins):
                raise UsageError(
                    f"{design.suite.name} {setup.task.name} is not as the benchmark pins it: {cause}. "
                    "Restore it, or make a new version with `python -m lib.benchmark`."
                )
    attempts(study.folder.path)
    settings, own_cells = study.designs[0].configuration(), {each.folder.path for each in study.designs}
    for cell in (each for each in run_folders(study.folder.path) if each.path not in own_cells):
        cell.require_same({name: settings[name] for name in ENTRY_SETTINGS})


def _write_result(out: Path, size: str) -> pd.DataFrame:
    write_csv(result := result_of(out, size), path := out / f"result_{size}.csv")
    result.attrs |= {"out": str(out), "result": str(path)}
    print(f"{summary(result)} The result is {path}.")
    return result
