import copy

import numpy as np
import pytest

from lib.core.errors import EpisodeError
from lib.policies import ChunkPolicy, shipped
from lib.policies.weights_file import WeightsFile
from lib.policies.words import Vocabulary
from lib.suites.single_arm import SUITE


@pytest.fixture
def policy():
    return shipped("single_arm")


def start(policy, task, seed):
    world = SUITE.make_world(SUITE.tasks[task], seed)
    return world, world.sense(policy.spec.inputs, np.random.default_rng(0))


def test_a_proposal_depends_on_the_observation_alone_and_not_on_the_order_of_objects(policy):
    world, seen = start(policy, "pumpkins_in_clutter", 100)
    chunk = policy.propose(seen, world.instruction)
    assert chunk.shape == (50, 7)
    np.testing.assert_array_equal(copy.deepcopy(policy).propose(seen, world.instruction), chunk)
    reversed_objects = {key: value[::-1] for key, value in seen["objects"].items()}
    np.testing.assert_allclose(
        policy.propose(seen | {"objects": reversed_objects}, world.instruction), chunk, atol=1e-4
    )


@pytest.mark.parametrize("instruction", ["", "zxqv plugh", "把方块放进碗里", "put " * 5000])
def test_unseen_wording_and_labels_still_give_a_chunk(policy, instruction):
    _, seen = start(policy, "yogurt_into_bowl", 100)
    seen["objects"]["labels"][0] = "theodolite"
    assert np.isfinite(policy.propose(seen, instruction)).all()


def test_the_instruction_decides_which_block_it_goes_for(policy):
    obeyed = []
    for seed in range(100, 120):
        world, seen = start(policy, "stack_blocks_in_order", seed)
        items = world.truth().items
        ends_m = []
        for bottom, middle in (("red", "blue"), ("blue", "red")):
            words = f"Stack the blocks: {bottom} at the bottom, {middle} in the middle, green on top."
            ends_m.append(policy.propose(seen, words)[-1, :3])
        obeyed.append((ends_m[0] - ends_m[1]) @ (items["blue"].position_m - items["red"].position_m) > 0)
    assert sum(obeyed) >= 16  # chance would give this less than once in a hundred


def test_a_saved_policy_keeps_its_version_and_other_weights_change_it(policy, tmp_path):
    policy.save(tmp_path / "copy.npz")
    assert ChunkPolicy.load(tmp_path / "copy.npz").spec == policy.spec
    file = WeightsFile.read(tmp_path / "copy.npz")
    other = WeightsFile(file.card, file.arrays | {"chunk.bias": file.arrays["chunk.bias"] + 1})
    assert ChunkPolicy(other).spec.version != policy.spec.version


def test_storing_a_large_matrix_loses_under_a_hundredth_of_each_column(tmp_path):
    matrix = np.random.default_rng(0).normal(0, np.geomspace(0.01, 10, 200), (100, 200))
    WeightsFile.of({"wide.matrix": matrix}, "{}").write(tmp_path / "file.npz")
    error = WeightsFile.read(tmp_path / "file.npz").weights()["wide.matrix"] - matrix
    assert (np.abs(error) < 0.01 * np.abs(matrix).max(axis=0)).all()
    assert (tmp_path / "file.npz").stat().st_size < 1.1 * matrix.size


def test_a_controller_for_other_inputs_says_how_to_train_one(policy):
    world, seen = start(policy, "yogurt_into_bowl", 100)
    seen["objects"]["state"] = np.zeros((len(seen["objects"]["labels"]), 2))
    with pytest.raises(EpisodeError, match="Train it again"):
        policy.propose(seen, world.instruction)


def test_word_order_changes_the_encoding_but_case_does_not():
    vocabulary = Vocabulary.of(["red on blue", "blue on red"])
    assert (vocabulary.encode("red on blue") != vocabulary.encode("blue on red")).any()
    np.testing.assert_array_equal(vocabulary.encode("Red on BLUE!"), vocabulary.encode("red on blue"))
