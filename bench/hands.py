"""The Allegro and Sharpa hands on `dexterous` and `hanoi`, on seeds that their grasps were not tuned on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

import lib
from bench.measures import PERCENT, lines
from bench.reading import Reading
from lib.sim.menagerie import ModelNotFound
from lib.sim.rig import set_grasp_physics
from lib.suites.dexterous import ALLEGRO, SHARPA, world

SEEDS, FEWER_SEEDS = range(10, 20), range(10, 15)


def measure(scratch: Path) -> Iterator[Reading | str]:
    for hands in (ALLEGRO, SHARPA):
        try:
            hands.digest()
        except ModelNotFound as error:
            yield f"{hands.name} is not measured. {error}"
        else:
            yield from _measure(scratch / hands.name, hands.name)


def _measure(scratch: Path, robot: str) -> Iterator[Reading | str]:
    rates = pd.DataFrame({"direct": _rates(scratch / "direct", robot, SEEDS)})
    with patch.object(world, "set_grasp_physics", lambda spec, step_s: set_grasp_physics(spec, step_s / 2)):
        rates["half step"] = _rates(scratch / "half", robot, FEWER_SEEDS)
    rates["sequences"] = _rates(scratch / "sequences", robot, FEWER_SEEDS, moves="sequence")
    rates["idle"] = _rates(scratch / "idle", robot, SEEDS[:2], operator="idle")
    yield from (f"{robot}:", *lines(rates))
    for name in ("direct", "half step", "sequences"):
        yield Reading(f"{robot}, {name}: dexterous", rates[name].drop("hanoi").mean(), PERCENT, (">=", 0.8))
        yield Reading(f"{robot}, {name}: hanoi", rates[name]["hanoi"], PERCENT, (">=", 0.7))
    yield Reading(f"{robot}, idle", rates["idle"].mean(), PERCENT, ("==", 0))


def _rates(scratch: Path, robot: str, seeds: range, **keywords: Any) -> pd.Series:
    """Success in Direct by task. One worker runs in this process, where the timestep can be patched."""
    study = {"robot": robot, "seeds": list(seeds), "workers": 1, "progress": False} | keywords
    table = pd.concat(lib.run(suite=suite, **study, out=scratch / suite) for suite in ("dexterous", "hanoi"))
    lib.require_scored(table)
    return table["success"].astype(float).groupby(table["task"], sort=False).mean().rename_axis(None)
