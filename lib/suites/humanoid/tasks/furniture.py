"""Tasks with doors, drawers, shelves and switches. Most are a sequence of stages."""

import math
from functools import partial

import numpy as np

from lib.sim.g1.robot import aim_head_camera
from lib.sim.rotations import length
from lib.suites.humanoid import parts
from lib.suites.humanoid.facts import Facts
from lib.suites.humanoid.scene import (
    BLACK,
    BLUE,
    DARK_WOOD,
    ORIGIN,
    RED,
    STEEL,
    STONE,
    UNTOUCHABLE,
    WHITE,
    WOOD,
    YELLOW,
    HumanoidTask,
    SceneBuilder,
    X,
    Y,
    Z,
)
from lib.suites.humanoid.terms import falls_below, passes_stage, poised, ramp, relaxed, tall, upright

_FROM_THE_LEFT_M = (-1.3, 1.6, 0.5)
_SHELF_GOALS_M = (
    (0.75, -0.25, 1.55),
    (0.8, 0.05, 0.95),
    (0.8, -0.25, 0.95),
    (0.85, 0.05, 0.35),
    (0.85, -0.25, 0.35),
)
_SHELVED_M = 0.15
_KETTLE_WXYZ = (0.99, 0, 0, -0.06)
_SLIPPERY = {"condim": 1, "priority": 1}  # with friction, a bolt that is let go wedges on the door's jamb


def _view_high_work(scene: SceneBuilder, view_m: tuple[float, float, float]) -> None:
    """Aim both cameras at work that is about as high as the robot's head."""
    scene.view_m, scene.aim_m = view_m, (0.35, 0, 0.2)
    aim_head_camera(scene.spec, drop=0.15, fovy_deg=105)


def _door(scene: SceneBuilder) -> None:
    scene.geometry = (
        "a corridor between y = +-0.58; a sprung door at x = 0.73, hinged at y = -0.5, that opens towards "
        "you and takes 50 N m a radian; its lever turns about x at (0.66, 0.4, 1.2), points 0.2 along -y, "
        "is 0.04 thick, and unlatches when pressed down past 0.7; the door is 0.14 thick and reaches y = 0.48"
    )
    _view_high_work(scene, (-1.5, 0.45, 0.9))
    parts.pen(scene, -1.4, 0.68, 0.58)
    frame = scene.fixture("frame", (0.8, 0, 0)).box((0, 0, 2.19), (0.12, 0.8, 0.19), WHITE)
    for y_m in (-0.66, 0.66):
        frame.box((0, y_m, 1), (0.12, 0.14, 1), WHITE)
    door = scene.jointed("door", (0.75, -0.5, 0), Z, (0, 1.4), stiffness=50, damping=5)
    door.box((0.05, 0.5, 1), (0.07, 0.48, 0.98), WOOD, mass=40)
    lever = scene.jointed("lever", (0.05, 0.9, 1.2), X, (0, 2), on=door, stiffness=2, damping=0.1)
    lever.body.gravcomp = 1
    lever.rod((-0.17, 0, 0), (0.17, 0, 0), 0.04, STEEL)
    for side in (-1, 1):
        lever.rod((0.141 * side, 0, 0), (0.141 * side, -0.2, 0), 0.02, STEEL)
        lever.rod((0.15 * side, 0, 0), (0.15 * side, 0.14, 0), 0.01, BLACK, **_SLIPPERY)


def _pass_door(facts: Facts) -> float:
    posture = tall(facts) * upright(facts, margin=0.9) * relaxed(facts)
    opened = min(1.0, facts.joint("door") * abs(facts.joint("door")))
    unlatched = ramp(facts.joint("lever"), 0.75, 0.75, 2)
    at_lever = ramp(min(facts.hands_from_m("lever")), 1, 0, 0.25)
    through = ramp(facts.at("chest")[0], 1, 1.2, math.inf, edge=0)
    return 0.1 * posture + 0.45 * opened + 0.05 * unlatched + 0.05 * at_lever + 0.35 * through


