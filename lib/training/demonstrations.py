"""Record an expert's episodes as training data, with the observations that a policy would get."""

import multiprocessing
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from tqdm.auto import tqdm

from lib.core.errors import UsageError, choose
from lib.core.policy import CALIBRATION, PolicySpec
from lib.core.suite import FIRST_TRAINING_SEED, Suite
from lib.core.world import PolicyWorld
from lib.experts.expert import Lesson, Teacher
from lib.policies import ChunkPolicy, features
from lib.policies.objects import Objects, from_state
from lib.policies.tracking import in_view
from lib.policies.vision import Cameras, to_patches
from lib.suites import get_suite
from lib.training.recipes import recipe_for

_FIRST_CORRECTION_SEED = FIRST_TRAINING_SEED + 100_000
_OVERTIME = 1.5  # of a task's horizon, since corrections and searches take longer
_TURN_LESSONS = 6  # the teacher and the learner drive in turns, of this many lessons on average
_FOUND_WITHIN_M = 2.2  # a detector finds a small object at about this distance


class View(NamedTuple):
    """The pictures of one moment, with the objects that were there."""

    patches: np.ndarray  # (cameras, ...), from `to_patches`
    cameras: Cameras
    objects: Objects


@dataclass(frozen=True, kw_only=True)
class Demonstration:
    """One recorded episode of an expert. Its arrays have a row for each lesson, except `actions`."""

    suite: str
    task: str
    seed: int
    success: bool
    instruction: str
    action_space: str
    labels: list[str]
    robot: np.ndarray
    hand_m: np.ndarray
    hand_rotation: np.ndarray
    position_m: np.ndarray
    traits: np.ndarray
    found: np.ndarray  # for each object, whether it has been in view yet
    origins: np.ndarray  # what a chunk is an offset from, in the action space's unit
    focus: np.ndarray  # 0 for none, or 1 + an object's index
    subgoals: list[tuple[str, ...]]
    actions: np.ndarray  # those of all the lessons, with a row for each control step
    starts: np.ndarray  # where each lesson begins in `actions`
    exemplary: np.ndarray  # false for a random disturbance
    was_run: np.ndarray  # false if the learner drove instead, so that the next lesson does not follow from it
    views: Sequence[View] = ()


def collect(
    suite: str,
    teacher: Teacher,
    per_task: int,
    tasks: Iterable[str] | None = None,
    workers: int = 1,
    views: int = 0,
    learner: ChunkPolicy | None = None,
) -> list[Demonstration]:
    """Record demonstrations, including those that fail.

    Args:
        suite: The name of a shipped suite, or of one from `lib.add_suite`.
        teacher: Gives the next Lesson for a world.
        per_task: The number of episodes of each task. They use the first training seeds.
        tasks: The tasks to record. The default is all that the suite's recipe allows.
        workers: The number of processes.
        views: The number of moments in each episode whose pictures are kept, to train a detector.
        learner: A policy that drives half of the time, while the teacher says what it should have done. This
            is DAgger (arXiv:1011.0686): it shows the way out of the states that the policy really gets into.
    """
    if per_task < 1:
        raise UsageError(f"per_task must be at least 1; got {per_task}.")
    declared, recipe = get_suite(suite), recipe_for(suite)
    names = [choose("task to train on", name, declared.tasks) for name in tasks or recipe.tasks or ()]
    first = _FIRST_CORRECTION_SEED if learner else FIRST_TRAINING_SEED
    cases = [(name, first + index) for index in range(per_task) for name in names]
    recorder = _Recorder(declared, teacher, views, learner)
    label = "corrections" if learner else "demonstrations"
    if workers == 1:
        return list(tqdm(map(recorder.record, cases), label, len(cases)))
    # Workers are spawned, because forking a process that runs JAX's threads can deadlock.
    context, pickled = multiprocessing.get_context("spawn"), cloudpickle.dumps(recorder)
    with ProcessPoolExecutor(workers, context, _start_worker, (pickled,)) as pool:
        return list(tqdm(pool.map(_record_in_worker, cases), label, len(cases), mininterval=1))


class _NoNoise(np.random.Generator):
    """A generator whose normal draws are their mean, so that a world's sensors read exactly."""

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return super().normal(loc, 0 * scale, size)


