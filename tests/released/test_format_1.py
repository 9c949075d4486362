"""Runs and guidance of version 0.1.0 continue, or name the release that can continue them."""

import json
import shutil
from dataclasses import replace

import pytest

import lib
from lib.episode.identity import task_id
from lib.record import migration
from lib.study.design import Design
from lib.study.validation import read_design
from tests.released.record_format_1 import SUITES
from tests.released.samples import PAIR, USE_RELEASE, files_in

USE_THE_RELEASE = f"release has changed the prompt.*{USE_RELEASE[1]}"


@pytest.fixture
def released(written_in):
    return written_in[1]


@pytest.fixture
def match_prompt(monkeypatch):
    """Make today's `prompt_hash` that of a folder, as if this release had not changed the prompt."""

    def match(out):
        recorded = json.loads((out / "run.json").read_text())["configuration"]["prompt_hash"]
        monkeypatch.setattr(Design, "_prompt_hash", lambda design: recorded)

    return match


def has_changed(suite, task):
    return (lib.get_suite(suite).version, lib.get_suite(suite).tasks[task].version) != (1, 1)


def test_the_audit_names_their_release_and_no_leak(released):
    audited = lib.audit(released / "paid").query("condition != 'policy'")
    assert audited["clean"].isna().tolist() == [True, True]
    assert audited["finding"].str.contains(USE_THE_RELEASE).all()


def test_an_unfinished_paid_run_names_its_release_and_buys_nothing(copy):
    before = files_in(out := copy("unfinished"))
    study = PAIR | {"operator": "model", "conditions": "direct", "max_decisions": 4, "out": out}
    with (
        lib.loopback.Server(lambda _: "No.", api_key=None) as server,
        pytest.raises(lib.UsageError, match=USE_THE_RELEASE),
    ):
        lib.run(**study, base_url=server.base_url, server_name="localhost")
    assert (server.log, files_in(out)) == ([], before)


def test_a_prompt_that_the_user_changed_is_not_blamed_on_the_release(copy, tmp_path):
    (mine := tmp_path / "mine.md").write_text("Be careful. $robot")
    with pytest.raises(lib.UsageError, match="prompt_hash was"):
        lib.run(**PAIR, prompt=mine, out=copy("single_arm"))


def test_under_the_same_prompt_an_unfinished_paid_run_continues_and_buys_nothing_twice(copy, match_prompt):
    match_prompt(out := copy("unfinished"))
    study = PAIR | {"operator": "model", "conditions": "direct", "max_decisions": 4, "out": out}
    with lib.loopback.Server(lib.loopback.ReferenceAnswers(out), api_key=None) as server:
        (row,) = lib.run(**study, base_url=server.base_url, server_name="localhost").itertuples()
    # This server cannot verify the reasoning that the released one encrypted, and refuses it once for free.
    billed = [each for each in server.log if each.usage]
    assert (row.decisions, len(billed), row.end, row.api) == (4, 2, "out_of_decisions", "responses")
    assert lib.verify(out)["verified"].all()
    assert [each["version"] for each in json.loads((out / "run.json").read_text())["written_by"]] == [
        "0.1.0",
        lib.__version__,
    ]


def test_under_the_same_prompt_a_default_folder_is_found_again(released, tmp_path, monkeypatch, match_prompt):
    monkeypatch.chdir(tmp_path)
    match_prompt(released / "paid")
    assert read_design(PAIR | {"operator": "model"}).folder.path.name == "single_arm-model-a570fb4b"
    shutil.copytree(released / "paid", "data/runs/single_arm-model-24ce6b97")
    base_url = json.loads((released / "paid" / "run.json").read_text())["requests"]["base_url"]
    study = PAIR | {"conditions": "direct,hybrid", "max_decisions": 3}
    assert lib.estimate(**study, base_url=base_url).episodes == 0


def test_more_seeds_of_the_policy_join_an_unchanged_task_and_a_changed_one_is_refused(copy):
    study = {"suite": "metaworld", "tasks": lib.tasks("metaworld")[0], "max_decisions": 8, "progress": False}
    table = lib.run(**study, conditions="policy", seeds="0,1", out=(out := copy("metaworld")))
    assert lib.metrics.success(table.query("condition == 'policy'"))["episodes"].tolist() == [2]
    with pytest.raises(lib.UsageError, match=USE_THE_RELEASE):
        lib.run(**study, seeds="0,1", out=out)
    with pytest.raises(lib.UsageError, match=f"task reorient_red_mug have changed.*{USE_RELEASE[1]}"):
        lib.run(tasks="reorient_red_mug", conditions="policy", out=copy("single_arm"))


def test_a_task_that_did_not_ship_continues_only_if_its_episodes_replay(copy, monkeypatch, match_prompt):
    out, study = copy("branched"), PAIR | {"conditions": "direct", "max_decisions": 3, "seeds": "0,1"}
    match_prompt(out)
    monkeypatch.setattr(migration, "_released", dict)
    with monkeypatch.context() as patch:
        tasks = lib.get_suite("single_arm").tasks
        patch.setitem(tasks, "yogurt_into_bowl", replace(tasks["blocks_into_bin"], name="yogurt_into_bowl"))
        with pytest.raises(lib.UsageError, match="no longer replays"):
            lib.run(**study, out=out)
    assert lib.run(**study, out=out)["task_id"].nunique() == 1


def test_guidance_opens_and_frozen_guidance_names_its_release(released, tmp_path):
    versions = lib.versions(released / "notes")
    assert versions[["author", "memory"]].to_numpy().tolist() == [
        ["a test", ""],
        ["a script", "The bowl is deep."],
    ]
    with pytest.raises(lib.UsageError, match=USE_THE_RELEASE):
        lib.transfer(released / "frozen", out=tmp_path, max_decisions=1, progress=False)
    frozen = lib.freeze(tmp_path / "again", guidance=released / "notes", conditions="direct", **PAIR)
    table = lib.run(**PAIR, guidance=frozen, conditions="direct", max_decisions=1, out=tmp_path / "run")
    assert table[["kind", "guidance"]].to_numpy().tolist() == [["evaluation", versions["version"][1]]]


@pytest.mark.parametrize("name", SUITES)
def test_a_released_task_keeps_its_identity_until_its_version_is_raised(name):
    suite, released_ids = lib.get_suite(name), migration._released()[name]["tasks"].values()
    for task in suite.tasks.values():
        assert (task_id(suite, task, rebuild=True) in released_ids) != has_changed(name, task.name), task.name


def test_a_folder_from_before_robots_were_recorded_refuses_another_robot(copy):
    twin = replace(lib.get_suite("single_arm").robots.shipped[0], name="twin")
    with pytest.raises(lib.UsageError, match="robot"):
        lib.run(**PAIR, robot=twin, seeds=[1], out=copy("single_arm"))
