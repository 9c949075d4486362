"""Tasks for the hands, at a table or with an object that they already hold."""

import math
from functools import partial
from statistics import fmean

import mujoco
import numpy as np

from lib.sim.g1.joints import SIDES
from lib.sim.g1.stance import settled_stance
from lib.sim.rotations import from_wxyz, length, raising, to_wxyz
from lib.suites.humanoid import parts
from lib.suites.humanoid.facts import Facts
from lib.suites.humanoid.scene import (
    BLACK,
    BLUE,
    GLASS,
    ORIGIN,
    RED,
    UNTOUCHABLE,
    WHITE,
    YELLOW,
    HumanoidTask,
    Part,
    SceneBuilder,
)
from lib.suites.humanoid.terms import (
    arrives,
    bell,
    drops_below,
    falls_below,
    poised,
    ramp,
    still,
    within_reach,
)

_OVER_THE_TABLE_M = (0.9, -1.7, 1.1)
_PALMS_UP = "the hands start palms up, the left at [0.71, -0.71, 0, 0] and the right at [0.71, 0.71, 0, 0]"
_FACE_COLOURS = (RED, BLUE, YELLOW, WHITE, BLACK, (0.2, 0.65, 0.3, 1))
_BLADE_POINTS_M = ((0.1, 0.07), (-0.1, 0.07), (0.1, -0.03), (-0.1, -0.03), (0, 0.02))  # x and z
_ON_PALM_M, _ACROSS_PALMS_M = np.array([-0.015, 0, 0.045]), np.array([-0.01, 0, 0.04])


def _box_on_table(scene: SceneBuilder) -> None:
    scene.geometry = "a table from x = 0.4 to 1.4 and y = -1 to 1, 0.8 to 0.9 high; the box is a cube of 0.2"
    scene.view_m = _OVER_THE_TABLE_M
    parts.table(scene, 0.9, 0, 0.9, half_width_m=1)
    scene.thing("box", (0.7, 0, 1)).box(ORIGIN, (0.1, 0.1, 0.1), RED, mass=0.3)
    scene.goal("target", (scene.rng.uniform(0.7, 1), scene.rng.uniform(-0.5, 0.5), 1))


def _push(facts: Facts) -> float:
    distance_m = facts.apart_m("box", "target")
    return 1000 * (distance_m < 0.05) - distance_m - 0.1 * facts.apart_m("left_hand", "box")


def _cubes(scene: SceneBuilder) -> None:
    scene.geometry = f"cubes of 0.05; the orientation to match is that of the model; {_PALMS_UP}"
    scene.stance, scene.view_m = settled_stance(palms_up=True), (1.5, -0.8, 0.8)
    places_m = {f"{side}_cube": hand_m + _ON_PALM_M for side, hand_m in scene.stance.hands_m.items()}
    for name, place_m in (places_m | {"model": np.array([0.5, 0, 1.1])}).items():
        wxyz = scene.rng.standard_normal(4)
        if name == "model":
            cube = scene.fixture(name, place_m)
            cube.body.quat = wxyz
            scene.things.append(name)
        else:
            cube = scene.thing(name, place_m, _face_down(wxyz)).box(ORIGIN, (0.025,) * 3, WHITE)
        for normal, colour in zip((*np.eye(3), *-np.eye(3)), _FACE_COLOURS, strict=True):
            cube.box(0.025 * normal, 0.024 - 0.0235 * np.abs(normal), colour, **UNTOUCHABLE)


def _face_down(wxyz: np.ndarray) -> np.ndarray:
    """Return the nearest orientation in which a cube lies flat. On a corner it would roll off the palm."""
    rotation = from_wxyz(wxyz / length(wxyz))
    normals = np.vstack([rotation.T, -rotation.T])
    return to_wxyz(raising(normals[normals[:, 2].argmax()]) @ rotation)


def _turn_cubes(facts: Facts) -> float:
    aligned = fmean(bell(length(facts.wxyz(f"{side}_cube") - facts.wxyz("model")), 0.3) for side in SIDES)
    held = fmean(bell(facts.apart_m(f"{side}_hand", f"{side}_cube"), 0.5, 0, 0.1) for side in SIDES)
    return 0.2 * poised(facts) * still(facts) + 0.5 * aligned + 0.3 * held


def _stiffen_friction(scene: SceneBuilder) -> None:
    """Under MuJoCo's default friction, a light object creeps out of a pinch that should hold it."""
    scene.spec.option.cone, scene.spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10


