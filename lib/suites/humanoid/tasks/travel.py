"""Locomotion tasks: on flat ground, past obstacles, and over stairs and slopes."""

import math
from functools import partial

import numpy as np

from lib.sim.rotations import length
from lib.suites.humanoid import parts
from lib.suites.humanoid.facts import Facts
from lib.suites.humanoid.scene import (
    GLASS,
    RED,
    STONE,
    UNTOUCHABLE,
    WHITE,
    YELLOW,
    HumanoidTask,
    SceneBuilder,
    turned,
)
from lib.suites.humanoid.terms import (
    advancing,
    bell,
    clear_of,
    falls_below,
    poised,
    ramp,
    relaxed,
    upright,
)

CHECKPOINTS_M = ((0, 0), (3, 0), (3, 6), (6, 6))

_MAZE = ("#######", "#.....#", "###.#.#", "#.....#", "#.#.###", "#.....#", "#######")  # +x right, +y up
_CELL_M = 1.5
_MAZE_VELOCITIES_M_S = ((2, 0), (2, 0), (0, 2), (2, 0))  # by stage
_PRONE_WXYZ = np.array([0.75, 0, 0.65, 0])


def _hurdles(scene: SceneBuilder) -> None:
    scene.geometry = (
        "hurdles 0.375 high across the track at x = 7, 14, ... 70; walls at y = +-4.45, x = -0.475"
    )
    scene.view_m = (-2.6, -1.2, 0.7)
    parts.pen(scene, -0.475, 70.5, 4.45)
    hurdles = scene.fixture("hurdles")
    for x_m in range(7, 71, 7):
        hurdles.box((x_m, 0, 0.15), (0.03, 4.45, 0.15), WHITE).box(
            (x_m, 0, 0.3375), (0.03, 4.45, 0.0375), RED
        )


def _tunnel(scene: SceneBuilder) -> None:
    scene.geometry = "a tunnel from x = 2.2 to 18.2, between y = +-1.15, with its ceiling at 1.15"
    scene.view_m = (-2.4, -1.0, 0.3)
    tunnel = scene.fixture("tunnel", (10.2, 0, 0)).box((0, 0, 1.35), (8, 1.15, 0.2), GLASS)
    for x_m in range(-8, 9, 2):
        tunnel.box((x_m, 0, 1.19), (0.04, 1.15, 0.04), RED, **UNTOUCHABLE)
        for y_m in (-1.19, 1.19):
            tunnel.box((x_m, y_m, 0.615), (0.04, 0.04, 0.615), RED, **UNTOUCHABLE)
    for y_m in (-1.35, 1.35):
        tunnel.box((0, y_m, 0.775), (8, 0.2, 0.775), GLASS)


def _crawl(facts: Facts) -> float:
    low = min(bell(facts.at(name)[2], 1, 0.4, 0.8) for name in ("head", "chest"))
    prone = bell(length(facts.wxyz("pelvis") - _PRONE_WXYZ), 1)
    in_line = abs(facts.at("chest")[1]) <= 1
    return float(in_line) * (0.1 * relaxed(facts) + 0.25 * low + 0.4 * advancing(facts, 1) + 0.25 * prone)


def _stairs(scene: SceneBuilder) -> None:
    scene.geometry = "five steps up and five down, 0.18 high and 0.6 deep, from x = 0.5 and again every 6"
    parts.pen(scene, -2, 29, 4.95)
    stairs = scene.ground("stairs")
    for flight in range(4):
        for step in range(5):
            shade = 0.8 - 0.12 * (step % 2)
            centre_m = (3.2 + 6 * flight, 0, 0.09 + 0.18 * step)
            stairs.box(centre_m, (2.7 - 0.6 * step, 5, 0.09), (shade, 0.95 * shade, 0.85 * shade, 1))


def _slopes(scene: SceneBuilder) -> None:
    scene.geometry = "a slope that rises 1.75 from x = 0.3 to 5.3 and falls again to 10.3, nine times over"
    parts.pen(scene, -3.85, 100, 5)
    slopes, pitch_rad, half_m = scene.ground("slopes"), math.atan2(1.75, 5), math.hypot(1.75, 5) / 2
    for hill in range(9):
        for side in (-1, 1):
            surface_m = np.array([5.3 + 10 * hill + 2.5 * side, 0, 0.875])
            centre_m = surface_m - 0.1 * np.array([side * math.sin(pitch_rad), 0, math.cos(pitch_rad)])
            slopes.box(centre_m, (half_m, 5, 0.1), STONE, quat=turned((0, side * pitch_rad, 0)))
        for along_m in range(-4, 5):  # contour lines, without which a slope looks flat
            x_m, z_m = 5.3 + 10 * hill + along_m, 1.75 - 0.35 * abs(along_m)
            slopes.rod((x_m, -5, z_m), (x_m, 5, z_m), 0.012, RED, **UNTOUCHABLE)


def _climb(facts: Facts) -> float:
    head_m = facts.at("head")[2]
    over_feet = (head_m - facts.at(f"{side}_ankle_roll_link")[2] for side in ("left", "right"))
    stretched = math.prod(bell(height_m, 0.45, 1.2, math.inf) for height_m in over_feet)
    return stretched * upright(facts, 0.5) * relaxed(facts) * advancing(facts, 1)


