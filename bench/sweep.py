"""What a sweep costs in CPU time beside one run of as many episodes, at 8 and at 80 cells."""

import contextlib
import io
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import lib
from bench.measures import FIRST_SEED
from bench.reading import Reading
from lib.loopback import Server

CELLS = (8, 80)
# The shortest paid episode, so that the sweep's own work is as large a share as it can be.
STUDY = {"tasks": "rubiks_cube_into_bowl", "conditions": "direct", "operator": "model", "image_px": 64}


def measure(scratch: Path) -> Iterator[Reading]:
    with Server(lambda _: lib.Call("give_up", {"reason": "timing"}), api_key=None) as server:
        study = STUDY | {
            "seeds": FIRST_SEED,
            "base_url": server.base_url,
            "max_usd": 10_000,
            "progress": False,
        }
        _cpu_s(partial(lib.run, **study, out=scratch / "warm-up"))
        for cells in CELLS:
            vary, out = {"label": [f"cell {each}" for each in range(cells)]}, scratch / f"sweep-{cells}"
            sweep = partial(lib.sweep, vary, **study, out=out)
            run_s = _cpu_s(partial(lib.run, **study, repeats=cells, out=scratch / f"run-{cells}"))
            estimate_s = _cpu_s(partial(lib.estimate, vary, **study, out=out))
            extra_ms = 1000 * (_cpu_s(sweep) - run_s) / cells
            lib.require_scored(lib.load(out))
            yield Reading(f"{cells} episodes of one run, each", 1000 * run_s / cells, "{:.0f} ms")
            yield Reading(f"{cells} cells: more for each episode", extra_ms, "{:.0f} ms", ("<", 100))
            yield Reading(f"{cells} cells: the estimate", estimate_s, "{:.2f} s")
            yield Reading(f"{cells} cells: the same call again", _cpu_s(sweep), "{:.2f} s")
            report = partial(lib.write_report, out, scratch / f"report-{cells}")
            yield Reading(f"{cells} cells: the report", _cpu_s(report), "{:.1f} s", ("<", 30))


def _cpu_s(call: Callable[[], object]) -> float:
    started_s = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        call()
    return time.process_time() - started_s
