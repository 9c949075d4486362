"""Facts about the hands and the object that the `household` expert reads from the hidden state."""

import numpy as np

from lib.experts.household.hands import hand_m
from lib.sim.rotations import UP, length, tilt_rad
from lib.suites.household.judge import UPRIGHT_RAD
from lib.suites.household.world import Truth

OTHER = {"left": "right", "right": "left"}
_IN_HAND_M = 0.085  # from a hand's grip point to the object's axis


def gap_m(truth: Truth, side: str) -> float:
    """The distance from a hand's grip point to the nearest point on the object's axis."""
    thing = truth.judge.thing
    x_m, y_m, z_m = thing.to_local(hand_m(truth.robot, side))
    return length(np.array([x_m, y_m, max(abs(z_m) - thing.prop.half_size_m[2], 0)]))


def holds(truth: Truth, side: str) -> bool:
    """Whether a hand is closed round the object."""
    is_closed = truth.robot.settings[f"{side}_grip"] == 0
    return is_closed and side in truth.judge.touches() and gap_m(truth, side) < _IN_HAND_M


def axis_m(truth: Truth, above_foot_m: float) -> np.ndarray:
    """The point on the object's axis at a height above its foot, in the world's frame."""
    thing = truth.judge.thing
    return thing.to_world(UP * (above_foot_m - thing.prop.half_size_m[2]))


def picking_side(truth: Truth) -> str:
    """Return the side of the hand that should pick the object up: the side where the object started."""
    thing = next(piece for piece in truth.pieces if piece.role == "object")
    return "left" if thing.centre_m[1] > 0 else "right"


def was_carried(truth: Truth) -> bool:
    """Whether the object has been carried, or handed over if the task asks for that."""
    return truth.judge.handed_over if truth.judge.goal == "hand_over" else truth.judge.carried


def is_placed(truth: Truth) -> bool:
    """Whether the object was carried and is now upright over the target. A hand may still hold it."""
    judge = truth.judge
    return was_carried(truth) and judge.is_over_target and tilt_rad(judge.thing.rotation[:, 2]) < UPRIGHT_RAD
