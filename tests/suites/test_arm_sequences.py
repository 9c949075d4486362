"""What the steps of a sequence do physically with two arms, with hands, in the kitchen and in the hand."""

import numpy as np
import pytest

from lib.core.interface import Call
from lib.episode.machine import Episode
from lib.episode.operators import Reference
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.suites import get_suite
from lib.suites.in_hand.kinematics import fingers_at, reach


def start(suite, task=None):
    suite = get_suite(suite)
    task = suite.tasks[task or next(iter(suite.tasks))]
    return Episode(Setup(suite=suite, task=task, seed=100, condition="direct", moves="sequence"))


def run(episode, *steps):
    return episode.give_call(Call("act", {"reason": "test", "sequence": list(steps)})).result


def step(kind, **arguments):
    return {"do": kind, **arguments}


def follow_reference(episode, decisions):
    reference = Reference(reference_for(episode.setup.suite), episode.world.truth)
    while not episode.progress.end and episode.progress.decision < decisions:
        assert not episode.give_call(reference.answer(episode.packet())).refusal


def seen(episode, name):
    return episode.world.observe()[name]


@pytest.mark.parametrize(
    ("suite", "left", "right"),
    [("bimanual", [-0.2, -0.2, 0.25], [0.3, 0.1, 0.3]), ("hanoi", [0.6, 0.15, 0.25], [0.4, -0.4, 0.3])],
)
def test_two_arms_move_together_or_alone_at_the_given_speed(suite, left, right):
    episode, path_m = start(suite), []
    home_m = seen(episode, "right_position")
    episode.on_step = lambda _: path_m.append(episode.world.truth().hands["left"].pose.position_m)
    assert run(episode, step("move", left_position=left, right_position=right, speed=0.2)).startswith("Done")
    speeds_m_s = np.linalg.norm(np.diff(path_m, axis=0), axis=1) * episode.setup.suite.control_hz
    assert 0.18 < speeds_m_s.max() < 0.22
    assert seen(episode, "right_position") == pytest.approx(right, abs=0.003)
    run(episode, step("move", right_position=home_m))
    assert seen(episode, "left_position") == pytest.approx(left, abs=0.003)
    assert seen(episode, "right_position") == pytest.approx(home_m, abs=0.003)


def test_arms_that_meet_stop():
    episode, middle = start("bimanual"), [0, 0, 0.25]
    said = run(
        episode, step("move", left_position=middle, right_position=middle), step("grip", left_gripper=0)
    )
    assert "collided" in said or "blocked" in said
    assert seen(episode, "left_commanded_gripper") == 1


def test_a_hand_driven_into_the_table_stops_below_the_force_limit():
    episode = start("dexterous", "toy_retrieval")
    assert "left arm collided" in run(episode, step("move", left_position=[0.4, 0.36, -0.1], speed=0.1))
    assert 40 < episode.world.outcome().measures["table_force_n"] < 200


@pytest.mark.parametrize("grasp", ["tripod", "power"])
def test_a_named_grasp_that_closes_on_nothing_stops(grasp):
    episode = start("hanoi")
    said = run(episode, step("grip", left_grasp=grasp, left_gripper=0), step("grip", right_gripper=0))
    assert "left fingers closed on nothing" in said
    assert (seen(episode, "left_grasp"), seen(episode, "right_commanded_gripper")) == (grasp, 1)


def test_finger_targets_out_of_range_are_refused_before_anything_moves():
    episode = start("hanoi")
    said = run(episode, step("move", left_position=[0.4, 0.3, 0.3]), step("grip", left_fingers=[9] * 16))
    assert said.startswith("Refused: in step 2")
    assert episode.progress.step == 0


def test_cloth_is_felt_when_pinched_and_missed_when_pulled_free():
    episode = start("bimanual", "fold_clothes")
    assert "closed on nothing" in run(episode, step("grip", left_gripper=0))
    episode = start("bimanual", "fold_clothes")
    follow_reference(episode, 1)
    assert episode.progress.result == "Done."
    apart = step("move", left_position=[-0.45, -0.2, 0.25], right_position=[0.45, -0.2, 0.25])
    assert "lost their grip" in run(episode, apart)


