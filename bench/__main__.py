"""Run the named benchmarks, or all of them. The exit status is 1 if any target is missed."""

import argparse
import os
import subprocess
import sys

from bench.one import CUT_SHORT
from bench.peers import MAY_INSTALL

# A new benchmark is a module with `measure(scratch)`, which yields readings or text, and a line here.
BENCHMARKS = {
    "success": "bench.success",
    "floors": "bench.floors",
    "simulation": "bench.simulation",
    "decision": "bench.decision",
    "features": "bench.features",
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
    "hands": "bench.hands",
    "in_hand": "bench.in_hand",
    "course": "bench.course",
    "g1": "bench.g1",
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


def run(name: str, may_install: bool) -> int:
    """Run a benchmark in a new process, so that none is slowed by what another has left in memory."""
    environment = os.environ | ({MAY_INSTALL: "1"} if may_install else {})
    command = [sys.executable, "-m", "bench.one", name, BENCHMARKS[name]]
    return subprocess.run(command, env=environment, check=False).returncode


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(BENCHMARKS))
    parser.add_argument("--install", action="store_true", help="allow installs of a gigabyte or more")
    given = parser.parse_args(arguments)
    names = given.names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]!r}; there are {', '.join(BENCHMARKS)}")
    statuses = {name: run(name, given.install) for name in names}
    if cut_short := [name for name, status in statuses.items() if status == CUT_SHORT]:
        print(f"\nLeft unfinished for want of --install: {', '.join(cut_short)}.")
    if failed := [name for name, status in statuses.items() if status not in (0, CUT_SHORT)]:
        print(f"\nMissed a target or did not finish: {', '.join(failed)}.")
    else:
        print("\nEvery target that was measured is met.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
