"""Step the G1 onto targets for its two ankles, by steering the legs' pace with the feet's measured places."""

import math
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lib.core.errors import Refusal
from lib.sim.g1 import walking
from lib.sim.g1.joints import CONTROL_HZ, SIDES
from lib.sim.g1.legs import Legs
from lib.sim.g1.pace import Pace
from lib.sim.g1.robot import Body
from lib.sim.rotations import from_yaw, length

FURTHEST_M = 2.0  # of a target from the robot
WITHIN_M, WITHIN_RAD = 0.03, 0.06  # feet that stand further off get another try
# The stances that the legs really take: how far the left ankle is ahead of the right, and to its left.
LOWEST_SPREAD_M, HIGHEST_SPREAD_M = (-0.15, 0.18), (0.15, 0.32)

_TRIES = 4
_SPREADING_M = 0.15  # further from the targets than this, it walks in its usual stance, which is steadier
_NEAR_M, _NEAR_RAD = 0.012, 0.03  # where a try stops stepping
_PROGRESS_M, _M_PER_RAD, _PATIENCE_STEPS = 0.01, 0.2, 2 * CONTROL_HZ  # a try that gets no nearer ends too
_SETTLE_STEPS = 5
_USUAL_SPREAD_M = Pace().stagger_m, Pace().width_m
_ASKED_RANGE_M = (-0.15, 0.16), (0.15, 0.32)  # of the legs, which can fall in a longer or a wider stance
# The network keeps nearer to its usual stance than it is asked to, so the hips add to the stagger and the
# width, and the ankles keep the soles flat. These are rad for each metre, on the left leg's six joints.
_STAGGER_RAD_M, _WIDTH_RAD_M = 0.26 * np.array([-1, 0, 0, 0, 1, 0]), 0.95 * np.array([0, 1, 0, 0, 0, -1])


class Footprints(NamedTuple):
    """Where both ankles stand in the world, as a row of x and y for each, and the way that the feet point."""

    ankles_m: np.ndarray
    heading_rad: float

    @classmethod
    def measured(cls, body: Body) -> "Footprints":
        ankles_m = [body.data.body(f"{side}_ankle_roll_link").xpos[:2] for side in SIDES]
        return cls(np.array(ankles_m), body.yaw_rad)

    @classmethod
    def around(
        cls, middle_m: np.ndarray, heading_rad: float, spread_m: ArrayLike = _USUAL_SPREAD_M
    ) -> "Footprints":
        """Return the footprints either side of a point, by default as far apart as the robot walks."""
        half_m = from_yaw(heading_rad)[:2, :2] @ spread_m / 2
        return cls(np.array([middle_m + half_m, middle_m - half_m]), heading_rad)

    @property
    def middle_m(self) -> np.ndarray:
        return np.asarray(self.ankles_m.mean(axis=0))

    @property
    def spread_m(self) -> np.ndarray:
        """How far the left ankle is ahead of the right, and how far to its left."""
        return np.asarray((self.ankles_m[0] - self.ankles_m[1]) @ from_yaw(self.heading_rad)[:2, :2])

    def miss_m(self, other: "Footprints") -> float:
        """Return the larger of the two ankles' distances from the other footprints."""
        return max(map(length, self.ankles_m - other.ankles_m))

    def changed(self, ankles_m: list[np.ndarray | None], heading_rad: float | None) -> "Footprints":
        """Return these footprints with new ankles and heading, or raise Refusal if they cannot be stood on.

        What is None stays, except that a heading alone turns the whole stance about its middle.
        """
        heading_rad = self.heading_rad if heading_rad is None else heading_rad
        if all(each is None for each in ankles_m):
            return self.around(
                self.middle_m, heading_rad, self.spread_m.clip(LOWEST_SPREAD_M, HIGHEST_SPREAD_M)
            )
        rows_m = [old if new is None else new for old, new in zip(self.ankles_m, ankles_m, strict=True)]
        wanted = Footprints(np.array(rows_m), heading_rad)
        if max(math.hypot(*each) for each in wanted.ankles_m - self.ankles_m) > FURTHEST_M:
            raise Refusal(f"an ankle's target is too far away; the limit is {FURTHEST_M:g} m")
        for way, apart_m, low_m, high_m in zip(
            ("ahead of", "to the left of"),
            wanted.spread_m.round(3),
            LOWEST_SPREAD_M,
            HIGHEST_SPREAD_M,
            strict=True,
        ):
            if not low_m <= apart_m <= high_m:
                raise Refusal(
                    f"the left ankle would stand {apart_m:g} m {way} the right, as the feet then point; "
                    f"the limit is from {low_m:g} to {high_m:g} m"
                )
        return wanted


