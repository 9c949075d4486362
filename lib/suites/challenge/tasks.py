"""The twelve tasks. Each draws what it hides from a generator of its own, so the layout tells nothing."""

import itertools
import math
from dataclasses import replace

from numpy.random import Generator

from lib.sim import props
from lib.sim.goals import Inside, ObjectGoal, OnTop, subgoals
from lib.sim.props import desk, games, puzzles
from lib.sim.props.puzzles import cuboid_prop
from lib.sim.tabletop.layout import Footprint, Region
from lib.sim.tabletop.turntable import Turntable
from lib.suites.challenge.goals import AtPose, Balanced, Covering, Forbidden, Seated, wrong_ones
from lib.suites.challenge.scene import TURNTABLE, Amendment, Placed, Scene, scattered, task
from lib.suites.challenge.secrets import CentreOfMass, Rule, UnderCovers, Weights, possible_rules

HIDDEN, PRECISION, CONTACT = "hidden information", "precision", "contact and tools"
ORDER, CHANGE = "order", "change"

_COLOURS = ("red", "green", "blue", "yellow", "purple")
_FEATURES = (("blue", "yellow"), ("round", "square"), ("tall", "short"), ("dotted", "plain"))
_TABLE = Region((0.35, 0.65), (-0.3, 0.3))
_SMALL_M = (0.015, 0.015, 0.015)
_BASKET = desk.open_box("basket", (0.11, 0.08, 0.024), 0.005, props.COLOURS["teal"])
_BOX = desk.open_box("box", (0.075, 0.07, 0.024), 0.005, (0.62, 0.42, 0.22))


def _side(rng: Generator) -> int:
    """Return 1 for the robot's left or -1 for its right, at random."""
    return int(rng.choice((-1, 1)))


def _near(rng: Generator, prop: props.Prop, x_m: float, y_m: float, max_yaw_rad: float = math.pi) -> Placed:
    """Return a free object within 2 cm of a point along each axis, with a random yaw."""
    off_x_m, off_y_m = rng.uniform(-0.02, 0.02, 2).tolist()
    return Placed(prop, x_m + off_x_m, y_m + off_y_m, rng.uniform(-max_yaw_rad, max_yaw_rad))


def _fixed(rng: Generator, prop: props.Prop, x_m: float, y_m: float, max_yaw_rad: float = math.pi) -> Placed:
    return replace(_near(rng, prop, x_m, y_m, max_yaw_rad), fixed=True)


def _basket(rng: Generator, side: int) -> Placed:
    return _fixed(rng, _BASKET, 0.48, 0.33 * side, max_yaw_rad=0.2)


def _tower(base: str, blocks: list[str]) -> tuple[ObjectGoal, ...]:
    return tuple(OnTop(upper, lower) for lower, upper in itertools.pairwise([base, *blocks]))


@task(group=HIDDEN)
def balance_the_bar(rng: Generator) -> Scene:
    hiding, side = rng.spawn(1)[0], _side(rng)
    bar = puzzles.weighted_bar(_side(hiding) * hiding.uniform(0.015, 0.075))
    post = _fixed(rng, cuboid_prop("post", "blue", (0.005, 0.005, 0.008)), 0.5, 0.08 * side)
    return Scene(
        instruction="Balance the bar on the small blue post. A weight is hidden somewhere inside the bar.",
        objects={"bar": _near(rng, bar, 0.5, -0.14 * side, max_yaw_rad=0.6), "post": post},
        goals=(Balanced("bar", "post"),),
        secret=CentreOfMass("bar", "post"),
    )


@task(group=HIDDEN, horizon_steps=3000)
def search_under_covers(rng: Generator) -> Scene:
    hiding, basket = rng.spawn(1)[0], _basket(rng, _side(rng))
    covers = scattered(rng, {f"cover {n}": puzzles.cover() for n in range(5)}, _TABLE, [basket])
    twice, *others = hiding.permutation(_COLOURS)[:4].tolist()
    colours = {f"cube {n}": colour for n, colour in enumerate(hiding.permutation([twice, twice, *others]))}
    over = dict(zip(colours, covers, strict=True))
    cubes = {
        cube: replace(covers[over[cube]], prop=cuboid_prop("cube", str(colour), _SMALL_M))
        for cube, colour in colours.items()
    }
    odd = [cube for cube in cubes if colours[cube] != twice]
    return Scene(
        instruction="Each cover hides a cube, and just two of the cubes have the same colour. Put those two "
        "into the basket, and leave the other three covered.",
        objects={**covers, **cubes, "basket": basket},
        goals=(
            *(Inside(cube, "basket") for cube in cubes if cube not in odd),
            *(Covering(over[cube], cube, tuple(covers)) for cube in odd),
        ),
        forbidden=wrong_ones(odd, "basket", "cube"),
        secret=UnderCovers(tuple(cubes), tuple(covers), "basket"),
    )


