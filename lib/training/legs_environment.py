"""The reinforcement-learning environment of the G1's legs: many robots that stand, walk, run and climb."""

from collections.abc import Mapping

import mujoco
import numpy as np

from lib.sim.g1.gait import Plan
from lib.sim.g1.joints import (
    CONTROL_HZ,
    LEGS,
    SIDES,
    STANCE_HEIGHT_M,
    STANCE_RAD,
)
from lib.sim.g1.leg_model import Senses
from lib.sim.g1.legs import Balance
from lib.sim.g1.pace import FORWARD, TURN, Pace, feasible
from lib.sim.rotations import yaw_to_wxyz
from lib.training.environments import Feedback
from lib.training.legs_practice import GROUNDS, Exercise, exercise
from lib.training.legs_reward import Tracking, strain, tracking
from lib.training.legs_worlds import HANDS, TIMESTEP_S, heights_m, simplified_g1

_VARIANTS = {"work": 6, "run": 3}  # the robots of each kind of practice, where more than one
_EXERCISE_S, _EPISODE_S = (1.5, 4.5), (8.0, 16.0)
_PUSHES_PER_S, _PUSH_M_S = 0.15, 0.25
_UPPER_RAD_S, _FORCE_N_S = np.array([0.8, 0.8, 0.8, 3, 3, 3, 3]), 80.0
_ARM_SWING = np.array([0, 0, 0, 1, 0, -1, 0])
_FALL_COST = 0.6  # as a share of all that could still be earned