def _cabinet(scene: SceneBuilder) -> None:
    scene.geometry = (
        "a cabinet from x = 0.6 to 1.2, between y = +-0.6. Upwards: a drawer, with a bar at (0.51, 0, 0.74); "
        "two doors, with bars at (0.51, +-0.09, 0.94); a door that slides to -y, with a bar at "
        "(0.48, 0.49, 1.23); a flap, with a bar at (0.51, 0, 1.45). Bars are given shut"
    )
    _view_high_work(scene, _FROM_THE_LEFT_M)
    case = scene.fixture("case", (0.9, 0, 0)).box((0, 0, 0.25), (0.3, 0.6, 0.25), DARK_WOOD)
    case.box((0.31, 0, 0.84), (0.009, 0.6, 0.84), DARK_WOOD).box(
        (-0.29, -0.29, 1.24), (0.01, 0.28, 0.13), WOOD
    )
    for z_m in (0.81, 1.1, 1.39, 1.67):
        case.box((0, 0, z_m), (0.3, 0.6, 0.009), DARK_WOOD)
    drawer = scene.jointed("drawer", (0.9, 0, 0.5), (-1, 0, 0), (0, 0.45), slides=True, damping=80)
    drawer.box((0, 0, 0.02), (0.29, 0.57, 0.01), WOOD)
    parts.handle(drawer, (-0.39, 0, 0.24), (0.01, 0.2, 0.01))
    for side, name in ((1, "left_door"), (-1, "right_door")):
        case.box((0, 0.59 * side, 0.84), (0.3, 0.01, 0.84), DARK_WOOD)
        drawer.box((0.28 * side, 0, 0.15), (0.01, 0.57, 0.14), WOOD)
        drawer.box((0, 0.56 * side, 0.15), (0.29, 0.01, 0.14), WOOD)
        door = scene.jointed(name, (0.61, 0.56 * side, 0.95), (0, 0, -side), (0, 1.57), damping=1)
        door.box((0, -0.275 * side, 0), (0.01, 0.275, 0.125), WHITE)
        parts.handle(door, (-0.1, -0.47 * side, -0.01), (0.01, 0.01, 0.09))
    slider = scene.jointed("sliding_door", (0.58, 0.29, 1.24), (0, -1, 0), (0, 0.4), slides=True, damping=50)
    parts.handle(slider.box(ORIGIN, (0.01, 0.28, 0.125), WOOD), (-0.1, 0.2, -0.01), (0.01, 0.01, 0.09))
    flap = scene.jointed("flap", (0.61, 0, 1.645), Y, (0, 1.57), damping=10)
    parts.handle(flap.box((0, 0, -0.12), (0.01, 0.57, 0.12), WHITE), (-0.1, 0, -0.195), (0.01, 0.2, 0.01))
    for name, z_m, colour in (("drawer_cube", 0.58, RED), ("shelf_cube", 0.869, BLUE)):
        scene.thing(name, (0.9, 0, z_m)).box(ORIGIN, (0.05, 0.05, 0.05), colour)


def _stowing(facts: Facts, cube: str, height_m: float, opened_rad: float) -> tuple[float, bool]:
    offsets_m = facts.at(cube) - (0.9, 0, height_m)
    x, y, z = (ramp(m, 0.3, -half, half) for m, half in zip(offsets_m, (0.3, 0.6, 0.15), strict=True))
    return (0.15 * (x + y) + 0.7 * z + min(1.0, opened_rad)) / 2, x == y == z == 1


def _work_cabinet(facts: Facts) -> float:
    if facts.stage < 2:
        joint, travel_m = (("sliding_door", 0.4), ("drawer", 0.45))[facts.stage]
        progress = abs(facts.joint(joint)) / travel_m
        done = progress > 0.95
    elif facts.stage == 2:
        opened_rad = max(abs(facts.joint("left_door")), abs(facts.joint("right_door")))
        progress, done = _stowing(facts, "drawer_cube", 0.94, opened_rad)
    else:
        progress, done = _stowing(facts, "shelf_cube", 1.54, abs(facts.joint("flap")))
    facts.stage += done
    return 0.2 * poised(facts) + 0.8 * progress + 100 * facts.stage * done


