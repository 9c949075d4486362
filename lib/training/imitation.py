"""Start a PPO learner from a script, by DAgger (Ross et al., 2011): it acts, and the script corrects it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lib.policies.actor import Actor, Array, Layers, forward
from lib.training.environments import Environment
from lib.training.ppo import Learner, Schedule

_BATCH = 256
_SCRIPTED_SHARE = 0.25  # of the rounds; over these, control passes from the script to the network
_MIN_DEVIATION = 0.05
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


class Scripted(Environment, Protocol):
    """An environment with a script that can act in it."""

    def scripted(self) -> np.ndarray:
        """The script's actions in the present state, one row per copy."""


def imitate(
    learner: Learner,
    environments: Sequence[Scripted],
    schedule: Schedule,
    rng: np.random.Generator,
    noise_scales: Sequence[float],
) -> Iterator[tuple[Learner, list[dict[str, float]]]]:
    """Fit the actor to the script, yielding the learner and each environment's measures after every round.

    Each round takes `epochs` x `minibatches` updates on all the states so far. An error in an action counts
    in units of that environment's noise.
    """
    actor, state = learner.actor, _OPTIMISER.init(learner.actor.layers)
    widths = len(actor.mean), environments[0].action_size
    count = schedule.rounds * schedule.horizon * sum(len(each.observe()) for each in environments)
    rows, filled = np.empty((count, sum(widths) + 1), np.float32), 0  # observation, action and weight
    for share in np.linspace(0, 1, schedule.rounds):
        noise, rate = (np.interp(share, (0, 1), pair) for pair in (schedule.noise, schedule.learning_rate))
        own, measures = min(1, share / _SCRIPTED_SHARE), []
        for environment, scale in zip(environments, noise_scales, strict=True):
            steps = []
            for _ in range(schedule.horizon):
                observed, scripted = environment.observe(), environment.scripted()
                new = np.column_stack([observed, scripted, np.full(len(observed), 1 / scale)])
                rows[filled : filled + len(new)], filled = new, filled + len(new)
                actions = rng.normal(scripted + own * (actor.act(observed) - scripted), noise * scale)
                feedback = environment.step(actions.clip(-1, 1))
                steps.append({"reward": feedback.reward.mean(), "failed": feedback.failed.mean()})
                steps[-1] |= feedback.measures
            measures.append({name: float(np.mean([each[name] for each in steps])) for name in steps[0]})
        if own < 1:
            seen = rows[:filled, : widths[0]].astype(float)
            actor = Actor(seen.mean(0), np.maximum(seen.std(0), _MIN_DEVIATION), actor.layers)
        drawn = rows[rng.integers(filled, size=(schedule.epochs * schedule.minibatches, _BATCH))]
        inputs, actions, weights = np.split(drawn, np.cumsum(widths), axis=-1)
        layers, state = _fit(
            actor.layers, state, (actor.normalised(inputs), actions, weights), np.float32(rate)
        )
        actor = replace(actor, layers=jax.tree.map(np.asarray, layers))
        yield replace(learner, actor=actor, observations_seen=filled), measures


def _loss(layers: Layers, inputs: Array, actions: Array, weights: Array) -> Array:
    # Beyond 0.1 an error counts only linearly, since the script flails once the object slips.
    return (weights * optax.huber_loss(forward(jnp, layers, inputs), actions, delta=0.1)).sum(-1).mean()


@jax.jit
def _fit(layers: Layers, state: Array, batches: tuple[Array, ...], rate: Array) -> tuple[Layers, Array]:
    def descend(carried: tuple[Layers, Array], batch: tuple[Array, ...]) -> tuple[tuple[Layers, Array], None]:
        direction, state = _OPTIMISER.update(jax.grad(_loss)(carried[0], *batch), carried[1])
        return (jax.tree.map(lambda old, step: old - rate * step, carried[0], direction), state), None

    return jax.lax.scan(descend, (layers, state), batches)[0]
