"""The command that the G1's legs follow, and its limits."""

from typing import NamedTuple

import numpy as np

from lib.sim.g1.leg_model import HIP_DROP_M


class Pace(NamedTuple):
    """A command for the legs."""

    forward_m_s: float = 0.0
    left_m_s: float = 0.0
    turn_rad_s: float = 0.0
    clock_hz: float = 1.5  # gait cycles a second, of two steps each; speed may need more
    height_m: float = 0.76  # of the pelvis, above the lower foot
    lean_rad: float = 0.0  # of the pelvis, forwards from the hips
    stagger_m: float = 0.0  # by which the left foot stands ahead of the right
    width_m: float = 0.23  # between the ankles


FORWARD, LEFT, TURN, CLOCK, HEIGHT, LEAN, STAGGER, WIDTH = range(len(Pace._fields))
LOWEST = Pace(-1.0, -0.7, -1.5, 0.8, 0.5, -0.1, -0.3, 0.16)
HIGHEST = Pace(4.4, 0.7, 1.5, 2.0, 0.78, 1.45, 0.3, 0.42)
CHANGE_PER_S = Pace(2.5, 2.0, 5.0, 2.0, 0.35, 1.2, 0.4, 0.3)
RUN_FROM_M_S = (1.6, 2.6)  # between these speeds the waist and arms leave their targets, to run


def feasible(wanted: np.ndarray) -> np.ndarray:
    """Return the nearest commands that the legs can follow, since their ranges depend on each other."""
    pace = np.minimum(np.maximum(wanted, LOWEST), HIGHEST)
    lean_rad = pace[:, LEAN]
    tallest_m = 0.677 + HIP_DROP_M * np.cos(lean_rad) - 0.04 * np.abs(pace[:, STAGGER])
    lowest_m = np.interp(lean_rad, (1.1, 1.45), (0.5, 0.6))  # lower, the hips reach their limits
    pace[:, HEIGHT] = height_m = np.minimum(np.maximum(pace[:, HEIGHT], lowest_m), tallest_m)
    fastest_m_s = np.minimum(
        np.interp(height_m, (0.5, 0.62, 0.7, 0.74), (0.7, 1.4, 1.6, HIGHEST.forward_m_s)),
        np.interp(lean_rad, (-0.1, 0, 0.2, 0.4), (2, HIGHEST.forward_m_s, HIGHEST.forward_m_s, 1.4)),
    )
    pace[:, FORWARD] = np.minimum(np.maximum(pace[:, FORWARD], -0.7 * fastest_m_s), fastest_m_s)
    room = np.interp(pace[:, FORWARD], (1.2, 2.4, 4.0), (1, 0.5, 0.25))[:, None]
    sideways = room * (HIGHEST.left_m_s, HIGHEST.turn_rad_s)
    pace[:, LEFT:CLOCK] = np.minimum(np.maximum(pace[:, LEFT:CLOCK], -sideways), sideways)
    return pace
