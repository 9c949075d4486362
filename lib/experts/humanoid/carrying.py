"""The scripts that move large objects."""

import math
from functools import partial

from lib.experts.humanoid.moves import STAND, Move, go_to, march, reach_for
from lib.sim.rotations import from_yaw, length
from lib.suites.humanoid.world import Truth


def _package(truth: Truth) -> Move:
    """Get behind the package, and shove it along with the legs."""
    facts = truth.facts
    package_m, pelvis_m = facts.at("package")[:2], facts.at("pelvis")[:2]
    way_m = facts.at("target")[:2] - package_m
    if length(way_m) < 0.3:
        return STAND
    heading_rad = math.atan2(way_m[1], way_m[0])
    axes = from_yaw(heading_rad)[:2, :2]
    ahead_m, aside_m = (pelvis_m - package_m) @ axes
    if ahead_m < -0.1 and abs(aside_m) < 0.25:
        aim_m = (0.4, -aside_m)
    elif ahead_m < -0.45:
        aim_m = (-0.5, 0)
    else:
        aim_m = (-0.8, math.copysign(0.7, aside_m))
    gap_m = package_m + axes @ aim_m - pelvis_m
    return march(truth, math.atan2(gap_m[1], gap_m[0]), 0.6)


def _catch(truth: Truth) -> Move:
    ball_m = truth.facts.at("ball")
    return STAND | reach_for(truth, "left", ball_m) | reach_for(truth, "right", ball_m) | {"steps": 5}


SCRIPTS = {
    "package": _package,
    "truck": partial(go_to, place_m=(2.05, 0), heading_rad=0, within_m=0.08),
    "basketball": _catch,
}
