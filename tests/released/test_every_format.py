"""What any released version stored still opens whole, and is never mixed with what has changed since."""

import hashlib
import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import lib
from lib.record.events import ImageEvent, ProposalEvent
from lib.record.folder import RunFolder, journals_in
from lib.widgets.review_plan import take_over
from tests.released.record_format_1 import SUITES
from tests.released.record_format_2 import MODELS
from tests.released.record_format_3 import SUITES as SUITES_OF_3
from tests.released.samples import PAIR, USE_RELEASE, files_in, manifest_of

IN_ALL = ("paid", "unfinished", "development", "evaluation")
FOLDERS = {
    1: (*IN_ALL, *SUITES, "branched"),
    2: (*IN_ALL, *SUITES, "branched", *MODELS, "unfinished_hybrid", "sequence", "viperx", "agent"),
    3: (*IN_ALL, *SUITES_OF_3, "sequence", "sweep", "agent"),
}
# The suites and tasks that have changed, by the last format that recorded them as they were before.
# All others must still verify.
CHANGED_AFTER = {
    1: {"reorient_red_mug", "routes", "dexterous", "hanoi", "household"},
    2: set(),
    3: {"in_hand", "household", "humanoid"},
}


@pytest.fixture(params=[1, 2])  # these have a Hybrid run of every suite
def number(request):
    return request.param


@pytest.fixture
def released(written_in, number):
    return written_in[number]


@pytest.fixture
def retrain(monkeypatch):
    """Give a suite's policies other versions, as a release with new weights does."""

    def retrain(suite):
        for policy in (make() for make in lib.get_suite(suite).policies.values()):
            monkeypatch.setattr(policy, "spec", replace(policy.spec, version="retrained"))

    return retrain


@pytest.mark.parametrize(("number", "name"), [(each, name) for each in FOLDERS for name in FOLDERS[each]])
def test_rows_and_images_open_and_episodes_verify_or_name_their_release(released, number, name):
    stored, checked = lib.load(released / name / "episodes.csv"), lib.verify(released / name)
    for column in stored:
        values = [
            [None if pd.isna(each) or each == "" else each for each in t[column]] for t in (stored, checked)
        ]
        assert values[1] == pytest.approx(values[0]), column
    changed = set().union(*(names for last, names in CHANGED_AFTER.items() if last >= number))
    for row in checked.itertuples():
        if {row.suite, row.task} & changed:
            assert re.search(USE_RELEASE[number], row.mismatch)
        else:
            assert (row.verified, row.mismatch) == (True, "")
    for journal in journals_in(released / name):
        assert all(
            journal.images.get(each.file).startswith(b"\xff\xd8") for each in journal.events_of(ImageEvent)
        )


@pytest.mark.parametrize(
    ("number", "name"), [(1, "paid"), (2, "paid"), (3, "sequence"), *((2, api) for api in MODELS)]
)
def test_requests_rebuild_as_they_were_sent(released, number, name):
    for path in (released / name).glob("episodes/*.jsonl"):
        events = map(json.loads, path.read_text().splitlines())
        sent = [event["sha256"] for event in events if event["event"] == "request"]
        bodies = lib.requests(released / name, "yogurt_into_bowl", 0, path.stem.rpartition("-")[2])
        assert [
            hashlib.sha256(json.dumps(each, separators=(",", ":")).encode()).hexdigest() for each in bodies
        ] == sent
        assert sent


def test_the_report_and_the_viewer_open_and_change_nothing(written_in, tmp_path):
    before = [files_in(each) for each in written_in.values()]
    names = {1: ("paid", "routes", "evaluation"), 2: ("single_arm", "gemini", "agent"), 3: ("sweep",)}
    page = lib.write_report([written_in[each] / name for each in names for name in names[each]], tmp_path)
    for number, released in written_in.items():
        assert f"0.{number}.0" in page.read_text()
        for name in {"paid", "branched"} & set(FOLDERS[number]):
            viewer = lib.view(released / name)
            assert viewer.left.entries
            assert not viewer.problem.value
    assert [files_in(each) for each in written_in.values()] == before


def test_episodes_of_a_replaced_policy_are_shown_from_their_recorded_proposals(released, retrain):
    retrain("single_arm")
    viewer = lib.view(out := released / "single_arm")
    for condition in ("policy", "hybrid"):
        assert RunFolder(out).journal("yogurt_into_bowl", 0, condition).events_of(ProposalEvent)
        viewer.filters["task"].value, viewer.filters["condition"].value = "yogurt_into_bowl", condition
        viewer.left.scrubber.value = 1
        assert viewer.left.rendering.result()["wrist"].startswith(b"\xff\xd8")
        assert not viewer.problem.value
        first, last = lib.filmstrip(out, "yogurt_into_bowl", 0, condition, frames=2).values()
        assert (first != last).any()


@pytest.mark.parametrize("suite", ["single_arm", "bimanual", "kitchen", "dexterous", "hanoi"])
def test_a_new_policy_continues_no_run_of_the_one_that_it_replaced(number, copy, retrain, suite):
    retrain(suite)
    before, recorded = files_in(out := copy(suite)), manifest_of(out)["configuration"]
    task = lib.load(out)["task"].max()
    study = {"suite": suite, "tasks": task, "max_decisions": recorded["max_decisions"], "seeds": "0,1"}
    with pytest.raises(lib.UsageError, match=f"policy_version was.*{USE_RELEASE[number]}"):
        lib.run(**study, conditions="policy", out=out)
    with pytest.raises(lib.UsageError, match=USE_RELEASE[number]):
        lib.run(**study, conditions="hybrid", out=out)
    with pytest.raises(lib.UsageError, match=USE_RELEASE[number]):
        lib.fork(out, task, 0, "hybrid", 1)
    with pytest.raises(lib.UsageError, match=USE_RELEASE[number]):
        take_over(RunFolder(out).journal(task, 0, "hybrid"), 1)
    assert files_in(out) == before


def test_a_new_policy_is_not_pooled_with_the_one_that_it_replaced(written_in, retrain, tmp_path):
    retrain("single_arm")
    old = lib.load(written_in[2] / "single_arm").query("condition == 'policy'")
    # It has the old name, so that only its version can keep it apart.
    new = lib.run(**PAIR, policy=old["policy"].item(), conditions="policy", seeds=[1], out=tmp_path)
    assert lib.metrics.success(pd.concat([old, new]))["episodes"].tolist() == [1, 1]
    assert lib.metrics.success(pd.concat([old, old.assign(seed=1)]))["episodes"].tolist() == [2]


@pytest.mark.parametrize(("number", "other"), [(1, "branched"), (2, "branched"), (3, "challenge")])
def test_released_folders_are_diagnosed(written_in, number, other, tmp_path):
    for name in ("course", other):  # their episodes were cut short after a few decisions
        folder = shutil.copytree(written_in[number] / name, tmp_path / name)
        assert set(lib.diagnose(folder)["failure"]) == {"never_reached"}


@pytest.mark.parametrize("number", [1, 2])
def test_released_folders_show_their_grasps(written_in, number, tmp_path):
    folder = shutil.copytree(written_in[number] / "bimanual", tmp_path / "bimanual")
    assert lib.events(folder).query("event == 'grasp'")["object"].tolist()[:1] == ["marker"]
