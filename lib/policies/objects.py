"""How a policy describes objects, whether it is told their state or finds them in pictures.

An object has a label, a position and a row of `traits`. The traits hold only what a camera could tell: a cube
has the same traits after a quarter turn, and an upright can after any turn.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

type Array = Any  # NumPy's or JAX's

# The first traits are (x, y) pairs. Turning the object by an angle about the vertical turns each pair by
# this multiple of it. They are: its own z axis; its own x axis, if it has a front; the direction in which it
# is longest; the direction of its edges; and two more directions that a suite may report.
_MULTIPLES = np.array([1, 1, 2, 4, 1, 1], np.float32)
PAIRS = 2 * len(_MULTIPLES)
FACING = slice(8, 10)  # the first of the suite's own directions
# Then come the heights of the two axes, the logarithms of the sizes, and any state that the suite reports.
AXIS_Z = PAIRS
LOG_SIZES = slice(PAIRS + 2, PAIRS + 6)  # the three half sizes and the half height
SIZE_UNIT_M = 0.03

ROUND = 0  # the symmetry of an object that looks the same after any turn about its own z axis


class Objects(NamedTuple):
    """The objects of one scene."""

    labels: list[str]
    position_m: np.ndarray  # (objects, 3)
    traits: np.ndarray  # (objects, traits)


def from_state(sensed: Mapping[str, Any]) -> Objects:
    """Convert the policy input "objects". Objects that are only points have no traits."""
    labels, position_m = list(sensed["labels"]), np.asarray(sensed["position_m"], np.float32)
    if "orientation_wxyz" not in sensed:
        return Objects(labels, position_m, np.zeros((len(labels), 0), np.float32))
    rotation = Rotation.from_quat(sensed["orientation_wxyz"], scalar_first=True).as_matrix()
    half_size_m, symmetry = np.asarray(sensed["half_size_m"]), sensed.get("symmetry", np.ones(len(labels)))
    level = rotation[:, 0] + 1j * rotation[:, 1]  # each of the object's axes, seen from above
    has_front = symmetry == 1
    longest = (half_size_m**2 * level**2).sum(axis=1) / (half_size_m**2).sum(axis=1)
    edges = np.where(symmetry == ROUND, level[:, 2] ** 4, (level**4).sum(axis=1) / 2)
    pairs = np.column_stack([level[:, 2], level[:, 0] * has_front, longest / (abs(longest) + 0.05), edges])
    half_height_m = (np.abs(rotation[:, 2]) * half_size_m).sum(axis=1)
    columns = [
        pairs.view(float),
        sensed.get("directions", np.zeros((len(labels), 4))),
        rotation[:, 2, 2],
        rotation[:, 2, 0] * has_front,
        np.log(np.maximum(np.column_stack([half_size_m, half_height_m]), 0.002) / SIZE_UNIT_M),
        sensed.get("state", np.zeros((len(labels), 0))),
    ]
    return Objects(labels, position_m, np.column_stack(columns).astype(np.float32))


def turned(xp: ModuleType, traits: Array, yaw_rad: Array) -> Array:
    """Return the traits of objects after a turn about the vertical. `xp` is numpy or jax.numpy."""
    angles_rad = xp.asarray(yaw_rad)[..., None] * _MULTIPLES
    cos, sin = xp.cos(angles_rad), xp.sin(angles_rad)
    x, y = traits[..., 0:PAIRS:2], traits[..., 1:PAIRS:2]
    pairs = xp.stack([cos * x - sin * y, sin * x + cos * y], axis=-1).reshape(*traits.shape[:-1], PAIRS)
    return xp.concatenate([pairs, traits[..., PAIRS:]], axis=-1)
