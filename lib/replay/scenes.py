"""Show a recorded episode step by step: by simulating it again, or else from the scene that it stored."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from lib.core.errors import UsageError
from lib.episode.machine import Episode
from lib.episode.pictures import jpeg, plain_images
from lib.episode.playback import catch_up, play
from lib.record.events import Event, StartEvent, WorldEvent, as_checkpoint
from lib.record.journal import Journal
from lib.record.scenes import unpack_poses
from lib.replay.recorded import recorded_setup
from lib.sim.drawing import StoredScene


class SimulatedReplay:
    """An episode whose task is defined in this process."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._episode = journal, Episode(recorded_setup(journal))
        self._has_moved = False
        self.instruction, self.cameras = self._episode.world.instruction, self._episode.setup.suite.cameras

    def render(self, camera: str) -> np.ndarray:
        """Return a camera's RGB image of the scene as it is now."""
        return self._episode.world.render(camera)

    def play(self, on_step: Callable[[str], None]) -> Iterator[None]:
        """Go through the episode, calling `on_step` with who supplied each step, and yielding at times."""
        self._episode.on_step = on_step
        return play(self._episode, self._journal.events())

    def images_after(self, events: Sequence[Event], as_packet: bool) -> dict[str, bytes]:
        """Return JPEG images, by camera, of the scene after the journal's first `events`.

        With `as_packet`, they are drawn as the operator's packet would show them.
        """
        episode = self._after(events)
        return dict(episode.packet().images if as_packet else plain_images(episode.world, self.cameras))

    def play_from(self, events: Sequence[Event], first: int, on_step: Callable[[str], None]) -> None:
        """Like `play`, but from the journal's event at index `first`. `on_step` may raise to stop it."""
        episode = self._after(events[:first])
        episode.on_step = on_step
        for _ in play(episode, events[first:]):
            pass

    def _after(self, events: Sequence[Event]) -> Episode:
        setup = self._episode.setup
        if self._has_moved and not (setup.suite.rewinds and any(map(as_checkpoint, events))):
            self._episode = Episode(setup)
        self._has_moved, self._episode.on_step = True, None
        catch_up(self._episode, events)
        return self._episode


class StoredReplay:
    """An episode that is drawn from its run folder alone. Its methods are those of `SimulatedReplay`."""

    def __init__(self, journal: Journal, start: StartEvent) -> None:
        layout, assets, self._start_pose = journal.scenes.get(start.scene)
        self._journal, self._scene = journal, StoredScene(layout, assets, self._start_pose)
        self.instruction, self.cameras = start.instruction, self._scene.cameras

    def render(self, camera: str) -> np.ndarray:
        return self._scene.render(camera)

    def play(self, on_step: Callable[[str], None]) -> Iterator[None]:
        return self._pose_each_step(self._journal.events(), on_step)

    def play_from(self, events: Sequence[Event], first: int, on_step: Callable[[str], None]) -> None:
        for _ in self._pose_each_step(events[first:], on_step):
            pass

    def _pose_each_step(self, events: Iterable[Event], on_step: Callable[[str], None]) -> Iterator[None]:
        for event in (each for each in events if isinstance(each, WorldEvent)):
            poses = iter(unpack_poses(event.poses, self._start_pose) if event.poses else ())
            for source, steps in (event.moved or {}).items():
                for _, pose in zip(range(steps), poses, strict=False):
                    self._scene.pose(pose)
                    on_step(source)
                    yield

    def images_after(self, events: Sequence[Event], as_packet: bool) -> dict[str, bytes]:
        moves = [event.poses for event in events if isinstance(event, WorldEvent) and event.poses]
        self._scene.pose(unpack_poses(moves[-1], self._start_pose)[-1] if moves else self._start_pose)
        return {camera: jpeg(Image.fromarray(self.render(camera))) for camera in self.cameras}


type Replay = SimulatedReplay | StoredReplay


def open_replay(journal: Journal) -> Replay:
    """Return an episode at its start. The stored scene is used if the task is unknown here or has changed."""
    try:
        return SimulatedReplay(journal)
    except UsageError:
        start = next((event for event in journal.events() if isinstance(event, StartEvent)), None)
        if not (start and start.scene):
            raise
    return StoredReplay(journal, start)
