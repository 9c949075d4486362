import numpy as np
import pytest

from lib.experts.humanoid.dexterity import SCRIPTS
from lib.sim.g1.interface import WHOLE_BODY
from lib.suites.humanoid import SUITE


def world_of(task, seed):
    return SUITE.make_world(SUITE.tasks[task], seed)


def steps_of(world, script, until):
    """Yield after each control step of a script, up to a step of the episode."""
    while world.judge.facts.steps < until:
        yield from world.move(WHOLE_BODY.name, WHOLE_BODY.check(script(world.truth())))


@pytest.mark.parametrize("seed", [0, 2, 3, 4])
def test_the_cubes_rest_in_idle_hands(seed):
    world = world_of("cube", seed)
    list(steps_of(world, lambda truth: {"steps": 50}, 50))
    facts = world.judge.facts
    for side in ("left", "right"):
        assert facts.apart_m(f"{side}_cube", f"{side}_hand") < 0.07
        assert facts.at(f"{side}_cube")[2] > facts.at(f"{side}_hand")[2]


def test_the_reference_turns_both_cubes_to_the_model():
    world = world_of("cube", 1)
    list(steps_of(world, SCRIPTS["cube"], 130))
    data = world.physics.data
    for name in ("left_cube", "right_cube"):
        cosine = (data.body(name).xmat @ data.body("model").xmat - 1) / 2
        assert cosine > np.cos(0.3)


def test_the_reference_strokes_the_pane_with_the_blade():
    world = world_of("window", 1)
    list(steps_of(world, SCRIPTS["window"], 200))
    facts = world.judge.facts
    heights_m = [
        facts.at("blade")[2]
        for _ in steps_of(world, SCRIPTS["window"], 280)
        if "pane" in facts.touching("blade")
    ]
    assert len(heights_m) > 40
    assert np.ptp(heights_m) > 0.25
