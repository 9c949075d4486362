"""The world of the `libero` suite: an exported scene of LIBERO, run in our MuJoCo."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from lib.core.interface import Command
from lib.core.snapshot import Hand
from lib.core.world import Motion, ObjectState, Path, Sample, State
from lib.sim.arms.arm import arm_sensors
from lib.sim.arms.chunks import path_of
from lib.sim.arms.gripper_state import GripperState, read_gripper
from lib.sim.arms.world import ArmWorld
from lib.sim.extras import Extra, Surface
from lib.sim.goals import Goal
from lib.sim.libero import CAMERAS, CONTROL_HZ, IMAGE_PX
from lib.sim.object_state import by_label, item_states, state_of
from lib.sim.objects import Item
from lib.sim.physics import Physics
from lib.sim.rotations import length
from lib.sim.snapshots import SceneReader
from lib.sim.tabletop.layout import Region
from lib.suites.libero.arm import LiberoArm
from lib.suites.libero.contacts import halve_face_depths
from lib.suites.libero.controller import JOINTS
from lib.suites.libero.goals import LiberoJudge, Placement, Setting, section
from lib.suites.libero.scene import Scene, build_model, label, set_start
from lib.suites.libero.tasks import LiberoTask

POLICY_INPUTS = ("state", "joints", "gripper", "commanded_gripper", "end_effector", *CAMERAS)

_AT_HANDLE_M = 0.03
_CLOSING_PER_S = 0.5  # free fingers close faster than this, and squeezing ones rattle by less
_STATE_NAMES = ("x", "y", "z", "rx", "ry", "rz", "finger_1", "finger_2")
_ACTION_NAMES = ("dx", "dy", "dz", "drx", "dry", "drz", "gripper")


@dataclass(frozen=True)
class Truth:
    """The hidden state that the reference reads. It is valid until the world next moves."""

    goals: tuple[Goal[Scene], ...]
    scene: Scene
    hand: GripperState
    arm: LiberoArm


class LiberoWorld(ArmWorld):
    """One start of one task. Its native actions are LIBERO's own; see `lib.suites.libero.controller`."""

    cameras, moving_cameras, image_size_px = CAMERAS, ("wrist",), IMAGE_PX

    judge: LiberoJudge

    def __init__(self, task: LiberoTask, seed: int, extras: Sequence[Extra] = ()) -> None:
        exported = task.exported(seed)
        start, self._origin_m = exported["starts"][str(seed)], np.array(exported["origin_m"])
        model = build_model(exported, start, extras)
        self.physics = Physics(model, CONTROL_HZ)
        data = self.physics.data
        set_start(data, exported, start)
        self.physics.refresh()

        self.scene = Scene(model, data, exported, extras)
        self._fingers = [{model.body(f"gripper0_{side}finger").id} for side in ("left", "right")]
        self._servos = self.arm = LiberoArm(model, data, start)
        self.arm.pads_touch = self._pads_touch
        self.physics.controller = self._before_timestep
        self.judge = LiberoJudge(exported["bddl"], self.scene)
        self.completion_rules = self.judge.rules
        # Evaluations take the instruction from the file's name, which these two variants leave unchanged.
        if task.variant in ("lan", "task"):
            self.instruction = " ".join(section(exported["bddl"], ":language"))
        else:
            self.instruction = re.sub(r"^[A-Z_]+\d+_", "", exported["name"]).replace("_", " ")
        self._stoves = [name for name, thing in exported["things"].items() if thing["glows"]]
        self._light_burners()

    # An operator's commands and sequences set the arm's targets, which `hold` then tracks.

    def move(self, interface: str, command: Command) -> Motion:
        return super().follow(self.arm.plan_move(command))

    def hold(self, steps: int) -> Motion:
        for _ in range(steps):
            self._step(self.arm.tracking_action())
            yield

    # A policy's actions go straight to LIBERO's controller.

    def follow(self, actions: np.ndarray) -> Motion:
        for action in actions:
            self._step(action)
            self.arm.stay(self.arm.controller.finger_target if action[-1] == 0.5 else float(action[-1] > 0.5))
            yield

    def preview(self, actions: np.ndarray) -> dict[str, Path]:
        return {"arm": path_of(self.arm.predict(actions), self.arm.openings(actions))}

    def edit(self, actions: np.ndarray, command: Command) -> Motion:
        actions = actions[: command["steps"]]
        targets = np.column_stack([self.arm.track(self.arm.predict(actions)), self.arm.openings(actions)])
        return super().follow(self.arm.plan_edit(targets, command))

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        return self.read_inputs(inputs, POLICY_INPUTS, {**arm_sensors([self.arm]), "state": self._state})

    def sample(self) -> Sample:
        return Sample(
            state=dict(zip(_STATE_NAMES, self._state().tolist(), strict=True)),
            action=dict(zip(_ACTION_NAMES, self.arm.last_action.tolist(), strict=True)),
        )

    def object_state(self) -> ObjectState:
        """Return the state of the things, and the position of each drawer's, door's and knob's handle."""
        handles = [
            (f"{label(name)} (handle)", state_of(self.physics.data.geom_xpos[each.handle]))
            for name, each in self.scene.mechanisms.items()
        ]
        return by_label([*item_states(self.scene), *handles])

    def final_measures(self) -> dict[str, float | str]:
        return {"physics": f"MuJoCo {mujoco.__version__}"}

    def scene_numbers(self) -> list[bytes]:
        return [*super().scene_numbers(), *(goal.describe().encode() for goal in self.judge.goals)]

    def save(self) -> State:
        return {"physics": self.physics.save(), "steps_done": np.array([self.judge.steps_done])}

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])
        self.judge.steps_done = int(state["steps_done"][0])
        self._light_burners()

    def truth(self) -> Truth:
        hand = replace(read_gripper(self.arm, self._fingers, self.scene), held=self._held())
        return Truth(tuple(self.judge.goals), self.scene, hand, self.arm)

    def task_bodies(self) -> list[int]:
        scene, names = self.scene, [name for goal in self.judge.goals for name in goal.names]
        things = [scene.regions[name].parent if name in scene.regions else name for name in names]
        return list(dict.fromkeys(scene[name].body for name in things if name))

    def target_bodies(self) -> list[int]:
        unmet = (goal for goal in self.judge.goals if not goal.holds(self.scene))
        return [self.scene[goal.item].body for goal in unmet if isinstance(goal, Placement)]

    def task_places_m(self) -> list[np.ndarray]:
        return [goal.zone(self.scene).centre_m for goal in self.judge.goals if isinstance(goal, Placement)]

    def free_surfaces(self) -> list[Surface]:
        return [Surface(Region((0.3, 0.9), (-0.45, 0.45)), gap_m=0.04)]

    def hands_now(self) -> dict[str, Hand]:
        hand, held, at_m = super().hands_now()["arm"], self._held(), self.physics.data.geom_xpos
        near = (
            name
            for name, geom in self._handles.items()
            if length(at_m[geom] - hand.position_m) < _AT_HANDLE_M
        )
        holds = held.name if held else next(near, "") if self._is_squeezing() else ""
        return {"arm": replace(hand, holds=holds)}

    @cached_property
    def scene_reader(self) -> SceneReader:
        handles = {name: self.physics.model.geom(geom).name for name, geom in self._handles.items()}
        return SceneReader(self.physics, self.judge, self.scene, handles)

    @cached_property
    def _handles(self) -> dict[str, int]:
        """The handle's geom of each drawer, door or knob that the goals name."""
        named = {name for goal in self.judge.goals for name in goal.names}
        return {name: each.handle for name, each in self.scene.mechanisms.items() if name in named}

    def _step(self, action: np.ndarray) -> None:
        self.arm.begin_step(action)
        self.physics.step()
        self.judge.update()
        self._light_burners()

    def _before_timestep(self) -> None:
        halve_face_depths(self.physics.model, self.physics.data)
        self.arm.controller.set_torques()

    def _light_burners(self) -> None:
        for name in self._stoves:
            self.physics.model.geom(f"{name}/glow").rgba[3] = Setting(name, "turnon").holds(self.scene)

    def _held(self) -> Item | None:
        """Return the object between the squeezing fingers. Its contacts may be missing at any one instant."""
        if not self._is_squeezing():
            return None
        touched = self.scene.touching(*set.union(*self._fingers))
        near = [item for item in self.scene.movable if item.distance_m(self.arm.pose.position_m) < 0.01]
        return max(near, key=lambda item: (item.body in touched, item.position_m[2]), default=None)

    def _is_squeezing(self) -> bool:
        arm = self.arm
        has_stopped = self._pads_touch() or arm.opening_per_s > -_CLOSING_PER_S
        return arm.feels_object(0) and has_stopped and arm.opening >= 0.025

    def _pads_touch(self) -> bool:
        first, second = self._fingers
        return bool(self.scene.touching(*first) & self.scene.touching(*second))

    def _state(self) -> np.ndarray:
        """Return LIBERO's own state, in its own frame: a position, a rotation vector and the two fingers."""
        data = self.physics.data
        w, *axis = data.body("robot0_right_hand").xquat
        # As in openpi's example, the angle goes past pi instead of flipping the axis.
        rotation_rad = np.array(axis) * 2 * math.acos(min(max(w, -1), 1)) / max(length(np.array(axis)), 1e-12)
        fingers_m = data.qpos[JOINTS : JOINTS + 2]
        return np.concatenate([self.arm.pose.position_m + self._origin_m, rotation_rad, fingers_m])
