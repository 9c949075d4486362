import json
import subprocess
import sys

import metaworld
import numpy as np
import pytest

import lib
from lib.core.packet import scene_text
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.experts.metaworld import expert_action
from lib.record.storage import fingerprint
from lib.suites.metaworld import SUITE, install
from lib.suites.metaworld.world import seeded_env, stop_thermos

pytestmark = pytest.mark.filterwarnings("ignore:Constant.s. may be too high")

# A free object, a goal that is a view of the simulation, a fixture placed in the model, and two objects.
FEW = ["pick_place", "basketball", "door_open", "stick_pull"]


def start(task, seed=41, **options):
    return Episode(Setup(suite=SUITE, task=SUITE.tasks[task], seed=seed, condition="direct", **options))


def follow_reference(episode):
    return episode.give_call(reference_for(SUITE)(episode.world.truth(), episode.packet()))


def marker_px(image):
    red, green, blue = image.astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero((blue > green + 90) & (red > green + 50))
    return np.array([columns.mean(), rows.mean()]) + 0.5 if len(rows) else None


def test_every_task_of_the_benchmark_is_there_with_its_own_instruction():
    assert {task.env_id for task in SUITE.tasks.values()} == set(metaworld.ALL_V3_ENVIRONMENTS)
    assert len({task.instruction for task in SUITE.tasks.values()}) == 50
    assert all(task.marked for task in SUITE.tasks.values() if "marker" in task.instruction)


def test_the_seed_alone_fixes_the_start():
    script = f"""
import json
from lib.record.storage import fingerprint
from lib.suites.metaworld import SUITE
print(json.dumps({{n: fingerprint(SUITE.make_world(SUITE.tasks[n], 41).save()) for n in {FEW[::-1]}}}))"""
    elsewhere = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    for task in FEW:
        assert start(task, 42).start().fingerprint != start(task).start().fingerprint == elsewhere[task]


@pytest.mark.parametrize("task", FEW)
def test_a_native_action_does_what_it_does_in_a_bare_environment(task):
    world, env = start(task).world, seeded_env(SUITE.tasks[task].env_id, 41)
    observation, _ = env.reset()
    stop_thermos(env)
    spec = lib.PolicySpec("native", "1", ("state",), "metaworld", 80, 1)
    while not world.outcome().end:
        action = expert_action(world, observation).astype(float)
        observation, _, _, truncated, info = env.step(action)
        list(world.follow(world.adapt(action[None], spec)))
        np.testing.assert_allclose(world.sense(("state",), None)["state"], observation, atol=1e-5)
        assert world.outcome().success == bool(info["success"])
        assert not truncated


@pytest.mark.parametrize("task", ["pick_place", "stick_push", "coffee_pull"])
def test_the_pads_press_on_a_geom_when_meta_world_says_that_they_touch_it(task):
    episode, pressed = start(task), []
    env = episode.world.env
    assert "touching_object" in vars(env)

    def compare(_):
        for geom_id in {0, *env.data.contact.geom.ravel().tolist()}:
            pressed.append(env.touching_object(geom_id))
            assert pressed[-1] == type(env).touching_object(env, geom_id)

    episode.on_step = compare
    while not episode.progress.end:
        follow_reference(episode)
    assert set(pressed) == {False, True}


@pytest.mark.parametrize("task", FEW)
def test_a_restored_state_continues_identically(task):
    episode, events = start(task), []
    while not episode.progress.end:
        events.append(follow_reference(episode))
    fresh = start(task)
    fresh.restore(events[-6])
    assert [follow_reference(fresh) for _ in range(5)] == events[-5:]
    episode.restore(events[0])
    assert not episode.world.outcome().success
    assert follow_reference(episode) == events[1]


@pytest.mark.parametrize("task", FEW)
def test_no_object_or_goal_state_is_in_a_packet(task):
    def text(seed):
        packet = start(task, seed).packet()
        assert packet.observation.keys() == SUITE.fields.keys()
        return packet.briefing.rules + packet.briefing.task + scene_text(packet)

    assert text(41) == text(42)


def test_each_camera_shows_the_marker_where_its_calibration_says_and_changes_nothing():
    world = start("reach", 7).world
    before, goal_m = fingerprint(world.save()), world.observation[36:]
    for name in SUITE.cameras:
        np.testing.assert_allclose(
            marker_px(world.render(name)), world.camera(name).project(goal_m), atol=1.5
        )
    np.testing.assert_allclose(
        marker_px(world.render("left", 3)) / 3, world.camera("left").project(goal_m), atol=1
    )
    assert fingerprint(world.save()) == before


@pytest.mark.parametrize(("camera", "side"), [("left", 0), ("right", 1)])
def test_a_high_and_far_marker_is_in_the_upper_corner_away_from_the_robot(camera, side):
    world = start("reach").world
    world.env._target_pos = np.array([0.05, 0.95, 0.35])
    assert (marker_px(world.render(camera)) // (240, 180)).tolist() == [side, 0]


def test_a_marker_inside_the_shelf_can_still_be_found():
    world = start("shelf_place", 3).world
    for name in ("left", "right"):
        expected_px = world.camera(name).project(world.observation[36:])
        np.testing.assert_allclose(marker_px(world.render(name)), expected_px, atol=1.5)


def test_a_task_without_a_marker_shows_none():
    assert marker_px(start("window_open").world.render("left")) is None


@pytest.mark.parametrize("task", ["stick_push", "stick_pull"])
def test_the_thermos_stays_until_it_is_touched(task):
    world = start(task).world
    before_m = world.physics.data.body("object").xpos.copy()
    list(world.hold(50))
    np.testing.assert_allclose(world.physics.data.body("object").xpos, before_m, atol=1e-3)


def test_waiting_for_an_answer_uses_none_of_the_horizon():
    episode = start("reach", latency=7.0)
    event = follow_reference(episode)
    assert event.moved["waiting"] > 500
    assert episode.progress.end is None


def test_the_experts_solve_and_idle_does_not(tmp_path):
    study = {"suite": "metaworld", "tasks": FEW, "conditions": "direct", "seeds": [41]}
    table = lib.run(**study, out=tmp_path / "reference")
    assert table.success.tolist() == [True] * len(FEW)
    assert not table.refusals.any()
    assert lib.verify(tmp_path / "reference").verified.all()
    idle = lib.run(**study, operator="idle", out=tmp_path / "idle")
    assert (idle.end.tolist(), set(idle.steps)) == (["out_of_steps"] * len(FEW), {500})


def test_without_the_install_the_suites_name_gives_the_command(monkeypatch):
    script = """
import importlib.metadata as metadata, sys
import lib
def absent(name): raise metadata.PackageNotFoundError(name)
metadata.version, sys.modules["metaworld"], sys.modules["gymnasium"] = absent, None, None
lib.tasks("metaworld")"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "UsageError: The metaworld suite needs metaworld" in error
    assert "make metaworld" in error
    monkeypatch.setattr(install, "version", lambda name: "2.0.0")
    with pytest.raises(lib.UsageError, match=r"not 2\.0\.0"):
        install.require()
