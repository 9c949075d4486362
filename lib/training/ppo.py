"""Proximal policy optimisation (Schulman et al., 2017) for one core: NumPy acts, and JAX learns."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lib.policies.actor import Actor, Array, Layers, forward, initial_layers
from lib.training.environments import Environment

_CLIP = 0.2
_TRACE_DECAY = 0.9
_BOUND_WEIGHT = 0.02  # the penalty on means beyond [-1, 1], where an action's gradient vanishes
_MIN_DEVIATION = 0.05  # in normalising, so that an input which has not varied yet cannot swamp the rest
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The settings of one stage of PPO training.

    A setting given as two numbers goes linearly from the first to the second over the rounds.
    """

    rounds: int
    horizon: int = 16  # the actions that each copy takes in a round
    epochs: int = 4
    minibatches: int = 8
    learning_rate: tuple[float, float] = (1e-3, 2e-4)
    noise: tuple[float, float] = (0.6, 0.2)  # the standard deviation of the exploration noise
    max_divergence: float = math.inf  # the policy's rate is lowered while a round changes it by a larger KL
    orthogonal: bool = False  # whether each update of a hidden layer is made as large in every direction


@dataclass(frozen=True)
class Learner:
    """A policy network in training, with the value network that estimates its returns."""

    actor: Actor
    critic: Layers
    observations_seen: int = 0


class Batch(NamedTuple):
    inputs: Array
    actions: Array
    noise: Array
    log_density: Array
    advantage: Array
    value: Array  # the critic's target


def new_learner(environment: Environment, hidden: Sequence[int], rng: np.random.Generator) -> Learner:
    """An untrained learner for an environment, with hidden layers of these widths."""
    size = environment.observe().shape[1]
    actor, critic = (
        initial_layers((size, *hidden, outputs), 0.01, rng) for outputs in (environment.action_size, 1)
    )
    return Learner(Actor(np.zeros(size), np.ones(size), actor), critic)


def train(
    learner: Learner,
    environments: Sequence[Environment],
    schedule: Schedule,
    rng: np.random.Generator,
    noise_scales: Sequence[float] | None = None,
) -> Iterator[tuple[Learner, list[dict[str, float]]]]:
    """Train one network by PPO, yielding the learner and each environment's measures after every round.

    `noise_scales` multiplies the exploration noise in each environment. Returns should be of the order of 1.
    """
    scales = noise_scales or [1.0] * len(environments)
    state = _OPTIMISER.init((learner.actor.layers, learner.critic))
    brake = 1.0 if schedule.max_divergence == math.inf else 0.1  # on the policy's learning rate
    for share in np.linspace(0, 1, schedule.rounds):
        noise, rate = (np.interp(share, (0, 1), pair) for pair in (schedule.noise, schedule.learning_rate))
        batches, observed, measures = zip(
            *(
                _collect(learner, environment, schedule.horizon, noise * scale, rng)
                for environment, scale in zip(environments, scales, strict=True)
            ),
            strict=True,
        )
        batch = Batch(*(np.concatenate(parts, dtype=np.float32) for parts in zip(*batches, strict=True)))
        count, size = len(batch.value), len(batch.value) // schedule.minibatches
        order = [rng.permutation(count)[: size * schedule.minibatches] for _ in range(schedule.epochs)]
        networks = (learner.actor.layers, learner.critic)
        rows = np.reshape(order, (-1, size))
        networks, state = _improve(networks, state, batch, rows, (brake * rate, rate), schedule.orthogonal)
        layers, critic = jax.tree.map(np.asarray, networks)
        too_far = _divergence(learner.actor.layers, layers, batch) > schedule.max_divergence
        brake = brake / 1.2 if too_far else min(1.0, 1.1 * brake)
        learner = replace(learner, actor=replace(learner.actor, layers=layers), critic=critic)
        learner = _renormalised(learner, np.concatenate(observed))
        yield learner, list(measures)


def advantages(
    rewards: np.ndarray, values: np.ndarray, failed: np.ndarray, timed_out: np.ndarray, discount: float
) -> np.ndarray:
    """Generalised advantage estimates, one row per action. `values` has one more row, for the last state."""
    estimates, later = np.empty_like(rewards), np.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        # The state after a time-out is a new episode's, so the previous state's value is used.
        ahead = np.where(failed[step], 0, np.where(timed_out[step], values[step], values[step + 1]))
        later = np.where(failed[step] | timed_out[step], 0, later)
        later = rewards[step] + discount * (ahead + _TRACE_DECAY * later) - values[step]
        estimates[step] = later
    return estimates


