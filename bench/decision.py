"""What a three-camera decision takes of the processor and the disk, through the whole wire path."""

from collections.abc import Iterator
from pathlib import Path

from bench import meter
from bench.reading import Reading

TASK = "pumpkins_in_clutter"  # the fullest table
DECISIONS = 30


def measure(scratch: Path) -> Iterator[Reading]:
    for condition in ("direct", "hybrid"):
        out, name = scratch / condition, condition.capitalize()
        cpu_s = meter.patrol_episode(out, TASK, condition, DECISIONS)["cpu_s"].diff().mean()
        size_bytes = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / DECISIONS
        yield Reading(f"{name}: CPU from one request to the next", 1000 * cpu_s, "{:.0f} ms", ("<=", 250))
        yield Reading(f"{name}: record, images included", size_bytes / 1000, "{:.0f} KB", ("<", 100))
