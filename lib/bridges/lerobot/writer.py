"""Write LeRobot's v3 layout: for each episode a data file and a video per camera, and their statistics."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lib.bridges.lerobot.frames import Frame

FILES_PER_CHUNK = 1000
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
# Training seeks to random frames, so every other one is a key frame.
VIDEO_OPTIONS = {"preset": "veryfast", "crf": "20", "g": "2", "bf": "0"}
PIXEL_FORMAT = "yuv420p"

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
LEVELS = 256
PIXEL_STRIDE = 4

type Statistics = dict[str, list[Any]]


class DatasetWriter:
    """Writes a dataset into the folder `root`. Call `add` for each episode, and then `finish`."""

    def __init__(self, root: Path, robot_type: str, control_hz: float) -> None:
        self._root, self._robot_type = root, robot_type
        self._fps = int(control_hz) if float(control_hz).is_integer() else control_hz
        self._features: dict[str, dict[str, Any]] = {}
        self._task_indices: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._numbers: dict[str, list[np.ndarray]] = defaultdict(list)
        self._histograms: dict[str, np.ndarray] = {}
        self._total_frames = 0

    def add(self, frames: Iterable[Frame], provenance: Mapping[str, Any]) -> None:
        """Write one episode of at least one frame. `provenance` becomes columns of meta/episodes."""
        index = len(self._episodes)
        place = dict(zip(("chunk_index", "file_index"), divmod(index, FILES_PER_CHUNK), strict=True))
        steps, histograms = self._write_videos(frames, place)
        length = len(steps)
        numbers = self._write_data(steps, index, place)
        instructions = list(dict.fromkeys(step.instruction for step in steps))
        row = {"episode_index": index, "tasks": instructions, "length": length}
        row |= {"dataset_from_index": self._total_frames, "dataset_to_index": self._total_frames + length}
        row |= _under("data", place) | _under("meta/episodes", dict.fromkeys(place, 0))
        for key, values in numbers.items():
            row |= _under(f"stats/{key}", row_statistics(values))
            self._numbers[key].append(values)
        for key, counts in histograms.items():
            span = {"from_timestamp": 0.0, "to_timestamp": length / self._fps}
            row |= _under(f"videos/{key}", place | span)
            row |= _under(f"stats/{key}", image_statistics(counts, length))
            self._histograms[key] = self._histograms.get(key, 0) + counts
        self._episodes.append(row | _under("astra", provenance))
        self._total_frames += length

    def finish(self) -> None:
        """Write the files that describe the whole dataset: its episodes, tasks, statistics and features."""
        episodes = pa.Table.from_pylist(self._episodes)
        pq.write_table(episodes, self._new("meta/episodes/chunk-000/file-000.parquet"))
        tasks = pd.Series(self._task_indices, name="task_index").rename_axis("task")
        tasks.to_frame().to_parquet(self._new("meta/tasks.parquet"))
        stats = {key: row_statistics(np.concatenate(parts)) for key, parts in self._numbers.items()}
        stats |= {key: image_statistics(each, self._total_frames) for key, each in self._histograms.items()}
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._robot_type,
            "total_episodes": len(self._episodes),
            "total_frames": self._total_frames,
            "total_tasks": len(self._task_indices),
            "chunks_size": FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,  # LeRobot's defaults, for when it adds to the dataset
            "video_files_size_in_mb": 200,
            "fps": self._fps,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA_PATH,
            "video_path": VIDEO_PATH if self._histograms else None,
            "features": self._features,
        }
        for name, content in (("stats", stats), ("info", info)):
            self._new(f"meta/{name}.json").write_text(json.dumps(content, indent=1), encoding="utf-8")

    def _write_data(self, steps: list[Frame], index: int, place: dict[str, int]) -> dict[str, np.ndarray]:
        first, counted = steps[0], np.arange(len(steps))
        tasks = [self._task_indices.setdefault(each.instruction, len(self._task_indices)) for each in steps]
        numbers: dict[str, np.ndarray] = {
            "observation.state": np.array([list(each.state.values()) for each in steps], np.float32),
            "action": np.array([list(each.action.values()) for each in steps], np.float32),
            "timestamp": (counted / self._fps).astype(np.float32),
            "frame_index": counted,
            "episode_index": np.full(len(steps), index),
            "index": self._total_frames + counted,
            "task_index": np.array(tasks),
        }
        names = {"observation.state": list(first.state), "action": list(first.action)}
        columns = {}
        for key, values in numbers.items():
            width = values[0].size
            self._features[key] = {"dtype": values.dtype.name, "shape": [width], "names": names.get(key)}
            flat = pa.array(values.ravel())  # LeRobot keeps a feature of one value as a scalar
            columns[key] = flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)
        self._features["source"] = {"dtype": "string", "shape": [1], "names": None}
        columns["source"] = pa.array([each.source for each in steps])
        pq.write_table(pa.table(columns), self._new(DATA_PATH.format(**place)))
        return numbers

    def _write_videos(
        self, frames: Iterable[Frame], place: dict[str, int]
    ) -> tuple[list[Frame], dict[str, np.ndarray]]:
        """Encode the videos. Return the frames without their large images, and each camera's histogram."""
        steps: list[Frame] = []
        streams: dict[str, Any] = {}
        histograms: dict[str, np.ndarray] = {}
        with ExitStack() as stack:
            for frame in frames:
                for camera, image in frame.images.items():
                    if (key := f"observation.images.{camera}") not in streams:
                        streams[key] = self._open_video(key, image.shape, place, stack)
                    picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
                    streams[key].container.mux(streams[key].encode(picture))
                    histograms[key] = histograms.get(key, 0) + histogram(image)
                steps.append(replace(frame, images={}))
            for stream in streams.values():
                stream.container.mux(stream.encode())
        return steps, histograms

    def _open_video(self, key: str, shape: tuple[int, ...], place: dict[str, int], stack: ExitStack) -> Any:
        height_px, width_px, channels = shape
        info: dict[str, Any] = {
            "height": height_px,
            "width": width_px,
            "channels": channels,
            "fps": self._fps,
        }
        info |= {"codec": "h264", "pix_fmt": PIXEL_FORMAT, "is_depth_map": False}
        self._features[key] = {
            "dtype": "video",
            "shape": list(shape),
            "names": ["height", "width", "channels"],
            "info": {f"video.{name}": value for name, value in info.items()} | {"has_audio": False},
        }
        container = stack.enter_context(
            av.open(str(self._new(VIDEO_PATH.format(video_key=key, **place))), "w")
        )
        rate_hz = Fraction(self._fps).limit_denominator(1000)
        size: dict[str, Any] = {"width": width_px, "height": height_px, "pix_fmt": PIXEL_FORMAT}
        return container.add_stream("libx264", rate_hz, VIDEO_OPTIONS, **size)

    def _new(self, name: str) -> Path:
        (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def _under(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in values.items()}


def row_statistics(rows: np.ndarray) -> Statistics:
    """Return the statistics that LeRobot normalises with, for each column of an array."""
    table = np.asarray(rows, float).reshape(len(rows), -1)
    found = {"min": table.min(0), "max": table.max(0), "mean": table.mean(0), "std": table.std(0)}
    found |= {name: np.quantile(table, share, axis=0) for name, share in QUANTILES.items()}
    return {name: value.tolist() for name, value in found.items()} | {"count": [len(rows)]}


def histogram(image: np.ndarray) -> np.ndarray:
    """Count each brightness level, per colour channel, in a sample of an image's pixels."""
    channels = image[::PIXEL_STRIDE, ::PIXEL_STRIDE].reshape(-1, 3).T
    return np.array([np.bincount(channel, minlength=LEVELS) for channel in channels])


def image_statistics(counts: np.ndarray, frames: int) -> Statistics:
    """Return LeRobot's image statistics from summed histograms, from 0 to 1 and in the shape (3, 1, 1)."""
    levels, shares = np.linspace(0, 1, LEVELS), counts / counts.sum(1, keepdims=True)
    mean = shares @ levels
    found = {
        "min": np.where(counts, levels, 1).min(1),
        "max": np.where(counts, levels, 0).max(1),
        "mean": mean,
        "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(1)),
    }
    found |= {name: levels[(shares.cumsum(1) >= share).argmax(1)] for name, share in QUANTILES.items()}
    return {name: value.reshape(3, 1, 1).tolist() for name, value in found.items()} | {"count": [frames]}
