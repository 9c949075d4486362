"""Render a recorded episode in the background: the scene at one control step, or every step in real time."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from PIL import Image

from lib.episode.pictures import jpeg
from lib.record.events import Event
from lib.record.journal import Journal
from lib.record.timeline import TimelineEntry
from lib.replay.frames import FrameCache
from lib.replay.scenes import Replay

MAX_FRAME_HZ = 25
MAX_SKIP_S = 0.5  # where the physics is slower than real time, the film slows down and skips no more

type Images = dict[str, bytes]


class Clock:
    """Chooses the control step of each frame for one or two projectors, and keeps them to real time."""

    def __init__(self, projectors: int, first_step: int, last_step: int, control_hz: float) -> None:
        self.step, self._last_step, self._hz = first_step, last_step, control_hz
        self._zero_s: float | None = None  # when step 0 was due
        self._barrier = threading.Barrier(projectors, self._advance)

    def next_step(self) -> int:
        """Wait until the next frame is due, and return its step. Raise BrokenBarrierError after the last."""
        self._barrier.wait()
        return self.step

    def stop(self) -> None:
        """Make every projector stop at its next frame."""
        self._barrier.abort()

    def _advance(self) -> None:
        if self.step >= self._last_step:
            raise threading.BrokenBarrierError
        now_s, hz = time.monotonic(), self._hz
        if self._zero_s is None:
            self._zero_s = now_s - self.step / hz
        late_steps = math.floor((now_s - self._zero_s) * hz) - self.step
        stride = min(max(late_steps, math.ceil(hz / MAX_FRAME_HZ)), math.ceil(MAX_SKIP_S * hz))
        self.step = min(self.step + stride, self._last_step)
        self._zero_s += max(0, late_steps - stride) / hz
        time.sleep(max(0, self._zero_s + self.step / hz - now_s))


class _Arrived(Exception):
    """Ends a replay in the middle of a motion."""


class Projector:
    """Does one pane's rendering, a job at a time, on a thread of its own."""

    def __init__(self) -> None:
        self._frames, self.executor = FrameCache(), ThreadPoolExecutor(1, "projector")

    def after(self, journal: Journal, events: Sequence[Event], *, as_packet: bool) -> Future[Images]:
        """Start rendering the scene after these events."""
        return self.executor.submit(self._frames.after, journal, events, as_packet=as_packet)

    def during(
        self, journal: Journal, events: Sequence[Event], entry: TimelineEntry, step: int
    ) -> Future[Images]:
        """Start rendering the scene at a control step within an entry's motion."""

        def on_step(replay: Replay, now: int) -> None:
            if now == step:
                images.update(_rendered(replay, replay.cameras))
                raise _Arrived

        def render() -> Images:
            with suppress(_Arrived):
                self._replay(journal, events, entry, on_step)
            return images

        images: Images = {}
        return self.executor.submit(render)

    def play(
        self,
        journal: Journal,
        events: Sequence[Event],
        entry: TimelineEntry,
        clock: Clock,
        camera: Callable[[], str],
        show: Callable[[int, Images], None],
    ) -> Future[None]:
        """Start playing from within an entry. Only one camera is rendered, for a higher frame rate."""
        due = 0

        def on_step(replay: Replay, now: int) -> None:
            nonlocal due
            due = due or clock.next_step()  # the clock starts once the world is built
            if now >= due:
                show(now, _rendered(replay, [camera() if camera() in replay.cameras else replay.cameras[0]]))
                due = clock.next_step()

        def play() -> None:
            try:
                with suppress(threading.BrokenBarrierError):
                    self._replay(journal, events, entry, on_step)
                    while True:  # the other episode may be longer
                        show(clock.step, {})
                        clock.next_step()
            finally:
                clock.stop()

        return self.executor.submit(play)

    def _replay(
        self,
        journal: Journal,
        events: Sequence[Event],
        entry: TimelineEntry,
        on_step: Callable[[Replay, int], None],
    ) -> None:
        replay, step = self._frames.replay(journal), entry.step

        def count(source: str) -> None:
            nonlocal step
            if source != "waiting":
                on_step(replay, step := step + 1)

        replay.play_from(events, entry.before, count)


def _rendered(replay: Replay, cameras: Sequence[str]) -> Images:
    return {name: jpeg(Image.fromarray(replay.render(name))) for name in cameras}
