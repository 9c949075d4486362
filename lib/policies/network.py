"""The controller: a small transformer over a robot and its objects, which outputs a chunk of actions.

The robot and each object get a token, to which the instruction is added. A pointer network uses the tokens to
choose the few objects that matter now, and decodes the chunk from those. That needs a teacher who names them.
Without one, a plain network decodes the robot's token, and needs far more training.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from lib.policies import features
from lib.policies.features import Inputs
from lib.policies.layers import Layers, random_layers
from lib.policies.objects import Array

_HEAD_REACHES_M = np.array([0.04, 0.12, 0.4, np.inf], np.float32)  # each head attends to objects this near
_STEP = "step_rad"  # the key of each target's usual change per step; in metres for positions
_SUMMARY = 32  # the width of a pointer network's summaries of a token, a text and the whole scene
_KNOTS = (1, 3, 5, 8, 11, 15, 20, 30, 50)  # a pointer network outputs these steps, and interpolates the rest


class Sizes(NamedTuple):
    """The dimensions of a network."""

    width: int
    layers: int
    decoder_width: int
    chunk_steps: int


class Encoded(NamedTuple):
    """A batch of scenes, as the decoder and the pointers read it."""

    inputs: Inputs
    robot: Array  # (batch, features)
    objects: Array  # (batch, objects, features)
    tokens: Array  # (batch, 1 + objects, width), the robot's first


def initial_weights(
    example: Inputs, action_size: int, pointers: int, sizes: Sizes, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return the initial values of the trainable weights. The network also needs those of `fixed_weights`."""
    robot_size, terms = example.robot.shape[-1], example.labels.shape[-1]
    object_size = features.object_features(np, example).shape[-1]
    width, wide = sizes.width, sizes.decoder_width
    shapes = {
        "robot": (robot_size, width),
        "object": (object_size, width),
        "label": (terms, width),
        "instruction": (terms, width),
        "mix": (width, width),
        "decode1": (2 * width, wide),
        "decode2": (wide, wide),
        "chunk": (wide, sizes.chunk_steps * action_size),
    }
    if pointers:
        between = pointers * (pointers - 1) // 2 * features.saturated(np, np.zeros(3)).size
        shapes |= {
            "mention": (features.mention_features(np, example).shape[-1], width),
            "point": (width, pointers),
            "token_summary": (width, _SUMMARY),
            "label_summary": (terms, _SUMMARY),
            "decode1": (robot_size + _SUMMARY + between + pointers * (object_size + 2 * _SUMMARY + 1), wide),
            "decode3": (wide, wide),
            "chunk": (wide, len(_knots(sizes.chunk_steps)) * action_size),
        }
    for layer in range(sizes.layers):
        shapes |= {f"attend{layer}": (width, 3 * width), f"merge{layer}": (width, width)}
        shapes |= {f"widen{layer}": (width, 2 * width), f"narrow{layer}": (2 * width, width)}
    # A bag of terms has length 1 whatever its size; the output starts near "stay still".
    gains = dict.fromkeys(("label", "instruction", "label_summary"), terms**0.5 / 2) | {"chunk": 0.1}
    return random_layers(shapes, gains, rng)


def fixed_weights(sample: Inputs, usual_step: np.ndarray, pointers: int, sizes: Sizes) -> dict[str, Array]:
    """The weights that are computed from the data: the features' statistics and each target's usual step."""
    fixed = {_STEP: usual_step}
    objects = features.object_features(np, sample)[sample.present]
    for name, rows, least in (("robot", sample.robot, 0.02), ("object", objects, 0.1)):
        fixed |= {
            f"{name}.mean": rows.mean(0, float),
            f"{name}.spread": np.maximum(rows.std(0, float), least),
        }
    if pointers:
        knots, steps = _knots(sizes.chunk_steps), np.arange(1, sizes.chunk_steps + 1)
        fixed["basis"] = np.column_stack([np.interp(steps, knots, row) for row in np.eye(len(knots))])
    return {name: value.astype(np.float16).astype(np.float32) for name, value in fixed.items()}


def _knots(chunk_steps: int) -> list[int]:
    return [*(step for step in _KNOTS if step < chunk_steps), chunk_steps]


