"""The two-arm world: ALOHA 2 at its table, with its sensors and its task's judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lib.core.snapshot import Snapshot
from lib.core.world import ObjectState, Path, Sample, State
from lib.sim.arms import viperx
from lib.sim.arms.arm import arm_sensors
from lib.sim.arms.gripper_state import OPEN, GripperState
from lib.sim.arms.pair import SIDES
from lib.sim.arms.world import ArmWorld
from lib.sim.extras import Extra, Surface, add_extras
from lib.sim.physics import Physics
from lib.sim.tabletop.layout import Region
from lib.suites.bimanual import robot
from lib.suites.bimanual.control import ACTION_NAMES, POSE_NAMES, Arms
from lib.suites.bimanual.judge import BimanualJudge
from lib.suites.bimanual.scene import BimanualTask, Scene

POLICY_INPUTS = (
    *("joints", "gripper", "commanded_gripper", "end_effector", "commanded_pose", "objects"),
    *("calibration", *robot.CAMERAS),
)


@dataclass(frozen=True)
class Truth:
    """The true state, for the reference. It is valid until the world next moves."""

    judge: BimanualJudge
    hands: Mapping[str, GripperState]
    arms: Arms  # for their kinematics


class BimanualWorld(ArmWorld):
    """One episode's simulation of the two-arm suite."""

    cameras, moving_cameras, image_size_px = robot.CAMERAS, ("left_wrist", "right_wrist"), robot.IMAGE_PX

    judge: BimanualJudge

    def __init__(self, task: BimanualTask, seed: int, extras: Sequence[Extra] = ()) -> None:
        _, placing, furnishing = task.random_streams(seed, 3)
        scenario, spec = task.declaration(seed), robot.table_spec(furnishing)
        added = add_extras(spec, extras)
        scenario.build(spec, placing)
        if added and isinstance(scenario, Scene):  # after the layout, which must not change
            scenario = replace(scenario, objects={**scenario.objects, **added})
        self.physics = Physics(spec.compile(), robot.CONTROL_HZ)
        self._servos = self.arms = Arms(self.physics.data)
        for side, arm in self.arms.items():
            arm.joints_rad[:] = robot.HOME_RAD[side]
            arm.command(np.append(robot.HOME_RAD[side], OPEN))
            for finger in SIDES:
                self.physics.data.joint(f"{side}/{finger}_finger").qpos = viperx.finger_position_m(OPEN)
        self.physics.refresh()
        self.judge = scenario.start(self.physics, self.arms)
        self.instruction = scenario.instruction
        self.completion_rules = self.judge.rules

    def object_state(self) -> ObjectState:
        return self.judge.object_state()

    def shown_once(self) -> str:
        return self.judge.cue()

    def free_surfaces(self) -> list[Surface]:
        return [Surface(Region((-0.45, 0.45), (-0.36, 0.42)), gap_m=0.05)]

    def save(self) -> State:
        return {
            "physics": self.physics.save(),
            "steps_done": np.array([self.judge.steps_done]),
            "activity": self.judge.memory.copy(),
        }

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])
        self.judge.steps_done = int(state["steps_done"][0])
        self.judge.memory[...] = state["activity"]

    def sample(self) -> Sample:
        sensed = {name: read() for name, read in arm_sensors(self.arms.values()).items()}
        state = np.concatenate([sensed["joints"], sensed["gripper"]])
        action = np.concatenate([sensed["commanded_pose"], sensed["commanded_gripper"]])
        targets_rad = [angle for arm in self.arms.values() for angle in arm.commanded_joints_rad]
        return Sample(
            state=dict(zip(ACTION_NAMES, state, strict=True)),
            action=dict(zip(POSE_NAMES, action, strict=True)),
            other_actions={"joint_position": [*targets_rad, *sensed["commanded_gripper"]]},
        )

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        sensors = {**arm_sensors(self.arms.values()), "objects": lambda: self.judge.perceive(noise)}
        return self.read_inputs(inputs, POLICY_INPUTS, sensors | {"calibration": self.calibration})

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        return self.arms.paths(actions)

    def snapshot(self) -> Snapshot:
        return self.judge.snapshot(self.hands_now())

    def truth(self) -> Truth:
        hands = {side: self.judge.gripper(side) for side in SIDES}
        return Truth(self.judge, hands, self.arms)
