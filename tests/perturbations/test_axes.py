"""What each axis does to the pictures, the scene and the words of a case, and what it leaves alone."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import lib
from lib.perturbations.distractors import COUNTS
from lib.perturbations.instruction import reword
from lib.sim.world import SimWorld
from lib.suites import MODULES

LEVELS = (1, 2, 3)


def world_of(perturbation, suite="single_arm", task=None, seed=1):
    suite = lib.perturbed(lib.get_suite(suite), perturbation)
    return suite.make_world(suite.tasks[task or next(iter(suite.tasks))], seed)


def change(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize("axis", ["camera", "lighting", "texture", "noise"])
def test_pictures_change_more_at_each_level_and_the_physics_not_at_all(axis):
    plain, worlds = world_of("none"), [world_of(f"{axis}:{level}") for level in LEVELS]
    image = plain.render("left")
    changes = [change(each.render("left"), image) for each in worlds]
    assert all(b > a + 2 for a, b in pairwise([0, *changes]))
    assert np.array_equal(world_of(f"{axis}:3").render("left"), worlds[-1].render("left"))
    for each in (plain, worlds[-1]):
        each.physics.step()
    assert np.array_equal(worlds[-1].physics.save(), plain.physics.save())


@pytest.mark.parametrize("suite", MODULES)
def test_no_two_worlds_share_a_model_through_which_a_change_could_spread(suite):
    first, second = world_of("none", suite), world_of("none", suite)
    assert first is not second
    if isinstance(first, SimWorld):
        assert first.physics.model is not second.physics.model


@pytest.mark.parametrize(("suite", "seed"), [("single_arm", 1), ("kitchen", 2), ("household", 3)])
def test_a_moved_cameras_calibration_finds_the_target_in_its_picture(suite, seed):
    plain, world = (world_of(each, suite, seed=seed) for each in ("none", "camera:3"))
    name, body = world.outside_cameras()[0], world.task_bodies()[0]
    camera, model = world.camera_in_world(name), world.physics.model
    assert np.linalg.norm(camera.position_m - plain.camera_in_world(name).position_m) > 0.2
    assert np.linalg.norm(world.camera(name).position_m - plain.camera(name).position_m) > 0.2
    depth_m = world.depth(name)
    model.geom_group[model.geom_bodyid == body] = 5  # which is not drawn
    rows, columns = np.nonzero(world.depth(name) > depth_m + 1e-4)
    u, v = camera.project(world.physics.data.xipos[body])
    assert columns.min() < u < columns.max()
    assert rows.min() < v < rows.max()


def test_a_camera_on_the_wrist_stays():
    assert np.array_equal(world_of("camera:3").render("wrist"), world_of("none").render("wrist"))


def test_textures_leave_the_tasks_objects_as_they_look():
    plain, world = world_of("none"), world_of("texture:3")
    before, after = plain.render("left"), world.render("left")
    for body in plain.target_bodies():
        u, v = plain.camera("left").project(plain.physics.data.xipos[body]).astype(int)
        assert change(before[v, u], after[v, u]) < 2


def test_grain_differs_between_steps_and_returns_with_a_restored_state():
    world = world_of("noise:2")
    state, first = world.save(), world.render("left")
    world.physics.step()
    assert change(world.render("left"), first) > 10
    world.restore(state)
    assert np.array_equal(world.render("left"), first)


def test_a_policy_gets_the_perturbed_pictures():
    plain, noisy = (world_of(each).sense(("left",), np.random.default_rng(0)) for each in ("none", "noise:2"))
    assert change(plain["left"], noisy["left"]) > 8


@pytest.mark.parametrize("suite", ["single_arm", "bimanual", "kitchen", "dexterous", "household"])
def test_distractors_come_on_top_of_the_level_before_and_move_nothing(suite):
    def places_m(world):
        model, data = world.physics.model, world.physics.data
        return {name: data.xpos[body] for body in range(model.nbody) if (name := model.body(body).name)}

    levels = [places_m(world_of(each, suite)) for each in ("none", "distractors:1", "distractors:3")]
    assert [len(each) - len(levels[0]) for each in levels[1:]] == [COUNTS[0], COUNTS[2]]
    for fewer, more in pairwise(levels):
        assert max(np.linalg.norm(more[name] - place_m) for name, place_m in fewer.items()) < 0.002


@pytest.mark.parametrize(
    ("task", "alike"),
    [("pumpkins_in_clutter", {"orange"}), ("canned_food_into_bin", {"apple", "banana", "orange"})],
)
def test_no_distractor_could_be_taken_for_what_the_instruction_names(task, alike):
    plain, cluttered = (
        Counter(label.rstrip(" 0123456789") for label in world_of(each, task=task).object_state())
        for each in ("none", "distractors:3")
    )
    assert (cluttered - plain).total() == COUNTS[2]
    assert alike.isdisjoint(cluttered - plain)


INSTRUCTIONS = (
    "Put the larger raisin box into the bin.",
    "Stack the blocks: red at the bottom, blue in the middle, green on top.",
    "With the right hand, move the disk to the far peg. Then, with the left hand, put the small disk on it.",
    "Shift the rod (0.05 across, 0.16 long, 0.1 kg) by 45 mm along +y, and turn it by -40 degrees.",
    "Head right and take the first doorway on your left. Stop in front of the stove.",
    "put the bowl on the stove on the plate",
    "Push the {red} slab onto the black outline, and do not touch the blue pin.",
    "Stelle die rote Tasse auf den Tisch!",
)
MEANINGFUL = r"[-+]?\d[\d.]*\d|[-+][xyz]|\b(?:red|blue|green|black|larger|small|far|first|not|rote)\b"


@pytest.mark.parametrize("instruction", INSTRUCTIONS)
def test_rewording_keeps_every_number_colour_and_side(instruction):
    for seed in range(20):
        texts = [reword(instruction, level, np.random.default_rng(seed)) for level in LEVELS]
        assert len({instruction, *texts}) == 4
        assert texts[0] in texts[1]
        for text in texts:
            assert re.findall(MEANINGFUL, text) == re.findall(MEANINGFUL, instruction)
            sides = re.findall(r"\b(?:left|right)\b(?! place)", text)
            assert sides == re.findall(r"\b(?:left|right)\b", instruction)


def test_an_indirect_instruction_states_a_wish_and_describes_the_object():
    plain, world = (world_of(each, task="yogurt_into_bowl") for each in ("none", "instruction:3"))
    assert "The right place for the cup of cultured milk would be inside the bowl." in world.instruction
    assert world.completion_rules == plain.completion_rules


def test_the_reference_restacks_only_the_tasks_cubes_among_distractors(tmp_path):
    study = {"suite": "challenge", "tasks": "restack_on_three_pads", "conditions": "direct"}
    table = lib.run(**study, perturbation="distractors:3", out=tmp_path, progress=False)
    assert table["end"].item() == "success"
