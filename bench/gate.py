"""The review gate with the reference as reviewer, on seeds that it was not tuned on."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.measures import POINTS
from bench.reading import Reading

SEEDS = range(40, 60)
# Longer intervals leave more to correct, so requests fall only slowly: several are tried.
INTERVALS = (12, 16, 24, 32)
# The default policy wins nearly every case unreviewed, so only a weaker one shows when review is best spent.
WEAK_POLICY = "single_arm_demos10"


def measure(scratch: Path) -> Iterator[Reading | str]:
    default = run(scratch / "default", ["off", "events"])
    yield from judge_saving("the default policy", default)
    weak = run(scratch / "weak", ["off", "events", *(f"every {n}" for n in INTERVALS)], policy=WEAK_POLICY)
    yield from judge_saving(WEAK_POLICY, weak)
    gated, fixed = weak.loc["events"], weak.iloc[2:].sort_values("requests")
    # The stingiest interval that still gets at least the gate's requests. If there is none, this misses.
    rivals = fixed[fixed["requests"] >= gated["requests"]]
    gain = gated["success"] - rivals["success"].iloc[0] if len(rivals) else math.nan
    yield Reading(f"success gained on {next(iter(rivals.index), 'no interval')}", gain, POINTS, (">=", 0.5))


def run(scratch: Path, gates: list[str], **keywords: str) -> pd.DataFrame:
    """Return a row for each gate."""
    study, rows = {"conditions": "hybrid", "seeds": SEEDS, "workers": 2, "progress": False}, {}
    for gate in gates:
        lib.require_scored(table := lib.run(**study, **keywords, gate=gate, out=scratch / gate))
        rows[gate] = {"requests": table["decisions"].mean(), "success": 100 * table["success"].mean()}
    return pd.DataFrame(rows).T


def judge_saving(policy: str, results: pd.DataFrame) -> Iterator[Reading | str]:
    yield from (f"{policy}:", *results.to_string(float_format="{:.1f}".format).splitlines())
    ungated, gated = results.loc["off"], results.loc["events"]
    share = gated["requests"] / ungated["requests"]
    yield Reading("requests, gated over ungated", share, "{:.3f}", ("<=", 0.5))
    yield Reading("success lost", ungated["success"] - gated["success"], POINTS, ("<=", 5))