def _collect(
    learner: Learner, environment: Environment, horizon: int, noise: float, rng: np.random.Generator
) -> tuple[Batch, np.ndarray, dict[str, float]]:
    actor, observed, taken, feedback = learner.actor, [environment.observe()], [], []
    for _ in range(horizon):
        mean = forward(np, actor.layers, actor.normalised(observed[-1]))
        draw = rng.standard_normal(mean.shape)
        taken.append((mean + noise * draw, -0.5 * np.square(draw).sum(-1)))
        feedback.append(environment.step(taken[-1][0].clip(-1, 1)))
        observed.append(environment.observe())

    inputs = actor.normalised(np.array(observed))
    values = forward(np, learner.critic, inputs)[..., 0]
    rewards, failed, timed_out = (
        np.array([getattr(each, name) for each in feedback]) for name in ("reward", "failed", "timed_out")
    )
    advantage = advantages(rewards, values, failed, timed_out, environment.discount).ravel()
    actions, log_density = (np.concatenate(parts) for parts in zip(*taken, strict=True))
    batch = Batch(
        np.concatenate(inputs[:-1]),
        actions,
        np.full((len(actions), 1), noise),
        log_density,
        (advantage - advantage.mean()) / (advantage.std() + 1e-8),
        advantage + values[:-1].ravel(),
    )
    measures: dict[str, float] = defaultdict(float, reward=rewards.mean(), failed=failed.mean())
    for each in feedback:
        for name, value in each.measures.items():
            measures[name] += value / horizon
    return batch, np.concatenate(observed[:-1]), dict(measures)


def _divergence(before: Layers, after: Layers, batch: Batch) -> float:
    """Return the mean Kullback-Leibler divergence between two policies, on a sample of the batch."""
    inputs, noise = batch.inputs[::17], batch.noise[::17]
    return float(
        np.square((forward(np, after, inputs) - forward(np, before, inputs)) / noise).sum(-1).mean() / 2
    )


def _renormalised(learner: Learner, observed: np.ndarray) -> Learner:
    """Update the running mean and standard deviation of the observations."""
    actor, seen = learner.actor, learner.observations_seen + len(observed)
    share, shift = len(observed) / seen, observed.mean(0) - actor.mean
    variance = (1 - share) * (actor.deviation**2 + share * shift**2) + share * observed.var(0)
    deviation = np.maximum(np.sqrt(variance), _MIN_DEVIATION)
    return Learner(replace(actor, mean=actor.mean + share * shift, deviation=deviation), learner.critic, seen)


def _loss(networks: tuple[Layers, Layers], batch: Batch) -> Array:
    mean, value = (forward(jnp, layers, batch.inputs) for layers in networks)
    ratio = jnp.exp(-0.5 * jnp.square((batch.actions - mean) / batch.noise).sum(-1) - batch.log_density)
    gain = jnp.minimum(ratio * batch.advantage, ratio.clip(1 - _CLIP, 1 + _CLIP) * batch.advantage)
    beyond = jnp.square(jnp.maximum(jnp.abs(mean) - 1, 0)).sum(-1)
    return (jnp.square(value[:, 0] - batch.value) - gain + _BOUND_WEIGHT * beyond).mean()


def _orthogonal(step: Array) -> Array:
    """Return a matrix of the same norm with nearly equal singular values (Muon: Jordan et al., 2024)."""
    is_tall, norm = step.shape[0] > step.shape[1], jnp.linalg.norm(step)
    wide = (step.T if is_tall else step) / (norm + 1e-12)
    for _ in range(4):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return (wide.T if is_tall else wide) * norm / (jnp.linalg.norm(wide) + 1e-12)


def _descend(
    batch: Batch, rates: Array, orthogonal: bool, carried: tuple[Array, Array], rows: Array
) -> tuple[Array, None]:
    networks, state = carried
    gradient = jax.grad(_loss)(networks, Batch(*(part[rows] for part in batch)))
    directions, state = _OPTIMISER.update(gradient, state)
    moved = []
    for layers, steps, rate in zip(networks, directions, rates, strict=True):
        if orthogonal:
            steps = [*((_orthogonal(weights), biases) for weights, biases in steps[:-1]), steps[-1]]
        moved.append(optax.apply_updates(layers, optax.tree.scale(-rate, steps)))
    return (tuple(moved), state), None


@partial(jax.jit, static_argnames="orthogonal")
def _improve(
    networks: Array, state: Array, batch: Batch, order: Array, rates: Array, orthogonal: bool
) -> tuple[Array, Array]:
    return jax.lax.scan(partial(_descend, batch, rates, orthogonal), (networks, state), order)[0]
