"""Fruit and vegetables. The round ones collide as upright cylinders, so that they stay where they are put."""

import math

import numpy as np

from lib.sim import textures
from lib.sim.props.prop import Prop, Skin, in_looks
from lib.sim.props.shapes import ball, lathe, tube
from lib.sim.props.solids import box, cylinder
from lib.sim.textures import Rgb

_STALK = (0.3, 0.22, 0.1)
_LEAF = (0.2, 0.45, 0.14)
_Y, _Z = (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


@in_looks((0.96, 0.46, 0.05), (0.92, 0.38, 0.04), (0.98, 0.53, 0.08))
def pumpkin(rgb: Rgb) -> Prop:
    r, h, stem_m, ribs = 0.03, 0.029, 0.014, 8
    body = lathe(
        ball(r, h - stem_m / 2, dimple_m=0.007, rings=8), 4 * ribs, ribs, flutes=(0.88, 0.98, 1, 0.98)
    )
    grooves = 0.5 + 0.5 * np.sin(np.linspace(0, math.pi, 32)) ** 0.5
    path_m = [(0, 0, 0.008), (0, 0, 0.017), (0.001, 0, 0.023), (0.004, 0, 0.0275), (0.0043, 0, 0.0279)]
    skins = (
        Skin(body.at(z_m=-stem_m / 2), textures.tinted(rgb, np.tile(grooves, (4, 1))), gloss=0.25),
        Skin(tube(path_m, (0.008, 0.0045, 0.0036, 0.0032, 0), _Y, sides=6), (0.24, 0.3, 0.1)),
    )
    return Prop(
        "pumpkin", (r, r, h), 0.08, (cylinder(r, -h, h - stem_m),), skins, grasp_m=(0, 0, -stem_m / 2)
    )


@in_looks((0.76, 0.08, 0.08), (0.5, 0.72, 0.14))
def apple(rgb: Rgb) -> Prop:
    r, h, stem_m = 0.03, 0.032, 0.009
    # Broader at the shoulder than at the foot.
    profile = [
        (radius * (0.98 + 4 * z), z) for radius, z in ball(r, h - stem_m / 2, dimple_m=0.009, rings=10)
    ]
    peel = textures.tinted(rgb, 1 + 0.035 * textures.noise(64, (9, 3)))
    stalk = tube([(0, 0, 0.014), (0.0005, 0, 0.025), (0.003, 0, 0.0315)], 0.0013, _Y, sides=5)
    leaf = tube([(0.001, 0, 0.025), (-0.007, 0, 0.0275), (-0.017, 0, 0.027)], (0, 0.004, 0), _Y, sides=4)
    skins = (
        Skin(lathe(profile, 16).at(z_m=-stem_m / 2), peel, gloss=0.6),
        Skin(stalk, _STALK),
        Skin(leaf, _LEAF),
    )
    return Prop("apple", (r, r, h), 0.11, (cylinder(r, -h, h - stem_m),), skins, grasp_m=(0, 0, -stem_m / 2))


@in_looks((1.0, 0.6, 0.08), (1.0, 0.56, 0.05))
def orange(rgb: Rgb) -> Prop:
    r, h = 0.03, 0.029
    skins = (
        Skin(
            lathe(ball(r, h - 0.0003, rings=10), 16, repeats=2), textures.speckle(rgb, 0.025, 64), gloss=0.35
        ),
        Skin(lathe([(0.003, h - 0.001), (0, h)], sides=5), _LEAF),
    )
    return Prop("orange", (r, r, h), 0.11, (cylinder(r, -h, h),), skins)


@in_looks((0.97, 0.83, 0.18), (0.88, 0.84, 0.22))
def banana(rgb: Rgb) -> Prop:
    along = np.array([-1, -0.99, -0.85, -0.6, -0.3, 0, 0.3, 0.55, 0.75, 0.84, 0.99, 1])
    radii_m = np.array([0, 3, 10, 14, 15, 15, 15, 14, 10, 4.5, 4, 0]) / 1000
    path_m = np.column_stack([0.073 * along, 0.013 - 0.0385 * along**2, np.zeros_like(along)])
    ripeness = np.interp(np.linspace(0, 1, 64), (0.03, 0.12, 0.92, 0.97), (0.3, 1, 1, 0.25))
    peel = textures.tinted(rgb, ripeness[:, None] + 0.02 * textures.noise(64, (6, 1)))
    ends = (box((0.021, 0.009, 0.011), (0.046 * side, -0.005, 0), -0.62 * side) for side in (-1, 1))
    solids = (box((0.03, 0.014, 0.015), (0, 0.011, 0)), *ends)
    skins = (Skin(tube(path_m, radii_m, _Z), peel, gloss=0.2),)
    return Prop("banana", (0.075, 0.028, 0.015), 0.1, solids, skins, grasp_m=(0, 0.011, 0))
