"""Props."""

from collections.abc import Callable

from numpy.random import Generator

from lib.sim.props.prop import Cavity, Prop
from lib.sim.props.solids import Vector, box, cylinder, ring, tray

COLOURS: dict[str, Vector] = {
    "red": (0.8, 0.09, 0.08), "green": (0.1, 0.6, 0.2), "blue": (0.1, 0.28, 0.82), "yellow": (0.96, 0.82, 0.1),
    "orange": (0.96, 0.48, 0.08), "purple": (0.5, 0.2, 0.7), "pink": (0.96, 0.55, 0.7), "teal": (0.1, 0.58, 0.6),
    "white": (0.93, 0.93, 0.9), "grey": (0.5, 0.52, 0.55), "black": (0.1, 0.1, 0.11),
}  # fmt: skip
FOODS = ("soup", "beans", "corn", "tuna")


def _box(name: str, half: Vector, mass_kg: float, colour: str) -> Prop:
    return Prop(name, half, mass_kg, (box(half),), COLOURS[colour])


def _round(name: str, radius: float, half: float, mass_kg: float, colour: str) -> Prop:
    return Prop(name, (radius, radius, half), mass_kg, (cylinder(radius, -half, half),), COLOURS[colour])


def _stemmed(name: str, radius: float, half: float, stem: float, mass_kg: float, colour: str) -> Prop:
    solids = (cylinder(radius, -half, half - stem),)
    return Prop(name, (radius, radius, half), mass_kg, solids, COLOURS[colour], grasp_m=(0, 0, -stem / 2))


def block(colour: str) -> Prop:
    return _box(f"{colour} block", (0.0225, 0.0225, 0.0225), 0.05, colour)


def pumpkin(rng: Generator) -> Prop:
    return _stemmed("pumpkin", 0.03, 0.029, 0.014, 0.08, "orange")


def butter_box(rng: Generator) -> Prop:
    return _box("butter box", (0.045, 0.02, 0.018), 0.11, "yellow")


def raisin_box(rng: Generator, large: bool = True) -> Prop:
    if large:
        return _box("large raisin box", (0.055, 0.029, 0.03), 0.2, "red")
    return _box("small raisin box", (0.032, 0.018, 0.018), 0.045, "red")


def mug(colour: str) -> Prop:
    solids = (
        *ring(8, 0.03, 0.005, 0.036, -0.012),
        cylinder(0.028, -0.036, -0.028, -0.012),
        box((0.012, 0.005, 0.022), (0.03, 0, 0)),
    )
    return Prop(f"{colour} mug", (0.042, 0.03, 0.036), 0.12, solids, COLOURS[colour], grasp_m=(-0.012, 0, 0))


def sauce_bottle(rng: Generator) -> Prop:
    solids = (cylinder(0.025, -0.07, 0.025), cylinder(0.012, 0.025, 0.07))
    return Prop("sauce bottle", (0.025, 0.025, 0.07), 0.2, solids, COLOURS["red"])


def food_can(food: str) -> Prop:
    return _round(
        f"can of {food}", 0.029, 0.018 if food == "tuna" else 0.04, 0.1 if food == "tuna" else 0.2, "grey"
    )


def yogurt_cup(rng: Generator) -> Prop:
    return _round("yogurt cup", 0.028, 0.03, 0.11, "white")


def rubiks_cube(rng: Generator) -> Prop:
    return _box("Rubik's cube", (0.028, 0.028, 0.028), 0.09, "green")


def storage_bin(colour: str) -> Prop:
    half = (0.13, 0.1, 0.04)
    return Prop(
        f"{colour} bin", half, 0.5, tray(half, 0.008), COLOURS[colour], Cavity((0.122, 0.092), -0.032, 0.04)
    )


def crate(rng: Generator) -> Prop:
    half = (0.12, 0.095, 0.04)
    return Prop(
        "wooden crate", half, 0.6, tray(half, 0.01), (0.7, 0.5, 0.3), Cavity((0.11, 0.085), -0.03, 0.04)
    )


def bowl(colour: str) -> Prop:
    solids = (*ring(12, 0.098, 0.008, 0.025), cylinder(0.094, -0.025, -0.017))
    return Prop(
        f"{colour} bowl",
        (0.105, 0.105, 0.025),
        0.4,
        solids,
        COLOURS[colour],
        Cavity((0.09, 0.09), -0.017, 0.025, True),
    )


DISTRACTORS: dict[str, Callable[[Generator], Prop]] = {
    "apple": lambda rng: _stemmed("apple", 0.03, 0.032, 0.009, 0.11, "red"),
    "orange": lambda rng: _round("orange", 0.03, 0.029, 0.11, "orange"),
    "banana": lambda rng: _box("banana", (0.075, 0.028, 0.015), 0.1, "yellow"),
    "sponge": lambda rng: _box("sponge", (0.042, 0.028, 0.015), 0.02, "yellow"),
    "soda_can": lambda rng: _round("soda can", 0.027, 0.048, 0.2, "blue"),
    "marker": lambda rng: _box("marker", (0.06, 0.009, 0.009), 0.02, "black"),
    "soap": lambda rng: _box("soap", (0.04, 0.025, 0.013), 0.09, "pink"),
    "tea_box": lambda rng: _box("tea box", (0.045, 0.028, 0.028), 0.06, "green"),
}
