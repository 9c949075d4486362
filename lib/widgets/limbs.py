"""What the widgets know of a robot, all from the names of its arguments and of its observation's fields.

`position`, `orientation` and `gripper` belong to an end effector, which a prefix such as `left_` names. A
humanoid's are `left_hand` and `left_grip`, and its steps `move` and `grip` call both just `left`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.fields import Field, Vector
from lib.core.interface import Interface

SIDES = ("left", "right")

type Observation = Mapping[str, Any]


def numbers(value: object, size: int) -> np.ndarray | None:
    """Return a list of `size` numbers as an array, or None for any other value."""
    return np.array(value, float) if isinstance(value, list | tuple) and np.shape(value) == (size,) else None


def commanded(name: str, observation: Observation) -> Any:
    """Return the value that was last commanded for an argument, or None if the observation omits it."""
    side, _, rest = name.partition("_")
    own_name = f"{side}_commanded_{rest}" if side in SIDES else f"commanded_{name}"
    return observation.get("commanded", {}).get(name, observation.get(own_name))


def in_force(tool: Interface, field: Field, observation: Observation) -> Any:
    """Return the value that an argument has now: as commanded, or else as measured. None if it has none."""
    name = field.name
    if tool.name == "edit" or "null is" in f"{tool.meaning} {field.meaning}".lower():
        return None  # null stands for the proposal's value or a fixed one
    if tool.name == "move":  # this step arrives where it is told, so it starts from what is measured
        hand_m = hand_position_m(name, observation)
        return observation.get(name) if hand_m is None else hand_m.round(3).tolist()
    if (tool.name, name) == ("walk", "to"):
        return body_pose(observation)[0][:2].tolist()
    if name == "targets" and isinstance(field, Vector) and isinstance(observation.get("joints"), Mapping):
        return [observation["joints"][axis][-1] for axis in field.axes]
    if (tool.name, name) == ("feet", "heading"):
        return 0
    value = commanded(f"{name}_grip" if tool.name == "grip" and name in SIDES else name, observation)
    return observation.get(name) if value is None else value


def body_pose(observation: Observation) -> tuple[np.ndarray, Rotation]:
    """Return the pose, in the cameras' frame, of the frame in which a humanoid's hands are measured."""
    origin_m = numbers(observation.get("position"), 3)
    if origin_m is None or "heading" not in observation:
        return np.zeros(3), Rotation.identity()
    return origin_m, Rotation.from_rotvec([0, 0, observation["heading"]])


def floor_z_m(observation: Observation) -> float:
    """Return the floor's height in the cameras' frame."""
    return -float(observation.get("pelvis_height", 0))


def is_position(name: str) -> bool:
    """Return whether an argument of this name, if it has three numbers, is an end effector's position."""
    return name in SIDES or name.endswith(("position", "_hand"))


def in_cameras_frame(name: str, point_m: np.ndarray, observation: Observation) -> np.ndarray:
    """Convert the value of a position argument to the frame in which the cameras are calibrated."""
    origin_m, rotation = body_pose(observation)
    return origin_m + rotation.apply(point_m) if name.endswith("_hand") else point_m


def hand_position_m(name: str, observation: Observation) -> np.ndarray | None:
    """Return where the end effector of a position argument is in the cameras' frame, if that is observed."""
    name = f"{name}_hand" if name in SIDES else name
    point_m = numbers(observation.get(name), 3) if is_position(name) else None
    return None if point_m is None else in_cameras_frame(name, point_m, observation)


def side_prefix(name: str) -> str:
    """Return the prefix that a position argument shares with its end effector's other arguments."""
    return f"{name}_" if name in SIDES else name.removesuffix("position").removesuffix("hand")


@dataclass(frozen=True)
class Hand:
    """An end effector, by the names of its arguments. A name is "" if there is no such argument."""

    position: str
    orientation: str
    grip: str

    @property
    def label(self) -> str:
        return side_prefix(self.position).replace("_", " ") + "hand"


def find_hands(move: Interface, grip: Interface, observation: Observation) -> list[Hand]:
    """Return the end effectors that these commands move and close, if the operator is told where they are."""
    moved, gripped = ({each.name for each in command.fields} for command in (move, grip))
    hands = []
    for field in move.fields:
        if isinstance(field, Vector) and hand_position_m(field.name, observation) is not None:
            prefix = side_prefix(field.name)
            orientation = {f"{prefix}orientation"} & moved & observation.keys()
            fingers = {f"{prefix}gripper", f"{prefix}grip", *{field.name} & {*SIDES}} & gripped
            hands.append(Hand(field.name, "".join(orientation), "".join(fingers)))
    return hands
