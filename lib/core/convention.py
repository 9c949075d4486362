"""What a family of checkpoints expects on the wire, as data that a suite declares.

A dot in a key nests it: "images.cam_high" is the entry "cam_high" of the map "images".
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ImageKey:
    """A camera's frame as uint8 RGB, scaled to fit a square and centred on black."""

    key: str
    camera: str
    side_px: int = 224
    channels_first: bool = False
    mirrored: bool = False  # left to right


@dataclass(frozen=True)
class StateKey:
    """Policy inputs joined into one vector."""

    key: str
    inputs: tuple[str, ...]
    order: tuple[int, ...] | None = None  # for each place on the wire, its place in the joined inputs
    inverted: bool = False  # sent as 1 - value


@dataclass(frozen=True)
class Scaling:
    """From an action's values, grippers apart, to the units of the suite's action space."""

    limit: float = math.inf  # values are first clipped to this either way
    factor: float | tuple[float, ...] = 1.0
    to_rate: bool = False  # the result is a change per action, and the suite takes one per second


@dataclass(frozen=True, kw_only=True)
class Convention:
    images: tuple[ImageKey, ...]
    states: tuple[StateKey, ...]
    prompt_key: str = "prompt"
    actions_key: str = "actions"

    action_spaces: Mapping[str, Scaling]  # by the suite's name for each
    action_size: int
    gripper_columns: tuple[int, ...]  # on the wire
    gripper_closed_open: tuple[float, float]  # the wire's values for each
    gripper_is_binary: bool  # cut halfway between them
    action_order: tuple[int, ...] | None = None  # for each of the suite's columns, its place on the wire

    rate_hz: float
    run_steps: int

    @property
    def inputs(self) -> tuple[str, ...]:
        sensed = [name for state in self.states for name in state.inputs]
        return tuple(dict.fromkeys([*sensed, *(image.camera for image in self.images)]))

    @property
    def keys(self) -> tuple[str, ...]:
        """Those of a request."""
        return (*(each.key for each in self.images), *(each.key for each in self.states), self.prompt_key)
