"""Scripts on the 200 navigation episodes, on seeds that nothing was tuned on."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.reading import Reading
from bench.success import PERCENT

SUITES = ("routes", "object_search")
SEEDS = range(50)
FRACTION = "{:.3f}"


class StopAtOnce:
    name = "stop_at_once"

    def answer(self, packet: lib.Packet) -> lib.Call:
        return lib.Call("finish", {"reason": "at once"})


def measure(scratch: Path) -> Iterator[Reading | str]:
    def run(name: str, suites: tuple[str, ...] = SUITES, **keywords: object) -> pd.DataFrame:
        study = {"seeds": list(SEEDS), "conditions": "direct", "progress": False} | keywords
        tables = [lib.run(suite=suite, out=scratch / f"{name}-{suite}", **study) for suite in suites]
        return pd.concat(tables).assign(arm=name)

    # In one process, whose processor time can be read exactly. A second worker can only help.
    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    tables = [run("reference")]
    yield Reading(
        "200 reference episodes, unrendered", time.perf_counter() - started_s, "{:.0f} s", ("<", 180)
    )
    yield Reading("  processor time", time.process_time() - started_cpu_s, "{:.0f} s")
    tables += [
        run("idle", operator="idle"),
        run("stopping at once", operator=StopAtOnce()),
        run("random walk", conditions="policy", policy="random_walk"),
        run("frontier explorer", ("object_search",), conditions="policy", policy="frontier"),
    ]
    yield from judge(pd.concat(tables, ignore_index=True))


def judge(table: pd.DataFrame) -> Iterator[Reading | str]:
    lib.require_scored(table)
    table = table.assign(sr=table["success"].astype(float), limit=table["end"] == "out_of_steps")
    columns = ["sr", "spl", "ndtw", "sdtw", "limit", "steps", "collisions", "walked_m", "shortest_m"]
    means = table.groupby(["arm", "task"], sort=False)[columns].mean()
    yield from means.to_string(float_format=FRACTION.format, na_rep="-").splitlines()

    reference = means.loc["reference"]
    is_route = reference["ndtw"].notna()
    yield Reading("reference SR, worst task", reference["sr"].min(), PERCENT, ("==", 1))
    yield Reading(
        "reference SPL in search, worst task", reference["spl"][~is_route].min(), FRACTION, (">=", 0.85)
    )
    yield Reading("reference nDTW on routes, worst task", reference["ndtw"].min(), FRACTION, (">=", 0.85))
    for arm, target in (("idle", ("==", 0)), ("stopping at once", ("==", 0)), ("random walk", ("<", 0.1))):
        yield Reading(f"{arm} SR, best task", means.loc[arm]["sr"].max(), PERCENT, target)
