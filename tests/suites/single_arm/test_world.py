import itertools

import numpy as np
import pytest

from lib.core.errors import UsageError
from lib.sim import props
from lib.sim.goals import Inside, OnTop
from lib.suites.single_arm import SUITE, Scene, block_from_turntable


@pytest.mark.parametrize("task", SUITE.tasks)
def test_both_exterior_cameras_frame_every_object_whole(bench, task):
    corners = np.array(list(itertools.product((-1, 1), repeat=3)))
    for seed in range(100, 110):
        arm = bench(task, seed)
        points_m = np.vstack([item.to_world(corners * item.prop.half_size_m) for item in arm.items.values()])
        for camera in map(arm.world.camera, ("left", "right")):
            pixels = camera.project(np.vstack([points_m, arm.world.observe()["position"]]))
            assert ((pixels > 0) & (pixels < (camera.width_px, camera.height_px))).all()


@pytest.mark.parametrize("task", ["reorient_red_mug", block_from_turntable])
def test_a_state_saved_in_mid_grasp_continues_exactly_in_a_fresh_world(bench, task):
    first, second = bench(task), bench(task)
    first.lift()
    second.world.restore(first.world.save())
    assert second.world.observe() == first.world.observe()
    assert first.solve().success
    assert second.solve().success
    np.testing.assert_equal(second.world.save(), first.world.save())


def test_objects_are_sensed_with_millimetres_of_noise_from_the_given_generator(bench):
    arm = bench("yogurt_into_bowl")
    seen = [arm.world.sense(("objects",), np.random.default_rng(seed))["objects"] for seed in range(200)]
    np.testing.assert_equal(arm.world.sense(("objects",), np.random.default_rng(0))["objects"], seen[0])
    row = seen[0]["labels"].index("yogurt cup")
    errors_m = np.array([each["position_m"][row] for each in seen]) - arm.items["yogurt"].position_m
    assert np.abs(errors_m.mean(axis=0)).max() < 5e-4
    assert errors_m.std() == pytest.approx(0.002, rel=0.15)


def test_every_declared_input_can_be_sensed(bench):
    seen = bench("yogurt_into_bowl").world.sense(SUITE.policy_inputs, np.random.default_rng(0))
    assert tuple(seen) == SUITE.policy_inputs
    assert seen["wrist"].shape == (270, 480, 3)


def test_the_turntable_carries_its_block_round(bench):
    arm = bench(block_from_turntable)
    block, platter = arm.items["block"], arm.items["turntable/block"]
    assert block.still
    seat_m, start_m = platter.to_local(block.position_m), block.position_m.copy()
    arm.wait(50)
    assert np.linalg.norm(block.position_m - start_m) > 0.05
    np.testing.assert_allclose(platter.to_local(block.position_m), seat_m, atol=0.003)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"goals": ()}, "at least one goal"),
        ({"goals": (Inside("blok", "bin"),)}, "no object 'blok'"),
        ({"goals": (Inside("block", "block"),)}, "needs a container"),
        ({"goals": (OnTop("bin", "block"),)}, "containers are fixed"),
        ({"distractor_kinds": ("anvil",)}, "anvil"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(mistake, cause):
    objects = {"block": props.block("red"), "bin": props.storage_bin("grey")}
    with pytest.raises(UsageError, match=cause):
        Scene(**{"instruction": "Do it.", "objects": objects, "goals": (Inside("block", "bin"),)} | mistake)