@pytest.mark.parametrize(
    ("suite", "task", "decisions"),
    [
        ("bimanual", "put_bottles_into_dustbin", 16),
        ("dexterous", "mug_hanging", 5),
        ("hanoi", "hanoi", 6),
        ("kitchen", "kettle_boiling", 6),
    ],
)
def test_the_reference_looks_after_each_grasp_and_release_and_needs_little_more(suite, task, decisions):
    episode = start(suite, task)
    follow_reference(episode, decisions)
    assert episode.progress.end == "success"
    assert episode.progress.decision >= 3


def test_the_base_drives_and_the_torso_lifts_any_distance_while_the_hand_keeps_its_place():
    episode = start("kitchen", "open_drawer")
    hand_m = seen(episode, "position")
    assert run(episode, step("move", drive=[-0.6, 0, 1.2], torso=0.92)) == "Done."
    assert seen(episode, "odometry") == pytest.approx([-0.6, 0, 1.2], abs=0.01)
    assert seen(episode, "torso") == pytest.approx(0.92, abs=0.003)
    assert seen(episode, "position") == pytest.approx(hand_m, abs=0.01)


def test_a_base_driven_into_a_counter_stops_and_presses_no_more():
    episode = start("kitchen", "open_drawer")
    assert "blocked" in run(episode, step("move", drive=[3, 0, 0]), step("grip", gripper=0))
    assert seen(episode, "odometry")[0] < 1.5
    assert seen(episode, "commanded_gripper") == 1
    assert run(episode, step("wait", seconds=0.5)) == "Done."


def test_the_kitchen_hand_notices_an_empty_grip_and_an_object_that_is_gone():
    episode = start("kitchen", "pick_place_sink_to_counter")
    assert "closed on nothing" in run(episode, step("grip", gripper=0))
    follow_reference(episode, 2)
    physics = episode.world.physics
    joint = physics.model.body_jntadr[episode.world.truth().hand.held.body]
    physics.data.joint(joint).qpos[2] += 30
    physics.refresh()
    assert "lost their grip" in run(episode, step("wait", seconds=1))


def test_a_cycle_of_poses_loops_no_faster_than_single_commands():
    episode, targets_rad = start("in_hand", "cylinder_rotation"), []
    data = episode.world.physics.data
    rest_rad = data.ctrl.tolist()
    lifted_rad = [rest_rad[0] - 0.3, *rest_rad[1:]]
    episode.on_step = lambda _: targets_rad.append(data.ctrl[0])
    cycle = step("pose", targets=lifted_rad, steps=1), step("pose", targets=rest_rad, steps=6)
    assert run(episode, *cycle, step("repeat", last=2, times=2)) == "Done."
    assert np.isclose(targets_rad, lifted_rad[0]).sum() == 3
    assert np.abs(np.diff(targets_rad)).max() <= episode.world.truth().increments.unit_rad[0] + 1e-9
    assert data.ctrl == pytest.approx(rest_rad)
    assert "nearest allowed is if_mcp 2.23" in run(episode, step("pose", targets=[3, *rest_rad[1:]]))


def test_a_sequence_in_the_hand_stops_before_the_object_is_dropped():
    episode = start("in_hand", "cylinder_rotation")
    rest_rad = episode.world.physics.data.ctrl
    lowered_rad = reach(rest_rad, fingers_at(rest_rad).tips_m - (0, 0, 0.025), rest_rad, rounds=5)
    assert "slipping out of the fingers" in run(episode, step("pose", targets=lowered_rad.tolist(), steps=60))
    assert not episode.progress.end


def test_the_in_hand_reference_runs_under_sequences():
    episode = start("in_hand")
    follow_reference(episode, 3)
    assert episode.progress.step >= 3
