"""Behaviour cloning: fitting the controller to demonstrations."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lib.core.errors import UsageError
from lib.policies import network
from lib.policies.chunk_policy import Card, ChunkPolicy
from lib.policies.features import Inputs
from lib.policies.layers import Weights
from lib.policies.network import Network
from lib.policies.objects import Array
from lib.policies.weights_file import WeightsFile
from lib.policies.words import Vocabulary, mentions
from lib.training.demonstrations import Demonstration
from lib.training.fitting import fit
from lib.training.recipes import Recipe

_GRIPPER_WEIGHT = 0.5
_LATE_WEIGHT = 0.1  # the loss weight of a chunk's late steps, which a reviewer sees but which never run
_POINTING_WEIGHT = 0.3
_SUBGOAL_SHARE = 0.5  # of the samples are given their subgoal in place of the instruction

# The controller is trained on a spoiled state, so that it copes with a detector's errors and unknown words.
_NOISE_M = (0.0015, 0.005, 0.01)  # the coefficients of 1, d and d squared, at d metres from the nearest hand
_TRAIT_NOISE = (0.025, 0.06)  # of 1 and d
_NOISE_LEVELS = (0.4, 2.0)  # each sample's noise is multiplied by a number between these
_MOST_MISSED = 0.5  # at most this share of the objects that do not matter now go missing
_BLANKED_SHARE = 0.07  # of labels and words


class Targets(NamedTuple):
    """What the network should output for a batch."""

    offsets: Array  # (batch, steps, targets), from the origin
    grippers: Array  # (batch, steps, grippers)
    valid: Array  # (batch, steps): false from the first action that is not to be imitated
    focus: Array  # (batch, pointers): 0 for none, or 1 + an object's index


def join(demonstrations: Sequence[Demonstration]) -> tuple[dict[str, np.ndarray], Vocabulary]:
    """Join demonstrations into arrays with one row for each lesson that is to be imitated.

    "actions" has a row for each control step, and each "_table" has one for each text or label.
    """
    labels = _numbered(label for demo in demonstrations for label in demo.labels)
    texts = _numbered(
        text for demo in demonstrations for text in (demo.instruction, *sum(set(demo.subgoals), ()))
    )
    vocabulary = Vocabulary.of([*labels, *texts])
    most = max(len(demo.labels) for demo in demonstrations)
    wordings = max(len(each) for demo in demonstrations for each in demo.subgoals) or 1
    parts, first_action = [], 0
    for demo in demonstrations:
        lessons = len(demo.starts)
        by_object = {name: getattr(demo, name) for name in ("position_m", "traits", "found")}
        by_object["kinds"] = np.tile([labels[label] for label in demo.labels], (lessons, 1))
        own = {
            each: np.resize([texts[text] for text in each or [demo.instruction]], wordings)
            for each in set(demo.subgoals)
        }
        part = {
            name: getattr(demo, name) for name in ("robot", "hand_m", "hand_rotation", "origins", "focus")
        }
        part |= {name: padded(value, most) for name, value in by_object.items()}
        part |= {
            "instruction": np.full(lessons, texts[demo.instruction]),
            "subgoals": np.array([own[each] for each in demo.subgoals]),
            "start": first_action + demo.starts,
            "last": np.full(lessons, first_action + len(demo.actions) - 1),
            "valid_steps": _valid_steps(demo),
        }
        parts.append({name: value[demo.exemplary] for name, value in part.items()})
        first_action += len(demo.actions)
    data = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return data | {
        "actions": np.concatenate([demo.actions for demo in demonstrations]),
        "label_table": np.array([vocabulary.encode(label) for label in labels]),
        "text_table": np.array([vocabulary.encode(text) for text in texts]),
        "mention_table": np.array([mentions(list(labels), text) for text in texts]),
    }, vocabulary


def padded(by_object: np.ndarray, objects: int) -> np.ndarray:
    """Pad an array with zeros to this many objects, which are its second axis."""
    widths = [(0, 0)] * by_object.ndim
    widths[1] = (0, objects - by_object.shape[1])
    return np.pad(by_object, widths)


def _numbered(texts: Any) -> dict[str, int]:
    return {text: index for index, text in enumerate(sorted(set(texts)))}


def _valid_steps(demo: Demonstration) -> np.ndarray:
    """For each lesson, return how many actions from its start the teacher would have made in one go."""
    lengths = np.diff([*demo.starts, len(demo.actions)])
    steps, following = np.zeros(len(lengths), int), 10**6  # past an episode's end, its last action is held
    for index in reversed(range(len(lengths))):
        following = steps[index] = demo.exemplary[index] * (lengths[index] + demo.was_run[index] * following)
    return steps


def cut(xp: ModuleType, data: Any, rows: Array, chunk_steps: int, text: Array) -> tuple[Inputs, Targets]:
    """Return the scenes of these rows of `join`, each with one text, and the chunks that begin there."""
    kinds, origins, steps = data["kinds"][rows], data["origins"][rows], xp.arange(chunk_steps)
    inputs = Inputs(
        robot=data["robot"][rows],
        hand_m=data["hand_m"][rows],
        hand_rotation=data["hand_rotation"][rows],
        position_m=data["position_m"][rows],
        traits=data["traits"][rows].astype(xp.float32),
        present=data["found"][rows],
        kinds=kinds,
        labels=data["label_table"][kinds],
        mentions=data["mention_table"][text[:, None], kinds],
        instruction=data["text_table"][text],
    )
    actions = data["actions"][xp.minimum(data["start"][rows, None] + steps, data["last"][rows, None])]
    targets, grippers = xp.split(actions, [origins.shape[1]], axis=-1)
    valid = steps < data["valid_steps"][rows, None]
    return inputs, Targets(targets - origins[:, None], grippers, valid, data["focus"][rows])


def spoiled(inputs: Inputs, focus: Array, key: Array) -> Inputs:
    """Return the scenes as a detector might report them, and with some words hidden."""
    keys, (batch, count) = iter(jax.random.split(key, 7)), inputs.present.shape
    away_m = jnp.linalg.norm(inputs.position_m[:, :, None] - inputs.hand_m[:, None], axis=-1).min(axis=-1)
    level = jnp.exp(jax.random.uniform(next(keys), (batch, 1), float, *np.log(_NOISE_LEVELS)))

    def noisy(values: Array, coefficients: tuple[float, ...]) -> Array:
        spread = level * sum(each * away_m**power for power, each in enumerate(coefficients))
        return values + spread[..., None] * jax.random.normal(next(keys), values.shape)

    missed_share = _MOST_MISSED * jax.random.uniform(next(keys), (batch, 1)) ** 3
    is_missed = jax.random.uniform(next(keys), (batch, count)) < missed_share
    matters = (focus[:, :, None] == 1 + jnp.arange(count)).any(axis=1)
    keeps_label = jax.random.uniform(next(keys), (batch, count, 1)) > _BLANKED_SHARE
    keeps_word = jax.random.uniform(next(keys), inputs.instruction.shape) > _BLANKED_SHARE
    inputs = inputs._replace(
        position_m=noisy(inputs.position_m, _NOISE_M), traits=noisy(inputs.traits, _TRAIT_NOISE)
    )
    if not focus.size:  # without the teacher's focus, nothing tells which objects can be spared
        return inputs
    return inputs._replace(
        present=matters | (inputs.present & ~is_missed),
        labels=inputs.labels * keeps_label,
        instruction=inputs.instruction * keeps_word,
    )


def clone(
    demonstrations: Sequence[Demonstration], recipe: Recipe, name: str, rate_hz: float
) -> tuple[ChunkPolicy, np.ndarray]:
    """Train a controller on the successful demonstrations, and return it with the loss at each update.

    `name` labels the policy in tables, and `rate_hz` is the control rate of the demonstrations.
    """
    if not (kept := [demo for demo in demonstrations if demo.success]):
        raise UsageError("No demonstration succeeded, so there is nothing to imitate.")
    (data, vocabulary), rng = join(kept), np.random.default_rng(recipe.seed)
    rows = rng.integers(len(data["robot"]), size=2048)
    sample, first_two = cut(np, data, rows, 2, data["instruction"][rows])
    usual_step, pointers = (
        np.diff(first_two.offsets, axis=1, prepend=0).std(axis=(0, 1)) + 1e-4,
        data["focus"].shape[1],
    )
    fixed = network.fixed_weights(sample, usual_step, pointers, recipe.sizes)
    weights = network.initial_weights(sample, data["actions"].shape[1], pointers, recipe.sizes, rng)

    def loss(weights: Weights, data: Any, key: Array) -> Array:
        keys, shape = jax.random.split(key, 4), (recipe.batch_size,)
        rows = jax.random.randint(keys[0], shape, 0, len(data["robot"]))
        subgoal = data["subgoals"][rows, jax.random.randint(keys[1], shape, 0, data["subgoals"].shape[1])]
        text = jnp.where(
            jax.random.uniform(keys[2], shape) < _SUBGOAL_SHARE, subgoal, data["instruction"][rows]
        )
        inputs, targets = cut(jnp, data, rows, recipe.chunk_steps, text)
        net = Network(jnp, {**weights, **fixed})
        scenes = net.encode(spoiled(inputs, targets.focus, keys[3]))
        chunk = net.chunk(scenes, targets.grippers.shape[-1], targets.focus)
        value = _chunk_loss(*chunk, targets, usual_step, recipe.exact_steps)
        if pointers:
            misses = optax.softmax_cross_entropy_with_integer_labels(net.point(scenes), targets.focus)
            value += _POINTING_WEIGHT * misses.mean()
        return value

    trained, losses = fit(loss, weights, data, recipe.updates, recipe)
    card = Card(
        name=name,
        rate_hz=rate_hz,
        run_steps=recipe.run_steps,
        terms=vocabulary.terms,
        training=asdict(recipe) | provenance(demonstrations) | {"episodes": len(kept)},
        action_space=kept[0].action_space,
    )
    return ChunkPolicy(WeightsFile.of({**trained, **fixed}, json.dumps(asdict(card)))), losses


def provenance(demonstrations: Sequence[Demonstration]) -> dict[str, Any]:
    """Return the suite, tasks and range of seeds of some training data, for a weights file's metadata."""
    seeds, tasks = [demo.seed for demo in demonstrations], {demo.task for demo in demonstrations}
    return {"suite": demonstrations[0].suite, "tasks": sorted(tasks), "seeds": [min(seeds), max(seeds)]}


def _chunk_loss(
    offsets: Array, logits: Array, targets: Targets, usual_step: Array, exact_steps: int
) -> Array:
    """Return the training loss: the weighted absolute error of the targets, plus the grippers' cross-entropy.

    Given two good motions, absolute error favours one, where squared error would average them.
    """
    steps = jnp.arange(1, offsets.shape[1] + 1)
    error = (jnp.abs(offsets - targets.offsets) / usual_step).mean(-1) / jnp.maximum(steps, 3)
    if logits.size:
        error += _GRIPPER_WEIGHT * optax.sigmoid_binary_cross_entropy(logits, targets.grippers).mean(-1)
    weight = targets.valid * jnp.where(steps <= exact_steps, 1, _LATE_WEIGHT)
    return (weight * error).sum() / weight.sum()
