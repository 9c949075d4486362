"""Toys, crockery and things from round the house."""

import math

import numpy as np

from lib.sim import textures
from lib.sim.props import labels
from lib.sim.props.labels import Label
from lib.sim.props.prop import COLOURS, Prop, Skin, in_colours, in_looks
from lib.sim.props.shapes import cuboid, lathe, tube
from lib.sim.props.solids import box, cylinder, ring
from lib.sim.textures import Rgb

_STICKERS = ("white", "#ffd500", "#d01818", "#ff7a00", "#0a9c3c", "#1050d0")


@in_colours
def block(colour: str, rgb: Rgb) -> Prop:
    half = (0.0225, 0.0225, 0.0225)
    return Prop(f"{colour} block", half, 0.05, (box(half),), (Skin(cuboid(half, 0.0015), rgb, gloss=0.15),))


@in_looks(*range(6))
def rubiks_cube(scramble: int) -> Prop:
    half = (0.028, 0.028, 0.028)
    faces = np.random.default_rng(scramble).permutation(np.repeat(_STICKERS, 9)).reshape(6, 9)
    picture = labels.column([labels.stickers(face) for face in faces.tolist()])
    skin = Skin(cuboid(half, 0.0015, panels=range(6)), picture, gloss=0.2)
    return Prop("Rubik's cube", half, 0.09, (box(half),), (skin,))


@in_colours
def mug(colour: str, rgb: Rgb) -> Prop:
    """Its handle points along +x. It collides as an octagon, so it also rests on its side."""
    r, h, axis_x = 0.03, 0.036, -0.012
    solids = (
        *ring(8, r, 0.005, h, axis_x),
        cylinder(0.028, -h, -0.028, axis_x),
        box((0.012, 0.005, 0.022), (0.03, 0, 0)),
    )
    outside = lathe([(0, -h), (0.027, -h), (r, -0.032), (r, 0.0325)], sides=24)
    lip = [(r, 0.0325), (r, 0.035), (0.0285, h), (0.026, 0.0355)]
    inside = lathe([*lip, (0.025, -0.024), (0.021, -0.028), (0, -0.028)], sides=24)
    turn = np.linspace(-math.pi / 2, math.pi / 2, 11)
    loop_m = np.column_stack(
        [0.0155 + 0.022 * np.cos(turn).clip(0) ** 0.7, np.zeros_like(turn), 0.018 * np.sin(turn)]
    )
    # A pale glaze, over the lip and darker with depth, shows from any side which end is open.
    glaze = textures.tinted((0.95, 0.93, 0.88), np.tile(np.linspace(0.55, 1, 128)[:, None], (1, 4)))
    skins = (
        Skin(outside.at(axis_x) + tube(loop_m, 0.0045, (0.0, 1.0, 0.0)), rgb, gloss=0.6),
        Skin(inside.at(axis_x), glaze, gloss=0.3),
    )
    return Prop(f"{colour} mug", (0.042, r, h), 0.12, solids, skins, grasp_m=(axis_x, 0, 0))


@in_looks((0.98, 0.84, 0.2), (0.35, 0.7, 0.92))
def sponge(rgb: Rgb) -> Prop:
    x, y, z = half = (0.042, 0.028, 0.015)
    pores = textures.tinted(rgb, 1 - 0.3 * (textures.noise(64, 0.9) - 0.8).clip(0, 1))
    skins = (
        Skin(cuboid((x, y, 0.011), 0.003).at(z_m=0.011 - z), pores, gloss=0),
        Skin(
            cuboid((x, y, 0.0045), 0.002).at(z_m=z - 0.0045),
            textures.speckle((0.1, 0.4, 0.2), 0.15, 64),
            gloss=0,
        ),
    )
    return Prop("sponge", half, 0.02, (box(half),), skins)


@in_looks("blue", "black", "green")
def marker(colour: str) -> Prop:
    r, h = 0.009, 0.06
    plug = lathe([(0, -h), (0.007, -h), (0.007, -0.054)], sides=12)
    cap = lathe([(0.008, 0.022), (r, 0.022), (r, 0.05), (0.007, h), (0, h)], sides=12)
    barrel = lathe([(0.007, -0.054), (0.0082, -0.054), (0.0082, 0.022)], sides=12, repeats=2)
    lettering = Label("MARKER", "dry erase", "#f4f4f4", "#202020").panel(aspect=3).rotate(90, expand=True)
    skins = (
        Skin((plug + cap).lying(), COLOURS[colour], gloss=0.4),
        Skin(barrel.lying(), lettering, gloss=0.4),
    )
    return Prop("marker", (h, r, r), 0.02, (box((h, r, r)),), skins)


@in_looks(("#f7b6cc", "#c4648a"), ("#b8e6d4", "#4c9a7e"))
def soap(shades: tuple[str, str]) -> Prop:
    half = (0.04, 0.025, 0.013)
    top = Label("SOAP", "pure and mild", *shades).panel(aspect=1.6, margin=0.18)
    face = top.crop((0, 0.08 * top.height, top.width, 0.92 * top.height))
    plain = face.crop((0, 0, 1, 1)).resize(face.size)
    skin = Skin(cuboid(half, 0.008, panels=(0, 0, 1, 1, 1, 1)), labels.column([face, plain]), gloss=0.4)
    return Prop("soap", half, 0.09, (box(half),), (skin,))
