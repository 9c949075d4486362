"""The world of the `single_arm` suite: one arm at a table, its objects and their judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from lib.core.world import ObjectState, Path, Sample, State
from lib.sim.arms.arm import Arm, arm_sensors
from lib.sim.arms.gripper_state import GripperState, read_gripper
from lib.sim.arms.world import ArmWorld
from lib.sim.extras import Extra, Surface
from lib.sim.goals import ObjectGoal
from lib.sim.object_state import by_label, item_states
from lib.sim.objects import Items
from lib.sim.physics import Physics
from lib.sim.props import Prop
from lib.sim.tabletop.judge import TabletopJudge
from lib.sim.tabletop.layout import Region
from lib.sim.tabletop.perception import perceive
from lib.suites.single_arm.arms import PANDA
from lib.suites.single_arm.robot import CAMERAS, CONTROL_HZ, IMAGE_PX, ArmRobot
from lib.suites.single_arm.scene import TabletopTask, build

POLICY_INPUTS = (
    *("joints", "gripper", "commanded_gripper", "end_effector", "commanded_pose", "objects", "calibration"),
    *CAMERAS,
)

_SETTLE_STEPS = 100


@dataclass(frozen=True)
class Truth:
    """The hidden state that the reference reads. It is valid until the world next moves."""

    goals: tuple[ObjectGoal, ...]
    items: Items
    hand: GripperState
    arm: Arm  # for its kinematics
    robot: ArmRobot


class SingleArmWorld(ArmWorld):
    cameras, moving_cameras, image_size_px = CAMERAS, ("wrist",), IMAGE_PX

    judge: TabletopJudge

    def __init__(
        self, task: TabletopTask, seed: int, robot: ArmRobot = PANDA, extras: Sequence[Extra] = ()
    ) -> None:
        case = build(task, seed, robot, extras)
        self._start(robot, case.model, case.objects, case.motors)
        self.judge = TabletopJudge(case.scene.goals, self._items, CONTROL_HZ)
        self.instruction, self.completion_rules = case.scene.instruction, self.judge.rules

    def _start(
        self, robot: ArmRobot, model: mujoco.MjModel, objects: Mapping[str, Prop], motors: Mapping[str, float]
    ) -> None:
        """Put the arm at home, let the objects settle, and then give the scene's motors their controls."""
        self.robot, self.physics = robot, Physics(model, CONTROL_HZ)
        self._servos = self.arm = Arm(model, self.physics.data, robot.parts())
        self.arm.joints_rad[:] = robot.home_rad
        self.arm.command(np.append(robot.home_rad, 1.0))
        self.physics.refresh()
        self.physics.settle(_SETTLE_STEPS)
        for motor, control in motors.items():
            self.physics.data.actuator(motor).ctrl = control

        self._items = Items(model, self.physics.data, objects, {"arm": [robot.base]})
        self._fingers = [{model.body(name).id for name in finger} for finger in robot.gripper.fingers]

    def object_state(self) -> ObjectState:
        return by_label(item_states(self._items))

    def free_surfaces(self) -> list[Surface]:
        return [Surface(Region((0.25, 0.85), (-0.5, 0.5)))]

    def save(self) -> State:
        return {"physics": self.physics.save(), **self.judge.save()}

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])
        self.judge.restore(state)

    def sample(self) -> Sample:
        arm, names = self.arm, (*self.robot.joints, "gripper")
        return Sample(
            state=dict(zip(names, (*arm.joints_rad, arm.opening), strict=True)),
            action=dict(zip(names, (*arm.commanded_joints_rad, arm.commanded_opening), strict=True)),
        )

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        sensors = {**arm_sensors([self.arm]), "objects": lambda: perceive(self._items, noise)}
        return self.read_inputs(inputs, POLICY_INPUTS, sensors | {"calibration": self.calibration})

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        return {"arm": self.arm.path(actions)}

    def truth(self) -> Truth:
        hand = read_gripper(self.arm, self._fingers, self._items)
        return Truth(tuple(self.judge.goals), self._items, hand, self.arm, self.robot)
