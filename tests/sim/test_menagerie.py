"""Where models are found. The package mujoco-menagerie is the real one, with a folder in place of GitHub."""

import mujoco_menagerie
import pytest

import lib
from lib.core.errors import UsageError
from lib.sim.menagerie import ModelNotFound, find_model

ALLEGRO, PANDA = "wonik_allegro/left_hand.xml", "franka_emika_panda/panda_nohand.xml"


@pytest.fixture(autouse=True)
def nothing_downloaded(tmp_path, monkeypatch):
    monkeypatch.delenv("MENAGERIE_ROOT", raising=False)
    monkeypatch.setenv("MENAGERIE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("MENAGERIE_BASE_URL", tmp_path.as_uri())


def write(path, text="<mujoco/>"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_checkout_comes_first_and_need_not_have_every_robot(tmp_path, monkeypatch):
    installed = find_model(PANDA)
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    hand = write(tmp_path / ALLEGRO)
    assert (find_model(ALLEGRO), find_model(PANDA)) == (hand, installed)
    with pytest.raises(ModelNotFound, match="has the folder sharpa_wave"):
        find_model("sharpa_wave/left_hand.xml")
    arm = write(tmp_path / PANDA)
    assert find_model(PANDA) == arm


def test_a_model_that_the_package_has_downloaded_is_used():
    folder = mujoco_menagerie.Cache().model_path(mujoco_menagerie.get("wonik_allegro"))
    hand = write(folder / "left_hand.xml")
    write(folder / ".complete")
    assert find_model(ALLEGRO) == hand


def test_a_damaged_download_is_not_used(tmp_path):
    write(tmp_path / mujoco_menagerie.get("wonik_allegro").asset, "a proxy's login page")
    with pytest.raises(ModelNotFound, match="does not match the digest"):
        find_model(ALLEGRO)


@pytest.mark.parametrize(("robot", "folder"), [("allegro", "wonik_allegro"), ("sharpa", "sharpa_wave")])
def test_a_missing_hand_stops_a_run_before_it_starts_and_says_how_to_get_it(tmp_path, robot, folder):
    assert {"left_hand", "right_hand"} <= set(mujoco_menagerie.get(folder).entry_names)
    with pytest.raises(UsageError, match=f"`mujoco-menagerie prefetch {folder}`.*MENAGERIE_ROOT"):
        lib.run(suite="hanoi", robot=robot, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_wrong_names_and_roots_are_explained(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match=r"Did you mean 'robotiq_2f85_v4/2f85\.xml'"):
        find_model("robotiq_2f85_v4/2f58.xml")
    with pytest.raises(UsageError, match="Did you mean 'wonik_allegro'"):
        find_model("wonik_alegro/left_hand.xml")
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    with pytest.raises(UsageError, match="holds no robots"):
        find_model(PANDA)
