"""The judge of a `challenge` task: a tabletop judge with forbidden acts and an amended instruction."""

import numpy as np

from lib.core.world import State
from lib.sim.goals.placement import with_exclusions
from lib.sim.objects import Items
from lib.sim.tabletop.judge import TabletopJudge
from lib.suites.challenge.scene import Scene

BROKE_RULE = "broke_rule"


class ChallengeJudge(TabletopJudge):
    """Judges a scene's goals, and puts the amended ones in their place when their time comes."""

    def __init__(self, scene: Scene, items: Items, control_hz: float) -> None:
        super().__init__(scene.goals, items, control_hz)
        self.scene, self.is_amended = scene, False
        self.may_handle = tuple(scene.objects) if scene.secret else scene.tools
        if scene.turntable:
            self.settled_words = "released and clear of the robot"
        if scene.secret or scene.amendment:
            # Which objects matter is not known at the start, so all are judged alike.
            self.needed = [item for item in items.movable if item.name in scene.objects]

    @property
    def rules(self) -> str:
        forbidden = self.scene.forbidden
        return super().rules + (f" It also fails at once if {forbidden.rule}." if forbidden else "")

    def update(self) -> None:
        if (amendment := self.scene.amendment) and not self.is_amended:
            first = self.goals[: amendment.after_goals]
            self._amend(all(goal.holds(self.items) and not self.items.hands_on(goal.item) for goal in first))
        super().update()

    def is_settled(self) -> bool:
        if self.scene.turntable:  # what rides on it is never still
            return not any(self.items.hands_on(item.name) for item in self.needed)
        return super().is_settled()

    def failure(self) -> str | None:
        conditions = self.scene.forbidden.conditions if self.scene.forbidden else ()
        return super().failure() or (
            BROKE_RULE if any(each.holds(self.items) for each in conditions) else None
        )

    def is_complete(self) -> bool:
        return super().is_complete() and not self.failure()

    def save(self) -> State:
        return super().save() | {"is_amended": np.array([int(self.is_amended)])}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._amend(bool(state["is_amended"][0]))

    def _amend(self, is_amended: bool) -> None:
        if (amendment := self.scene.amendment) and is_amended != self.is_amended:
            self.is_amended = is_amended
            self.goals = with_exclusions(amendment.goals if is_amended else self.scene.goals, self.items)
