"""Train a detector on the pictures of demonstrations, with the simulator's true state as the labels."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lib.core.errors import UsageError
from lib.policies import vision
from lib.policies.detector import Detector, DetectorCard
from lib.policies.layers import Weights
from lib.policies.objects import Array
from lib.policies.vision import CELL_PX, GEOMETRY, LUMA, PATCH_PX, Cameras, Vision
from lib.policies.weights_file import WeightsFile
from lib.suites import get_suite
from lib.training.cloning import padded, provenance
from lib.training.demonstrations import Demonstration, View
from lib.training.fitting import fit
from lib.training.recipes import Recipe

_MAX_SHIFT = 4  # input cells by which a picture is shifted each way
_PEAK_RADIUS_M = 0.006  # a heat map's peak is as wide as this looks, within the next limits
_PEAK_CELLS = (0.7, 2.5)
_HEAT_WEIGHT, _UNCERTAINTY_WEIGHT = 0.7, 0.03
# An error of this size costs 1: for the pixel in cells, the logarithm of the distance, the height in m, and
# each trait.
_ERROR_UNITS, _TRAIT_UNIT = (1, 1, 0.1, 0.03), 1.2
_LEAST_ERROR = 0.01  # in those units


class JaxVision(Vision):
    """The detector's network with JAX's own layers, which train faster."""

    def convolve(self, name: str, x: Array) -> Array:
        kernel = self.weights[f"{name}.matrix"].reshape(3, 3, x.shape[-1], -1)
        layout = ("NHWC", "HWIO", "NHWC")
        convolved = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=layout)
        return convolved + self.weights[f"{name}.bias"]

    def relu(self, x: Array) -> Array:
        return jax.nn.relu(x)


def train_detector(
    demonstrations: Sequence[Demonstration], recipe: Recipe, start: Detector | None = None
) -> tuple[Detector, np.ndarray]:
    """Train a detector on the demonstrations' views, and return it with the loss at each update.

    It begins from the weights of `start`, if given, which saves many updates even if its objects were others.
    """
    if not (views := [view for demo in demonstrations for view in demo.views]):
        raise UsageError("The demonstrations have no pictures. Collect them with views=1 or more.")
    most: Counter[str] = Counter()
    for demo in demonstrations:
        most |= Counter(demo.labels)
    labels = sorted(most)
    data = _join(views, labels)
    usual = _usual(data, len(labels))
    weights = vision.initial_weights(len(labels), usual.shape[1], np.random.default_rng(recipe.seed))
    if start:
        weights = inherited(weights, labels, start)

    def loss(weights: Weights, data: Any, key: Array) -> Array:
        return _loss({**weights, "usual": jnp.asarray(usual)}, data, key, recipe.detector_batch_size)

    trained, losses = fit(loss, weights, data, recipe.detector_updates, recipe)
    suite = get_suite(demonstrations[0].suite)
    training = provenance(demonstrations) | {
        "pictures": len(data["patches"]),
        "updates": recipe.detector_updates,
        "started_from": start.card.training if start else None,
        "base_inputs": [name for name in ("odometry",) if name in suite.policy_inputs],
    }
    card = DetectorCard(
        cameras=list(suite.cameras), most={each: most[each] for each in labels}, training=training
    )
    return Detector(WeightsFile.of({**trained, "usual": usual}, json.dumps(asdict(card)))), losses


def inherited(weights: dict[str, np.ndarray], labels: list[str], start: Detector) -> dict[str, np.ndarray]:
    """Return a new detector's weights, with all those that fit taken from `start`."""
    old, new = start.weights, {name: value.copy() for name, value in weights.items()}
    by_label = {"heat.matrix": 1, "heat.bias": 0, "label.matrix": 0}  # with the axis of the labels
    for name in new.keys() - by_label.keys():
        if old[name].shape == new[name].shape:
            new[name] = old[name]
    _, ours, theirs = np.intersect1d(labels, start.labels, return_indices=True)
    for name, axis in by_label.items():
        new[name].swapaxes(0, axis)[ours] = old[name].swapaxes(0, axis)[theirs]
    return new


