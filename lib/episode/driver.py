"""Run an episode: call its policy, sandbox and operator, and write each event to the journal."""

import time
from collections.abc import Callable
from dataclasses import replace

from lib.core.errors import EpisodeError
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.policy import Policy
from lib.episode.machine import Episode, Propose
from lib.episode.operators import Operator
from lib.episode.own_aids import AidCall
from lib.episode.pictures import LazyImages
from lib.episode.playback import catch_up
from lib.episode.sandbox import Calculation
from lib.record.events import EndEvent, ImageEvent
from lib.record.journal import Journal
from lib.record.rows import RowBuilder


class Driver:
    """Runs an episode, continuing from whatever its journal already holds.

    `checkpoint` is called between events, and may raise an exception to stop the episode there.
    """

    def __init__(
        self,
        episode: Episode,
        journal: Journal,
        policy: Policy | None,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> None:
        self.episode, self.journal, self._policy, self._checkpoint = episode, journal, policy, checkpoint
        if not catch_up(episode, journal.events()):
            journal.append(episode.start())

    def next_packet(self) -> Packet | None:
        """Run until the operator is needed and return its packet, or None if the episode has ended."""
        while (need := self.episode.need()) is not None:
            self._checkpoint()
            if isinstance(need, Propose):
                assert self._policy, "a condition with proposals has a policy"
                chunk = self._policy.propose(need.observation, need.instruction)
                self.journal.append(self.episode.give_proposal(chunk))
            elif isinstance(need, Calculation | AidCall):
                self.journal.append(self.episode.give_calculation(need.run()))
            else:
                return self._recording(need)
        return None

    def give(self, call: Call, wait_s: float) -> None:
        """Run and record the operator's call, which took `wait_s` seconds to arrive."""
        code = self.episode.code_in(call)
        self.journal.append(self.episode.give_call(call, wait_s, code.compute() if code else None))

    def run(self, operator: Operator) -> None:
        """Ask the operator for calls until the episode ends."""
        while packet := self.next_packet():
            asked_at = time.perf_counter()
            call = operator.answer(packet)
            if not isinstance(call, Call):
                raise EpisodeError(f"an operator must answer with a lib.Call; got {type(call).__name__}")
            self.give(call, time.perf_counter() - asked_at if call.wait_s is None else call.wait_s)

    def conclude(self, row_builder: RowBuilder) -> None:
        """Write the journal's last event, which holds the episode's row of the table."""
        self.journal.append(EndEvent(row=row_builder.row(**self.episode.ending())))

    def _recording(self, packet: Packet) -> Packet:
        """Return a copy of the packet that saves each image to the record when the operator reads it."""

        def keep(name: str) -> bytes:
            image = packet.images[name]
            file = self.journal.images.put(image)
            self.journal.append(ImageEvent(decision=packet.decision, turn=packet.turn, name=name, file=file))
            return image

        return replace(packet, images=LazyImages(tuple(packet.images), keep))
