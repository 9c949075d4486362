"""`make run`, once the environment is set up."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.reading import Reading
from lib import RunError

CHECKOUT = Path(__file__).parents[1]


def measure(scratch: Path) -> Iterator[Reading]:
    # The scratch folder holds no run to continue. ARGS is emptied because `make bench` hands its own down.
    command = ["make", "--old-file=setup", "run", "ARGS="]
    environment = os.environ | {"ASTRA_SCRATCH": str(scratch)}
    started_s = time.perf_counter()
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started_s
    if done.returncode:
        raise RunError(f"`make run` failed:\n{done.stderr[-4000:]}")
    if not any(scratch.rglob("episodes.csv")):
        raise RunError("`make run` wrote no run into ASTRA_SCRATCH, so it may have continued a finished one.")
    yield Reading("wall clock", seconds, "{:.0f} s", ("<", 180))
