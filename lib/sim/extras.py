"""Objects that the `distractors` perturbation adds to a scene, and the surfaces on which they may stand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import mujoco

from lib.sim.props import Prop
from lib.sim.solids import Vector
from lib.sim.tabletop.layout import Footprint, Region


@dataclass(frozen=True)
class Surface:
    """A level surface on which extra objects may stand. `region` is in its own frame, and may overhang."""

    region: Region  # for the objects' centres
    gap_m: float = 0.06  # the room that the robot needs round anything else on it
    origin_m: Vector = (0.0, 0.0, 0.0)
    yaw_rad: float = 0.0
    taken: Sequence[Footprint] = ()  # empty places that the task will need, in the world frame


@dataclass(frozen=True)
class Extra:
    """A loose object that the task is not about, and its starting pose in the world frame."""

    name: str
    prop: Prop
    centre_m: Vector
    yaw_rad: float


def add_extras(spec: mujoco.MjSpec, extras: Iterable[Extra]) -> dict[str, Prop]:
    """Add extra objects to a scene that has been laid out, and return their props by name."""
    added = {}
    for extra in extras:
        extra.prop.add_to(spec, extra.name, extra.centre_m, extra.yaw_rad)
        added[extra.name] = extra.prop
    return added
