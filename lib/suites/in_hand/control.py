"""The `joint_increment` command: add an increment to each joint's target, for a few control steps."""

import math

import numpy as np

from lib.core.errors import Refusal
from lib.core.fields import Integer, Vector
from lib.core.interface import Interface
from lib.suites.in_hand.robot import HAND, joint_limits_rad
from lib.suites.in_hand.tasks import InHandTask

MAX_REPEAT = 5
ACTION_SPACE = "joint_increment"
INCREMENTS = Interface(
    ACTION_SPACE,
    "Add increment x the joint's unit to each joint's target, again at each of `steps` control steps.",
    (
        Vector("increments", "each from -1 to 1; null holds the targets", HAND.joints, 0.25, nullable=True),
        Integer("steps", "the repeat count", 1, MAX_REPEAT),
    ),
)

ROUNDING_RAD = 0.002  # packets round the targets and the limits, so a command may miss a limit by this much


class Increments:
    """Converts commanded values from -1 to 1 into changes of the joints' targets."""

    def __init__(self, task: InHandTask) -> None:
        self.low_rad, self.high_rad = joint_limits_rad()
        self.unit_rad = task.increment_rad + task.increment_of_range * (self.high_rad - self.low_rad)

    def allowed_range(self, targets_rad: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and highest value of each joint that keeps its target in range for `steps`."""
        low, high = (
            (limit - targets_rad) / (steps * self.unit_rad) for limit in (self.low_rad, self.high_rad)
        )
        return np.maximum(low, -1), np.minimum(high, 1)

    def check(self, values: np.ndarray, targets_rad: np.ndarray, steps: int) -> None:
        """Raise Refusal if a value is outside -1 to 1, or would take a target beyond a joint limit."""
        if (beyond := np.flatnonzero(np.abs(values) > 1)).size:
            joint = beyond[0]
            raise Refusal(
                f"each increment must be from -1 to 1; that of {HAND.joints[joint]} is {values[joint]:g}"
            )
        low, high = self.allowed_range(targets_rad, steps)
        slack = ROUNDING_RAD / (steps * self.unit_rad)
        if (beyond := np.flatnonzero((values < low - slack) | (values > high + slack))).size:
            allowed = ", ".join(f"{HAND.joints[each]} {low[each]:.3f} to {high[each]:.3f}" for each in beyond)
            raise Refusal(f"a target would leave its joint's range; with steps={steps}, give {allowed}")

    def applied(self, values: np.ndarray, targets_rad: np.ndarray) -> np.ndarray:
        """Return the joints' targets after one control step under these values."""
        return targets_rad + np.clip(values, *self.allowed_range(targets_rad, 1)) * self.unit_rad

    def describe(self) -> str:
        """Return each joint's range and increment size as text for the operator."""
        rows = zip(HAND.joints, self.low_rad, self.high_rad, self.unit_rad, strict=True)
        listed = "; ".join(f"{name} {low:g} to {high:g}, {unit:.4f}" for name, low, high, unit in rows)
        return f"Each joint's range and unit in rad: {listed}."


def repeat_to_last(steps_left: int, decisions_left: int) -> int:
    """Return how long each remaining command must last to fill the horizon, in steps, up to MAX_REPEAT."""
    return min(MAX_REPEAT, math.ceil(steps_left / decisions_left))
