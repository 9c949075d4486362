"""Pin the benchmark to today's cases, tasks and prompts. If any has changed, its version goes up by one."""

import argparse

from lib.benchmark.pins import pin_again

parser = argparse.ArgumentParser(prog="python -m lib.benchmark", description=__doc__)
parser.add_argument("--keep-version", action="store_true", help="only for a version that is not yet released")
print(pin_again(keep_version=parser.parse_args().keep_version))
