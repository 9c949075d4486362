"""The scripts for the hands, at a table or with an object that they already hold."""

from collections.abc import Callable

from lib.experts.humanoid import cube, push, spoon, window
from lib.experts.humanoid.moves import Move
from lib.suites.humanoid.world import Truth

SCRIPTS: dict[str, Callable[[Truth], Move]] = {
    "push": push.push,
    "cube": cube.turn_cubes,
    "spoon": spoon.stir,
    "window": window.wipe,
}
