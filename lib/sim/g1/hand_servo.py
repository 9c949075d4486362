"""Take one of the G1's hands along a straight line in the world, although its body sways."""

import math
from typing import NamedTuple

import numpy as np

from lib.sim.g1.joints import CONTROL_HZ
from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import at_most, from_vector_rad, length, to_wxyz, turn_between

_TURN_RAD_S = 1.5
_INTEGRAL_PER_S = 2.0  # how fast the correction for a load grows with the miss
_MAX_CORRECTION_M = 0.05  # which also limits how hard a blocked hand presses
_LAG_S = 0.1  # by which a free hand trails a moving target
_ARRIVED_M, _PRESSED_M, _STUCK_M, _HELD_BACK_M = 0.005, 0.01, 0.04, 0.07


class Pose(NamedTuple):
    """A frame in the world: its origin, and the rotation from its axes to the world's."""

    origin_m: np.ndarray
    rotation: np.ndarray

    def to_world(self, local_m: np.ndarray) -> np.ndarray:
        return np.asarray(self.origin_m + self.rotation @ local_m)

    def to_local(self, world_m: np.ndarray) -> np.ndarray:
        return np.asarray((world_m - self.origin_m) @ self.rotation)


def command_frame(robot: WholeBody) -> Pose:
    """Return the world pose of the frame in which the controller's hand targets take effect.

    It would be the heading frame if the pelvis were level and the waist stiff, so it is found from the torso.
    """
    torso = robot.body.data.body("torso_link")
    rotation = torso.xmat.reshape(3, 3) @ robot.bend.rotation.T
    return Pose(torso.xpos - rotation @ robot.bend.waist_m, rotation)


class HandServo:
    """Steers a hand along a straight line to a pose in the world.

    A position or a rotation of None keeps the present one.
    """

    PERIOD_STEPS = 2  # between calls of `aim`
    SETTLE_STEPS = 20  # the most that a hand is given to arrive once its line has ended

    def __init__(
        self, robot: WholeBody, side: str, target_m: np.ndarray | None, rotation: np.ndarray | None
    ) -> None:
        self._robot, self.side, self.rotation = robot, side, rotation
        self._hand = robot.body.data.site(f"{side}_hand")
        self._start = Pose(self._hand.xpos.copy(), self._hand.xmat.reshape(3, 3).copy())
        self.target_m = self._start.origin_m if target_m is None else target_m
        self._turn_rad = np.zeros(3) if rotation is None else turn_between(self._start.rotation, rotation)
        self._correction_m = at_most(-self.sag_m(robot, side), _MAX_CORRECTION_M)
        self._due_m = self._start.origin_m  # where on the line the hand should be by now
        self._fastest_m_s = 0.0  # of the point on the line, so far

    @staticmethod
    def sag_m(robot: WholeBody, side: str) -> np.ndarray:
        """Return a hand's offset from where its joint targets put it, in the frame of commands."""
        hand_m = robot.body.data.site(f"{side}_hand").xpos
        return np.asarray(command_frame(robot).to_local(hand_m) - robot.hand_on_course_m(side))

    @property
    def miss_m(self) -> float:
        return length(self.target_m - self._hand.xpos)

    @property
    def has_arrived(self) -> bool:
        return self.miss_m < _ARRIVED_M

    @property
    def is_pressing(self) -> bool:
        """Whether something holds the hand off its place. Steering on would only push the robot away."""
        return length(self.sag_m(self._robot, self.side)) > _PRESSED_M

    @property
    def is_stuck(self) -> bool:
        """Whether the hand is too far from its target for later steps to make sense."""
        return self.miss_m > _STUCK_M

    @property
    def is_held_back(self) -> bool:
        """Whether the hand lags so far behind its moving target that it should stop at once."""
        return length(self._due_m - self._hand.xpos) > max(
            _HELD_BACK_M, _STUCK_M + _LAG_S * self._fastest_m_s
        )

    def steps_at(self, speed_m_s: float) -> int:
        """Return how many control steps the line takes at this mean speed."""
        seconds = max(
            length(self.target_m - self._start.origin_m) / speed_m_s, length(self._turn_rad) / _TURN_RAD_S
        )
        return max(self.PERIOD_STEPS, math.ceil(seconds * CONTROL_HZ))

    def aim(self, share: float) -> None:
        """Set the hand's target to the point that lies this fraction of the way along the line."""
        robot, frame = self._robot, command_frame(self._robot)
        miss_m = (self._due_m - self._hand.xpos) @ frame.rotation
        period_s = self.PERIOD_STEPS / CONTROL_HZ
        self._correction_m = at_most(
            self._correction_m + _INTEGRAL_PER_S * period_s * miss_m, _MAX_CORRECTION_M
        )
        share = share**2 * (3 - 2 * share)  # starts and ends gently
        due_m = self._start.origin_m + share * (self.target_m - self._start.origin_m)
        self._fastest_m_s = max(self._fastest_m_s, length(due_m - self._due_m) / period_s)
        self._due_m = due_m
        wxyz = None
        if self.rotation is not None:
            wxyz = to_wxyz(frame.rotation.T @ from_vector_rad(share * self._turn_rad) @ self._start.rotation)
        robot.reach_towards(self.side, frame.to_local(self._due_m) + self._correction_m, wxyz)
