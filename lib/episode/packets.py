"""Build the operator's packets from what the world allows it to observe."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.errors import EpisodeError
from lib.core.packet import Briefing, Packet, compact_json
from lib.core.world import Path, World
from lib.episode import pictures
from lib.episode.depth_picture import depth_picture
from lib.episode.senses import Senses
from lib.episode.setup import Setup, shipped_prompt
from lib.episode.tools import FRAMES, MAX_AIDS
from lib.episode.view import View, depth_name
from lib.record.events import Progress

PROPOSAL_STEPS = (1, 3, 5, 10, 15, 25)  # a packet also shows the last step and the gripper's first change


@dataclass
class OpenDecision:
    """The state of the operator's decision in progress, which may take several calls.

    It is discarded when the decision ends.
    """

    turn: int = 0
    aids: int = 0  # how many have been called
    refusals: list[str] = field(default_factory=list)
    owed_s: float = 0.0  # the operator's latency, which is simulated before the next motion
    tokens: int = 0  # used in the episode so far, as the last call reported
    actions: np.ndarray | None = None
    paths: dict[str, Path] = field(default_factory=dict)
    pending: tuple[str, Mapping[str, Any]] | None = None  # an aid's name and arguments, until it has run
    arrays: dict[str, Any] = field(default_factory=dict)  # encoded arrays saved for this decision only
    look: tuple[str, tuple[int, int, int, int]] | None = None
    recorded_frames: str | None = None  # in a replay, which then renders none
    # The pictures that the policy was given, by control step and camera, so that they are rendered once.
    rendered: dict[tuple[int, str], np.ndarray] = field(default_factory=dict)
    packet: Packet | None = None
    is_over: bool = False


def assemble(
    setup: Setup, senses: Senses, briefing: Briefing, progress: Progress, decision: OpenDecision
) -> Packet:
    """Build the packet: all that the operator is shown for its next call.

    Its images are rendered when first read.
    """
    view, world, look = setup.view, senses.world, decision.look

    def make_image(name: str) -> bytes:
        if decision.is_over:
            raise EpisodeError("a packet's images must be read before it is answered")
        if look and name == "look":
            return pictures.jpeg(pictures.close_look(senses, *look))
        if name == FRAMES:
            return base64.b64decode(progress.frames)
        if name not in view.cameras:
            depth_of = {depth_name(camera): camera for camera in view.cameras}
            return pictures.jpeg(depth_picture(senses.depth_m(depth_of[name])))
        image = senses.picture(name, rendered=decision.rendered.get((progress.step, name)))
        if setup.review and (camera := senses.calibrations([name]).get(name)):
            pictures.draw_paths(image, camera, decision.paths, setup.review.max_accept_steps)
        return pictures.jpeg(image)

    cameras = senses.calibrations(senses.moving_cameras) if setup.lists_calibration else {}
    paths = decision.paths if view.has("proprioception") else _from_first_step(decision.paths)
    has_past = view.has("history")
    return Packet(
        briefing=briefing,
        decision=progress.decision,
        turn=decision.turn,
        status={
            "step": progress.step,
            "steps_left": setup.task.horizon_steps - progress.step,
            "decisions_left": setup.max_decisions - progress.decision,
            **({"tokens_left": max(0, setup.token_limit - progress.tokens)} if setup.token_limit else {}),
        },
        observation=senses.observation(),
        cameras={name: camera.describe() for name, camera in cameras.items()},
        proposal=proposal_rows(paths) or None,
        last_source=progress.last_source if has_past else None,
        result=progress.result if has_past or decision.turn else "",
        shown_once=world.shown_once(),
        note=progress.note,
        allowed=tuple(
            each.name for each in setup.tools if decision.aids < MAX_AIDS or each.name not in view.aids
        ),
        images=pictures.LazyImages(
            (*view.image_names, *[FRAMES] * bool(progress.frames), *(["look"] if look else [])), make_image
        ),
        policy_instruction="" if progress.instruction == world.instruction else progress.instruction,
        proposal_also=proposal_changes(paths),
        not_wanted=_not_wanted(view, progress, decision),
    )


def _not_wanted(view: View, progress: Progress, decision: OpenDecision) -> tuple[str, ...]:
    """Return the images to leave out: those not asked for, and any already sent for this observation."""
    chosen, looked_at = progress.next_cameras or view.cameras, decision.look and decision.look[0]
    if decision.turn:
        cameras = [name for name in view.cameras if name in chosen or name != looked_at]
    else:
        cameras = [name for name in view.cameras if name not in chosen]
    return (*(image for name in cameras for image in view.images_of(name)), *[FRAMES] * bool(decision.turn))


def brief(setup: Setup, world: World) -> Briefing:
    """Build the briefing: the prompt, the task, its limits, the fixed cameras and any guidance."""
    view, (width_px, height_px) = setup.view, setup.view.image_size_px
    lines = [
        f"Task: {world.instruction}",
        f"Complete when: {world.completion_rules}",
        f"Limits: {setup.task.horizon_steps} steps at {setup.suite.control_hz:g} Hz, "
        f"{setup.max_decisions} decisions.",
    ]
    if view.cameras:
        lines.append(f"Images are {width_px}x{height_px}, in this order: {', '.join(view.image_names)}.")
    if view.has("depth"):
        lines.append(shipped_prompt("depth"))
    cameras = Senses(view, world).calibrations() if setup.lists_calibration else {}
    if fixed := {name: each.describe() for name, each in cameras.items() if not each.moves}:
        lines.append(f"Fixed cameras: {compact_json(fixed)}")
    if view.has("calibration") and (others := [c for c in view.cameras if c not in view.calibrated_cameras]):
        lines.append(f"Not calibrated: {', '.join(others)}.")
    if setup.guidance:
        lines.append(f"\nGuidance from earlier experience:\n\n{setup.guidance}")
    return Briefing(setup.rules, "\n".join(lines), setup.tools, view.has("history"))


def _from_first_step(paths: Mapping[str, Path]) -> dict[str, Path]:
    """Return paths as the shift and the turn since their first step, which hide the robot's pose."""
    relative = {}
    for name, path in paths.items():
        rotations = Rotation.from_quat(path.orientation_wxyz, scalar_first=True)
        turns_wxyz = (rotations * rotations[0].inv()).as_quat(canonical=True, scalar_first=True)
        relative[name] = replace(
            path,
            position_m=path.position_m - path.position_m[0],
            orientation_wxyz=turns_wxyz,
            changes=tuple(re.sub(r"\S+ -> ", "to ", each) for each in path.changes),
        )
    return relative


