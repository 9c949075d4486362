"""Plan an end effector's way to a target, and turn it into the calls that the run allows.

Under `moves="sequence"` that is one call. Otherwise it is a call for each stride, as a model must make.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.errors import Refusal
from lib.episode.setup import Setup
from lib.episode.tools import longest_steps
from lib.widgets.limbs import Hand, Observation, body_pose, commanded, hand_position_m

STRAIGHT, FROM_ABOVE, FROM_BEHIND = APPROACHES = ("straight", "from above", "from behind")

_SPEED_M_S, _TURN_RAD_S = 0.25, 1.0
_SETTLE_S, _GRIP_S, _RELEASED_S = 0.2, 0.6, 0.4
_ARRIVED_M, _BLOCKED_M = 0.004, 0.04
_STRIDE_SHARES = 0.8 ** np.arange(12)  # of the longest stride, tried in turn until one is allowed

type Arguments = dict[str, Any]


@dataclass(frozen=True)
class Leg:
    """One part of a trip: a straight move to a pose, or else a change of the gripper's opening."""

    position_m: np.ndarray | None = None
    wxyz: list[float] | None = None
    opening: float | None = None


def plan_legs(
    start_m: np.ndarray,
    target: Leg,
    approach: str,
    clearance_m: float,
    ahead: Sequence[float] | np.ndarray = (1, 0, 0),
) -> list[Leg]:
    """Return the legs that reach a target, change the opening there, and then lift or withdraw.

    Args:
        start_m: Where the end effector is.
        target: Its pose and its opening at the target. What is None stays as it is.
        approach: One of APPROACHES. A straight trip ends at the target.
        clearance_m: How far from the target the approach begins, and how far the hand then leaves it.
        ahead: The direction that the robot faces, for an approach from behind.
    """
    grips = [] if target.opening is None else [Leg(opening=target.opening)]
    if target.position_m is None:
        return [Leg(start_m, target.wxyz), *grips] if target.wxyz else grips
    at_m, up_m = target.position_m, np.array([0, 0, clearance_m])
    if approach == STRAIGHT:
        return [Leg(at_m, target.wxyz), *grips]
    near_m = at_m + up_m if approach == FROM_ABOVE else at_m - clearance_m * np.asarray(ahead)
    way_m = [near_m, at_m]
    if approach == FROM_ABOVE:  # it travels level, at the greater of the two heights
        level_m = max(start_m[2], near_m[2])
        way_m = [np.append(start_m[:2], level_m)] * bool(level_m > start_m[2] + _ARRIVED_M)
        way_m += [np.append(at_m[:2], level_m), at_m]
    away = [Leg(near_m if target.opening else at_m + up_m)] if grips else []
    return [*(Leg(each, target.wxyz) for each in way_m), *grips, *away]


def as_steps(hand: Hand, legs: Sequence[Leg]) -> list[Arguments]:
    """Return a trip as the `move`, `grip` and `wait` steps of a sequence."""
    steps: list[Arguments] = []
    for leg in legs:
        if leg.position_m is None:
            steps.append({"do": "grip", hand.grip: leg.opening})
        else:
            turn = {hand.orientation: leg.wxyz} if leg.wxyz else {}
            steps.append({"do": "move", hand.position: leg.position_m.round(4).tolist(), **turn})
    return steps + [{"do": "wait", "seconds": _RELEASED_S}] * any(leg.opening for leg in legs)


@dataclass(frozen=True)
class Strides:
    """Makes a trip of single commands, each as long as the suite allows from where the last one ended."""

    setup: Setup
    hand: Hand
    observe: Callable[[], Observation]  # gives the latest observation
    refusal: Callable[[Arguments], str]  # why a command would be refused now, or ""

    def commands(self, legs: Sequence[Leg]) -> Iterator[Arguments]:
        """Yield each command once the last has run. Raise Refusal if the trip cannot go on."""
        for leg in legs:
            if leg.position_m is None:
                yield from self._hold(_GRIP_S, {self.hand.grip: leg.opening})
                continue
            yield from self._move(leg, self._error_m(leg), _SETTLE_S / 2)
            yield from self._settle(leg)
            if (short_m := self._distance_m(leg)) > _BLOCKED_M:
                raise Refusal(f"the hand came to rest {short_m:.3f} m from where it was sent")
        if any(leg.opening for leg in legs):
            yield from self._hold(_RELEASED_S, {})

    def _settle(self, leg: Leg) -> Iterator[Arguments]:
        """Let the arm catch up. A humanoid's body shifts as it reaches, so that is made up for."""
        if not commanded(self.hand.position, self.observe()):
            for _ in range(2):
                yield from self._hold(_SETTLE_S * (self._distance_m(leg) > _ARRIVED_M), {})
            return
        yield from self._hold(_SETTLE_S, {})
        if self._distance_m(leg) > _ARRIVED_M:
            with suppress(Refusal):  # it is as near as its reach allows
                yield from self._move(leg, self._error_m(leg), 2 * _SETTLE_S)

    def _move(self, leg: Leg, error_m: np.ndarray, least_s: float) -> Iterator[Arguments]:
        hand, observation, hz = self.hand, self.observe(), self.setup.suite.control_hz
        start_m = np.array(commanded(hand.position, observation) or observation[hand.position], float)
        shift_m = body_pose(observation)[1].inv().apply(error_m)
        start, turn_rad = Rotation.identity(), np.zeros(3)
        if leg.wxyz:
            start = Rotation.from_quat(observation[hand.orientation], scalar_first=True)
            turn_rad = (Rotation.from_quat(leg.wxyz, scalar_first=True) * start.inv()).as_rotvec()
        length_s = max(np.linalg.norm(shift_m) / _SPEED_M_S, np.linalg.norm(turn_rad) / _TURN_RAD_S)
        all_steps, most_steps = max(float(length_s), least_s) * hz, longest_steps(self.setup.interface)

        def stride(done: float, share: float) -> Arguments:
            turned = (Rotation.from_rotvec(share * turn_rad) * start).as_quat(scalar_first=True)
            return {
                hand.position: (start_m + share * shift_m).round(4).tolist(),
                **({hand.orientation: turned.round(4).tolist()} if leg.wxyz else {}),
                "steps": min(math.ceil((share - done) * all_steps), most_steps),
            }

        done, may_wait = 0.0, False
        while done < 1:
            shares = np.minimum(1, done + _STRIDE_SHARES * most_steps / all_steps).tolist()
            if share := next((each for each in shares if not self.refusal(stride(done, each))), None):
                yield stride(done, share)
                done, may_wait = share, True
            elif may_wait:  # the arm may only be lagging
                yield from self._hold(_SETTLE_S, {})
                may_wait = False
            else:
                raise Refusal(self.refusal(stride(done, shares[-1])))

    def _hold(self, seconds: float, command: Arguments) -> Iterator[Arguments]:
        steps, most = math.ceil(seconds * self.setup.suite.control_hz), longest_steps(self.setup.interface)
        return (command | {"steps": min(most, left)} for left in range(steps, 0, -most))

    def _error_m(self, leg: Leg) -> np.ndarray:
        measured_m = hand_position_m(self.hand.position, self.observe())
        assert leg.position_m is not None
        assert measured_m is not None
        return leg.position_m - measured_m

    def _distance_m(self, leg: Leg) -> float:
        return float(np.linalg.norm(self._error_m(leg)))
