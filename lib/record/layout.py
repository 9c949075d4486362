"""How episodes are named, and where a sweep keeps its cells.

A sweep's folder holds sweep.json and cells/. Each cell is an ordinary run folder.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

SWEEP_FILE = "sweep.json"
CELLS = "cells"


def sweep_of(run_folder: Path) -> Path | None:
    """Return the folder of the sweep that has this run folder as a cell, or None if there is none."""
    root = run_folder.parent.parent
    return root if run_folder.parent.name == CELLS and (root / SWEEP_FILE).exists() else None


def episode_name(row: Mapping[str, Any]) -> str:
    """Return the name of an episode's journal, from its row. A first repeat is not marked."""
    repeat = f"r{row['repeat']}" if row.get("repeat") else ""
    return "-".join(
        filter(None, (row["task"], str(row["seed"]), row["condition"], repeat, row.get("branch")))
    )


def parse_episode_name(name: str) -> dict[str, Any]:
    """Return the columns from which `episode_name` made a name."""
    task, seed, condition, *rest = name.split("-")
    repeat = int(rest.pop(0)[1:]) if rest and re.fullmatch(r"r\d+", rest[0]) else 0
    return {
        "task": task,
        "seed": int(seed),
        "condition": condition,
        "repeat": repeat,
        "branch": "".join(rest),
    }