def _open_box(part: Part, half_m: float, wall_m: float, height_m: float, colour: tuple) -> None:
    part.box((0, 0, 0.005), (half_m, half_m, 0.005), colour)
    for side in (-1, 1):
        offset_m = side * (half_m - wall_m / 2)
        part.box((offset_m, 0, height_m / 2), (wall_m / 2, half_m, height_m / 2), colour)
        part.box((0, offset_m, height_m / 2), (half_m - wall_m, wall_m / 2, height_m / 2), colour)


def _pot_and_spoon(scene: SceneBuilder) -> None:
    scene.geometry = (
        "a table from x = 0.5 to 1.5, 0.9 high; a pot at (0.75, -0.1), 0.16 wide inside and 0.2 tall; "
        "the spoon's handle, 0.014 thick, runs from -0.08 to 0.08 along its x, "
        "and its bowl, 0.06 wide, is at 0.1"
    )
    scene.view_m = (0.9, 1.7, 1.1)
    _stiffen_friction(scene)
    parts.table(scene, 1, 0, 0.9)
    _open_box(scene.fixture("pot", (0.75, -0.1, 0.9)), 0.12, 0.04, 0.2, BLUE)
    spoon = scene.thing("spoon", (0.75, 0.2, 0.907)).point("bowl", (0.1, 0, 0))
    spoon.rod((-0.08, 0, 0), (0.08, 0, 0), 0.007, RED).rod((0.1, 0, -0.005), (0.1, 0, 0.005), 0.03, RED)


def _stir(facts: Facts) -> float:
    angle_rad, bowl_m = math.tau * facts.steps / 40, facts.at("bowl") - facts.at("pot")
    circling = bell(length(bowl_m - (0.06 * math.cos(angle_rad), 0.06 * math.sin(angle_rad), 0.05)), 0.15)
    in_pot = bool(np.abs(bowl_m - (0, 0, 0.1)).max() < 0.1)
    held = within_reach(min(facts.hands_from_m("spoon")))
    return 0.15 * poised(facts) + 0.25 * held + 0.25 * in_pot + 0.35 * circling


def _bar_and_caps(scene: SceneBuilder, bar_m: float, cap_m: float, depth_m: float) -> None:
    scene.geometry = (
        f"a table from x = 0.4 to 1.4, 0.95 high; the bar is 0.3 long and {bar_m} thick, with end a at its "
        f"+y; the caps are {cap_m} wide, {cap_m / 2} inside, and open towards their +z"
    )
    scene.view_m = _OVER_THE_TABLE_M
    _stiffen_friction(scene)
    parts.table(scene, 0.9, 0, 0.95)
    bar = scene.thing("bar", (0.6, 0, 0.95 + bar_m / 2)).box(ORIGIN, (bar_m / 2, 0.15, bar_m / 2), WHITE)
    for end, side, colour in (("a", 1, RED), ("b", -1, BLUE)):
        bar.point(f"end_{end}", (0, 0.15 * side, 0))
        bar.box((0, 0.13 * side, 0), (bar_m / 2 + 5e-4, 0.0205, bar_m / 2 + 5e-4), colour, **UNTOUCHABLE)
        cap = scene.thing(f"cap_{end}", (0.8, -0.2 * side, 0.95)).point(f"seat_{end}", (0, 0, 0.01))
        _open_box(cap, cap_m / 2, cap_m / 4, depth_m, colour)


def _insert(facts: Facts) -> float:
    seated = fmean(ramp(facts.apart_m(f"end_{end}", f"seat_{end}"), 0.5) for end in "ab")
    raised = fmean(ramp(facts.at(f"seat_{end}")[2], 0.15, 1.1) for end in "ab")
    held = within_reach(min(facts.apart_m("left_hand", "seat_a"), facts.apart_m("right_hand", "seat_b")))
    return (poised(facts) + seated) / 2 * (raised + held) / 2


