"""The judges of the two-arm tasks: their base class, and the judge of tasks with rigid objects."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lib.core.snapshot import GoalState, Hand, Snapshot
from lib.core.world import ObjectState
from lib.sim.arms.arm import Arm
from lib.sim.arms.gripper_state import GripperState, read_gripper
from lib.sim.arms.pair import SIDES
from lib.sim.goals import Inside, Judge, ObjectGoal, ObjectJudge, Outside
from lib.sim.goals.judge import HOLD_S
from lib.sim.object_state import by_label, item_states
from lib.sim.objects import Items
from lib.sim.physics import Physics
from lib.sim.rotations import length
from lib.sim.snapshots import SceneReader
from lib.sim.tabletop.perception import perceive
from lib.suites.bimanual import robot, screen

HOLD_STEPS = round(HOLD_S * robot.CONTROL_HZ)
FINGER_BODIES = {side: [f"{side}/{finger}_finger_link" for finger in SIDES] for side in SIDES}

_HOME_M = 0.05
_PROGRESS_SCORE = 90  # the other 10 points are for success: staying complete, with the arms at home
_EMPTY_OPENING = 0.2

_ENDING_RULE = (
    f"Then both end effectors must be within {_HOME_M} m of home, with everything released and still for "
    f"{HOLD_S} s; the episode then ends by itself. It fails at once if something needed falls off the table."
)
_HANDED_RULE = (
    "An object that is to be handed over counts only once both grippers have held it at the same time, "
    "with it touching nothing else."
)
_ORDER_RULE = (
    f"The screen shows each step for {screen.STEPS_A_PICTURE} control steps from the start, and never again. "
    "The order is that in which the objects last went in, so one that went in too early can be taken out."
)


class BimanualJudge[State](Judge[State]):
    """The base of the two-arm judges. A task is complete only while both arms are back at home.

    A subclass also reports its objects to policies and to the reference, since only it knows what they are.
    """

    arms: Mapping[str, Arm]
    extra_rules: Sequence[str] = ()  # sentences for the operator, after those of the goals
    memory: np.ndarray = np.zeros(0)  # what a subclass remembers; the world saves it and restores it in place

    @property
    def rules(self) -> str:
        """The completion rules that the operator is told."""
        return " ".join([self.goal_rules, *self.extra_rules, _ENDING_RULE])

    def is_complete(self) -> bool:
        away_m = max(length(arm.pose.position_m - robot.HOME_M[side]) for side, arm in self.arms.items())
        return away_m < _HOME_M and super().is_complete()

    def partial_score(self) -> float:
        return _PROGRESS_SCORE * self.progress()

    def cue(self) -> str:
        """Return a message that the operator sees only with the current observation, or "" for none."""
        return ""

    @abstractmethod
    def progress(self) -> float:
        """Return the share of the task that is done, from 0 to 1. It is called at every control step."""

    @abstractmethod
    def perceive(self, noise: np.random.Generator) -> dict[str, Any]:
        """Return noisy estimates of the objects, as the policy input "objects".

        They have the form that `lib.sim.tabletop.perception.perceive` gives.
        """

    @abstractmethod
    def object_state(self) -> ObjectState:
        """Return the true state of the objects. See `World.object_state`."""

    @abstractmethod
    def gripper(self, side: str) -> GripperState:
        """Return the true state of one gripper."""

    @abstractmethod
    def snapshot(self, hands: Mapping[str, Hand]) -> Snapshot:
        """Return the world's snapshot, given where its hands are."""


