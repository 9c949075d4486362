"""Write LeRobot's v3 layout: for each episode a data file and a video per camera, and their statistics."""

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
from lib.bridges.lerobot.statistics import histogram, image_statistics, row_statistics
from lib.bridges.lerobot.writer import DatasetWriter, under

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
# Training seeks to random frames, so every other one is a key frame.
VIDEO_OPTIONS = {"preset": "veryfast", "crf": "20", "g": "2", "bf": "0"}
PIXEL_FORMAT = "yuv420p"


class V3Writer(DatasetWriter):
    """Writes the layout of LeRobot 0.4 and later."""

    def __init__(self, root: Path, robot_type: str, rate_hz: float) -> None:
        super().__init__(root, robot_type, rate_hz)
        self._numbers: dict[str, list[np.ndarray]] = defaultdict(list)
        self._histograms: dict[str, np.ndarray] = {}

    def add(self, frames: Iterable[Frame], provenance: Mapping[str, Any]) -> None:
        place = dict(zip(("chunk_index", "file_index"), self._place(), strict=True))
        steps, histograms = self._write_videos(frames, place)
        length, (numbers, columns) = len(steps), self._tabulate(steps)
        pq.write_table(pa.table(columns), self._new(DATA_PATH.format(**place)))
        row: dict[str, Any] = {
            "dataset_from_index": self._total_frames,
            "dataset_to_index": self._total_frames + length,
        }
        row |= under("data", place) | under("meta/episodes", dict.fromkeys(place, 0))
        for key, values in numbers.items():
            row |= under(f"stats/{key}", row_statistics(values))
            self._numbers[key].append(values)
        for key, counts in histograms.items():
            span = {"from_timestamp": 0.0, "to_timestamp": length / self._fps}
            row |= under(f"videos/{key}", place | span)
            row |= under(f"stats/{key}", image_statistics(counts, length))
            self._histograms[key] = self._histograms.get(key, 0) + counts
        self._count_episode(steps, row, provenance)

    def finish(self) -> None:
        episodes = pa.Table.from_pylist(self._episodes)
        pq.write_table(episodes, self._new("meta/episodes/chunk-000/file-000.parquet"))
        tasks = pd.Series(self._task_indices, name="task_index").rename_axis("task")
        tasks.to_frame().to_parquet(self._new("meta/tasks.parquet"))
        stats = {key: row_statistics(np.concatenate(parts)) for key, parts in self._numbers.items()}
        stats |= {key: image_statistics(each, self._total_frames) for key, each in self._histograms.items()}
        self.write_json("meta/stats.json", stats)
        self._write_info(
            "v3.0",
            data_files_size_in_mb=100,  # LeRobot's defaults, for when it adds to the dataset
            video_files_size_in_mb=200,
            data_path=DATA_PATH,
            video_path=VIDEO_PATH if self._histograms else None,
        )

    def _write_videos(
        self, frames: Iterable[Frame], place: dict[str, int]
    ) -> tuple[list[Frame], dict[str, np.ndarray]]:
        """Encode the videos. Return the frames without their large images, and each camera's histogram."""
        steps: list[Frame] = []
        streams: dict[str, Any] = {}
        histograms: dict[str, np.ndarray] = {}
        with ExitStack() as stack:
            for frame in frames:
                for key, image in frame.images.items():
                    if key not in streams:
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
