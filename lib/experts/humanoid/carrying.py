"""The scripts that move large objects."""

from collections.abc import Callable
from functools import partial

from lib.experts.humanoid.basketball import basketball
from lib.experts.humanoid.moves import Move, go_to
from lib.experts.humanoid.package import package
from lib.suites.humanoid.world import Truth

SCRIPTS: dict[str, Callable[[Truth], Move]] = {
    "package": package,
    "truck": partial(go_to, place_m=(2.05, 0), heading_rad=0, within_m=0.08),
    "basketball": basketball,
}
