"""Run an episode: call its policy, sandbox and operator, and write each event to the journal."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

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
from lib.record.events import EndEvent, ImageEvent, StartEvent, WorldEvent
from lib.record.journal import Journal
from lib.record.rows import RowBuilder
from lib.record.scenes import pack_poses


class Driver:
    """Runs an episode, continuing from whatever its journal already holds.

    `checkpoint` is called between events, and may raise an exception to stop the episode there.
    `before_images` is called once, before the operator first gets an image.
    """

    def __init__(
        self,
        episode: Episode,
        journal: Journal,
        policy: Policy | None,
        checkpoint: Callable[[], None] = lambda: None,
        before_images: Callable[[], None] = lambda: None,
    ) -> None:
        self.episode, self.journal, self._policy, self._checkpoint = episode, journal, policy, checkpoint
        self._before_images = cache(before_images)
        start = next((event for event in journal.events() if isinstance(event, StartEvent)), None)
        stores_scene = bool(start.scene) if start else episode.setup.stores_scene
        self._drawing = episode.world.drawing() if stores_scene else None
        self._poses: list[np.ndarray] = []  # after each step since the last event
        scene = self._store_scene()  # a fork's folder does not have it yet
        if not catch_up(episode, journal.events()):
            journal.append(replace(episode.start(), scene=scene))
        if drawing := self._drawing:
            episode.on_step = lambda source: self._poses.append(drawing.pose())

    def next_packet(self) -> Packet | None:
        """Run until the operator is needed and return its packet, or None if the episode has ended."""
        while (need := self.episode.need()) is not None:
            self._checkpoint()
            if isinstance(need, Propose):
                assert self._policy, "a condition with proposals has a policy"
                chunk = self._policy.propose(need.observation, need.instruction)
                self._append(self.episode.give_proposal(chunk))
            elif isinstance(need, Calculation | AidCall):
                self.journal.append(self.episode.give_calculation(need.run()))
            else:
                return self._recording(need)
        return None

    def give(self, call: Call, wait_s: float) -> None:
        """Run and record the operator's call, which took `wait_s` seconds to arrive."""
        code = self.episode.code_in(call)
        self._append(self.episode.give_call(call, wait_s, code.compute() if code else None))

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

    def _store_scene(self) -> str:
        """Store the drawing, if there is one, while the world is at its start. Return its name, or ""."""
        if self._drawing is None:
            return ""
        self._start_pose = self._drawing.pose()
        return self.journal.scenes.put(self._drawing, self._start_pose)

    def _append(self, event: WorldEvent) -> None:
        if self._poses:
            event.poses = pack_poses(self._poses, self._start_pose)
            self._poses.clear()
        self.journal.append(event)

    def _recording(self, packet: Packet) -> Packet:
        """Return a copy of the packet that saves each image to the record when the operator reads it."""

        def keep(name: str) -> bytes:
            self._before_images()
            image = packet.images[name]
            file = self.journal.images.put(image)
            self.journal.append(ImageEvent(decision=packet.decision, turn=packet.turn, name=name, file=file))
            return image

        return replace(packet, images=LazyImages(tuple(packet.images), keep))