@task(group=HIDDEN, horizon_steps=2500)
def find_the_heaviest(rng: Generator) -> Scene:
    hiding, basket = rng.spawn(1)[0], _basket(rng, _side(rng))
    masses_kg = hiding.permutation(hiding.uniform(0.05, 0.2) + hiding.uniform(0.03, 0.05, 6).cumsum())
    blocks = {
        f"block {n}": replace(props.block("red"), mass_kg=kg) for n, kg in enumerate(masses_kg.tolist())
    }
    lightest_first = sorted(blocks, key=lambda name: blocks[name].mass_kg)
    return Scene(
        instruction="The six blocks look alike, but no two weigh the same. Put the two heaviest into the "
        "basket.",
        objects={**scattered(rng, blocks, _TABLE, [basket]), "basket": basket},
        goals=tuple(Inside(name, "basket") for name in lightest_first[-2:]),
        forbidden=wrong_ones(lightest_first[:-2], "basket", "block"),
        secret=Weights(tuple(blocks), 2, "basket"),
    )


@task(group=HIDDEN, horizon_steps=2500)
def infer_the_rule(rng: Generator) -> Scene:
    hiding, side = rng.spawn(1)[0], _side(rng)
    # Any two features go together in just two of the eight pieces. That leaves 14 rules, which four
    # well-chosen tests always tell apart.
    features = {
        f"piece {n}": tuple(pair[bit] for pair, bit in zip(_FEATURES, (*bits, sum(bits) % 2), strict=True))
        for n, bits in enumerate(itertools.product((0, 1), repeat=3))
    }
    rules = possible_rules(features)
    accepted = rules[hiding.integers(len(rules))]
    pad = _fixed(rng, cuboid_prop("pad", "white", (0.04, 0.04, 0.006)), 0.48, -0.3 * side, max_yaw_rad=0)
    fixtures = {"basket": _basket(rng, side), "pad": pad}
    fixtures["lamp"] = replace(pad, prop=puzzles.lamp(), x_m=pad.x_m + 0.1)
    pieces = {name: puzzles.piece(*own) for name, own in features.items()}
    return Scene(
        instruction="Put into the basket the four pieces that the tester accepts. It has either one secret "
        "feature or two, of blue, yellow, round, square, tall, short, dotted and plain, and accepts a piece "
        "that has exactly one secret feature. While a piece stands alone on the white pad, the lamp is green "
        "if it is accepted and red if not. The tester works for only the first four pieces that you try.",
        objects={**scattered(rng, pieces, _TABLE, fixtures.values(), gap_m=0.05), **fixtures},
        goals=tuple(Inside(name, "basket") for name in accepted),
        forbidden=wrong_ones([name for name in features if name not in accepted], "basket", "piece"),
        secret=Rule(features, accepted, 4, "pad", "lamp", "basket"),
    )


@task(group=PRECISION, horizon_steps=1000)
def insert_the_peg(rng: Generator) -> Scene:
    side = _side(rng)
    return Scene(
        instruction="Insert the peg into the socket. The hole is 0.002 m longer and wider than the peg's "
        "section of 0.026 by 0.018, and the socket is 0.036 high.",
        objects={
            "peg": _near(rng, puzzles.peg(str(rng.choice(_COLOURS))), rng.uniform(0.42, 0.56), -0.13 * side),
            "socket": _fixed(rng, puzzles.socket(), rng.uniform(0.42, 0.56), 0.11 * side),
        },
        goals=(Seated("peg", "socket"),),
    )