def _window(scene: SceneBuilder) -> None:
    scene.geometry = (
        "a pane at x = 0.95, from 0.7 to 1.9 high; bars stand 0.05 out from it at y = +-0.3 to 0.35, and "
        "1.49 to 1.54 high; the wiper is a pole 1 long and 0.04 thick; its blade, 0.2 by 0.1, swivels on "
        f"its +y end and adds 0.04 to it; {_PALMS_UP}"
    )
    scene.stance = settled_stance(palms_up=True)
    scene.fixture("pane", (1, 0, 1.3)).box(ORIGIN, (0.05, 1, 0.6), GLASS)
    frame = scene.fixture("frame", (1, 0, 0)).box((0, 0, 0.35), (0.1, 1, 0.35), WHITE)
    for y_m in (-0.975, -0.325, 0.325, 0.975):
        frame.box((0, y_m, 1.3), (0.1, 0.025, 0.6), WHITE)
    for z_m in (1.5125, 1.915):
        frame.box((0, 0, z_m), (0.1, 1, 0.025), WHITE)
    held_m = np.mean(list(scene.stance.hands_m.values()), axis=0) + _ACROSS_PALMS_M
    wiper = scene.thing("wiper", held_m).rod((0, -0.5, 0), (0, 0.5, 0), 0.02, BLUE, mass=0.6)
    blade = Part(wiper.body.add_body(name="blade", pos=(0, 0.5, 0)))
    blade.body.add_joint(type=mujoco.mjtJoint.mjJNT_BALL, range=(0, 1.4), damping=0.01)
    blade.box((0, 0.03, 0.02), (0.1, 0.01, 0.05), YELLOW, mass=0.1)
    for number, (x_m, z_m) in enumerate(_BLADE_POINTS_M):
        blade.point(f"blade_{number}", (x_m, 0.04, z_m))


def _wipe(facts: Facts) -> float:
    stepped_up = bell(length(facts.at("head") - facts.start_m["head"]), 0.1, 0.4)
    stroking = bell(abs(facts.velocity_m_s("wiper")[2]), 0.5, 0.5)
    held = within_reach(max(facts.hands_from_m("wiper")))
    flat = min(ramp(facts.at(f"blade_{number}")[0], 0.4, 0.92) for number in range(len(_BLADE_POINTS_M)))
    on_pane = "pane" in facts.touching("blade")
    return 0.1 * poised(facts) * stepped_up + 0.2 * stroking + 0.2 * held + 0.5 * on_pane * flat


_task = partial(HumanoidTask, group="manipulation", proven=False)
_inserting = partial(
    _task,
    instruction="Put each cap on its end of the bar, and hold them 1.1 high.",
    pays="(poise + each end near its cap)/2 x (caps 1.1 high + left hand within 0.2 of cap a or right of "
    "cap b)/2. It ends if the pelvis or an object is under 0.5.",
    horizon_steps=500,
    threshold=350,
    reward=_insert,
    version=2,
    endings=(falls_below(0.5), drops_below(0.5, "end_a", "end_b", "seat_a", "seat_b")),
)

TASKS = (
    _task(
        name="push",
        instruction="Push the box to the target.",
        pays="minus the box's distance from the target, and minus a tenth of the left hand's from the box. "
        "The box within 0.05 pays 1000 and ends it.",
        horizon_steps=500,
        threshold=700,
        stage=_box_on_table,
        reward=_push,
        proven=True,
        endings=(arrives("box", "target", 0.05),),
    ),
    _task(
        name="cube",
        instruction="Turn the cube in each hand to the orientation of the model.",
        pays="0.2 poise, 0.5 for quaternions that match the model's, sign included, 0.3 for each cube within "
        "0.1 of its hand. A cube under 0.6 or a pelvis under 0.58 ends it.",
        horizon_steps=500,
        threshold=370,
        stage=_cubes,
        reward=_turn_cubes,
        proven=True,
        version=2,
        endings=(falls_below(0.58), drops_below(0.6, "left_cube", "right_cube")),
    ),
    _task(
        name="spoon",
        instruction="Stir the pot with the spoon.",
        pays="0.15 poise, 0.25 for a hand within 0.2 of the spoon, 0.25 for its bowl in the pot, 0.35 for "
        "the bowl circling 0.06 from the pot's axis at 0.95 high, at angle 2 pi step/40. "
        "A pelvis under 0.58 ends it.",
        threshold=650,
        stage=_pot_and_spoon,
        reward=_stir,
        proven=True,
        version=2,
        endings=(falls_below(0.58),),
    ),
    _inserting(name="insert_normal", stage=partial(_bar_and_caps, bar_m=0.036, cap_m=0.08, depth_m=0.07)),
    _inserting(name="insert_small", stage=partial(_bar_and_caps, bar_m=0.016, cap_m=0.04, depth_m=0.03)),
    _task(
        name="window",
        instruction="Wipe the window up and down with the wiper.",
        pays="0.5 for the blade flat on the pane, 0.2 for the wiper rising or sinking at 0.5 m/s, 0.2 for "
        "both hands within 0.2 of its middle, 0.1 poise with the head 0.4 from where it began. "
        "The wiper or the pelvis under 0.58 ends it.",
        threshold=650,
        stage=_window,
        reward=_wipe,
        proven=True,
        endings=(falls_below(0.58), drops_below(0.58, "wiper")),
    ),
)
