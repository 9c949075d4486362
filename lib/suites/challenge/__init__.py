"""Twelve hard tasks for the single arm: hidden information, precision, contact, order and change."""

from dataclasses import replace

from lib.suites import single_arm
from lib.suites.challenge.goals import Forbidden, wrong_ones
from lib.suites.challenge.scene import Amendment, Placed, Scene, scattered, task
from lib.suites.challenge.secrets import Weights
from lib.suites.challenge.tasks import TASKS
from lib.suites.challenge.world import ChallengeWorld

__all__ = ["SUITE", "Amendment", "Forbidden", "Placed", "Scene", "Weights", "scattered", "task", "wrong_ones"]

# A few millimetres decide some of these tasks, and nobody would expect a firm grip to slip like this.
_SLIP = (
    "A held object slips in the fingers as the arm moves, by up to 1% of the distance at 0.35 m/s, and in "
    "proportion to the speed."
)

SUITE = replace(
    single_arm.SUITE,
    name="challenge",
    version=1,
    tasks={declared.name: declared for declared in TASKS},
    make_world=ChallengeWorld,
    description=f"{single_arm.SUITE.description}\n{_SLIP}",
    fields={
        **single_arm.SUITE.fields,
        "force": "[x, y, z] in N that acts on the hand from outside, estimated from the joints' torques",
        "amendment": "a later change to the task, if there is one; it overrides the task",
    },
    withholdable={
        **single_arm.SUITE.withholdable,
        "proprioception": (*single_arm.SUITE.withholdable["proprioception"], "force"),
    },
    policies={},
    max_decisions=None,  # each task has its own
    robots=None,  # what can be grasped and reached is worked out for the Panda
)
