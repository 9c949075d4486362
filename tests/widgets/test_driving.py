"""Pointing, keys and forms on the real robots. Nothing is rendered, since no test looks at a picture."""

import gc
import weakref

import numpy as np
import pytest
from PIL import Image

import lib
from lib.episode.senses import Senses
from lib.widgets.limbs import hand_position_m
from tests.optional_hands import NEEDS_ALLEGRO, NEEDS_SHARPA
from tests.widgets.hands import calls, click, enter, fill, hit, point, send, words

CUBE = {"suite": "single_arm", "tasks": "rubiks_cube_into_bowl", "conditions": "direct"}


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.setattr(Senses, "picture", lambda *_, **__: Image.new("RGB", (8, 8)))

    def drive(suite, **keywords):
        first = next(iter(lib.get_suite(suite).tasks))
        widget = lib.review(**{"suite": suite, "tasks": first, "seeds": 0, "out": tmp_path} | keywords)
        assert not widget.problem.value
        return widget

    return drive


def seen(widget):
    return widget.console.session.packet.observation


def aim(widget, point_m, *cameras):
    calibrations = widget.console.session.episode.senses.calibrations()
    for name in cameras:
        point(widget.console.cameras, name, *calibrations[name].project(point_m).round().tolist())


def true_position_m(widget, label):
    states = widget.console.session.episode.world.object_state()
    return np.array(next(state["position"] for name, state in states.items() if label in name))


@pytest.mark.parametrize(("moves", "decisions"), [("single", range(10, 60)), ("sequence", [2])])
def test_eight_clicks_put_the_cube_into_the_bowl(drive, moves, decisions):
    widget = drive(**CUBE, moves=moves)
    for label, above_m, then in (("cube", 0, "close"), ("bowl", 0.04, "open")):
        aim(widget, true_position_m(widget, label) + np.array([0, 0, above_m]), "left", "right")
        click(widget, then)
        click(widget, "Go there")
    row = lib.verify(widget.out).iloc[0]
    assert (row.success, row.refusals, row.malformed_calls, row.verified) == (True, 0, 0, True)
    assert row.decisions in decisions


def test_a_click_takes_its_depth_from_a_height_or_from_a_second_click_on_the_same_point(drive):
    widget = drive(**CUBE)
    form, point_m = widget.console.go.form, [0.55, 0.1, 0.15]
    aim(widget, point_m, "left")
    assert form.values["target"][2] == 0.02
    assert "dasharray" in widget.console.cameras.drawings["right"]
    enter(form, height=0.15)
    assert form.values["target"] == pytest.approx(point_m, abs=0.004)
    enter(form, height=0)
    aim(widget, point_m, "right")
    assert form.values["target"] == pytest.approx(point_m, abs=0.004)
    aim(widget, [0.3, -0.3, 0], "left")  # not on the last click's ray, so it starts afresh
    assert form.values["target"] == pytest.approx([0.3, -0.3, 0], abs=0.006)


def test_with_depth_revealed_one_click_finds_the_surface(drive):
    widget = drive(**CUBE, reveal="depth")
    aim(widget, cube_m := true_position_m(widget, "cube"), "left")
    assert 0.02 < np.linalg.norm(widget.console.go.form.values["target"] - cube_m) < 0.05


@pytest.mark.parametrize("withheld", ["calibration", "proprioception"])
def test_pointing_knows_nothing_that_is_withheld(drive, withheld):
    widget = drive(**CUBE, withhold=withheld)
    assert "Go" not in dict(widget.console.tabs.options)
    assert not any(widget.console.cameras.drawings.values())
    send(widget.console, "act", gripper=0)
    assert len(calls(widget.console)) == 1


def test_a_trip_that_meets_a_limit_stops_before_any_refusal(drive):
    widget = drive(**CUBE)
    enter(widget.console.go.form, target=[0.45, 0, 2])
    click(widget, "Go there")
    assert "Stopped on the way" in words(widget)
    assert seen(widget)["position"][2] > 0.4
    assert not any(call.refusal for call in calls(widget.console))


def test_arrows_follow_the_large_picture_and_repeat_goes_as_far_again(drive):
    widget = drive("bimanual", conditions="direct")
    console = widget.console
    camera = console.session.episode.senses.calibrations()["head"]
    start_m = np.array(seen(widget)["left_position"])
    hit(console, "ArrowRight", "ArrowRight", "ArrowRight", "Enter", "r")
    assert np.linalg.norm(seen(widget)["left_position"] - start_m) == pytest.approx(0.06, abs=0.008)
    right_px, down_px = camera.project(seen(widget)["left_position"]) - camera.project(start_m)
    assert right_px > 5 * abs(down_px)


