"""Everyday objects for any suite's scenes.

Each function returns a `Prop`. It takes the name of a colour, or a random generator that picks the prop's
look. A look never changes the shape or the mass. `from_mesh` makes a prop from a file of your own.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import lazy_loader
from numpy.random import Generator

from lib.sim.props.groceries import (
    FOODS,
    apple,
    banana,
    butter_box,
    food_can,
    orange,
    pumpkin,
    raisin_box,
    sauce_bottle,
    soda_can,
    tea_box,
    yogurt_cup,
)
from lib.sim.props.household import block, bowl, crate, marker, mug, rubiks_cube, soap, sponge, storage_bin
from lib.sim.props.prop import COLOURS, Cavity, Prop

if TYPE_CHECKING:
    from lib.sim.props.mesh_prop import from_mesh

# The libraries that read meshes are slow to import, and few tasks need them.
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"mesh_prop": ["from_mesh"]})

DISTRACTORS: dict[str, Callable[[Generator], Prop]] = {
    "apple": apple,
    "orange": orange,
    "banana": banana,
    "sponge": sponge,
    "soda_can": soda_can,
    "marker": marker,
    "soap": soap,
    "tea_box": tea_box,
}

__all__ = [
    "COLOURS",
    "DISTRACTORS",
    "FOODS",
    "Cavity",
    "Prop",
    "apple",
    "banana",
    "block",
    "bowl",
    "butter_box",
    "crate",
    "food_can",
    "from_mesh",
    "marker",
    "mug",
    "orange",
    "pumpkin",
    "raisin_box",
    "rubiks_cube",
    "sauce_bottle",
    "soap",
    "soda_can",
    "sponge",
    "storage_bin",
    "tea_box",
    "yogurt_cup",
]
