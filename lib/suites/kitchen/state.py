"""The true state of a kitchen, which goals, perception and the reference read."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from lib.sim.arms.gripper_state import GripperState
from lib.sim.extras import Surface
from lib.sim.goals import Goal
from lib.sim.ik import Pose
from lib.sim.objects import Item, Items
from lib.sim.props import Prop
from lib.sim.rotations import from_vector_rad
from lib.suites.kitchen.fixtures.builder import Indicator, Inventory
from lib.suites.kitchen.parts import Floor, Mechanism, Place

_RESTING_M = 0.012
_BELOW_RIM_M = 0.008


@dataclass(frozen=True, kw_only=True)
class Case:
    """A built kitchen for one task and seed. The model's `qpos0` is the start of all but the robot."""

    model: mujoco.MjModel
    instruction: str
    goals: tuple[Goal["KitchenState"], ...]
    floor: Floor
    start: tuple[float, float, float]  # the robot's x (m), y (m) and yaw (rad)
    robot_body: int  # the id of the robot's root body
    mechanisms: dict[str, Mechanism]  # those that can move
    places: dict[str, Place]  # those that the task names
    objects: dict[str, Prop]  # the task's, then the distractors
    free_surfaces: list[Surface]
    indicators: tuple[Indicator, ...]
    inventory: Inventory  # every handle and place, whether or not the task uses it


class KitchenState:
    """Reads a kitchen's objects, mechanisms and places from the simulation.

    Its only memory is `held_s`: for each goal, the seconds counted so far if it is a `Hold`.
    """

    def __init__(self, case: Case, data: mujoco.MjData) -> None:
        self.case, self.goals, self.floor = case, case.goals, case.floor
        self.mechanisms, self.places = case.mechanisms, case.places
        self.items = Items(case.model, data, case.objects, {"robot": [case.model.body(case.robot_body).name]})
        self.held_s = np.zeros(len(case.goals))
        self._model, self._data = case.model, data
        self._joints = {name: case.model.joint(name) for name in case.mechanisms}
        self._sites = {
            name: case.model.site(name).id for name in (*case.inventory.handles, *case.inventory.places)
        }
        self._kinds: dict[str, list[Item]] = {}
        for item in self.items.movable:
            self._kinds.setdefault(item.prop.name, []).append(item)
        self._is_robot = case.model.body_rootid[case.model.geom_bodyid] == case.robot_body

    def of_kind(self, kind: str) -> list[Item]:
        """Return the movable objects whose prop has this name."""
        return self._kinds[kind]

    def opening(self, mechanism: str) -> float:
        """Return how far a mechanism is open, from 0 to 1."""
        joint = self._joints[mechanism]
        return min(1.0, max(0.0, float(self._data.qpos[joint.qposadr[0]] / joint.range[1])))

    def is_on(self, mechanism: str) -> bool:
        """Whether a mechanism counts as open or on."""
        return self.opening(mechanism) >= self.mechanisms[mechanism].open_from

    def site(self, name: str) -> Pose:
        """Return the pose of the middle of a place's floor, or of a mechanism's handle."""
        site = self._sites[name]
        return Pose(self._data.site_xpos[site].copy(), self._data.site_xmat[site].reshape(3, 3).copy())

    def handle(self, mechanism: str, opening: float | None = None) -> Pose:
        """Return the pose of a mechanism's handle, as it is now or at another opening."""
        pose, joint = self.site(mechanism), self._joints[mechanism]
        if opening is None:
            return pose
        motion = self._data.xaxis[joint.id] * (opening * joint.range[1] - self._data.qpos[joint.qposadr[0]])
        if joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE:
            return Pose(pose.position_m + motion, pose.rotation)
        turn, anchor_m = from_vector_rad(motion), self._data.xanchor[joint.id]
        return Pose(anchor_m + turn @ (pose.position_m - anchor_m), turn @ pose.rotation)

    def encloses(self, place: str, item: Item) -> bool:
        """Whether an object's centre is above a place's floor and within the place's height."""
        where, site = self.places[place], self.site(place)
        x_m, y_m, z_m = ((item.position_m - site.position_m) @ site.rotation).tolist()
        half_x_m, half_y_m = where.half_size_m
        over = (
            math.hypot(x_m, y_m) < half_x_m if where.is_round else abs(x_m) < half_x_m and abs(y_m) < half_y_m
        )
        return over and 0 < z_m < where.height_m

    def rests_at(self, place: str, item: Item) -> bool:
        """Whether an object is on a place's floor, or at least partly below its rim."""
        height_m = item.bottom_m - self._data.site_xpos[self._sites[place], 2]
        limit_m = max(_RESTING_M, self.places[place].rim_m - _BELOW_RIM_M)
        return bool(height_m < limit_m) and self.encloses(place, item)

    def place_of(self, item: Item) -> Place | None:
        """Return the smallest place on a fixture that encloses an object, or None."""
        found = [
            place
            for name, place in self.places.items()
            if name not in self.items and self.encloses(name, item)
        ]
        return min(found, key=lambda place: math.prod(place.half_size_m), default=None)

    def touched(self, item: Item) -> bool:
        """Whether the robot touches an object."""
        return bool(self.items.hands_on(item.name))

    def handled(self, mechanism: str) -> bool:
        """Whether the robot touches a mechanism's handle."""
        pairs = self._data.contact.geom
        return bool(((pairs == self._model.geom(mechanism).id) & self._is_robot[pairs[:, ::-1]]).any())

    def show(self) -> None:
        """Show or hide water, flames and lamps to match their switches. Call it before rendering."""
        for indicator in self.case.indicators:
            self._model.geom(indicator.geom).rgba[3] = indicator.opacity * self.is_on(indicator.switch)


@dataclass(frozen=True)
class KitchenGripperState(GripperState):
    """A gripper that may hold a handle as well as a loose object."""

    still_below_per_s = 0.4

    handle: str | None  # the mechanism whose handle is squeezed between both fingers

    @property
    def is_holding(self) -> bool:
        return self.held is not None or self.handle is not None


@dataclass(frozen=True)
class Truth:
    """The true state of the kitchen and the robot. It is valid until the world next moves."""

    scene: KitchenState
    hand: KitchenGripperState
    base: np.ndarray  # x, y and yaw
    torso_m: float
    last_action: np.ndarray  # the native action that was last commanded
