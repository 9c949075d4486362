from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lib.core.errors import UsageError
from lib.core.suite import FIRST_TRAINING_SEED
from lib.experts.single_arm import teach
from lib.policies import features, network, shipped
from lib.suites.single_arm import SUITE
from lib.training.cloning import clone, cut, join, spoiled
from lib.training.demonstrations import Demonstration, collect
from lib.training.recipes import Recipe


@pytest.fixture(scope="module")
def demonstrations():
    return collect("single_arm", teach, 1, ["yogurt_into_bowl", "pumpkins_in_clutter"])


def batch(data, rows, chunk_steps):
    return cut(np, data, np.array(rows), chunk_steps, data["instruction"][rows])


def test_a_demonstrations_actions_replay_to_success(demonstrations):
    shown = demonstrations[0]
    assert shown.seed == FIRST_TRAINING_SEED
    world = SUITE.make_world(SUITE.tasks[shown.task], shown.seed)
    for actions, origin in zip(np.split(shown.actions, shown.starts[1:]), shown.origins, strict=True):
        np.testing.assert_allclose(world.arm.commanded_pose.vector, origin, atol=1e-3)
        list(world.follow(world.adapt(actions, shipped("single_arm").spec)))
    assert world.outcome().success


def test_chunks_stay_within_their_episode_and_stop_at_a_nudge(demonstrations):
    (data, _), (first, second) = join(demonstrations), demonstrations
    last = first.exemplary.sum() - 1
    _, targets = batch(data, [last], 30)
    np.testing.assert_allclose(
        targets.offsets[0, -1], first.actions[-1, :6] - first.origins[first.exemplary][-1]
    )
    nudge = np.flatnonzero(second.exemplary[:-1] & ~second.exemplary[1:])[0] + 1
    _, targets = batch(data, [last + second.exemplary[:nudge].sum()], 20)
    steps = second.starts[nudge] - second.starts[nudge - 1]
    assert targets.valid[0].tolist() == [True] * steps + [False] * (20 - steps)


def test_a_correction_is_imitated_only_as_far_as_the_teacher_would_have_gone():
    (shown,) = collect("single_arm", teach, 1, ["yogurt_into_bowl"], learner=shipped("single_arm_demos1"))
    assert shown.seed > FIRST_TRAINING_SEED
    assert 0 < shown.was_run.mean() < 1
    valid_steps, lengths = join([shown])[0]["valid_steps"], np.diff([*shown.starts, len(shown.actions)])
    learners = ~shown.was_run[shown.exemplary]
    np.testing.assert_array_equal(valid_steps[learners], lengths[shown.exemplary][learners])
    assert (valid_steps > lengths[shown.exemplary]).any()


@pytest.mark.parametrize("pointers", [0, 2])
def test_numpy_agrees_with_jax_and_padding_changes_nothing(demonstrations, pointers):
    (data, _), sizes = join(demonstrations), Recipe(chunk_steps=5).sizes
    inputs, _ = batch(data, [0], 5)
    weights = network.initial_weights(inputs, 7, pointers, sizes, np.random.default_rng(0))
    weights |= network.fixed_weights(batch(data, list(range(50)), 1)[0], np.ones(6), pointers, sizes)
    count = len(demonstrations[0].labels)
    assert count < inputs.present.shape[1]
    by_object = ("position_m", "traits", "present", "kinds", "labels", "mentions")
    unpadded = inputs._replace(**{key: getattr(inputs, key)[:, :count] for key in by_object})

    def chunk(xp, inputs):
        net = network.Network(xp, weights)
        return net.chunk(net.encode(inputs), 1)

    for ours, theirs in zip(chunk(np, unpadded), jax.jit(lambda each: chunk(jnp, each))(inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_spoiling_hides_some_objects_but_never_one_that_matters(demonstrations):
    data, _ = join(demonstrations)
    inputs, targets = batch(data, list(range(len(data["robot"]))) * 5, 1)
    present = np.asarray(jax.jit(spoiled)(inputs, targets.focus, jax.random.key(0)).present)
    assert 0.8 < present.sum() / inputs.present.sum() < 1
    rows, pointers = np.nonzero(targets.focus)
    assert present[rows, targets.focus[rows, pointers] - 1].all()


def test_a_subgoal_is_offered_only_at_its_own_lessons(demonstrations):
    shown = replace(demonstrations[0], exemplary=np.ones(len(demonstrations[0].starts), bool))
    subgoals = [("early", "soon")] * 5 + [()] * 5 + [("late",)] * (len(shown.starts) - 10)
    data, vocabulary = join([replace(shown, subgoals=subgoals)])
    words = data["text_table"][data["subgoals"]].any(axis=1)
    for word, lessons in (("early", range(5)), ("soon", range(5)), ("yogurt", range(5, 10))):
        assert np.flatnonzero(words[:, vocabulary.terms.index(word)]).tolist() == list(lessons)


def test_a_pointing_clone_heads_for_an_object_whose_name_it_never_saw():
    rng = np.random.default_rng(0)
    hand = {
        "end_effector": np.eye(7)[3],
        "gripper": [],
        "commanded_gripper": [],
        "commanded_position": np.zeros(3),
    }

    def shown(seed, lessons=8):
        labels = list(rng.choice(["cup", "pan", "jar", "tin", "egg", "pot"], 3, replace=False))
        wanted, position_m = seed % 3, rng.uniform(-0.3, 0.3, (lessons, 3, 3))
        return Demonstration(
            suite="points",
            task="reach",
            seed=seed,
            success=True,
            instruction=f"reach for the {labels[wanted]}",
            action_space="position",
            labels=labels,
            robot=np.tile(features.robot_features(hand, "position"), (lessons, 1)),
            hand_m=np.zeros((lessons, 1, 3)),
            hand_rotation=np.tile(np.eye(3), (lessons, 1, 1, 1)),
            position_m=position_m,
            traits=np.zeros((lessons, 3, 0)),
            found=np.ones((lessons, 3), bool),
            origins=np.zeros((lessons, 3)),
            focus=np.full((lessons, 1), 1 + wanted),
            subgoals=[()] * lessons,
            actions=position_m[:, wanted] / 3,
            starts=np.arange(lessons),
            exemplary=np.ones(lessons, bool),
            was_run=np.zeros(lessons, bool),
        )

    recipe = Recipe(updates=400, batch_size=64, chunk_steps=1, width=16, layers=1, decoder_width=32)
    policy, _ = clone([shown(seed) for seed in range(120)], recipe, "clone", 25)
    for wanted, word in enumerate(labels := ["sextant", "astrolabe", "theodolite"]):
        objects = {"labels": labels, "position_m": rng.uniform(-0.3, 0.3, (3, 3))}
        (target_m,) = policy.propose(hand | {"objects": objects}, f"reach for the {word}")
        assert np.linalg.norm(objects["position_m"] - 3 * target_m, axis=1).argmin() == wanted


def test_nothing_to_imitate_is_a_clear_error(demonstrations):
    with pytest.raises(UsageError, match="nothing to imitate"):
        clone([replace(demonstrations[0], success=False)], Recipe(), "clone", 25)
    with pytest.raises(UsageError, match="at least 1"):
        collect("single_arm", teach, 0)
    with pytest.raises(UsageError, match="corrections"):
        Recipe(corrections=-1)
