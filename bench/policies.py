"""The policies that see: what perception costs, and how they fare in the dark.

Each suite's own benchmark has its policy alone and under review.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lib
from bench.reading import Reading
from lib.core.policy import MEMORY, ChunkWithMemory
from lib.policies import PixelPolicy, shipped

SEEDS = {"single_arm": 20, "bimanual": 10, "kitchen": 10, "dexterous": 10, "hanoi": 10}
_LOOKS = 20


class InTheDark(PixelPolicy):
    """A policy that is given black pictures. It asks for no real ones, which would be slow to draw."""

    def __init__(self, suite: str) -> None:
        seeing, (width_px, height_px) = shipped(f"{suite}_pixels"), lib.get_suite(suite).image_size_px
        super().__init__(seeing.controller, seeing.detector)
        self._black = dict.fromkeys(self.detector.card.cameras, np.zeros((height_px, width_px, 3), np.uint8))
        inputs = tuple(name for name in self.spec.inputs if name not in self._black)
        self.spec = replace(self.spec, inputs=inputs)

    def propose(self, observation: Mapping[str, Any], instruction: str) -> ChunkWithMemory:
        return super().propose({**observation, **self._black}, instruction)


def alone(out: Path, **keywords: Any) -> pd.DataFrame:
    table = lib.run(**keywords, conditions="policy", workers=2, progress=False, out=out)
    lib.require_scored(table)
    return table


def proposal_ms(suite: str) -> float:
    """The median CPU time of a proposal in the suite's last task, without rendering."""
    declared, policy = lib.get_suite(suite), shipped(f"{suite}_pixels")
    world, memory, times_s = declared.make_world(list(declared.tasks.values())[-1], 0), np.zeros(0), []
    inputs = tuple(name for name in policy.spec.inputs if name != MEMORY)
    for _ in range(_LOOKS):
        observation = world.sense(inputs, np.random.default_rng(0)) | {MEMORY: memory}
        started_s = time.thread_time()
        chunk, memory = policy.propose(observation, world.instruction)
        times_s.append(time.thread_time() - started_s)
        list(world.follow(world.adapt(chunk, policy.spec)[: policy.spec.run_steps]))
    return 1000 * float(np.median(times_s))


def measure(scratch: Path) -> Iterator[Reading | str]:
    for suite, seeds in SEEDS.items():
        told = alone(scratch / suite, suite=suite, policy=suite, seeds=range(seeds))
        dark = alone(scratch / "dark" / suite, suite=suite, policy=InTheDark(suite), seeds=0)
        for group, rows in told.groupby("group") if suite == "kitchen" else [("all", told)]:
            yield Reading(f"{suite}, told the state: success in {group}", rows["success"].mean(), "{:.1%}")
        yield Reading(f"{suite}, told the state: Score", told["score"].mean(), "{:.1f}")
        yield Reading(f"{suite}, black pictures: success", dark["success"].mean(), "{:.1%}", ("<=", 0.1))
        yield Reading(f"{suite}: CPU time of a proposal", proposal_ms(suite), "{:.0f} ms", ("<", 30))
