"""No table holds results of two different things, and no call gets rows that other code made."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest

import lib
from lib.core.code_digest import object_digest
from lib.episode.identity import task_id
from lib.sim.physics import Physics
from lib.suites.single_arm import SUITE, tasks
from tests import slider as slider_module

TASK = """
from lib.sim import props
from lib.sim.goals import Inside
from lib.suites.single_arm import Scene, task

COLOURS = ["red", "green"]

def container():
    return props.storage_bin("grey")

@task
def mine(rng):
    block = props.block(COLOURS[int(rng.random() > 0.8)])
    return Scene(instruction="Put it in.", objects={"a": block, "b": container()}, goals=(Inside("a", "b"),))
"""
OWN_JUDGE = TASK.replace(
    "@task", "SLACK = 1\nclass Near(Inside):\n    def slack(self):\n        return SLACK\n@task"
)
OWN_JUDGE = OWN_JUDGE.replace("(Inside(", "(Near(")
OPERATOR = """
import threading
import numpy as np
import lib

STEP_M = 0.01
calls = []

def target(x):
    return [x + STEP_M]

class Rise:
    def __init__(self):
        self.steps, self.lock, self.count = 5, threading.Lock(), 0

    def answer(self, packet):
        calls.append(packet.decision)
        self.count += packet.turn in {0, "a set's", "order"}
        (x,) = packet.observation["position"]
        return lib.Call("act", {"reason": "up", "position": target(x), "steps": self.steps})

class Network:
    weights = np.full((50, 1), 0.001)

network = Network()

class Mine:
    spec = lib.PolicySpec("mine", "1", ("x",), "position", 25, 10)

    def propose(self, observation, instruction):
        return observation["x"] + network.weights.cumsum(axis=0)
"""


def cell(source):
    """Run source as a notebook's cell, which has no file."""
    exec(source, namespace := {"__name__": "__main__"})
    return namespace


