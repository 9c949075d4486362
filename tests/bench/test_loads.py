"""The loads are what docs/measurements.md says they are. Nothing here installs a peer."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lib
from bench import faults, meter, playback, simulation
from bench.child import Child
from bench.patrol import Patrol
from bench.peers import Peer
from lib.record.folder import RunFolder

TASK = "yogurt_into_bowl"


def test_the_meter_agrees_with_the_record_and_the_peer_is_shown_the_same_episode(tmp_path):
    requests = meter.patrol_episode(tmp_path, TASK, "direct", 3)
    row = lib.load(tmp_path).iloc[0]
    assert row["model"] == "test-server"
    assert requests["usd"].sum() == pytest.approx(row["usd"])
    assert list(requests["output_tokens"]) == [270] * 3
    assert (requests["cpu_s"].diff().dropna() > 0).all()

    job, calls = playback.translate(*RunFolder(tmp_path).journals())
    files = [path for decision in job["decisions"] for path in decision["images"].values()]
    assert len(set(files)) == 9
    with Image.open(files[0]) as image:
        assert image.width == 480
    positions = np.array([decision["state"]["eef_pose"][:3] for decision in job["decisions"]])
    assert (np.linalg.norm(np.diff(positions, axis=0), axis=1) > 0.02).all()
    targets = calls[0].arguments["targets"]
    assert [targets[axis] for axis in "xyz"] == pytest.approx(positions[1], abs=0.015)


def test_the_peer_gets_a_sequence_in_the_fewest_calls_that_keep_its_grasp():
    there, back = ({"do": "move", "position": [x, 0, 0.1]} for x in (0.5, 0.3))
    close, release = ({"do": "grip", "gripper": opening} for opening in (0, 1))
    moves = playback.long_moves([release, there, close, {"do": "wait"}, back, release])
    assert [(move.get("position"), move.get("gripper")) for move in moves] == [
        ([0.5, 0, 0.1], 1),
        (None, 0),
        ([0.3, 0, 0.1], None),
        (None, 1),
    ]


def test_a_hybrid_patrol_shares_the_steps_and_never_ends_the_task(tmp_path):
    row = lib.run(tasks=TASK, conditions="hybrid", operator=Patrol(), max_decisions=60, out=tmp_path).iloc[0]
    assert (row["end"], row["refusals"]) == ("out_of_decisions", 0)
    assert 0 < row["operator_steps"] < row["steps"]


def test_the_timed_scene_draws_a_frame_a_decision(tmp_path, monkeypatch):
    monkeypatch.setitem(simulation.SUITE.tasks, "one_block", simulation.one_block)
    timing = simulation.time_ours(tmp_path, ("left",), range(1), 1)
    assert (timing["simulated_s"], timing["frames"]) == (1, 5)


def test_outcomes_tell_runs_apart_by_their_last_state(tmp_path):
    for name, operator in (("first", Patrol()), ("again", Patrol()), ("still", "idle")):
        lib.run(tasks=TASK, conditions="direct", operator=operator, max_decisions=2, out=tmp_path / name)
    first, again, still = (faults.outcomes(tmp_path / name) for name in ("first", "again", "still"))
    assert first == again != still


def test_a_study_that_fails_in_its_process_fails_the_benchmark(tmp_path):
    with pytest.raises(lib.RunError, match="status 1"):
        Child().run(tasks="no_such_task", out=tmp_path)


def test_a_peer_gets_its_job_but_no_key_or_proxy(tmp_path, monkeypatch):
    script = tmp_path / "echo.py"
    script.write_text("import json, os; print('noise'); print(json.dumps([input(), *os.environ]))")
    monkeypatch.setattr(Peer, "install", lambda _: Path(sys.executable))
    for name in ("OPENROUTER_API_KEY", "http_proxy"):
        monkeypatch.setenv(name, "secret")
    job, *names = Peer(str(script), ()).run({"a": 1}, tmp_path)
    assert job == '{"a": 1}'
    assert not {"OPENROUTER_API_KEY", "http_proxy"} & set(names)
