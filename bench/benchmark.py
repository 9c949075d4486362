"""The small benchmark: its cost for Astra, and that the reference wins each case and idle none."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import lib
from bench import meter
from bench.reading import Reading
from lib.loopback import ReferenceAnswers, Server

CAP_USD = 25


def measure(scratch: Path) -> Iterator[Reading | str]:
    estimate = lib.benchmark.estimate(model=meter.MODEL)
    yield Reading("the estimate: likely", estimate.likely_usd, "${:.2f}", ("<", CAP_USD))
    yield Reading("the estimate: every episode as long as it may be", estimate.usd, "${:.2f}", ("<", CAP_USD))
    yield Reading("the cap that this needs", estimate.enough_usd, "${:.2f}", ("<", CAP_USD))

    out = scratch / "reference"
    server = Server(ReferenceAnswers(out), api_key=None, output_tokens=meter.OUTPUT_TOKENS)
    with server, redirect_stdout(io.StringIO()):  # a paid run prints its estimate
        paid = {"operator": "model", "model": meter.MODEL, "base_url": server.base_url, "in_flight": 1}
        result = lib.benchmark.run(**paid, max_usd=meter.NO_CAP_USD, out=out, progress=False)
        idle = lib.benchmark.run(operator="idle", out=scratch / "idle", progress=False)
    shown = result[["suite", "task", "end", "success", "decisions", "max_decisions", "usd"]].round(2)
    yield from shown.assign(idle=idle["success"]).to_string(index=False).splitlines()
    yield Reading("the reference on the test server's meter", server.usd, "${:.2f}", ("<", CAP_USD))
    yield Reading("its requests", result["requests"].sum(), "{:.0f}")
    yield Reading("cases that it wins", result["success"].sum(), "{:.0f}", ("==", len(result)))
    yield Reading("cases that idle loses", (~idle["success"]).sum(), "{:.0f}", ("==", len(idle)))
    verified = lib.benchmark.verify(result.attrs["result"])["verified"]
    yield Reading("cases of its result that verify", verified.sum(), "{:.0f}", ("==", len(result)))