def _bookshelf(scene: SceneBuilder, shuffled: bool) -> None:
    scene.geometry = (
        f"shelves from x = 0.65 to 1.25, between y = +-0.4, with tops at {parts.SHELF_TOPS_M}; "
        "an object's position is that of its underside"
    )
    _view_high_work(scene, _FROM_THE_LEFT_M)
    parts.bookcase(scene, 0.95, 0)
    for index, colour in enumerate((RED, BLUE, YELLOW, WHITE, BLACK)):
        book = scene.thing(f"book_{'abcde'[index]}", (0.95, -0.36 + 0.06 * index, 1.25))
        book.box((0, 0, 0.115), (0.082, 0.025, 0.115), colour)
    parts.trophy(scene.thing("trophy", (0.95, 0.02, 1.25)))
    scene.thing("flat_book", (0.95, 0.265, 1.25)).box((0, 0, 0.028), (0.082, 0.115, 0.028), BLUE)
    scene.thing("can", (0.95, -0.3, 0.65)).rod(ORIGIN, (0, 0, 0.2), 0.05, RED)
    scene.thing("thick_book", (0.95, -0.13, 0.65)).box((0, 0, 0.115), (0.082, 0.0415, 0.115), YELLOW)
    scene.thing("chalk", (0.95, 0, 0.65)).box((0, 0, 0.01), (0.07, 0.01, 0.01), WHITE)
    parts.snow_globe(scene.thing("snow_globe", (0.95, 0.2, 0.65)))
    parts.headphones(scene.thing("headphones", (0.9, 0.15, 1.55)))
    names, places_m = np.array(["trophy", "book_c", "chalk", "book_e", "book_b"]), np.array(_SHELF_GOALS_M)
    if shuffled:
        names, places_m = scene.rng.choice(scene.things, 5, replace=False), scene.rng.permutation(places_m)
    for name, place_m in zip(names, places_m, strict=True):
        scene.goal(f"{name}_goal", place_m)


def _next_to_shelve(facts: Facts) -> str:
    return facts.goals[min(facts.stage, len(facts.goals) - 1)].removesuffix("_goal")


def _shelve(facts: Facts) -> float:
    name = _next_to_shelve(facts)
    distance_m, at_hand = facts.apart_m(name, f"{name}_goal"), math.exp(-min(facts.hands_from_m(name)))
    done = distance_m < _SHELVED_M
    facts.stage += done
    return 0.2 * poised(facts) + 0.4 * ramp(distance_m, 1, 0, 0.15) + 0.4 * at_hand + 100 * facts.stage * done


def _drops_from_shelf(facts: Facts) -> str | None:
    """End the episode if the next object is low, unless it must be that low to reach its goal."""
    name = _next_to_shelve(facts)
    return "drop" if facts.at(name)[2] < min(0.5, facts.at(f"{name}_goal")[2] - _SHELVED_M) else None


