"""Time for a simulated second, through `lib.run` with the record written, beside robosuite's Lift."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

import lib
from bench.measures import FIRST_SEED
from bench.patrol import Patrol
from bench.peers import ROBOSUITE
from bench.reading import Reading
from lib.record.events import ImageEvent
from lib.record.folder import RunFolder
from lib.sim import props
from lib.sim.goals import OnTop
from lib.sim.interfaces import MAX_STEPS
from lib.suites.single_arm import SUITE, Scene, task

DECISIONS_PER_S = round(SUITE.control_hz / MAX_STEPS)
WARM_UP_S = 1
ROUNDS = 5
# Name, cameras, episodes, simulated seconds of each, and how many times faster we must be, and aim to be.
LOADS = (("no camera", (), 3, 20, 5, 20), ("one camera", ("left",), 1, 10, 2, 8))

type Timing = dict[str, float]


@task
def one_block(rng: Generator) -> Scene:
    """Lift's scene. A scene needs a goal, and this one is judged at every step but never met."""
    block = {"block": props.block("red")}
    return Scene(instruction="Circle.", objects=block, goals=(OnTop("block", "block"),), distractors=(0, 0))


def measure(scratch: Path) -> Iterator[Reading]:
    lib.add_task(SUITE.name, one_block)
    with ROBOSUITE.serving(scratch) as lift:
        for name, *load in LOADS:
            yield from compare(scratch / name, lift, *load)


def compare(
    out: Path,
    lift: Callable[[dict], Timing],
    cameras: tuple[str, ...],
    episodes: int,
    episode_s: int,
    least: float,
    aim: float,
) -> Iterator[Reading]:
    """Time the two in turns, so that a change in the machine's load falls on both alike."""
    time_ours(out / "warm-up", cameras, range(1), WARM_UP_S)
    lift(lift_job(cameras, 1, WARM_UP_S))
    ours, theirs = [], []
    for first in range(FIRST_SEED, FIRST_SEED + ROUNDS * episodes, episodes):
        ours.append(time_ours(out / str(first), cameras, range(first, first + episodes), episode_s))
        theirs.append(lift(lift_job(cameras, episodes, episode_s)))
        if any(ours[-1][key] != theirs[-1][key] for key in ("simulated_s", "frames")):
            raise lib.RunError(f"The loads differ: ours was {ours[-1]}, and Lift's {theirs[-1]}.")
    for clock, key in (("CPU", "cpu_s"), ("wall clock", "wall_s")):
        our_ms, their_ms = (
            np.array([1000 * each[key] / each["simulated_s"] for each in side]) for side in (ours, theirs)
        )
        name = f"{out.name}, {clock}"
        yield Reading.of_runs(f"{name}: ours", our_ms, "{:,.1f} ms")
        yield Reading.of_runs(f"{name}: Lift", their_ms, "{:,.1f} ms")
        yield Reading.of_runs(
            f"{name}: Lift over ours", their_ms / our_ms, "{:.1f}x", (">=", least), (">=", aim)
        )


def time_ours(out: Path, cameras: tuple[str, ...], seeds: range, episode_s: int) -> Timing:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    table = lib.run(
        suite=SUITE.name,
        tasks=one_block.name,
        conditions="direct",
        seeds=list(seeds),
        operator=Patrol(cameras),
        max_decisions=episode_s * DECISIONS_PER_S,
        out=out,
        progress=False,
    )
    timing = {"wall_s": time.perf_counter() - wall_s, "cpu_s": time.process_time() - cpu_s}
    lib.require_scored(table)
    frames = sum(
        isinstance(event, ImageEvent) for journal in RunFolder(out).journals() for event in journal.events()
    )
    return timing | {"simulated_s": table["simulated_s"].sum(), "frames": frames}


def lift_job(cameras: tuple[str, ...], episodes: int, episode_s: int) -> dict:
    return {
        "episodes": episodes,
        "episode_s": episode_s,
        "frames_per_s": DECISIONS_PER_S * len(cameras),
        "image_px": SUITE.image_size_px,
        "shadow_px": SUITE.make_world(one_block, 0).physics.model.vis.quality.shadowsize,
    }
