"""The dexterous and Hanoi suites: Scores on seeds that nothing was tuned or trained on, speed and cost."""

from collections.abc import Iterator
from pathlib import Path

from bench.measures import PERCENT, POINTS, by_task, judge_decisions, lines, real_time, run_arms
from bench.reading import Reading

SCORE = "{:.1f}"


def measure(scratch: Path) -> Iterator[Reading | str]:
    table = run_arms(scratch / "dexterous", "dexterous", range(10))
    scores, verified = by_task(table, "score"), by_task(table)
    overall = scores.loc["all"]
    yield from ("Score:", *lines(scores, "{:.0f}"), "Fully verified:", *lines(verified))
    yield Reading("reference Direct, Score", overall["direct"], SCORE, (">=", 80))
    yield Reading(
        "reference Direct, verified in the worst task", verified["direct"].min(), PERCENT, (">=", 0.4)
    )
    yield Reading("idle, Score", overall["idle"], SCORE, ("==", 0))
    yield Reading("the policy alone, Score", overall["policy"], SCORE, (">=", 85))
    yield Reading("reference Hybrid, Score", overall["hybrid"], SCORE)
    yield Reading(
        "reference Hybrid, gain on the policy", overall["hybrid"] - overall["policy"], POINTS, (">=", 0)
    )

    table = run_arms(scratch / "hanoi", "hanoi", range(10))
    scores, verified = by_task(table, "score"), by_task(table)
    yield from ("Hanoi, Score:", *lines(scores[:1], "{:.0f}"), "Hanoi, success:", *lines(verified[:1]))
    yield Reading("Hanoi, reference Direct", verified["direct"].min(), PERCENT, (">=", 0.7))
    yield Reading("Hanoi, idle, Score", scores["idle"].max(), SCORE, ("==", 0))

    for suite in ("dexterous", "hanoi"):
        yield real_time(scratch / "speed", suite, 5, suite=suite, seeds=[0])
    yield from judge_decisions(scratch, "dexterous", "toy_retrieval")