def _join(views: Sequence[View], labels: list[str]) -> dict[str, Any]:
    """Return arrays with a row for each picture. "outputs" is what the network should say of each object."""
    numbers, most = (
        {label: n for n, label in enumerate(labels)},
        max(len(view.objects.labels) for view in views),
    )
    parts = []
    for _, cameras, objects in views:
        local_m = (objects.position_m - cameras.position_m[:, None]) @ cameras.axes.swapaxes(1, 2)
        is_ahead = local_m[..., 2] > 0.01
        across = local_m[..., :2] / np.maximum(local_m[..., 2:], 0.01)
        cells = (across * cameras.focal_px[:, None, None] + cameras.centre_px[:, None]) / CELL_PX
        own = np.column_stack([objects.position_m[:, 2], objects.traits])
        log_distance = np.log(np.linalg.norm(local_m, axis=-1, keepdims=True))
        outputs = np.concatenate([cells, log_distance, np.tile(own, (len(cells), 1, 1))], axis=-1)
        part = {
            "outputs": outputs.astype(np.float32),
            "labels": np.tile([numbers[label] for label in objects.labels], (len(cells), 1)),
            "in_view": is_ahead
            & ((cells >= 0) & (cells < 2 * cameras.centre_px[:, None] / CELL_PX)).all(axis=-1),
        }
        parts.append({name: padded(value, most) for name, value in part.items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} | {
        "patches": np.concatenate([view.patches for view in views]),
        "cameras": Cameras(*map(np.concatenate, zip(*(view.cameras for view in views), strict=True))),
    }


def _usual(data: dict[str, Any], labels: int) -> np.ndarray:
    outputs, label = data["outputs"][data["in_view"]], data["labels"][data["in_view"]]
    rows = [
        vision.usual_outputs(outputs[label == each] if each in label else outputs) for each in range(labels)
    ]
    return np.array(rows, np.float16).astype(np.float32)


def _loss(weights: Weights, data: Any, key: Array, batch_size: int) -> Array:
    keys = jax.random.split(key, 4)
    rows = jax.random.randint(keys[0], (batch_size,), 0, len(data["patches"]))
    batch = jax.tree.map(lambda column: column[rows], data)
    shift = jax.random.randint(keys[1], (2,), -_MAX_SHIFT, _MAX_SHIFT + 1)  # across and down
    patches = _recoloured(_shifted(batch["patches"], shift), keys[2])
    cameras = batch["cameras"]._replace(centre_px=batch["cameras"].centre_px + shift * PATCH_PX)
    outputs, labels = batch["outputs"].at[..., :2].add(shift * PATCH_PX / CELL_PX), batch["labels"]

    # A GPU is much faster in 16 bits, and a CPU slower.
    fast = jnp.float32 if jax.default_backend() == "cpu" else jnp.bfloat16
    trunk = JaxVision(jnp, {name: value.astype(fast) for name, value in weights.items()})
    maps = trunk.trunk(patches.astype(fast), cameras)
    logits = trunk.heat(maps).astype(jnp.float32)

    centres, last = outputs[..., :2], jnp.array(logits.shape[2:0:-1]) - 1
    counts = batch["in_view"] & ((centres >= 0) & (centres < last + 1)).all(axis=-1)
    spread = jnp.clip(
        _PEAK_RADIUS_M * cameras.focal_px[:, None] / jnp.exp(outputs[..., 2]) / CELL_PX, *_PEAK_CELLS
    )
    heat = _heat_maps(
        logits.shape, centres, spread, jax.nn.one_hot(labels, logits.shape[-1]) * counts[..., None]
    )
    heat_loss = optax.sigmoid_binary_cross_entropy(logits, heat).sum()

    # A peak is often a cell off, so objects are also read from the cells around their centre.
    cells = centres + 0.7 * spread[..., None] * jax.random.normal(keys[3], centres.shape)
    cells = jnp.clip(cells.astype(int), 0, last)
    values, log_error = Vision(jnp, weights).describe(maps, cameras, cells, labels)
    units = jnp.array([*_ERROR_UNITS, *[_TRAIT_UNIT] * (values.shape[-1] - GEOMETRY)])
    error = jnp.where(counts[..., None], values - outputs, 0) / units
    value_loss = jnp.sqrt(error**2 + (3 * _LEAST_ERROR) ** 2).sum(axis=-1)
    size = (jnp.abs(jax.lax.stop_gradient(error)) + _LEAST_ERROR) * units
    # This is Laplace's likelihood, cut off so that a wild guess does not swamp the rest.
    uncertainty_loss = (jnp.minimum(size * jnp.exp(-log_error), 20) + log_error).sum(axis=-1)
    # An object that is hidden cannot be read, and counts for little.
    at = jnp.clip(centres.astype(int), 0, last)
    is_found = jax.nn.sigmoid(logits[jnp.arange(batch_size)[:, None], at[..., 1], at[..., 0], labels])
    weight = counts * (0.25 + jax.lax.stop_gradient(is_found))
    per_object = (weight * (value_loss + _UNCERTAINTY_WEIGHT * uncertainty_loss)).sum() / (weight.sum() + 1)
    return _HEAT_WEIGHT * heat_loss / (counts.sum() + 1) + per_object


def _heat_maps(shape: tuple[int, ...], centres: Array, spread: Array, one_hot: Array) -> Array:
    """Return heat maps with a Gaussian around each centre, which is 1 in the centre's own cell."""

    def along(axis: int) -> Array:
        centre = centres[..., axis, None]
        squared = (jnp.arange(shape[2 - axis]) + 0.5 - centre) ** 2 - (jnp.floor(centre) + 0.5 - centre) ** 2
        return jnp.exp(-squared / (2 * spread[..., None] ** 2))

    return jnp.minimum(jnp.einsum("bnv,bnu,bnl->bvul", along(1), along(0), one_hot), 1)


def _shifted(patches: Array, shift: Array) -> Array:
    margin = (_MAX_SHIFT, _MAX_SHIFT)
    wide = jnp.pad(patches, ((0, 0), margin, margin, (0, 0)), constant_values=128)
    return jax.lax.dynamic_slice(wide, (0, _MAX_SHIFT - shift[1], _MAX_SHIFT - shift[0], 0), patches.shape)


def _recoloured(patches: Array, key: Array) -> Array:
    """Vary each picture's brightness, contrast, colour and noise a little, as another renderer might."""
    drawing, grain = jax.random.split(key)
    gain, lift, saturation, blue, red, noise = jax.random.uniform(
        drawing, (6, len(patches), 1, 1, 1), float, -1
    )
    plane = np.repeat([0, 1, 2], [LUMA, LUMA // 4, LUMA // 4])
    scale = 1 + 0.2 * jnp.where(plane == 0, gain, saturation)
    offset = jnp.select([plane == 0, plane == 1], [20 * lift, 3 * blue], 3 * red)
    varied = 128 + (patches.astype(float) - 128) * scale + offset
    return jnp.clip(varied + 4 * noise**2 * jax.random.normal(grain, patches.shape[1:]), 0, 255)
