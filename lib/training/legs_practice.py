"""What a G1 practises while its legs are trained: the commands, the arms' motions and the loads."""

from typing import NamedTuple

import numpy as np

from lib.sim.g1.joints import JOINTS, RUNNING_RAD
from lib.sim.g1.pace import HIGHEST, LOWEST, Pace
from lib.training.legs_worlds import UPPER_JOINTS, Hills

FLAT = Hills(0.0, 1.0)
STAIRS = (Hills(0.06, 0.4), Hills(0.11, 0.5), Hills(0.15, 0.55), Hills(0.18, 0.6), Hills(0.19, 0.6))
SLOPES = (Hills(0.1, 0.7, False), Hills(0.18, 0.7, False), Hills(0.25, 0.7, False), Hills(0.28, 0.7, False))
# The grounds of each kind of practice, from easy to hard.
GROUNDS = {"work": (FLAT,), "run": (FLAT,), "stairs": STAIRS, "slopes": SLOPES}

_ARMS_AT_REST_RAD = (0.2, 0.3, 0.2, -0.3)
_HEAVIEST_N, _HARDEST_PULL_N = 25.0, 75.0


class Exercise(NamedTuple):
    """What one robot is asked for, during a few seconds."""

    pace: Pace
    upper_rad: tuple[float, ...] = (0.0, 0.0, 0.0, *_ARMS_AT_REST_RAD)  # the targets of UPPER_JOINTS
    hand_forces_n: np.ndarray = np.zeros((2, 3))


def exercise(kind: str, skill: float, rng: np.random.Generator) -> Exercise:
    """Draw the next exercise of a kind in GROUNDS. Runs and pulls get harder as `skill` goes from 0 to 1."""

    def maybe(chance: float, low: float, high: float, otherwise: float = 0.0) -> float:
        return rng.uniform(low, high) if rng.random() < chance else otherwise

    clock_hz = maybe(0.3, LOWEST.clock_hz, HIGHEST.clock_hz, Pace().clock_hz)
    if kind == "run":
        top_speed_m_s = 2 + skill * (HIGHEST.forward_m_s - 2)
        forward_m_s = top_speed_m_s * maybe(0.7, 0.88, 1.0, rng.uniform(-0.1, 0.88))
        sideways = maybe(0.15, -0.7, 0.7), maybe(0.3, -1.5, 1.5)
        pace = Pace(forward_m_s, *sideways, clock_hz, rng.uniform(0.76, 0.78), maybe(0.6, 0, 0.2))
        return Exercise(pace, tuple(RUNNING_RAD[[JOINTS.index(name) for name in UPPER_JOINTS]]))
    if kind != "work":
        forward_m_s = maybe(0.75, 1.0, 1.3, maybe(0.75, 0.3, 1.0))
        upright = rng.uniform(0.75, 0.78), maybe(0.3, 0, 0.2)
        return Exercise(Pace(forward_m_s, maybe(0.15, -0.2, 0.2), 0.0, max(clock_hz, 1.2), *upright))

    vigour = 0.0 if rng.random() < 0.36 else maybe(0.3, 0.05, 0.4, 1.0)
    velocity = vigour * maybe(0.8, -1, 1.6), vigour * maybe(0.45, -0.7, 0.7), vigour * maybe(0.45, -1.5, 1.5)
    height_m = maybe(0.5, 0.47, 0.78, rng.uniform(0.74, 0.78))
    lean_rad = maybe(0.33, LOWEST.lean_rad, HIGHEST.lean_rad, maybe(0.12, 1.35, 1.45, maybe(0.3, 0, 0.3)))
    feet_m = (
        maybe(0.3, LOWEST.stagger_m, HIGHEST.stagger_m),
        maybe(0.3, LOWEST.width_m, HIGHEST.width_m, 0.23),
    )
    arms_rad = [(maybe(0.65, -2.2, 0.7, 0.2), side * maybe(0.4, 0.0, 1.3, 0.3)) for side in (1, -1)]
    forces_n = np.zeros((2, 3))
    forces_n[:, 2] = -maybe(0.4, 0, _HEAVIEST_N), -maybe(0.4, 0, _HEAVIEST_N)
    pull_n, bearing_rad = maybe(0.25, 0, (0.3 + 0.7 * skill) * _HARDEST_PULL_N), rng.uniform(-np.pi, np.pi)
    pull_n *= 1 - 0.6 * vigour  # the hardest pulls can be borne only standing
    forces_n[rng.integers(2), :2] = pull_n * np.cos(bearing_rad), pull_n * np.sin(bearing_rad)
    upper_rad = (0.0, 0.0, maybe(0.35, 0, 0.5), *arms_rad[0], *arms_rad[1])
    return Exercise(Pace(*velocity, clock_hz, height_m, lean_rad, *feet_m), upper_rad, forces_n)
