"""Kitchen worlds, and the means to drive them in a test."""

import numpy as np

from lib.core.policy import PolicySpec
from lib.experts.kitchen import KitchenExpert
from lib.suites.kitchen import SUITE
from lib.suites.kitchen.commands import WHOLE_BODY

POSE = PolicySpec("test", "", (), "pose", 20.0, 10)


def make_world(task="open_drawer", seed=100):
    return SUITE.make_world(SUITE.tasks[task], seed)


def run(motion):
    for _ in motion:
        pass


def act(world, steps=20, **targets):
    run(world.move(WHOLE_BODY.name, WHOLE_BODY.check({"steps": steps, **targets})))


def follow_reference(world, until, most=120):
    for _ in range(most):
        if until():
            return
        expert = KitchenExpert(world.truth())
        command = expert.command(expert.plan(), packet=None)
        del command["reason"]
        act(world, **command)
    raise AssertionError("the reference never got there")


def still_chunk(world, steps=20):
    chunk = np.tile(world.controller.action, (steps, 1))
    chunk[:, 6:9] = 0
    return chunk
