"""Fitting the chunk network to demonstrations."""

from collections.abc import Sequence
from dataclasses import asdict

import jax
import jax.numpy as jnp
import numpy as np
import optax
from tqdm.auto import tqdm

from lib.policies import network
from lib.policies.chunk_policy import Card, ChunkPolicy
from lib.policies.network import Array, Weights
from lib.training.dataset import Dataset, Targets, assemble, cut
from lib.training.demonstrations import Demonstration
from lib.training.recipes import Recipe

_GRIPPER_WEIGHT = 0.5
_LATE_WEIGHT = 0.15  # of the steps that a reviewer sees but that never run


def clone(
    demonstrations: Sequence[Demonstration], recipe: Recipe, name: str, rate_hz: float
) -> tuple[ChunkPolicy, np.ndarray]:
    """A policy that imitates the successful demonstrations, and the loss at each update."""
    data, vocabulary = assemble(demonstrations)
    rng = np.random.default_rng(recipe.seed)
    usual_step = (
        np.concatenate([np.diff(shown.origins, axis=0) for shown in demonstrations]).std(axis=0) + 1e-4
    )
    scales = network.scale_weights(data.robot, data.objects[data.present[data.episode]], usual_step)
    chunk_shape = (recipe.chunk_steps, data.actions.shape[1])
    sizes = data.robot.shape[-1], data.objects.shape[-1], len(vocabulary.terms)
    weights = network.initial_weights(*sizes, chunk_shape, rng, recipe.decoder_width)
    schedule = optax.warmup_cosine_decay_schedule(
        0, recipe.learning_rate, recipe.updates // 20, recipe.updates
    )
    optimiser = optax.chain(
        optax.clip_by_global_norm(1), optax.adamw(schedule, weight_decay=recipe.weight_decay)
    )

    def loss(weights: Weights, data: Dataset, rows: Array) -> Array:
        inputs, targets = cut(jnp, data, rows, recipe.chunk_steps)
        offsets, logits = network.forward(jnp, {**weights, **scales}, inputs, targets.grippers.shape[-1])
        return _chunk_loss(offsets, logits, targets, usual_step, recipe.exact_steps)

    @jax.jit
    def update(weights: Weights, state: Array, data: Dataset, rows: Array) -> tuple[Array, Array, Array]:
        value, gradient = jax.value_and_grad(loss)(weights, data, rows)
        change, state = optimiser.update(gradient, state, weights)
        return optax.apply_updates(weights, change), state, value

    on_device, state, losses = jax.device_put(data), optimiser.init(weights), []
    for _ in tqdm(range(recipe.updates), desc="updates", mininterval=1):
        weights, state, value = update(weights, state, on_device, rng.choice(data.starts, recipe.batch_size))
        losses.append(value)

    seeds = [shown.seed for shown in demonstrations]
    training = asdict(recipe) | {
        "tasks": sorted({shown.task for shown in demonstrations}),
        "seeds": [min(seeds), max(seeds)],
        "demonstrations": len(data.last_row),
    }
    card = Card(
        name=name,
        rate_hz=rate_hz,
        run_steps=recipe.run_steps,
        terms=vocabulary.terms,
        training=training,
        action_space=demonstrations[0].action_space,
    )
    return ChunkPolicy({**weights, **scales}, card), np.array(jax.device_get(losses))


def _chunk_loss(
    offsets: Array, logits: Array, targets: Targets, usual_step: Array, exact_steps: int
) -> Array:
    """Absolute error, which picks one of two good ways where squared error would average them."""
    steps = jnp.arange(1, offsets.shape[1] + 1)
    target_error = (jnp.abs(offsets - targets.offsets) / usual_step).mean(-1) / jnp.maximum(steps, 3)
    gripper_error = optax.sigmoid_binary_cross_entropy(logits, targets.grippers).mean(-1)
    weight = targets.valid * jnp.where(steps <= exact_steps, 1, _LATE_WEIGHT)
    return (weight * (target_error + _GRIPPER_WEIGHT * gripper_error)).sum() / weight.sum()
