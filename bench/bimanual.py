"""The two-arm suite: success on seeds that nothing was tuned or trained on, speed and cost."""

from collections.abc import Iterator
from pathlib import Path

import lib
from bench.measures import by_task, judge_decisions, judge_success, lines, real_time, run_arms
from bench.reading import Reading

SUITE, CLOTH = "bimanual", "fold_clothes"


def measure(scratch: Path) -> Iterator[Reading | str]:
    table = run_arms(scratch, SUITE, range(10))
    yield from judge_success(table, direct=0.85, worst_task=0.6, policy=0.55)
    yield from ("Score:", *lines(by_task(table, "score"), "{:.0f}"))
    rigid = [task for task in lib.tasks(SUITE) if task != CLOTH]
    yield real_time(scratch, "rigid tasks", 10, suite=SUITE, tasks=rigid)
    yield real_time(scratch, "cloth", 1, suite=SUITE, tasks=CLOTH)
    yield from judge_decisions(scratch, SUITE, "classify_objects")
