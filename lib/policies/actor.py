"""A multilayer perceptron from one observation to one action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

type Array = Any  # NumPy's or JAX's
type Layers = list[tuple[Array, Array]]  # weights and biases

_MAX_DEVIATIONS = 5.0


def forward(xp: Any, layers: Layers, values: Array) -> Array:
    """Run a perceptron with ELU activations and a linear last layer. `xp` is numpy or jax.numpy."""
    for weights, biases in layers[:-1]:
        values = values @ weights + biases
        values = xp.maximum(values, 0) + xp.exp(xp.minimum(values, 0)) - 1
    weights, biases = layers[-1]
    return values @ weights + biases


def initial_layers(sizes: Sequence[int], last_gain: float, rng: np.random.Generator) -> Layers:
    """Random layers with these widths, from the input to the output. `last_gain` scales the last weights."""
    gains = [1.0] * (len(sizes) - 2) + [last_gain]
    return [
        (rng.normal(0, gain / shape[0] ** 0.5, shape).astype(np.float32), np.zeros(shape[1], np.float32))
        for gain, shape in zip(gains, pairwise(sizes), strict=True)
    ]


@dataclass(frozen=True)
class Actor:
    """A policy network, with the statistics that normalise its observations."""

    mean: np.ndarray  # of each observed value
    deviation: np.ndarray
    layers: Layers

    def normalised(self, observations: np.ndarray) -> np.ndarray:
        """Observations in standard deviations from their mean, clipped."""
        scores = (observations - self.mean) / self.deviation
        return scores.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS).astype(self.layers[0][0].dtype)

    def act(self, observations: np.ndarray) -> np.ndarray:
        """Return the most likely action for each observation, with values from -1 to 1."""
        return forward(np, self.layers, self.normalised(observations)).clip(-1, 1)

    def arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        """The arrays to save in an npz file, which may hold several actors under different prefixes."""
        named = {"mean": self.mean, "deviation": self.deviation}
        for index, (weights, biases) in enumerate(self.layers):
            named |= {f"weights{index}": weights, f"biases{index}": biases}
        return {prefix + name: np.asarray(value, np.float32) for name, value in named.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str = "") -> "Actor":
        """Rebuild an Actor from the arrays that `arrays` returned."""
        depth = sum(name.startswith(f"{prefix}weights") for name in arrays)
        layers = [
            (arrays[f"{prefix}weights{each}"], arrays[f"{prefix}biases{each}"]) for each in range(depth)
        ]
        return cls(arrays[f"{prefix}mean"], arrays[f"{prefix}deviation"], layers)
