import io
import json
from itertools import count

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lib
from lib.bridges.lerobot import statistics
from lib.core.world import Sample
from lib.episode.machine import Episode
from lib.sim.world import SimWorld
from lib.study.validation import read_design
from tests.slider import Slider

# For each key of a request, the feature from which openpi's data configuration takes it.
DROID_FEATURES = {
    f"observation/{name}": name
    for name in ("exterior_image_1_left", "wrist_image_left", "joint_position", "gripper_position")
} | {"actions": "actions"}
ALOHA_FEATURES = {
    name: f"observation.images.{name}" for name in ("cam_high", "cam_left_wrist", "cam_right_wrist")
} | {"state": "observation.state", "actions": "action"}
LIBERO_FEATURES = {f"observation/{name}": name for name in ("image", "wrist_image", "state")}
LIBERO_FEATURES["actions"] = "actions"
# How many of a chunk's rows pass before the next request. On single_arm, 8 rows take 13 control steps.
ROWS_RUN = {"single_arm": 13 * 15 / 25, "bimanual": 25, "libero": 5}


@pytest.fixture
def run(slider, tmp_path, monkeypatch):
    monkeypatch.setattr(Slider, "sample", lambda world: Sample({"x": world.x}, {"x": world.target}))

    def run(**keywords):
        lib.run(**{"suite": "slider", "tasks": "near,behind", "out": tmp_path, "progress": False} | keywords)
        return tmp_path

    return run


def read(dataset):
    """As a loader does: through info.json and meta/episodes."""
    info = json.loads((dataset / "meta/info.json").read_text())
    episodes = pd.read_parquet(dataset / "meta/episodes")
    places = zip(episodes["data/chunk_index"], episodes["data/file_index"], strict=True)
    paths = [info["data_path"].format(chunk_index=chunk, file_index=file) for chunk, file in places]
    return info, episodes, pd.concat(pd.read_parquet(dataset / path) for path in paths)


def test_every_step_has_its_source_and_only_successes_are_taken_unless_asked(run, monkeypatch):
    monkeypatch.setattr("lib.bridges.lerobot.writer.FILES_PER_CHUNK", 2)
    out = run(latency=0.08)
    info, episodes, frames = read(lib.export_lerobot(out, cameras=[], progress=False))
    table = lib.load(out).query("success").reset_index()
    assert episodes["astra/condition"].tolist() == table.condition.tolist()
    for source in ("operator", "policy", "waiting"):
        counted = (frames.source == source).groupby(frames.episode_index).sum()
        assert counted.tolist() == table[f"{source}_steps"].tolist()
    assert frames["index"].tolist() == list(range(info["total_frames"]))
    assert episodes.dataset_from_index.tolist() == frames.query("frame_index == 0")["index"].tolist()
    assert set(frames) == set(info["features"])
    everything = lib.export_lerobot(out, out / "all", failures=True, conditions="policy", cameras="[]")
    assert read(everything)[1]["astra/success"].tolist() == [False, True]


def test_a_frame_shows_the_scene_before_its_action(run):
    dataset = lib.export_lerobot(run(tasks="near", conditions="direct"), cameras="top")
    info, _, frames = read(dataset)
    np.testing.assert_allclose(frames["observation.state"], 0.01 * np.arange(15), atol=1e-6)
    np.testing.assert_allclose(frames.action, 0.01 * np.arange(1, 16), atol=1e-6)
    path = info["video_path"].format(video_key="observation.images.top", chunk_index=0, file_index=0)
    with av.open(str(dataset / path)) as video:
        shown = [(each.time, each.to_ndarray(format="rgb24")[100, :, 0]) for each in video.decode(video=0)]
    np.testing.assert_allclose([time_s for time_s, _ in shown], frames.timestamp, atol=1e-4)
    marker_px = [np.flatnonzero(reds > 170).mean() for _, reds in shown]
    np.testing.assert_allclose(marker_px, 241.5 + 300 * frames["observation.state"], atol=1.5)
    stats = json.loads((dataset / "meta/stats.json").read_text())
    assert stats["action"]["mean"] == pytest.approx([0.08])
    assert pd.read_parquet(dataset / "meta/tasks.parquet").index.tolist() == [Slider.instruction]


def test_an_arms_exported_actions_solve_its_task_again(tmp_path):
    study = {"tasks": "yogurt_into_bowl", "conditions": "direct", "out": tmp_path, "progress": False}
    lib.run(**study)
    info, _, frames = read(lib.export_lerobot(tmp_path, cameras=[]))
    design = read_design(study)
    world = Episode(design.template).world
    np.testing.assert_allclose(frames["observation.state"].iloc[0][:7], world.observe()["joints"], atol=1e-3)
    actions = world.adapt(
        np.stack(frames.action), lib.PolicySpec("", "", (), "joint_position", info["fps"], 1)
    )
    for motion in (world.follow(actions), world.hold(5)):
        list(motion)
    assert world.outcome().success


