import jax
import jax.numpy as jnp
import numpy as np
import pytest

import lib
from lib.core.errors import UsageError
from lib.experts import teacher_for
from lib.policies import PixelPolicy, shipped, vision
from lib.training.demonstrations import collect
from lib.training.detection import JaxVision, inherited, train_detector
from lib.training.recipes import Recipe

TASK = "rubiks_cube_into_bowl"


def test_numpy_and_jax_make_the_same_heat_maps():
    rng = np.random.default_rng(0)
    weights, patches = vision.initial_weights(3, 22, rng), rng.uniform(0, 255, (1, 12, 20, 24))
    cameras = vision.Cameras(np.ones((1, 3)), np.eye(3)[None], np.array([100.0]), np.array([[40.0, 24]]))

    def heat(network):
        return network.heat(network.trunk(network.xp.asarray(patches, np.float32), cameras))

    ours = heat(vision.Vision(np, weights))
    assert ours.std() > 0.01
    np.testing.assert_allclose(ours, jax.jit(lambda: heat(JaxVision(jnp, weights)))(), atol=1e-3)


def test_a_cell_holds_the_brightness_and_the_colour_of_its_own_pixels():
    image = np.zeros((30, 48, 3), np.uint8)
    image[8:12, 20:24] = 255, 0, 0
    patches = vision.to_patches(image)
    assert patches.shape == (8, 12, 24)
    assert np.argwhere(patches[..., : vision.LUMA].any(axis=-1)).tolist() == [[2, 5]]
    assert patches[2, 5] == pytest.approx([76] * 16 + [85] * 4 + [255] * 4, abs=1)  # red in YCbCr


def test_one_call_trains_a_policy_that_knows_a_tasks_objects_and_runs(tmp_path):
    small = {"width": 16, "layers": 1, "decoder_width": 32, "batch_size": 32, "detector_batch_size": 2}
    recipe = Recipe(demonstrations=1, corrections=0, views=1, updates=30, detector_updates=30, **small)
    trained = lib.train_policy("single_arm", "mine", TASK, recipe)
    for losses in trained.losses.values():
        assert losses[-5:].mean() < 0.8 * losses[:5].mean()
    trained.policy.save(tmp_path / "mine.npz")
    policy = PixelPolicy.load(tmp_path / "mine.npz")
    assert set(policy.known_objects) == set(trained.episodes[0].labels)
    table = lib.run(
        tasks=TASK, seeds=0, conditions="hybrid", policy=policy, max_decisions=2, out=tmp_path / "run"
    )
    assert table[["policy", "proposals", "policy_sees_state"]].values.tolist() == [["mine_pixels", 2, False]]


def test_a_detector_that_goes_on_from_another_still_finds_the_objects_that_both_know():
    start, labels = shipped("single_arm_pixels").detector, ["aardvark"]
    labels.append(start.labels[3])
    rng = np.random.default_rng(0)
    weights = inherited(vision.initial_weights(2, 30, rng), labels, start)
    maps = vision.Maps(rng.uniform(0, 1, (1, 2, 2, len(weights["heat1.matrix"]))), None, None)
    new, old = (vision.Vision(np, each).heat(maps) for each in (weights, start.weights))
    np.testing.assert_allclose(new[..., 1], old[..., 3], atol=1e-5)
    assert new[..., 0].max() < -3


def test_a_detector_needs_pictures():
    with pytest.raises(UsageError, match="no pictures"):
        train_detector(collect("single_arm", teacher_for("single_arm"), 1, [TASK]), Recipe())
