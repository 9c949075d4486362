"""Render still pictures of a recorded episode by replaying it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from lib.core import typed
from lib.core.errors import choose
from lib.core.trajectory import Trajectory
from lib.episode.machine import Episode
from lib.episode.playback import catch_up
from lib.record.events import Event
from lib.record.journal import Journal
from lib.record.rows import operator_name, read_row
from lib.replay.recorded import find_journal, recorded_setup
from lib.replay.scenes import Replay, open_replay

KEPT_WORLDS = 4


def filmstrip(
    out: str | Path,
    task: str,
    seed: int,
    condition: str,
    *,
    frames: int = 5,
    camera: str | None = None,
    branch: str = "",
    repeat: int = 0,
    cell: str = "",
) -> dict[str, np.ndarray]:
    """Replay one episode, and return evenly spaced pictures from its start to its end.

    Args:
        out: The folder of a run or a sweep.
        task: The episode's task.
        seed: The episode's seed.
        condition: "direct", "hybrid" or "policy".
        frames: How many pictures to take, from 2 to 40.
        camera: The camera's name; by default the suite's first.
        branch: The name of a branch or a fork of the episode; by default the original.
        repeat: Which repeat of the case, from 0.
        cell: In a sweep, the episode's cell, as the table's column gives it.

    Returns:
        RGB images for `plots.gallery`, each keyed by its time in seconds and who supplied that step.
    """
    journal = find_journal(out, task, seed, condition, branch, repeat, cell)
    replay, row = open_replay(journal), read_row(journal)
    control_hz, last_step = journal.plan().control_hz, row["steps"] + row["waiting_steps"]
    camera = choose("camera", camera or replay.cameras[0], replay.cameras)
    due = np.linspace(0, last_step, typed.whole("frames", frames, 2, 40)).round()
    pictures, step = {"start": replay.render(camera)}, 0

    def film(source: str) -> None:
        nonlocal step
        if (step := step + 1) in due:
            who = operator_name(row) if source == "operator" else source
            ending = f", {row['end'].replace('_', ' ')}" if step == last_step else ""
            pictures[f"{step / control_hz:.2f} s: {who}{ending}"] = replay.render(camera)

    for _ in replay.play(film):
        pass
    return pictures


def journey(
    out: str | Path,
    task: str,
    seed: int,
    condition: str,
    *,
    branch: str = "",
    repeat: int = 0,
    cell: str = "",
    frames: int = 6,
) -> Trajectory:
    """Replay one navigation episode, and return its trajectory for `plots.journey`.

    Args:
        out: The folder of a run or a sweep.
        task: The episode's task.
        seed: The episode's seed.
        condition: "direct", "hybrid" or "policy".
        branch: The name of a branch or a fork of the episode; by default the original.
        repeat: Which repeat of the case, from 0.
        cell: In a sweep, the episode's cell, as the table's column gives it.
        frames: How many pictures to take, from 1 to 12, evenly spread from the first step to the last.

    Returns:
        The floor plan, the robot's path in metres and the pictures.
    """
    frames = typed.whole("frames", frames, 1, 12)
    journal = find_journal(out, task, seed, condition, branch, repeat, cell)
    episode = Episode(recorded_setup(journal))
    catch_up(episode, journal.events())
    return replace(episode.world.trajectory(frames), row=read_row(journal))


class FrameCache:
    """Renders the scenes for which a record has no images.

    It reuses the last few simulated worlds, and is not thread-safe.
    """

    def __init__(self) -> None:
        self._replays: LRUCache[Path, Replay] = LRUCache(KEPT_WORLDS)

    def after(self, journal: Journal, events: Sequence[Event], *, as_packet: bool) -> dict[str, bytes]:
        """Return JPEG images, by camera, of the scene after `events`, which are a journal's first events.

        With `as_packet`, they are drawn as the operator's packet would show them.
        """
        return self.replay(journal).images_after(events, as_packet)

    def replay(self, journal: Journal) -> Replay:
        """Return the episode's replay, in whatever state its last use left it."""
        if journal.path not in self._replays:
            self._replays[journal.path] = open_replay(journal)
        return self._replays[journal.path]