def test_image_statistics_agree_with_those_of_the_pixels():
    images = (
        np.random.default_rng(0).integers((0, 50, 200), (40, 250, 256), (3, 200, 200, 3)).astype(np.uint8)
    )
    found = statistics.image_statistics(sum(map(statistics.histogram, images)), 3)
    for name, value in statistics.row_statistics(images.reshape(-1, 3) / 255).items():
        if name != "count":
            np.testing.assert_allclose(np.ravel(found[name]), value, atol=0.012)


def test_a_refusal_leaves_nothing_behind_and_overwrites_nothing(run, monkeypatch):
    out = run(tasks="behind", conditions="policy,direct")
    before = set(out.iterdir())
    for keywords, message in (
        ({"conditions": "policy"}, "failures=True"),
        ({"path": out}, "exists already"),
        ({"cameras": "wrist"}, "Unknown camera"),
    ):
        with pytest.raises(lib.UsageError, match=message):
            lib.export_lerobot(out, **keywords)
    monkeypatch.delattr(Slider, "sample")
    with pytest.raises(lib.UsageError, match="no sample"):
        lib.export_lerobot(out)
    assert set(out.iterdir()) == before


@pytest.mark.parametrize(
    ("suite", "task", "action_space", "rate_hz", "features"),
    [
        ("single_arm", "yogurt_into_bowl", None, 15, DROID_FEATURES),
        ("single_arm", "yogurt_into_bowl", "Joint Position", 15, DROID_FEATURES),
        ("bimanual", "make_kong", None, 25, ALOHA_FEATURES),
        ("libero", "spatial_0", None, 20, LIBERO_FEATURES),  # its grasp needs the fingers held half open
    ],
)
def test_openpis_frames_are_what_its_server_is_sent_and_their_actions_solve_the_task(
    suite, task, action_space, rate_hz, features, host, tmp_path, monkeypatch
):
    def render(world, camera, scale=1):  # far quicker than drawing, and different for each camera
        return np.full((9, 16, 3), 60 * (1 + world.cameras.index(camera)), np.uint8)

    monkeypatch.setattr(SimWorld, "render", render)
    case = {"tasks": task, "seeds": [1], "progress": False}
    lib.run(suite=suite, **case, conditions="direct", out=tmp_path)
    dataset = lib.export_lerobot(tmp_path, format="openpi", action_space=action_space, progress=False)
    info = json.loads((dataset / "meta/info.json").read_text())
    frames = pd.read_parquet(dataset / info["data_path"].format(episode_chunk=0, episode_index=0))
    assert (info["codebase_version"], info["fps"], set(frames)) == ("v2.1", rate_hz, set(info["features"]))
    assert len(frames) == pytest.approx(lib.load(tmp_path).simulated_s[0] * rate_hz, abs=1)
    (episode,) = map(json.loads, (dataset / "meta/episodes.jsonl").read_text().splitlines())
    assert (episode["length"], episode["astra/seed"]) == (len(frames), 1)

    actions = np.stack(frames[features["actions"]])
    starts = (min(round(row), len(actions) - 1) for row in count(0, ROWS_RUN[suite]))
    server = host(lambda request: {"actions": actions[next(starts) :][:25]})
    keywords = json.loads((dataset / "meta/run_keywords.json").read_text())
    keywords |= {"policy": server.url, "policy_checkpoint": "replay", "out": tmp_path / "again"}
    assert lib.run(**keywords, **case, conditions="policy").success.all()
    sent = server.requests[0] | server.requests[0].get("images", {})
    assert [sent["prompt"]] == episode["tasks"]
    for key in features.keys() - {"actions"}:
        stored = frames[features[key]][0]
        if isinstance(stored, dict):
            stored = np.array(Image.open(io.BytesIO(stored["bytes"])))
            stored = stored.transpose(2, 0, 1) if sent[key].shape[0] == 3 else stored
        np.testing.assert_allclose(stored, sent[key], atol=8 if sent[key].ndim == 3 else 1e-6)


def test_a_suite_without_a_convention_keeps_its_own_features_in_version_2(run):
    out = run(tasks="near", conditions="direct")
    dataset = lib.export_lerobot(out, format="OpenPI", cameras="top")
    frames = pd.read_parquet(dataset / "data/chunk-000/episode_000000.parquet")
    np.testing.assert_allclose(frames.action, 0.01 * np.arange(1, 16), atol=1e-6)
    assert Image.open(io.BytesIO(frames["observation.images.top"][0]["bytes"])).size == (480, 270)
    with pytest.raises(lib.UsageError, match="action_space applies only"):
        lib.export_lerobot(out, action_space="joint_position")
