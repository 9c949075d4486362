"""The training loop that the controller and the detector share."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax
from tqdm.auto import tqdm

from lib.policies.layers import Weights
from lib.policies.objects import Array
from lib.training.recipes import Recipe

_MUON_FROM = 32  # a matrix with this many rows and columns is a hidden layer
_NOT_HIDDEN = ("label", "instruction", "chunk", "heat.", "out")


def fit(
    loss: Callable[[Weights, Any, Array], Array], weights: Weights, data: Any, updates: int, recipe: Recipe
) -> tuple[Weights, np.ndarray]:
    """Minimise `loss(weights, data, key)`, which draws its own batch with the random `key`.

    Hidden layers are updated by Muon and the rest by AdamW. Returns the weights and each update's loss.
    """
    # The rate rises briefly, stays, and then falls in a straight line.
    rising, level = max(1, updates // 30), updates // 4
    ramps = optax.linear_schedule(0, 1, rising), optax.linear_schedule(1, 0, updates - level)
    shape = optax.join_schedules(ramps, [level])
    kinds = {
        name: optax.contrib.MuonDimensionNumbers() if _is_hidden(name, value) else None
        for name, value in weights.items()
    }
    muon = optax.contrib.muon(
        lambda count: recipe.learning_rate * shape(count),
        weight_decay=recipe.weight_decay,
        consistent_rms=0.2,
        adam_b2=0.99,
        muon_weight_dimension_numbers=kinds,
    )
    optimiser = optax.chain(optax.clip_by_global_norm(1), muon)

    @jax.jit
    def update(weights: Weights, state: Array, data: Any, number: int) -> tuple[Weights, Array, Array]:
        key = jax.random.fold_in(jax.random.key(recipe.seed), number)
        value, gradient = jax.value_and_grad(loss)(weights, data, key)
        change, state = optimiser.update(gradient, state, weights)
        return optax.apply_updates(weights, change), state, value

    weights, data = jax.device_put((weights, data))
    state, losses = jax.jit(optimiser.init)(weights), []
    for number in tqdm(range(updates), "updates", mininterval=1):
        weights, state, value = update(weights, state, data, number)
        losses.append(value)
    return jax.device_get(weights), np.array(jax.device_get(losses))


def _is_hidden(name: str, value: np.ndarray) -> bool:
    return value.ndim == 2 and min(value.shape) >= _MUON_FROM and not name.startswith(_NOT_HIDDEN)
