"""Disturbances: that forces move things as far as the level says, once, and alike in every replay."""

import numpy as np
import pytest

import lib
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.perturbations.disturbance import NUDGE_M, Nudge, Push, Slip, install

TASK = "yogurt_into_bowl"


def disturbed_path(kind, level):
    """Let the reference work until a disturbance is over. Return the world, it and each step's positions."""
    suite = lib.get_suite("single_arm")
    episode = Episode(Setup(suite=suite, task=suite.tasks[TASK], seed=1, condition="direct"))
    world, steps = episode.world, []
    install(world, disturbance := kind(world, level, np.random.default_rng(0)))
    episode.on_step = lambda _: steps.append((world.physics.data.xipos.copy(), disturbance.is_acting))
    while not disturbance.has_ended:
        episode.give_call(reference_for(suite)(world.truth(), episode.need()))
    return world, disturbance, steps


@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_nudge_slides_the_target_by_the_levels_distance_and_leaves_it_standing(level, monkeypatch):
    monkeypatch.setattr(Nudge, "_NEAR_M", np.inf)  # so that no finger is in its way
    suite = lib.get_suite("single_arm")
    world = suite.make_world(suite.tasks[TASK], 1)
    install(world, Nudge(world, level, np.random.default_rng(0)))
    target = world.physics.data.body(*world.target_bodies())
    start_m = target.xipos.copy()
    for _ in range(50):
        world.physics.step()
    shift_m = target.xipos - start_m
    assert target.xmat[8] > 0.99
    assert np.linalg.norm(shift_m) == pytest.approx(NUDGE_M[level - 1], abs=0.008)
    assert not world.physics.data.xfrc_applied.any()


def test_a_slip_drops_the_target_in_the_grip_and_then_gives_its_friction_back():
    suite, drops_m = lib.get_suite("single_arm"), []
    for level in (1, 2):
        world, slip, steps = disturbed_path(Slip, level)
        below_hand_m = [each[world.pushed_body(), 2] - each[slip.body, 2] for each, _ in steps]
        first = next(index for index, (_, is_acting) in enumerate(steps) if is_acting)
        drops_m.append(max(below_hand_m[first:]) - below_hand_m[first - 1])
        plain = suite.make_world(suite.tasks[TASK], 1).physics.model
        assert np.array_equal(world.physics.model.geom_friction, plain.geom_friction)
    assert 0.005 < drops_m[0] < drops_m[1] - 0.01


def test_a_push_moves_a_still_hand_further_at_each_level_and_again_after_a_restore():
    def hand_path_m(world):
        path_m = []
        for _ in range(85):
            world.physics.step()
            path_m.append(world.physics.data.xpos[world.pushed_body()].copy())
        return np.array(path_m)

    suite, farthest_m = lib.get_suite("single_arm"), []
    for level in (1, 2, 3):
        world = suite.make_world(suite.tasks[TASK], 1)
        install(world, Push(world, level, np.random.default_rng(0)))
        start, path_m = world.save(), hand_path_m(world)
        farthest_m.append(np.linalg.norm(path_m - path_m[0], axis=1).max())
    assert 0.001 < farthest_m[0] < farthest_m[1] < farthest_m[2]
    world.restore(start)
    assert np.array_equal(hand_path_m(world), path_m)


def test_a_disturbed_run_says_what_happened_and_replays_and_forks_alike(tmp_path):
    study = {"tasks": TASK, "seeds": "5-6", "conditions": "direct", "perturbation": "disturbance:2"}
    table = lib.run(**study, out=tmp_path, progress=False)
    assert set(table["disturbance"]) == {"nudge", "slip"}
    assert (table["disturbed_at_s"] < table["simulated_s"]).all()
    assert table["success"].all()
    assert lib.verify(tmp_path)["verified"].all()
    columns = ["steps", "disturbance", "disturbed_at_s"]
    forked = lib.fork(tmp_path, TASK, 6, "direct", 2, max_decisions=150).query("branch != ''")
    assert forked[columns].to_dict("records") == table.query("seed == 6")[columns].to_dict("records")


def test_an_operator_that_never_comes_near_is_not_disturbed(tmp_path):
    study = {"tasks": TASK, "conditions": "direct", "operator": "idle", "max_decisions": 3}
    table = lib.run(**study, perturbation="disturbance:3", out=tmp_path, progress=False)
    assert table["disturbed_at_s"].isna().all()


def test_a_slip_goes_on_when_the_held_target_brushes_something():
    suite = lib.get_suite("hanoi")  # a disk is still on its peg when it slips
    (task,), lasted_s = suite.tasks.values(), []
    for level in (1, 2):
        episode = Episode(Setup(suite=suite, task=task, seed=0, condition="direct"))
        install(episode.world, slip := Slip(episode.world, level, np.random.default_rng(0)))
        while not slip.has_ended:
            episode.give_call(reference_for(suite)(episode.world.truth(), episode.need()))
        lasted_s.append(slip.memory[1] - slip.memory[0])
    assert lasted_s[0] < lasted_s[1]
