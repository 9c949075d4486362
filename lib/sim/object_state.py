"""The true state of a scene's objects, as an operator is shown it under `reveal="object_state"`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.core.world import ObjectState
from lib.sim.ik import Pose
from lib.sim.interfaces import DECIMALS, to_digits
from lib.sim.objects import Items
from lib.sim.rotations import to_wxyz

type Labelled = tuple[str, dict[str, Any]]  # what an object is called, and its state

WORLD_FRAME = Pose(np.zeros(3), np.eye(3))


def state_of(
    position_m: ArrayLike,
    rotation: np.ndarray | None = None,
    size_m: ArrayLike | None = None,
    frame: Pose = WORLD_FRAME,
) -> dict[str, Any]:
    """Return one object's entry, from its pose in the world. `frame` is the operator's frame."""
    state = {"position": to_digits((np.asarray(position_m) - frame.position_m) @ frame.rotation, DECIMALS)}
    if rotation is not None:
        state["orientation"] = to_digits(to_wxyz(frame.rotation.T @ rotation), DECIMALS)
    return state if size_m is None else state | {"size": to_digits(size_m, DECIMALS)}


def item_states(items: Items, frame: Pose = WORLD_FRAME) -> list[Labelled]:
    """Return each object's label and state, in the order of where they started.

    An object's name in the task, and its place in the task's list, could tell its role.
    """
    ordered = sorted(items.values(), key=lambda item: items.starts_m.get(item.name, item.position_m).tolist())
    return [
        (item.prop.name, state_of(item.position_m, item.rotation, 2 * np.array(item.prop.half_size_m), frame))
        for item in ordered
    ]


def by_label(objects: Iterable[Labelled]) -> ObjectState:
    """Return states by label, in alphabetical order. Objects that share a label are numbered."""
    listed = sorted(objects, key=lambda each: each[0])
    totals, seen, states = Counter(label for label, _ in listed), Counter[str](), {}
    for label, state in listed:
        seen[label] += 1
        states[label if totals[label] == 1 else f"{label} {seen[label]}"] = state
    return states
