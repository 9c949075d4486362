"""The scripts, as operators and as reviewers."""

import numpy as np
import pytest

from lib.core.interface import Call
from lib.episode.machine import Episode, Propose
from lib.episode.setup import Setup
from lib.experts import reference_for, scripts_for
from lib.experts.kitchen import teach
from lib.policies import shipped
from lib.suites.kitchen import SUITE
from lib.training.recipes import recipe_for
from tests.suites.kitchen.driving import act, follow_reference, make_world, still_chunk


def finish(world):
    follow_reference(world, lambda: world.outcome().end)
    return world.outcome().success


def hybrid(task, seed=100):
    policy = shipped("kitchen").spec
    return Episode(Setup(suite=SUITE, task=SUITE.tasks[task], seed=seed, condition="hybrid", policy=policy))


def taught_chunk(world):
    """What the teacher goes on to do, with the world put back afterwards."""

    class Unnudged:
        def random(self):
            return 1.0

    state, rows = world.save(), []
    while len(rows) < 20:
        actions = teach(world, Unnudged()).actions
        rows += [action for action, _ in zip(actions, world.follow(actions), strict=True)]
    world.restore(state)
    return np.array(rows[:20])


@pytest.mark.parametrize("task", ["deliver_straw", "searing_meat", "heat_kebab_sandwich"])
def test_the_reference_solves_a_task_through_the_tools(task):
    episode = Episode(Setup(suite=SUITE, task=SUITE.tasks[task], seed=100, condition="direct"))
    while packet := episode.need():
        assert not episode.give_call(reference_for(SUITE)(episode.world.truth(), packet)).refusal
    assert episode.progress.end == "success"


def test_it_recovers_from_a_turned_base_and_closed_fingers():
    world = make_world("coffee_setup_mug")
    act(world, drive=[-0.1, 0.4, 0.8], gripper=0, position=[0.4, 0.2, 0.9])
    act(world, drive=[0, 0, 0.8], torso=0.9)
    assert finish(world)


def test_it_puts_down_an_object_that_was_taken_too_soon():
    world = make_world("wash_lettuce")
    goals, lettuce = world.scene.goals, world.scene.items["lettuce"]
    world.scene.goals = goals[::-1]
    follow_reference(world, lambda: world.truth().hand.held and lettuce.bottom_m > 0.95)
    world.scene.goals = goals
    assert finish(world)


def test_a_good_proposal_is_accepted_from_start_to_end():
    episode, tools = hybrid("pick_place_sink_to_counter"), []
    while need := episode.need():
        if isinstance(need, Propose):
            episode.give_proposal(taught_chunk(episode.world))
        else:
            call = reference_for(SUITE)(episode.world.truth(), need)
            tools.append(call.tool)
            episode.give_call(call)
    assert episode.progress.end == "success"
    assert tools.count("accept") >= 0.9 * len(tools)


@pytest.mark.parametrize(
    ("script", "last"), [(reference_for(SUITE), "act"), (scripts_for(SUITE)["rewriter"], "accept")]
)
def test_a_bad_proposal_gets_a_rewrite_first(script, last):
    episode, calls = hybrid("wash_lettuce"), []
    away = still_chunk(episode.world)
    away[:, 6] = -0.4
    for _ in range(2):
        episode.give_proposal(away)
        calls.append(script(episode.world.truth(), episode.packet()))
        assert not episode.give_call(calls[-1]).refusal
    assert [call.tool for call in calls] == ["rewrite", last]
    assert calls[0].arguments["instruction"] == "turn on the tap"


def test_a_proposal_that_lets_go_in_mid_air_is_cut_short_before_that():
    episode = hybrid("kettle_boiling")
    world = episode.world
    follow_reference(world, lambda: world.scene.items["kettle"].bottom_m > 0.94)
    chunk = taught_chunk(world)
    chunk[12:, 10] = 0.9
    episode.give_proposal(chunk)
    call = reference_for(SUITE)(world.truth(), episode.packet())
    assert call.tool == "accept"
    assert call.arguments["steps"] <= 12


def test_the_policy_was_trained_on_the_seen_tasks_alone():
    seen = sorted(name for name, task in SUITE.tasks.items() if task.group.endswith("_seen"))
    assert len(seen) == 10
    assert shipped("kitchen").card.training["tasks"] == seen == sorted(recipe_for("kitchen").tasks)
    assert not {"croissant", "kebab", "lemon", "jam"} & set(shipped("kitchen").card.terms)


def test_a_rewrite_sends_the_policy_to_the_other_drawer():
    for word, other in (("left", "right"), ("right", "left")):
        episode, policy = hybrid("open_drawer"), shipped("kitchen")
        assessment = {"execution": "ok", "intent": "aligned", "reason": ""}
        for decision in range(26):
            if not (need := episode.need()):
                break
            episode.give_proposal(policy.propose(need.observation, need.instruction))
            rewrite = Call("rewrite", assessment | {"instruction": f"open the {word} drawer"})
            episode.give_call(Call("accept", assessment | {"steps": 5}) if decision else rewrite)
        scene = episode.world.scene
        assert scene.opening(f"drawers/{word}") > 0.5 > scene.opening(f"drawers/{other}")


@pytest.mark.parametrize("instruction", ["", "?!", "Öffne die Schublade 🙂", "zig " * 75])
def test_unknown_wording_still_gives_a_chunk(instruction):
    world, policy = make_world("make_ice_lemonade"), shipped("kitchen")
    chunk = policy.propose(world.sense(policy.spec.inputs, np.random.default_rng(0)), instruction)
    assert chunk.shape == (20, 11)
    assert np.isfinite(chunk).all()
