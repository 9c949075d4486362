"""An `in_hand` task as a batched environment for reinforcement learning, with its reward."""

import numpy as np

from lib.suites.in_hand import grasping
from lib.suites.in_hand.control import Increments
from lib.suites.in_hand.kinematics import fingers_at, surface
from lib.suites.in_hand.policy import MAX_LAG_RAD, Situation, features
from lib.suites.in_hand.poses import Pose, first_target, long_axis, spun, turn_rad
from lib.suites.in_hand.robot import CONTROL_HZ, MID_RADIUS_M
from lib.suites.in_hand.scene import JOINTS, build, object_velocity, pose_of
from lib.suites.in_hand.tasks import AT_GOAL_RAD, InHandTask
from lib.training.environments import Feedback, Simulations
from lib.training.in_hand_gait import gait_targets_rad

_DISCOUNT = 0.97  # for each control step
_SPIN_STEPS, _SHIFT_STEPS = 240, 75  # of an episode
# An episode ends well before the object falls, since the fall itself teaches nothing.
_MAX_STRAY_M, _MAX_TILT = 0.03, 0.5
_CLEARANCE_M = 0.003  # that the middle links should keep from the object
_FAILURE_COST = 0.5


class InHandEnvironment:
    """Copies of a task on its training grasps. Each action is held for `repeat` control steps."""

    action_size = JOINTS.stop

    def __init__(self, task: InHandTask, copies: int, repeat: int, rng: np.random.Generator) -> None:
        model = build(task.solid, task.timestep_s)
        self.discount = _DISCOUNT**repeat
        self._task, self._repeat, self._rng = task, repeat, rng
        self._increments, self._sims = Increments(task), Simulations(model, copies, CONTROL_HZ)
        self._grasps = grasping.saved(task.solid)[1]
        self._usual_rad = self._grasps[:, JOINTS].mean(axis=0)
        self._targets_rad = np.zeros((copies, self.action_size))
        self._target = Pose(np.zeros((copies, 3)), np.zeros((copies, 4)))
        self._steps, self._steps_left = np.zeros((2, copies), int)
        self._restart(np.arange(copies))
        self._steps_left = rng.integers(1, self._steps_left)  # so that the copies do not all reset together

    def observe(self) -> np.ndarray:
        return features(self._task, self._situation(), self._repeat)

    def scripted(self) -> np.ndarray:
        """The scripted gait's actions, one row per copy."""
        change_rad = gait_targets_rad(self._task, self._situation(), self._repeat) - self._targets_rad
        return (change_rad / (self._repeat * self._increments.unit_rad)).clip(-1, 1)

    def step(self, actions: np.ndarray) -> Feedback:
        task, repeat, ticks = self._task, self._repeat, np.arange(self._repeat + 1)
        change_rad = (
            actions.clip(*self._increments.allowed_range(self._targets_rad, repeat))
            * self._increments.unit_rad
        )
        targets_rad = self._targets_rad[:, None] + ticks[1:, None] * change_rad[:, None]
        before = self._sims.qpos[:, None].copy()
        qpos, qvel = self._sims.run(targets_rad)
        self._targets_rad = targets_rad[:, -1].copy()

        # From here on, arrays have a row per copy and a column per step. Column 0 is the state before.
        held = pose_of(np.concatenate([before, qpos], axis=1))
        start = Pose(self._target.position_m[:, None], self._target.wxyz[:, None])
        target = spun(start, ticks * task.spin_rad_s / CONTROL_HZ)
        error_rad, error_m = turn_rad(held.wxyz, target.wxyz), target.position_m - held.position_m
        tilt = np.linalg.norm(long_axis(held.wxyz) - long_axis(target.wxyz), axis=-1)[:, 1:]
        if task.spin_rad_s:
            reward = _spin_reward(error_rad, error_m, tilt)
        else:
            reward = _shift_reward(error_rad * task.judges_orientation, error_m, tilt)
        strain_rad, speed_rad_s = targets_rad - qpos[..., JOINTS], qvel[..., JOINTS]
        reward -= (
            4 * np.square(strain_rad).mean(-1)
            + 0.3 * np.square(qpos[..., JOINTS] - self._usual_rad).mean(-1)
            + 0.02 * np.square(speed_rad_s).mean(-1)
            + self._crowding()[:, None]
        )

        # A target that has run far ahead waits, so that the error always says which way to turn.
        lag_rad = error_rad[:, -1, 2] * bool(task.spin_rad_s)
        waited_rad = lag_rad - lag_rad.clip(-MAX_LAG_RAD, MAX_LAG_RAD)
        self._target = spun(self._target, repeat * task.spin_rad_s / CONTROL_HZ - waited_rad)
        stray_m = np.linalg.norm(error_m[:, -1] * (1, bool(task.spin_rad_s), 1), axis=-1)
        failed = ~((stray_m < _MAX_STRAY_M) & (tilt[:, -1] < _MAX_TILT))
        self._steps += repeat
        self._steps_left -= repeat
        timed_out = self._steps_left <= 0
        self._restart(np.flatnonzero(failed | timed_out))
        angle_rad = np.linalg.norm(error_rad[:, 1:], axis=-1)
        measures = {
            "at_goal": (angle_rad < AT_GOAL_RAD).mean(),
            "error_rad": angle_rad.mean(),
            "error_mm": 1000 * np.linalg.norm(error_m[:, 1:], axis=-1).mean(),
            "spin_rad_s": task.spin_rad_s - np.diff(error_rad[..., 2]).mean() * CONTROL_HZ,
            "tilt": tilt.mean(),
        }
        return Feedback((1 - _DISCOUNT) * reward.sum(1) - _FAILURE_COST * failed, failed, timed_out, measures)

    def _situation(self) -> Situation:
        qpos = self._sims.qpos
        velocity = object_velocity(qpos, self._sims.qvel)
        return Situation(
            qpos[:, JOINTS], self._targets_rad, pose_of(qpos), velocity, self._target, self._steps
        )

    def _crowding(self) -> np.ndarray:
        """Return 0 for each copy whose middle links are clear of the object, rising to 1 as one touches."""
        qpos = self._sims.qpos
        points_m = np.array([[0.6, 0.4], [0.3, 0.7], [0, 1]]) @ fingers_at(qpos[:, JOINTS]).middle_links_m
        distances_m = surface(self._task.solid, pose_of(qpos), points_m.reshape(len(qpos), -1, 3))[0]
        return (1 - (distances_m.min(axis=1) - MID_RADIUS_M) / _CLEARANCE_M).clip(0, 1)

    def _restart(self, copies: np.ndarray) -> None:
        for copy in copies:
            row = self._rng.choice(self._grasps)
            self._sims.qpos[copy], self._targets_rad[copy] = np.split(row, [grasping.TARGETS.start])
            target = first_target(self._task, pose_of(row), self._rng)
            self._target.position_m[copy], self._target.wxyz[copy] = target.position_m, target.wxyz
        self._sims.qvel[copies] = self._steps[copies] = 0
        self._steps_left[copies] = _SPIN_STEPS if self._task.spin_rad_s else _SHIFT_STEPS


