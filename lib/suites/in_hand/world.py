"""The in-hand world: observations, commands, contact readings and saved state."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from lib.core.errors import EpisodeError
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.sequence import Step, StepMotion, Stopped
from lib.core.snapshot import GoalState, Snapshot, Thing, Zone
from lib.core.world import Motion, Outcome, PolicyWorld, Sample, State
from lib.sim.interfaces import to_digits
from lib.sim.physics import Physics
from lib.sim.world import SimWorld
from lib.suites.in_hand import grasping
from lib.suites.in_hand.control import Increments
from lib.suites.in_hand.judge import PoseJudge
from lib.suites.in_hand.poses import Pose, first_target
from lib.suites.in_hand.robot import CONTROL_HZ, HAND
from lib.suites.in_hand.scene import (
    CAMERAS,
    IMAGE_PX,
    JOINTS,
    OBJECT,
    build,
    object_velocity,
    pose_of,
    touched_parts,
)
from lib.suites.in_hand.steps import POSE, SINKING_M, check_pose, pose_actions
from lib.suites.in_hand.tasks import NEAR_M, InHandTask

STATE_INPUTS = ("task", "joints", "commanded_joints", "object_pose", "object_velocity", "target_pose", "step")
POLICY_INPUTS = (*STATE_INPUTS, "joint_speeds", "contacts", *CAMERAS)

_RESTING_FINGERS_M = 0.003


@dataclass(frozen=True)
class PartContact:
    """All the contacts between one part of the hand and the object, combined."""

    point_m: np.ndarray  # the centre of pressure
    force_n: np.ndarray  # the total force on the object
    depth_m: float  # the deepest penetration


def read_contacts(model: mujoco.MjModel, data: mujoco.MjData) -> dict[str, PartContact]:
    """Return the contact of each hand part that presses on the object, by name. It changes no state."""
    solved = mujoco.MjData(model)  # between steps, `data` has this state's contacts but not their forces
    solved.qpos, solved.qvel, solved.ctrl = data.qpos, data.qvel, data.ctrl
    mujoco.mj_forward(model, solved)
    held, wrench = model.geom(OBJECT).id, np.empty(6)
    found: dict[str, list[tuple[np.ndarray, np.ndarray, float, float]]] = {}
    for index, contact in enumerate(solved.contact):
        mujoco.mj_contactForce(model, solved, index, wrench)
        if held in contact.geom and wrench[0] > 0:
            # MuJoCo gives the force of the first geom on the second.
            part, sign = (contact.geom[0], 1) if contact.geom[1] == held else (contact.geom[1], -1)
            force_n = sign * wrench[:3] @ contact.frame.reshape(3, 3)
            found.setdefault(model.geom(part).name, []).append(
                (contact.pos, force_n, wrench[0], -contact.dist)
            )
    return {part: _combine(*map(np.array, zip(*each, strict=True))) for part, each in found.items()}


def _combine(
    points_m: np.ndarray, forces_n: np.ndarray, pressures_n: np.ndarray, depths_m: np.ndarray
) -> PartContact:
    return PartContact(
        np.average(points_m, axis=0, weights=pressures_n), forces_n.sum(axis=0), depths_m.max()
    )


@dataclass(frozen=True)
class Truth:
    """The state that the scripted expert reads: the values that an operator is shown, but not rounded."""

    inputs: dict[str, Any]
    increments: Increments


class InHandWorld(SimWorld, PolicyWorld):
    """One episode's simulation of the hand and its object."""

    cameras, image_size_px = CAMERAS, IMAGE_PX
    strongest_push_n = 1.5

    def __init__(self, task: InHandTask, seed: int) -> None:
        self._task = task
        self.physics = Physics(copy.copy(build(task.solid, task.timestep_s, for_cameras=True)), CONTROL_HZ)
        self._data = self.physics.data
        grasping.apply(self.physics, grasping.grasp(task.solid, seed))
        self._increments = Increments(task)
        (drawing,) = task.random_streams(seed, 1)
        self.judge = PoseJudge(task, self._held, first_target(task, self._held, drawing))
        self.instruction = task.instruction
        self.completion_rules = f"{self.judge.rules}\n{self._increments.describe()}"

    @property
    def _held(self) -> Pose:
        return pose_of(self._data.qpos)

    def observe(self) -> dict[str, Any]:
        data, target, task = self._data, self.judge.target, self._task
        joints = np.column_stack([data.qpos[JOINTS], data.qvel[JOINTS].round(2), data.ctrl])
        velocity = object_velocity(data.qpos, data.qvel)
        wanted: dict[str, Any] = (
            {"spin": task.spin_rad_s} if task.spin_rad_s else {"position": to_digits(target.position_m, 4)}
        )
        if task.judges_orientation:
            wanted["orientation"] = to_digits(target.wxyz, 3)
        return {
            "joints": dict(zip(HAND.joints, to_digits(joints, 3), strict=True)),
            "fingertips": {
                finger: to_digits(data.site(f"{finger}_tip").xpos, 3) for finger in HAND.fingertips
            },
            "object": {
                "position": to_digits(self._held.position_m, 4),
                "orientation": to_digits(self._held.wxyz, 3),
                "velocity": to_digits(velocity[:3], 3),
                "angular_velocity": to_digits(velocity[3:], 2),
            },
            "target": wanted,
            "contacts": {
                part: to_digits(touch.point_m, 3) + to_digits(touch.force_n, 2)
                for part, touch in read_contacts(self.physics.model, data).items()
            },
        }

    def pushed_body(self) -> int:
        return self.task_bodies()[0]  # the object, since the hand is fixed

    def move(self, interface: str, command: Command) -> Motion:
        if command["increments"] is None:
            return self.hold(command["steps"])
        values = np.array(command["increments"])
        self._increments.check(values, self._data.ctrl, command["steps"])
        return self.follow(np.tile(values, (command["steps"], 1)))

    def check_step(self, interface: str, step: Step, expected: Any) -> Any:
        if step.kind != POSE.name:
            return super().check_step(interface, step, expected)
        check_pose(self._increments, step.arguments)
        return True

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        if step.kind != POSE.name:
            return self._watching(self.move(interface, step.arguments))
        return self._watching(self.follow(pose_actions(self._increments, step.arguments, self._data.ctrl)))

    def pause(self, steps: int) -> StepMotion:
        return self._watching(self.hold(steps))

    def _watching(self, motion: Motion) -> StepMotion:
        """Run a motion, and stop it if the object's centre, which the operator is shown, starts to sink."""
        low_m = self.judge.target.position_m[2] - SINKING_M  # the target stays at the starting height
        was_above = self._held.position_m[2] > low_m
        for _ in motion:
            yield
            if was_above and self._held.position_m[2] <= low_m:
                raise Stopped("the object is slipping out of the fingers")
        return None

    def follow(self, actions: np.ndarray) -> Motion:
        for values in actions:
            self._data.ctrl[:] = self._increments.applied(values, self._data.ctrl)
            yield from self.hold(1)

    def hold(self, steps: int) -> Motion:
        for _ in range(steps):
            self.physics.step()
            self.judge.update(self._held, touched_parts(self.physics.model, self._data))
            yield

    def outcome(self) -> Outcome:
        return self.judge.outcome()

    def trace(self) -> dict[str, float]:
        return self.judge.trace()

    def save(self) -> State:
        return {"physics": self.physics.save(), **self.judge.save()}

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])
        self.judge.restore(state, self._held)

    def sample(self) -> Sample:
        """Return the joint angles and the joint targets, as the state and action of an exported dataset.

        The action is not the commanded increment, which means nothing without the targets that it is added
        to.
        """
        return Sample(
            state=dict(zip(HAND.joints, self._data.qpos[JOINTS], strict=True)),
            action=dict(zip(HAND.joints, self._data.ctrl, strict=True)),
        )

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator | None = None) -> dict[str, Any]:
        data, target = self._data, self.judge.target
        sensors: dict[str, Callable[[], Any]] = {
            "task": lambda: self._task,
            "joints": data.qpos[JOINTS].copy,
            "joint_speeds": data.qvel[JOINTS].copy,
            "commanded_joints": data.ctrl.copy,
            "object_pose": data.qpos[JOINTS.stop :].copy,
            "object_velocity": lambda: object_velocity(data.qpos, data.qvel),
            "target_pose": lambda: np.concatenate([target.position_m, target.wxyz]),
            "step": lambda: self.judge.steps,
            "contacts": lambda: read_contacts(self.physics.model, data),
        }
        return self.read_inputs(inputs, POLICY_INPUTS, sensors)

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        if chunk.shape[1] != len(HAND.joints):
            raise EpisodeError(
                f"An action must be {len(HAND.joints)} increments; got {chunk.shape[1]} values."
            )
        if spec.rate_hz != CONTROL_HZ:
            raise EpisodeError(f"Increments are per step, so the policy's rate must be {CONTROL_HZ:g} Hz.")
        return np.asarray(chunk, float)

    def snapshot(self) -> Snapshot:
        box = Zone(self._held.position_m.copy(), np.array(self._task.solid.half_size_m))
        disc = Zone(self.judge.target.position_m.copy(), np.array([NEAR_M, NEAR_M, 0]), is_round=True)
        goal = GoalState(
            words="the object is at its target",
            is_met=self.outcome().success,
            things=(OBJECT,),
            target=None if self._task.spin_rad_s else disc,
        )
        return Snapshot(
            goals=[goal],
            things={OBJECT: Thing(label="object", box=box, can_topple=False)},
            body_m=np.array([self._data.site(f"{finger}_tip").xpos for finger in HAND.fingertips]),
            rest_m=_RESTING_FINGERS_M,
        )

    def truth(self) -> Truth:
        return Truth(self.sense(STATE_INPUTS), self._increments)
