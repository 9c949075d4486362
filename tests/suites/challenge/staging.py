"""An episode of a `challenge` task, with the means to stage a situation in it and to drive it."""

from dataclasses import replace

import numpy as np

from lib.core.interface import Call
from lib.episode.machine import Episode
from lib.episode.operators import Reference
from lib.episode.setup import Setup
from lib.experts import reference_for
from lib.sim.rotations import from_vector_rad, to_wxyz
from lib.suites.challenge import SUITE


class Bench:
    def __init__(self, task, seed=100, moves="sequence"):
        task = SUITE.tasks[task] if isinstance(task, str) else task
        self.episode = Episode(Setup(suite=SUITE, task=task, seed=seed, condition="direct", moves=moves))
        self.world = self.episode.world
        self.scene, self.items = self.world.scene, self.world.truth().items

    def act(self, *steps):
        event = self.episode.give_call(Call("act", {"reason": "", "sequence": list(steps)}))
        assert not event.refusal, event.result
        return event

    def wait(self, steps=30):
        """Let time pass, and return how the episode has ended, if it has."""
        for _ in self.world.hold(steps):
            if end := self.world.outcome().end:
                return end
        return None

    def stage(self, name, position_m, turn_rad=(0, 0, 0)):
        joint = self.world.physics.data.joint(name)
        joint.qpos, joint.qvel = np.concatenate([position_m, to_wxyz(from_vector_rad(turn_rad))]), 0
        self.world.physics.refresh()

    def stand(self, name, other, offset_m=(0, 0), yaw_rad=0.0, z_m=None):
        """Put an object on another's top, or with its underside at `z_m`."""
        below = self.items[other]
        centre_z_m = (below.top_m if z_m is None else z_m) + self.items[name].prop.half_size_m[2]
        self.stage(name, (*(below.position_m[:2] + offset_m), centre_z_m), (0, 0, yaw_rad))

    def reference_call(self, truth=None):
        return Reference(reference_for(SUITE), truth or self.world.truth).answer(self.episode.packet())

    def solve(self, until=lambda: False, truth=None):
        """Let the reference act until the episode ends or a condition holds. Return the end, if any."""
        while not self.episode.progress.end and not until():
            event = self.episode.give_call(self.reference_call(truth))
            assert not event.refusal, event.result
        return self.episode.progress.end


class _OtherSecret:
    """A generator that gives a task its usual layout, but draws the secret from another stream."""

    def __init__(self, rng, variant):
        self._rng, self._variant = rng, variant

    def __getattr__(self, name):
        return getattr(self._rng, name)

    def spawn(self, count):
        return np.random.default_rng(self._variant).spawn(count)


def with_secret(name, variant):
    task = SUITE.tasks[name]
    return replace(task, declare=lambda rng: task.declare(_OtherSecret(rng, variant)))
