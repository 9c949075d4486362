"""Free runs from keywords to table, and what their folders give back."""

import json
import os
from dataclasses import replace

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lib
from lib.record.storage import decode, encode
from lib.replay.video import _write_gif
from lib.suites.single_arm.world import SingleArmWorld


def run(out, **keywords):
    return lib.run(**{"suite": "slider", "tasks": "near,behind", "out": out, "progress": False} | keywords)


def rewrite(path, change):
    events = [json.loads(line) for line in path.read_text().splitlines()]
    change(events)
    path.write_text("".join(json.dumps(event) + "\n" for event in events))


def test_the_table_says_what_happened(slider, tmp_path):
    table = run(tmp_path).set_index(["task", "condition"])
    columns = ["operator", "end", "success", "steps", "operator_steps", "segments", "decisions", "takeovers"]
    assert table.loc[("near", "direct"), columns].tolist() == ["reference", "success", True, 15, 15, 3, 3, 0]
    assert table.loc[("behind", "hybrid"), columns].tolist() == [
        "reference",
        "success",
        True,
        15,
        15,
        3,
        3,
        1,
    ]
    assert table.loc[("behind", "policy"), columns].tolist() == [
        "none",
        "out_of_steps",
        False,
        200,
        0,
        20,
        0,
        0,
    ]
    assert table.loc[("behind", "policy"), "simulated_s"] == 8
    assert table.start.nunique() == 1
    assert (table.model == "").all()
    assert not (tmp_path / "images").exists()


def test_load_and_the_csv_agree_with_run(slider, tmp_path):
    table = run(tmp_path, label="=1+1")
    pd.testing.assert_frame_equal(lib.load(tmp_path), table)
    saved = pd.read_csv(tmp_path / "episodes.csv")
    assert saved.success.tolist() == table.success.tolist()
    assert set(saved.label) == {"'=1+1"}


def test_running_again_adds_episodes_and_leaves_the_old_ones(slider, tmp_path):
    run(tmp_path, conditions="direct")
    before = {path: path.read_bytes() for path in tmp_path.glob("episodes/*")}
    assert len(run(tmp_path, seeds="0,1")) == 12
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize(
    "change", [{"operator": "idle"}, {"label": "b"}, {"max_decisions": 9}, {"latency": 1}]
)
def test_a_changed_configuration_is_refused_by_name(slider, tmp_path, change):
    table = run(tmp_path)
    with pytest.raises(lib.UsageError, match=f"{next(iter(change))} was"):
        run(tmp_path, **change)
    pd.testing.assert_frame_equal(lib.load(tmp_path), table)


def test_a_changed_task_or_mujoco_is_refused_by_name(slider, tmp_path, monkeypatch):
    run(tmp_path)
    monkeypatch.setitem(slider.tasks, "near", replace(slider.tasks["near"], distance_m=0.01))
    monkeypatch.setattr("lib.study.design.mujoco_version", lambda: "9.9")
    with pytest.raises(lib.UsageError, match=r"mujoco was .* of task near have changed"):
        run(tmp_path)


