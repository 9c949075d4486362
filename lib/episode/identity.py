"""A task's identity: a hash of what the task does, which a refactoring of its code leaves alone.

It covers the cases that the first seeds declare, the scene, cameras and words of seed 0 as built, the limits,
the declared versions of judge and controller, and any judge that is the user's own code.
"""

import threading
from collections.abc import Iterator
from dataclasses import fields

import numpy as np
from cachetools import LRUCache

from lib.core.code_digest import is_shipped, own_code, short_digest
from lib.core.suite import LAYS_OUT_SCENE, Suite, Task
from lib.core.world import World, rounded_bytes

DESCRIBED_SEEDS = 32

# These say how results are reported, and change nothing that happens in an episode.
_REPORTING_FIELDS = ("proven", "group")
_REPORTING_METHODS = (
    "depth",
    "object_state",
    "sample",
    "snapshot",
    "trace",
    "trajectory",
    "truth",
    "cross_check",
)  # of a world

_built: LRUCache[tuple[object, str], str] = LRUCache(1024)
_building = threading.Lock()


def task_id(suite: Suite, task: Task, *, rebuild: bool = False) -> str:
    """Return the hash that identifies a task, as the column `task_id` shows it.

    Building a world is slow, so that part is cached until the task's declaration changes or `rebuild` is set.
    """
    suite = suite.original or suite  # a task is the same task for every robot, so that robots can be paired
    declared = short_digest(_declared(suite, task))
    if task.runs_elsewhere:
        return declared
    with _building:
        if rebuild or (suite.make_world, declared) not in _built:
            parts = [declared.encode(), *_as_built(suite, suite.make_world(task, 0))]
            _built[suite.make_world, declared] = short_digest(parts)
        return _built[suite.make_world, declared]


def _declared(suite: Suite, task: Task) -> Iterator[bytes]:
    limits = (
        task.name,
        task.horizon_steps,
        task.max_decisions or suite.max_decisions,
        float(suite.control_hz),
    )
    yield repr((*limits, suite.version, task.version, suite.cameras, suite.image_size_px)).encode()
    for seed in range(DESCRIBED_SEEDS):
        yield task.describe(seed).encode()
    for each in fields(task):
        value = getattr(task, each.name)
        # Defaults are left out so that a class can gain a field.
        if (
            value is not each.default
            and each.name not in _REPORTING_FIELDS
            and each.metadata != LAYS_OUT_SCENE
        ):
            is_number = isinstance(value, int | float)
            yield from (
                [repr(float(value)).encode()] * (value != each.default) if is_number else own_code(value)
            )
    yield from own_code(type(task))
    yield from own_code(task.declaration(0))
    if not is_shipped(suite.make_world):
        yield from own_code(suite.make_world, _REPORTING_METHODS)


def _as_built(suite: Suite, world: World) -> Iterator[bytes]:
    yield f"{world.instruction}\n{world.completion_rules}\n{world.shown_once()}".encode()
    for name in suite.cameras:
        if camera := world.camera(name):
            pose = np.append(camera.position_m, camera.axes)
            # A camera that rides on the robot moves a little with the processor's rounding.
            yield rounded_bytes(pose, 2 if camera.moves else 4) + rounded_bytes(camera.focal_px, 2)
    yield from world.scene_numbers()