@pytest.fixture
def study(slider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lib.sim.render.check_rendering", lambda: "a driver")
    return {"suite": "slider", "tasks": "near", "conditions": "direct", "progress": False}


@pytest.mark.parametrize(
    ("source", "old", "new", "is_same"),
    [
        (TASK, "block = ", "# a comment\n    block = ", True),
        (TASK, "container", "make_the_bin", True),
        (TASK, "COLOURS[", '["red", "green"][', True),
        (TASK, '"green"', '"blue"', False),  # which seed 0 does not draw
        (TASK, "storage_bin", "bowl", False),
        (TASK, "Put it in", "Drop it in", False),
        (TASK, "@task", "@task(horizon_steps=100)", False),
        (OWN_JUDGE, "SLACK = 1", "SLACK = 2", False),
        (OWN_JUDGE, "return SLACK", '"""A docstring."""\n        return SLACK', True),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_tasks_identity_follows_what_it_does_and_not_how_it_is_written(source, old, new, is_same):
    assert old in source
    before, after = (
        task_id(SUITE, cell(text)["mine"], rebuild=True) for text in (source, source.replace(old, new))
    )
    assert (before == after) == is_same


@pytest.mark.parametrize(
    "field", ["cam_pos", "geom_friction", "actuator_gainprm", "light_diffuse", "body_mass"]
)
def test_a_change_to_the_compiled_scene_changes_the_identity(monkeypatch, field):
    task, build = SUITE.tasks["yogurt_into_bowl"], Physics.__init__
    before = task_id(SUITE, task, rebuild=True)

    def edited(self, model: mujoco.MjModel, *others):
        getattr(model, field)[-1] += 0.001
        build(self, model, *others)

    with monkeypatch.context() as patch:
        patch.setattr(Physics, "__init__", edited)
        assert task_id(SUITE, task, rebuild=True) != before
    assert task_id(SUITE, task, rebuild=True) == before


def test_versions_count_and_reporting_does_not():
    task = SUITE.tasks["yogurt_into_bowl"]
    before = task_id(SUITE, task)
    assert task_id(SUITE, replace(task, proven=False, group="easy")) == before
    assert task_id(SUITE, replace(task, version=2)) != before
    assert task_id(replace(SUITE, version=2), task) != before


def test_an_edited_shipped_task_is_not_continued_replayed_or_pooled(tmp_path, monkeypatch):
    study = {"tasks": "blocks_into_bin", "conditions": "direct", "max_decisions": 1, "progress": False}
    lib.run(**study, out=tmp_path / "before")
    monkeypatch.setattr(tasks, "_BLOCK_COLOURS", ("red", "green", "blue"))
    with pytest.raises(lib.UsageError, match="of task blocks_into_bin have changed"):
        lib.run(**study, seeds=1, out=tmp_path / "before")
    (checked,) = lib.verify(tmp_path / "before").itertuples()
    assert not checked.verified
    assert f"use version {lib.__version__}" in checked.mismatch
    lib.run(**study, seeds=1, out=tmp_path / "after")
    assert lib.metrics.success(lib.load([tmp_path / "before", tmp_path / "after"]))["episodes"].tolist() == [
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [("STEP_M = 0.01", "STEP_M = 0.02"), ("x + STEP_M", "x - STEP_M"), ("= 5,", "= 4,"), ('"up"', '"on"')],
)
def test_an_edited_operator_is_called_and_an_unedited_one_is_not(study, old, new):
    first, same, edited = cell(OPERATOR), cell(f"# a comment\n{OPERATOR}"), cell(OPERATOR.replace(old, new))
    study["max_decisions"], operator = 2, first["Rise"]()
    table = lib.run(**study, operator=operator)
    for again in (operator, same["Rise"]()):  # the run has changed the first one's count
        assert lib.run(**study, operator=again).equals(table)
    assert (len(first["calls"]), len(same["calls"])) == (2, 0)
    with pytest.raises(lib.UsageError, match="operator's code or data has changed"):
        lib.run(**study, operator=edited["Rise"](), out=table.attrs["out"])
    other = lib.run(**study, operator=edited["Rise"]())
    assert len(edited["calls"]) == 2
    assert len(lib.metrics.success(lib.load([table.attrs["out"], other.attrs["out"]]))) == 2


def test_a_policy_with_other_weights_is_another_policy(study):
    study["conditions"], mine = "policy", cell(OPERATOR)
    forward = lib.run(**study, policy=mine["Mine"]())
    mine["network"].weights = -mine["network"].weights
    backward = lib.run(**study, policy=mine["Mine"]())
    assert (forward["success"][0], backward["success"][0]) == (True, False)
    assert len(lib.metrics.success(lib.load([forward.attrs["out"], backward.attrs["out"]]))) == 2
    with pytest.raises(lib.UsageError, match="code or weights have changed"):
        lib.run(**study, policy=mine["Mine"](), out=forward.attrs["out"])


def test_weights_inside_a_librarys_object_count():
    from scipy.interpolate import CubicSpline

    policies = [slider_module.Creep() for _ in range(3)]
    for policy, height in zip(policies, (1, 1, 2), strict=True):
        policy.spline = CubicSpline(np.arange(3), [0, height, 0])
    first, same, other = map(object_digest, policies)
    assert first == same != other


def test_digests_are_the_same_in_another_process():
    code = f"{OPERATOR}\nfrom lib.core.code_digest import object_digest\nprint(object_digest(Rise()))"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": str(Path(lib.__file__).parents[1])}
    printed = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    ).stdout
    assert printed.strip() == object_digest(cell(OPERATOR)["Rise"]())


def test_a_default_folder_gives_the_cases_asked_for_and_reuses_them(study):
    earlier = lib.run(**study | {"tasks": "near,behind", "seeds": "0-1", "conditions": "direct,policy"})
    table = lib.run(**study, seeds=1)
    assert table[["task", "seed", "condition"]].to_numpy().tolist() == [["near", 1, "direct"]]
    assert table.attrs["out"] == earlier.attrs["out"]
    assert len(lib.load(table.attrs["out"])) == 8


def test_two_servers_on_this_machine_are_two_unless_the_user_says_otherwise(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hold, study = lib.Call("act", {"reason": "stay", "position": None, "steps": 1}), {"max_decisions": 1}
    first = lab.serve(lambda request: hold)
    (name,) = lab.run(**study)["server"]
    lab.run(**study, out=None)
    second = lab.serve(lambda request: hold)
    lab.run(**study, out=None)
    assert (len(first.log), len(second.log)) == (2, 1)
    with pytest.raises(lib.UsageError, match=f"give server_name='{name}'"):
        lab.run(**study, seeds=1)
    assert lab.run(**study, seeds="0,1", server_name=name)["server"].tolist() == [name, name]
    assert len(second.log) == 2


def test_an_address_that_never_answered_can_be_corrected(lab):
    lab.serve(api_key="another-key")
    with pytest.raises(lib.RunError, match="401"):
        lab.run()
    server = lab.serve()
    row = lab.row()
    assert row.success
    assert row.server.rpartition(":")[2] in server.base_url


def test_a_rehearsal_does_not_relabel_a_real_servers_episodes(lab):
    lab.serve()
    lab.run()
    (path,) = (lab.out / "episodes").iterdir()  # make it a real server's
    path.write_text(
        path.read_text().replace('"test_server":true', '"test_server":false').replace("test-server", "real")
    )
    assert lab.run(seeds="0,1")["model"].tolist() == ["real", "test-server"]


class LooksLater:
    def answer(self, packet):
        if packet.decision == 1:
            next(iter(packet.images.values()))
        return lib.Call("act", {"reason": "stay", "position": packet.observation["position"], "steps": 1})


def test_pictures_are_recorded_once_your_operator_reads_one(study):
    def thumbnails(out):
        return list(json.loads(Path(out, "run.json").read_text())["rendering"]["start_frames"])

    lib.run(**study, operator=LooksLater(), max_decisions=1, out="blind")
    lib.run(**study, operator=LooksLater(), max_decisions=2, out="looked")
    assert (thumbnails("blind"), thumbnails("looked")) == ([], ["near"])


@pytest.mark.parametrize(("brightness", "is_same"), [(0.995, True), (0.6, False)])
def test_a_run_continues_only_with_the_same_pictures(study, monkeypatch, brightness, is_same):
    study |= {"operator": LooksLater(), "max_decisions": 2, "out": "run"}
    lib.run(**study)
    assert json.loads(Path("run/run.json").read_text())["rendering"]["renderers"] == ["a driver"]
    thumbnail = lib.study.renderer.Image.fromarray
    monkeypatch.setattr(
        "lib.study.renderer.Image.fromarray", lambda a: thumbnail((a * brightness).astype(np.uint8))
    )
    if is_same:
        assert len(lib.run(**study, seeds=1)) == 2
    else:
        with pytest.raises(lib.UsageError, match="no longer looks as it did"):
            lib.run(**study, seeds=1)


@pytest.mark.parametrize("line", [0, 2, -1])
def test_one_damaged_line_fails_only_its_own_episode(study, line):
    lib.run(**study, seeds="0,1", out="run")
    lines = (path := Path("run/episodes/near-0-direct.jsonl")).read_bytes().splitlines(keepends=True)
    lines[line] = lines[line][:30] + b"\n"
    path.write_bytes(b"".join(lines))
    checked = lib.verify("run")
    assert checked["verified"].tolist() == [False, True]
    assert "is damaged" in checked["mismatch"][0]
    assert lib.load("run")["success"].iloc[1]


def test_an_operator_may_keep_a_packet_whose_images_it_never_read(tmp_path):
    class Keeper:
        def __call__(self, truth, packet):
            self.last = packet
            return lib.Call("act", {"reason": "wait", "steps": 1})

    suite = replace(SUITE, name="keeping_arm", scripts={"keeper": Keeper()})
    lib.add_suite(suite)
    study = {"tasks": "yogurt_into_bowl", "seeds": 0, "conditions": "direct", "max_decisions": 2}
    table = lib.run(**study, suite=suite.name, operator="keeper", out=tmp_path)
    assert table.end.tolist() == ["out_of_decisions"]
