"""The controller's inputs: numbers near 1 that describe the robot and each object."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from lib.policies import objects
from lib.policies.objects import Array

# For each action space, the input that a chunk's targets are offsets from. Each suite defines its "pose".
ORIGINS = {"joint_position": "joints", "position": "commanded_position", "pose": "commanded_pose"}

# Offsets saturate at several ranges, so that millimetres near a grasp count as much as decimetres far off.
_RANGES_M = (0.015, 0.06, 0.25)
_LAG_M = 0.01
_ARMS_REACH_M = 0.7


class Inputs(NamedTuple):
    """A batch of scenes, each padded to the same number of objects."""

    robot: Array  # (batch, features)
    hand_m: Array  # (batch, hands, 3)
    hand_rotation: Array  # (batch, hands, 3, 3)
    position_m: Array  # (batch, objects, 3)
    traits: Array  # (batch, objects, traits)
    present: Array  # (batch, objects), false for padding
    kinds: Array  # (batch, objects): equal numbers for equal labels
    labels: Array  # (batch, objects, terms)
    mentions: Array  # (batch, objects, 3): where the instruction names each
    instruction: Array  # (batch, terms)


def robot_inputs(action_space: str) -> tuple[str, ...]:
    """The names of the policy inputs from which the robot's features are computed."""
    return (ORIGINS[action_space], "gripper", "commanded_gripper", "end_effector")


def hands(observation: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return each hand's position in m, and its rotation matrix."""
    poses = np.reshape(observation["end_effector"], (-1, 7))
    rotation = Rotation.from_quat(poses[:, 3:], scalar_first=True).as_matrix()
    return poses[:, :3].astype(np.float32), rotation.astype(np.float32)


def robot_features(observation: Mapping[str, Any], action_space: str) -> np.ndarray:
    """The robot's state as one vector."""
    position_m, rotation = hands(observation)
    origin = observation[ORIGINS[action_space]]
    parts = [origin, observation["gripper"], observation["commanded_gripper"], position_m, rotation]
    if action_space == "pose":  # a hand that lags behind its target is moving, or presses on something
        commanded_m = np.reshape(origin[: 6 * len(position_m)], (-1, 6))[:, :3]
        parts.append(np.tanh((commanded_m - position_m) / _LAG_M))
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def object_features(xp: ModuleType, inputs: Inputs) -> Array:
    """One row per object: its position and traits, by themselves and relative to each hand."""
    position_m, traits = inputs.position_m, inputs.traits
    offsets_m = [position_m - inputs.hand_m[:, hand, None] for hand in range(inputs.hand_m.shape[1])]
    columns = [position_m, *(saturated(xp, offset_m) for offset_m in offsets_m)]
    if not traits.shape[-1]:
        return xp.concatenate(columns, axis=-1)
    sizes_m = objects.SIZE_UNIT_M * xp.exp(traits[..., objects.LOG_SIZES])
    half_height_m = sizes_m[..., 3:]
    columns += [traits, xp.tanh(sizes_m / 0.06), _nearest(xp, inputs, sizes_m), _from_counter(xp, inputs)]
    axis = xp.concatenate([traits[..., :2], traits[..., objects.AXIS_Z, None]], axis=-1)
    for hand, offset_m in enumerate(offsets_m):
        rotation = inputs.hand_rotation[:, hand]
        yaw_rad = xp.arctan2(-rotation[:, 0, 1], rotation[:, 1, 1])
        columns += [objects.turned(xp, traits, -yaw_rad[:, None])[..., : objects.PAIRS], axis @ rotation]
        columns += [xp.tanh(offset_m @ rotation / range_m) for range_m in _RANGES_M[:2]]
        columns += [xp.tanh((offset_m[..., 2:] + way * half_height_m) / 0.04) for way in (1, -1)]
    return xp.concatenate(columns, axis=-1)


def saturated(xp: ModuleType, offset_m: Array) -> Array:
    """Return an offset and its horizontal length, each squashed at several ranges."""
    offset_m = xp.concatenate([offset_m, xp.hypot(offset_m[..., :1], offset_m[..., 1:2])], axis=-1)
    return xp.concatenate([xp.tanh(offset_m / range_m) for range_m in _RANGES_M], axis=-1)


def distances_m(xp: ModuleType, position_m: Array) -> Array:
    """Return the distance between each two objects, as (batch, objects, objects)."""
    return xp.linalg.norm(position_m[:, :, None] - position_m[:, None], axis=-1)


def mention_features(xp: ModuleType, inputs: Inputs) -> Array:
    """One row per object: how the instruction names it, whether first or last, and how many look alike."""
    mentions, present = inputs.mentions, inputs.present
    is_named, where = present & (mentions[..., 1] > 0), mentions[..., 2]
    is_first = is_named & (where == xp.where(is_named, where, 2).min(axis=1, keepdims=True))
    is_last = is_named & (where == xp.where(is_named, where, -1).max(axis=1, keepdims=True))
    alike = ((inputs.kinds[:, :, None] == inputs.kinds[:, None]) & present[:, None]).sum(axis=-1)
    more = xp.stack([is_first, is_last, (alike - 1) / 2], axis=-1)
    return xp.concatenate([mentions, more.astype(mentions.dtype)], axis=-1)


def _nearest(xp: ModuleType, inputs: Inputs, sizes_m: Array) -> Array:
    """Describe each object's nearest neighbour, which may be what it lies on or in, or what is in the way."""
    position_m = inputs.position_m
    is_other = inputs.present[:, None] & ~xp.eye(position_m.shape[1], dtype=bool)
    scenes = xp.arange(len(position_m))[:, None]
    nearest = xp.where(is_other, distances_m(xp, position_m), xp.inf).argmin(axis=-1)
    offset_m = position_m[scenes, nearest] - position_m
    described = xp.concatenate([saturated(xp, offset_m), xp.tanh(sizes_m[scenes, nearest] / 0.06)], axis=-1)
    return described * is_other.any(axis=-1, keepdims=True)


def _from_counter(xp: ModuleType, inputs: Inputs) -> Array:
    """Describe where each object is for a mobile base: towards the object's counter, and along it."""
    cos, sin = xp.moveaxis(inputs.traits[..., objects.FACING], -1, 0)
    x_m, y_m = inputs.position_m[..., 0], inputs.position_m[..., 1]
    ahead_m, aside_m = x_m * cos + y_m * sin - _ARMS_REACH_M, y_m * cos - x_m * sin
    return xp.tanh(
        xp.stack([aside_m / 0.08, aside_m / 0.4, ahead_m / 0.15, ahead_m / 0.6, sin / 0.2], axis=-1)
    )