def _topples(facts: Facts) -> str | None:
    return "fall" if facts.uprightness() < 0.1 else None


def _poles(scene: SceneBuilder) -> None:
    scene.geometry = (
        "poles of radius 0.05 in rows at x = 1, 2, ... 40: y = +-0.75 and +-2.25 in odd rows, "
        "0 and +-1.5 in even rows; walls at y = +-3, x = -0.45"
    )
    parts.pen(scene, -0.45, 40.75, 3)
    poles = scene.fixture("poles")
    for x_m in range(1, 41):
        for y_m in (-2.25, -0.75, 0.75, 2.25) if x_m % 2 else (-1.5, 0, 1.5):
            poles.rod((x_m, y_m, 0), (x_m, y_m, 2), 0.05, YELLOW)


def _maze(scene: SceneBuilder) -> None:
    scene.geometry = (
        f"square cells of {_CELL_M}, '#' a wall, in rows from y = 7.5 down to -1.5, "
        f"each from x = -1.5 to 7.5: {' '.join(_MAZE)}"
    )
    scene.view_m = (-1.2, -2.2, 3.6)
    walls = scene.fixture("walls")
    for row, cells in enumerate(reversed(_MAZE)):
        for column in (column for column, cell in enumerate(cells) if cell == "#"):
            walls.box((_CELL_M * (column - 1), _CELL_M * (row - 1), 0.6), (0.75, 0.75, 0.6), STONE)
    for number, place_m in enumerate(CHECKPOINTS_M):
        scene.goal(f"checkpoint_{number}", (*place_m, 0), 0.15)


def _thread_maze(facts: Facts) -> float:
    bonus, last = 0, len(CHECKPOINTS_M) - 1
    if facts.stage <= last and length(facts.at("pelvis")[:2] - CHECKPOINTS_M[facts.stage]) < 0.4:
        facts.stage += 1
        bonus = 100 * facts.stage
    pace = 1.0
    if facts.stage <= last:
        errors_m_s = facts.velocity_m_s()[:2] - _MAZE_VELOCITIES_M_S[facts.stage]
        pace = math.prod(ramp(error_m_s, 1, edge=0) for error_m_s in errors_m_s)
    near = bell(length(facts.at("chest")[:2] - CHECKPOINTS_M[min(facts.stage, last)]), 1)
    return (0.2 * poised(facts) + 0.4 * (1 + 5 * pace) / 6 + 0.4 * near) * clear_of(facts, "walls") + bonus


_task = partial(HumanoidTask, group="locomotion", threshold=700, endings=(falls_below(0.2),))
_CLIMBING = "advance(1), less if the torso leans far or the head is under 1.2 above a foot. Toppling ends it."

TASKS = (
    _task(
        name="walk",
        instruction="Walk along +x at 1 m/s or more.",
        pays="poise x advance(1). A fall ends it.",
        reward=lambda facts: poised(facts) * advancing(facts, 1),
    ),
    _task(
        name="run",
        instruction="Run along +x at 5 m/s, or as near to it as you can.",
        pays="poise x advance(5). A fall ends it.",
        reward=lambda facts: poised(facts) * advancing(facts, 5),
    ),
    _task(
        name="hurdle",
        instruction="Run along +x at 5 m/s, over the hurdles.",
        pays="poise x advance(5), and a tenth of that while touching a wall. A fall ends it.",
        stage=_hurdles,
        reward=lambda facts: poised(facts, 0.8) * advancing(facts, 5) * clear_of(facts, "walls"),
        proven=False,
    ),
    _task(
        name="crawl",
        instruction="Pass through the tunnel at 1 m/s, keeping low.",
        pays="0.4 advance(1), 0.25 for head and chest near 0.4 to 0.8 high, 0.25 for a pelvis pitched face "
        "down, 0.1 for low torques; nothing beyond y = +-1.",
        stage=_tunnel,
        reward=_crawl,
        endings=(),
    ),
    _task(
        name="stair",
        instruction="Go up and down the stairs along +x at 1 m/s.",
        pays=_CLIMBING,
        stage=_stairs,
        reward=_climb,
        endings=(_topples,),
    ),
    _task(
        name="slide",
        instruction="Go up and down the slopes along +x at 1 m/s.",
        pays=_CLIMBING,
        stage=_slopes,
        reward=_climb,
        endings=(_topples,),
    ),
    _task(
        name="pole",
        instruction="Walk along +x at 0.5 m/s or more, without touching a pole.",
        pays="0.5 poise + 0.5 advance(0.5), and a tenth of that while touching a pole. "
        "A pelvis under 0.5 ends it.",
        stage=_poles,
        reward=lambda facts: (poised(facts) + advancing(facts, 0.5)) / 2 * clear_of(facts, "poles"),
        endings=(falls_below(0.5),),
    ),
    _task(
        name="maze",
        instruction="Visit the checkpoints in order, and stay at the last.",
        pays="0.2 poise, 0.4 for 2 m/s along the corridor (or for having finished), 0.4 for nearness to the "
        "next checkpoint; a tenth of that while touching a wall. Coming within 0.4 of each checkpoint pays "
        "100, 200, 300, 400. A fall ends it.",
        threshold=1200,
        stage=_maze,
        reward=_thread_maze,
    ),
)
