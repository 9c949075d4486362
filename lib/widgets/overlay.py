"""Draw a command's target over a camera's image as SVG, using only the camera's calibration.

Targets are recognised by their names, as `limbs` describes, and `shift` and `turn` correct the proposal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.camera import Camera
from lib.core.colours import COLOURS
from lib.core.world import Path
from lib.widgets.limbs import hand_position_m, in_cameras_frame, is_position, numbers, side_prefix

AXIS_M = 0.04
AXIS_COLOURS = ("#FF5A5A", "#5AE05A", "#5A9BFF")  # x, y, z, as every robotics tool draws them
FARTHEST_PX = 1e4


@dataclass(frozen=True)
class Aim:
    """A path to draw, in metres, with the target's orientation at its end if that is known."""

    source: str
    points_m: np.ndarray
    rotation: Rotation | None = None
    is_ray: bool = False  # a line of sight, which is drawn dashed and has no end


def aims(
    tool: str, arguments: Mapping[str, Any], observation: Mapping[str, Any], paths: Mapping[str, Path]
) -> list[Aim]:
    """Return the target paths to draw over the images for a tool call with validated arguments."""
    if tool == "accept":
        return [Aim("policy", path.position_m[: arguments["steps"]]) for path in paths.values()]
    if tool == "edit":
        return [_edited(path, arguments, f"{name}_") for name, path in paths.items()]
    steps = (arguments.get("sequence") or [arguments]) if tool == "act" else []
    names = dict.fromkeys(name for step in steps for name in step if is_position(name))
    return [aim for name in names if (aim := _route(name, steps, observation))]


def svg(camera: Camera, shown: list[Aim]) -> str:
    """Return an SVG overlay of these paths as the camera sees them, or "" if there are none."""
    shapes = []
    for aim in shown:
        pixels, colour = camera.project(aim.points_m), COLOURS[aim.source]
        if aim.is_ray:
            shapes.append(f'<g stroke-dasharray="4 5">{_line(pixels, "white", 1)}</g>')
            continue
        shapes += [_line(pixels, "black", 4), _line(pixels, colour, 2)]
        if not _drawable(pixels[-1]):
            continue
        if aim.rotation is not None:
            tips = camera.project(aim.points_m[-1] + AXIS_M * aim.rotation.as_matrix().T)
            shapes += [
                _line(np.array([pixels[-1], tip]), tint, 2)
                for tip, tint in zip(tips, AXIS_COLOURS, strict=True)
            ]
        u, v = pixels[-1]
        shapes.append(f'<circle cx="{u:.1f}" cy="{v:.1f}" r="3.5" fill="{colour}" stroke="white"/>')
    return (
        f'<svg viewBox="0 0 {camera.width_px} {camera.height_px}">{"".join(shapes)}</svg>' if shapes else ""
    )


def _edited(path: Path, arguments: Mapping[str, Any], prefix: str) -> Aim:
    shift_m, turn_rad = (
        numbers(arguments.get(prefix + name, arguments.get(name)), 3) for name in ("shift", "turn")
    )
    points_m = path.position_m[: arguments.get("steps")]
    steps = len(points_m)
    if shift_m is not None:
        points_m = points_m + np.arange(1, steps + 1)[:, None] / steps * shift_m
    rotation = Rotation.from_quat(path.orientation_wxyz[steps - 1], scalar_first=True)
    turned = rotation if turn_rad is None else Rotation.from_rotvec(turn_rad) * rotation
    return Aim("operator", points_m, turned)


def _route(name: str, steps: Sequence[Mapping[str, Any]], observation: Mapping[str, Any]) -> Aim | None:
    targets_m = (each for step in steps if (each := numbers(step.get(name), 3)) is not None)
    points_m = [in_cameras_frame(name, each, observation) for each in targets_m]
    if (start_m := hand_position_m(name, observation)) is not None:
        points_m.insert(0, start_m)
    orientation = f"{side_prefix(name)}orientation"
    wxyz = next(filter(None, (each.get(orientation) for each in (*reversed(steps), observation))), None)
    rotation = None if numbers(wxyz, 4) is None else Rotation.from_quat(wxyz, scalar_first=True)
    return Aim("operator", np.array(points_m), rotation) if points_m else None


def _drawable(pixels: np.ndarray) -> np.ndarray:
    return (np.abs(pixels) < FARTHEST_PX).all(axis=-1)  # False for NaN, which is behind the camera


def _line(pixels: np.ndarray, colour: str, width_px: int) -> str:
    points = " ".join(f"{u:.1f},{v:.1f}" for u, v in pixels[_drawable(pixels)])
    return f'<polyline points="{points}" stroke="{colour}" stroke-width="{width_px}"/>'
