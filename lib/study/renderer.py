"""Render the start of a study's tasks, to show them and to check that every machine draws them alike."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from filelock import FileLock
from PIL import Image

from lib.core.errors import UsageError
from lib.core.suite import Suite, Task
from lib.record.events import EncodedArray
from lib.record.folder import RunFolder
from lib.record.storage import decode, encode
from lib.study.config import RunConfig, shows_keywords
from lib.study.validation import read_design

THUMBNAIL_PX = (24, 16)
# Allowed differences in pixel values, out of 255. Drivers differ at edges, which a thumbnail averages.
MEAN_TOLERANCE, PIXEL_TOLERANCE = 3, 40


def renderer_name() -> str:
    """Return the name of this machine's OpenGL driver. Raise UsageError if it cannot render."""
    from lib.sim import render  # this loads MuJoCo, which is slow

    return render.check_rendering()


def start_frames(suite: Suite, task: Task) -> EncodedArray:
    """Return a thumbnail from each camera at the start of seed 0, encoded for run.json."""
    world = suite.make_world(task, 0)
    frames = (Image.fromarray(world.render(name)) for name in suite.cameras)
    return encode(np.stack([np.array(frame.resize(THUMBNAIL_PX, Image.Resampling.BOX)) for frame in frames]))


def with_frames(rendering: Mapping[str, Any], frames: Mapping[str, EncodedArray]) -> dict[str, Any]:
    """Check tasks' thumbnails against run.json's entry `rendering`, and return that with the new ones."""
    renderer = renderer_name()
    for task, its_frames in frames.items():
        require_same_frames(rendering, task, its_frames, renderer)
    return {
        "renderers": list(dict.fromkeys([*rendering.get("renderers", ()), renderer])),
        # Keep the earliest thumbnails, so that many small changes cannot add up unnoticed.
        "start_frames": {**frames, **rendering.get("start_frames", {})},
    }


def record_missing_frames(folder: RunFolder, suite: Suite, task: Task) -> None:
    """Add a task's thumbnails to run.json if it has none yet. Several workers may call this at once."""
    with FileLock(folder.working / "rendering.lock"):
        rendering = folder.manifest().get("rendering", {})
        if task.name not in rendering.get("start_frames", {}):
            frames = {task.name: start_frames(suite, task)}
            folder.write_manifest({}, {"rendering": with_frames(rendering, frames)})


def require_same_frames(rendering: Mapping[str, Any], task: str, frames: EncodedArray, renderer: str) -> None:
    """Raise UsageError if a task's thumbnails differ from those that run.json holds in `rendering`."""
    if task not in rendering.get("start_frames", {}):
        return
    difference = np.abs(decode(frames).astype(int) - decode(rendering["start_frames"][task]))
    if (mean := difference.mean(axis=(1, 2, 3)).max()) > MEAN_TOLERANCE or difference.max() > PIXEL_TOLERANCE:
        raise UsageError(
            f"The start of {task} no longer looks as it did earlier in this run: its pixels differ by "
            f"{mean:.0f} of 255 on average, and by up to {difference.max()}. The run was rendered by "
            f"{' and '.join(rendering['renderers'])}, and this machine uses {renderer}. "
            "Continue with the earlier renderer, or choose another `out`."
        )


@shows_keywords
def scenes(**keywords: Unpack[RunConfig]) -> dict[str, np.ndarray]:
    """Render the start of each task, on the first seed and from the suite's first camera.

    Returns:
        An RGB image for each task's name, for `plots.gallery`.
    """
    design = read_design(keywords)
    renderer_name()  # raises UsageError if this machine cannot render
    suite = design.suite
    return {
        task.name: suite.make_world(task, design.seeds[0]).render(suite.cameras[0]) for task in design.tasks
    }
