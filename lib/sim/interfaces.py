"""The paper's limits on a command to an arm, with the tools that declare them and their checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.core.errors import Refusal
from lib.core.fields import Integer, Number, Quaternion, Vector
from lib.core.interface import Interface
from lib.sim.rotations import at_most, length

MAX_MOVE_M = 0.05
MAX_TURN_RAD = 0.35
MAX_STEPS = 5
MAX_ACCEPT_STEPS = 15
DECIMALS = 3  # of every number that an operator is shown

# An operator sees the measured pose rounded, so a target may exceed a limit by this much.
_ROUNDING_M = 0.001
_ROUNDING_RAD = 0.004

_XYZ = ("x", "y", "z")
_STEPS = Integer("steps", "Control steps that the motion takes", 1, MAX_STEPS)

END_EFFECTOR = Interface(
    "end_effector",
    "Move the end effector to an absolute pose. A null target keeps its last commanded value.",
    (
        Vector(
            "position", f"Target in m, at most {MAX_MOVE_M} from the measured position", _XYZ, nullable=True
        ),
        Quaternion(
            "orientation", f"Target wxyz, at most {MAX_TURN_RAD} rad from the measured one", nullable=True
        ),
        Number("gripper", "0 closed, 1 open", 0, 1, nullable=True),
        _STEPS,
    ),
)

EDIT = Interface(
    "edit",
    "Run the proposal's first steps with a correction, reached in full at the last. Null changes nothing.",
    (
        Vector("shift", f"Added to the position, in m; at most {MAX_MOVE_M} long", _XYZ, nullable=True),
        Vector(
            "turn",
            f"Rotation vector about the base's axes; at most {MAX_TURN_RAD} rad",
            _XYZ,
            0.1,
            nullable=True,
        ),
        Number("gripper", "Replaces the proposal's: 0 closed, 1 open", 0, 1, nullable=True),
        _STEPS,
    ),
)


def rounded(values: np.ndarray) -> list[float]:
    """Round numbers to the digits that an operator is shown. Adding zero removes the sign of -0.0."""
    return [round(value, DECIMALS) + 0.0 for value in values.tolist()]


def to_digits(values: ArrayLike, digits: int) -> Any:
    """Round an array of any shape to nested lists. An exact half may round differently than in `rounded`."""
    return (np.asarray(values, float).round(digits) + 0.0).tolist()


def check_move(what: str, move_m: np.ndarray) -> None:
    """Raise Refusal if a displacement is over the limit. `what` names it in the message."""
    if (distance_m := length(move_m)) > MAX_MOVE_M + _ROUNDING_M:
        raise Refusal(f"{what} is {distance_m:.3g} m; the limit is {MAX_MOVE_M} m")


def check_turn(what: str, turn_rad: np.ndarray) -> None:
    """Raise Refusal if a rotation vector is over the limit. `what` names it in the message."""
    if (angle_rad := length(turn_rad)) > MAX_TURN_RAD + _ROUNDING_RAD:
        raise Refusal(f"{what} is {angle_rad:.3g} rad; the limit is {MAX_TURN_RAD} rad")


@dataclass(frozen=True)
class Workspace:
    """The box that commanded positions must stay in, given by its lowest and highest corners in metres."""

    low_m: tuple[float, float, float]
    high_m: tuple[float, float, float]

    def __str__(self) -> str:
        return ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in self._limits())

    def check(self, target_m: np.ndarray, current_m: np.ndarray) -> None:
        """Raise Refusal if a target is outside the box.

        A policy may have moved the arm out of the box, so a target that is no further out is allowed.
        """
        coordinates = zip(self._limits(), target_m.tolist(), current_m.tolist(), strict=True)
        for (axis, low, high), target, current in coordinates:
            if not min(low, current - _ROUNDING_M) <= target <= max(high, current + _ROUNDING_M):
                raise Refusal(
                    f"{axis} = {target:.3f} m is outside the workspace ({self}); the nearest point inside is "
                    f"{rounded(self.clamp(target_m, current_m))}"
                )

    def clamp(self, target_m: np.ndarray, current_m: np.ndarray) -> np.ndarray:
        """Return the nearest target that `check` allows."""
        return np.clip(target_m, np.minimum(self.low_m, current_m), np.maximum(self.high_m, current_m))

    @contextmanager
    def naming_nearest(
        self, target_m: np.ndarray, current_m: np.ndarray, max_move_m: float
    ) -> Iterator[None]:
        """Add to a Refusal raised inside this block the nearest position that may be commanded instead.

        That is the nearest point of the box, brought back to within `max_move_m` of `current_m`.
        """
        try:
            yield
        except Refusal as refusal:
            nearest_m = current_m + at_most(self.clamp(target_m, current_m) - current_m, max_move_m)
            raise Refusal(f"{refusal}; the nearest allowed position is {rounded(nearest_m)}") from None

    def _limits(self) -> "zip[tuple[str, float, float]]":
        return zip(_XYZ, self.low_m, self.high_m, strict=True)
