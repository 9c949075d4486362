"""A policy's memory is part of the record, so every way of going back or going on restores it."""

import numpy as np
import pytest

import lib
from lib.core.errors import EpisodeError
from lib.core.policy import ChunkWithMemory, PolicySpec, checked_memory


class Counting:
    """Creeps forward, and remembers every position that it has proposed from."""

    def __init__(self, version="1"):
        self.spec = PolicySpec("counting", version, ("x", "memory"), "position", 25, 10)
        self.recalled = []

    def for_episode(self, seed):
        return self

    def propose(self, observation, instruction):
        self.recalled.append(observation["memory"].tolist())
        chunk = observation["x"] + 0.001 * np.arange(1, 51)[:, None]
        return ChunkWithMemory(chunk, np.append(observation["memory"], observation["x"]))


def run(out, policy, condition="hybrid"):
    study = {"suite": "slider", "tasks": "near", "seeds": 0, "conditions": condition, "operator": "reference"}
    return lib.run(**study, policy=policy, out=out, progress=False)


def test_each_proposal_is_given_what_the_last_one_remembered(slider, tmp_path):
    run(tmp_path, policy := Counting(), "policy")
    assert [len(each) for each in policy.recalled] == list(range(len(policy.recalled)))
    assert np.diff(policy.recalled[-1]) == pytest.approx(0.01, abs=1e-6)
    assert lib.verify(tmp_path)["verified"].all()


def test_a_fork_recalls_its_own_policys_memory_and_no_others(slider, tmp_path):
    run(tmp_path, whole := Counting())
    lib.fork(tmp_path, "near", 0, "hybrid", 2, policy=(same := Counting()), label="again", progress=False)
    assert same.recalled
    assert same.recalled == whole.recalled[-len(same.recalled) :]
    assert len(same.recalled[0]) >= 2
    lib.fork(tmp_path, "near", 0, "hybrid", 2, policy=(other := Counting("2")), progress=False)
    assert other.recalled[0] == []
    assert lib.verify(tmp_path)["verified"].all()


@pytest.mark.parametrize("memory", [{"a": 1}, np.zeros(10_001)])
def test_a_memory_that_cannot_be_stored_is_refused(memory):
    with pytest.raises(EpisodeError, match="the policy's memory"):
        checked_memory(memory)
