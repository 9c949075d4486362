"""Many episodes at once against a slow test server, which runs in another process than they do."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import lib
from bench import meter
from bench.child import Child
from bench.patrol import answer_request
from bench.reading import Reading
from lib.loopback import Server

SEEDS = range(5)  # of ten tasks
DECISIONS = 10  # real episodes are longer, and their start-up weighs less
ANSWER_S = 10


def measure(scratch: Path) -> Iterator[Reading]:
    child, samples = Child(), []
    with Server(answer_request, api_key=None, delay_s=ANSWER_S) as server:
        started_s, cpu_s = time.monotonic(), time.process_time()
        child.run(
            poll=lambda: samples.append((child.memory_bytes(), child.cpu_s())),
            suite=meter.SUITE,
            conditions="direct",
            seeds=list(SEEDS),
            max_decisions=DECISIONS,
            operator="model",
            base_url=server.base_url,
            max_usd=meter.NO_CAP_USD,
            workers=2,
            out=scratch,
        )
        wall_s, cpu_s = time.monotonic() - started_s, time.process_time() - cpu_s
    memory_bytes, study_cpu_s = np.max(samples, axis=0)
    first_s = {each.client_request_id.partition("/")[0]: each.received_s for each in reversed(server.log)}
    table = lib.load(scratch)
    lib.require_scored(table)
    waiting_s = table["decisions"].max() * ANSWER_S
    yield Reading(
        "episodes that made every decision", np.sum(table["decisions"] == DECISIONS), "{}", ("==", 50)
    )
    yield Reading("the longest one's waiting time", waiting_s, "{:.0f} s")
    yield Reading("wall clock, from starting Python to its exit", wall_s, "{:.0f} s")
    yield Reading(
        "of that, until every episode had asked once", max(first_s.values()) - started_s, "{:.0f} s"
    )
    yield Reading("wall clock over waiting time", wall_s / waiting_s, "{:.2f}x", ("<=", 1.25))
    yield Reading("peak memory, workers included", memory_bytes / 1e9, "{:.2f} GB", ("<", 6))
    yield Reading("the study's CPU", study_cpu_s, "{:.0f} s")
    yield Reading("the server's own CPU", cpu_s, "{:.1f} s")
