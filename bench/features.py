"""The CPU time of each feature through the call that users make: the first time, small, and ten times larger.

`sweep`, `report`, `widgets` and `interfaces` time the features that are not here.
"""

import contextlib
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lib
from bench.libero import installation
from bench.measures import FIRST_SEED
from bench.patrol import Patrol, answer_request
from bench.reading import Reading
from lib.bridges.mcp import client
from lib.loopback import Server
from lib.perturbations import AXES
from lib.suites.libero.install import export

TASK = "yogurt_into_bowl"
MOST_GROWTH = 15  # for ten times the size; cases differ in length, so linear growth can pass 10
LIBERO_TASK, LIBERO_START = "goal_7", 41
# Suites that hold one of the fixed benchmark's cases, and ten.
BENCHMARK_SUITES = {1: "single_arm", 10: "single_arm,dexterous,hanoi,challenge,routes,object_search"}

type Call = Callable[[], object]


def study(out: Path, cases: int, **keywords: Any) -> dict[str, Any]:
    seeds = range(FIRST_SEED, FIRST_SEED + cases)
    return {"tasks": TASK, "seeds": seeds, "conditions": "direct", "out": out, "progress": False} | keywords


def scored(run: Callable[..., Any], *arguments: Any, **keywords: Any) -> Call:
    """Return a call that fails unless every episode has an outcome, since an error would be quick."""
    return lambda: lib.require_scored(run(*arguments, **keywords))


# Each function below prepares a feature at one size, and returns the call to time.


def sequences(out: Path, size: int) -> Call:
    return scored(lib.run, **study(out, size, moves="sequence"))


def verify(out: Path, size: int) -> Call:
    sequences(out, size)()
    return partial(lib.verify, out)


def forks(out: Path, size: int) -> Call:
    lib.run(**study(out, 1))
    return scored(lib.fork, out, TASK, FIRST_SEED, "direct", 10, repeats=size, progress=False)


def diagnosis(out: Path, size: int) -> Call:
    lib.run(**study(out, size, max_decisions=15))  # too few to succeed
    return partial(lib.diagnose, out, progress=False)


def perturbations(out: Path, size: int) -> Call:
    vary = {"perturbation": [f"{axis}:2" for axis in AXES]}
    return scored(lib.sweep, vary, **study(out, size, operator=Patrol(("left",)), max_decisions=1))


def ablations(out: Path, size: int) -> Call:
    changed = {"image_px": 224, "reveal": "depth,object_state", "withhold": "history", "max_decisions": 2}

    def run() -> None:
        with Server(answer_request, api_key=None) as server:
            paid = {"operator": "model", "base_url": server.base_url}
            lib.require_scored(lib.run(**study(out, size, **changed, **paid)))

    return run


def pixel_policy(out: Path, size: int) -> Call:
    return scored(lib.run, **study(out, size, conditions="policy"))


def serve_agent(out: Path, size: int) -> Call:
    def play() -> None:
        with lib.serve_agent("a script", **study(out, size)) as server, contextlib.chdir(out):
            os.environ.update({client.URL_VARIABLE: server.url, client.TOKEN_VARIABLE: server.token})
            for _ in range(size):
                client.main("start")
                client.main("act", json.dumps({"reason": "timing", "gripper": 0, "steps": 5}))
                client.main("give_up", json.dumps({"reason": "timing"}))
        lib.require_scored(lib.load(out))

    return play


def fixed_benchmark(out: Path, size: int) -> Call:
    def run() -> None:
        result = lib.benchmark.run(suites=BENCHMARK_SUITES[size], out=out, progress=False)
        if (verified := lib.benchmark.verify(result.attrs["result"])["verified"].sum()) != size:
            raise lib.RunError(f"{verified} of the benchmark's cases were played and verified, not {size}.")

    return run


def libero(out: Path, size: int) -> Call:
    suite = lib.get_suite("libero")
    try:
        suite.make_world(suite.tasks[LIBERO_TASK], LIBERO_START)
    except lib.UsageError:  # it has not been exported
        export(installation(), [suite.tasks[LIBERO_TASK]], [LIBERO_START], workers=1)
    case = {"suite": suite.name, "tasks": LIBERO_TASK, "seeds": LIBERO_START, "moves": "sequence"}
    return scored(lib.run, **study(out, 1, **case, repeats=size))


FEATURES = (
    *(sequences, verify, forks, diagnosis, perturbations, ablations, pixel_policy, serve_agent),
    *(fixed_benchmark, libero),  # the last may be left out, for want of its install
)


def measure(scratch: Path) -> Iterator[Reading]:
    for feature in FEATURES:
        yield from time_feature(scratch / feature.__name__, feature)


def time_feature(out: Path, feature: Callable[[Path, int], Call]) -> Iterator[Reading]:
    """The first call also loads what the features before it did not need."""
    first_s, small_s, large_s = (
        _cpu_s(feature, out / name, size) for name, size in (("first", 1), ("small", 1), ("large", 10))
    )
    name = f"{feature.__name__}: {small_s:.2f} s, and {large_s:.2f} s at ten times the size"
    # The fixed benchmark's ten cases are other tasks than its one, and some are far longer.
    target = None if feature is fixed_benchmark else ("<", MOST_GROWTH)
    yield Reading(name, large_s / small_s, "{:.1f}x", target)
    yield Reading("  the first call", first_s, "{:.2f} s", ("<", 5))


def _cpu_s(feature: Callable[[Path, int], Call], out: Path, size: int) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        call = feature(out, size)
        started_s = time.process_time()
        call()
        return time.process_time() - started_s
