"""Tasks that hold a pose: standing, sitting, balancing and reaching."""

from functools import partial

from lib.suites.humanoid import parts
from lib.suites.humanoid.facts import Facts
from lib.suites.humanoid.scene import ORIGIN, RED, WOOD, HumanoidTask, SceneBuilder
from lib.suites.humanoid.terms import (
    STANDING_HEAD_M,
    bell,
    falls_below,
    poised,
    relaxed,
    still,
    tall,
    upright,
)

_CHAIR_M = (-0.25, 0, 0)
_SEAT = "facing +x, its seat 0.42 square and 0.475 high"


def _fixed_chair(scene: SceneBuilder) -> None:
    scene.geometry = f"a chair at (-0.25, 0), {_SEAT}"
    scene.view_m = (1.2, -2.2, 0.7)
    parts.chair(scene.fixture("chair", _CHAIR_M))
    scene.start_m = (0.01, 0, 0)  # at the origin, the backs of the legs would start inside the seat


def _loose_chair(scene: SceneBuilder) -> None:
    scene.geometry = f"a heavy loose chair, {_SEAT}"
    scene.view_m = (1.2, -2.2, 0.7)
    parts.chair(scene.thing("chair", _CHAIR_M))
    scene.start_m = (scene.rng.uniform(0.2, 0.4), scene.rng.uniform(-0.15, 0.15), 0)
    scene.start_yaw_rad = scene.rng.uniform(-1.8, 1.8)


def _sit(facts: Facts) -> float:
    ahead_m, aside_m, _ = facts.at("pelvis") - facts.at("chair")
    lowered = bell(facts.at("pelvis")[2], 0.2, 0.68, 0.72)
    over_seat = bell(ahead_m, 0.2, -0.19, 0.19) * bell(aside_m, 0.1)
    straight = bell(facts.at("head")[2] - facts.at("chest")[2], 0.3, 0.35, 0.45)
    return (lowered + over_seat) / 2 * upright(facts, 0.95, 0.9) * straight * relaxed(facts) * still(facts)


def _board(scene: SceneBuilder, rolls: bool) -> None:
    scene.geometry = f"a board 0.3 by 1.1 on a {'loose' if rolls else 'fixed'} ball of radius 0.17"
    scene.start_m, scene.view_m = (0, 0, 0.4), (2.4, -1.5, 0.5)
    scene.thing("board", (0, 0, 0.37)).box(ORIGIN, (0.15, 0.55, 0.03), WOOD)
    (scene.thing if rolls else scene.fixture)("ball", (0, 0, 0.17)).ball(ORIGIN, 0.17, RED)


def _balance(facts: Facts) -> float:
    return tall(facts, STANDING_HEAD_M + 0.37) * upright(facts) * relaxed(facts) * still(facts)


def _touches_down(facts: Facts) -> str | None:
    return (
        "fall" if facts.touching("ball") - {"world", "board"} or facts.touching("world") - {"ball"} else None
    )


def _target(scene: SceneBuilder) -> None:
    scene.goal("target", scene.rng.uniform((-2, -2, 0.2), (2, 2, 2)))
    scene.view_m = (-1.8, -3.8, 1.4)


def _reach(facts: Facts) -> float:
    distance_m, speeds = facts.apart_m("left_hand", "target"), facts.robot_speeds
    near = 5 * (distance_m < 1) + 10 * (distance_m < 0.05)
    return 5 * facts.uprightness("pelvis") - 1e-4 * float(speeds @ speeds) + near


_task = partial(HumanoidTask, group="locomotion")
_sitting = partial(
    _task,
    instruction="Sit on the chair.",
    pays="half for a pelvis 0.68 to 0.72 high, half for having it within 0.19 of the chair's centre in x and "
    "level with it in y; less unless upright and still. A pelvis under 0.5 ends it.",
    threshold=750,
    reward=_sit,
    endings=(falls_below(0.5),),
)
_balancing = partial(
    _task,
    instruction="Keep your balance on the board.",
    pays="poise, less unless still. It ends if the pelvis is under 0.8, you or the board touch the floor, "
    "or you touch the ball.",
    threshold=800,
    reward=_balance,
    endings=(falls_below(0.8), _touches_down),
    proven=False,
)

TASKS = (
    _task(
        name="stand",
        instruction="Stand still.",
        pays="poise, less unless still. A fall ends it.",
        threshold=800,
        reward=lambda facts: poised(facts) * still(facts),
        endings=(falls_below(0.2),),
        proven=False,  # idle solves it
    ),
    _sitting(name="sit_simple", stage=_fixed_chair, proven=False),  # idle solves it
    _sitting(name="sit_hard", stage=_loose_chair),
    _balancing(name="balance_simple", stage=partial(_board, rolls=False)),
    _balancing(name="balance_hard", stage=partial(_board, rolls=True)),
    _task(
        name="reach",
        instruction="Bring your left hand to the target, and keep it there.",
        pays="5 for an upright pelvis, 5 with the hand within 1 of the target, and 10 more within 0.05.",
        threshold=12_000,
        stage=_target,
        reward=_reach,
    ),
)
