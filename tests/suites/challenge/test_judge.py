"""Each task is judged as its packet says."""

import math
from pathlib import Path

import numpy as np
import pytest

import lib
from lib.suites.challenge import SUITE
from lib.suites.single_arm import PANDA
from tests.suites.challenge.staging import Bench


def into_basket(bench, *names):
    for name, x_m in zip(names, (-0.07, -0.025, 0.025, 0.07), strict=False):
        height_m = 0.006 + bench.items[name].prop.half_size_m[2]
        bench.stage(name, (*bench.items["basket"].to_world(np.array([x_m, 0, 0]))[:2], height_m))


def wanted(bench):
    return [goal.item for goal in bench.scene.goals if getattr(goal, "container", "") == "basket"]


def test_every_task_says_what_it_tests():
    groups = [task.group for task in SUITE.tasks.values()]
    assert len(groups) == 12
    assert set(groups) == {"hidden information", "precision", "contact and tools", "order", "change"}


@pytest.mark.parametrize("name", SUITE.tasks)
def test_a_scene_starts_at_rest_where_it_is_declared(name):
    for seed in range(3):
        bench = Bench(name, seed)
        assert bench.wait(5) is None
        for key, placed in bench.scene.objects.items():
            if not key.endswith("cup"):
                assert bench.items[key].position_m == pytest.approx(placed.centre_m, abs=0.001)


@pytest.mark.parametrize("name", ["search_under_covers", "find_the_heaviest", "infer_the_rule"])
def test_the_right_ones_win_and_a_guess_cannot_be_taken_back(name):
    bench = Bench(name)
    into_basket(bench, *wanted(bench))
    assert bench.wait() == "success"

    bench = Bench(name)
    into_basket(bench, next(each for each in bench.scene.secret.keys if each not in wanted(bench)))
    assert bench.wait() == "broke_rule"
    assert bench.world.snapshot().ended_by == "wrong_object"


def test_the_other_cubes_must_be_covered_but_any_cover_will_do():
    bench = Bench("search_under_covers")
    covering, spare = bench.scene.goals[-1], bench.scene.secret.covers[int(wanted(bench)[0][-1])]
    into_basket(bench, *wanted(bench))
    bench.stage(covering.item, (0.75, 0, 0.022))
    assert bench.wait() is None
    bench.stand(spare, covering.hidden, yaw_rad=bench.scene.objects[covering.hidden].yaw_rad, z_m=0)
    assert bench.wait() == "success"


@pytest.mark.parametrize(
    ("off_m", "off_deg", "end"),
    [(0, 0, "success"), (0, 180, "success"), (0.0008, 0, "success"), (0.002, 0, None), (0, 90, None)],
)
def test_the_peg_drops_in_only_within_its_play(off_m, off_deg, end):
    bench = Bench("insert_the_peg")
    socket = bench.items["socket"]
    yaw_rad = bench.scene.objects["socket"].yaw_rad + math.radians(off_deg)
    bench.stand("peg", "socket", off_m * socket.rotation[:2, 0], yaw_rad)
    assert bench.wait() == end


@pytest.mark.parametrize(
    ("off_m", "off_deg", "end"), [(0.004, 2, "success"), (0, 90, "success"), (0.006, 0, None), (0, 4, None)]
)
def test_the_slab_must_be_within_the_stated_limits(off_m, off_deg, end):
    bench = Bench("push_onto_outline")
    assert "0.005 m and 3 degrees" in bench.episode.briefing.task
    yaw_rad = bench.scene.objects["outline"].yaw_rad + math.radians(off_deg)
    bench.stand("slab", "outline", (off_m, 0), yaw_rad, z_m=0)
    assert bench.wait() == end


@pytest.mark.parametrize(("off_m", "off_deg", "end"), [(0.004, 3, "success"), (0.006, 0, None), (0, 5, None)])
def test_the_bars_must_be_back_within_the_stated_limits(off_m, off_deg, end):
    bench = Bench("clear_and_put_back")
    assert "0.005 m and 4 degrees" in bench.episode.briefing.task
    into_basket(bench, "cube")
    yaw_rad = bench.scene.objects["upper bar"].yaw_rad + math.radians(off_deg)
    bench.stand("upper bar", "lower bar", (0, off_m), yaw_rad)
    assert bench.wait() == end


def test_the_far_cube_is_beyond_the_open_fingers_at_the_edge_of_the_workspace():
    for seed in range(20):
        cube = SUITE.tasks["hook_out_of_reach"].declaration(seed).objects["cube"]
        assert cube.x_m - math.hypot(*cube.prop.half_size_m[:2]) > 0.8 + PANDA.gripper.tip_span_m / 2


