"""One episode through the whole wire path, read off the test server's meter."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

import lib
from bench.child import Child
from bench.patrol import answer_request
from lib.loopback import Request, Server
from lib.sim.interfaces import MAX_STEPS

SUITE = "single_arm"
MODEL = "gpt-6-astra"  # whose prices and cache rules the test server applies; a script answers
OUTPUT_TOKENS = 270  # the mean of the paper's Direct decisions
NO_CAP_USD = 1e6


def readings(server: Server, decisions: int) -> pd.DataFrame:
    """A row a decision. A retry or a refusal would make the means those of another load."""
    errors = [exchange.error for exchange in server.log if exchange.error]
    if errors or len(server.log) != decisions:
        raise lib.RunError(f"{decisions} decisions took {len(server.log)} requests; rejections: {errors}")
    return pd.DataFrame(
        {
            "input_tokens": exchange.usage["input_tokens"],
            "cached_tokens": exchange.usage["input_tokens_details"]["cached_tokens"],
            "output_tokens": exchange.usage["output_tokens"],
            "usd": exchange.usd,
            "input_usd": exchange.input_usd,
            "request_bytes": exchange.size_bytes,
        }
        for exchange in server.log
    )


def patrol_episode(
    out: Path, task: str, condition: str, decisions: int, context: str = "lean", seed: int = 0
) -> pd.DataFrame:
    """The meter's readings, with the client's memory and CPU time so far at each request."""
    child, samples = Child(), []

    def answer(request: Request) -> lib.Call:
        samples.append({"memory_bytes": child.memory_bytes(), "cpu_s": child.cpu_s()})
        return answer_request(request)

    declared = lib.get_suite(SUITE).tasks[task]
    with Server(answer, api_key=None, output_tokens=OUTPUT_TOKENS) as server:
        child.run(
            added=replace(declared, horizon_steps=max(declared.horizon_steps, decisions * MAX_STEPS)),
            suite=SUITE,
            tasks=task,
            seeds=seed,
            conditions=condition,
            max_decisions=decisions,
            operator="model",
            model=MODEL,
            context=context,
            base_url=server.base_url,
            max_usd=NO_CAP_USD,
            out=out,
        )
    if (made := lib.load(out)["decisions"].item()) != decisions:
        raise lib.RunError(f"The episode in {out} made {made} of {decisions} decisions.")
    return readings(server, decisions).join(pd.DataFrame(samples))
