"""Runs and guidance of version 0.2.0 continue, and that version refuses what it would misread."""

import shutil

import pytest

import lib
from lib.study.validation import read_design
from tests.released.record_format_2 import MODELS
from tests.released.samples import PAIR, USE_RELEASE, files_in, manifest_of, paid_again


@pytest.fixture
def released(written_in):
    return written_in[2]


@pytest.mark.parametrize("name", ["paid", *MODELS])
def test_its_requests_pass_the_audit(released, name):
    assert set(lib.audit(released / name)[["clean", "finding"]].itertuples(index=False)) == {(True, "")}


def test_an_unfinished_paid_run_continues_buys_nothing_twice_and_keeps_its_format(copy):
    table, billed = paid_again(out := copy("unfinished"), conditions="direct")
    assert (table["decisions"].item(), len(billed), table["end"].item()) == (4, 2, "out_of_decisions")
    assert lib.verify(out)["verified"].all()
    assert (manifest_of(out)["format"], len(manifest_of(out)["written_by"])) == (2, 2)


def test_new_seeds_pool_with_the_released_ones(copy):
    table, billed = paid_again(copy("paid"), conditions="direct", seeds="0,1")
    assert len(billed) == 2
    assert lib.metrics.success(table.query("condition == 'direct'"))["episodes"].tolist() == [2]


def test_a_default_folder_is_found_again(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base_url = manifest_of(released / "unfinished")["requests"]["base_url"]
    study = PAIR | {"operator": "model", "max_decisions": 4, "base_url": base_url}
    assert read_design(study).folder.path.name == "single_arm-model-c7d96bc5"


@pytest.mark.parametrize("change", [{"perturbation": "lighting:1"}, {"withhold": "calibration"}])
def test_a_setting_that_it_lacked_is_refused_by_name(copy, change):
    before = files_in(out := copy("unfinished"))
    with pytest.raises(lib.UsageError, match=f"{next(iter(change))} was"):
        paid_again(out, conditions="direct", **change)
    assert files_in(out) == before


def test_a_run_of_scripts_that_have_changed_names_its_release(copy):
    with pytest.raises(lib.UsageError, match=f"operator_version was.*{USE_RELEASE[2]}"):
        lib.run(**PAIR, conditions="direct", seeds="0,1", out=copy("single_arm"))


def test_its_frozen_guidance_is_evaluated(released, tmp_path):
    versions = lib.versions(released / "notes")
    frozen = shutil.copytree(released / "frozen", tmp_path / "frozen")
    table = lib.transfer(frozen, out=tmp_path / "run", max_decisions=1, progress=False)
    assert table[["kind", "guidance"]].to_numpy().tolist() == [["evaluation", versions["version"][1]]]


def test_a_new_folder_has_a_format_that_it_refuses(tmp_path):
    """Version 0.2.0 would take a perturbed or ablated run for a plain one. It refuses any format over 2."""
    lib.run(**PAIR, conditions="direct", operator="idle", max_decisions=1, out=tmp_path)
    assert manifest_of(tmp_path)["format"] > 2
