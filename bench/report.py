"""`import lib`, and a report over 1,000 and 10,000 episodes, from their run folder and from a CSV file."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import lib
from bench.reading import Reading
from lib.record.events import EndEvent
from lib.record.folder import RunFolder
from lib.record.table import write_csv

EPISODES = (1_000, 10_000)


def measure(scratch: Path) -> Iterator[Reading]:
    yield Reading("import lib, Python's start included", _seconds("import lib"), "{:.2f} s", ("<", 1))
    for episodes in EPISODES:
        folder = _many_episodes(scratch / str(episodes), episodes)
        write_csv(lib.load(folder), file := scratch / f"{episodes}.csv")
        for source, runs in (("a run folder", folder), ("a CSV file", file)):
            program = f"import lib; lib.write_report({str(runs)!r}, {str(scratch / 'report')!r})"
            name = f"a report over {episodes:,} episodes, from {source}"
            yield Reading(name, _seconds(program), "{:.1f} s", ("<", 30))


def _seconds(program: str) -> float:
    started_s = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.perf_counter() - started_s


def _many_episodes(out: Path, episodes: int) -> Path:
    """One real case's first and last lines, copied over tasks and seeds, with random outcomes."""
    lib.run(tasks="yogurt_into_bowl", out=out, progress=False)
    folder, rng, tasks = RunFolder(out), np.random.default_rng(0), lib.tasks("single_arm")
    ends = [(journal.plan(), journal.last()) for journal in folder.journals()]
    for number in range(episodes - len(ends)):
        case, side = divmod(number, len(ends))
        plan, end = ends[side]
        solved = bool(rng.random() < 0.6)
        row = end.row | {
            "task": tasks[case % len(tasks)],
            "seed": 1 + case // len(tasks),
            "usd": rng.random(),
        }
        row |= {"success": solved, "end": "success" if solved else "out_of_steps", "score": 100.0 * solved}
        path = folder.journal(row["task"], row["seed"], row["condition"]).path
        path.write_bytes(plan.as_line() + EndEvent(row=row).as_line())
    return out
