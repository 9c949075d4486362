"""Write LeRobot's v2.1 layout, which openpi loads: a data file for each episode, with its images inside.

openpi's own converters store images in that way too. Loading them needs no video decoder.
"""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from lib.bridges.lerobot.frames import Frame
from lib.bridges.lerobot.statistics import histogram, image_statistics, row_statistics
from lib.bridges.lerobot.writer import DatasetWriter

DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
JPEG_OPTIONS = {"quality": 95, "subsampling": 0}
_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])  # as Hugging Face's datasets stores one


class V2Writer(DatasetWriter):
    """Writes the layout of LeRobot before 0.4."""

    def add(self, frames: Iterable[Frame], provenance: Mapping[str, Any]) -> None:
        steps: list[Frame] = []
        images: dict[str, list[dict[str, bytes]]] = defaultdict(list)
        histograms: dict[str, np.ndarray] = {}
        for frame in frames:
            for key, image in frame.images.items():
                Image.fromarray(image).save(content := io.BytesIO(), "JPEG", **JPEG_OPTIONS)
                images[key].append({"bytes": content.getvalue()})
                histograms[key] = histograms.get(key, 0) + histogram(image)
                self._features[key] = {
                    "dtype": "image",
                    "shape": image.shape,
                    "names": ["height", "width", "channel"],
                }
            steps.append(replace(frame, images={}))
        numbers, columns = self._tabulate(steps)
        columns |= {key: pa.array(each, _IMAGE) for key, each in images.items()}
        # The loader decodes a column as images only if the file says that it holds them.
        declared = json.dumps({"info": {"features": {key: {"_type": "Image"} for key in images}}})
        index, (chunk, _) = len(self._episodes), self._place()
        path = self._new(DATA_PATH.format(episode_chunk=chunk, episode_index=index))
        pq.write_table(pa.table(columns, metadata={"huggingface": declared}), path)
        stats = {key: row_statistics(values) for key, values in numbers.items()}
        stats |= {key: image_statistics(counts, len(steps)) for key, counts in histograms.items()}
        self._append_lines("meta/episodes_stats.jsonl", [{"episode_index": index, "stats": stats}])
        self._count_episode(steps, {}, provenance)

    def finish(self) -> None:
        self._append_lines("meta/episodes.jsonl", self._episodes)
        tasks = [{"task_index": index, "task": task} for task, index in self._task_indices.items()]
        self._append_lines("meta/tasks.jsonl", tasks)
        chunk, place = self._place()
        self._write_info(
            "v2.1", total_videos=0, total_chunks=chunk + bool(place), data_path=DATA_PATH, video_path=None
        )

    def _append_lines(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        with self._new(name).open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
