"""A kitchen's objects, handles and places, as the policy input "objects". Direct does not get them.

Every handle and place is reported, whether or not the task uses it, and only with what a camera could tell.
A detector is trained to report the same from pictures.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from lib.policies.objects import ROUND
from lib.sim.ik import Pose
from lib.sim.tabletop.perception import POSITION_NOISE_M, ROTATION_NOISE_RAD, symmetry
from lib.suites.kitchen.parts import Floor
from lib.suites.kitchen.robot import frame_of
from lib.suites.kitchen.state import KitchenState

# The room is reported as one more object, at a point that the base's cameras always see.
ROOM = ("room", "room")

_ROOM_AT_M = np.array([1.2, 0.0, 1.0])
_HANDLE_HALF_M = (0.01, 0.01, 0.01)
_SCANNED_M = 1.5


class _Report(NamedTuple):
    """The true values that are reported for one object, handle or place."""

    pose: Pose
    half_size_m: tuple[float, float, float]
    symmetry: int = 1
    opening: float = 0.0  # of a door, a drawer or a switch
    is_covered: bool = False  # of a place: it is reached from the front


def sensed_labels(scene: KitchenState) -> dict[tuple[str, str], str]:
    """Return the label of each reported thing by (kind, name), sorted by label to hide its role."""
    inventory = scene.case.inventory
    labels = {("item", item.name): item.prop.name for item in scene.items.movable} | {ROOM: "room"}
    labels |= {("mechanism", name): mechanism.label for name, mechanism in inventory.handles.items()}
    labels |= {("place", name): place.label for name, place in inventory.places.items()}
    return dict(sorted(labels.items(), key=lambda entry: entry[1]))


def perceive(scene: KitchenState, base: np.ndarray, noise: np.random.Generator) -> dict[str, Any]:
    """Return the labels, noisy poses, sizes and state of everything, in the frame of the robot's base.

    "directions" holds the way in which a robot faces each thing's counter. For the room, it holds the ways to
    the main counter and to the dining counter. The columns of "state" are the opening, whether a place is
    covered, and how far behind its counter's edge the thing is in m. For the room, that is the robot's
    distance from the main counter, and one more column has its distance from the dining counter.
    """
    frame, floor, labels = frame_of(base), scene.floor, sensed_labels(scene)
    reports = [_report(scene, kind, name, frame) for kind, name in labels]
    points_m = np.array([report.pose.position_m for report in reports])
    rotations = Rotation.from_matrix([frame.rotation.T @ report.pose.rotation for report in reports])
    turns = Rotation.from_rotvec(noise.normal(0, ROTATION_NOISE_RAD, points_m.shape))

    behind_m = np.column_stack([points_m[:, 0], floor.dining_side * (points_m[:, 1] - floor.dining_y_m)])
    ways = np.array([1, 1j * floor.dining_side]) * np.exp(-1j * base[2])  # to the two counters
    directions, gaps_m = np.zeros((len(reports), 2), complex), np.zeros((len(reports), 2))
    directions[:, 0], gaps_m[:, 0] = ways[behind_m.argmax(axis=1)], behind_m.max(axis=1)
    room = list(labels).index(ROOM)
    directions[room] = ways
    gaps_m[room] = np.minimum([floor.x_m[1] - base[0], abs(floor.dining_y_m - base[1])], _SCANNED_M)
    return {
        "labels": list(labels.values()),
        "position_m": noise.normal((points_m - frame.position_m) @ frame.rotation, POSITION_NOISE_M),
        "orientation_wxyz": (turns * rotations).as_quat(scalar_first=True),
        "half_size_m": np.array([report.half_size_m for report in reports]),
        "symmetry": np.array([report.symmetry for report in reports]),
        "directions": directions.view(float),
        "state": np.column_stack([[(report.opening, report.is_covered) for report in reports], gaps_m]),
    }


def _report(scene: KitchenState, kind: str, name: str, frame: Pose) -> _Report:
    if kind == "item":
        item = scene.items[name]
        return _Report(Pose(item.position_m, item.rotation), item.prop.half_size_m, symmetry(item))
    if kind == "mechanism":
        return _Report(
            scene.site(name), _HANDLE_HALF_M, 1, scene.opening(name) if name in scene.mechanisms else 0
        )
    if kind == "place":
        place = scene.case.inventory.places[name]
        turns = ROUND if place.is_round else 2
        return _Report(scene.site(name), (*place.half_size_m, place.rim_m), turns, 0, not place.from_above)
    return _Report(
        Pose(frame.position_m + frame.rotation @ _ROOM_AT_M, frame.rotation), _HANDLE_HALF_M, ROUND
    )


def sense_counters(floor: Floor, base: np.ndarray) -> np.ndarray:
    """Return the distances in m to the counter ahead and to the other, and the base's skew in rad."""
    gaps_m = [floor.x_m[1] - base[0], abs(floor.dining_y_m - base[1])]
    ahead_m, other_m = gaps_m[::-1] if abs(base[2]) > math.pi / 4 else gaps_m
    return np.array([*np.minimum([ahead_m, other_m], _SCANNED_M), math.remainder(base[2], math.pi / 2)])