class RigidObjectJudge(BimanualJudge[Items], ObjectJudge):
    """Judges goals about rigid objects.

    The objects in `handed_over` count only after they pass between the grippers in the air. Those in `order`
    count only if they went into their container in that order, which the screen shows.
    """

    goals: Sequence[ObjectGoal]

    def __init__(
        self,
        physics: Physics,
        arms: Mapping[str, Arm],
        items: Items,
        goals: Sequence[ObjectGoal],
        handed_over: Sequence[str] = (),
        order: Sequence[str] = (),
    ) -> None:
        requests = [goal for goal in goals if not isinstance(goal, Outside)]
        needed = [items[name] for name in dict.fromkeys(goal.item for goal in requests)]
        super().__init__(goals, items, needed, HOLD_STEPS)
        self.arms, self._physics, self._handed_over = arms, physics, handed_over
        self._fingers = {
            side: [{physics.model.body(name).id} for name in names] for side, names in FINGER_BODIES.items()
        }
        self._all_fingers = {body for hand in self._fingers.values() for finger in hand for body in finger}
        self._in_turn = [goal for name in order for goal in requests if goal.item == name]
        self._screen_steps = len(order)
        # A goal that holds from the start earns no score, and a wrong object in a container costs some.
        self._scored = [goal for goal in requests if not goal.holds(items)] or requests
        self._exclusions = [goal for goal in goals if items[goal.item] not in needed]

        self.memory = np.zeros(len(handed_over) + len(self._in_turn))
        # Views of `memory`: whether each object was handed over, and when each last went in (0 if it is out).
        self._handed, self._entered_s = np.split(self.memory, [len(handed_over)])
        self.extra_rules = [_HANDED_RULE] * bool(handed_over) + [_ORDER_RULE] * bool(order)
        if order:
            screen.show(physics)

    def update(self) -> None:
        for index, name in enumerate(self._handed_over):
            if not self._handed[index] and self.items.touching(self.items[name].body) == self._all_fingers:
                self._handed[index] = all(arm.commanded_opening < arm.opening for arm in self.arms.values())
        for index, goal in enumerate(self._in_turn):
            since_s = self._entered_s[index] or self._physics.data.time
            self._entered_s[index] = since_s if goal.holds(self.items) else 0
        if self._screen_steps:
            screen.show(self._physics)
        super().update()

    def cue(self) -> str:
        due, count = screen.picture_due(self._physics), self._screen_steps
        return f"the screen on the table is showing step {due + 1} of {count}." if due < count else ""

    def progress(self) -> float:
        not_counted = self._not_counted()
        met = sum(goal.item not in not_counted and goal.holds(self.items) for goal in self._scored)
        wrong = sum(not goal.holds(self.items) for goal in self._exclusions) if met else 0
        return max(0, met - wrong) / len(self._scored)

    def is_complete(self) -> bool:
        return not self._not_counted() and super().is_complete()

    def perceive(self, noise: np.random.Generator) -> dict[str, Any]:
        return perceive(self.items, noise)

    def object_state(self) -> ObjectState:
        return by_label(item_states(self.items))

    def gripper(self, side: str) -> GripperState:
        hand = read_gripper(self.arms[side], self._fingers[side], self.items)
        if hand.held or not hand.commanded_closed or hand.opening < _EMPTY_OPENING or hand.fingers_moving:
            return hand
        # A knock from the other arm can break a pad's contact for an instant. The object is still held.
        between = (item for item in self.needed if item.distance_m(hand.pose.position_m) == 0)
        return replace(hand, held=next(between, None))

    def snapshot(self, hands: Mapping[str, Hand]) -> Snapshot:
        snapshot = self._scene_reader.snapshot(hands)
        handovers = (
            GoalState(words=f"{name} was handed over", is_met=bool(done), things=(name,))
            for name, done in zip(self._handed_over, self._handed, strict=True)
        )
        return replace(snapshot, goals=[*snapshot.goals, *handovers])

    @cached_property
    def _scene_reader(self) -> SceneReader:
        return SceneReader(self._physics, self, self.items)

    def goals_now(self) -> list[ObjectGoal]:
        """The goals, changed so that an object whose turn has not come must stay out of its container."""
        early = self._out_of_turn()[1:] if self._next_is_awaited() else self._out_of_turn()
        return [
            Outside(goal.item, goal.container) if goal in early and isinstance(goal, Inside) else goal
            for goal in self.goals
        ]

    def _not_counted(self) -> set[str]:
        """Return the objects that do not count yet, because they were not handed over or are out of order."""
        return self.awaiting_handover() | {goal.item for goal in self._out_of_turn()}

    def awaiting_handover(self) -> set[str]:
        """The names of the objects that have yet to be passed between the grippers."""
        return {name for name, done in zip(self._handed_over, self._handed, strict=True) if not done}

    def _out_of_turn(self) -> list[ObjectGoal]:
        """Return the goals of an ordered task that are not yet met in the right order.

        They run from the first whose object did not enter its container after all the earlier ones.
        """
        last_s = 0.0
        for index, entered_s in enumerate(self._entered_s.tolist()):
            if entered_s <= last_s:
                return self._in_turn[index:]
            last_s = entered_s
        return []

    def _next_is_awaited(self) -> bool:
        """Whether the next object in the order has yet to enter its container.

        False if it entered too early.
        """
        waiting = self._out_of_turn()
        return bool(waiting) and not waiting[0].holds(self.items)
