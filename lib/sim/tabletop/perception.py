"""Noisy object poses, as a good detector and tracker would report them. Only a policy gets them."""

import math
from typing import Any

import numpy as np

from lib.policies.objects import ROUND
from lib.sim.objects import Item, Items
from lib.sim.rotations import from_vector_rad, to_wxyz

POSITION_NOISE_M = 0.002  # standard deviations on each axis
ROTATION_NOISE_RAD = 0.02

_UNNOTICED_M = 0.002


def in_sensed_order(items: Items) -> list[Item]:
    """Return the objects sorted by label, so that the order does not reveal an object's role."""
    return sorted(items.values(), key=lambda item: item.prop.name)


def perceive(items: Items, noise: np.random.Generator) -> dict[str, Any]:
    """Return every object's label, noisy position and orientation, half size and symmetry."""
    seen = in_sensed_order(items)
    turns_rad = noise.normal(0, ROTATION_NOISE_RAD, (len(seen), 3))
    return {
        "labels": [item.prop.name for item in seen],
        "position_m": noise.normal([item.position_m for item in seen], POSITION_NOISE_M),
        "orientation_wxyz": np.array(
            [
                to_wxyz(from_vector_rad(turn) @ item.rotation)
                for item, turn in zip(seen, turns_rad, strict=True)
            ]
        ),
        "half_size_m": np.array([item.prop.half_size_m for item in seen]),
        "symmetry": np.array([symmetry(item) for item in seen]),
    }


def symmetry(item: Item) -> int:
    """Return how often an object looks the same in a full turn about its own z axis, or 0 if it is round."""
    solids, (half_x_m, half_y_m, _) = item.prop.solids, item.prop.half_size_m
    volume_m3 = sum(solid.volume_m3 for solid in solids)
    middle_m = (
        sum(solid.volume_m3 * solid.centre_m[axis] for solid in solids) / volume_m3 for axis in (0, 1)
    )
    if math.hypot(*middle_m) > _UNNOTICED_M:
        return 1
    if abs(half_x_m - half_y_m) > _UNNOTICED_M:
        return 2
    return ROUND if item.is_round else 4
