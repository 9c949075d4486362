"""What is measured of every suite: outcomes by arm, speed, and the cost of a decision."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import lib
from bench import meter
from bench.child import Child
from bench.reading import Reading
from lib.loopback import ReferenceAnswers, Request, Server

PERCENT, POINTS = "{:.1%}", "{:.1f} points"
FIRST_SEED = 500  # nothing was tuned on seeds from here


def run_arms(scratch: Path, suite: str, seeds: Iterable[int], **keywords: Any) -> pd.DataFrame:
    """The reference in every condition, and idle in Direct."""
    study = {"suite": suite, "seeds": list(seeds), "workers": 2, "progress": False} | keywords
    reference = lib.run(**study, operator="reference", out=scratch / "reference")
    idle = lib.run(**study | {"conditions": "direct"}, operator="idle", out=scratch / "idle")
    return pd.concat([reference, idle], ignore_index=True)


def by_task(table: pd.DataFrame, column: str = "success") -> pd.DataFrame:
    """A row a task, then "all"; a column an arm, then the share of Hybrid's steps that the operator gave."""
    lib.require_scored(table)
    table = pd.concat([table, table.assign(task="all")], ignore_index=True)
    arm = table["operator"].where(~table["operator"].isin(["reference", "none"]), table["condition"])
    means = table[column].astype(float).groupby([table["task"], arm], sort=False).mean().unstack()
    steps = table[arm == "hybrid"].groupby("task")[["operator_steps", "steps"]].sum()
    means["operator's steps"] = steps["operator_steps"] / steps["steps"]
    return means.rename_axis(index=None, columns=None)


def lines(frame: pd.DataFrame, form: str = "{:.0%}") -> list[str]:
    formats = {name: ("{:.0%}" if name == "operator's steps" else form).format for name in frame}
    return frame.to_string(formatters=formats).splitlines()


def judge_success(
    table: pd.DataFrame, direct: float, worst_task: float, policy: float
) -> Iterator[Reading | str]:
    """The arguments are the least rates allowed."""
    rates = by_task(table)
    overall = rates.loc["all"]
    gain = round(100 * (overall["hybrid"] - overall["policy"]), 9)
    yield from lines(rates)
    yield Reading("reference Direct", overall["direct"], PERCENT, (">=", direct))
    yield Reading("reference Direct, worst task", rates["direct"].min(), PERCENT, (">=", worst_task))
    yield Reading("idle", overall["idle"], PERCENT, ("==", 0))
    yield Reading("the policy alone", overall["policy"], PERCENT, (">=", policy))
    yield Reading("reference Hybrid", overall["hybrid"], PERCENT)
    yield Reading("reference Hybrid, gain on the policy", gain, POINTS, (">=", 0))


def real_time(scratch: Path, name: str, least: float, **keywords: Any) -> Reading:
    """Simulated seconds a CPU second of `lib.run` with no camera: scenes, script and record included."""
    study = {"conditions": "direct", "progress": False} | keywords
    lib.run(**study | {"max_decisions": 1}, out=scratch / name / "warm-up")
    started_s = time.process_time()
    table = lib.run(**study, out=scratch / name / "timed")
    speed = table["simulated_s"].sum() / (time.process_time() - started_s)
    lib.require_scored(table)
    return Reading(f"{name}: times real time", speed, "{:.1f}x", (">=", least))


def decisions(out: Path, **keywords: Any) -> pd.DataFrame:
    """One episode through the whole wire path: the meter's readings, and the client's CPU time, a request."""
    child, cpu_s, reference = Child(), [], ReferenceAnswers(out)

    def answer(request: Request) -> lib.Call | str:
        cpu_s.append(child.cpu_s())
        return reference(request)

    with Server(answer, api_key=None, output_tokens=meter.OUTPUT_TOKENS) as server:
        paid = {"operator": "model", "base_url": server.base_url, "max_usd": meter.NO_CAP_USD}
        child.run(**keywords, **paid, out=out)
    return meter.readings(server, lib.load(out)["decisions"].item()).assign(cpu_s=pd.Series(cpu_s).diff())


def judge_decisions(scratch: Path, suite: str, task: str) -> Iterator[Reading]:
    mean = decisions(scratch / "wire", suite=suite, tasks=task, conditions="hybrid", max_decisions=60).mean()
    yield Reading("Hybrid: CPU from one request to the next", 1000 * mean["cpu_s"], "{:.0f} ms", ("<=", 300))
    yield Reading("Hybrid, lean: input tokens a decision", mean["input_tokens"], "{:,.0f}", ("<", 16_000))
    yield Reading("Hybrid, lean: dollars a decision", mean["usd"], "${:.4f}")
