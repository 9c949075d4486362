"""Sequences of the robots that walk or drive: where they really end up, and why they stop."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import lib
from lib.core.interface import Call
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.sim.g1.hand_servo import HandServo
from lib.sim.rotations import from_yaw
from lib.suites.course import Course, CourseTask, Obstacle
from lib.suites.course.gait import walking_clip


def start(suite, task, moves="sequence", interface=None):
    suite = lib.get_suite(suite)
    task = suite.tasks[task] if isinstance(task, str) else task
    condition = "hybrid" if "hybrid" in suite.conditions else "direct"
    return Episode(
        Setup(suite=suite, task=task, seed=100, condition=condition, moves=moves, interface_name=interface)
    )


def act(episode, *steps):
    return episode.give_call(Call("act", {"reason": "test", "sequence": list(steps)})).result


def follow_reference(episode, until=None):
    while not episode.progress.end:
        call = reference_for(episode.setup.suite)(episode.world.truth(), episode.packet())
        assert not episode.give_call(call).refusal
        if call.arguments["reason"] == until:
            break
    return episode


def test_targets_stay_where_they_were_seen_while_the_robot_walks_and_bends():
    episode = start("household", "bend")
    act(episode, {"do": "walk", "to": [-0.3, 0], "heading": 0.6})
    body = episode.world.body
    origin_m, turn, yaw_rad = body.position_m.copy(), from_yaw(body.yaw_rad), body.yaw_rad
    result = act(
        episode,
        {"do": "walk", "to": [-0.2, 0.4], "heading": 0.5},
        {"do": "posture", "pelvis_height": 0.68, "bow": 0.2},
        {"do": "move", "left": [0.05, 0.7, 0.1]},
    )
    assert result == "Done."
    assert body.position_m[:2] == pytest.approx((origin_m + turn @ (-0.2, 0.4, 0))[:2], abs=0.1)
    assert body.yaw_rad - yaw_rad == pytest.approx(0.5, abs=0.25)
    assert body.data.site("left_hand").xpos == pytest.approx(origin_m + turn @ (0.05, 0.7, 0.1), abs=0.015)


def test_a_sequence_places_the_feet_and_single_fingers_and_refuses_what_cannot_be():
    episode = start("household", "tabletop")
    feet = {"do": "feet", "left_ankle": [-0.3, 0.2], "right_ankle": [-0.42, -0.03]}
    pointing = [0, -0.8, -1.2, 0, 0, 1.3, 1.4]
    assert "step 2 of 2 (feet), the left ankle" in act(
        episode, feet, {"do": "feet", "left_ankle": [0.1, 0.2]}
    )
    assert "leave the other null" in act(episode, {"do": "grip", "left": 0, "left_fingers": pointing})
    assert episode.world.physics.data.time == 0
    assert act(episode, feet, {"do": "grip", "left_fingers": pointing}).startswith("Done.")
    ankle_m = episode.world.physics.data.body("right_ankle_roll_link").xpos
    assert ankle_m[:2] == pytest.approx(feet["right_ankle"], abs=0.05)
    assert episode.world.observe()["left_fingers"] == pytest.approx(pointing, abs=0.15)


def test_a_hand_that_moves_after_a_drive_is_not_taken_for_a_blocked_one():
    episode = start("humanoid", "walk")
    drive = {"do": "drive", "seconds": 2, "forward": 0.8}
    act(episode, drive)
    result = act(episode, {"do": "move", "left_orientation": [1, 0, 0, 0]})
    assert "Stopped" not in result
    assert np.linalg.norm(episode.world.body.data.qvel[:2]) < 0.2


def places_m(episode, *steps):
    """Run steps, and return the result and the pelvis's x and y at every control step."""
    world, places, drive = episode.world, [], episode.world.robot.drive
    world.robot.drive = lambda left: (places.append(world.body.position_m[:2].copy()), drive(left))
    return act(episode, *steps), np.array(places)


def test_a_brisk_walk_slows_for_a_corner_and_stays_near_its_lines():
    corner = [{"do": "walk", "to": to, "speed": 1.4} for to in ([3, 0], [3, 3])]
    result, places = places_m(start("humanoid", "stand"), *corner)
    assert result.startswith("Done")
    assert places[:, 0].max() < 3.45  # at which a hand would touch the wall of a corridor 1.5 m wide


def test_a_run_along_a_line_does_not_weave():
    line = [{"do": "walk", "to": [x_m, 0], "speed": 4.4} for x_m in (0.7, 40)]
    result, places = places_m(start("humanoid", "run"), *line)
    assert result.startswith("Done")
    assert np.abs(places[:, 1]).max() < 1


@pytest.mark.parametrize(("pushed_steps", "is_stopped"), [(3, False), (30, True)])
def test_a_walk_stops_for_a_hand_that_is_caught_but_not_for_a_jolt(monkeypatch, pushed_steps, is_stopped):
    episode = start("humanoid", "stand")

    def sag_m(robot, side):
        return np.array([0.15, 0, 0]) * (20 <= round(50 * robot.body.data.time) < 20 + pushed_steps)

    monkeypatch.setattr(HandServo, "sag_m", sag_m)
    assert ("hand ran into something" in act(episode, {"do": "walk", "to": [1, 0]})) == is_stopped


