"""A small transformer over a robot and its objects, written once for NumPy and for JAX.

There is a token for the robot and one for each object, and each is told the instruction. Attention finds the
objects that matter, and the robot's token is decoded into a whole chunk of actions.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

type Array = Any  # NumPy's or JAX's
type Weights = Mapping[str, Array]

_WIDTH = 128
_HEADS = 4
_LAYERS = 3
DECODER_WIDTH = 512
_STEP = "step_rad"  # its name in the files; it is in metres where the targets are positions


class Inputs(NamedTuple):
    """A batch. Scenes with fewer objects than the most are padded."""

    robot: Array  # (batch, features)
    objects: Array  # (batch, objects, features)
    present: Array  # (batch, objects), false for padding
    labels: Array  # (batch, objects, terms)
    instruction: Array  # (batch, terms)


def initial_weights(
    robot_size: int,
    object_size: int,
    terms: int,
    chunk_shape: tuple[int, int],
    rng: np.random.Generator,
    decoder_width: int = DECODER_WIDTH,
) -> dict[str, np.ndarray]:
    """The weights that training changes. `forward` also needs the fixed scales of `scale_weights`."""
    shapes = {
        "robot": (robot_size, _WIDTH),
        "object": (object_size, _WIDTH),
        "label": (terms, _WIDTH),
        "instruction": (terms, _WIDTH),
        "mix": (_WIDTH, _WIDTH),
        "decode1": (2 * _WIDTH, decoder_width),
        "decode2": (decoder_width, decoder_width),
        "chunk": (decoder_width, chunk_shape[0] * chunk_shape[1]),
    }
    for layer in range(_LAYERS):
        shapes |= {f"attend{layer}": (_WIDTH, 3 * _WIDTH), f"merge{layer}": (_WIDTH, _WIDTH)}
        shapes |= {f"widen{layer}": (_WIDTH, 2 * _WIDTH), f"narrow{layer}": (2 * _WIDTH, _WIDTH)}
    weights = {}
    for name, (fan_in, fan_out) in shapes.items():
        # A bag of terms has length 1 whatever its size; the output starts near "stay still".
        spread = (
            0.5 if name in ("label", "instruction") else (0.1 if name == "chunk" else 1) / np.sqrt(fan_in)
        )
        weights[f"{name}.matrix"] = rng.normal(0, spread, (fan_in, fan_out)).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(fan_out, np.float32)
    return weights


def scale_weights(robot: np.ndarray, objects: np.ndarray, usual_step: np.ndarray) -> dict[str, np.ndarray]:
    """From training data: the features' means and spreads, and each target's usual move in a step."""
    scales = {_STEP: usual_step}
    for name, rows in (("robot", robot), ("object", objects)):
        scales |= {
            f"{name}.mean": rows.mean(0, float),
            f"{name}.spread": np.maximum(rows.std(0, float), 0.02),
        }
    return {name: value.astype(np.float32) for name, value in scales.items()}


def forward(xp: ModuleType, weights: Weights, inputs: Inputs, grippers: int) -> tuple[Array, Array]:
    """For each step of a chunk: the targets' offsets from their origin, and the logits of "open"."""

    def dense(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.matrix"] + weights[f"{name}.bias"]

    def embed(name: str, x: Array) -> Array:
        return dense(name, (x - weights[f"{name}.mean"]) / weights[f"{name}.spread"])

    def activate(x: Array) -> Array:
        return x * (1 + xp.tanh(0.85 * x)) / 2  # close to GELU

    def normalise(x: Array) -> Array:
        return x / xp.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    robot = embed("robot", inputs.robot)
    objects = embed("object", inputs.objects) + dense("label", inputs.labels)
    tokens = (
        xp.concatenate([robot[:, None], objects], axis=1) + dense("instruction", inputs.instruction)[:, None]
    )
    tokens = tokens + dense("mix", activate(tokens))
    batch, count, _ = tokens.shape
    present = xp.concatenate([xp.ones((batch, 1), bool), inputs.present], axis=1)[:, None, None]
    for layer in range(_LAYERS):
        heads = dense(f"attend{layer}", normalise(tokens)).reshape(batch, count, 3, _HEADS, -1)
        query, key, value = heads.transpose(2, 0, 3, 1, 4)
        scores = xp.where(present, query @ key.swapaxes(-1, -2) / query.shape[-1] ** 0.5, -1e9)
        shares = xp.exp(scores - scores.max(-1, keepdims=True))
        attended = shares @ value / shares.sum(-1, keepdims=True)
        tokens = tokens + dense(f"merge{layer}", attended.swapaxes(1, 2).reshape(batch, count, -1))
        tokens = tokens + dense(f"narrow{layer}", activate(dense(f"widen{layer}", normalise(tokens))))

    hidden = activate(dense("decode1", xp.concatenate([normalise(tokens[:, 0]), robot], axis=1)))
    hidden = hidden + activate(dense("decode2", hidden))
    targets = len(weights[_STEP])
    chunk = dense("chunk", hidden).reshape(batch, -1, targets + grippers)
    return xp.cumsum(chunk[..., :targets], axis=1) * weights[_STEP], chunk[..., targets:]
