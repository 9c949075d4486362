"""`lib.serve`: let an external benchmark start, step and judge a study's episodes."""

import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self, Unpack

from lib.astra.ledger import Ledger
from lib.bridges.vla_eval.benchmarks import BENCHMARKS, Benchmark
from lib.bridges.vla_eval.episodes import Episodes, ServingContext
from lib.bridges.vla_eval.instructions import read_bddl_folder
from lib.bridges.vla_eval.suite import make_suite, refuse_reference
from lib.core import typed
from lib.core.code_digest import keeping_digests
from lib.core.errors import UsageError, choose
from lib.study.config import RunConfig, shows_keywords
from lib.study.design import Design
from lib.study.planning import reconcile
from lib.study.recording import check_setup, configure
from lib.study.run import make_context
from lib.study.stopping import open_stop_flag, sigterm_as_exit
from lib.study.validation import read_design

LOOPBACK = ("127.0.0.1", "::1", "localhost")
SET_BY_BENCHMARK = ("suite", "tasks", "seeds", "repeats", "workers", "scheduler", "in_flight")


@dataclass(frozen=True)
class Serving:
    """A running server. Close it, or use it in a `with` block."""

    url: str
    out: Path
    _stack: ExitStack

    def wait(self) -> None:
        """Serve until Ctrl-C or SIGTERM, and then close."""
        with self, sigterm_as_exit():
            threading.Event().wait()

    def close(self) -> None:
        """Stop the server and its episodes, after recording any answers that are already paid for."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"A model server at {self.url}, recording to {self.out}"


@shows_keywords
def serve(
    benchmark: str | Benchmark = "libero",
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    bddl_files: str | Path | None = None,
    **keywords: Unpack[RunConfig],
) -> Serving:
    """Start a vla-eval model server whose actions come from an operator. docs/serving.md explains it.

    The benchmark chooses and runs the episodes, so keywords such as `tasks`, `seeds` and `workers` are
    refused.

    Args:
        benchmark: The name of a shipped benchmark, or your own `Benchmark`.
        host: The address to listen on. Anyone who can reach it can spend up to `max_usd`.
        port: The port to listen on, or 0 for any free one.
        bddl_files: LIBERO-PRO's folder of that name. Its `_task` and `_lan` suites are refused without it.

    Returns:
        The running server, with its `url`. Call `close()` on it, or use it in a `with` block.
    """
    if not find_spec("vla_eval"):
        raise UsageError("Serving needs vla-eval: run `pip install -e '.[serve]'` in the checkout.")
    from lib.bridges.vla_eval.protocol import OperatorServer, listening

    if not isinstance(benchmark, Benchmark):
        benchmark = BENCHMARKS[choose("benchmark", benchmark, BENCHMARKS)]
    port, design = typed.whole("port", port, 0, 65_535), _read_design(benchmark, keywords)
    if typed.is_blank(host):
        raise UsageError("host must name an address to listen on, such as 127.0.0.1.")
    bddl_folder = None if bddl_files is None else read_bddl_folder(bddl_files)
    check_setup(design)
    folder, ledger = design.folder, Ledger(design.folder.path, design.max_usd)
    with ExitStack() as stack:
        stack.enter_context(folder.exclusive())
        configure(design)
        folder.write_manifest({}, {"served": True})
        reconcile(folder, ledger)
        context = make_context(design, ledger, stack.enter_context(open_stop_flag(folder)), ServingContext)
        episodes = Episodes(design, benchmark, context, bddl_folder)
        stack.enter_context(keeping_digests(*design.acting_objects))
        stack.callback(episodes.stop)
        port = stack.enter_context(listening(OperatorServer(benchmark, episodes), host, port))
        # Set the flag first, so that closing the sockets waits for results but starts no new request.
        stack.callback(context.stop_flag.set)
        if host not in LOOPBACK:
            print(f"Anyone who can reach port {port} can spend up to ${design.max_usd:g}.", file=sys.stderr)
        return Serving(f"ws://{f'[{host}]' if ':' in host else host}:{port}", folder.path, stack.pop_all())


def _read_design(benchmark: Benchmark, keywords: Mapping[str, Any]) -> Design:
    given = {name: value for name, value in keywords.items() if not typed.is_blank(value)}
    if stray := [name for name in SET_BY_BENCHMARK if name in given]:
        raise UsageError(f"The benchmark chooses the episodes and runs them, so serve takes no {stray[0]}.")
    given.setdefault("conditions", "hybrid" if "policy" in given else "direct")
    design = read_design(given, make_suite(benchmark))
    if len(design.conditions) > 1:
        raise UsageError("A server answers under one condition; start one for each.")
    if design.operator == "reference" and design.conditions != ("policy",):
        refuse_reference()
    return design
