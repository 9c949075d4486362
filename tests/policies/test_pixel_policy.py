"""The shipped policies that see."""

import subprocess
import sys
import warnings
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

import lib
from lib.core.policy import MEMORY
from lib.core.suite import FIRST_TRAINING_SEED
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.policies import PixelPolicy, shipped
from lib.policies.weights_file import WEIGHTS_DIR

SUITES = ("single_arm", "bimanual", "kitchen", "dexterous", "hanoi")
CUBE = {"tasks": "rubiks_cube_into_bowl", "seeds": 100, "policy": "single_arm_pixels", "progress": False}


def first_look(suite):
    declared, policy = lib.get_suite(suite), shipped(f"{suite}_pixels")
    world = declared.make_world(next(iter(declared.tasks.values())), 100)
    return policy, world, sense(policy, world)


def sense(policy, world):
    inputs = tuple(name for name in policy.spec.inputs if name != MEMORY)
    return world.sense(inputs, np.random.default_rng(0)) | {MEMORY: np.zeros(0, np.float32)}


@pytest.mark.parametrize("suite", SUITES)
def test_the_default_sees_pixels_alone_and_is_small_and_was_trained_apart_from_studies(suite):
    declared, policy = lib.get_suite(suite), shipped(f"{suite}_pixels")
    assert next(iter(declared.policies)) == policy.spec.name
    assert set(declared.cameras) < set(policy.spec.inputs)
    assert not set(policy.spec.inputs) & set(declared.privileged_inputs)
    assert sum(file.stat().st_size for file in WEIGHTS_DIR.glob(f"{suite}*.npz")) < 5e6
    assert policy.detector.card.training["seeds"][0] >= FIRST_TRAINING_SEED
    for name, build in declared.policies.items():
        assert build().spec.name == name
        assert build().card.training["seeds"][0] >= FIRST_TRAINING_SEED


@pytest.mark.parametrize("suite", SUITES)
def test_the_actions_are_the_same_when_the_truth_cannot_be_read(suite, monkeypatch):
    policy, world, seen = first_look(suite)
    chunk, _ = policy.propose(seen, world.instruction)
    instruction = world.instruction

    def forbidden(*_):
        raise AssertionError("the truth was read")

    monkeypatch.setattr(type(world), "truth", forbidden)
    for name in ("position_m", "rotation"):
        monkeypatch.setattr(f"lib.sim.objects.Item.{name}", property(forbidden), raising=False)
    with pytest.raises(AssertionError, match="the truth was read"):
        world.sense(("objects",), np.random.default_rng(0))
    blind = sense(policy, world) | {name: seen[name] for name in policy.detector.card.cameras}
    np.testing.assert_array_equal(policy.propose(blind, instruction).chunk, chunk)


@pytest.mark.parametrize("suite", SUITES)
def test_what_it_finds_is_really_there_and_it_finds_nothing_in_the_dark(suite):
    policy, world, seen = first_look(suite)
    true = world.sense(("objects",), np.random.default_rng(0))["objects"]
    found, _ = policy.look(seen)
    errors_m = [
        np.linalg.norm(true["position_m"][np.equal(true["labels"], label)] - at_m, axis=1).min(initial=1)
        for label, at_m in zip(found.labels, found.position_m, strict=True)
    ]
    assert len(errors_m) >= min(len(true["labels"]), 4)
    assert np.median(errors_m) < (0.04 if suite == "kitchen" else 0.012)
    dark = seen | {name: np.zeros_like(seen[name]) for name in policy.detector.card.cameras}
    assert set(policy.look(dark)[0].labels) <= {"room"}


def test_it_solves_a_task_unflagged_and_a_fork_goes_on_from_its_memory(tmp_path):
    table = lib.run(**CUBE, conditions="hybrid", out=tmp_path)
    assert table[["success", "policy", "policy_sees_state"]].values.tolist() == [
        [True, "single_arm_pixels", False]
    ]
    decision = table.decisions.item() - 2
    fork = lib.fork(tmp_path, CUBE["tasks"], 100, "hybrid", decision, label="again", progress=False)
    assert fork.steps.tolist() == table.steps.tolist()
    assert lib.verify(tmp_path).verified.all()


