"""What a model or an agent is sent of a packet: the cameras that it asked for, and only what has changed."""

import io
import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lib.core.packet import Packet, compact_json, cue_text, scene_of, scene_text

CLOSE_LOOK = "The close look:"

# Two renders of one scene differ slightly, and JPEG magnifies that. These are in levels of 255.
NOISE_AT_MOST, MEAN_NOISE_AT_MOST = 12, 0.25


class Part(NamedTuple):
    """A text, and the JPEG images that follow it, by name."""

    text: str
    images: Mapping[str, bytes]


@dataclass(frozen=True)
class Known:
    """What the operator has been sent since its history began: the scene, and each camera's last image."""

    scene: Mapping[str, Any] = field(default_factory=dict)
    images: Mapping[str, bytes] = field(default_factory=dict)

    def after(self, packet: Packet, parts: Iterable[Part]) -> "Known":
        """Return what the operator knows once it has been sent these parts of a packet."""
        sent = {name: image for part in parts for name, image in part.images.items()}
        return Known(scene_of(vars(packet)), {**self.images, **sent})


def parts_to_send(packet: Packet, known: Known | None) -> list[Part]:
    """Return what to send of a packet. If `known` is None, the history is empty and all of it is sent."""
    names = [name for name in packet.images if name != "look"]
    if known is None:
        parts = [Part(scene_text(packet), {name: packet.images[name] for name in names})]
    else:
        wanted = {name: packet.images[name] for name in names if name not in packet.not_wanted}
        same = [name for name, image in wanted.items() if _look_alike(image, known.images.get(name))]
        new = {name: image for name, image in wanted.items() if name not in same}
        if packet.turn:  # the robot has not moved, so at most a camera that was left out is new
            parts = [Part(_caption(new, ()), new)] if new else []
        elif len(new) == len(names):
            parts = [Part(changes_text(packet, known.scene), new)]
        else:
            parts = [Part(changes_text(packet, known.scene), {}), Part(_caption(new, same), new)]
    return parts + [Part(CLOSE_LOOK, {"look": packet.images["look"]}) for _ in {"look"} & set(packet.images)]


def changes_text(packet: Packet, scene_before: Mapping[str, Any]) -> str:
    """Return the text of `scene_text` with only the fields that changed. A field that has gone is null."""
    before, now = (json.loads(compact_json(each)) for each in (scene_before, scene_of(vars(packet))))
    return compact_json({"step": now["step"]} | _changes(before, now)) + cue_text(packet)


def read_scene(texts: Iterable[str]) -> dict[str, Any]:
    """Return the current scene from a request's texts, by applying each line of changes to the one before."""
    scene: dict[str, Any] = {}
    for text in texts:
        if text.startswith('{"step":'):
            scene = _with_changes(scene, json.loads(text.partition("\n")[0]))
    return scene


def shows_scene(texts: Iterable[str], packet: Packet) -> bool:
    """Return whether a reader of these texts knows every field of the packet's scene, and no other."""
    return _with_changes({}, read_scene(texts)) == read_scene([scene_text(packet)])


def is_caption(text: str, names: Collection[str]) -> bool:
    """Return whether a text only says which of these images follow, and which are unchanged."""
    name = f"({'|'.join(map(re.escape, names))})"
    listed = f"{name}(, {name})*"
    return bool(re.fullmatch(rf"Images: ({listed}|none)\.( Unchanged: {listed}\.)?", text))


def _caption(new: Iterable[str], same: Collection[str]) -> str:
    return f"Images: {', '.join(new) or 'none'}." + f" Unchanged: {', '.join(same)}." * bool(same)


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON merge patch (RFC 7386) that turns one object into another."""
    changes = {}
    for name, value in now.items():
        if isinstance(value, dict) and isinstance(before.get(name), dict):
            if inner := _changes(before[name], value):
                changes[name] = inner
        elif value != before.get(name):
            changes[name] = value
    return changes | {name: None for name in before if name not in now}


def _with_changes(before: Any, changes: Any) -> Any:
    if not isinstance(changes, dict):
        return changes
    merged = dict(before) if isinstance(before, dict) else {}
    merged |= {name: _with_changes(merged.get(name), value) for name, value in changes.items()}
    return {name: value for name, value in merged.items() if value is not None}


def _look_alike(image: bytes, other: bytes | None) -> bool:
    """Return whether two JPEG images differ by no more than rendering noise."""
    if other is None or image == other:
        return other is not None
    # Most pairs differ plainly, which shows in a miniature that is far quicker to decode.
    if _difference(image, other, in_miniature=True).max() > 2 * NOISE_AT_MOST:
        return False
    difference = _difference(image, other, in_miniature=False)
    return bool(difference.max() <= NOISE_AT_MOST and difference.mean() <= MEAN_NOISE_AT_MOST)


def _difference(image: bytes, other: bytes, in_miniature: bool) -> np.ndarray:
    """Return by how many levels two JPEG images differ at each pixel: 255 if their sizes differ."""
    pair = [Image.open(io.BytesIO(each)) for each in (image, other)]
    if pair[0].size != pair[1].size:
        return np.array(255)
    for each in pair if in_miniature else ():
        each.draft("L", (1, 1))
    return np.abs(np.asarray(pair[0], np.int16) - np.asarray(pair[1], np.int16))
