import json

import numpy as np
import pytest

import lib
from lib.core.errors import Refusal
from lib.core.interface import Call
from lib.core.packet import scene_text
from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.sim.g1.interface import WHOLE_BODY
from lib.sim.g1.whole_body import WholeBody
from lib.suites.humanoid import SUITE


def world_of(task, seed=100):
    return SUITE.make_world(SUITE.tasks[task], seed)


def act(world, steps=50, **targets):
    for _ in world.move(WHOLE_BODY.name, WHOLE_BODY.check(targets | {"steps": steps})):
        pass
    return world.observe()


def episode_of(task, **more):
    return Episode(Setup(suite=SUITE, task=SUITE.tasks[task], seed=100, condition="hybrid", **more))


def follow_reference(episode):
    event = episode.give_call(reference_for(SUITE)(episode.world.truth(), episode.packet()))
    assert not event.refusal, event.result
    return event


@pytest.mark.parametrize("task", SUITE.tasks)
def test_a_scene_starts_apart_and_at_rest_and_is_told_briefly(task):
    episode = episode_of(task)
    world, packet = episode.world, episode.packet()
    assert world.physics.data.contact.dist.min(initial=0) > -0.005
    assert packet.observation.keys() == SUITE.fields.keys()
    assert len(scene_text(packet)) < 1900
    json.dumps(packet.observation, allow_nan=False)
    act(world, 10)
    assert world.outcome().end is None
    facts = world.judge.facts
    for name in set(facts.things) - {"ball"}:
        assert np.linalg.norm(facts.at(name) - facts.start_m[name]) < 0.05, name


def test_a_null_keeps_it_walking():
    world = world_of("walk")
    act(world, forward=1)
    start = np.array(act(world)["position"])
    act(world)
    assert act(world)["position"] - start == pytest.approx([2, 0, 0], abs=0.1)


def test_the_clock_sets_how_often_a_foot_lands():
    def landings(clock):
        world, loaded = world_of("walk"), []
        act(world, forward=0.5, clock=clock)
        for _ in world.hold(200):
            feet = [world.judge.facts.at(f"{side}_ankle_roll_link")[2] for side in ("left", "right")]
            if abs(feet[0] - feet[1]) > 0.02:
                loaded.append(feet[0] < feet[1])
        return np.count_nonzero(np.diff(loaded))

    assert landings(1) == pytest.approx(8, abs=1)
    assert landings(1.5) == pytest.approx(12, abs=1)


def test_hands_pelvis_and_fingers_go_where_they_are_told_whatever_the_heading():
    world = world_of("stand")
    act(world, turn=1)
    act(world, turn=0)
    left, right = [0.35, 0.2, 0.25], [0.25, -0.3, 0.0]
    act(world, left_hand=left, right_hand=right, pelvis_height=0.62, left_grip=0)
    seen = act(world)
    assert seen["heading"] > 0.5
    assert seen["position"][2] == pytest.approx(0.62, abs=0.02)
    assert seen["left_hand"] == pytest.approx(left, abs=0.02)
    assert seen["right_hand"] == pytest.approx(right, abs=0.02)
    bends = [
        abs(world.physics.data.joint(f"{side}_hand_index_0_joint").qpos[0]) for side in ("left", "right")
    ]
    assert bends[0] > 1 > 0.1 > bends[1]


@pytest.mark.parametrize("target", [[0.8, 0, 0.3], [1e200, 0, 0]])
def test_a_hand_out_of_reach_is_refused_and_nothing_changes(target):
    world = world_of("stand")
    before = world.save()
    with pytest.raises(Refusal, match="right_hand"):
        act(world, forward=1, left_hand=[0.3, 0.2, 0.2], right_hand=target)
    assert all(np.array_equal(before[name], array) for name, array in world.save().items())


def test_nothing_holds_it_up():
    episode = episode_of("hurdle")
    while not episode.progress.end:
        episode.give_call(Call("act", {"reason": "", "forward": 4, "steps": 50}))
    ending = episode.ending()
    assert (ending["end"], ending["success"], ending["fell"]) == ("fall", False, 1)


def test_the_door_opens_only_when_unlatched():
    def opens_rad(lever_nm):
        world = world_of("door")
        world.physics.data.joint("lever").qfrc_applied = lever_nm
        act(world, 20)
        world.physics.data.joint("door").qfrc_applied = 15
        return act(world)["joints"]["door"]

    assert opens_rad(0) < 0.05
    assert opens_rad(3) > 0.2


def test_waiting_earns_nothing():
    episode = episode_of("stand", latency=1.0)
    episode.give_call(Call("act", {"reason": "", "steps": 10}))
    assert episode.world.physics.data.time == pytest.approx(1.2)
    assert 9 < episode.ending()["return"] <= 10


def test_a_restored_world_continues_bit_for_bit():
    episode, fresh = episode_of("stair"), episode_of("stair")
    events = [follow_reference(episode) for _ in range(18) if not episode.progress.end]
    fresh.restore(events[10])
    assert [fresh.replay(event) for event in events[11:]] == events[11:]


@pytest.mark.parametrize("task", ["push", "maze"])
def test_the_reference_succeeds(task):
    episode = episode_of(task)
    while not episode.progress.end:
        follow_reference(episode)
    ending = episode.ending()
    assert (ending["end"], ending["success"], ending["score"]) == ("success", True, 100)


def recorded(out):
    lib.run(suite="humanoid", tasks="push,basketball", seeds=[100], max_decisions=8, out=out, progress=False)
    return lib.verify(out)


def test_the_torques_alone_reproduce_an_episode(tmp_path):
    assert recorded(tmp_path)["verified"].all()
    steps = lib.traces(tmp_path, "push")
    assert steps["reward"].sum() == pytest.approx(lib.load(tmp_path).set_index("task")["return"]["push"])


def test_torque_replay_catches_a_hidden_force_that_the_commands_reproduce(tmp_path, monkeypatch):
    drive = WholeBody.drive

    def helped(robot, steps_left=1):
        robot.body.data.xfrc_applied[robot.body.pelvis_id, 2] = 0.5  # newtons
        drive(robot, steps_left)

    world_of("push")  # so that the cached stance is an honest one
    monkeypatch.setattr(WholeBody, "drive", helped)
    checked = recorded(tmp_path)
    assert not checked["verified"].any()
    assert checked["mismatch"].str.contains("torques gives a different state at 0.02 s").all()
