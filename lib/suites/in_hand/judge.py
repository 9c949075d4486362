"""Measure how closely the object follows its target, and decide success."""

import math
from collections import deque
from collections.abc import Set

import numpy as np

from lib.core.world import Outcome, State
from lib.sim.rotations import length
from lib.suites.in_hand.poses import Pose, spun, turn_rad
from lib.suites.in_hand.robot import CONTROL_HZ, PALM, TIPS
from lib.suites.in_hand.tasks import AT_GOAL_RAD, MIN_AT_GOAL, NEAR_M, NEAR_RAD, InHandTask

DROP_Z_M = 0.0  # the object's centre has sunk below the palm's surface
MAX_LEANING_STEPS = 10  # a link other than a fingertip may brush the object, but not hold it
_SPEED_WINDOW_STEPS = round(CONTROL_HZ)


class PoseJudge:
    """Judges an episode from the object's pose, and the parts that touch it, after each control step."""

    def __init__(self, task: InHandTask, start: Pose, first_target: Pose) -> None:
        self._task, self._first_target = task, first_target
        self._held, self.steps = _copied(start), 0
        self._leaning_steps = 0  # in a row, in which the object has touched more than fingertips
        self._totals = np.zeros(3)  # sums over time of: being at the goal, angle error, speed error
        self._turns_rad: deque[float] = deque(maxlen=_SPEED_WINDOW_STEPS)  # about +z, in each recent step
        self._measure_errors()

    @property
    def rules(self) -> str:
        """The completion rules that the operator is told."""
        task = self._task
        seconds = f"{task.horizon_steps / CONTROL_HZ:g} s"
        drop = (
            "Only the fingertips (the parts named *_tip) may hold it. It is dropped, which ends the episode, "
            "once it touches the palm, its centre sinks below z = 0, or it has touched other parts for "
            f"{MAX_LEANING_STEPS} control steps in a row."
        )
        if task.spin_rad_s:
            return (
                f"The object is at the goal when its orientation, tilt included, is within {AT_GOAL_RAD} "
                f"rad of the target's; its position is free. Success is to last all {seconds} and be at the "
                f"goal for {MIN_AT_GOAL:.0%} of the steps or more. {drop}"
            )
        turned = f", and its orientation within {math.degrees(NEAR_RAD):g} degrees" * task.judges_orientation
        return (
            f"When the episode ends (at {seconds}, at your last decision, or when you finish), the object's "
            f"centre must be within {1000 * NEAR_M:g} mm of the target{turned}. {drop}"
        )

    def update(self, held: Pose, parts: Set[str]) -> None:
        """Record the object's pose and the parts that touch it. Call it after each control step."""
        if PALM in parts:
            self._leaning_steps = MAX_LEANING_STEPS
        else:
            self._leaning_steps = self._leaning_steps + 1 if parts - TIPS else 0
        self._turns_rad.append(float(turn_rad(self._held.wxyz, held.wxyz)[2]))
        self._held, self.steps = _copied(held), self.steps + 1
        self._measure_errors()
        speed_error_rad_s = abs(self._speed_rad_s - self._task.spin_rad_s)
        self._totals += (self._error_rad < AT_GOAL_RAD, self._error_rad, speed_error_rad_s)

    def outcome(self) -> Outcome:
        task = self._task
        dropped = bool(self._held.position_m[2] < DROP_Z_M) or self._leaning_steps >= MAX_LEANING_STEPS
        if task.spin_rad_s:
            means = self._totals / max(1, self.steps)
            measures = dict(zip(("at_goal", "error_rad", "speed_mae_rad_s"), means.tolist(), strict=True))
            share = self._totals[0] / max(self.steps, task.horizon_steps)
            success = bool(self.steps >= task.horizon_steps and share >= MIN_AT_GOAL and not dropped)
            score = 100 * float(share)
        else:
            measures = {"position_error_mm": 1000 * self._error_m}
            if task.judges_orientation:
                measures["rotation_error_deg"] = math.degrees(self._error_rad)
            is_turned = self._error_rad < NEAR_RAD or not task.judges_orientation
            success = self._error_m < NEAR_M and is_turned and not dropped
            score = 100.0 * success
        return Outcome("drop" if dropped else None, success, score, measures)

    def trace(self) -> dict[str, float]:
        """Return the current errors. For a rotation task, `outcome` gives their means over time instead."""
        outcome = self.outcome()
        if not self._task.spin_rad_s:
            return {"score": outcome.score, "success": float(outcome.success), **outcome.measures}
        return {
            "score": outcome.score,
            "error_rad": self._error_rad,
            "speed_rad_s": self._speed_rad_s,
            "target_speed_rad_s": self._task.spin_rad_s,
        }

    def save(self) -> State:
        target = self._first_target
        return {
            "judge": np.array([self.steps, self._leaning_steps, *self._totals, *self._turns_rad]),
            "target": np.concatenate([target.position_m, target.wxyz]),
        }

    def restore(self, state: State, held: Pose) -> None:
        counts, self._totals, turns_rad = np.split(state["judge"].copy(), [2, 5])
        self._turns_rad = deque(turns_rad.tolist(), _SPEED_WINDOW_STEPS)
        self._first_target = Pose(*np.split(state["target"].copy(), [3]))
        self._held, self.steps, self._leaning_steps = _copied(held), int(counts[0]), int(counts[1])
        self._measure_errors()

    def _measure_errors(self) -> None:
        self.target = spun(self._first_target, self._task.spin_rad_s * self.steps / CONTROL_HZ)
        self._error_rad = length(turn_rad(self._held.wxyz, self.target.wxyz))
        self._error_m = length(self.target.position_m - self._held.position_m)

    @property
    def _speed_rad_s(self) -> float:
        """The object's mean speed about +z over the last second, or since the start if that is shorter."""
        return sum(self._turns_rad) * CONTROL_HZ / max(1, len(self._turns_rad))


def _copied(pose: Pose) -> Pose:
    return Pose(pose.position_m.copy(), pose.wxyz.copy())
