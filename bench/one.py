"""Run one benchmark in this process, and print its readings as they come. `python -m bench` calls this."""

import importlib
import sys
import tempfile
import time
from pathlib import Path

from bench.peers import NotInstalled

MISSED, CUT_SHORT = 1, 3  # exit statuses; the second if all that could be measured met its target


def main(name: str, module_name: str) -> int:
    started_s, status = time.perf_counter(), 0
    module = importlib.import_module(module_name)
    print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
    with tempfile.TemporaryDirectory(prefix=f"bench-{name}-") as scratch:
        try:
            for reading in module.measure(Path(scratch)):
                print(f"  {reading}", flush=True)
                if not isinstance(reading, str) and reading.missed:
                    status = MISSED
        except NotInstalled as cause:
            print(f"  The rest is left out: {cause}")
            status = status or CUT_SHORT
    print(f"  ({time.perf_counter() - started_s:.0f} s)")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
