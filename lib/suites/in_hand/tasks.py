"""The four in-hand tasks and their objects."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lib.core.declaration import format_numbers
from lib.core.suite import Task
from lib.sim.solids import Vector

TIMESTEP_S = 0.01
AT_GOAL_RAD = 0.1
MIN_AT_GOAL = 0.5  # the share of its steps that a rotation task must spend at the goal
NEAR_M = 0.0224
NEAR_RAD = math.radians(10)


@dataclass(frozen=True, kw_only=True)
class Solid:
    """The object that the hand holds. Its own z axis is its long axis."""

    name: str  # also the name of its grasp file
    shape: Literal["cylinder", "box", "capsule"]
    half_size_m: Vector
    mass_kg: float = 0.1
    lying: bool = False  # it starts lying along y, and otherwise standing


@dataclass(frozen=True, kw_only=True)
class InHandTask(Task):
    """A task of moving the object to a target pose, or of following one that spins.

    The target is the object's starting pose, shifted along y and rotated about its centre.
    """

    instruction: str
    solid: Solid
    # At each step, a command of 1 adds this angle plus this share of the joint's range to its target.
    increment_rad: float = 0.0
    increment_of_range: float = 0.0
    spin_rad_s: float = 0.0  # the target spins about +z at this speed
    roll_rad: float | None = None  # the target's roll about the long axis; with None, any roll counts
    # The target's shift along y is drawn from one of these ranges.
    shifts_m: tuple[tuple[float, float], ...] = ((0.0, 0.0),)
    network: str = ""  # the task whose network the policy and the reference use, if not this one
    timestep_s: float = TIMESTEP_S

    def draw_shift_m(self, rng: np.random.Generator) -> float:
        """Draw how far along y the target is from the object's start."""
        return rng.uniform(*self.shifts_m[rng.integers(len(self.shifts_m))])

    def describe(self, seed: int) -> str:
        solid, shift_m = self.solid, self.draw_shift_m(self.random_streams(seed, 1)[0])
        roll = "any roll" if self.roll_rad is None else f"rolled {format_numbers(self.roll_rad)} rad"
        return (
            f"{self.instruction}\n{solid.name}: a {'lying' if solid.lying else 'standing'} {solid.shape}, "
            f"half size {format_numbers(solid.half_size_m)} m, {format_numbers(solid.mass_kg)} kg\n"
            f"goal: shifted {format_numbers(shift_m)} m, {roll}, "
            f"spinning at {format_numbers(self.spin_rad_s)} rad/s"
        )

    @property
    def judges_orientation(self) -> bool:
        """Whether the object's orientation counts towards success."""
        return bool(self.spin_rad_s) or self.roll_rad is not None


CYLINDER = Solid(name="cylinder", shape="cylinder", half_size_m=(0.035, 0.035, 0.035))
CUBOID = Solid(name="cuboid", shape="box", half_size_m=(0.03, 0.025, 0.035))
ROD = Solid(name="rod", shape="capsule", half_size_m=(0.025, 0.025, 0.08), lying=True)

TASKS = (
    InHandTask(
        name="cylinder_rotation",
        instruction="Keep the upright cylinder (0.07 across, 0.07 tall, 0.1 kg) turning about +z at 1 rad/s, "
        "in step with the target.",
        solid=CYLINDER,
        spin_rad_s=1.0,
        increment_of_range=0.05,  # 0.1 of a range scaled to [-1, 1]
        horizon_steps=400,
        max_decisions=100,
    ),
    InHandTask(
        name="cuboid_rotation",
        instruction="Keep the upright cuboid (0.06 by 0.05, 0.07 tall, 0.1 kg) turning about +z at "
        "0.2 rad/s, in step with the target.",
        solid=CUBOID,
        spin_rad_s=0.2,
        increment_of_range=0.05,
        horizon_steps=200,
        max_decisions=100,
    ),
    InHandTask(
        name="translation",
        instruction="Shift the rod (0.05 across, 0.16 long, 0.1 kg) until its centre is at the target.",
        solid=ROD,
        shifts_m=((-0.05, -0.04), (0.04, 0.05)),
        increment_rad=0.04167,
        horizon_steps=300,
        max_decisions=120,
    ),
    InHandTask(
        name="translation_rotation",
        instruction="Shift the rod (0.05 across, 0.16 long, 0.1 kg) by 45 mm along +y, and turn it by -40 "
        "degrees about its long axis, to the target pose.",
        solid=ROD,
        shifts_m=((0.045, 0.045),),
        roll_rad=math.radians(-40),
        increment_rad=0.04167,
        horizon_steps=300,
        max_decisions=120,
    ),
)
