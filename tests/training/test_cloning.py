from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest

from lib.core.errors import UsageError
from lib.core.suite import FIRST_TRAINING_SEED
from lib.policies import network
from lib.suites.single_arm import SUITE
from lib.suites.single_arm.teacher import teach
from lib.training.cloning import clone
from lib.training.dataset import assemble, cut
from lib.training.demonstrations import collect
from lib.training.recipes import Recipe


@pytest.fixture(scope="module")
def demonstrations():
    return collect("single_arm", teach, 1, ["yogurt_into_bowl", "pumpkins_in_clutter"])


def test_a_demonstrations_actions_replay_to_success(demonstrations):
    shown = demonstrations[0]
    assert shown.seed == FIRST_TRAINING_SEED
    world = SUITE.make_world(SUITE.tasks[shown.task], shown.seed)
    for action, joints_rad in zip(shown.actions, shown.origins, strict=True):
        np.testing.assert_allclose(world.arm.joints_rad, joints_rad, atol=1e-3)
        list(world.follow(action[None]))
    assert world.outcome().success


def test_chunks_stay_within_their_episode_and_stop_at_a_nudge(demonstrations):
    data, _ = assemble(demonstrations)
    first, second = demonstrations
    last = len(first.actions) - 1
    _, targets = cut(np, data, np.array([last]), 4)
    np.testing.assert_allclose(targets.offsets[0], [first.actions[-1, :7] - first.origins[-1]] * 4)
    nudge = np.flatnonzero(second.exemplary[:-1] & ~second.exemplary[1:])[0] + 1
    _, targets = cut(np, data, np.array([last + 1 + nudge - 2]), 20)
    assert targets.valid[0].tolist() == [True] * 2 + [False] * 18


def test_numpy_agrees_with_jax_and_padding_changes_nothing(demonstrations):
    data, vocabulary = assemble(demonstrations)
    inputs, _ = cut(np, data, np.array([0]), 5)
    sizes = data.robot.shape[-1], data.objects.shape[-1], len(vocabulary.terms)
    weights = network.initial_weights(*sizes, (5, 8), np.random.default_rng(0))
    weights |= network.scale_weights(data.robot, data.objects[:, 0], np.ones(7))
    count = len(demonstrations[0].labels)
    assert count < inputs.objects.shape[1]
    unpadded = inputs._replace(
        **{key: getattr(inputs, key)[:, :count] for key in ("objects", "present", "labels")}
    )
    for ours, theirs in zip(
        network.forward(np, weights, unpadded, 1), network.forward(jnp, weights, inputs, 1), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_clone_predicts_its_teacher_better_than_standing_still(demonstrations):
    shown = demonstrations[0]
    policy, _ = clone([shown], Recipe(updates=150, batch_size=32, chunk_steps=5), "clone", 25)
    world = SUITE.make_world(SUITE.tasks[shown.task], shown.seed)
    rng, errors_rad, moves_rad = np.random.default_rng(0), [], []
    for step in range(0, len(shown.actions), 5):
        if shown.exemplary[step]:
            chunk = policy.propose(world.sense(policy.spec.inputs, rng), shown.instruction)
            errors_rad.append(chunk[4, :7] - shown.actions[step + 4, :7])
            moves_rad.append(shown.origins[step] - shown.actions[step + 4, :7])
        list(world.follow(shown.actions[step : step + 5]))
    assert np.abs(errors_rad).mean() < 0.4 * np.abs(moves_rad).mean()


def test_nothing_to_imitate_is_a_clear_error(demonstrations):
    with pytest.raises(UsageError, match="nothing to imitate"):
        assemble([replace(demonstrations[0], success=False)])
    with pytest.raises(UsageError, match="At least one"):
        collect("single_arm", teach, 0)
