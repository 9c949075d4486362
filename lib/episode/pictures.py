"""The images of a packet: camera frames with the proposal drawn on them, and the `look` tool's close-ups."""

import base64
import io
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from lib.core.camera import Camera
from lib.core.world import Motion, Path, World
from lib.episode.senses import Senses
from lib.episode.tools import LOOK_SCALE

PREFIX_COLOUR = (255, 0, 255)
BASE_PREFIX_COLOUR, BASE_BEYOND_COLOUR = (0, 230, 255), (0, 110, 255)
BEYOND_COLOUR = (255, 255, 255)
JPEG_QUALITY = 85
MAX_FRAMES = 8  # from along a sequence

_FRAMES_ACROSS = 4
_FIRST_INTERVAL_S = 0.5


class LazyImages(Mapping[str, bytes]):
    """JPEG images by name. Each is made when it is first read, so unread images are never rendered."""

    is_lazy = True  # so that hashing an operator that has kept a packet does not read them

    def __init__(self, names: tuple[str, ...], make: Callable[[str], bytes]) -> None:
        self._names, self._make = names, make
        self._made: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class FrameSheet:
    """Collects evenly spaced, half-size frames of one camera during a motion of unknown length."""

    def __init__(self, senses: Senses, camera: str, control_hz: float) -> None:
        self._senses, self._camera = senses, camera
        self._interval_steps = max(1, round(_FIRST_INTERVAL_S * control_hz))
        self._frames: dict[int, Image.Image] = {}  # by the control steps run so far

    def watch(self, motion: Motion) -> Motion:
        """Run a motion, and take frames. Whenever there are too many, every other one is dropped."""
        for steps, _ in enumerate(motion, 1):
            if steps % self._interval_steps == 0 and len(self._frames) == MAX_FRAMES:
                self._interval_steps *= 2
                self._frames = {
                    at: each for at, each in self._frames.items() if at % self._interval_steps == 0
                }
            if steps % self._interval_steps == 0:
                self._frames[steps] = self._senses.picture(self._camera).reduce(2)
            yield

    def as_base64(self, first_step: int) -> str:
        """Return the frames as one JPEG, each marked with the episode's step, or "" if there are none."""
        if not self._frames:
            return ""
        (width_px, height_px), count = next(iter(self._frames.values())).size, len(self._frames)
        size_px = (width_px * min(count, _FRAMES_ACROSS), height_px * math.ceil(count / _FRAMES_ACROSS))
        sheet = Image.new("RGB", size_px)
        pen = ImageDraw.Draw(sheet)
        for index, (steps, frame) in enumerate(self._frames.items()):
            left, top = width_px * (index % _FRAMES_ACROSS), height_px * (index // _FRAMES_ACROSS)
            sheet.paste(frame, (left, top))
            label = f"step {first_step + steps}"
            pen.text((left + 3, top + 1), label, "white", font_size=14, stroke_width=2, stroke_fill="black")
        return base64.b64encode(jpeg(sheet)).decode()


def jpeg(image: Image.Image) -> bytes:
    """Encode an image as JPEG at the quality that packets use."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()


def draw_paths(image: Image.Image, camera: Camera, paths: Mapping[str, Path], prefix_steps: int) -> None:
    """Draw each path in place, its first `prefix_steps` steps in one colour and the rest in another."""
    pen = ImageDraw.Draw(image)
    for path in paths.values():
        pixels = camera.project(path.position_m)
        drawable = (np.abs(pixels) < 1e4).all(axis=1)  # False for NaN too
        closed = path.gripper < 0.5
        colours = (BASE_PREFIX_COLOUR, BASE_BEYOND_COLOUR) if path.is_base else (PREFIX_COLOUR, BEYOND_COLOUR)
        # Draw the last steps first, so that the earliest ones lie on top.
        for step, (before, after) in reversed(list(enumerate(pairwise(pixels.tolist()), 1))):
            if not (drawable[step - 1] and drawable[step]):
                continue
            colour = colours[step >= prefix_steps]
            pen.line([*before, *after], fill=colour, width=2)
            if closed[step] != closed[step - 1] and not path.is_base:
                pen.circle(after, 4, fill=colour if closed[step] else None, outline=colour, width=2)


def look_box(width_px: int, height_px: int, u: float, v: float) -> tuple[int, int, int, int]:
    """Return the pixel box (left, top, right, bottom) that a `look` at the pixel (u, v) enlarges."""
    width, height = width_px // LOOK_SCALE, height_px // LOOK_SCALE
    left = min(max(round(u - width / 2), 0), width_px - width)
    top = min(max(round(v - height / 2), 0), height_px - height)
    return left, top, left + width, top + height


def close_look(senses: Senses, camera: str, box: tuple[int, int, int, int]) -> Image.Image:
    """Render the part of a camera's image inside `box` at LOOK_SCALE times the usual resolution."""
    left, top, right, bottom = (edge * LOOK_SCALE for edge in box)
    return senses.picture(camera, LOOK_SCALE).crop((left, top, right, bottom))


def plain_images(world: World, cameras: tuple[str, ...]) -> LazyImages:
    """Return the cameras' images with nothing drawn on them, for times when there is no packet."""
    return LazyImages(cameras, lambda name: jpeg(Image.fromarray(world.render(name))))
