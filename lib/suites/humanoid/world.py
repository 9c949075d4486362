"""The G1 in a humanoid task's scene, and the judge that adds up its reward."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lib.core.camera import Camera
from lib.core.errors import EpisodeError
from lib.core.snapshot import GoalState, Snapshot
from lib.core.world import Motion, Outcome, Sample, State
from lib.sim.g1 import CONTROL_HZ, HEAD_CAMERA, JOINTS
from lib.sim.g1.joints import SIDES
from lib.sim.g1.whole_body import WholeBody
from lib.sim.g1.world import SWAY_M, WholeBodyWorld, following_camera
from lib.sim.interfaces import to_digits
from lib.sim.physics import Physics
from lib.sim.rotations import from_yaw, length, tilt_rad
from lib.sim.torque_replay import TorqueReplay
from lib.suites.humanoid.facts import HANDS, Facts
from lib.suites.humanoid.scene import HumanoidTask, SceneBuilder, build
from lib.suites.humanoid.terms import COMPLETE


class Judge:
    """Adds up a task's reward and checks its endings. Create it before the scene has moved."""

    def __init__(self, task: HumanoidTask, scene: SceneBuilder, physics: Physics) -> None:
        self.task = task
        self.facts = Facts(physics.model, physics.data, scene.things, scene.goals)
        self.reward = self.total = 0.0

    def update(self) -> None:
        """Add the reward of one control step."""
        self.reward = float(self.task.reward(self.facts))
        self.total += self.reward
        self.facts.steps += 1

    def outcome(self) -> Outcome:
        """Return the outcome.

        Reaching the threshold does not end the episode, so returns are of whole episodes.
        """
        task, facts = self.task, self.facts
        end = next(filter(None, (ending(facts) for ending in task.endings)), None)
        success = self.total >= task.threshold
        if success and (end == COMPLETE or (end is None and facts.steps >= task.horizon_steps)):
            end = "success"
        score = 100 * min(max(self.total / task.threshold, 0.0), 1.0)
        return Outcome(end, success, score, {"return": self.total})

    def save(self) -> np.ndarray:
        return np.array([self.reward, self.total, *self.facts.save()])

    def restore(self, state: np.ndarray) -> None:
        self.reward, self.total = state[:2].tolist()
        self.facts.restore(state[2:])


CAMERAS = ("outside", HEAD_CAMERA)

_START_NOISE_RAD = 0.01
_OBSTACLES = ("walls", "poles")  # the bodies that a reward punishes touching


@dataclass(frozen=True)
class Truth:
    """The hidden state that scripted experts may read. It is valid until the world next moves."""

    task: str
    facts: Facts
    robot: WholeBody


