"""The judge for one robot that places objects on a table."""

import math
from collections.abc import Sequence

import numpy as np

from lib.core.world import State
from lib.sim.goals import ObjectGoal, ObjectJudge, Upright
from lib.sim.goals.judge import HOLD_S
from lib.sim.goals.placement import with_exclusions
from lib.sim.objects import Items
from lib.sim.rotations import tilt_rad

_TIPPED_RAD = math.radians(45)  # an object that leans further than this has tipped over
_GRIP_S = 0.2  # a glancing touch of both fingers is shorter


class TabletopJudge(ObjectJudge):
    """The judge of a tabletop task.

    Success needs every goal to hold for a while, with its objects released and still.

    It also asks that nothing else is left in the containers that the goals fill.
    """

    goals: Sequence[ObjectGoal]
    settled_words = "released, clear of the robot and still"  # what `is_settled` asks, for the operator

    def __init__(self, goals: Sequence[ObjectGoal], items: Items, control_hz: float) -> None:
        named = {name for goal in goals for name in goal.names}
        needed = [item for item in items.movable if item.name in named]
        super().__init__(with_exclusions(goals, items), items, needed, round(HOLD_S * control_hz))
        self._grip_steps = round(_GRIP_S * control_hz)
        items.grip_steps_owed = {goal.item: 0 for goal in goals if isinstance(goal, Upright)}
        self._count_grips()

    @property
    def rules(self) -> str:
        """The completion rules that the operator is told."""
        return (
            f"{self.goal_rules} The task's objects must be {self.settled_words} for {HOLD_S} s; the episode "
            "then ends by itself. It fails at once if one of them falls off the table."
        )

    def update(self) -> None:
        self._count_grips()
        super().update()

    def save(self) -> State:
        """Return what the judge remembers, as its part of `World.save`."""
        state = {"steps_done": np.array([self.steps_done])}
        if owed := self.items.grip_steps_owed:
            state["grip_steps_owed"] = np.array(list(owed.values()))
        return state

    def restore(self, state: State) -> None:
        self.steps_done = int(state["steps_done"][0])
        if owed := self.items.grip_steps_owed:
            owed.update(zip(list(owed), map(int, state["grip_steps_owed"]), strict=True))

    def _count_grips(self) -> None:
        """Count down the steps for which a tipped object must be gripped to count as stood up.

        Pressing on the edge of a lying mug can flip it upright, which must not count.
        """
        owed = self.items.grip_steps_owed
        for name, steps in owed.items():
            if tilt_rad(self.items[name].rotation[:, 2]) > _TIPPED_RAD:
                owed[name] = self._grip_steps
            elif steps and self.items.is_gripped(self.items[name]):
                owed[name] = steps - 1
