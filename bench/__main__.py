"""Run the named benchmarks, or all of them. The exit status is 1 if any target is missed."""

import argparse
import importlib
import sys
import tempfile
import time
import traceback
from pathlib import Path

# A new benchmark is a module with `measure(scratch)`, which yields readings or text, and a line here.
BENCHMARKS = {
    "success": "bench.success",
    "floors": "bench.floors",
    "simulation": "bench.simulation",
    "decision": "bench.decision",
    "quickstart": "bench.quickstart",
    "cost": "bench.cost",
    "episode_cost": "bench.episode_cost",
    "benchmark": "bench.benchmark",
    "endurance": "bench.endurance",
    "concurrency": "bench.concurrency",
    "faults": "bench.faults",
    "sequences": "bench.sequences",
    "diagnosis": "bench.diagnosis",
    "protocols": "bench.protocols",
    "gate": "bench.gate",
    "challenge": "bench.challenge",
    "bimanual": "bench.bimanual",
    "kitchen": "bench.kitchen",
    "policies": "bench.policies",
    "policy_fit": "bench.policy_fit",
    "dexterous": "bench.dexterous",
    "in_hand": "bench.in_hand",
    "course": "bench.course",
    "humanoid": "bench.humanoid",
    "household": "bench.household",
    "footage": "bench.footage",
    "metaworld": "bench.metaworld",
    "libero": "bench.libero",
    "widgets": "bench.widgets",
    "driving": "bench.driving",
    "report": "bench.report",
    "sweep": "bench.sweep",
    "perturbations": "bench.perturbations",
    "ablations": "bench.ablations",
    "intervals": "bench.intervals",
    "interfaces": "bench.interfaces",
    "navigation": "bench.navigation",
    "recognition": "bench.recognition",
}


def run(name: str) -> bool:
    """Print a benchmark's readings as they come, and say whether it met every target."""
    started_s, passed = time.perf_counter(), True
    try:
        module = importlib.import_module(BENCHMARKS[name])
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        with tempfile.TemporaryDirectory(prefix=f"bench-{name}-") as scratch:
            for reading in module.measure(Path(scratch)):
                print(f"  {reading}", flush=True)
                passed &= isinstance(reading, str) or not reading.missed
    except Exception:  # the other benchmarks are still worth having
        traceback.print_exc()
        passed = False
    print(f"  ({time.perf_counter() - started_s:.0f} s)", flush=True)
    return passed


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(BENCHMARKS))
    names = parser.parse_args(arguments).names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]!r}; there are {', '.join(BENCHMARKS)}")
    failed = [name for name in names if not run(name)]
    print(
        f"\nMissed a target or did not finish: {', '.join(failed)}." if failed else "\nEvery target is met."
    )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
