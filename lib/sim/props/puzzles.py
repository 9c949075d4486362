"""Props for tasks that hide something, need precision or need a tool."""

import functools
import itertools
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lib.sim import textures
from lib.sim.props.prop import COLLISION_GROUP, COLOURS, Cavity, Prop, Skin, in_colours
from lib.sim.shapes import ball, box_surface, cuboid, join, lathe
from lib.sim.solids import Solid, Vector, about, box, box_between, cylinder, hull, tray
from lib.sim.textures import Rgb

PEG_PLAY_M = 0.002  # the socket's hole is this much longer and wider than the peg
COVER_INNER_HALF_M = 0.028
HOOK_HALF_M = (0.16, 0.05, 0.01)
HOOK_WIDTH_M = 0.02  # of its shaft and of its toe

_PEG_HALF_M = (0.013, 0.009, 0.04)
_BALLAST_SHARE = 0.8  # of a weighted bar's mass


@dataclass(frozen=True)
class Weighted(Prop):
    """A prop with a hidden weight inside, which puts its centre of mass at `centre_of_mass_x_m`."""

    centre_of_mass_x_m: float = 0.0

    def add_to(
        self, spec: mujoco.MjSpec, name: str, position_m: ArrayLike, yaw_rad: float = 0.0, fixed: bool = False
    ) -> mujoco.MjsBody:
        shell = replace(self, mass_kg=(1 - _BALLAST_SHARE) * self.mass_kg)
        body = Prop.add_to(shell, spec, name, position_m, yaw_rad, fixed)
        ballast = box((0.01,) * 3, (self.centre_of_mass_x_m / _BALLAST_SHARE, 0, 0))
        mass_kg = _BALLAST_SHARE * self.mass_kg
        ballast.add_to(body, mass=mass_kg, contype=0, conaffinity=0, group=COLLISION_GROUP)
        return body


@functools.cache
def cuboid_prop(name: str, colour: str, half_size_m: Vector, mass_kg: float = 0.05) -> Prop:
    """Return a plain box of one colour, labelled "<colour> <name>"."""
    skin = Skin(cuboid(half_size_m, 0.0005), COLOURS[colour], gloss=0.15)
    return Prop(f"{colour} {name}", half_size_m, mass_kg, (box(half_size_m),), (skin,))


@functools.cache
def bar(colour: str, half_size_m: Vector, mass_kg: float) -> Prop:
    """Return a long box that can lie across another."""
    # Two crossed box geoms often get a single contact, on which the upper one never stops rocking.
    corners_m = np.array(list(itertools.product((-1, 1), repeat=3))) * half_size_m
    return replace(cuboid_prop("bar", colour, half_size_m, mass_kg), solids=(hull(corners_m),))


def weighted_bar(centre_of_mass_x_m: float) -> Weighted:
    """Return a bar that looks the same wherever along it its centre of mass is."""
    plain = bar("orange", (0.12, 0.016, 0.014), 0.15)
    # It is grasped near its top, so that the fingertips stay clear of what it rests on.
    return Weighted(**vars(replace(plain, grasp_m=(0, 0, 0.006))), centre_of_mass_x_m=centre_of_mass_x_m)


@functools.cache
def cover() -> Prop:
    """Return an opaque box that is open at the bottom, and narrow enough for a gripper to take."""
    inner, outer, z = COVER_INNER_HALF_M, 0.032, 0.022
    top = box_between(about(0, outer), about(0, outer), (z - 0.004, z))

    def walls(raised_m: float) -> list[Solid]:
        spans = [(side * inner, side * outer) for side in (-1, 1)]
        return [
            *(box_between(span, about(0, outer), (-z, z - 0.004)) for span in spans),
            *(box_between(about(0, inner), span, (raised_m - z, z - 0.004)) for span in spans),
        ]

    skins = (
        Skin(join(map(box_surface, walls(0))), COLOURS["grey"]),
        Skin(box_surface(top), (0.3, 0.32, 0.35)),
    )
    # It stands on two of its walls, which halves its contacts with the table.
    return Prop("cover", (outer, outer, z), 0.06, (top, *walls(0.001)), skins)


