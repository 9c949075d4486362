"""The review gate with the reference as reviewer, on seeds that it was not tuned on."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lib
from bench.reading import Reading

SEEDS = range(40, 60)
# Longer intervals leave more to correct, so requests fall only slowly: several are tried.
INTERVALS = (16, 24, 32)


def measure(scratch: Path) -> Iterator[Reading | str]:
    def run(gate: str) -> pd.Series:
        study = {"conditions": "hybrid", "seeds": list(SEEDS), "workers": 2, "progress": False}
        table = lib.run(**study, gate=gate, out=scratch / gate)
        lib.require_scored(table)
        return pd.Series({"requests": table["decisions"].mean(), "success": 100 * table["success"].mean()})

    results = pd.DataFrame(
        {gate: run(gate) for gate in ("off", "events", *(f"every {n}" for n in INTERVALS))}
    ).T
    yield from results.to_string(float_format="{:.1f}".format).splitlines()
    ungated, gated, fixed = results.loc["off"], results.loc["events"], results.iloc[2:]
    # The stingiest interval that still gets at least the gate's requests.
    rival = fixed[fixed["requests"] >= gated["requests"]].sort_values("requests").iloc[0]
    yield Reading(
        "requests, gated over ungated", gated["requests"] / ungated["requests"], "{:.3f}", ("<=", 0.5)
    )
    yield Reading("success lost", ungated["success"] - gated["success"], "{:.1f} points", ("<=", 5))
    yield Reading(
        f"success gained on {rival.name}", gated["success"] - rival["success"], "{:.1f} points", (">=", 0.5)
    )