class Network(Layers):
    """The controller's forward pass."""

    @property
    def points(self) -> bool:
        """Whether it is a pointer network."""
        return "point.matrix" in self.weights

    def fits(self, inputs: Inputs) -> bool:
        """Whether it was trained on inputs with these features."""
        given = inputs.robot.shape[-1], features.object_features(self.xp, inputs).shape[-1]
        return given == (len(self.weights["robot.mean"]), len(self.weights["object.mean"]))

    def encode(self, inputs: Inputs) -> Encoded:
        """Run the transformer."""
        xp, dense = self.xp, self.dense
        robot = self._scale("robot", inputs.robot)
        objects = self._scale("object", features.object_features(xp, inputs))
        tokens = dense("object", objects) + dense("label", inputs.labels)
        bias = xp.where(self._present(inputs), 0, -1e9).astype(tokens.dtype)[:, None, None]
        if self.points:
            tokens = tokens + dense("mention", features.mention_features(xp, inputs))
            apart_m = xp.pad(features.distances_m(xp, inputs.position_m), ((0, 0), (1, 0), (1, 0)))
            bias = bias - apart_m[:, None] / _HEAD_REACHES_M[:, None, None]
        tokens = xp.concatenate([dense("robot", robot)[:, None], tokens], axis=1)
        tokens = tokens + dense("instruction", inputs.instruction)[:, None]
        tokens = tokens + dense("mix", self.activate(tokens))
        batch, count, _ = tokens.shape
        for layer in range(sum(name.startswith("attend") for name in self.weights) // 2):
            heads = dense(f"attend{layer}", self.normalise(tokens))
            query, key, value = heads.reshape(batch, count, 3, len(_HEAD_REACHES_M), -1).transpose(
                2, 0, 3, 1, 4
            )
            scores = query @ key.swapaxes(-1, -2) / query.shape[-1] ** 0.5 + bias
            shares = xp.exp(scores - scores.max(-1, keepdims=True))
            attended = shares @ value / shares.sum(-1, keepdims=True)
            tokens = tokens + dense(f"merge{layer}", attended.swapaxes(1, 2).reshape(batch, count, -1))
            widened = self.activate(dense(f"widen{layer}", self.normalise(tokens)))
            tokens = tokens + dense(f"narrow{layer}", widened)
        return Encoded(inputs, robot, objects, self.normalise(tokens))

    def point(self, scenes: Encoded) -> Array:
        """Score each object for how likely it is to be one that the robot should act on next.

        Each of several output heads (pointers) picks one object or none, so the logits have the shape
        (batch, pointers, 1 + objects).
        """
        logits = self.dense("point", scenes.tokens).swapaxes(1, 2)
        return self.xp.where(self._present(scenes.inputs)[:, None], logits, -1e9)

    def chunk(self, scenes: Encoded, grippers: int, focus: Array = None) -> tuple[Array, Array]:
        """Predict an action chunk: for each step, the targets' offsets and each gripper's logit of "open".

        In training, `focus` is the teacher's choice in place of the network's own.
        """
        xp, weights = self.xp, self.weights
        if self.points:
            seen = self._in_focus(scenes, self.point(scenes).argmax(-1) if focus is None else focus)
        else:
            seen = xp.concatenate([scenes.tokens[:, 0], self.dense("robot", scenes.robot)], axis=1)
        hidden = self.activate(self.dense("decode1", seen))
        for name in ("decode2", "decode3"):
            if f"{name}.matrix" in weights:
                hidden = hidden + self.activate(self.dense(name, hidden))
        targets = len(weights[_STEP])
        chunk = self.dense("chunk", hidden).reshape(len(hidden), -1, targets + grippers)
        if "basis" in weights:
            chunk = weights["basis"] @ chunk
        return xp.cumsum(chunk[..., :targets], axis=1) * weights[_STEP], chunk[..., targets:]

    def _in_focus(self, scenes: Encoded, focus: Array) -> Array:
        xp, inputs = self.xp, scenes.inputs
        rows, index, chosen = xp.arange(len(focus))[:, None], focus - 1, (focus > 0)[..., None]
        described = [
            scenes.objects[rows, index],
            self.dense("label_summary", inputs.labels[rows, index]),
            self.dense("token_summary", scenes.tokens[rows, focus]),
            chosen,
        ]
        at_m = inputs.position_m[rows, index]
        between = [
            chosen[:, a] * chosen[:, b] * features.saturated(xp, at_m[:, a] - at_m[:, b])
            for a, b in combinations(range(focus.shape[1]), 2)
        ]
        focused = (chosen * xp.concatenate(described, axis=-1)).reshape(len(focus), -1)
        scene = self.dense("token_summary", scenes.tokens[:, 0])
        return xp.concatenate([scenes.robot, scene, focused, *between], axis=1)

    def _present(self, inputs: Inputs) -> Array:
        return self.xp.concatenate([self.xp.ones((len(inputs.present), 1), bool), inputs.present], axis=1)

    def _scale(self, name: str, x: Array) -> Array:
        return (x - self.weights[f"{name}.mean"]) / self.weights[f"{name}.spread"]
