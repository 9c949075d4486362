"""Everyday objects for any suite's scenes."""

from lib.sim.props.catalogue import (
    COLOURS,
    DISTRACTORS,
    FOODS,
    block,
    bowl,
    butter_box,
    crate,
    food_can,
    mug,
    pumpkin,
    raisin_box,
    rubiks_cube,
    sauce_bottle,
    storage_bin,
    yogurt_cup,
)
from lib.sim.props.prop import Cavity, Prop

__all__ = [
    "COLOURS",
    "DISTRACTORS",
    "FOODS",
    "Cavity",
    "Prop",
    "block",
    "bowl",
    "butter_box",
    "crate",
    "food_can",
    "mug",
    "pumpkin",
    "raisin_box",
    "rubiks_cube",
    "sauce_bottle",
    "storage_bin",
    "yogurt_cup",
]
