"""The dexterous suite: two Panda arms with multi-fingered hands, and ten tabletop tasks."""

from lib.sim.arms.hands import Capsule, Fingertip, Grasp, Grip, HandModel
from lib.sim.goals import subgoals
from lib.suites.dexterous.robot import ALLEGRO, LEAP, SHARPA, HandPair
from lib.suites.dexterous.scene import LEFT, RIGHT, Place, Scene, Transfer, anywhere, task
from lib.suites.dexterous.suite import make_suite
from lib.suites.dexterous.tasks import TASKS

__all__ = [
    "ALLEGRO",
    "LEAP",
    "LEFT",
    "RIGHT",
    "SHARPA",
    "SUITE",
    "Capsule",
    "Fingertip",
    "Grasp",
    "Grip",
    "HandModel",
    "HandPair",
    "Place",
    "Scene",
    "Transfer",
    "anywhere",
    "subgoals",
    "task",
]

SUITE = make_suite("dexterous", TASKS, max_segment_steps=16, max_correction_steps=5)
