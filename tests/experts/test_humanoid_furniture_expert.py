"""The scripts for furniture and carrying, judged by where the objects end up."""

import pytest

from lib.experts.humanoid import carrying, furniture
from lib.sim.g1.interface import WHOLE_BODY
from lib.suites.humanoid import SUITE

SCRIPTS = furniture.SCRIPTS | carrying.SCRIPTS


def played(task, seed, is_done, most_steps=600):
    world = SUITE.make_world(SUITE.tasks[task], seed)
    facts = world.judge.facts
    while not (world.outcome().end or is_done(facts)):
        assert facts.steps < most_steps
        for _ in world.move(WHOLE_BODY.name, WHOLE_BODY.check({"steps": 10} | SCRIPTS[task](world.truth()))):
            if world.outcome().end:
                break
    return world, facts


def test_it_does_the_kitchens_four_stages_in_time():
    world, facts = played("kitchen", 100, lambda facts: facts.steps >= 500)
    assert world.outcome().end == "success"
    assert facts.uprightness("kettle") > 0.99


def test_it_delivers_the_package_upright():
    world, facts = played("package", 2, lambda facts: False)
    assert world.outcome().end == "complete"
    assert facts.uprightness("package") > 0.9


@pytest.mark.parametrize("seed", range(100, 103))
def test_it_catches_the_ball(seed):
    world, facts = played("basketball", seed, lambda facts: facts.steps >= 100)
    assert world.outcome().end is None
    assert facts.at("ball")[2] > 0.85


def test_it_unlatches_the_door_and_pulls_it_open():
    world, facts = played("door", 100, lambda facts: facts.joint("door") > 0.5)
    assert world.outcome().end is None
    assert "lever" in facts.touching("right_hand_index_1_link") | facts.touching("right_hand_middle_1_link")


def test_it_props_the_door_open_between_its_hand_and_the_jamb():
    _, facts = played("door", 100, lambda facts: facts.steps >= 400)
    assert facts.joint("door") > 1
    assert any(name.startswith("right_") for name in facts.touching("door"))
    assert any(name.startswith("left_") for name in facts.touching("frame"))


def test_it_ends_upright_beyond_the_door():
    world, facts = played("door", 100, lambda facts: facts.steps >= 1000, most_steps=1000)
    assert world.outcome().end == "success"
    assert facts.at("chest")[0] > 1.2
    assert facts.uprightness() > 0.95