def test_a_hand_that_is_caught_already_does_not_stop_the_walk_away():
    episode = start("humanoid", "maze")
    assert "hand ran into something" in act(episode, {"do": "walk", "to": [3, 1.1], "heading": 0})
    assert act(episode, {"do": "walk", "to": [0.5, 0], "heading": 0}).startswith("Done")


def test_a_fast_hand_in_free_air_is_not_taken_for_a_blocked_one():
    episode = start("humanoid", "walk")
    targets = ([0.3, 0.25, 0.45], [0.25, 0.2, 0.05], [0.2, 0.4, 0.3])
    assert "Stopped" not in act(episode, *({"do": "move", "left": each, "speed": 0.6} for each in targets))


def test_a_target_out_of_reach_after_a_walk_is_refused_before_anything_moves():
    episode = start("household", "tabletop")
    result = act(
        episode, {"do": "walk", "to": [-1, 0], "heading": 0}, {"do": "move", "left": [0.3, 0.2, 0.2]}
    )
    assert "step 2 of 2 (move), left is out of reach" in result
    assert float(re.search(r"allowed is \[(.*?),", result)[1]) == pytest.approx(-1 + 0.48, abs=0.05)
    assert episode.world.physics.data.time == 0


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([{"do": "grip", "left": 0}], "the left fingers closed on nothing"),
        (
            [
                {"do": "posture", "bow": 0.3},
                *({"do": "move", "left": [0.34, 0.14, z_m]} for z_m in (0.14, -0.1)),
            ],
            "the left hand was blocked",
        ),
        ([{"do": "walk", "to": [1.2, 0], "heading": 0}], "the way is blocked"),
    ],
)
def test_the_g1_stops_at_what_it_feels_and_stands(steps, cause):
    episode = start("household", "xmove_pick")
    assert cause in act(episode, *steps, {"do": "grip", "right": 0.5})
    commanded = episode.world.observe()["commanded"]
    assert (commanded["right_grip"], commanded["forward"], episode.progress.end) == (1, 0, None)


def test_an_object_that_is_taken_from_the_hand_stops_the_sequence():
    episode = follow_reference(start("household", "tabletop"), until="grasp it")
    assert act(episode, {"do": "wait", "seconds": 0.3}) == "Done."
    episode.world.physics.data.joint("object").qpos[0] += 0.2
    episode.world.physics.refresh()
    assert "the right hand lost its grip" in act(episode, {"do": "wait", "seconds": 2})


def test_a_robot_that_topples_is_stopped_before_it_has_fallen():
    episode = start("humanoid", "walk")
    episode.world.body.root_qvel[[0, 4]] = 2, 6
    assert "about to fall" in act(episode, {"do": "wait", "seconds": 5})
    assert not episode.world.body.has_fallen


def test_waiting_in_a_sequence_earns_the_reward_of_its_steps():
    act(episode := start("humanoid", "stand"), {"do": "wait", "seconds": 1})
    assert episode.ending()["return"] == pytest.approx(50, rel=0.2)


@pytest.mark.parametrize(("task", "decisions"), [("bend", 2), ("tabletop", 5), ("handover", 6)])
def test_the_reference_needs_only_a_few_decisions(task, decisions):
    episode = follow_reference(start("household", task))
    assert episode.progress.end == "success"
    assert episode.progress.decision <= decisions


def test_a_looped_cycle_walks_until_it_collides():
    wall = Obstacle("crate", (1.6, 0), (0.2, 1.4), 0.9)
    task = CourseTask(name="wall", lay_out=lambda rng: Course(np.linspace((0, 0), (4, 0), 81), (wall,)))
    episode, halves = start("course", task), np.split(walking_clip(), 2)
    cycle = [{"do": "play", "frames": half.tolist(), "steps": 25} for half in halves]
    result = act(episode, *cycle, {"do": "repeat", "last": 2, "times": 12})
    assert "Stopped in repeat" in result
    assert "Collision: the" in result
    assert 0.9 < episode.world.body.position_m[0] < 1.4


@pytest.mark.parametrize("interface", ["primitives", "waypoint"])
def test_a_chain_of_steps_goes_where_its_primitives_go_and_stops_at_a_wall(interface):
    task = lib.tasks("object_search")[0]
    single, chained = (
        start("object_search", task, "single"),
        start("object_search", task, interface=interface),
    )
    single.give_call(Call("act", {"reason": "test", "moves": ["left"] * 2}))
    while not single.world.observe()["collided"]:
        single.give_call(Call("act", {"reason": "test", "moves": ["forward"] * 12}))
    steps = {
        "primitives": [
            {"do": "turn", "steps": 2},
            {"do": "forward", "steps": 60},
            {"do": "turn", "steps": 1},
        ],
        "waypoint": [
            {"do": "go", "turn": 2},
            {"do": "go", "waypoint": [15, 0], "turn": 0},
            {"do": "go", "turn": 1},
        ],
    }
    assert "Stopped in step 2 of 3" in act(chained, *steps[interface])
    assert np.array_equal(chained.world.save()["trail"], single.world.save()["trail"])


def test_a_walk_verifies_under_another_processors_arithmetic(tmp_path):
    study = {"suite": "humanoid", "tasks": "stair", "max_decisions": 15, "progress": False}
    lib.run(**study, out=tmp_path)
    program = f"import lib; print(lib.verify({str(tmp_path)!r})['mismatch'].tolist())"
    older = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}  # which has no fused multiply-add
    done = subprocess.run(
        [sys.executable, "-c", program], env=older, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "['']"
