"""The kitchen world: the mobile Panda, with its sensors, its controller and its task's judge."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.sequence import Step, StepMotion
from lib.core.snapshot import Hand, Snapshot
from lib.core.world import DONE, Motion, ObjectState, Outcome, Path, PolicyWorld, Sample, State
from lib.sim.extras import Extra, Surface
from lib.sim.interfaces import DECIMALS, rounded
from lib.sim.object_state import by_label, item_states, state_of
from lib.sim.physics import Physics
from lib.sim.rotations import from_yaw, length, to_wxyz
from lib.sim.snapshots import SceneReader
from lib.sim.world import SimWorld
from lib.suites.kitchen import commands, robot
from lib.suites.kitchen import steps as kitchen_steps
from lib.suites.kitchen.control import ACTION_NAMES, GRIPPER, POSITION, TICKS, VELOCITY, Controller
from lib.suites.kitchen.goals import KitchenJudge
from lib.suites.kitchen.perception import perceive, sense_counters
from lib.suites.kitchen.robot import from_frame
from lib.suites.kitchen.scene import KitchenTask, build
from lib.suites.kitchen.state import KitchenGripperState, KitchenState, Truth

PRIVILEGED_INPUTS = ("objects", "counters")
POLICY_INPUTS = (
    *("commanded_pose", "joints", "gripper", "commanded_gripper", "end_effector", "odometry", "calibration"),
    *PRIVILEGED_INPUTS,
    *robot.CAMERAS,
)

_SETTLE_STEPS = 4
_PINCHED_M = 0.0015
_HAND_SHORT_M, _BASE_SHORT_M = 0.02, 0.04


class KitchenWorld(SimWorld, PolicyWorld):
    """One episode's simulation of the kitchen suite."""

    cameras, moving_cameras, image_size_px = robot.CAMERAS, ("wrist",), robot.IMAGE_PX
    camera_prefix = robot.PREFIX

    def __init__(self, task: KitchenTask, seed: int, extras: Sequence[Extra] = ()) -> None:
        case = build(task, seed, robot.add_robot, extras)
        model = case.model
        self.physics = Physics(model, TICKS * robot.CONTROL_HZ)
        self.controller = Controller(model, self.physics.data)
        self.controller.park(np.array(case.start))
        self._start = np.array(case.start, float)
        self.scene = KitchenState(case, self.physics.data)
        self._fingers = [model.body(name).id for name in robot.FINGERS]
        self._pads = [model.geom(name).id for name in robot.PADS]
        self._mechanisms = {int(model.joint(name).bodyid[0]): name for name in case.mechanisms}
        self.judge = KitchenJudge(self.scene, robot.CONTROL_HZ)
        for _ in self.hold(_SETTLE_STEPS):
            pass
        self.instruction = case.instruction
        self.completion_rules = self.judge.rules

    def observe(self) -> dict[str, Any]:
        controller, hand = self.controller, self.controller.hand
        return {
            "position": rounded(hand.position_m),
            "orientation": rounded(to_wxyz(hand.rotation)),
            "gripper": round(controller.opening, DECIMALS),
            "commanded_gripper": round(float(controller.action[GRIPPER]), DECIMALS),
            "torso": round(controller.torso_m, DECIMALS),
            "joints": rounded(controller.joints_rad),
            "odometry": rounded(self._odometry()),
        }

    def _odometry(self) -> np.ndarray:
        """Return the base's x and y in m and its yaw in rad, in the robot's frame as it was at the start."""
        x_m, y_m, yaw_rad = (self.controller.base - self._start) @ from_yaw(self._start[2])
        return np.array([x_m, y_m, math.remainder(yaw_rad, math.tau)])

    def camera(self, name: str) -> Camera:
        camera, frame = super().camera(name), self.controller.frame
        position_m = (camera.position_m - frame.position_m) @ frame.rotation
        # Round, or the last bits and the sign of a zero would reveal the robot's position in the world.
        return replace(
            camera, position_m=position_m.round(9) + 0.0, axes=(camera.axes @ frame.rotation).round(9) + 0.0
        )

    def update_looks(self) -> None:
        self.scene.show()

    def depth(self, camera: str, scale: int = 1) -> np.ndarray:
        self.scene.show()
        return super().depth(camera, scale)

    def object_state(self) -> ObjectState:
        """Return the state of the loose objects, and of the handle of each door, drawer and knob."""
        scene, frame = self.scene, self.controller.frame
        handles = [
            (
                f"{each.label} (handle)",
                state_of(scene.site(name).position_m, frame=frame) | {"open": round(scene.opening(name), 2)},
            )
            for name, each in scene.mechanisms.items()
        ]
        return by_label([*item_states(scene.items, frame), *handles])

    def task_bodies(self) -> list[int]:
        kinds = {name for goal in self.scene.goals for name in goal.names}
        return [item.body for item in self.scene.items.values() if {item.name, item.prop.name} & kinds]

    def task_places_m(self) -> list[np.ndarray]:
        return [self.scene.site(name).position_m for name in (*self.scene.mechanisms, *self.scene.places)]

    def target_bodies(self) -> list[int]:
        kinds = {goal.names[0] for goal in self.scene.goals}
        return [item.body for item in self.scene.items.movable if item.prop.name in kinds]

    def free_surfaces(self) -> list[Surface]:
        return self.scene.case.free_surfaces

    def move(self, interface: str, command: Command) -> Motion:
        return self.follow(commands.plan(self.controller, command))

    def check_step(self, interface: str, step: Step, expected: Any) -> None:
        kitchen_steps.check_step(self.controller, step)

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        return kitchen_steps.run_step(self.controller, step, self.follow)

    def pause(self, steps: int) -> StepMotion:
        return kitchen_steps.pause(self.controller, steps, self.follow)

    def feedback(self) -> str:
        controller = self.controller
        short_m = length(controller.action[POSITION] - controller.hand.position_m)
        notes = [f"The hand is {short_m:.2f} m from its target."] * (short_m > _HAND_SHORT_M)
        notes += ["The base is blocked."] * (length(controller.base_lag[:2]) > _BASE_SHORT_M)
        return " ".join(notes) or DONE

    def follow(self, actions: np.ndarray) -> Motion:
        controller = self.controller
        for action in actions:
            controller.action[VELOCITY], controller.action[GRIPPER] = action[VELOCITY], action[GRIPPER]
            change = (action - controller.action) / TICKS
            for _ in range(TICKS):
                controller.tick(change)
                self.physics.step()
            self.judge.update()
            yield

    def hold(self, steps: int) -> Motion:
        return self.follow(kitchen_steps.still(self.controller, steps))

    def outcome(self) -> Outcome:
        return self.judge.outcome()

    def save(self) -> State:
        return {
            "physics": self.physics.save(),
            "controller": self.controller.memory.copy(),
            "held_s": self.scene.held_s.copy(),
            "steps_solved": np.array([self.judge.steps_done]),
        }

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])
        self.controller.memory[:] = state["controller"]
        self.scene.held_s[:] = state["held_s"]
        self.judge.steps_done = int(state["steps_solved"][0])

    def sample(self) -> Sample:
        controller, hand = self.controller, self.controller.hand
        measured = (
            *(*hand.vector, *controller.base_velocity),
            *(controller.torso_m, controller.opening, *controller.joints_rad),
        )
        return Sample(
            state=dict(zip((*ACTION_NAMES, *robot.ARM_JOINTS), measured, strict=True)),
            action=dict(zip(ACTION_NAMES, controller.action.tolist(), strict=True)),
        )

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        controller, hand = self.controller, self.controller.hand
        sensors: dict[str, Callable[[], Any]] = {
            "commanded_pose": controller.action[:GRIPPER].copy,
            "joints": controller.joints_rad.copy,
            "gripper": lambda: np.array([controller.opening]),
            "commanded_gripper": controller.action[GRIPPER:].copy,
            "end_effector": lambda: hand.xyz_wxyz,
            "odometry": self._odometry,
            "calibration": self.calibration,
            "objects": lambda: perceive(self.scene, controller.base, noise),
            "counters": lambda: sense_counters(self.scene.floor, controller.base),
        }
        return self.read_inputs(inputs, POLICY_INPUTS, sensors)

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        return commands.adapt(self.controller, np.asarray(chunk, float), spec)

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        return commands.paths(self.controller, actions)

    def _is_pinched(self, body: int) -> bool:
        """Whether both pads are on a body. It tests distance, since contacts flicker as the hand turns."""
        model, data = self.physics.model, self.physics.data
        solids = np.flatnonzero((model.geom_bodyid == body) & (model.geom_contype > 0)).tolist()
        return all(
            any(mujoco.mj_geomDistance(model, data, pad, solid, 1.0, None) < _PINCHED_M for solid in solids)
            for pad in self._pads
        )

    def snapshot(self) -> Snapshot:
        controller, gripper = self.controller, self.truth().hand
        frame = controller.frame
        hand = Hand(
            position_m=gripper.pose.position_m,
            commanded_m=frame.position_m + frame.rotation @ controller.action[POSITION],
            commanded_opening=float(controller.action[GRIPPER]),
            holds=gripper.held.name if gripper.held else gripper.handle or "",
            free_lag_m=_HAND_SHORT_M,
        )
        return replace(
            self._scene_reader.snapshot({"robot": hand}),
            body_m=frame.position_m[None].copy(),
            obstacle="the furniture" * (length(controller.base_lag[:2]) > _BASE_SHORT_M),
        )

    @cached_property
    def _scene_reader(self) -> SceneReader:
        handles = {name: name for name in self.scene.mechanisms}
        return SceneReader(self.physics, self.judge, self.scene.items, handles)

    def truth(self) -> Truth:
        controller, items = self.controller, self.scene.items
        left, right = (items.touching(finger) for finger in self._fingers)
        closed = bool(controller.action[GRIPPER] < 0.5)
        pinched = {body for body in left | right if closed and self._is_pinched(body)}
        held = next((item for item in items.values() if item.movable and item.body in pinched), None)
        handle = next((name for body, name in self._mechanisms.items() if body in pinched), None)
        blocked = bool(items.touching(held.body).difference(self._fingers) if held else left | right)
        pose = from_frame(controller.frame, controller.hand)
        hand = KitchenGripperState(
            pose, controller.opening, controller.opening_per_s, float(not closed), held, blocked, handle
        )
        return Truth(self.scene, hand, controller.base.copy(), controller.torso_m, controller.action.copy())
