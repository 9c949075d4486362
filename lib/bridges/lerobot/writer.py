"""What the versions of LeRobot's layout share: an episode's table of numbers, and meta/info.json."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lib.bridges.lerobot.frames import Frame

FILES_PER_CHUNK = 1000


class DatasetWriter(ABC):
    """Writes a dataset into the folder `root`. Call `add` for each episode, and then `finish`."""

    def __init__(self, root: Path, robot_type: str, rate_hz: float) -> None:
        self._root, self._robot_type = root, robot_type
        self._fps = int(rate_hz) if float(rate_hz).is_integer() else rate_hz
        self._features: dict[str, dict[str, Any]] = {}
        self._task_indices: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._total_frames = 0

    @abstractmethod
    def add(self, frames: Iterable[Frame], provenance: Mapping[str, Any]) -> None:
        """Write one episode of at least one frame. `provenance` goes into its row of meta/episodes."""

    @abstractmethod
    def finish(self) -> None:
        """Write the files that describe the whole dataset: its episodes, tasks, statistics and features."""

    def write_json(self, name: str, content: Any) -> None:
        """Write a JSON file at a path within the dataset."""
        self._new(name).write_text(json.dumps(content, indent=1), encoding="utf-8")

    def _place(self) -> tuple[int, int]:
        """Return the chunk of the next episode, and its place in that chunk."""
        return divmod(len(self._episodes), FILES_PER_CHUNK)

    def _tabulate(self, steps: list[Frame]) -> tuple[dict[str, np.ndarray], dict[str, pa.Array]]:
        """Return the next episode's numbers by feature, and the columns of its data file."""
        first, counted = steps[0], np.arange(len(steps))
        tasks = [self._task_indices.setdefault(each.instruction, len(self._task_indices)) for each in steps]
        numbers: dict[str, np.ndarray] = {
            **{key: np.array([each.vectors[key] for each in steps], np.float32) for key in first.vectors},
            "timestamp": (counted / self._fps).astype(np.float32),
            "frame_index": counted,
            "episode_index": np.full(len(steps), len(self._episodes)),
            "index": self._total_frames + counted,
            "task_index": np.array(tasks),
        }
        columns = {}
        for key, values in numbers.items():
            width = values[0].size
            self._features[key] = {
                "dtype": values.dtype.name,
                "shape": [width],
                "names": first.names.get(key),
            }
            flat = pa.array(values.ravel())  # LeRobot keeps a feature of one value as a scalar
            columns[key] = flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)
        self._features["source"] = {"dtype": "string", "shape": [1], "names": None}
        return numbers, columns | {"source": pa.array([each.source for each in steps])}

    def _count_episode(
        self, steps: list[Frame], details: Mapping[str, Any], provenance: Mapping[str, Any]
    ) -> None:
        instructions = list(dict.fromkeys(step.instruction for step in steps))
        row = {"episode_index": len(self._episodes), "tasks": instructions, "length": len(steps)}
        self._episodes.append({**row, **details, **under("astra", provenance)})
        self._total_frames += len(steps)

    def _write_info(self, version: str, **layout: Any) -> None:
        info = {
            "codebase_version": version,
            "robot_type": self._robot_type,
            "total_episodes": len(self._episodes),
            "total_frames": self._total_frames,
            "total_tasks": len(self._task_indices),
            "chunks_size": FILES_PER_CHUNK,
            "fps": self._fps,
            "splits": {"train": f"0:{len(self._episodes)}"},
        }
        self.write_json("meta/info.json", {**info, **layout, "features": self._features})

    def _new(self, name: str) -> Path:
        (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def under(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values with `prefix` and a slash before each name."""
    return {f"{prefix}/{name}": value for name, value in values.items()}
