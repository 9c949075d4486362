"""The G1's whole-body controller on open ground: tracking, drift, top speed and falls."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measures import FIRST_SEED
from bench.reading import Reading
from lib.sim.g1 import CONTROL_HZ, LEGS
from lib.sim.g1.pace import HIGHEST
from lib.sim.g1.walking import STAND, place_m
from lib.suites.humanoid import SUITE
from lib.suites.humanoid.world import HumanoidWorld
from lib.training.legs_reward import MAX_SPEED_RAD_S

SEEDS = range(FIRST_SEED, FIRST_SEED + 5)
WALKS = {
    "forward 0.35 m/s": {"forward": 0.35},
    "forward 1.2 m/s": {"forward": 1.2},
    "backward 0.5 m/s": {"forward": -0.5},
    "left 0.4 m/s": {"left": 0.4},
    "forward 0.5 m/s, pelvis at 0.52 m": {"forward": 0.5, "pelvis_height": 0.52},
    "forward 1.2 m/s, bent double": {"forward": 1.2, "pelvis_height": 0.62, "lean": 1.43},
}
_CM = "{:.1f} cm"


def standing(seed: int) -> HumanoidWorld:
    return HumanoidWorld(SUITE.tasks["stand"], seed)


def moved_m(world: HumanoidWorld, seconds: float, **command: object) -> np.ndarray:
    """How far the robot goes under a command."""
    start_m = place_m(world.body)
    world.robot.command(command)
    for _ in world.hold(round(seconds * CONTROL_HZ)):
        pass
    return place_m(world.body) - start_m


def measure(scratch: Path) -> Iterator[Reading | str]:
    for name, command in WALKS.items():
        misses_cm = []
        for world in map(standing, SEEDS):
            moved_m(world, 1.5, **command | STAND)
            way_m = moved_m(world, 4, **command) + moved_m(world, 2, **STAND)
            due_m = 4 * np.array([command.get("forward", 0), command.get("left", 0)])
            misses_cm.append(100 * np.linalg.norm(way_m - due_m))
        most_cm = 30 if command.get("pelvis_height", 1) < 0.6 else 10  # a deep crouch is less exact
        yield Reading.of_runs(f"4 s of {name}: ends off by", misses_cm, _CM, ("<=", most_cm))

    short_m = np.array(
        [moved_m(w, 0.8, forward=0.35) + moved_m(w, 1.5, **STAND) for w in map(standing, SEEDS)]
    )
    yield Reading.of_runs("40 steps at 0.35 m/s (28 cm): ahead", 100 * short_m[:, 0], _CM, (">=", 23))
    yield Reading.of_runs("  and sideways", 100 * np.abs(short_m[:, 1]), _CM, ("<=", 5))

    for forward_m_s, least in ((0.0, 0.9), (0.6, None), (1.2, None)):
        rates_rad_s = [_turn_rad_s(world, forward_m_s) for world in map(standing, SEEDS)]
        name = f"told to turn at 1 rad/s while going at {forward_m_s} m/s"
        yield Reading.of_runs(name, rates_rad_s, "{:.2f} rad/s", least and (">=", least))

    speeds_m_s, shares = [], []
    for world in map(standing, SEEDS):
        moved_m(world, 3, forward=HIGHEST.forward_m_s)
        start_m = place_m(world.body)
        joints_rad_s = [np.abs(world.body.joint_speeds_rad_s[LEGS]) for _ in world.hold(4 * CONTROL_HZ)]
        speeds_m_s.append(np.linalg.norm(place_m(world.body) - start_m) / 4)
        shares.append((np.max(joints_rad_s, 0).reshape(2, 6) / MAX_SPEED_RAD_S).max())
    yield Reading.of_runs("top speed", speeds_m_s, "{:.2f} m/s", (">=", 3))
    yield Reading.of_runs("  its fastest joint, of that motor's limit", shares, "{:.0%}")

    falls = [_falls_under_random_commands(seed) for seed in range(FIRST_SEED, FIRST_SEED + 20)]
    yield Reading(
        "15 s of random commands up to 1.5 m/s: robots that fall, of 20", sum(falls), "{:.0f}", aim=("==", 0)
    )


def _turn_rad_s(world: HumanoidWorld, forward_m_s: float) -> float:
    moved_m(world, 1, forward=forward_m_s, turn=1.0)
    yaws_rad = np.unwrap([world.body.yaw_rad for _ in world.hold(4 * CONTROL_HZ + 1)])
    return float(yaws_rad[-1] - yaws_rad[0]) / 4


def _falls_under_random_commands(seed: int) -> bool:
    world, rng = standing(seed), np.random.default_rng(seed)
    names = ("forward", "left", "turn", "pelvis_height", "lean")
    for _ in range(10):
        values = rng.uniform((-1, -0.7, -1.5, 0.5, 0), (1.5, 0.7, 1.5, 0.78, 1.2))
        moved_m(world, 1.5, **dict(zip(names, values.tolist(), strict=True)))
    return world.body.has_fallen