@task(group=PRECISION, horizon_steps=2000)
def stack_on_a_post(rng: Generator) -> Scene:
    colours = rng.permutation(_COLOURS).tolist()
    post = _fixed(rng, cuboid_prop("post", "orange", (0.004, 0.004, 0.015)), 0.5, rng.uniform(-0.1, 0.1))
    cubes = {colour: cuboid_prop("cube", colour, _SMALL_M, 0.03) for colour in colours}
    return Scene(
        instruction=f"Stack the cubes on the thin orange post, from the bottom: {', '.join(colours)}.",
        objects={**scattered(rng, cubes, _TABLE, [post], gap_m=0.07), "post": post},
        goals=_tower("post", colours),
    )


@task(group=CONTACT, horizon_steps=1200)
def push_onto_outline(rng: Generator) -> Scene:
    side, half_m = _side(rng), 0.07
    outline = _fixed(rng, puzzles.outline(half_m), 0.5, 0.13 * side, max_yaw_rad=0.25)
    slab = cuboid_prop("slab", str(rng.choice(_COLOURS)), (half_m, half_m, 0.014), 0.4)
    start_x_m = outline.x_m + _side(rng) * rng.uniform(0.03, 0.06)
    start = Placed(slab, start_x_m, -0.14 * side, outline.yaw_rad + _side(rng) * rng.uniform(0.25, 0.5))
    end_m = replace(outline, prop=slab).centre_m
    return Scene(
        instruction="The square slab is too wide to grasp. Push it onto the black outline, which it just "
        "fills.",
        objects={"slab": start, "outline": outline},
        goals=(AtPose("slab", end_m, outline.yaw_rad, 0.005, 3, 90, "on the outline"),),
        lanes=(Footprint((0.22, 0.32), 0.5),),
    )


@task(group=CONTACT, horizon_steps=1200)
def hook_out_of_reach(rng: Generator) -> Scene:
    side, colour = _side(rng), str(rng.choice(_COLOURS))
    cube = Placed(
        games.cube(colour), rng.uniform(0.89, 0.9), rng.uniform(-0.06, 0.06), rng.uniform(-0.3, 0.3)
    )
    pin = cuboid_prop("pin", "orange", (0.007, 0.007, 0.035), 0.01)
    pins = {f"pin {n}": Placed(pin, 0.8, cube.y_m + off_m) for n, off_m in enumerate((-0.07, 0.07))}
    toppled = (subgoals.unless(subgoals.tilted_at_most(name, 30)) for name in pins)
    return Scene(
        instruction=f"Put the {colour} cube into the basket. It lies beyond the arm's reach. Leave the two "
        "orange pins standing.",
        objects={
            "cube": cube,
            "hook": _near(rng, puzzles.hook(), 0.52, -0.24 * side, max_yaw_rad=0.5),
            "basket": _basket(rng, side),
            **pins,
        },
        goals=(Inside("cube", "basket"),),
        tools=("hook",),
        lanes=(Footprint((0.35, 0.12), 0.6, cube.y_m),),
        forbidden=Forbidden("a pin falls over", tuple(toppled), "knocked_over"),
    )


@task(group=ORDER, horizon_steps=2000)
def clear_and_put_back(rng: Generator) -> Scene:
    side, (wanted, lower_colour, upper_colour) = _side(rng), rng.permutation(_COLOURS)[:3].tolist()
    box = _fixed(rng, _BOX, 0.5, 0.03 * side)
    half_m = (0.1, 0.022, 0.012)
    lower = box.carrying(puzzles.bar(lower_colour, half_m, 0.1), rng.uniform(-0.3, 0.3))
    upper = lower.carrying(puzzles.bar(upper_colour, half_m, 0.1), _side(rng) * rng.uniform(1.1, 1.5))
    bars = {"lower bar": lower, "upper bar": upper}
    return Scene(
        instruction=f"Move the {wanted} cube from the brown box to the basket. Leave both bars on the box "
        "exactly as you found them.",
        objects={
            "cube": replace(box, prop=games.cube(wanted), foot_z_m=0.005, fixed=False),
            **bars,
            "box": box,
            "basket": _basket(rng, side),
        },
        goals=(
            Inside("cube", "basket"),
            *(
                AtPose(name, bar.centre_m, bar.yaw_rad, 0.005, 4, 180, "as found")
                for name, bar in bars.items()
            ),
        ),
        tools=tuple(bars),
    )


