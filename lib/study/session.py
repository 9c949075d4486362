"""Operate one episode one tool call at a time, for a person or an agent, with no user interface."""

import json
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from filelock import Timeout

from lib.core.code_digest import keeping_digests
from lib.core.errors import Refusal, UsageError
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.policy import Policy
from lib.episode.driver import Driver
from lib.episode.isolation import isolated_policy
from lib.episode.machine import Episode
from lib.episode.pictures import plain_images
from lib.episode.setup import Setup
from lib.record.branches import undo_event
from lib.record.events import EndEvent, Event, InputEvent, Row, RowEvent, UndoEvent
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.rows import RowBuilder
from lib.record.table import refresh_table

LOCK_WAIT_S = 1.0
# With latency="measured" the wait is simulated, so cap it in case a person has walked away.
LONGEST_WAIT_S = 900.0


class EpisodeChanged(UsageError):
    """Another session has advanced the episode since this one last read it."""


@contextmanager
def locked_for_writing(journal: Journal) -> Iterator[None]:
    """Lock a journal as `journal.writing()` does, but raise UsageError rather than wait for long."""
    RunFolder(journal.path.parent.parent).working.mkdir(exist_ok=True)
    try:
        with journal.writing(LOCK_WAIT_S):
            yield
    except Timeout:
        raise UsageError("Another widget is writing this episode, or waiting for a model's answer.") from None


def position(events: list[Event]) -> int:
    """Return a number that changes whenever the episode gets a new input or an undo."""
    return max(
        (line for line, event in enumerate(events) if isinstance(event, InputEvent | UndoEvent)), default=0
    )


class Session:
    """One episode that a person or an agent operates, by passing one tool call at a time to `give`.

    It continues from the episode's journal, which it locks only briefly.
    """

    def __init__(
        self,
        setup: Setup,
        journal: Journal,
        policy: Policy | None,
        closing_event: Callable[[Setup, Journal], Event] | None = None,
    ) -> None:
        """Open an episode from its journal.

        `closing_event` makes one more event for the journal, just before the episode's end.
        """
        self._closing_event = closing_event
        self.setup, self.journal, self._policy = setup, journal, policy
        self._policy_stack = ExitStack()
        weakref.finalize(self, self._policy_stack.close)  # a widget is never closed, only dropped
        self.folder = RunFolder(journal.path.parent.parent)
        self.episode = Episode(setup)
        self.packet: Packet | None = None  # None once the episode has ended
        self.images: dict[str, bytes] = {}  # the packet's images, or the final scene's
        self.events: list[Event] = []
        self.row: Row = {}
        self._is_consistent = False  # false after a fault, which may have left the world in mid-step
        with locked_for_writing(journal):
            self._load()

    def give(self, call: Call) -> None:
        """Run or refuse a tool call, exactly as if a model had made it."""
        with self._exclusive_access():
            if self.packet is None:
                raise UsageError("The episode has ended.")
            self._is_consistent = False
            wait_s = min(time.monotonic() - self._asked_at_s, LONGEST_WAIT_S)
            self._driver.give(call, round(wait_s, 3))
            self._advance(self.images)

    def undo(self) -> None:
        """Go back to the start of the last decision. The episode is then marked as not comparable."""
        with self._exclusive_access():
            if not (event := undo_event(self.events)):
                raise UsageError("There is nothing to undo.")
            had_ended = self.packet is None
            self.journal.append(event, durable=True)
            self._load()
        if had_ended:
            refresh_table(self.folder)

    def refresh(self) -> None:
        """Read the journal again. Raise EpisodeChanged, after catching up, if the episode has advanced."""
        with self._exclusive_access():
            pass

    def refusal(self, call: Call) -> str:
        """Return why a call would be refused, or "" if it would run. Nothing is simulated."""
        if self.packet is None:
            return "the episode has ended"
        if not self._is_consistent:
            return ""
        text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        try:
            arguments = self.episode.parse(call.tool, text, self.packet.allowed)
            is_computed = arguments.get("code") and not arguments.get("sequence")  # known only once it runs
            if call.tool in ("accept", "act", "edit") and not is_computed:
                self.episode.motion(call.tool, arguments)
        except Refusal as cause:
            return str(cause)
        return ""

    @contextmanager
    def _exclusive_access(self) -> Iterator[None]:
        with locked_for_writing(self.journal):
            seen, events = position(self.events), list(self.journal.events())
            if position(events) != seen or not self._is_consistent:
                self._load()
            else:
                self._read_events(events)
            if position(self.events) != seen:
                raise EpisodeChanged(
                    "This episode has moved on elsewhere, so nothing was sent. Here it is now."
                )
            yield

    def _load(self) -> None:
        self._is_consistent = False
        if self.events and not self.setup.suite.rewinds:
            self.episode = Episode(self.setup)
        self._policy_stack.close()  # the policy must not remember what an undo took back
        self._policy_stack.enter_context(keeping_digests(self._policy))
        self._driver = Driver(
            self.episode,
            self.journal,
            self._policy_stack.enter_context(isolated_policy(self._policy, self.setup)),
        )
        self._advance({})

    def _advance(self, shown: dict[str, bytes]) -> None:
        packet = self._driver.next_packet()
        if packet is None:
            self._policy_stack.close()
            self.images = dict(plain_images(self.episode.world, self.setup.suite.cameras))
        else:
            # Within a decision the scene is the same, so only a close look is new.
            kept = shown if packet.turn else {}
            self.images = {
                name: kept[name] if name in kept and name != "look" else packet.images[name]
                for name in packet.images
            }
        self.packet = packet and replace(packet, images=self.images)
        row_builder = self._read_events(list(self.journal.events()))
        if packet is None and not isinstance(self.events[-1], EndEvent):
            if self._closing_event:
                self.journal.append(event := self._closing_event(self.setup, self.journal))
                row_builder(event)
            self._driver.conclude(row_builder)
            self._read_events([*self.events, self.journal.last()])
            refresh_table(self.folder)
        self._is_consistent, self._asked_at_s = True, time.monotonic()

    def _read_events(self, events: list[Event]) -> RowBuilder:
        row_builder = RowBuilder()
        for event in events:
            row_builder(event)
        self.events, self.row = (
            events,
            last.row if isinstance(last := events[-1], RowEvent) else row_builder.row(),
        )
        return row_builder
