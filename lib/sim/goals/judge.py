"""The base classes of every goal and of every judge that is made of goals."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

from lib.core.snapshot import Zone
from lib.core.world import Outcome
from lib.sim.objects import Item, Items

HOLD_S = 0.4  # how long a task must stay complete, unless its suite asks for another time
FALLEN_Z_M = -0.1  # an object whose centre is this far below a table top has fallen off


class Goal[State](ABC):
    """One condition that a task asks for. `State` is what it reads, which is usually the scene's `Items`."""

    forbids: ClassVar[bool] = False  # it says only where an object must not be put

    @abstractmethod
    def holds(self, state: State) -> bool:
        """Whether the goal is met now. It changes no state."""

    @abstractmethod
    def describe(self) -> str:
        """Return the goal in words, with its objects and tolerances. The operator never sees this."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The names of the things that the goal is about, starting with the one that must be moved."""

    def rules(self, state: State) -> Iterable[str]:
        """Return the sentences that tell the operator how this kind of goal is judged."""
        return ()

    def to_move(self, state: State) -> tuple[str, ...]:
        """Return the names of the things that may be moved to meet the goal. Only diagnosis reads it."""
        return self.names[:1]

    def target(self, state: State) -> Zone | None:
        """Return where the centre of such a thing has to go, if to one place. Only diagnosis reads it."""
        return None


class Judge[State](ABC):
    """Decides an episode's outcome from its goals. Success is to stay complete for `hold_steps` in a row.

    A suite's subclass adds what else completion needs, the physical failures, and any partial score.
    """

    # Objects that no goal asks for, but that the task needs handled, such as tools and covers. Diagnosis
    # does not count picking one up as a mistake.
    may_handle: Collection[str] = ()

    def __init__(self, goals: Sequence[Goal[State]], hold_steps: int) -> None:
        self.goals = goals
        self.hold_steps = hold_steps
        self.steps_done = 0  # consecutive control steps for which the task has been complete

    @property
    @abstractmethod
    def state(self) -> State:
        """The scene's true state, against which the goals are tested."""

    @property
    def goal_rules(self) -> str:
        """The rules of all the goals, for the operator, with each sentence given once."""
        state = self.state
        return " ".join(dict.fromkeys(rule for goal in self.goals for rule in goal.rules(state)))

    def goals_now(self) -> Sequence[Goal[State]]:
        """Return the goals as they stand now. A task whose goals change over time overrides it."""
        return self.goals

    def goals_met(self) -> list[bool]:
        """Return whether each goal holds now."""
        state = self.state
        return [goal.holds(state) for goal in self.goals]

    def is_complete(self) -> bool:
        """Whether the task is done at this instant."""
        state = self.state
        return all(goal.holds(state) for goal in self.goals)

    def failure(self) -> str | None:
        """Return the physical failure that ends the episode now, such as "drop", or None."""
        return None

    def partial_score(self) -> float:
        """Return the score, from 0 to 100, of an episode that stops now without success."""
        return 0.0

    def measures(self) -> Mapping[str, float]:
        """Return the suite's own columns of the episode table."""
        return {}

    def update(self) -> None:
        """Update the judge's state. Call it after each control step."""
        self.steps_done = self.steps_done + 1 if self.is_complete() else 0

    def outcome(self) -> Outcome:
        """Return the outcome if the episode were to stop now."""
        if self.steps_done >= self.hold_steps:
            return Outcome("success", True, 100.0, self.measures())
        steps_left = self.hold_steps - self.steps_done if self.steps_done else 0
        return Outcome(self.failure(), False, self.partial_score(), self.measures(), steps_left)


class ObjectJudge(Judge[Items]):
    """A judge of rigid objects on a table. The episode fails when one of the `needed` objects falls off."""

    def __init__(
        self, goals: Sequence[Goal[Items]], items: Items, needed: Iterable[Item], hold_steps: int
    ) -> None:
        super().__init__(goals, hold_steps)
        self.items, self.needed = items, list(needed)

    @property
    def state(self) -> Items:
        return self.items

    def is_complete(self) -> bool:
        return super().is_complete() and self.is_settled()

    def is_settled(self) -> bool:
        """Whether the needed objects are at rest, and no hand touches them."""
        return all(item.still and not self.items.hands_on(item.name) for item in self.needed)

    def failure(self) -> str | None:
        return "drop" if any(item.position_m[2] < FALLEN_Z_M for item in self.needed) else None