class LegsEnvironment:
    """`copies` says how many robots have each kind of practice. Speeds and grounds grow with their skill."""

    action_size = 12
    _senses: Senses
    _plan: Plan

    def __init__(self, copies: Mapping[str, int], discount: float, rng: np.random.Generator) -> None:
        self.discount, self._rng = discount, rng
        self._kinds = np.repeat(list(copies), list(copies.values()))
        count, self._substeps = len(self._kinds), round(1 / (CONTROL_HZ * TIMESTEP_S))
        self._models = {
            kind: [
                [simplified_g1(hills, rng) for _ in range(_VARIANTS.get(kind, 1))] for hills in GROUNDS[kind]
            ]
            for kind in copies
        }
        model = next(iter(self._models.values()))[0][0]
        self._ankle_ids = [model.body(f"{side}_ankle_roll_link").id for side in SIDES]
        self._hand_ids = [model.body(hand).id for hand in HANDS]
        self._robots: list[tuple] = [()] * count  # each one's model, data, and views of that data
        self._controls, self._forces = np.zeros((count, model.nu)), np.zeros((count, model.nbody, 6))
        self._balance, self._wanted = Balance(count), np.zeros((count, len(Pace._fields)))
        self._upper_rad, self._upper_goal_rad = np.zeros((2, count, len(_UPPER_RAD_S)))
        self._hand_forces_n = np.zeros((count, 2, 3))
        self._hills = np.zeros((3, count, 1, 1))  # the fields of each robot's Hills
        self._exercise_steps, self._episode_steps = np.zeros((2, count), int)
        self.skill = np.zeros(count)  # from 0 to 1: how hard each robot's ground is, or how fast its run
        self._keeping_up = np.zeros(count)  # with the command, over the last few seconds
        self._begin(np.arange(count))

    def observe(self) -> np.ndarray:
        return self._balance.inputs(self._senses, self._plan)

    def step(self, actions: np.ndarray) -> Feedback:
        rng, before, last_corrections = self._rng, self._senses, self._balance.corrections
        self._controls[:, LEGS] = self._balance.targets_rad(self._plan, actions)
        self._upper_rad += _toward(self._upper_rad, self._upper_goal_rad, _UPPER_RAD_S)
        self._controls[:, LEGS.stop :] = self._upper_rad + self._plan.arm_swing_rad[:, None] * _ARM_SWING
        forces_n = self._forces[:, self._hand_ids, :3]
        self._forces[:, self._hand_ids, :3] = forces_n + _toward(forces_n, self._hand_forces_n, _FORCE_N_S)
        for index in np.flatnonzero(rng.random(len(actions)) < _PUSHES_PER_S / CONTROL_HZ):
            self._robots[index][1].qvel[:2] += rng.normal(0, _PUSH_M_S, 2)
        self._simulate()
        self._senses = self._sense()
        tracked = tracking(self._balance.gait, self._plan, before, self._senses, self._ankle_rotations)
        jerks = self._balance.corrections - last_corrections
        reward, fell = tracked.reward - strain(self._senses, self._controls[:, LEGS], jerks), tracked.fell
        self._keeping_up += (tracked.keeping_up - self._keeping_up) / (3 * CONTROL_HZ)
        measures = self._measures(reward, tracked)

        self._exercise_steps -= 1
        self._episode_steps -= 1
        rise_m, tread_m, _ = self._hills[..., 0, 0]
        is_past = (rise_m > 0) & (self._senses.pelvis_m[:, 0] > 16 * tread_m + 0.8)
        timed_out = ~fell & ((self._episode_steps <= 0) | is_past)
        self.skill = (self.skill + 0.2 * timed_out * (self._keeping_up > 0.65) - 0.04 * fell).clip(0, 1)
        self._begin(np.flatnonzero(fell | timed_out))
        return Feedback((1 - self.discount) * reward - _FALL_COST * fell, fell, timed_out, measures)

    def _simulate(self) -> None:
        more = self._substeps - 1
        for (model, data, ctrl, xfrc, _), controls, forces in zip(
            self._robots, self._controls, self._forces, strict=True
        ):
            ctrl[...], xfrc[...] = controls, forces
            mujoco.mj_step2(model, data)
            mujoco.mj_step(model, data, more)
            mujoco.mj_step1(model, data)

    def _sense(self) -> Senses:
        columns = zip(*(robot[-1] for robot in self._robots), strict=True)
        qpos, qvel, centre_m, places_m, rotations = (np.array(column) for column in columns)
        self._ankle_rotations = rotations[:, self._ankle_ids].reshape(-1, 2, 3, 3)
        return Senses(
            *(qpos[:, :3], rotations[:, 1].reshape(-1, 3, 3), qvel[:, :3], qvel[:, 3:6]),
            *(qpos[:, 7:19].reshape(-1, 2, 6), qvel[:, 6:18].reshape(-1, 2, 6)),
            *(centre_m, places_m[:, self._ankle_ids]),
        )

    def _begin(self, ended: np.ndarray) -> None:
        """Start new episodes and exercises where they are due, and plan every robot's next step."""
        for index in ended:
            self._place(index)
        if len(ended):
            self._senses = self._sense()
            self._balance.gait.restart(self._senses, ended)
        due = np.flatnonzero(self._exercise_steps <= 0)
        for index in due:
            drawn = exercise(self._kinds[index], self.skill[index], self._rng)
            self._wanted[index], self._upper_goal_rad[index], self._hand_forces_n[index] = drawn
            self._exercise_steps[index] = self._rng.uniform(*_EXERCISE_S) * CONTROL_HZ
        climbs = (self._hills[0, :, 0, 0] > 0) & (self._wanted[:, FORWARD] > 0)
        self._wanted[climbs, TURN] = -0.3 * self._senses.angles_rad()[2][climbs]  # to stay across the hills
        self._wanted[due] = feasible(self._wanted[due])
        self._plan = self._balance.gait.advance(
            self._wanted, self._senses, lambda x_m, _: heights_m(x_m, *self._hills)
        )

    def _place(self, index: int) -> None:
        rng, kind = self._rng, self._kinds[index]
        grade = min(int(self.skill[index] * len(GROUNDS[kind])), len(GROUNDS[kind]) - 1)
        grade = int(rng.integers(0 if rng.random() < 0.15 else max(grade - 1, 0), grade + 1))
        hills, variants = GROUNDS[kind][grade], self._models[kind][grade]
        model = variants[rng.integers(len(variants))]
        data, at_rest = mujoco.MjData(model), Exercise(Pace())
        data.qpos[:7] = (-rng.uniform(0.2, 0.9), 0, STANCE_HEIGHT_M, *yaw_to_wxyz(rng.normal(0, 0.12)))
        data.qpos[7:] = (*(STANCE_RAD[LEGS] + rng.normal(0, 0.01, 12)), *at_rest.upper_rad)
        mujoco.mj_step1(model, data)
        views = (data.qpos, data.qvel, data.subtree_com[1], data.xpos, data.xmat)
        self._robots[index] = (model, data, data.ctrl, data.xfrc_applied, views)
        self._hills[:, index, 0, 0] = hills.rise_m, hills.tread_m, hills.is_stepped
        self._balance.gait.state[index] = self._balance.corrections[index] = self._forces[index] = 0
        self._balance.gait.pace[index], self._upper_rad[index] = at_rest.pace, at_rest.upper_rad
        self._exercise_steps[index], self._episode_steps[index] = 0, rng.uniform(*_EPISODE_S) * CONTROL_HZ

    def _measures(self, reward: np.ndarray, tracked: Tracking) -> dict[str, float]:
        """Return means for each kind of practice, for the learning curves."""
        columns = {
            "reward": reward,
            "keeping_up": tracked.keeping_up,
            "falls_per_min": 60 * CONTROL_HZ * tracked.fell,
            "skill": self.skill,
        }
        kinds = {kind: self._kinds == kind for kind in self._models}
        return {
            f"{kind}_{name}": each[mine].mean()
            for kind, mine in kinds.items()
            for name, each in columns.items()
        }


def _toward(now: np.ndarray, goal: np.ndarray, per_s: np.ndarray | float) -> np.ndarray:
    return (goal - now).clip(-per_s / CONTROL_HZ, per_s / CONTROL_HZ)