def _kitchen(scene: SceneBuilder) -> None:
    scene.geometry = (
        "a counter from x = 0.6 to 1.4, 0.9 high; the microwave's door is hinged at (0.75, 0.9), with a "
        "bar at (0.65, 0.5, 1.05); the kettle is 0.2 wide, and its position is that of its underside; the "
        "knob is an upright blade 0.08 tall that turns about x at (0.57, -0.2, 0.8); the switch is a rod "
        "that sticks out 0.08 along -x and turns about z at (0.59, -0.5, 0.8)"
    )
    scene.view_m = (-1.5, -1.6, 1.2)
    counter = scene.fixture("counter", (1, 0, 0)).box((0, 0, 0.43), (0.39, 1.1, 0.43), WHITE)
    counter.box((0, 0, 0.88), (0.4, 1.1, 0.02), STONE).box((0.42, 0, 0.9), (0.02, 1.1, 0.9), STONE)
    counter.box((-0.03, 0.68, 1.05), (0.2, 0.24, 0.15), STEEL)
    for x_m, y_m in ((-0.2, -0.1), (0.2, -0.1), (-0.2, -0.5), (0.2, -0.5)):
        counter.rod((x_m, y_m, 0.9), (x_m, y_m, 0.902), 0.13, BLACK, **UNTOUCHABLE)
    door = scene.jointed("microwave", (0.75, 0.9, 1.05), Z, (-2.1, 0), damping=2)
    parts.handle(door.box((0, -0.22, 0), (0.01, 0.22, 0.14), BLACK), (-0.1, -0.4, 0), (0.01, 0.01, 0.1))
    kettle = scene.thing("kettle", (0.8, -0.1, 0.9)).rod(ORIGIN, (0, 0, 0.14), 0.1, RED, mass=0.8)
    kettle.rod((0, -0.08, 0.24), (0, 0.08, 0.24), 0.015, BLACK).rod(
        (0, 0.08, 0.07), (0, 0.17, 0.15), 0.015, RED
    )
    for y_m in (-0.07, 0.07):
        kettle.rod((0, y_m, 0.14), (0, y_m, 0.24), 0.008, BLACK)
    scene.goal("kettle_goal", (1.2, -0.139, 0.906))
    knob = scene.jointed("knob", (0.585, -0.2, 0.8), X, (-1.57, 0), damping=0.1)
    knob.rod(ORIGIN, (0.02, 0, 0), 0.04, BLACK).box((-0.015, 0, 0), (0.015, 0.008, 0.04), STEEL)
    switch = scene.jointed("switch", (0.59, -0.5, 0.8), Z, (-0.7, 0), damping=0.1)
    switch.rod(ORIGIN, (-0.08, 0, 0), 0.012, YELLOW)


def _cook(facts: Facts) -> float:
    kettle = np.append(facts.at("kettle") - facts.at("kettle_goal"), facts.wxyz("kettle") - _KETTLE_WXYZ)
    joints = facts.joint
    errors = (joints("microwave") + 0.75, length(kettle), joints("knob") + 0.88, joints("switch") + 0.69)
    before = facts.stage
    while facts.stage < len(errors) and abs(errors[facts.stage]) < 0.3:
        facts.stage += 1
    return facts.stage - before


_task = partial(HumanoidTask, group="manipulation", proven=False)
_shelving = partial(
    _task,
    version=3,
    instruction="Move five objects to their goals, in the order of `goals`.",
    pays="0.2 poise, 0.4 for the next object near its goal, 0.4 for a hand near it. The nth object within "
    "0.15 pays 100 n. It ends after the fifth, or if the pelvis is under 0.58, or the next object is under "
    "0.5 and more than 0.15 below its goal.",
    threshold=2000,
    reward=_shelve,
    endings=(falls_below(0.58), passes_stage(5), _drops_from_shelf),
)

TASKS = (
    _task(
        name="door",
        version=3,
        instruction="Unlatch the door, pull it open and go through.",
        pays="0.1 poise, 0.45 x the door's angle squared up to 1, 0.05 for the lever past 0.75, 0.05 for a "
        "hand near it, 0.35 for the chest's way from x = 0.2 to 1.2. A pelvis under 0.58 ends it.",
        threshold=600,
        proven=True,
        stage=_door,
        reward=_pass_door,
        endings=(falls_below(0.58),),
    ),
    _task(
        name="cabinet",
        version=2,
        instruction="In order: slide the sliding door fully open; pull the drawer fully out; put the drawer "
        "cube behind the two doors; put the shelf cube behind the flap.",
        pays="0.2 poise, and 0.8 for progress on the current step. The nth pays 100 n; the last ends it.",
        threshold=2500,
        stage=_cabinet,
        reward=_work_cabinet,
        endings=(passes_stage(4),),
    ),
    _shelving(name="bookshelf_simple", stage=partial(_bookshelf, shuffled=False)),
    _shelving(name="bookshelf_hard", stage=partial(_bookshelf, shuffled=True)),
    _task(
        name="kitchen",
        instruction="In order: open the microwave to -0.75; move the kettle to its goal without turning it; "
        "turn the knob to -0.88; turn the switch to -0.69.",
        pays="1 as each step comes within 0.3 of its goal, and nothing else. The last ends it.",
        horizon_steps=500,
        threshold=4,
        proven=True,
        stage=_kitchen,
        reward=_cook,
        endings=(passes_stage(4),),
    ),
)
