"""Plans for the tasks of precision, order and change. Each returns the next segment, or None when done."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lib.experts.challenge.mover import Mover
from lib.experts.manipulation.segment import Segment
from lib.experts.manipulation.tabletop import TabletopPlanner
from lib.sim.goals import Inside, OnTop, Upright
from lib.sim.objects import Item
from lib.sim.rotations import length, tilt_rad
from lib.suites.challenge.goals import AtPose, Seated, heading_rad

type Stacks = tuple[tuple[str, ...], ...]  # for each pad, the names of the cubes on it from the bottom up

_FALL_S = 0.14  # from the command to open until a cube is below a cup's rim
_OVER_RIM_M = 0.005
_LEANING_RAD = 0.3


def insert(mover: Mover, goal: Seated) -> Segment | None:
    """Lower the peg into the socket, after standing it up if it has fallen over."""
    peg, socket = mover.items[goal.item], mover.items[goal.container]
    if not mover.is_pending(goal):
        return None
    is_held_askew = mover.holds(peg) and tilt_rad(mover.hand.pose.rotation[:, 2]) > _LEANING_RAD
    if is_held_askew or tilt_rad(peg.rotation[:, 2]) > _LEANING_RAD:
        planner = TabletopPlanner(
            [Upright(peg.name)], mover.items, mover.hand, mover.gripper, mover.free_region
        )
        return planner.segments()[0]
    assert socket.prop.cavity
    floor_m = socket.to_world(np.array([0, 0, socket.prop.cavity.floor_z_m]))
    return mover.carry(peg, floor_m, "in the socket", (heading_rad(socket), math.pi), socket.top_m - 0.008)


def build_tower(mover: Mover, goals: Sequence[OnTop]) -> Segment | None:
    """Build a tower from the bottom up, taking off whatever is in the way."""
    items = mover.items
    for goal in filter(mover.is_pending, goals):
        item, support = items[goal.item], items[goal.support]
        if in_the_way := mover.topmost_on(support) or (None if mover.holds(item) else mover.topmost_on(item)):
            return mover.fetch(in_the_way)
        return mover.onto(item, support, base=items[goals[0].support])
    return None


def restack(mover: Mover, goals: Sequence[OnTop]) -> Segment | None:
    """Rearrange the cubes on the pads into one tower, in the fewest moves."""
    items, held = mover.items, mover.hand.held
    fixed = [item for item in items.values() if not item.movable]
    pads = sorted(fixed, key=lambda pad: pad.name != goals[0].support)

    def pad_under(cube: Item) -> Item:
        return min(pads, key=lambda pad: length((pad.position_m - cube.position_m)[:2]))

    named = (items[goal.item] for goal in goals)  # the table may hold other objects too
    cubes = sorted((cube for cube in named if cube is not held), key=lambda cube: cube.top_m)
    stacks = tuple(tuple(cube.name for cube in cubes if pad_under(cube) is pad) for pad in pads)
    moves_left = _moves_left(tuple(goal.item for goal in goals), len(pads))
    if held:
        best = min(range(len(pads)), key=lambda index: moves_left[_with_cube(stacks, index, held.name)])
        return mover.onto(held, items[stacks[best][-1]] if stacks[best] else pads[best], base=pads[best])
    if not moves_left[stacks]:
        return None
    cube, _ = min(_moves(stacks), key=lambda move: moves_left[move[1]])
    return mover.fetch(items[cube])


def unblock(mover: Mover, goal: Inside, blockers: Sequence[AtPose]) -> Segment | None:
    """Take the blockers off from the top down, move the object, and put them back from the bottom up."""
    items = mover.items
    if mover.is_pending(goal):
        for blocker in (items[each.item] for each in reversed(blockers)):
            if not mover.holds(items[goal.item]) and blocker.bottom_m > items[goal.item].position_m[2]:
                return mover.clear_away(blocker)
        return mover.into(goal.item, goal.container)
    for each in filter(mover.is_pending, blockers):
        item = items[each.item]
        if not mover.holds(item) and (in_the_way := mover.topmost_on(item)):
            return mover.fetch(in_the_way)
        foot_m = np.subtract(each.position_m, (0, 0, item.prop.half_size_m[2]))
        return mover.carry(item, foot_m, "back", (each.yaw_rad, math.radians(each.symmetry_deg)))
    return None


def drop_in_passing(mover: Mover, goals: Sequence[Inside]) -> Segment | None:
    """Follow each cube's cup, a little ahead of it, and let go just above its rim."""
    for goal in goals:
        cube, cup = mover.items[goal.item], mover.items[goal.container]
        if mover.holds(cube):
            foot_m = np.append((cup.position_m + _FALL_S * cup.velocity_m_s)[:2], cup.top_m + _OVER_RIM_M)
            purpose = f"drop the {cube.prop.name} into its cup"
            segment = mover.put_segment(purpose, mover.pose_for(cube, foot_m, None), 0.004, cup.top_m)
            return replace(segment, target_velocity_m_s=cup.velocity_m_s * (1, 1, 0))
    cubes = (mover.items[goal.item] for goal in goals if not goal.holds(mover.items))
    return next((mover.fetch(cube) for cube in cubes if cube.velocity_m_s[2] > -0.05), None)


@functools.lru_cache(maxsize=8)
def _moves_left(tower: tuple[str, ...], pads: int) -> dict[Stacks, int]:
    """Return, for every arrangement, the fewest moves that leave `tower` on the first pad."""
    queue: list[Stacks] = [(tower, *[()] * (pads - 1))]
    counts = {queue[0]: 0}
    for stacks in queue:  # a breadth-first search, which works backwards since each move can be undone
        for _, after in _moves(stacks):
            if after not in counts:
                counts[after] = counts[stacks] + 1
                queue.append(after)
    return counts


def _moves(stacks: Stacks) -> Iterator[tuple[str, Stacks]]:
    """Yield each cube that can be moved, with each arrangement that moving it can leave."""
    for source, target in itertools.permutations(range(len(stacks)), 2):
        if stacks[source]:
            lifted = (*stacks[:source], stacks[source][:-1], *stacks[source + 1 :])
            yield stacks[source][-1], _with_cube(lifted, target, stacks[source][-1])


def _with_cube(stacks: Stacks, pad: int, cube: str) -> Stacks:
    return (*stacks[:pad], (*stacks[pad], cube), *stacks[pad + 1 :])
