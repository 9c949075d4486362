"""Plans for the tasks that hide something. They learn it only from the world's findings.

Each returns the next segment, or None if nothing is left to do.
"""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from lib.experts.challenge.mover import Mover
from lib.experts.manipulation.segment import Segment
from lib.sim.goals.placement import rests_on
from lib.sim.rotations import length
from lib.suites.challenge.goals import heading_rad, is_over
from lib.suites.challenge.secrets import (
    ACCEPTED,
    CentreOfMass,
    Findings,
    Rule,
    UnderCovers,
    Weights,
    possible_rules,
)

_WEIGHING_Z_M = 0.06


def search(mover: Mover, secret: UnderCovers, findings: Findings) -> Segment | None:
    """Take covers off until two cubes match. Put those into the container, and cover the others again."""
    items = mover.items
    covers, seen = (
        [items[name] for name in secret.covers],
        [items[name] for name in findings if findings[name]],
    )
    pair = next((two for two in itertools.combinations(seen, 2) if two[0].prop.name == two[1].prop.name), ())
    for cube in pair or (items[name] for name in secret.cubes if not findings[name]):
        cover = min(covers, key=lambda each: length(each.position_m - cube.position_m))
        if not pair or is_over(cover, cube):
            return mover.clear_away(cover)
        if segment := mover.into(cube.name, secret.container):
            return segment
    standing = [cover for cover in covers if not mover.holds(cover)]
    spare = [c for c in covers if mover.holds(c) or not any(is_over(c, items[name]) for name in secret.cubes)]
    for cube in (items[name] for name in secret.cubes):
        if cube not in pair and not any(is_over(cover, cube) for cover in standing):
            cover = min(
                spare, key=lambda each: (not mover.holds(each), length(each.position_m - cube.position_m))
            )
            heading = (heading_rad(cube), math.pi / 2)
            return mover.carry(cover, (*cube.position_m[:2], 0), "over a cube", heading, cube.top_m)
    return None


def weigh(mover: Mover, secret: Weights, findings: Findings) -> Segment | None:
    """Hold each block still in the air to feel its weight, and then put the heaviest into the container."""
    if unweighed := [mover.items[name] for name in secret.blocks if not findings[name]]:
        block = next(filter(mover.holds, unweighed), unweighed[0])
        if not mover.holds(block):
            return mover.fetch(block)
        foot_m = np.append(mover.items.starts_m[block.name][:2], _WEIGHING_Z_M)
        return mover.hold_at(block, "weigh a block", mover.pose_for(block, foot_m, None))
    heaviest = sorted(secret.blocks, key=findings.__getitem__)[-secret.count :]
    return _all_into(mover, heaviest, secret.container)


def try_pieces(mover: Mover, secret: Rule, findings: Findings) -> Segment | None:
    """Test the piece that best halves the rules still possible, until one is left. Then sort by that."""
    items, tested = mover.items, [name for name in findings if findings[name]]
    possible = [
        accepted
        for accepted in possible_rules(secret.features)
        if all((name in accepted) == (findings[name] == ACCEPTED) for name in tested)
    ]
    if len(possible) == 1 or len(tested) == secret.tries:
        return _all_into(mover, possible[0], secret.container)
    best = min(findings, key=lambda name: abs(sum(name in each for each in possible) - len(possible) / 2))
    for piece in (items[name] for name in findings if name != best):
        if rests_on(piece, items[secret.pad], items):
            return mover.clear_away(piece)
    return mover.onto(items[best], items[secret.pad])


def balance(mover: Mover, secret: CentreOfMass, findings: Findings) -> Segment | None:
    """Set the bar on the post at the middle of the part that has not been ruled out, and see if it tips."""
    items = mover.items
    bar, post = items[secret.bar], items[secret.post]
    has_tipped = bar.still and items.touches(bar.name, "table") and not items.hands_on(bar.name)
    is_on_post = bar.distance_m(np.append(post.position_m[:2], post.top_m)) < 0.01
    if is_on_post and not (has_tipped or mover.hand.commanded_closed):
        return None
    from_low_m, from_high_m = (findings[key] for key in secret.keys)
    along = np.array([math.cos(heading_rad(bar)), math.sin(heading_rad(bar))])
    middle_m = post.position_m[:2] - (from_low_m - from_high_m) / 2 * along
    return mover.carry(bar, (*middle_m, post.top_m), "on the post", clear_z_m=post.top_m + 0.01)


def _all_into(mover: Mover, names: Iterable[str], container: str) -> Segment | None:
    held_first = sorted(names, key=lambda name: not mover.holds(mover.items[name]))
    return next(filter(None, (mover.into(name, container) for name in held_first)), None)
