"""Every suite through `lib.run`, papermill and the widgets: one case, and ten. Times are of the processor."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import lib
from bench.measures import FIRST_SEED
from bench.reading import Reading

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
STUDIES = {
    "single_arm": ("gripper", "canned_food_into_bin"),
    "challenge": ("gripper", "insert_the_peg"),
    "bimanual": ("gripper", "make_kong"),
    "kitchen": ("mobile", "open_drawer"),
    "dexterous": ("dexterous", "headphones_in_box"),
    "hanoi": ("dexterous", "hanoi"),
    "in_hand": ("dexterous", "cuboid_rotation"),
    "routes": ("navigation", "short"),
    "object_search": ("navigation", "categories_6"),
    "course": ("locomotion", "pillars"),
    "humanoid": ("humanoid", "push"),
    "household": ("humanoid", "tabletop"),
    "metaworld": ("gripper", "door_open"),
}
COLUMNS = ("run 1", "run 10", "notebook 1", "notebook 10", "view 1", "view 10", "review")


def measure(scratch: Path) -> Iterator[Reading | str]:
    yield f"{'seconds':<14}" + "".join(f"{name:>12}" for name in COLUMNS)
    growth = {}
    for suite in STUDIES:
        seconds = time_suite(scratch / suite, suite)
        growth[suite] = seconds["run 10"] / seconds["run 1"]
        yield f"{suite:<14}" + "".join(f"{seconds[name]:>12.2f}" for name in COLUMNS)
    worst = max(growth, key=growth.__getitem__)
    yield Reading(f"ten cases over one, at worst ({worst})", growth[worst], "{:.1f}x", aim=("<", 15))


def time_suite(scratch: Path, suite: str) -> dict[str, float]:
    """The notebook continues the finished run, so its time is that of its figures, video and replay."""
    notebook, task = STUDIES[suite]
    seconds = {}
    lib.scenes(suite=suite, tasks=task)  # imports, meshes and the renderer
    for cases in (1, 10):
        study = {"suite": suite, "tasks": task, "seeds": f"{FIRST_SEED}-{FIRST_SEED + cases - 1}"}
        study["out"] = str(scratch / str(cases))
        seconds[f"run {cases}"] = _cpu_s(partial(lib.run, **study, progress=False))
        seconds[f"notebook {cases}"] = _cpu_s(partial(_papermill, notebook, study, scratch))
        seconds[f"view {cases}"] = _cpu_s(partial(lib.view, study["out"]))
    return seconds | {"review": _cpu_s(partial(lib.review, **study | {"out": scratch / "seat"}))}


def _papermill(notebook: str, study: dict[str, str], scratch: Path) -> None:
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / f"{notebook}.ipynb", scratch / "executed.ipynb"]
    command += [word for name, value in study.items() for word in ("-r", name, value)]
    environment = os.environ | {"ASTRA_SCRATCH": str(scratch)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise lib.RunError(f"{notebook} failed on {study['suite']}:\n{done.stderr[-2000:]}")


def _cpu_s(work: Callable[[], object]) -> float:
    """With that of the processes that it starts and waits for."""
    before_s = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before_s
