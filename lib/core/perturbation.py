"""Perturbations: changes to a case that leave its layout and its judge alone, so that results pair."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.core.code_digest import is_shipped, own_code, short_digest
from lib.core.errors import UsageError
from lib.core.world import World

NO_PERTURBATION = "none"


class DoesNotFit(UsageError):
    """An axis raises this, with the reason as a clause, for a world that it cannot change."""


@dataclass(frozen=True, kw_only=True)
class Axis:
    """One kind of perturbation, at levels that count from 1. It needs `change`, `build` or both.

    Each gets a random generator that depends on the axis, the task and the seed, but not on the level. So the
    levels of a case can be the same change in growing amounts.

    Args:
        name: The axis's name, as in `perturbation="name:2"`.
        change: `change(world, level, rng)` alters a world that has just been built.
        build: `build(make_world, task, seed, level, rng)` returns the world, for a change that must be made
            while it is built. `make_world(task, seed)` is the suite's own.
        levels: How many levels there are.
        version: Raise it when a shipped axis changes. A user's own axis is told apart by its code.
    """

    name: str
    change: Callable[[Any, int, np.random.Generator], None] | None = None
    build: Callable[[Any, Any, int, int, np.random.Generator], World] | None = None
    levels: int = 3
    version: int = 1

    def digest(self) -> str:
        """Return the axis's version, as the column `perturbation_version` shows it."""
        own = [each for each in (self.change, self.build) if each and not is_shipped(each)]
        return short_digest([str(self.version).encode(), *own_code(own)]) if own else f"v{self.version}"


@dataclass(frozen=True)
class PerturbedWorlds:
    """A suite's `make_world` under one level of an axis."""

    make_world: Callable[[Any, int], World]
    axis: Axis
    level: int

    def __call__(self, task: Any, seed: int) -> World:
        axis = self.axis
        rng = np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in (task.name, axis.name))])
        world = (
            axis.build(self.make_world, task, seed, self.level, rng)
            if axis.build
            else self.make_world(task, seed)
        )
        if axis.change:
            axis.change(world, self.level, rng)
        return world
