"""LIBERO's 40 tasks, named by their set and LIBERO's own task id. Their content is in the export."""

from dataclasses import dataclass
from typing import Any

from lib.core.suite import Task
from lib.sim.libero import HORIZON_STEPS
from lib.suites.libero.exported import read_scene

SETS = {"spatial": "libero_spatial", "object": "libero_object", "goal": "libero_goal", "long": "libero_10"}
# The variants of LIBERO-PRO, by the ending of their folders' names.
VARIANTS = {
    "lan": "the instruction is reworded",
    "object": "the objects have other colours or sizes",
    "swap": "the objects have changed places",
    "task": "the instruction asks for another goal in the same scene",
}
_UNPROVEN = ("goal_2", "goal_3", "long_3", "long_9")  # the reference solves under 80% of their starts


@dataclass(frozen=True, kw_only=True)
class LiberoTask(Task):
    """One task of LIBERO. Its `group` is LIBERO's name for its set, and its seeds are its stored starts."""

    index: int  # its task id within the set
    variant: str = ""  # of LIBERO-PRO

    @property
    def folder(self) -> str:
        """The name of the folder that holds its files, such as "libero_goal_swap"."""
        return f"{self.group}_{self.variant}" if self.variant else self.group

    def exported(self, seed: int) -> dict[str, Any]:
        """Return the task's exported scene. Raises UsageError unless that holds this seed's start."""
        return read_scene(self.folder, self.index, seed)

    def check_seed(self, seed: int) -> None:
        self.exported(seed)

    def describe(self, seed: int) -> str:
        return f"Start {seed} of task {self.index} of {self.folder}."


TASKS = tuple(
    LiberoTask(
        name=f"{short}_{index}",
        horizon_steps=HORIZON_STEPS[task_set],
        group=task_set,
        index=index,
        proven=f"{short}_{index}" not in _UNPROVEN,
    )
    for short, task_set in SETS.items()
    for index in range(10)
)
