"""What a prop is, and how it joins a scene."""

import math
from dataclasses import dataclass

import mujoco
from numpy.typing import ArrayLike

from lib.sim.props.solids import Solid, Vector

COLLISION_GROUP = 3


@dataclass(frozen=True)
class Cavity:
    """A container's inside, centred on the z axis of its frame. Heights are in that frame too."""

    half_size_m: tuple[float, float]  # clear from floor to rim; both are the radius if it is round
    floor_z_m: float
    rim_z_m: float
    is_round: bool = False


@dataclass(frozen=True)
class Prop:
    """A rigid object. Its frame sits at the centre of its bounding box, with z up when it is at rest."""

    name: str  # as an instruction would call it
    half_size_m: Vector
    mass_kg: float
    solids: tuple[Solid, ...]
    rgb: Vector = (0.6, 0.6, 0.6)
    cavity: Cavity | None = None
    grasp_m: Vector = (0.0, 0.0, 0.0)  # the middle of the part that fingers close on, along y

    def add_to(
        self, spec: mujoco.MjSpec, name: str, position_m: ArrayLike, yaw_rad: float = 0.0, fixed: bool = False
    ) -> mujoco.MjsBody:
        """Add a body, with a free joint of the same name unless it is fixed.

        It rests on a surface when `position_m` is `half_size_m[2]` above it.
        """
        yaw_wxyz = (math.cos(yaw_rad / 2), 0, 0, math.sin(yaw_rad / 2))
        body = spec.worldbody.add_body(name=name, pos=position_m, quat=yaw_wxyz)
        if not fixed:
            body.add_freejoint(name=name)
        density = self.mass_kg / sum(solid.volume_m3 for solid in self.solids)
        for solid in self.solids:
            shape = {"type": solid.kind, "size": solid.size_m, "pos": solid.centre_m, "quat": solid.wxyz}
            body.add_geom(**shape, density=density, group=COLLISION_GROUP)
            body.add_geom(**shape, density=0, contype=0, conaffinity=0, rgba=(*self.rgb, 1))
        return body
