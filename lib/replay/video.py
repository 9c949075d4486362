"""Frames and videos of a recorded episode, rendered by replaying it."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from lib.core import typed
from lib.core.colours import COLOURS
from lib.core.errors import choose
from lib.record.journal import Journal
from lib.record.rows import operator_name, read_row
from lib.replay.recorded import find_journal
from lib.replay.scenes import Replay, open_replay

FRAME_RATE_HZ = 12.5
BANNER_PX = 22
CHARACTER_PX = 6  # the average width of a character
LAST_FRAME_S = 1.0

_PALETTE_FRAMES = 12  # from which a GIF's colours are chosen


def video(
    out: str | Path,
    task: str,
    seed: int,
    condition: str,
    path: str | Path | None = None,
    *,
    branch: str = "",
    repeat: int = 0,
    cell: str = "",
    cameras: Sequence[str] | str | None = None,
    most_frames: int | None = None,
) -> Path:
    """Replay one episode, and write it as a video.

    Args:
        out: The folder of a run or a sweep.
        task: The episode's task.
        seed: The episode's seed.
        condition: "direct", "hybrid" or "policy".
        path: The .mp4 or .gif file to write; by default an .mp4 in the run folder's videos/.
        branch: The name of a branch or a fork of the episode; by default the original.
        repeat: Which repeat of the case, from 0.
        cell: In a sweep, the episode's cell, as the table's column gives it.
        cameras: The cameras to show side by side; by default the suite's first and last.
        most_frames: Lowers the frame rate to about this many frames in all, to save rendering time.

    Returns:
        The path of the video.
    """
    journal = find_journal(out, task, seed, condition, branch, repeat, cell)
    target = Path(path or journal.folder / "videos" / f"{journal.name}.mp4").expanduser()
    kind = choose("kind of video", target.suffix, (".mp4", ".gif"))
    replay, control_hz = open_replay(journal), journal.plan().control_hz
    shown = typed.names("camera", cameras or (replay.cameras[0], replay.cameras[-1]), replay.cameras)
    stride = max(1, round(control_hz / FRAME_RATE_HZ))
    if most_frames is not None:
        row = read_row(journal)
        steps = row["steps"] + row["waiting_steps"]
        stride = max(stride, math.ceil(steps / typed.whole("most_frames", most_frames, 1, 10**6)))
    rate_hz = Fraction(control_hz / stride).limit_denominator(100)
    frames = _frames(journal, replay, shown, stride, max(1, round(LAST_FRAME_S * rate_hz)))
    target.parent.mkdir(parents=True, exist_ok=True)
    if kind == ".gif":
        _write_gif(target, list(frames), rate_hz)
    else:
        _write_mp4(target, frames, rate_hz)
    return target


def _frames(
    journal: Journal, replay: Replay, cameras: Sequence[str], stride: int, held: int
) -> Iterator[Image.Image]:
    """Yield a captioned frame for every `stride` control steps, then the last frame `held` times."""
    row = read_row(journal)
    operator = operator_name(row)
    title = row["condition"].title() + ("" if operator == "none" else f" ({operator})")
    ready: list[Image.Image] = []
    steps = 0

    def frame(status: str, colour: str) -> Image.Image:
        views = np.hstack([replay.render(camera) for camera in cameras])
        image = Image.new("RGB", (views.shape[1], views.shape[0] + BANNER_PX))
        image.paste(Image.fromarray(views), (0, BANNER_PX))
        pen = ImageDraw.Draw(image)
        # Both colours are in every frame, as a legend.
        for place, source in enumerate(("policy", "operator")):
            pen.rectangle(
                (image.width - 8 * place - 8, 0, image.width - 8 * place, BANNER_PX - 1), COLOURS[source]
            )
        heading = f"{title}: {replay.instruction}"
        pen.text(
            (6, 3), textwrap.shorten(heading, (image.width - 156) // CHARACTER_PX), "white", font_size=13
        )
        pen.rectangle((image.width - 150, 0, image.width - 20, BANNER_PX - 1), colour)
        pen.text(
            (image.width - 85, 11),
            status,
            "white",
            anchor="mm",
            font_size=13,
            stroke_width=1,
            stroke_fill="black",
        )
        return image

    def film(source: str) -> None:
        nonlocal steps
        steps += 1
        if steps % stride == 0:
            ready.append(frame(source, COLOURS[source]))

    yield frame("start", "black")
    for _ in replay.play(film):
        yield from ready
        ready.clear()
    yield from [frame(row["end"].replace("_", " "), "black")] * held


def _write_gif(target: Path, frames: list[Image.Image], rate_hz: Fraction) -> None:
    """Write frames in one palette, which lets unchanged pixels be left out of later ones."""
    sample = np.vstack([np.asarray(frame) for frame in frames[:: 1 + len(frames) // _PALETTE_FRAMES]])
    palette = Image.fromarray(sample).quantize(255, dither=Image.Dither.NONE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(target, save_all=True, append_images=rest, duration=round(1000 / rate_hz), loop=0)


def _write_mp4(target: Path, frames: Iterator[Image.Image], rate_hz: Fraction) -> None:
    import av

    first = next(frames)
    with av.open(str(target), "w", options={"movflags": "faststart"}) as container:
        shape = {"width": first.width, "height": first.height, "pix_fmt": "yuv420p"}
        stream = container.add_stream("libx264", rate_hz, {"preset": "veryfast"}, None, **shape)
        container.mux(stream.encode(av.VideoFrame.from_image(first)))
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
