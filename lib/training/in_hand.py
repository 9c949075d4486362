"""Training the `in_hand` suite's four networks: each imitates a scripted gait, and PPO then improves it.

Importing this needs JAX (the `train` extra).
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from lib.core.suite import FIRST_TRAINING_SEED
from lib.suites.in_hand.policy import NAME, InHandPolicy
from lib.suites.in_hand.tasks import TASKS, InHandTask
from lib.training import ppo
from lib.training.imitation import imitate
from lib.training.in_hand_environment import InHandEnvironment
from lib.training.ppo import Learner, Schedule

_HIDDEN = (128, 128)


@dataclass(frozen=True)
class Stage:
    """One stage of training on one task. It continues from that task's last stage, if there was one."""

    task: InHandTask
    # "imitate" fits the actor to the scripted gait, "value" fits only the critic, and "ppo" improves both.
    method: Literal["imitate", "value", "ppo"]
    copies: Mapping[int, int]  # for each number of steps that an action is held, the environment's copies
    schedule: Schedule
    seed: int = 0  # counted from FIRST_TRAINING_SEED

    @property
    def steps(self) -> int:
        """The number of control steps that this stage simulates."""
        each_action = sum(repeat * count for repeat, count in self.copies.items())
        return self.schedule.rounds * self.schedule.horizon * each_action


def _imitation(rounds: int) -> Schedule:
    return Schedule(rounds=rounds, epochs=25, learning_rate=(3e-3, 2e-4), noise=(0.15, 0.1))


def _value(rounds: int) -> Schedule:
    return Schedule(rounds=rounds, epochs=3, minibatches=16, learning_rate=(1e-3, 1e-3), noise=(0.2, 0.2))


def _ppo(rounds: int, last_rate: float, noise: tuple[float, float]) -> Schedule:
    return Schedule(rounds=rounds, epochs=3, minibatches=4, learning_rate=(3e-4, last_rate), noise=noise)


_CYLINDER, _CUBOID, _SHIFT, _ROLL = TASKS
STAGES = (
    Stage(_CYLINDER, "imitate", {1: 64, 4: 64}, _imitation(50)),
    Stage(_CYLINDER, "value", {1: 32, 4: 96}, _value(8), 1),
    Stage(_CYLINDER, "ppo", {1: 32, 4: 96}, _ppo(40, 3e-4, (0.2, 0.2)), 2),
    Stage(_CYLINDER, "ppo", {1: 32, 4: 96}, _ppo(70, 3e-5, (0.2, 0.14)), 3),
    Stage(_CUBOID, "imitate", {1: 64, 2: 64}, _imitation(24)),
    Stage(_CUBOID, "value", {1: 32, 2: 96}, _value(10), 1),
    Stage(_CUBOID, "ppo", {1: 32, 2: 96}, _ppo(60, 3e-4, (0.2, 0.2)), 2),
    Stage(_CUBOID, "ppo", {1: 32, 2: 96}, _ppo(130, 3e-5, (0.2, 0.14)), 3),
    Stage(_SHIFT, "imitate", {1: 64, 3: 64}, _imitation(16)),
    Stage(_SHIFT, "value", {1: 64, 3: 64}, _value(6), 1),
    Stage(_SHIFT, "ppo", {1: 64, 3: 64}, _ppo(30, 5e-5, (0.3, 0.2)), 2),
    Stage(_ROLL, "imitate", {1: 64, 3: 64}, _imitation(16)),
    Stage(_ROLL, "value", {1: 64, 3: 64}, _value(6), 1),
    Stage(_ROLL, "ppo", {1: 64, 3: 64}, _ppo(30, 5e-5, (0.3, 0.2)), 2),
)


def stages_for(tasks: Collection[str], share: float = 1.0) -> list[Stage]:
    """Return the training stages that these tasks need, each cut to the fraction `share` of its rounds."""
    return [
        replace(stage, schedule=replace(stage.schedule, rounds=max(1, round(share * stage.schedule.rounds))))
        for stage in STAGES
        if stage.task.name in tasks
    ]


def teach(stages: Sequence[Stage], name: str = NAME) -> tuple[InHandPolicy, pd.DataFrame]:
    """Train through the stages, and return the policy and a table of its learning curves.

    The table has a row for each round and each number of steps for which an action is repeated.
    """
    learners: dict[str, Learner] = {}
    steps, curves = dict.fromkeys((stage.task.name for stage in stages), 0), []
    for stage in stages:
        task, rounds = stage.task.name, stage.schedule.rounds
        for learner, measures in tqdm(_train_stage(stage, learners.get(task)), task, rounds):
            learners[task], steps[task] = learner, steps[task] + stage.steps // rounds
            for repeat, each in zip(stage.copies, measures, strict=True):
                curves.append({"task": task, "steps": steps[task], "repeat": repeat, **each})
    return InHandPolicy({task: each.actor for task, each in learners.items()}, name), pd.DataFrame(curves)


def _train_stage(stage: Stage, learner: Learner | None) -> Iterator[tuple[Learner, list[dict[str, float]]]]:
    rng = np.random.default_rng(FIRST_TRAINING_SEED + stage.seed)
    environments = [
        InHandEnvironment(stage.task, count, repeat, rng) for repeat, count in stage.copies.items()
    ]
    learner = learner or ppo.new_learner(environments[0], _HIDDEN, rng)
    # An action that is held for longer moves a finger further, so it gets less noise.
    scales = [repeat**-0.7 for repeat in stage.copies]
    if stage.method == "imitate":
        yield from imitate(learner, environments, stage.schedule, rng, scales)
    elif stage.method == "ppo":
        yield from ppo.train(learner, environments, stage.schedule, rng, scales)
    else:
        # An untrained critic's advice would spoil the actor, so each round's change to the actor is dropped.
        one_round = replace(stage.schedule, rounds=1)
        for _ in range(stage.schedule.rounds):
            trained, measures = next(ppo.train(learner, environments, one_round, rng, scales))
            learner = replace(learner, critic=trained.critic)
            yield learner, measures
