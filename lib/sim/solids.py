"""The primitive solids from which every prop, fixture and obstacle is built. Lengths are in metres.

Each function returns a `Solid` or several, and `Solid.add_to` makes one a MuJoCo geom. Contacts are most of
the cost of physics, so use few solids for anything that collides.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from lib.sim.rotations import from_vector_rad, from_yaw, to_wxyz, yaw_to_wxyz

type Vector = tuple[float, float, float]
type Span = tuple[float, float]  # two ends along one axis

_ORIGIN = (0.0, 0.0, 0.0)
# A container's walls stop this far above its underside, so that only its floor touches the table.
_WALL_LIFT_M = 0.002


@dataclass(frozen=True)
class Solid:
    """A box, cylinder, capsule, sphere or ellipsoid, placed in the frame of the body that will hold it."""

    kind: mujoco.mjtGeom
    size_m: Vector  # as MuJoCo reads it for this kind
    volume_m3: float
    centre_m: Vector
    yaw_rad: float = 0.0

    @property
    def wxyz(self) -> tuple[float, float, float, float]:
        return yaw_to_wxyz(self.yaw_rad)

    def scaled(self, factor: float) -> Self:
        """Return the solid enlarged about the body's origin."""
        size_m, centre_m = (_vector(np.multiply(factor, each)) for each in (self.size_m, self.centre_m))
        return replace(self, size_m=size_m, volume_m3=self.volume_m3 * factor**3, centre_m=centre_m)

    def add_to(self, body: mujoco.MjsBody, **options: Any) -> mujoco.MjsGeom:
        """Add it to a body as a geom. `options` are MuJoCo's geom attributes, such as `rgba` or `mass`."""
        return body.add_geom(type=self.kind, size=self.size_m, **(self._pose() | options))

    def _pose(self) -> dict[str, Any]:
        return {"pos": self.centre_m, "quat": self.wxyz}


@dataclass(frozen=True)
class Tilted(Solid):
    """A solid that is first pitched about its own y axis, top towards +x, and then turned by its yaw."""

    pitch_rad: float = 0.0

    @property
    def wxyz(self) -> tuple[float, float, float, float]:
        w, x, y, z = to_wxyz(from_yaw(self.yaw_rad) @ from_vector_rad((0, self.pitch_rad, 0))).tolist()
        return w, x, y, z


@dataclass(frozen=True)
class Rod(Solid):
    """A cylinder or a capsule that is placed by its two ends."""

    ends_m: tuple[float, ...] = ()

    def scaled(self, factor: float) -> Self:
        return replace(super().scaled(factor), ends_m=tuple(factor * each for each in self.ends_m))

    def _pose(self) -> dict[str, Any]:
        return {"fromto": self.ends_m}


@dataclass(frozen=True)
class Hull(Solid):
    """A convex solid given by its corners. Its size and centre are those of its bounding box.

    Its geom needs a mesh of the corners, which `Prop.add_to` adds.
    """

    corners_m: tuple[float, ...] = ()  # x, y and z of each in turn, measured from the centre

    def scaled(self, factor: float) -> Self:
        return replace(super().scaled(factor), corners_m=tuple(factor * each for each in self.corners_m))


def hull(corners_m: np.ndarray) -> Solid:
    """Return the smallest convex solid that holds these points."""
    low_m, high_m = corners_m.min(axis=0), corners_m.max(axis=0)
    centre_m = (low_m + high_m) / 2
    return Hull(
        mujoco.mjtGeom.mjGEOM_MESH,
        _vector(high_m - centre_m),
        float(ConvexHull(corners_m).volume),
        _vector(centre_m),
        corners_m=tuple((corners_m - centre_m).ravel().tolist()),
    )


def box(half_size_m: ArrayLike, centre_m: ArrayLike = _ORIGIN, yaw_rad: float = 0.0) -> Solid:
    """Return a box with these half lengths, turned about z by `yaw_rad`."""
    half_m = _vector(half_size_m)
    return Solid(mujoco.mjtGeom.mjGEOM_BOX, half_m, 8 * math.prod(half_m), _vector(centre_m), yaw_rad)


def box_between(x_m: Span, y_m: Span, z_m: Span) -> Solid:
    """Return the box that fills a span on each axis. The ends of a span may come in either order."""
    spans_m = x_m, y_m, z_m
    return box(
        [abs(end - start) / 2 for start, end in spans_m], [(start + end) / 2 for start, end in spans_m]
    )


def about(middle_m: float, half_m: float) -> Span:
    """Return the span that reaches `half_m` to each side of `middle_m`."""
    return middle_m - half_m, middle_m + half_m


def rod(start_m: ArrayLike, end_m: ArrayLike, radius_m: float, rounded: bool = False) -> Solid:
    """Return a cylinder between two points, or a capsule if its ends are `rounded`."""
    start, end = _vector(start_m), _vector(end_m)
    kind = mujoco.mjtGeom.mjGEOM_CAPSULE if rounded else mujoco.mjtGeom.mjGEOM_CYLINDER
    volume_m3 = math.pi * radius_m**2 * (math.dist(start, end) + rounded * 4 / 3 * radius_m)
    return Rod(kind, (radius_m, 0.0, 0.0), volume_m3, _vector(np.add(start, end) / 2), ends_m=start + end)


