"""Collision shapes: a few primitives a prop, because contacts are most of the cost of physics."""

import math
from dataclasses import dataclass

import mujoco

type Vector = tuple[float, float, float]

_ORIGIN = (0.0, 0.0, 0.0)
# Walls stop this far above the underside, so that the floor alone makes contacts with a table.
_WALL_LIFT_M = 0.002


@dataclass(frozen=True)
class Solid:
    kind: mujoco.mjtGeom
    size_m: Vector  # as MuJoCo reads it for this kind
    volume_m3: float
    centre_m: Vector
    yaw_rad: float = 0.0

    @property
    def wxyz(self) -> tuple[float, float, float, float]:
        return math.cos(self.yaw_rad / 2), 0.0, 0.0, math.sin(self.yaw_rad / 2)


def box(half_size_m: Vector, centre_m: Vector = _ORIGIN, yaw_rad: float = 0.0) -> Solid:
    return Solid(mujoco.mjtGeom.mjGEOM_BOX, half_size_m, 8 * math.prod(half_size_m), centre_m, yaw_rad)


def cylinder(radius_m: float, bottom_z_m: float, top_z_m: float, x_m: float = 0.0) -> Solid:
    height_m = top_z_m - bottom_z_m
    centre_m = (x_m, 0.0, bottom_z_m + height_m / 2)
    volume_m3 = math.pi * radius_m**2 * height_m
    return Solid(mujoco.mjtGeom.mjGEOM_CYLINDER, (radius_m, height_m / 2, 0.0), volume_m3, centre_m)


def ring(
    sides: int, radius_m: float, wall_m: float, half_height_m: float, x_m: float = 0.0
) -> tuple[Solid, ...]:
    """A polygonal wall whose outer faces are `radius_m` from its axis. The first one faces +x."""
    lift_m = _WALL_LIFT_M / 2
    half_size_m = (wall_m / 2, radius_m * math.tan(math.pi / sides), half_height_m - lift_m)
    middle_m = radius_m - wall_m / 2
    yaws_rad = (math.tau * side / sides for side in range(sides))
    return tuple(
        box(half_size_m, (x_m + middle_m * math.cos(yaw), middle_m * math.sin(yaw), lift_m), yaw)
        for yaw in yaws_rad
    )


def tray(half_size_m: Vector, wall_m: float) -> tuple[Solid, ...]:
    """A floor and four walls."""
    x, y, z = half_size_m
    half, lift = wall_m / 2, _WALL_LIFT_M / 2
    return (
        box((x, y, half), (0.0, 0.0, half - z)),
        *(box((half, y, z - lift), (side * (x - half), 0.0, lift)) for side in (-1, 1)),
        *(box((x, half, z - lift), (0.0, side * (y - half), lift)) for side in (-1, 1)),
    )
