"""The dexterous world: two arms with hands at a table, with their sensors and their judge."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lib.core.snapshot import Snapshot
from lib.core.world import ObjectState, Path, Sample, State
from lib.sim.arms.arm import arm_sensors
from lib.sim.arms.gripper_state import OPEN, GripperState, read_gripper
from lib.sim.arms.pair import SIDES
from lib.sim.arms.world import ArmWorld
from lib.sim.extras import Extra, Surface, add_extras
from lib.sim.object_state import by_label, item_states
from lib.sim.objects import Items
from lib.sim.physics import Physics
from lib.sim.rig import set_grasp_physics
from lib.sim.tabletop.layout import Region
from lib.sim.tabletop.perception import perceive
from lib.sim.tabletop.room import add_tabletop
from lib.suites.dexterous import control, robot
from lib.suites.dexterous.judge import DRIFT_M, FORCE_LIMIT_N, DexterousJudge, add_force_sensor
from lib.suites.dexterous.scene import DexterousTask, Lift, Scene

POLICY_INPUTS = (
    *("joints", "keypoints", "gripper", "commanded_gripper", "end_effector", "commanded_pose", "objects"),
    *("calibration", *robot.CAMERAS),
)

_LONGEST_TIMESTEP_S = 0.01
_SETTLE_STEPS = 150
_STILL_RAD_S = 0.05


@dataclass(frozen=True)
class Truth:
    """The true state, for the reference. It is valid until the world next moves."""

    scene: Scene
    items: Items
    hands: dict[str, GripperState]
    limbs: control.Limbs  # for their kinematics


class DexterousWorld(ArmWorld):
    """One episode's simulation of the `dexterous` or the `hanoi` suite."""

    cameras, moving_cameras, image_size_px = robot.CAMERAS, ("left_wrist", "right_wrist"), robot.IMAGE_PX

    judge: DexterousJudge

    def __init__(
        self, task: DexterousTask, seed: int, hands: robot.HandPair = robot.LEAP, extras: Sequence[Extra] = ()
    ) -> None:
        assembly = robot.assembly_for(hands)
        _, furnishing = task.random_streams(seed, 2)
        self.scene, spec = task.declaration(seed), assembly.spec()
        add_tabletop(spec, furnishing)
        self.scene.build(spec)
        objects = {**self.scene.objects, **add_extras(spec, extras)}
        for side in SIDES:
            add_force_sensor(spec, f"{side}/table_force", f"{side}/hand/{hands[side].palm}")
        step_s = 1 / task.control_hz
        set_grasp_physics(spec, step_s / math.ceil(step_s / _LONGEST_TIMESTEP_S))
        self.physics = Physics(spec.compile(), task.control_hz)
        model, data = self.physics.model, self.physics.data
        self._servos = self.limbs = control.Limbs(model, data, assembly, task.control_hz)
        for side, limb in self.limbs.items():
            limb.start_at(assembly.home_rad[side], limb.grasps[control.SMALL_GRASP].joints_rad(OPEN))
        self.physics.refresh()
        self.physics.settle(_SETTLE_STEPS)
        self.items = Items(model, data, objects, {side: [f"{side}/link0"] for side in SIDES})
        forces_n = [data.sensor(f"{side}/table_force").data for side in SIDES]
        self.judge = DexterousJudge(
            self.scene.subgoals,
            self.items,
            lambda: max(abs(float(force_n[2])) for force_n in forces_n),
            round(task.verification_s * task.control_hz),
            self.scene.held,
        )
        self.hold_steps = self.judge.hold_steps - 1
        self.instruction = self.scene.instruction
        left_alone = "" if self.scene.held else f", with every object released and staying within {DRIFT_M} m"
        self.completion_rules = (
            f"{self.scene.rules} This must last for {self.hold_steps} steps without a break"
            f"{left_alone}; the episode then ends by itself. A hand that presses on the table with more than "
            f"{FORCE_LIMIT_N:g} N ends it with no score. It also ends if an object falls off the table."
        )

    def object_state(self) -> ObjectState:
        return by_label(item_states(self.items))

    def is_still(self) -> bool:
        return bool(np.abs(self.physics.data.actuator_velocity).max() < _STILL_RAD_S)

    def task_places_m(self) -> list[np.ndarray]:
        transfers = () if isinstance(self.scene.method, Lift) else self.scene.method
        return [np.array(spot_m) for each in transfers if each.to is None for spot_m in each.spots_m]

    def free_surfaces(self) -> list[Surface]:
        return [Surface(Region((0.2, 0.9), (-0.58, 0.58)), gap_m=0.1)]  # a hand is wide

    def save(self) -> State:
        return {
            "physics": self.physics.save(),
            "score": self.judge.save(),
            "carriers": self.items.carriers.copy(),
        }

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])
        self.items.carriers[:] = state["carriers"]
        self.judge.restore(state["score"])

    def sample(self) -> Sample:
        sensors = self._proprioception()
        action = np.concatenate([sensors["commanded_pose"](), sensors["commanded_gripper"]()])
        return Sample(
            dict(zip(self.limbs.action_names, sensors["joints"](), strict=True)),
            dict(zip(control.POSE_NAMES, action, strict=True)),
        )

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        sensors = {**self._proprioception(), "objects": lambda: perceive(self.items, noise)}
        return self.read_inputs(inputs, POLICY_INPUTS, sensors | {"calibration": self.calibration})

    def _proprioception(self) -> dict[str, Callable[[], Any]]:
        limbs = self.limbs.values()

        def with_grasps(openings: list[float]) -> np.ndarray:
            return np.array([*openings, *(limb.grasp == control.LARGE_GRASP for limb in limbs)], float)

        return arm_sensors(limbs) | {
            "joints": lambda: np.concatenate(
                [each for limb in limbs for each in (limb.joints_rad, limb.fingers_rad)]
            ),
            "keypoints": lambda: np.array([list(limb.keypoints_m.values()) for limb in limbs]),
            "gripper": lambda: with_grasps([limb.opening for limb in limbs]),
            "commanded_gripper": lambda: with_grasps([limb.commanded_opening for limb in limbs]),
        }

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        return self.limbs.paths(actions)

    def snapshot(self) -> Snapshot:
        return replace(super().snapshot(), ended_by="collided" * (self.outcome().end == "excess_force"))

    def truth(self) -> Truth:
        hands = {side: read_gripper(limb, limb.jaws, self.items) for side, limb in self.limbs.items()}
        return Truth(self.scene, self.items, hands, self.limbs)