def sphere(radius_m: float, centre_m: ArrayLike = _ORIGIN) -> Solid:
    volume_m3 = 4 / 3 * math.pi * radius_m**3
    return Solid(mujoco.mjtGeom.mjGEOM_SPHERE, (radius_m, 0.0, 0.0), volume_m3, _vector(centre_m))


def pillar(
    radius_m: float, half_height_m: float, centre_m: ArrayLike = _ORIGIN, yaw_rad: float = 0.0
) -> Solid:
    """Return an upright cylinder, placed by its centre."""
    size_m, volume_m3 = (radius_m, half_height_m, 0.0), math.pi * radius_m**2 * (2 * half_height_m)
    return Solid(mujoco.mjtGeom.mjGEOM_CYLINDER, size_m, volume_m3, _vector(centre_m), yaw_rad)


def cylinder(radius_m: float, bottom_z_m: float, top_z_m: float, x_m: float = 0.0) -> Solid:
    """Return an upright cylinder, placed by the heights of its ends."""
    half_height_m = (top_z_m - bottom_z_m) / 2
    return pillar(radius_m, half_height_m, (x_m, 0.0, bottom_z_m + half_height_m))


def ring(
    sides: int, radius_m: float, wall_m: float, half_height_m: float, x_m: float = 0.0
) -> tuple[Solid, ...]:
    """Return boxes that form a polygonal wall, with their outer faces `radius_m` from its axis.

    The first faces +x.
    """
    lift_m = _WALL_LIFT_M / 2
    half_size_m = (wall_m / 2, radius_m * math.tan(math.pi / sides), half_height_m - lift_m)
    middle_m = radius_m - wall_m / 2
    yaws_rad = (math.tau * side / sides for side in range(sides))
    return tuple(
        box(half_size_m, (x_m + middle_m * math.cos(yaw), middle_m * math.sin(yaw), lift_m), yaw)
        for yaw in yaws_rad
    )


def tray(half_size_m: Vector, wall_m: float) -> tuple[Solid, ...]:
    """Return the floor and the four walls of an open box with these outer half lengths."""
    x, y, z = half_size_m
    half, lift = wall_m / 2, _WALL_LIFT_M / 2
    return (
        box((x, y, half), (0.0, 0.0, half - z)),
        *(box((half, y, z - lift), (side * (x - half), 0.0, lift)) for side in (-1, 1)),
        *(box((x, half, z - lift), (0.0, side * (y - half), lift)) for side in (-1, 1)),
    )


def ellipsoid(radii_m: Vector, centre_m: Vector = _ORIGIN) -> Solid:
    """Return an ellipsoid, or a sphere if the three radii are equal."""
    kind = mujoco.mjtGeom.mjGEOM_SPHERE if len(set(radii_m)) == 1 else mujoco.mjtGeom.mjGEOM_ELLIPSOID
    return Solid(kind, radii_m, 4 / 3 * math.pi * math.prod(radii_m), centre_m)


def feet(count: int, radius_m: float, bottom_z_m: float) -> tuple[Solid, ...]:
    """Return small balls in a circle for a prop to stand on. Each makes only one contact."""
    size_m, angles = 0.004, (math.tau * index / count for index in range(count))
    return tuple(
        ellipsoid(
            (size_m,) * 3, (radius_m * math.cos(angle), radius_m * math.sin(angle), bottom_z_m + size_m)
        )
        for angle in angles
    )


def cone(
    sides: int, low_m: tuple[float, float], high_m: tuple[float, float], wall_m: float
) -> tuple[Solid, ...]:
    """Return boxes that form a sloping wall between two level circles, each given as (radius, height)."""
    (low_r, low_z), (high_r, high_z) = low_m, high_m
    radius_m, slant_m = (low_r + high_r) / 2, math.dist(low_m, high_m)
    size_m = (wall_m / 2, 1.15 * radius_m * math.tan(math.pi / sides), slant_m / 2)
    return tuple(
        Tilted(
            mujoco.mjtGeom.mjGEOM_BOX,
            size_m,
            8 * math.prod(size_m),
            (radius_m * math.cos(yaw), radius_m * math.sin(yaw), (low_z + high_z) / 2),
            yaw,
            math.atan2(high_r - low_r, high_z - low_z),
        )
        for yaw in (math.tau * side / sides for side in range(sides))
    )


def capsule(radius_m: float, bottom_z_m: float, top_z_m: float, x_m: float = 0.0) -> Solid:
    """Return an upright capsule, placed by the heights of its tips."""
    half_m = (top_z_m - bottom_z_m) / 2 - radius_m
    volume_m3 = math.pi * radius_m**2 * (2 * half_m + 4 / 3 * radius_m)
    centre_m = (x_m, 0.0, (bottom_z_m + top_z_m) / 2)
    return Solid(mujoco.mjtGeom.mjGEOM_CAPSULE, (radius_m, half_m, 0.0), volume_m3, centre_m)


def _vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z