@pytest.mark.parametrize(
    ("name", "thing", "position_m", "turn_rad"),
    [
        ("hook_out_of_reach", "pin 0", (0.7, 0, 0.035), (0.3, 0, 0)),
        ("restack_on_three_pads", "red", (0.7, 0, 0.03), (0, 0, 0)),
        ("drop_into_moving_cups", None, (0.75, 0, 0.02), (0, 0, 0)),
    ],
)
def test_breaking_a_stated_rule_ends_the_episode(name, thing, position_m, turn_rad):
    bench = Bench(name)
    assert bench.scene.forbidden.rule in bench.episode.briefing.task
    bench.stage(thing or bench.scene.goals[0].container, position_m, turn_rad)
    assert bench.wait() == "broke_rule"
    assert bench.world.snapshot().ended_by == ("misplaced" if thing == "red" else "knocked_over")


def test_the_cups_go_round_at_a_steady_speed_and_ride_on_friction_alone():
    bench = Bench("drop_into_moving_cups")
    cup, axis_m = bench.items[bench.scene.goals[0].container], bench.items["turntable"].position_m
    offsets_m = []
    for _ in range(4):
        bench.wait(25)
        offsets_m.append(complex(*(cup.position_m - axis_m)[:2]))
    turns_rad = np.angle(np.divide(offsets_m[1:], offsets_m[:-1]))
    assert turns_rad == pytest.approx(bench.scene.turntable.speed_rad_s, rel=0.02)
    assert np.abs(offsets_m) == pytest.approx(0.075, abs=0.002)


def test_an_amendment_stops_the_sequence_replaces_the_goals_and_is_undone_by_a_rewind():
    bench = Bench("amended_tower")
    before, words = bench.world.save(), bench.scene.amendment.words
    assert "amendment" not in bench.episode.packet().observation
    for goal in bench.scene.goals:
        bench.stand(goal.item, goal.support)
    event = bench.act({"do": "wait", "seconds": 1}, {"do": "wait", "seconds": 1})
    assert "amended" in event.result
    assert (bench.episode.progress.step, bench.episode.progress.end) == (25, None)
    assert bench.episode.packet().observation["amendment"] == words

    # Follow the words, and not the goals that came with them.
    order = [goal.item for goal in bench.scene.goals]
    first, second, unwanted = (word for word in words.replace(".", "").split() if word in order)
    (spare,) = {"red", "green", "blue", "yellow", "purple"} - set(order)
    order = [{first: second, second: first, unwanted: spare}.get(name, name) for name in order]
    bench.stage(unwanted, (0.75, 0, 0.02))
    for below, name in zip(["pad", *order], order, strict=False):
        bench.stand(name, below)
    assert bench.wait() == "success"

    bench.world.restore(before)
    assert "amendment" not in bench.world.observe()
    assert tuple(bench.world.judge.goals) == bench.scene.goals


@pytest.mark.parametrize("speed", [0.35, 0.1])
def test_a_held_object_slips_as_the_prompt_says(speed):
    bench = Bench("amended_tower")
    assert "up to 1% of the distance at 0.35 m/s" in bench.episode.briefing.rules
    bench.solve(until=lambda: bench.world.truth().hand.held)
    cube, arm = bench.world.truth().hand.held, bench.world.arm

    def offset_at(position_m):
        bench.act({"do": "move", "position": position_m, "speed": speed}, {"do": "wait", "seconds": 0.3})
        return cube.position_m - arm.pose.position_m

    places_m = ([0.5, 0.25, 0.15], [0.5, -0.25, 0.15], [0.5, -0.25, 0.4], [0.35, 0, 0.3], [0.65, 0, 0.3])
    slips_m = np.linalg.norm(np.diff([offset_at(each) for each in places_m], axis=0), axis=1)
    shares = slips_m / np.linalg.norm(np.diff(places_m, axis=0), axis=1)
    assert 0.005 < shares.max() * 0.35 / speed < 0.01


def test_direct_is_the_default_and_hybrid_asks_for_a_policy(tmp_path):
    study = {"suite": "challenge", "tasks": "insert_the_peg", "seeds": [0], "progress": False}
    assert list(lib.run(**study, max_decisions=1, out=tmp_path / "direct")["condition"]) == ["direct"]
    with pytest.raises(lib.UsageError, match="policy"):
        lib.run(**study, conditions="hybrid", out=tmp_path / "hybrid")


def test_the_model_played_examples_still_replay():
    checked = lib.verify(Path(__file__).parents[3] / "data/examples/challenge_model_played")
    assert list(checked["mismatch"]) == ["", ""]
