"""The keyword `perturbation`: what it accepts, what it records, and axes of a user's or a suite's own."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lib
from lib import perturbations
from lib.metrics.configurations import configuration_names
from lib.perturbations import Axis

STUDY = {"tasks": "yogurt_into_bowl", "conditions": "direct", "seeds": 100, "progress": False}


@pytest.fixture(autouse=True)
def no_added_axes(monkeypatch):
    monkeypatch.setattr(perturbations, "_added", {})


def test_a_perturbed_run_has_the_same_task_and_is_kept_apart(tmp_path):
    plain, changed = (
        lib.run(**STUDY, max_decisions=1, perturbation=each, out=tmp_path / str(index))
        for index, each in enumerate((None, " Camera : 2"))
    )
    table = pd.concat([plain, changed], ignore_index=True)
    assert list(table["perturbation"]) == ["none", "camera:2"]
    assert table["task_id"].nunique() == table["prompt_hash"].nunique() == 1
    assert list(configuration_names(table)) == ["Direct (reference)", "Direct (reference, camera:2)"]
    older = pd.concat(
        [plain, plain.drop(columns=["perturbation", "perturbation_version"])], ignore_index=True
    )
    assert configuration_names(older).nunique() == 1


def test_a_folder_from_before_the_keyword_takes_no_perturbation(tmp_path):
    lib.run(**STUDY, max_decisions=1, out=tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_text())
    del manifest["configuration"]["perturbation"], manifest["configuration"]["perturbation_version"]
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"format": 2}))
    with pytest.raises(lib.UsageError, match="perturbation"):
        lib.run(**STUDY, max_decisions=1, perturbation="noise:1", out=tmp_path)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"perturbation": "camera"}, "Give a level"),
        ({"perturbation": "camera:4"}, "from 1 to 3"),
        ({"perturbation": "camra:1"}, "Did you mean 'camera'"),
        ({"perturbation": "camera:1,noise:1"}, "lib.sweep"),
        ({"perturbation": "distractors:1", "suite": "in_hand"}, "does not fit in_hand: it has no table"),
        (
            {"perturbation": "distractors:1", "suite": "bimanual", "tasks": "classify_objects,build_tower"},
            "does not fit classify_objects of bimanual: .* Choose other `tasks`",
        ),
    ],
)
def test_what_cannot_run_is_refused_before_anything_is_written(tmp_path, keywords, message):
    with pytest.raises(lib.UsageError, match=message):
        lib.run(**keywords, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_your_own_axis_runs_on_workers_and_replays_only_as_it_was(tmp_path):
    @lib.add_axis
    def terse(world, level, rng):
        world.instruction = " ".join(world.instruction.split()[:-level])

    table = lib.run(**STUDY, max_decisions=1, perturbation="terse:2", workers=2, out=tmp_path)
    assert table["perturbation"].item() == "terse:2"
    assert '"Put the yogurt into"' in next(tmp_path.glob("episodes/*.jsonl")).read_text()

    lib.add_axis(Axis(name="terse", change=lambda world, level, rng: None))
    assert lib.verify(tmp_path)["verified"].all()  # the earlier version is still registered
    with pytest.raises(lib.UsageError, match="perturbation_version"):
        lib.run(**STUDY, max_decisions=1, perturbation="terse:2", out=tmp_path)
    perturbations._added.clear()
    with pytest.raises(lib.UsageError, match=r"lib\.add_axis"):
        lib.verify(tmp_path)


def test_a_suites_name_is_not_taken_for_the_suite():
    with pytest.raises(lib.UsageError, match=r"lib\.get_suite"):
        lib.perturbed("single_arm", "camera:1")


def test_a_suite_can_build_its_own_variants():
    def next_seed(make_world, task, seed, level, rng):
        return make_world(task, seed + 1)

    suite = lib.get_suite("single_arm")
    task, axis = suite.tasks["yogurt_into_bowl"], Axis(name="swap", build=next_seed, levels=1)
    swapped = lib.perturbed(replace(suite, axes=(axis,)), "swap")
    assert swapped.perturbation == "swap:1"
    assert np.array_equal(
        swapped.make_world(task, 100).save()["physics"], suite.make_world(task, 101).save()["physics"]
    )
