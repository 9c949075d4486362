"""What a three-camera decision takes of the processor and the disk, through the whole wire path."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from bench import meter
from bench.measures import FIRST_SEED
from bench.reading import Reading

TASK = "pumpkins_in_clutter"  # the fullest table
DECISIONS = 30
ROUNDS = 5
MOST_MS, AIM_MS = 160, 75


def measure(scratch: Path) -> Iterator[Reading]:
    cpu_ms, size_kb = defaultdict(list), defaultdict(list)
    # The conditions take turns, so that a change in the machine's load falls on both alike.
    for seed, condition in product(range(FIRST_SEED, FIRST_SEED + ROUNDS), ("direct", "hybrid")):
        out = scratch / f"{condition}-{seed}"
        requests = meter.patrol_episode(out, TASK, condition, DECISIONS, seed=seed)
        cpu_ms[condition].append(1000 * requests["cpu_s"].diff().mean())
        size_bytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
        size_kb[condition].append(size_bytes / 1000 / DECISIONS)
    for condition, runs_ms in cpu_ms.items():
        name, bounds = condition.capitalize(), (("<=", MOST_MS), ("<=", AIM_MS))
        yield Reading.of_runs(f"{name}: CPU from one request to the next", runs_ms, "{:.0f} ms", *bounds)
        yield Reading.of_runs(f"{name}: record, images included", size_kb[condition], "{:.0f} KB", ("<", 100))
