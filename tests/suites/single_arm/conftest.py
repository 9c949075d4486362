import numpy as np
import pytest

from lib.experts.single_arm import SingleArmExpert
from lib.sim.interfaces import END_EFFECTOR
from lib.suites.single_arm import SUITE


class Bench:
    """A world, with the means to stage a situation in it and to drive it."""

    def __init__(self, task, seed=100):
        self.world = SUITE.make_world(SUITE.tasks[task] if isinstance(task, str) else task, seed)
        self.items = self.world.truth().items

    def move(self, steps=5, **targets):
        list(self.world.move("end_effector", END_EFFECTOR.check({"steps": steps, **targets})))

    def wait(self, steps=40):
        list(self.world.hold(steps))
        return self.world.outcome()

    def stage(self, name, position_m, wxyz=(1, 0, 0, 0)):
        self.world.physics.data.joint(name).qpos = np.concatenate([position_m, wxyz])
        self.world.physics.refresh()

    def stage_over(self, name, other, offset_m):
        self.stage(name, self.items[other].to_world(np.array(offset_m)))

    def next_command(self):
        """The arguments of the reference's next `act` call."""
        expert = SingleArmExpert(self.world.truth())
        return expert.arm_command(expert.plan(), "arm")

    def solve(self, until=lambda truth: False):
        """Let the reference act until the episode ends or a condition holds."""
        for _ in range(SUITE.max_decisions):
            if self.world.outcome().end or until(self.world.truth()):
                break
            self.move(**{key: value for key, value in self.next_command().items() if key != "reason"})
        return self.world.outcome()

    def lift(self):
        """The object that the reference picks up first, once it is in the air."""
        self.solve(until=lambda truth: truth.hand.held and truth.hand.held.bottom_m > 0.05)
        return self.world.truth().hand.held


@pytest.fixture
def bench():
    return Bench