@dataclass(frozen=True)
class _Recorder:
    suite: Suite
    teacher: Teacher
    views: int
    learner: ChunkPolicy | None

    def record(self, case: tuple[str, int]) -> Demonstration:
        (name, seed), suite = case, self.suite
        world, exact = suite.make_world(suite.tasks[name], seed), _NoNoise(np.random.PCG64(0))
        assert isinstance(world, PolicyWorld)
        rng, teaching = np.random.default_rng([seed, *name.encode()]).spawn(2)
        rows: list[dict[str, Any]] = []
        lessons: list[Lesson] = []
        states, steps, is_learner_driving = [], 0, self.learner is not None
        # Every second episode begins with nothing found, as a policy that sees does.
        found = np.full(len(world.sense(("objects",), exact)["objects"]["labels"]), seed % 2 == 0)
        while world.outcome().end is None and steps < _OVERTIME * suite.tasks[name].horizon_steps:
            lesson = self.teacher(world, teaching)
            space = lesson.action_space or suite.action_spaces[0]
            inputs = (*features.robot_inputs(space), "objects")
            observation = world.sense(inputs, exact)
            objects = from_state(observation["objects"])
            if not lessons and lesson.search is None:  # this teacher never has to search
                found[:] = True
            if lesson.search and not found.all():
                cameras = list(world.sense((CALIBRATION,), exact)[CALIBRATION].values())
                found = found | in_view(cameras, objects.position_m, _FOUND_WITHIN_M)
                if lesson.focus[0] is not None and not found[lesson.focus[0]]:
                    lesson = lesson.search()
            actions = lesson.actions
            if self.learner and rng.random() < 1 / _TURN_LESSONS:
                is_learner_driving = not is_learner_driving
            if self.learner and is_learner_driving:
                sensed = _only(from_state(world.sense(("objects",), rng)["objects"]), found)
                actions = self.learner.act(observation, world.instruction, sensed)[
                    : self.learner.spec.run_steps
                ]
            rows.append(
                self._row(observation, space, objects, found) | {"was_run": actions is lesson.actions}
            )
            lessons.append(lesson)
            states += [world.save()] if self.views else []
            spec = PolicySpec("teacher", "", inputs, space, suite.control_hz, 1)
            steps += sum(1 for _ in world.follow(world.adapt(actions, spec) if space == "pose" else actions))
        success, moments = world.outcome().success, rng.permutation(len(states))[: self.views]
        return Demonstration(
            suite=suite.name,
            task=name,
            seed=seed,
            success=success,
            instruction=world.instruction,
            action_space=space,
            labels=objects.labels,
            **{key: np.array([row[key] for row in rows]) for key in rows[0]},
            focus=_focus(lessons),
            subgoals=[_wordings(lesson.subgoal) for lesson in lessons],
            actions=np.concatenate([lesson.actions for lesson in lessons], dtype=np.float32),
            starts=np.cumsum([0, *(len(lesson.actions) for lesson in lessons[:-1])]),
            exemplary=np.array([lesson.exemplary for lesson in lessons]),
            views=[self._view(world, states[moment], exact) for moment in moments],
        )

    def _row(self, observation: Any, space: str, objects: Objects, found: np.ndarray) -> dict[str, Any]:
        hand_m, hand_rotation = features.hands(observation)
        return {
            "robot": features.robot_features(observation, space),
            "hand_m": hand_m,
            "hand_rotation": hand_rotation,
            "position_m": objects.position_m,
            "traits": objects.traits.astype(np.float16),
            "found": found,
            "origins": np.array(observation[features.ORIGINS[space]], np.float32),
        }

    def _view(self, world: PolicyWorld, state: Any, exact: np.random.Generator) -> View:
        world.restore(state)
        names = self.suite.cameras
        seen = world.sense((*names, CALIBRATION, "objects"), exact)
        patches = np.array([to_patches(seen[name]) for name in names])
        return View(
            patches, Cameras.of([seen[CALIBRATION][name] for name in names]), from_state(seen["objects"])
        )


_recorders: list[_Recorder] = []  # in a worker, the one that it was started with


def _start_worker(pickled: bytes) -> None:
    _recorders.append(cloudpickle.loads(pickled))


def _record_in_worker(case: tuple[str, int]) -> Demonstration:
    return _recorders[0].record(case)


def _only(objects: Objects, kept: np.ndarray) -> Objects:
    labels = [label for label, is_kept in zip(objects.labels, kept, strict=True) if is_kept]
    return Objects(labels, objects.position_m[kept], objects.traits[kept])


def _focus(lessons: list[Lesson]) -> np.ndarray:
    focus = np.zeros((len(lessons), max(len(lesson.focus) for lesson in lessons)), np.int32)
    for row, lesson in zip(focus, lessons, strict=True):
        row[: len(lesson.focus)] = [0 if index is None else 1 + index for index in lesson.focus]
    return focus


def _wordings(subgoal: str | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(None, [subgoal] if isinstance(subgoal, str) else subgoal))
