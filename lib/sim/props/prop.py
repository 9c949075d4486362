"""The `Prop` class, and decorators for the functions that make props."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lib.core.errors import UsageError, choose
from lib.sim.rotations import yaw_to_wxyz
from lib.sim.shapes import Shape, add_mesh
from lib.sim.solids import Hull, Solid, Vector
from lib.sim.textures import Rgb, add_material

VISUAL_GROUP = 1
COLLISION_GROUP = 3

COLOURS: dict[str, Rgb] = {
    "red": (0.82, 0.09, 0.08),
    "green": (0.1, 0.62, 0.2),
    "blue": (0.1, 0.3, 0.85),
    "yellow": (0.98, 0.85, 0.1),
    "orange": (0.96, 0.48, 0.08),
    "purple": (0.5, 0.2, 0.7),
    "pink": (0.96, 0.55, 0.7),
    "teal": (0.1, 0.58, 0.6),
    "white": (0.93, 0.93, 0.9),
    "grey": (0.48, 0.5, 0.53),
    "black": (0.12, 0.12, 0.13),
}


@dataclass(frozen=True)
class Cavity:
    """The inside of a container, centred on the z axis of the prop's frame and with heights in that frame."""

    half_size_m: tuple[float, float]  # the free space from floor to rim; both are the radius if it is round
    floor_z_m: float
    rim_z_m: float
    is_round: bool = False


@dataclass(frozen=True, eq=False)
class Skin:
    """A painted surface of a prop. It is only drawn: it has no mass and does not collide."""

    shape: Shape
    paint: Rgb | Image.Image
    gloss: float = 0.1
    opacity: float = 1.0


@dataclass(frozen=True)
class Prop:
    """A rigid object. Its frame is at the centre of its bounding box, with z up when it stands normally."""

    name: str  # what an instruction calls it
    half_size_m: Vector
    mass_kg: float
    solids: tuple[Solid, ...] = field(repr=False)
    skins: tuple[Skin, ...] = field(repr=False)
    cavity: Cavity | None = None
    grasp_m: Vector = (0.0, 0.0, 0.0)  # the middle of the part to grasp, with the fingers closing along y
    mesh_digest: str = ""  # a hash of the files that `from_mesh` made it from

    def scaled(self, factor: float) -> "Prop":
        """Return the prop at `factor` times its size and with the same density.

        Containers cannot be scaled.
        """
        if self.cavity is not None:
            raise UsageError(f"The {self.name} is a container, and containers cannot be scaled.")

        def times(vector: Vector) -> Vector:
            return factor * vector[0], factor * vector[1], factor * vector[2]

        return replace(
            self,
            half_size_m=times(self.half_size_m),
            mass_kg=self.mass_kg * factor**3,
            solids=tuple(each.scaled(factor) for each in self.solids),
            skins=tuple(
                replace(skin, shape=Shape(factor * skin.shape.corners_m, skin.shape.uv))
                for skin in self.skins
            ),
            grasp_m=times(self.grasp_m),
        )

    def add_to(
        self, spec: mujoco.MjSpec, name: str, position_m: ArrayLike, yaw_rad: float = 0.0, fixed: bool = False
    ) -> mujoco.MjsBody:
        """Add the prop to a scene as a body, with a free joint of the same name unless it is `fixed`.

        It rests on a surface when `position_m` is `half_size_m[2]` above that surface.
        """
        body = spec.worldbody.add_body(name=name, pos=position_m, quat=yaw_to_wxyz(yaw_rad))
        if not fixed:
            body.add_freejoint(name=name)
        volume_m3 = sum(solid.volume_m3 for solid in self.solids)
        for index, solid in enumerate(self.solids):
            geom = solid.add_to(body, density=self.mass_kg / volume_m3, group=COLLISION_GROUP)
            if isinstance(solid, Hull):
                geom.meshname = spec.add_mesh(name=f"{name}/solid{index}", uservert=solid.corners_m).name
        for index, skin in enumerate(self.skins):
            asset = add_mesh(spec, f"{name}/skin{index}", skin.shape.mesh_fields)
            add_material(spec, asset, skin.paint, skin.gloss).rgba[3] = skin.opacity
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=asset,
                material=asset,
                density=0,
                contype=0,
                conaffinity=0,
                group=VISUAL_GROUP,
            )
        return body


def in_colours(make: Callable[[str, Rgb], Prop]) -> Callable[[str], Prop]:
    """Decorate a prop factory `make(colour, rgb)` to take only a colour's name, and cache its props."""
    cached = functools.cache(make)

    def factory(colour: str) -> Prop:
        colour = choose("colour", colour, COLOURS)
        return cached(colour, COLOURS[colour])

    factory.__doc__ = make.__doc__
    return factory


def in_looks[Look](*looks: Look) -> Callable[[Callable[[Look], Prop]], Callable[[np.random.Generator], Prop]]:
    """Decorate a prop factory `make(look)` to take a random generator and pick one of these `looks`.

    Each prop is built once. The generator's own sequence is not advanced, so adding a look never changes a
    layout.
    """

    def decorate(make: Callable[[Look], Prop]) -> Callable[[np.random.Generator], Prop]:
        cached = functools.cache(lambda index: make(looks[index]))

        def factory(rng: np.random.Generator) -> Prop:
            return cached(int(rng.spawn(1)[0].integers(len(looks))))

        factory.__doc__ = make.__doc__
        return factory

    return decorate