@functools.cache
def piece(colour: str, shape: str, height: str, top: str) -> Prop:
    """Return a playing piece that is "round" or "square", "tall" or "short", and "dotted" or "plain"."""
    r, h = 0.018, {"tall": 0.028, "short": 0.014}[height]
    if shape == "round":
        solid, surface = cylinder(r, -h, h), lathe([(0, -h), (r, -h), (r, h), (0, h)], sides=28)
    else:
        solid, surface = box((r, r, h)), cuboid((r, r, h), 0.0005)
    dot = Skin(lathe([(0.008, h), (0.008, h + 0.0003), (0, h + 0.0003)]), COLOURS["black"], gloss=0)
    skins = (Skin(surface, COLOURS[colour]), *[dot] * (top == "dotted"))
    return Prop(f"{colour} {shape} {height} {top} piece", (r, r, h), 0.04, (solid,), skins)


@functools.cache
def lamp(rgb: Rgb = (0.2, 0.2, 0.22), radius_m: float = 0.022) -> Prop:
    """Return a ball that is only drawn. It is dark unless given a colour."""
    skin = Skin(lathe(ball(radius_m, radius_m)), rgb, gloss=0.5)
    return Prop("lamp", (radius_m,) * 3, 0.0, (), (skin,))


@in_colours
def peg(colour: str, rgb: Rgb) -> Prop:
    """Return a standing peg of rectangular section, which fits the `socket`."""
    return replace(cuboid_prop("peg", colour, _PEG_HALF_M, 0.04), grasp_m=(0, 0, 0.026))


@functools.cache
def socket() -> Prop:
    """Return a block with a hole that has sharp edges and is PEG_PLAY_M larger than the `peg`."""
    x, y, z = half = (0.04, 0.035, 0.018)
    hole_x, hole_y = (each + PEG_PLAY_M / 2 for each in _PEG_HALF_M[:2])
    floor = box_between(about(0, hole_x), about(0, hole_y), (-z, 0.006 - z))
    walls = (
        *(box_between((side * hole_x, side * x), about(0, y), (-z, z)) for side in (-1, 1)),
        *(box_between(about(0, hole_x), (side * hole_y, side * y), (-z, z)) for side in (-1, 1)),
    )
    # A dark lining makes the hole's edges stand out from above.
    lining = tray((hole_x + 0.0002, hole_y + 0.0002, z - 0.0002), 0.00025)
    skins = (
        Skin(join(map(box_surface, walls)), COLOURS["white"], gloss=0),
        Skin(join(map(box_surface, (floor, *lining))), COLOURS["black"], gloss=0),
    )
    return Prop("socket", half, 0.3, (floor, *walls), skins, Cavity((hole_x, hole_y), 0.006 - z, z))


@functools.cache
def outline(half_m: float) -> Prop:
    """Return a square drawn on the table, whose line runs just outside a square of this half width."""
    outer, z = half_m + 0.006, 0.0002
    spans = [(side * half_m, side * outer) for side in (-1, 1)]
    lines = (
        *(box_between(span, about(0, outer), (-z, z)) for span in spans),
        *(box_between(about(0, half_m), span, (-z, z)) for span in spans),
    )
    return Prop(
        "outline", (outer, outer, z), 0.0, (), (Skin(join(map(box_surface, lines)), COLOURS["black"]),)
    )


@functools.cache
def hook() -> Prop:
    """Return an L that lies flat. Its shaft runs along x, and its toe points along +y at the +x end."""
    x, y, z = HOOK_HALF_M
    solids = (
        box_between((-x, x), (-y, HOOK_WIDTH_M - y), (-z, z)),
        box_between((x - HOOK_WIDTH_M, x), (HOOK_WIDTH_M - y, y), (-z, z)),
    )
    skin = Skin(join(map(box_surface, solids)), textures.wood((0.42, 0.2, 0.1), size_px=128))
    return Prop("hook", HOOK_HALF_M, 0.06, solids, (skin,), grasp_m=(0.04 - x, HOOK_WIDTH_M / 2 - y, 0))


@in_colours
def cup(colour: str, rgb: Rgb) -> Prop:
    """Return a small square cup, heavy enough to stay put when something is dropped into it."""
    _, _, z = half = (0.026, 0.026, 0.016)
    base, *walls = solids = tray(half, 0.003)
    skins = (
        Skin(join(map(box_surface, walls)), rgb),
        Skin(box_surface(base).at(z_m=0.0001), COLOURS["white"]),
    )
    return Prop(f"{colour} cup", half, 0.15, solids, skins, Cavity((0.023, 0.023), 0.003 - z, z))