@dataclass
class _Progress:
    stagger_m: float = _USUAL_SPREAD_M[0]  # these two are asked of the legs, and outlast the targets
    width_m: float = _USUAL_SPREAD_M[1]
    tries_left: float = 0
    settle_steps: float = 0  # above 0 from the end of a try until the robot has stood that long
    nearest_m: float = 0.0  # the least gap in this try
    patience_steps: float = 0


class Footing:
    """Holds the ankles' targets and the stance's shape.

    The gait cannot put a foot on a given spot, since each step must also catch the body. So the robot walks
    until its feet straddle the targets' middle, stands, and tries again if a foot is too far off.
    """

    def __init__(self, body: Body, legs: Legs) -> None:
        self._body, self._legs, self._now = body, legs, _Progress()
        self._target = Footprints(np.zeros((2, 2)), 0.0)

    @property
    def target(self) -> Footprints | None:
        """Where the robot is stepping to, or None once it has arrived or given up."""
        return self._target if self._now.tries_left else None

    @property
    def intended(self) -> Footprints:
        """Where the feet will stand if no new command comes."""
        return self.target or Footprints.measured(self._body)

    def step_to(self, target: Footprints) -> None:
        self._target, self._now.tries_left = target, 0
        if not self._has_arrived():
            self._begin_try(_TRIES, target.spread_m)

    def cancel(self, walks_on: bool) -> None:
        """Drop the targets. A robot that `walks_on` also goes back to its usual stance."""
        pace = self._legs.pace
        self._now = _Progress() if walks_on else _Progress(pace.stagger_m, pace.width_m)

    def steer(self, pace: Pace) -> Pace:
        """Return a pace with this stance, and the velocities towards any targets. Call it in every step."""
        now = self._now
        pace = pace._replace(stagger_m=now.stagger_m, width_m=now.width_m)
        if not now.tries_left:
            return pace
        target, feet = self._target, Footprints.measured(self._body)
        if now.settle_steps:
            now.settle_steps -= not self._legs.is_stepping
            if not now.settle_steps:
                spread_m = feet._replace(heading_rad=target.heading_rad).spread_m  # the pelvis may be twisted
                asked_m = np.add((now.stagger_m, now.width_m), 0.6 * (target.spread_m - spread_m))
                self._begin_try(0 if self._has_arrived() else now.tries_left - 1, asked_m)
            return pace
        gap_m, turn_rad = target.middle_m - feet.middle_m, self._turn_rad()
        if (left_m := length(gap_m) + _M_PER_RAD * abs(turn_rad)) < now.nearest_m - _PROGRESS_M:
            now.nearest_m, now.patience_steps = left_m, _PATIENCE_STEPS
        now.patience_steps -= 1
        is_near = length(gap_m) < _NEAR_M and abs(turn_rad) < _NEAR_RAD
        if (is_near and self._legs.is_stepping) or not now.patience_steps:
            now.settle_steps = _SETTLE_STEPS
        if left_m > _SPREADING_M:
            pace = pace._replace(stagger_m=_USUAL_SPREAD_M[0], width_m=_USUAL_SPREAD_M[1])
        velocities = walking.gently(walking.shuffle_by(self._body, gap_m, target.heading_rad))
        return Pace(*velocities.values(), *pace[len(velocities) :])

    def offsets_rad(self) -> np.ndarray:
        """Return what to add to the legs' 12 targets. It is zero in the usual stance."""
        stagger_m, width_m = np.subtract(
            (self._legs.pace.stagger_m, self._legs.pace.width_m), _USUAL_SPREAD_M
        )
        left_rad = stagger_m * _STAGGER_RAD_M + width_m * _WIDTH_RAD_M
        return np.concatenate([left_rad, -left_rad])

    def save(self) -> np.ndarray:
        return np.array([*self._target.ankles_m.flat, self._target.heading_rad, *astuple(self._now)])

    def restore(self, state: np.ndarray) -> None:
        self._target = Footprints(state[:4].reshape(2, 2).copy(), float(state[4]))
        self._now = _Progress(*state[5:].tolist())

    def _begin_try(self, tries_left: float, spread_m: np.ndarray) -> None:
        if tries_left:
            stagger_m, width_m = spread_m.clip(*_ASKED_RANGE_M).tolist()
            self._now = _Progress(stagger_m, width_m, nearest_m=100 * FURTHEST_M)
        self._now = replace(self._now, tries_left=tries_left)

    def _has_arrived(self) -> bool:
        is_there = self._target.miss_m(Footprints.measured(self._body)) < WITHIN_M
        return is_there and abs(self._turn_rad()) < WITHIN_RAD and not self._legs.is_stepping

    def _turn_rad(self) -> float:
        return math.remainder(self._target.heading_rad - self._body.held_yaw_rad, math.tau)
