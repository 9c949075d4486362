import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pytest

import lib
from lib.episode.isolation import isolated_policy
from lib.study.validation import read_design
from lib.widgets.review_plan import ReviewPlan
from tests.slider import Creep


@pytest.fixture
def study(slider, tmp_path):
    return {"suite": "slider", "tasks": "near", "conditions": "policy", "out": tmp_path, "progress": False}


class Network:
    """Uncopyable, and not to be entered twice at once."""

    def __init__(self):
        self.busy, self.calls = threading.Lock(), 0

    def __call__(self):
        assert self.busy.acquire(blocking=False), "two episodes are in the network"
        time.sleep(0.001)
        self.calls += 1
        self.busy.release()


class Remembering(Creep):
    def __init__(self):
        self.parts = {"network": Network(), "history": deque()}
        self.looks = np.zeros(1)

    def propose(self, observation, instruction):
        self.parts["network"]()
        self.parts["history"].append(observation["x"])
        self.looks += 1
        assert len(self.parts["history"]) == self.looks[0] <= 15, "another episode's memory"
        return super().propose(observation, instruction)


def test_episodes_share_the_network_in_turn_and_no_memory(study):
    policy = Remembering()
    table = lib.run(**study, policy=policy, seeds="0-5", in_flight=6)
    assert table.cause.tolist() == [""] * 6
    assert policy.parts["network"].calls == 6 * 15
    assert (len(policy.parts["history"]), policy.looks[0]) == (0, 0)


def test_large_arrays_are_shared_and_slots_are_copied(study):
    @dataclass(frozen=True, slots=True)
    class Heavy:
        spec = Creep.spec
        weights: np.ndarray
        seen: list = field(default_factory=list)

        def propose(self, observation, instruction):
            self.seen.append(instruction)
            return [id(self.weights), len(self.seen)]

    policy = Heavy(np.zeros(2**20))
    for _ in range(2):
        with isolated_policy(policy, read_design(study).template) as lent:
            assert lent.propose({}, "") == [id(policy.weights), 1]


class Seeded(Creep):
    spec = replace(Creep.spec, name="seeded")

    def __init__(self, fails=False):
        self.fails, self.seeds, self.open = fails, [], []

    def for_episode(self, seed):
        self.seeds.append(seed)
        self.open.append(session := Session(self))
        return session


class Session(Creep):
    def __init__(self, parent):
        self.parent = parent

    def propose(self, observation, instruction):
        return None if self.parent.fails else super().propose(observation, instruction)

    def close(self):
        self.parent.open.remove(self)


def test_the_seed_follows_the_task_the_seed_and_the_rollout_alone(study, slider):
    setup, policy = read_design(study).template, Seeded()
    others = [replace(setup, seed=1), replace(setup, task=slider.tasks["far"])]
    for each, rollout in [(setup, 0), (replace(setup, condition="hybrid"), 0), (setup, 1)]:
        with isolated_policy(policy, each, rollout):
            pass
    for each in others:
        with isolated_policy(policy, each):
            pass
    assert policy.seeds[0] == policy.seeds[1]
    assert len(set(policy.seeds)) == 4


@pytest.mark.parametrize(("fails", "end"), [(False, "success"), (True, "error")])
def test_each_episodes_object_is_closed_however_it_ends(study, fails, end):
    policy = Seeded(fails)
    assert set(lib.run(**study, policy=policy, seeds="0-1").end) == {end}
    assert (len(set(policy.seeds)), policy.open) == (2, [])


def test_using_a_policy_does_not_make_it_another_policy(study):
    study |= {"tasks": "behind", "conditions": "hybrid", "policy": Seeded()}
    for use in (
        lib.preview,
        lib.run,
        lib.estimate,
        lambda **_: lib.takeovers(study["out"], policy=study["policy"]),
    ):
        use(**study)
    assert len(lib.run(**study | {"policy": Seeded()})) == len(lib.run(**study)) == 1


def test_each_rollout_of_a_takeover_starts_afresh(study):
    lib.run(**study | {"tasks": "behind", "conditions": "hybrid"}, policy=Seeded())
    lib.takeovers(study["out"], policy=(policy := Seeded()), progress=False)
    assert (len(policy.seeds), len(set(policy.seeds)), policy.open) == (4, 2, [])


def test_a_session_gets_a_fresh_policy_at_an_undo_and_closes_it_when_dropped(study):
    plan = ReviewPlan(study | {"conditions": "hybrid", "policy": (policy := Seeded())})
    session = plan.open_session(plan.setups[0])
    (first,) = policy.open
    session.give(lib.Call("accept", {"execution": "ok", "intent": "aligned", "reason": "", "steps": 5}))
    session.undo()
    assert len(policy.open) == 1
    assert first not in policy.open
    del session
    assert not policy.open


def test_a_for_episode_that_returns_nothing_is_refused(study):
    class Forgetful(Creep):
        def for_episode(self, seed):
            pass

    with pytest.raises(lib.UsageError, match="for_episode must return"):
        lib.run(**study, policy=Forgetful())


def test_a_gate_lets_a_slow_policy_run_no_further_than_it_has_judged(study):
    class Slow(Creep):
        spec: ClassVar = replace(Creep.spec, rate_hz=5)

    (row,) = lib.run(**study | {"conditions": "hybrid"}, policy=Slow(), gate=1000).itertuples()
    assert (row.decisions, row.segments) == (0, 150 // 5)


def test_a_policy_that_cannot_be_sent_to_workers_is_refused_with_the_way_out(study):
    with pytest.raises(lib.UsageError, match="Use workers=1"):
        lib.run(**study, policy=Remembering(), workers=2)