def proposal_rows(paths: Mapping[str, Path]) -> dict[str, list[list[float]]]:
    """Sample each end effector's proposed path as rows of [step, x, y, z, qw, qx, qy, qz, gripper]."""
    rows = {}
    for name, path in paths.items():
        length = len(path.gripper)
        first_switch = np.flatnonzero(np.diff(path.gripper < 0.5))[:1] + 2
        steps = np.unique([*(step for step in PROPOSAL_STEPS if step < length), *first_switch, length])
        table = np.column_stack(
            [path.position_m.round(3), path.orientation_wxyz.round(3), path.gripper.round(2)]
        )
        rows[name] = np.column_stack([steps, table[steps - 1]]).tolist()
    return rows


def proposal_changes(paths: Mapping[str, Path]) -> tuple[str, ...]:
    """Describe in words what a policy's proposal does that the samples of `proposal_rows` do not show.

    The rows show only a gripper's first switch, and nothing of a hand's shape.
    """
    changes = []
    for name, path in paths.items():
        closed = path.gripper < 0.5
        later_rows = np.flatnonzero(np.diff(closed) & (not path.is_base))[1:] + 1
        switches = [f"step {row + 1}: {'closes' if closed[row] else 'opens'}" for row in later_rows]
        if own := [*path.changes, *switches]:
            changes.append(f"{name}, {'; '.join(own)}")
    return tuple(changes)