def test_without_out_the_same_call_finds_its_folder_again(slider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(None, conditions="direct")
    assert len(run(None)) == 6
    assert len(run(None, operator="idle", conditions="direct")) == 2


def test_a_folder_that_is_no_run_is_left_alone(slider, tmp_path):
    (tmp_path / "episodes.csv").write_text("mine")
    for use in (run, lib.load, lib.verify):
        with pytest.raises(lib.UsageError, match=r"no run\.json"):
            use(tmp_path)
    assert (tmp_path / "episodes.csv").read_text() == "mine"


class Flaky:
    """It depends on a service, for which an environment variable stands."""

    def answer(self, packet):
        if os.environ.get("SERVICE_IS_DOWN") and packet.decision == 1:
            raise KeyError("oops")
        assert packet.images["top"]
        target = np.add(packet.observation["position"], 0.05)
        return lib.Call("act", {"reason": "on", "position": target, "steps": 5})


def test_an_operators_crash_is_an_error_that_can_be_continued(slider, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_IS_DOWN", "1")
    operator, keywords = Flaky(), {"tasks": "near", "conditions": "direct"}
    table = run(tmp_path, operator=operator, **keywords)
    assert table.loc[0, ["operator", "end", "cause", "steps"]].tolist() == [
        "Flaky",
        "error",
        "KeyError: 'oops'",
        5,
    ]
    assert table.success.isna().all()
    with pytest.raises(lib.RunError, match="0 of 1 episodes are scored"):
        lib.require_scored(table)
    monkeypatch.delenv("SERVICE_IS_DOWN")
    assert run(tmp_path, operator=operator, **keywords).loc[0, ["end", "steps"]].tolist() == ["success", 15]
    assert len(list(tmp_path.glob("images/*/*.jpg"))) == 3
    assert lib.verify(tmp_path).verified.all()


def shift_state(events):
    events[2]["state"]["marker"] = encode(decode(events[2]["state"]["marker"]) + 1e-6)


@pytest.mark.parametrize(
    ("tamper", "mismatch"),
    [
        (shift_state, "line 3: the state differs"),
        (
            lambda events: events[2].update(arguments=events[2]["arguments"].replace("0.05", "0.04")),
            "state differs",
        ),
        (lambda events: events[-1]["row"].update(score=50.0), "score differs"),
        (lambda events: events[-1]["row"].update(steps=3), "steps differs"),
        (lambda events: events.pop(-2), "end differs"),
    ],
)
def test_verify_finds_a_record_that_does_not_replay(slider, tmp_path, tamper, mismatch):
    run(tmp_path)
    rewrite(tmp_path / "episodes" / "near-0-direct.jsonl", tamper)
    table = lib.verify(tmp_path)
    assert table.verified.tolist() == [True, True, True, False, True, True]
    assert mismatch in table.mismatch[3]


@pytest.fixture(scope="module")
def arm_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("arm")
    return out, lib.run(suite="single_arm", tasks="rubiks_cube_into_bowl", seeds=100, out=out, progress=False)


def test_the_arm_runs_a_paired_case_that_replays(arm_run):
    out, table = arm_run
    assert table.success[:2].all()
    assert table.start.nunique() == 1
    assert table.policy_sees_state.tolist() == [False, True, True]
    assert lib.verify(out).verified.all()


def test_idle_solves_no_task(tmp_path):
    table = lib.run(suite="single_arm", operator="idle", conditions="direct", max_decisions=10, out=tmp_path)
    assert set(table.end) == {"out_of_decisions"}
    assert not table.success.any()


def test_unstable_physics_is_an_error_and_not_a_failure(tmp_path, monkeypatch):
    move = SingleArmWorld.move

    def explode(world, *command):
        world.physics.data.qvel[-6:] = 1e12
        return move(world, *command)

    monkeypatch.setattr(SingleArmWorld, "move", explode)
    row = lib.run(suite="single_arm", tasks="yogurt_into_bowl", conditions="direct", out=tmp_path).iloc[0]
    assert (row.end, row.success) == ("error", pd.NA)
    assert "unstable" in row.cause.lower()


def test_a_video_runs_in_simulated_time_and_shows_motion(arm_run, tmp_path):
    out, table = arm_run
    path = lib.video(out, "rubiks_cube_into_bowl", 100, "hybrid", cameras="left")
    with av.open(path) as container:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in container.decode(video=0)]
        assert container.duration / 1e6 == pytest.approx(table.simulated_s[1] + 1, abs=0.2)
    assert (np.abs(frames[0] - frames[-1])[30:] > 30).mean() > 0.01


def test_a_thinned_video_still_runs_in_simulated_time(slider, tmp_path):
    lib.run(suite="slider", tasks="far", conditions="direct", out=tmp_path)
    with av.open(lib.video(tmp_path, "far", 0, "direct", most_frames=24)) as container:
        assert len(list(container.decode(video=0))) <= 24 + 3
        assert container.duration / 1e6 == pytest.approx(12 + 1, abs=0.6)


def test_a_gif_has_the_frames_too(slider, tmp_path):
    run(tmp_path)
    with Image.open(lib.video(tmp_path, "near", 0, "direct", tmp_path / "a.gif")) as gif:
        assert (gif.n_frames, gif.width) == (9, 960)
    with pytest.raises(lib.UsageError, match="Did you mean 'near-0-direct'"):
        lib.video(tmp_path, "near", 1, "direct")


def test_a_gif_keeps_a_colour_that_its_first_frame_lacks(tmp_path):
    frames = [Image.new("RGB", (8, 8), colour) for colour in ("grey", "blue")]
    _write_gif(tmp_path / "a.gif", frames, 10)
    with Image.open(tmp_path / "a.gif") as gif:
        gif.seek(1)
        assert gif.convert("RGB").getpixel((0, 0)) == (0, 0, 255)


def test_a_cause_with_half_a_surrogate_pair_leaves_the_folder_readable(slider, tmp_path):
    class Garbled:
        def answer(self, packet):
            raise ValueError("cut \ud83d")

    run(tmp_path, conditions="direct", operator=Garbled())
    assert set(lib.load(tmp_path).cause) == {"ValueError: cut ?"}


def test_paths_that_lead_nowhere_are_named(slider, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(lib.UsageError, match="cannot be written"):
        run(tmp_path / "file" / "run")
    with pytest.raises(lib.UsageError, match="list of run folders is empty"):
        lib.load([])


def test_a_video_may_go_to_the_home_folder(slider, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    run("~/my run", tasks="near", seeds=0, conditions="direct")
    assert lib.video("~/my run", "near", 0, "direct", "~/near.gif") == tmp_path / "near.gif"
