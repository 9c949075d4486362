"""Whether a detector trained on photographs knows the homes' furniture, and what a home costs to draw."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.peers import DETR
from bench.reading import Reading
from lib.sim.homes import IMAGE_PX, generate, view
from lib.sim.homes.sight import owner_image
from lib.sim.render import check_rendering
from lib.suites.navigation.case import SUBSET_HOMES
from lib.suites.navigation.floor import floor_of, viewpoints

MODEL = "facebook/detr-resnet-50"
COCO_LABELS = {
    "chair": "chair",
    "bed": "bed",
    "plant": "potted plant",
    "toilet": "toilet",
    "television": "tv",
    "sofa": "couch",
}
HOMES = range(SUBSET_HOMES)  # those of episodes 0 to 49
VIEWS_PER_HOME = 2  # of each category
FRAMES_PER_HOME = 30
LEAST_SCORE = 0.5
LEAST_IOU = 0.5
LEAST_FOUND = 0.6


@dataclass(frozen=True)
class GoalView:
    category: str
    path: Path
    box_px: np.ndarray  # left, top, right, bottom of what shows of the goal

    def is_found(self, detections: list[dict[str, Any]]) -> bool:
        return any(
            each["label"] == COCO_LABELS[self.category]
            and _iou(np.array(each["box_px"]), self.box_px) >= LEAST_IOU
            for each in detections
        )


def measure(scratch: Path) -> Iterator[Reading | str]:
    yield from timings()
    DETR.install()
    views = [each for seed in HOMES for each in goal_views(seed, VIEWS_PER_HOME, scratch)]
    detections = DETR.run(
        {"model": MODEL, "images": [str(v.path) for v in views], "threshold": LEAST_SCORE}, scratch
    )
    recognised = 0
    for category in COCO_LABELS:
        found = [
            v.is_found(each) for v, each in zip(views, detections, strict=True) if v.category == category
        ]
        share = sum(found) / len(found)
        recognised += share >= LEAST_FOUND
        yield Reading(
            f"{category} found in {sum(found)} of {len(found)} goal views",
            share,
            "{:.0%}",
            aim=(">=", LEAST_FOUND),
        )
    yield Reading(
        f"categories found in {LEAST_FOUND:.0%} of views", recognised, "{}", (">=", len(COCO_LABELS) - 1)
    )


def timings() -> Iterator[Reading]:
    check_rendering()  # opens the OpenGL context, which is no part of a home
    rng = np.random.default_rng(0)
    builds_s, frames_s = [], []
    for seed in HOMES:
        builds_s.append(_timed(partial(_build, seed)))
        home = generate(seed)
        for x_m, y_m in rng.choice(floor_of(home).grid.points_m, FRAMES_PER_HOME):
            frames_s.append(_timed(partial(view, home, x_m, y_m, rng.uniform(-np.pi, np.pi))))
    for clock, build_s, frame_s in zip(
        ("wall", "CPU"), np.array(builds_s).T, np.array(frames_s).T, strict=True
    ):
        yield Reading(
            f"a process's first home, which makes the furniture, {clock}", build_s[0], "{:.2f} s", ("<", 2)
        )
        yield Reading(f"the slowest later home, {clock}", build_s[1:].max(), "{:.2f} s", ("<", 2))
        yield Reading(f"a frame, median, {clock}", 1000 * np.median(frame_s), "{:.0f} ms", ("<", 40))
        yield Reading(
            f"a frame, 95th percentile, {clock}",
            1000 * np.quantile(frame_s, 0.95),
            "{:.0f} ms",
            aim=("<", 40),
        )


def goal_views(seed: int, count: int, folder: Path) -> Iterator[GoalView]:
    """Drawn evenly from all the places that the search suite counts as seeing each category."""
    home, rng = generate(seed), np.random.default_rng(seed)
    for category in COCO_LABELS:
        indices = [index for index, piece in enumerate(home.furnishings) if piece.category == category]
        poses = [(index, pose) for index in indices for pose in viewpoints(home, index)]
        for number in rng.choice(len(poses), count, replace=False):
            index, (x_m, y_m, yaw_rad) = poses[number]
            path = folder / f"{category}-{seed}-{number}.png"
            Image.fromarray(view(home, x_m, y_m, yaw_rad)).save(path)
            mask = Image.fromarray(owner_image(home, x_m, y_m, yaw_rad) == index)
            yield GoalView(category, path, np.array(mask.resize(IMAGE_PX).getbbox()))


def _build(seed: int) -> None:
    """From the seed to the first frame."""
    home = generate.__wrapped__(seed)
    view(home, *home.doorways[0].centre_m, 0)


def _timed(job: Callable[[], object]) -> tuple[float, float]:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall_s, time.process_time() - cpu_s


def _iou(a: np.ndarray, b: np.ndarray) -> float:
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(min=0).prod()
    return float(shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared))
