"""How far off the operator's aim was when it closed or opened a hand."""

import numpy as np

from lib.core.snapshot import Thing, Zone
from lib.replay.diagnosis.history import Aim, History, Span
from lib.sim.rotations import length


def grasp_offset_m(thing: Thing, point_m: np.ndarray) -> np.ndarray:
    """Return the offset to a point from the nearest place at which a thing can be grasped.

    Those places are its centre, the line along the middle of a long thing, and its handles or its rim.
    """
    box = thing.box
    middle = Zone(box.centre_m, np.maximum(box.half_size_m - np.median(box.half_size_m), 0), box.rotation)
    handles_m = (box.centre_m + box.rotation @ np.multiply(thing.grasp_m, (1, side, 1)) for side in (1, -1))
    return min((point_m - place_m for place_m in (middle.nearest_m(point_m), *handles_m)), key=length)


def target_offset_m(target: Zone, point_m: np.ndarray) -> np.ndarray:
    """Return the horizontal offset to a point from the nearest part of a target."""
    level_m = np.append(point_m[:2], target.centre_m[2])
    return (level_m - target.nearest_m(level_m)) * (1, 1, 0)


def nearest_target_offset_m(history: History, thing: str, at: int, point_m: np.ndarray) -> np.ndarray | None:
    """Return `target_offset_m` for the nearest of a thing's targets, or None if it has none."""
    targets = (goal.target for goal in history.goals_on(thing, at) if goal.target)
    return min((target_offset_m(target, point_m) for target in targets), key=length, default=None)


def grasp_aim(history: History, hand: str, thing: str, closing: Span) -> Aim:
    """Return the aim of a hand at a thing while its fingers close.

    The thing is taken where it was before they pushed it. A hand may move as it closes, so each of the two
    errors is the smallest in that time.
    """
    aimed_at = history.snapshots[closing.start].things[thing]
    states = [each.hands[hand] for each in history.snapshots[closing.start : closing.stop]]
    return Aim(
        min((grasp_offset_m(aimed_at, state.commanded_m) for state in states), key=length),
        min(length(state.position_m - state.commanded_m) for state in states),
    )


def release_aim(history: History, hand: str, thing: str, at: int) -> Aim | None:
    """Return the aim of a hand in the last snapshot in which it holds a thing, or None with no target."""
    state = history.snapshots[at].hands[hand]
    lag_m = state.commanded_m - state.position_m
    offset_m = nearest_target_offset_m(history, thing, at, history.things_m[thing][at] + lag_m)
    return None if offset_m is None else Aim(offset_m, length(lag_m))
