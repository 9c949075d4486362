"""Replay a recorded episode as pairs of observation and action, one for each control step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lib.episode.machine import Episode
from lib.episode.playback import play
from lib.record.journal import Journal
from lib.replay.recorded import recorded_setup


@dataclass(frozen=True)
class Frame:
    """The images and state before one control step, and the action that was commanded in it."""

    instruction: str
    images: Mapping[str, np.ndarray]
    state: Mapping[str, float]
    action: Mapping[str, float]
    source: str  # "operator", "policy", or "waiting" for an answer


def replay_frames(journal: Journal, cameras: Sequence[str]) -> Iterator[Frame]:
    """Replay an episode, and yield a Frame with the named cameras' images for each control step."""
    episode = Episode(recorded_setup(journal))
    world = episode.world
    ready: list[Frame] = []

    def look() -> tuple[dict[str, np.ndarray], Mapping[str, float]]:
        return {name: world.render(name) for name in cameras}, world.sample().state

    seen = look()

    def keep(source: str) -> None:
        nonlocal seen
        ready.append(Frame(world.amended(world.instruction), *seen, world.sample().action, source))
        seen = look()

    episode.on_step = keep
    for _ in play(episode, journal.events()):
        yield from ready
        ready.clear()
