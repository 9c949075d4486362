"""Replay a recorded episode as pairs of observation and action."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from lib.core.world import Sample, World
from lib.episode.machine import Episode
from lib.episode.playback import play
from lib.record.journal import Journal
from lib.replay.recorded import recorded_setup


@dataclass(frozen=True)
class Frame:
    """One row of a dataset: what was seen at a moment, and the action that was then commanded."""

    instruction: str
    images: Mapping[str, np.ndarray]  # by feature
    vectors: Mapping[str, ArrayLike]  # the state and the action, by feature
    source: str  # "operator", "policy", or "waiting" for an answer
    names: Mapping[str, list[str]] = field(default_factory=dict)  # of the numbers in each vector


def replay_steps[Seen](
    journal: Journal, look: Callable[[World, int], Seen]
) -> Iterator[tuple[Seen, Sample, str]]:
    """Replay an episode. For each step, yield `look(world, step)` from before it, the world's sample from
    after it, and who supplied it.
    """
    episode = Episode(recorded_setup(journal))
    ready: list[tuple[Seen, Sample, str]] = []
    seen, step = look(episode.world, 0), 0

    def keep(source: str) -> None:
        nonlocal seen, step
        ready.append((seen, episode.world.sample(), source))
        seen = look(episode.world, step := step + 1)

    episode.on_step = keep
    for _ in play(episode, journal.events()):
        yield from ready
        ready.clear()


def replay_frames(journal: Journal, cameras: Sequence[str]) -> Iterator[Frame]:
    """Yield a Frame for each control step, in the suite's own units and with LeRobot's usual features."""

    def look(world: World, step: int) -> tuple[str, dict[str, np.ndarray], Mapping[str, float]]:
        images = {f"observation.images.{name}": world.render(name) for name in cameras}
        return world.amended(world.instruction), images, world.sample().state

    for (instruction, images, state), after, source in replay_steps(journal, look):
        named = {"observation.state": state, "action": after.action}
        vectors = {key: list(values.values()) for key, values in named.items()}
        yield Frame(
            instruction, images, vectors, source, {key: list(values) for key, values in named.items()}
        )
