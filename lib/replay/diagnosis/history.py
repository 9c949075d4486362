"""An episode's snapshots, one for each control step, and the events that are found in them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lib.core.snapshot import GoalState, Snapshot
from lib.episode.machine import Episode
from lib.episode.playback import play
from lib.record.journal import Journal
from lib.replay.recorded import recorded_setup
from lib.sim.world import SimWorld


class Span(NamedTuple):
    """Consecutive snapshots, from `start` up to but not including `stop`."""

    start: int
    stop: int


@dataclass(frozen=True)
class Aim:
    """How far off a grasp or a release was, in the scene's frame."""

    error_m: np.ndarray  # from where the hand was needed to where it was told to be
    tracking_m: float  # between where it was told to be and where it was


@dataclass(kw_only=True)
class Incident:
    """One event of an episode: a step forward, such as a grasp, or a mistake."""

    at: int  # the index of the snapshot in which it begins
    kind: str
    detail: str  # a sentence for the reader
    thing: str = ""
    hand: str = ""
    goal: str = ""
    until: int | None = None  # the index at which it stops, if it lasts
    aim: Aim | None = None
    moves_thing: bool = False  # for `wrong_object`: it was carried off, and not merely grasped at
    by_disturbance: bool = False
    recovered_at: int | None = None  # the index at which a mistake was made good


@dataclass
class History:
    """The snapshots of one episode. Index 0 is the start, and there is one more after each control step."""

    control_hz: float
    snapshots: list[Snapshot] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)  # as the horizon counts them, which leaves out waiting
    disturbed: list[str] = field(default_factory=list)  # what a disturbance acted on, or "robot", or ""

    def __len__(self) -> int:
        return len(self.snapshots)

    def count(self, seconds: float) -> int:
        """Return the number of control steps in a duration, which is at least one."""
        return max(1, round(seconds * self.control_hz))

    def label(self, thing: str) -> str:
        """Return what a person calls a thing."""
        things = self.snapshots[0].things
        return things[thing].label if thing in things else thing

    @cached_property
    def things_m(self) -> dict[str, np.ndarray]:
        """Each thing's positions, with a row for each snapshot."""
        names = self.snapshots[0].things
        return {name: np.array([each.things[name].box.centre_m for each in self.snapshots]) for name in names}

    @cached_property
    def robot_m(self) -> np.ndarray:
        """The robot's hands and the points of its body, by snapshot, point and axis."""
        return np.array(
            [[*(hand.position_m for hand in each.hands.values()), *each.body_m] for each in self.snapshots]
        )

    def stayed_since(self, at: int, within_m: float) -> int:
        """Return the first index from which the robot stayed this near to where it is at index `at`."""
        for before in reversed(range(at)):
            if np.linalg.norm(self.robot_m[before] - self.robot_m[at], axis=1).max() > within_m:
                return before + 1
        return 0

    def goals_on(self, thing: str, at: int) -> list[GoalState]:
        """Return the goals that moving a thing can serve at one moment."""
        return [goal for goal in self.snapshots[at].goals if thing in goal.things and not goal.forbids]

    def is_wanted(self, thing: str, at: int) -> bool:
        """Whether a good operator might pick a thing up at one moment."""
        snapshot = self.snapshots[at]
        must_come_out = any(thing in goal.things and not goal.is_met for goal in snapshot.goals)
        return must_come_out or thing in snapshot.may_handle or bool(self.goals_on(thing, at))

    def may_park(self, thing: str) -> bool:
        """Whether the task may need a thing to be put down away from its place, as a tool or a cover is."""
        return thing in self.snapshots[0].may_handle

    def spans(self, test: Callable[[Snapshot], object], gap_s: float, least_s: float) -> list[Span]:
        """Return the spans of the snapshots that pass a test. See `steady_spans`."""
        return self.steady_spans(map(test, self.snapshots), gap_s, least_s)

    def steady_spans(self, flags: Iterable[object], gap_s: float, least_s: float) -> list[Span]:
        """Return the spans in which a flag is true, given one flag for each snapshot.

        Contacts flicker, so breaks of up to `gap_s` are ignored. So are spans shorter than `least_s`, unless
        they last until the end.
        """
        edges = np.flatnonzero(np.diff([False, *map(bool, flags), False])).reshape(-1, 2).tolist()
        joined: list[Span] = []
        for start, stop in edges:
            if joined and start - joined[-1].stop <= gap_s * self.control_hz:
                start = joined.pop().start
            joined.append(Span(start, stop))
        least = least_s * self.control_hz
        return [span for span in joined if span.stop - span.start >= least or span.stop == len(self)]


def replay_history(journal: Journal) -> History:
    """Replay an episode, and return its snapshots."""
    episode = Episode(recorded_setup(journal))
    history = History(episode.setup.suite.control_hz)

    def note(source: str) -> None:
        history.steps.append(history.steps[-1] + (source != "waiting") if history.steps else 0)
        history.snapshots.append(episode.world.snapshot())
        history.disturbed.append(episode.world.disturbed if isinstance(episode.world, SimWorld) else "")

    note("")
    episode.on_step = note
    for _ in play(episode, journal.events()):
        pass
    return history
