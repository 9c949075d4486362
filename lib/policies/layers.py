"""Dense layers over a dictionary of weights, written once for NumPy and for JAX."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from lib.policies.objects import Array

type Weights = Mapping[str, Array]


@dataclass(frozen=True)
class Layers:
    """The base of a network. `xp` is numpy or jax.numpy."""

    xp: ModuleType
    weights: Weights

    def dense(self, name: str, x: Array) -> Array:
        matrix = self.weights[f"{name}.matrix"]
        rows = x.reshape(-1, len(matrix)) @ matrix  # NumPy multiplies one large matrix faster than a stack
        rows += self.weights[f"{name}.bias"]
        return rows.reshape(*x.shape[:-1], matrix.shape[1])

    def activate(self, x: Array) -> Array:
        return x * (1 + self.xp.tanh(0.85 * x)) / 2  # close to GELU

    def normalise(self, x: Array) -> Array:
        return x / self.xp.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)


def random_layers(
    shapes: Mapping[str, tuple[int, int]], gains: Mapping[str, float], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return the starting weights of dense layers with these numbers of inputs and outputs.

    A layer keeps the size of its input, times its entry in `gains` if it has one.
    """
    weights = {}
    for name, (fan_in, fan_out) in shapes.items():
        spread = gains.get(name, 1) / np.sqrt(fan_in)
        weights[f"{name}.matrix"] = rng.normal(0, spread, (fan_in, fan_out)).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(fan_out, np.float32)
    return weights
