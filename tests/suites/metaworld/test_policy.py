from dataclasses import replace

import numpy as np
import pytest

import lib
from lib.core.suite import FIRST_TRAINING_SEED
from lib.experts import teacher_for
from lib.policies import ChunkPolicy, shipped
from lib.policies.weights_file import WEIGHTS_DIR
from lib.suites.metaworld import SUITE
from lib.training.cloning import clone
from lib.training.demonstrations import collect
from lib.training.recipes import recipe_for

pytestmark = pytest.mark.filterwarnings("ignore:Constant.s. may be too high")

STUDY = {"suite": "metaworld", "seeds": [100]}


class Astray:
    spec = lib.PolicySpec("astray", "1", (), "metaworld", 80, 5)

    def propose(self, observation, instruction):
        return np.tile([-1, -1, 1, -1], (25, 1))


def test_the_shipped_policy_is_small_and_was_trained_on_every_task_apart_from_studies():
    training = shipped("metaworld").card.training
    assert training["seeds"][0] >= FIRST_TRAINING_SEED
    assert training["tasks"] == sorted(SUITE.tasks)
    assert (WEIGHTS_DIR / "metaworld.npz").stat().st_size < 2e6


def test_the_policy_solves_alone_and_under_review_and_is_flagged(tmp_path):
    table = lib.run(**STUDY, tasks="drawer_open,window_close", conditions="policy,hybrid", out=tmp_path)
    assert table.success.tolist() == [True] * 4
    assert table.policy_sees_state.all()
    assert table.operator_steps.sum() < table[table.condition == "hybrid"].steps.sum() / 2
    assert lib.verify(tmp_path).verified.all()


def test_the_reference_takes_over_from_a_policy_that_goes_astray(tmp_path):
    table = lib.run(**STUDY, tasks="pick_place", conditions="policy,hybrid", policy=Astray(), out=tmp_path)
    assert dict(zip(table.condition, table.success, strict=True)) == {"policy": False, "hybrid": True}
    assert not table.policy_sees_state.any()


def test_the_instruction_tells_reaching_from_picking_in_one_scene():
    policy, world = shipped("metaworld"), SUITE.make_world(SUITE.tasks["reach"], 100)
    seen = world.sense(policy.spec.inputs, None)
    goal_m, puck_m = seen["objects"]["position_m"]
    reach_m, pick_m = (
        policy.propose(seen, SUITE.tasks[name].instruction)[-1, :3] for name in ("reach", "pick_place")
    )
    assert np.linalg.norm(reach_m - goal_m) < np.linalg.norm(pick_m - goal_m) - 0.05
    assert np.linalg.norm(pick_m - puck_m) < np.linalg.norm(reach_m - puck_m) - 0.05


def test_a_new_clone_drives_positions_also_after_saving(tmp_path):
    teach, recipe = teacher_for("metaworld"), replace(recipe_for("metaworld"), updates=20)
    shown, *others = collect("metaworld", teach, 3, ["hammer"])
    assert shown.success
    assert 0.5 < np.concatenate([each.exemplary for each in others]).mean() < 1, "some steps are nudges"
    clone([shown], recipe, "clone", 80)[0].save(tmp_path / "clone.npz")
    policy, world = (
        ChunkPolicy.load(tmp_path / "clone.npz"),
        SUITE.make_world(SUITE.tasks["hammer"], shown.seed),
    )
    assert policy.spec.action_space == "position"
    chunk = policy.propose(world.sense(policy.spec.inputs, None), world.instruction)
    assert chunk[0, :3] == pytest.approx(shown.actions[0, :3], abs=0.015)


def test_the_reference_does_not_let_the_policy_snap_the_fingers_shut_above_the_object(tmp_path):
    table = lib.run(**STUDY, tasks="assembly,basketball", conditions="hybrid", out=tmp_path)
    assert table.success.tolist() == [True, True]
