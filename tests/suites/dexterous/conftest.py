import numpy as np
import pytest

from lib.episode.machine import Episode
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.suites import get_suite


class Bench:
    """An episode in Direct, with the means to stage a situation in it and to drive it."""

    def __init__(self, task, seed=100, robot="leap"):
        self.suite = get_suite("hanoi" if task == "hanoi" else "dexterous").with_robot(robot)
        self.episode = Episode(
            Setup(suite=self.suite, task=self.suite.tasks[task], seed=seed, condition="direct")
        )
        self.world = self.episode.world
        self.items, self.data = self.world.items, self.world.physics.data

    def move(self, steps=5, **targets):
        list(self.world.move("hands", self.episode.setup.interface.check({"steps": steps, **targets})))
        return self.world.observe()

    def wait(self, steps):
        list(self.world.hold(steps))
        return self.world.outcome()

    def stage(self, name, position_m, wxyz=(1, 0, 0, 0), frame=None):
        position_m = self.items[frame].to_world(np.array(position_m)) if frame else position_m
        self.data.joint(name).qpos = np.concatenate([position_m, wxyz])
        self.data.joint(name).qvel = 0
        self.world.physics.refresh()
        self.world.items.update_carriers()

    def solve(self, until=lambda truth: False):
        """Let the reference act until the episode ends or a condition holds."""
        while not self.episode.progress.end and not until(self.world.truth()):
            event = self.episode.give_call(
                reference_for(self.suite)(self.world.truth(), self.episode.packet())
            )
            assert not event.refusal, event.result
        return self.world.outcome()


@pytest.fixture
def bench():
    return Bench
