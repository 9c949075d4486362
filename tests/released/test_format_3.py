"""Runs and guidance of version 0.3.0 open whole, and continue unless their task or prompt has changed."""

import re
from dataclasses import replace

import pytest

import lib
from lib.record.events import CallEvent
from lib.record.folder import journals_in
from tests.released.samples import USE_RELEASE, files_in, paid_again

SMALL_PICTURES = {"conditions": "direct", "cameras": "wrist", "image_px": 128}


@pytest.fixture
def released(written_in):
    return written_in[3]


def test_a_sweep_keeps_its_perturbations_and_repeats(released):
    rows = lib.load(released / "sweep")[["perturbation", "repeat"]].to_numpy().tolist()
    assert rows == [["camera:2", 0], ["camera:2", 1], ["disturbance:1", 0], ["disturbance:1", 1]]


def test_an_unfinished_paid_run_continues_and_buys_nothing_twice(copy):
    table, billed = paid_again(copy("unfinished"), **SMALL_PICTURES)
    assert (table["decisions"].item(), len(billed), table["end"].item()) == (2, 1, "out_of_decisions")


def test_a_run_of_sequences_names_its_release_since_the_prompt_has_changed(copy):
    before = files_in(out := copy("sequence"))
    with pytest.raises(lib.UsageError, match=f"changed the prompt.*{USE_RELEASE[3]}"):
        paid_again(out, **SMALL_PICTURES, moves="sequence", seeds="0,1")
    assert files_in(out) == before
    assert re.search(f"Not audited.*{USE_RELEASE[3]}", lib.audit(out)["finding"].item())


@pytest.mark.parametrize("suite", ["humanoid", "household", "in_hand"])
def test_an_episode_of_a_changed_task_opens_whole_and_replay_names_its_release(released, monkeypatch, suite):
    (row,), tasks = lib.load(out := released / suite).itertuples(), lib.get_suite(suite).tasks
    monkeypatch.setitem(tasks, row.task, replace(tasks[row.task], version=99))
    assert re.search(f"{row.task} has changed.*{USE_RELEASE[3]}", lib.verify(out)["mismatch"].item())
    (journal,) = journals_in(out)
    assert len(lib.decisions(out)) == len(journal.events_of(CallEvent)) == row.decisions == 2
    assert lib.view(out).left.entries


def test_its_frozen_guidance_is_evaluated(released, copy, tmp_path):
    table = lib.transfer(copy("frozen"), out=tmp_path / "run", max_decisions=1, progress=False)
    assert table["guidance"].item() == lib.versions(released / "notes")["version"][1]