@task(group=ORDER, horizon_steps=3500)
def restack_on_three_pads(rng: Generator) -> Scene:
    now, wanted = (rng.permutation(_COLOURS).tolist() for _ in range(2))
    if wanted[0] in (now[0], now[3]):  # so that no part of the tower is there already
        wanted.insert(0, wanted.pop(wanted.index(now[1])))
    objects = {}
    stacks = {"orange": now[:3], "teal": now[3:], "black": []}
    for (shade, colours), y_m in zip(stacks.items(), rng.permutation((-0.19, 0, 0.19)).tolist(), strict=True):
        pad = cuboid_prop("pad", shade, (0.018, 0.018, 0.012))
        objects[f"{shade} pad"] = below = _fixed(rng, pad, 0.5, y_m, max_yaw_rad=0.4)
        for colour in colours:
            objects[colour] = below = below.carrying(games.cube(colour))
    return Scene(
        instruction=f"Build one tower on the orange pad, from the bottom: {', '.join(wanted)}. The cubes may "
        "stand only on the orange, teal and black pads, or on each other.",
        objects=objects,
        goals=_tower("orange pad", wanted),
        tools=tuple(now),
        forbidden=Forbidden("a cube touches the table", tuple(subgoals.touching(c, "table") for c in now)),
    )


@task(group=CHANGE)
def drop_into_moving_cups(rng: Generator) -> Scene:
    side, colours = _side(rng), rng.permutation(_COLOURS)[:3].tolist()
    turntable = Turntable(_side(rng) * rng.uniform(0.6, 0.8), rider_radius_m=0.075)
    platter = _fixed(rng, turntable.prop, 0.5, 0.13 * side)
    cups = {}
    for index, colour in enumerate(colours):
        turned = replace(platter.footprint, yaw_rad=platter.yaw_rad + index * math.tau / len(colours))
        x_m, y_m, z_m = turntable.object_start_m(turned)
        cups[f"{colour} cup"] = Placed(puzzles.cup(colour), x_m, y_m, turned.yaw_rad, z_m)
    cubes = {colour: cuboid_prop("cube", colour, (0.012, 0.012, 0.012), 0.02) for colour in colours}
    off = (subgoals.either(subgoals.lifted(cup, 0.02), subgoals.touching(cup, "table")) for cup in cups)
    return Scene(
        instruction="Put each cube into the cup of its colour. The cups ride on a turntable that keeps "
        "turning.",
        objects={**scattered(rng, cubes, _TABLE, [platter], gap_m=0.07), **cups, TURNTABLE: platter},
        goals=tuple(Inside(colour, f"{colour} cup") for colour in colours),
        forbidden=Forbidden("a cup is lifted or pushed off the turntable", tuple(off), "knocked_over"),
        turntable=turntable,
    )


@task(group=CHANGE, horizon_steps=3000)
def amended_tower(rng: Generator) -> Scene:
    hiding, (*first, spare) = rng.spawn(1)[0], rng.permutation(_COLOURS).tolist()
    pad = _fixed(rng, cuboid_prop("pad", "white", (0.025, 0.025, 0.003)), 0.5, rng.uniform(-0.1, 0.1))
    # The bottom cube always changes places, so all that has been built must come down.
    other, unwanted = hiding.permutation((1, 2, 3))[:2].tolist()
    amended = list(first)
    amended[0], amended[other], amended[unwanted] = first[other], first[0], spare
    cubes = {colour: games.cube(colour) for colour in _COLOURS}
    return Scene(
        instruction=f"Build a tower on the white pad, from the bottom: {', '.join(first)}.",
        objects={**scattered(rng, cubes, _TABLE, [pad], gap_m=0.07), "pad": pad},
        goals=_tower("pad", first),
        tools=tuple(first),
        amendment=Amendment(
            after_goals=2,
            words=f"Change of plan: swap the places of {first[0]} and {first[other]} in the tower, and use "
            f"the cube that was left over instead of {first[unwanted]}.",
            goals=_tower("pad", amended),
        ),
    )


TASKS = (
    balance_the_bar,
    search_under_covers,
    find_the_heaviest,
    infer_the_rule,
    insert_the_peg,
    stack_on_a_post,
    push_onto_outline,
    hook_out_of_reach,
    clear_and_put_back,
    restack_on_three_pads,
    drop_into_moving_cups,
    amended_tower,
)