class HumanoidWorld(WholeBodyWorld):
    cameras = CAMERAS

    def __init__(self, task: HumanoidTask, seed: int) -> None:
        layout, noise = task.random_streams(seed, 2)
        self._scene = scene = build(task, layout)
        super().__init__(scene.spec.compile(), scene.stance, scene.start_m, scene.start_yaw_rad)
        data = self.physics.data
        data.qpos[self.body.qpos_ids] += noise.uniform(-_START_NOISE_RAD, _START_NOISE_RAD, len(JOINTS))
        for name, velocity_m_s in scene.thrown_m_s.items():
            data.joint(name).qvel[:3] = velocity_m_s
        self.physics.refresh()
        self.judge = Judge(task, scene, self.physics)
        self._replayed: tuple[TorqueReplay, Judge] | None = None
        self.instruction = task.instruction
        self.completion_rules = f"The return reaches {task.threshold:g}. Each step pays: {task.pays}"

    def observe(self) -> dict[str, Any]:
        body, facts, scene = self.body, self.judge.facts, self._scene
        ahead_m_s, left_m_s, _ = facts.velocity_m_s() @ from_yaw(body.yaw_rad)
        return {
            "position": _rounded(body.position_m),
            "heading": _rounded(body.yaw_rad),
            "tilt": _rounded(tilt_rad(body.rotation[:, 2])),
            "velocity": _rounded([ahead_m_s, left_m_s, body.rotation[2] @ body.spin_rad_s]),
            "head_height": _rounded(facts.at("head")[2]),
            **{f"{s}_hand": _rounded(self.robot.in_heading_frame(facts.at(f"{s}_hand"))) for s in SIDES},
            "commanded": {name: _rounded(value) for name, value in self.robot.settings.items()},
            "objects": {name: self._describe(name) for name in scene.things},
            "joints": {name: _rounded(facts.joint(name)) for name in scene.joints},
            "goals": {name: _rounded(facts.at(name)) for name in scene.goals},
            "stage": facts.stage,
            "geometry": scene.geometry,
        }

    def _describe(self, name: str) -> dict[str, Any]:
        facts = self.judge.facts
        described = {"p": _rounded(facts.at(name))}
        if facts.wxyz(name)[0] < 0.9999:
            described["q"] = _rounded(facts.wxyz(name))
        if length(velocity_m_s := facts.velocity_m_s(name)) > 0.05:
            described["v"] = _rounded(velocity_m_s)
        return described

    def virtual_camera(self, name: str) -> Camera | None:
        if name != "outside":
            return None
        return following_camera(self.body.position_m, self._scene.view_m, aim_m=self._scene.aim_m)

    def control_step(self, steps_left: int) -> None:
        self._step(steps_left)
        self.judge.update()
        if self._replayed:
            second = self._replayed[1]
            second.update()
            if not math.isclose(second.reward, self.judge.reward, abs_tol=1e-9):
                raise EpisodeError(
                    f"replaying the motors' torques gives a different reward at step {second.facts.steps}"
                )

    def hold(self, steps: int) -> Motion:
        """Keep the last command for `steps` control steps, without earning reward.

        Waiting uses none of the horizon, so it must not add to the return.
        """
        for _ in range(steps):
            self._step(1)
            yield

    def _step(self, steps_left: int) -> None:
        self.robot.drive(steps_left)
        (self._replayed[0] if self._replayed else self.physics).step()

    def cross_check(self) -> None:
        replay = TorqueReplay(self.physics, CONTROL_HZ)
        self._replayed = replay, Judge(self.judge.task, self._scene, replay.copy)

    def outcome(self) -> Outcome:
        return self.judge.outcome()

    def final_measures(self) -> Mapping[str, float]:
        facts, seconds = self.judge.facts, self.physics.data.time
        advance_m = facts.at("pelvis")[0] - facts.start_m["pelvis"][0]
        return {
            "threshold": float(self.judge.task.threshold),
            "fell": float(self.body.has_fallen or self.outcome().end == "fall"),
            "stages": float(facts.stage),
            "speed_m_s": float(advance_m / seconds) if seconds else 0.0,
            "clock_hz": float(self.robot.settings["clock"]),
        }

    def trace(self) -> Mapping[str, float]:
        facts = self.judge.facts
        x_m, y_m, height_m = self.body.position_m.tolist()
        return {
            "reward": self.judge.reward,
            "return": self.judge.total,
            "x_m": x_m,
            "y_m": y_m,
            "pelvis_height_m": height_m,
            "speed_m_s": float(facts.velocity_m_s()[0]),
            "stage": facts.stage,
        }

    def sample(self) -> Sample:
        hands = {
            f"{side}_hand_{axis}": float(value_m)
            for side in SIDES
            for axis, value_m in zip("xyz", self.robot.hand_target_m(side), strict=True)
        }
        return Sample(
            dict(zip(JOINTS, self.body.joints_rad.tolist(), strict=True)), self.robot.settings | hands
        )

    def save(self) -> State:
        return super().save() | {"judge": self.judge.save()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.judge.restore(state["judge"])

    def snapshot(self) -> Snapshot:
        facts = self.judge.facts
        touched = (name for name in _OBSTACLES if name in facts.start_m and facts.touching(name))
        return Snapshot(
            goals=[GoalState(words="the return reaches its threshold", is_met=self.outcome().success)],
            body_m=np.array([facts.at(name) for name in ("pelvis", *HANDS)]),
            rest_m=SWAY_M,
            obstacle=next((f"the {name}" for name in touched), ""),
            has_fallen=self.body.has_fallen,
        )

    def truth(self) -> Truth:
        return Truth(self.judge.task.name, self.judge.facts, self.robot)


def _rounded(values: ArrayLike) -> Any:
    return to_digits(values, 2)
