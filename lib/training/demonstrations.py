"""Recording a teacher's episodes as a policy would have seen them."""

import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from lib.core.errors import UsageError, choose
from lib.core.suite import FIRST_TRAINING_SEED
from lib.core.world import PolicyWorld
from lib.policies import features
from lib.suites import get_suite

# Gives the native actions to run next, and whether they are worth imitating. Those that are not push the
# robot off course on purpose, so that what follows shows how to recover.
type Teacher = Callable[[Any, np.random.Generator], tuple[np.ndarray, bool]]


@dataclass(frozen=True, kw_only=True)
class Demonstration:
    """One episode. Its arrays have a row a control step."""

    task: str
    seed: int
    success: bool
    instruction: str
    action_space: str
    labels: list[str]
    robot: np.ndarray
    objects: np.ndarray
    origins: np.ndarray  # what a chunk is an offset from, in the action space's unit
    actions: np.ndarray
    exemplary: np.ndarray


def collect(
    suite: str, teacher: Teacher, per_task: int, tasks: Iterable[str] | None = None, workers: int = 1
) -> list[Demonstration]:
    """An episode for each task and each of the first `per_task` training seeds, failures included."""
    if per_task < 1:
        raise UsageError(f"At least one demonstration a task is needed; got {per_task}.")
    known = get_suite(suite).tasks
    names = [choose("task", name, known) for name in tasks or known]
    cases = [(name, FIRST_TRAINING_SEED + index) for name in names for index in range(per_task)]
    run = partial(_record, suite, teacher)
    progress = partial(tqdm, total=len(cases), desc="demonstrations")
    if workers == 1:
        return list(progress(map(run, cases)))
    # Spawned, because a fork would copy JAX's threads in mid-flight.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        return list(progress(pool.map(run, cases, chunksize=4)))


def _record(suite_name: str, teacher: Teacher, case: tuple[str, int]) -> Demonstration:
    name, seed = case
    suite = get_suite(suite_name)
    world = suite.make_world(suite.tasks[name], seed)
    assert isinstance(world, PolicyWorld)
    sensing, teaching = np.random.default_rng([seed, *name.encode()]).spawn(2)
    space, horizon_steps = suite.action_spaces[0], suite.tasks[name].horizon_steps
    seen: list[dict[str, Any]] = []
    taken: list[tuple[np.ndarray, bool]] = []
    while world.outcome().end is None and len(seen) < horizon_steps:
        actions, exemplary = teacher(world, teaching)
        motion = world.follow(actions)
        for action in actions:
            seen.append(world.sense(features.inputs(space), sensing))
            taken.append((action, exemplary))
            next(motion)
    return Demonstration(
        task=name,
        seed=seed,
        success=world.outcome().success,
        instruction=world.instruction,
        action_space=space,
        labels=seen[0]["objects"]["labels"],
        robot=np.array([features.robot_features(observation, space) for observation in seen]),
        objects=np.array([features.object_features(observation) for observation in seen], np.float16),
        origins=np.array([observation[features.ORIGINS[space]] for observation in seen], np.float32),
        actions=np.array([action for action, _ in taken], np.float32),
        exemplary=np.array([exemplary for _, exemplary in taken]),
    )
