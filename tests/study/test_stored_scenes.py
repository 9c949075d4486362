import json
import shutil
import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pytest

import lib
from lib.core.errors import DamagedRecord
from lib.record import scenes
from lib.record.events import StartEvent
from lib.record.folder import RunFolder
from lib.sim import props
from lib.sim.drawing import StoredScene
from lib.sim.goals import Inside
from lib.suites.single_arm import SUITE, Scene, task

CASE = ("red_into_bowl", 100, "direct")
STUDY = {"tasks": CASE[0], "seeds": [100], "conditions": "direct", "operator": "reference", "progress": False}
CO_AUTHOR = f"""
import sys, numpy as np, lib
out = sys.argv[1]
np.save(f"{{out}}/strip.npy", list(lib.filmstrip(out, *{CASE}, frames=4, camera="wrist").values()))
lib.video(out, *{CASE}, most_frames=2, cameras="left")
pane = lib.view(out).left
pane.seek(pane.entries[-1].step - 1)
assert pane.rendering.result()
pane.seek(pane.entries[-1].step)
open(f"{{out}}/last.jpg", "wb").write(pane.rendering.result()["wrist"])
"""


@task
def red_into_bowl(rng):
    objects = {"bowl": props.bowl("blue"), "block": props.block("red")}
    return Scene(instruction="Put it in.", objects=objects, goals=(Inside("block", "bowl"),))


def difference(first, second):
    """The mean difference of two pictures, in levels of 255."""
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A run folder of a task that is defined no longer, and the pictures that simulating it gave."""
    out = tmp_path_factory.mktemp("run")
    lib.add_task("single_arm", red_into_bowl)
    try:
        assert lib.run(**STUDY, latency=0.08, out=out).success.all()
        assert lib.verify(out).verified.all()
        return out, lib.filmstrip(out, *CASE, frames=4, camera="wrist")
    finally:
        del SUITE.tasks[CASE[0]]


def test_a_process_that_never_saw_the_task_views_and_films_it(recorded, tmp_path):
    out, simulated = shutil.copytree(recorded[0], tmp_path / "copy"), list(recorded[1].values())
    subprocess.run([sys.executable, "-c", CO_AUTHOR, out], check=True)
    assert difference(np.load(out / "strip.npy"), simulated) < 0.1
    assert difference(simulated[0], simulated[-1]) > 10
    with av.open(str(out / "last.jpg")) as last:
        assert difference(next(last.decode()).to_ndarray(format="rgb24"), simulated[-1]) < 3
    with av.open(str(next(out.glob("videos/*.mp4")))) as video:
        first, *_, last = (frame.to_ndarray(format="rgb24") for frame in video.decode())
    assert difference(first, last) > 2


def test_a_task_that_has_changed_since_is_shown_as_it_was(recorded, monkeypatch):
    monkeypatch.setitem(SUITE.tasks, CASE[0], replace(SUITE.tasks["yogurt_into_bowl"], name=CASE[0]))
    strip = lib.filmstrip(recorded[0], *CASE, frames=4, camera="wrist")
    assert list(strip) == list(recorded[1])
    assert difference(list(strip.values()), list(recorded[1].values())) < 0.1


def test_a_shipped_task_stores_no_scene(tmp_path):
    lib.run(**STUDY | {"tasks": "yogurt_into_bowl", "max_decisions": 1}, out=tmp_path)
    assert not (tmp_path / "scenes").exists()
    assert '"poses"' not in next(tmp_path.glob("episodes/*.jsonl")).read_text()


@pytest.mark.parametrize(("suite", "name"), [("bimanual", "fold"), ("kitchen", ""), ("course", "")])
def test_cloth_lamps_and_cameras_that_follow_are_drawn_as_in_the_world(suite, name):
    suite = lib.get_suite(suite)
    world = suite.make_world(next(each for each in suite.tasks.values() if name in each.name), 100)
    drawing = world.drawing()
    stored = StoredScene(drawing.layout, drawing.assets, start := drawing.pose())
    list(world.hold(3))
    stored.pose(scenes.unpack_poses(scenes.pack_poses([drawing.pose()], start), start)[0])
    assert difference(stored.render(suite.cameras[-1]), world.render(suite.cameras[-1])) < 0.2


def rewritten(path, **arrays):
    with np.load(path) as stored:
        content = dict(stored)
    np.savez(path, **content | {key: change(content[key]) for key, change in arrays.items()})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"assets": lambda _: np.array(["../run"])}, "not the name of one of its files"),
        ({"assets": lambda names: names.astype(object)}, "allow_pickle"),
        (
            {"geoms": lambda rows: np.where(np.arange(5) == 1, 8, rows)},
            "damaged",
        ),  # the kind that has a plugin
        ({"posed": lambda _: np.array(["model.geom_dataid 3"])}, "damaged"),
        ({"settings": lambda _: np.array(["opt.timestep 1"])}, "damaged"),
        ({"bodies": lambda rows: rows + 1000}, "damaged"),
    ],
)
def test_a_scene_that_names_a_file_or_holds_anything_else_is_refused(recorded, tmp_path, change, message):
    out = shutil.copytree(recorded[0], tmp_path / "copy")
    (start,) = RunFolder(out).journal(*CASE).events_of(StartEvent)
    rewritten(out / "scenes" / f"{start.scene}.npz", **change)
    with pytest.raises(DamagedRecord, match=message):
        lib.filmstrip(out, *CASE)


def test_a_scene_that_is_missing_or_too_large_is_refused(recorded, tmp_path, monkeypatch):
    out = shutil.copytree(recorded[0], tmp_path / "copy")
    monkeypatch.setattr(scenes, "MAX_SCENE_MB", 1)
    with pytest.raises(DamagedRecord, match="over 1 MB"):
        lib.filmstrip(out, *CASE)
    shutil.rmtree(out / "scenes")
    with pytest.raises(DamagedRecord, match="No such file"):
        lib.filmstrip(out, *CASE)


def test_poses_survive_packing():
    rng = np.random.default_rng(0)
    start = rng.normal(size=50).astype(np.float32)
    poses = start + rng.normal(size=(200, 50)).cumsum(axis=0) * (rng.random(50) < 0.3)
    packed = json.loads(json.dumps(scenes.pack_poses(list(poses), start)))
    np.testing.assert_allclose(scenes.unpack_poses(packed, start), poses, rtol=0, atol=scenes.POSE_STEP)