def _spin_reward(error_rad: np.ndarray, error_m: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """The reward for turning towards the target, being on it, and staying upright and centred."""
    lag_rad = error_rad[..., 2]
    gain_rad_s = (np.abs(lag_rad[:, :-1]) - np.abs(lag_rad[:, 1:])) * CONTROL_HZ
    angle_rad = np.linalg.norm(error_rad[:, 1:], axis=-1)
    near = _nearness(angle_rad, AT_GOAL_RAD) + 0.5 * _nearness(angle_rad, 3 * AT_GOAL_RAD)
    stray = np.square(error_m[:, 1:] / 0.02).sum(-1)
    return 0.7 + 0.2 * gain_rad_s.clip(-2, 2) + near - tilt - 0.5 * stray


def _shift_reward(error_rad: np.ndarray, error_m: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """The reward for nearing the target and for being there. 1 cm counts as much as 0.15 rad."""
    distance, angle = np.linalg.norm(error_m, axis=-1) / 0.01, np.linalg.norm(error_rad, axis=-1) / 0.15
    gain = -np.diff(distance + angle) * CONTROL_HZ
    return 0.5 + 0.25 * gain + 1.5 * _nearness(np.hypot(distance, angle)[:, 1:], 1.0) - 0.5 * tilt


def _nearness(error: np.ndarray, half_at: float) -> np.ndarray:
    return 1 / (1 + np.square(error / half_at))
