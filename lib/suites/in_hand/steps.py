"""The steps of a sequence in the hand: take the joints' targets to given angles, or add increments."""

import math
from dataclasses import replace

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Integer, Vector
from lib.core.interface import Command, Interface
from lib.core.sequence import COMMAND, Sequences
from lib.suites.in_hand.control import INCREMENTS, ROUNDING_RAD, Increments
from lib.suites.in_hand.robot import HAND

SINKING_M = 0.015  # a sequence stops when the object has sunk this far

POSE = Interface(
    "pose",
    "Take the joints' targets steadily to these angles, no faster than one unit a control step.",
    (
        Vector(
            "targets",
            "in rad, in the order of <if proprioception>`joints`<else>their ranges</if>",
            HAND.joints,
            0.1,
        ),
        Integer("steps", "control steps to take, or more if it needs them", 1, 100, nullable=True),
    ),
)
SEQUENCES = Sequences(
    (POSE, replace(INCREMENTS, name=COMMAND)),
    '<if proprioception>start = [each[2] for each in observation["joints"].values()]\n'
    "pose([start[0] - 0.1] + start[1:], 4); pose(start, 4); repeat(2, 5)</if>",
    advice=f"A sequence stops early if the object's centre sinks {SINKING_M} m below its first height.",
    repeats=True,
)


def check_pose(increments: Increments, pose: Command) -> None:
    """Raise Refusal if a `pose` step has a target beyond a joint's limit."""
    targets_rad = np.array(pose["targets"])
    nearest_rad = targets_rad.clip(increments.low_rad, increments.high_rad)
    if (beyond := np.flatnonzero(np.abs(targets_rad - nearest_rad) > ROUNDING_RAD)).size:
        nearest = ", ".join(f"{HAND.joints[each]} {nearest_rad[each]:g}" for each in beyond)
        raise Refusal(f"a target is outside its joint's range; the nearest allowed is {nearest}")


def pose_actions(increments: Increments, pose: Command, start_rad: np.ndarray) -> np.ndarray:
    """Return the increments, a row a control step, that take the targets from `start_rad` to a pose."""
    units = (pose["targets"] - start_rad) / increments.unit_rad
    steps = max(pose["steps"] or 1, math.ceil(np.abs(units).max() - 1e-9))
    return np.tile(units / steps, (steps, 1))
