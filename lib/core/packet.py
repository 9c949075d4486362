"""The packet, which holds everything that an operator is told, and the text that a model reads it as."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lib.core.interface import Interface


@dataclass(frozen=True)
class Briefing:
    """What the operator is told that stays the same for the whole episode, such as its prompt and limits."""

    rules: str  # the prompt, filled in for the suite and the condition
    task: str  # the instruction, the completion rules, the limits and the fixed cameras
    tools: tuple[Interface, ...]
    has_history: bool = True  # if false, a model is sent nothing of its earlier decisions


@dataclass(frozen=True)
class Packet:
    """Everything that the operator is shown when it is asked for one tool call.

    One decision takes several packets if a call is refused, or uses `calculate`, `look` or `note`.

    Attributes:
        briefing: What stays the same for the whole episode: its `rules`, its `task` and its `tools`.
        decision: The number of this decision, from 0.
        turn: How many calls were already made in this decision. The scene is new only at turn 0.
        status: The counts `step`, `steps_left` and `decisions_left`.
        observation: The measurements that the suite allows an operator to see, by name.
        cameras: The calibration of the cameras that move.
        proposal: For each end effector, rows of [step, x, y, z, qw, qx, qy, qz, gripper] at some of the
            policy's proposed steps. It is None if there is nothing to review.
        last_source: Who supplied the last motion: "operator" or "policy".
        result: The result of the operator's last call.
        shown_once: A cue that is given at this decision only.
        note: The operator's working memory.
        allowed: The names of the tools that may be called now.
        images: The JPEG bytes of each image, by name. An image is rendered when it is first read.
        policy_instruction: The operator's replacement for the policy's instruction, if there is one.
        proposal_also: What the proposal does that its rows do not show, in words.
        not_wanted: The images that a model is not sent, unless its history was just cut.
    """

    briefing: Briefing
    decision: int
    turn: int
    status: Mapping[str, int]
    observation: Mapping[str, Any]
    cameras: Mapping[str, Any]
    proposal: Mapping[str, list[list[float]]] | None
    last_source: str | None
    result: str
    shown_once: str
    note: str
    allowed: tuple[str, ...]
    images: Mapping[str, bytes]
    policy_instruction: str = ""
    proposal_also: tuple[str, ...] = ()
    not_wanted: tuple[str, ...] = ()


def compact_json(value: Any) -> str:
    """Write a value as JSON in as few tokens as possible: without spaces, and with 1 for 1.0."""
    return json.dumps(_without_trailing_zeros(value), separators=(",", ":"), ensure_ascii=False)


def scene_of(seen: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that a model is sent as JSON, from `vars(packet)` or a recorded call's `saw`."""
    names = ("cameras", "policy_instruction", "proposal", "proposal_also")
    scene = {**seen.get("status", {}), **seen.get("observation", {})}
    return scene | {name: seen[name] for name in names if seen.get(name)}


def scene_text(packet: Packet) -> str:
    """Return the text that a model reads about an observation: a line of JSON, then any one-time message."""
    return compact_json(scene_of(vars(packet))) + cue_text(packet)


def cue_text(packet: Packet) -> str:
    """Return the line of text for a message that the operator is shown only once, or else ""."""
    return f"\nShown only once: {packet.shown_once}" if packet.shown_once else ""


def _without_trailing_zeros(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, Mapping):
        return {name: _without_trailing_zeros(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_trailing_zeros(item) for item in value]
    return value