def test_the_operator_gets_the_policys_pictures_as_they_were_without_a_second_rendering(monkeypatch):
    suite, policy = lib.get_suite("single_arm"), shipped("single_arm_pixels")
    setup = Setup(
        suite=suite, task=suite.tasks[CUBE["tasks"]], seed=100, condition="hybrid", policy=policy.spec
    )
    episode, replayed = Episode(setup), Episode(setup)
    need = episode.need()
    proposal = policy.propose(need.observation, need.instruction)
    need.observation["left"][:] = 0
    for each in (episode, replayed):
        each.give_proposal(proposal)
    monkeypatch.setattr(episode.world, "render", None)
    shared, fresh = (Image.open(BytesIO(each.packet().images["left"])) for each in (episode, replayed))
    assert np.abs(np.subtract(shared, fresh, dtype=int)).mean() < 0.5


def test_the_budgets_and_the_half_differ_from_the_full_controller_in_their_data_alone():
    whole, tasks = shipped("single_arm").card.training, list(lib.tasks("single_arm"))
    half = shipped("single_arm_half").card.training
    assert half["tasks"] == sorted(tasks[1::2])
    assert (half["demonstrations"], half["corrections"]) == (whole["demonstrations"], whole["corrections"])
    for count in (1, 3, 10):
        budget = shipped(f"single_arm_demos{count}").card.training
        assert (budget["demonstrations"], budget["corrections"]) == (count, 0)
        for same in ("tasks", "width", "decoder_width", "learning_rate", "chunk_steps", "run_steps"):
            assert budget[same] == whole[same]


def test_a_saved_policy_is_the_same_policy(tmp_path):
    shipped("hanoi_pixels").save(tmp_path / "copy.npz")
    assert PixelPolicy.load(tmp_path / "copy.npz").spec == shipped("hanoi_pixels").spec


def test_a_study_says_which_objects_the_detector_does_not_know(tmp_path):
    study = CUBE | {"conditions": "hybrid", "max_decisions": 1}
    with warnings.catch_warnings(action="error"):
        lib.run(**study, out=tmp_path / "known")
    full = shipped("single_arm_pixels")
    stranger = PixelPolicy(full.controller, shipped("hanoi_pixels").detector)
    stranger.spec = full.spec
    with pytest.warns(UserWarning, match=r"cannot see these objects .*bowl.*lib\.train_policy"):
        lib.run(**study | {"policy": stranger}, out=tmp_path / "unknown")


def test_the_default_solves_a_task_alone_and_imports_no_training_library():
    program = f"""
import sys, tempfile, lib
table = lib.run(tasks="{CUBE["tasks"]}", seeds=100, conditions="policy", out=tempfile.mkdtemp())
assert table.success.item() and table.policy.item() == "single_arm_pixels"
sys.exit("jax" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=WEIGHTS_DIR.parents[2])


@pytest.mark.parametrize("is_told_the_state", [False, True])
def test_a_proposal_uses_one_thread_and_leaves_the_users_setting_alone(monkeypatch, is_told_the_state):
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    policy, world, observation = first_look("single_arm")
    part, name = (policy.controller, "act") if is_told_the_state else (policy.detector, "detect")
    if is_told_the_state:
        policy, observation = part, world.sense(part.spec.inputs, np.random.default_rng(0))
    during, compute = [], getattr(part, name)
    monkeypatch.setattr(part, name, lambda *seen: (during.append(threads()), compute(*seen))[1])
    with threadpool_limits(2, "blas"):
        before = threads()
        policy.propose(observation, world.instruction)
        assert (during, threads()) == ([{1}], before)
