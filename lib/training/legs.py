"""Training the network of the G1's legs by PPO. Importing this needs JAX (the `train` extra)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from lib.core.suite import FIRST_TRAINING_SEED
from lib.policies.actor import Actor
from lib.training import ppo
from lib.training.legs_environment import LegsEnvironment
from lib.training.ppo import Schedule

_HIDDEN = (192, 128)
_COPIES = {"work": 100, "run": 72, "stairs": 72, "slopes": 12}


@dataclass(frozen=True)
class Stage:
    """One stage of training, which continues from the one before."""

    schedule: Schedule
    discount: float


_schedule = partial(Schedule, epochs=3, max_divergence=0.04, orthogonal=True)
# Small batches find the gaits quickly. Large ones, with less noise and a falling rate, then polish them.
STAGES = (
    Stage(
        _schedule(rounds=1750, horizon=24, minibatches=4, learning_rate=(1.5e-3, 1e-3), noise=(0.11, 0.08)),
        0.98,
    ),
    Stage(
        _schedule(rounds=1100, horizon=32, minibatches=4, learning_rate=(1.2e-3, 1e-3), noise=(0.075, 0.06)),
        0.98,
    ),
    Stage(
        _schedule(rounds=1750, horizon=48, minibatches=6, learning_rate=(6e-4, 3e-5), noise=(0.058, 0.035)),
        0.97,
    ),
)


def shortened(share: float) -> list[Stage]:
    """Return the stages, each cut to this fraction of its rounds."""
    rounds = (max(1, round(share * stage.schedule.rounds)) for stage in STAGES)
    return [
        replace(each, schedule=replace(each.schedule, rounds=n))
        for each, n in zip(STAGES, rounds, strict=True)
    ]


def teach(stages: Sequence[Stage]) -> tuple[Actor, pd.DataFrame]:
    """Train through the stages, and return the network and its learning curves, a row for each round."""
    rng = np.random.default_rng(FIRST_TRAINING_SEED)
    environment = LegsEnvironment(_COPIES, stages[0].discount, rng)
    learner, curves = ppo.new_learner(environment, _HIDDEN, rng), []
    for stage in stages:
        environment.discount = stage.discount
        rounds = ppo.train(learner, [environment], stage.schedule, rng)
        for learner, (measures,) in tqdm(rounds, total=stage.schedule.rounds):
            curves.append({"steps": learner.observations_seen, **measures})
    return learner.actor, pd.DataFrame(curves)
