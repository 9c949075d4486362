"""What a user is told when something that a run needs has not been exported."""

import json

import pytest

import lib
from lib.suites.libero import exported
from lib.suites.libero.__main__ import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ASTRA_LIBERO", str(tmp_path / "export"))
    return tmp_path / "export"


def test_the_tasks_are_listed_without_an_export_and_a_run_says_how_to_make_one(folder, tmp_path):
    assert len(lib.tasks("libero")) == 40
    with pytest.raises(lib.UsageError, match="Run `make libero`"):
        lib.run(suite="libero", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"seeds": "1,50"}, "official starts, 0 to 49; got 50"),
        ({"seeds": "1,29"}, "Start 29 of libero_spatial 0 has not been exported"),
        ({"perturbation": "pro_swap"}, "--variants swap"),
    ],
)
def test_a_missing_start_is_refused_before_any_episode(tmp_path, keywords, message):
    exported.read_scene("libero_spatial", 0, 1)
    with pytest.raises(lib.UsageError, match=message):
        lib.run(suite="libero", tasks="spatial_0", out=tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def test_an_export_in_another_format_is_not_used(folder):
    (file := exported.scene_file("libero_goal", 0)).parent.mkdir(parents=True)
    file.write_text(json.dumps({"format": exported.FORMAT + 1, "starts": {"0": {}}}))
    with pytest.raises(lib.UsageError, match="make libero"):
        exported.read_scene("libero_goal", 0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--source nowhere", "has no folder libero/libero/bddl_files"),
        ("--tasks goal_10", "Unknown task"),
        ("--seeds 45-50", "0 to 49"),
        ("--variants swap", "checkout of LIBERO-PRO"),
        ("--source repack --variants swop", "Did you mean 'swap'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_installed(folder, arguments, message):
    with pytest.raises(lib.UsageError, match=message):
        main(arguments.split())
    assert not folder.exists()
