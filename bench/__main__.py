"""Run the named benchmarks, or all but the survey. The exit status is 1 if any target is missed."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.one import CUT_SHORT
from bench.peers import MAY_INSTALL

# A new benchmark is a module with `measure(scratch)`, which yields readings or text, and a line in one of
# these two tables. The first depend on wall-clock time or compare times closely, so they run with no other.
ALONE = {
    "metaworld": "bench.metaworld",
    "simulation": "bench.simulation",
    "decision": "bench.decision",
    "quickstart": "bench.quickstart",
    "concurrency": "bench.concurrency",
    "widgets": "bench.widgets",
    "report": "bench.report",
    "navigation": "bench.navigation",
    "recognition": "bench.recognition",
    "driving": "bench.driving",
    "faults": "bench.faults",
    "sweep": "bench.sweep",
    "features": "bench.features",
}
# The others run side by side. The longest come first, so that no core is idle at the end.
BENCHMARKS = ALONE | {
    "kitchen": "bench.kitchen",
    "sequences": "bench.sequences",
    "policies": "bench.policies",
    "bimanual": "bench.bimanual",
    "libero": "bench.libero",
    "gate": "bench.gate",
    "dexterous": "bench.dexterous",
    "policy_fit": "bench.policy_fit",
    "success": "bench.success",
    "humanoid": "bench.humanoid",
    "interfaces": "bench.interfaces",
    "diagnosis": "bench.diagnosis",
    "hands": "bench.hands",
    "perturbations": "bench.perturbations",
    "floors": "bench.floors",
    "household": "bench.household",
    "cost": "bench.cost",
    "episode_cost": "bench.episode_cost",
    "benchmark": "bench.benchmark",
    "endurance": "bench.endurance",
    "protocols": "bench.protocols",
    "challenge": "bench.challenge",
    "in_hand": "bench.in_hand",
    "course": "bench.course",
    "g1": "bench.g1",
    "footage": "bench.footage",
    "ablations": "bench.ablations",
    "intervals": "bench.intervals",
    "survey": "bench.survey",
}
ONLY_IF_NAMED = ("survey",)  # it takes long, and no success rate in it has a target
JOBS = 2  # many benchmarks leave a core idle for all or part of their time


def run(name: str, may_install: bool, prints_at_once: bool) -> int:
    """Run a benchmark in a new process, so that none is slowed by what another has left in memory.

    Without `prints_at_once`, its lines are held back until it ends, so that they do not mix with another's.
    """
    environment = os.environ | ({MAY_INSTALL: "1"} if may_install else {})
    command = [sys.executable, "-m", "bench.one", name, BENCHMARKS[name]]
    output = None if prints_at_once else subprocess.PIPE
    done = subprocess.run(
        command, env=environment, stdout=output, stderr=subprocess.STDOUT, text=True, check=False
    )
    print(done.stdout or "", end="", flush=True)
    return done.returncode


def run_all(names: list[str], may_install: bool, jobs: int) -> dict[str, int]:
    """Return each benchmark's exit status."""
    together = [name for name in names if name not in ALONE]
    statuses = {name: run(name, may_install, prints_at_once=True) for name in names if name in ALONE}
    prints_at_once = min(jobs, len(together)) == 1
    with ThreadPoolExecutor(jobs) as pool:
        ends = pool.map(partial(run, may_install=may_install, prints_at_once=prints_at_once), together)
        return statuses | dict(zip(together, ends, strict=True))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(BENCHMARKS))
    parser.add_argument("--install", action="store_true", help="allow installs of a gigabyte or more")
    parser.add_argument("--jobs", type=int, default=JOBS, help="how many benchmarks may run at once")
    given = parser.parse_args(arguments)
    names = given.names or [name for name in BENCHMARKS if name not in ONLY_IF_NAMED]
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]!r}; there are {', '.join(BENCHMARKS)}")
    if given.jobs < 1:
        parser.error("--jobs must be 1 or more")
    statuses = run_all(names, given.install, given.jobs)
    if cut_short := [name for name, status in statuses.items() if status == CUT_SHORT]:
        print(f"\nLeft unfinished for want of --install: {', '.join(cut_short)}.")
    if failed := [name for name, status in statuses.items() if status not in (0, CUT_SHORT)]:
        print(f"\nMissed a target or did not finish: {', '.join(failed)}.")
    else:
        print("\nEvery target that was measured is met.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
