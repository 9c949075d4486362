"""The fixed benchmark: the same cases for every model or agent, and a result that others can check.

`run` plays it and writes a result file, which `verify` checks and `compare` sets against others.
docs/benchmark.md explains the rest.
"""

from lib.benchmark.checking import compare, verify
from lib.benchmark.pins import cases
from lib.benchmark.running import estimate, run

__all__ = ["cases", "compare", "estimate", "run", "verify"]
