"""An `answer` function for the test server that solves a run's tasks and passes `lib.check`."""

import io
import math
import threading
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from PIL import Image, ImageColor

from lib.core.interface import Call
from lib.episode.machine import Episode
from lib.episode.operators import Reference
from lib.episode.playback import catch_up
from lib.episode.sending import shows_scene
from lib.experts import reference_for
from lib.loopback.exchange import Json, Request
from lib.loopback.schemas import types_of
from lib.record.folder import RunFolder
from lib.record.journal import Journal
from lib.record.layout import CELLS
from lib.replay.recorded import recorded_setup

KEPT_EPISODES = 64


class ReferenceAnswers:
    """An `answer` function for `Server` that replies with the calls of each suite's reference script.

    The reference needs the simulator's true state, which no request holds. So this finds the episode by the
    header X-Client-Request-Id, and rebuilds it from `out`, the folder of the run or sweep. It makes a call
    only if the request shows that episode's current scene, so a client that sends an old one fails.

    Requests that belong to no episode, such as those of `lib.check`, get a valid call of an offered tool.
    """

    def __init__(self, out: str | Path) -> None:
        self._folder = RunFolder(out)
        self._episodes: LRUCache[str, Episode] = LRUCache(KEPT_EPISODES)
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Call | str:
        name = request.headers.get("x-client-request-id", "").rsplit("/", 1)[0]
        cell, _, episode_name = name.rpartition("/")
        folder = self._folder.path / CELLS / cell if self._folder.is_sweep() else self._folder.path
        path = folder / "episodes" / f"{episode_name}.jsonl"
        if not path.exists():
            if name and not name.startswith("check"):
                raise FileNotFoundError(
                    f"{self._folder.path} has no episode {name}. Give ReferenceAnswers the run's `out`."
                )
            return _answer_without_episode(request)
        journal = Journal(path)
        with self._lock:
            # A world that cannot be restored is replayed from its start.
            if name not in self._episodes or not self._episodes[name].setup.suite.rewinds:
                self._episodes[name] = Episode(recorded_setup(journal))
            episode = self._episodes[name]
            catch_up(episode, journal.events())
            packet = episode.packet()
            if not shows_scene(request.texts, packet):
                return "This request does not show the scene."
            script = reference_for(episode.setup.suite)
            return Reference(script, episode.world.truth, episode.unablated).answer(packet)


def _answer_without_episode(request: Request) -> Call | str:
    """Answer a request that is part of no episode, such as one from `lib.check`.

    It names the colour in the middle of the newest image if a tool asks for one, or else calls any tool.
    """
    for tool, schema in request.tools.items():
        for name, field in schema.get("properties", {}).items():
            colours = [each for each in field.get("enum", ()) if each in ImageColor.colormap]
            if colours and request.images:
                return Call(tool, _example(schema) | {name: _centre_colour(request.images[-1], colours)})
    return next((Call(tool, _example(schema) or {}) for tool, schema in request.tools.items()), "Hello.")


def _centre_colour(image_file: bytes, names: list[str]) -> str:
    with Image.open(io.BytesIO(image_file)) as image:
        rgb: Any = image.convert("RGB").getpixel((image.width // 2, image.height // 2))
    return min(names, key=lambda name: math.dist(ImageColor.getrgb(name), rgb))


def _example(schema: Json) -> Any:
    """Return a simple value that fits a JSON schema."""
    kinds = [kind.lower() for kind in types_of(schema)]
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return _example(schema["anyOf"][-1])
    if not kinds or "null" in kinds:
        return None
    if "object" in kinds:
        return {name: _example(field) for name, field in schema.get("properties", {}).items()}
    if "array" in kinds:
        return [_example(schema.get("items", {}))] * schema.get("minItems", 0)
    number = max(schema.get("minimum", -math.inf), min(1, schema.get("maximum", 1)))
    return {"string": "This is a check.", "boolean": False}.get(kinds[0], number)