@pytest.mark.parametrize(
    ("suite", "keywords", "name", "within_m"),
    [
        ("kitchen", {"conditions": "direct"}, "position", 0.01),
        ("challenge", {"conditions": "direct", "perturbation": "camera:2"}, "position", 0.01),
        ("dexterous", {"conditions": "direct", "moves": "sequence"}, "left_position", 0.01),
        pytest.param("dexterous", {"robot": "allegro"}, "left_position", 0.01, marks=NEEDS_ALLEGRO),
        pytest.param("hanoi", {"robot": "sharpa"}, "left_position", 0.01, marks=NEEDS_SHARPA),
        ("household", {"tasks": "xmove_pick"}, "left_hand", 0.02),
        ("humanoid", {"tasks": "stand"}, "left_hand", 0.02),
        ("humanoid", {"tasks": "stand", "moves": "sequence"}, "left_hand", 0.02),
    ],
)
def test_a_hand_goes_where_it_is_sent(drive, suite, keywords, name, within_m):
    widget = drive(suite, **keywords)
    click(widget, "Go")
    target_m = hand_position_m(name, seen(widget)) + np.array([0.06, -0.03, 0.07])
    enter(widget.console.go.form, target=target_m.round(3).tolist())
    click(widget, "Go there")
    assert np.linalg.norm(hand_position_m(name, seen(widget)) - target_m) < within_m
    assert lib.verify(widget.out).verified.all()


@pytest.mark.parametrize("keywords", [{}, {"moves": "sequence"}, {"interface": "waypoint"}])
def test_a_click_on_the_floor_drives_there(drive, keywords):
    widget = drive("routes", conditions="direct", seeds=1, **keywords)  # the way ahead is clear
    world = widget.console.session.episode.world
    start = world.truth().pose
    click(widget, "Go")
    point(widget.console.cameras, "front", 256, 20)
    assert "not on the floor" in words(widget)
    assert widget.console.send.disabled
    aim(widget, [1.5, 0, 0], "front")
    click(widget, "Go there")
    assert start.local_m(world.truth().pose.position_m) == pytest.approx([1.5, 0], abs=0.13)
    assert lib.verify(widget.out).verified.all()


def test_a_search_opens_without_a_warning_and_its_button_says_stop(drive):
    widget = drive("object_search", conditions="direct")
    assert "refused" not in widget.console.verdict.value
    hit(widget.console, "ArrowLeft", "ArrowUp", "ArrowDown", "ArrowRight", "Enter")
    assert '"moves":["left","right"]' in calls(widget.console)[0].arguments
    click(widget, "Stop")
    click(widget, "STOP here")
    assert "ended: bad stop" in words(widget)


def test_the_humanoids_controls_show_what_is_in_force(drive):
    widget = drive("household", tasks="xmove_pick")
    console = widget.console
    controls = fill(console, "act", steps=10)
    assert [controls[name].editor.value for name in ("left_grip", "pelvis_height")] == ["1", "0.76"]
    fill(console, "act", turn=0.5)
    controls["turn"].keep.value = True  # a value that was only previewed is not commanded
    send(console, "act", forward=-0.3)
    assert seen(widget)["commanded"]["turn"] == 0
    assert (controls["forward"].editor.value, controls["forward"].slider.value) == ("-0.3", -0.3)
    send(console, "act", forward=0)
    hit(console, "s", "Enter")
    assert [seen(widget)["commanded"][name] for name in ("forward", "pelvis_height")] == [0, 0.75]
    seen_now = seen(widget)
    assert controls["left_fingers"].numbers[1].value == "0.7"
    assert float(controls["left_ankle"].numbers[1].value) == seen_now["left_ankle"][1]
    controls["left_fingers"].nudge(3, 5)
    hit(console, "Enter")
    assert seen(widget)["left_fingers"][3:] == pytest.approx([0.5, 0, 0, 0], abs=0.15)


@pytest.mark.parametrize("keywords", [{}, {"interface": "five_point", "moves": "sequence"}])
def test_the_arrow_keys_walk_the_course_and_turn(drive, keywords):
    widget = drive("course", conditions="hybrid", **keywords)
    hit(widget.console, "Enter", "Shift+ArrowUp", "Enter", "r", "r", "r")
    x_m, _, straight_rad = seen(widget)["odometry"]
    assert x_m > 0.3
    hit(widget.console, "Shift+ArrowLeft", "Enter", "Enter", "Enter")
    assert seen(widget)["odometry"][2] > straight_rad + 0.35
    assert seen(widget)["root"][0] > 0.7
    assert lib.verify(widget.out).verified.all()


def test_another_episode_frees_the_last_world_whatever_was_opened(drive):
    widget = drive(**CUBE, moves="sequence", seeds="0-1")
    for label in ("Act", "grip", "Go"):
        click(widget, label)
    world = weakref.ref(widget.console.session.episode.world)
    widget.pickers[1].value = 1
    gc.collect()
    assert world() is None
