"""A network's weights as they are stored: one compact npz file, with its metadata as JSON."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

WEIGHTS_DIR = Path(__file__).parent / "weights"

_LARGE = 16_000  # a matrix with more entries is stored in 8 bits
_SCALE = ".scale"


@dataclass(frozen=True)
class WeightsFile:
    """The contents of a weights file."""

    card: str  # the metadata, as JSON
    arrays: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, weights: Mapping[str, np.ndarray], card: str) -> "WeightsFile":
        """Round weights to 16-bit floats, and large matrices to 8-bit integers with a scale per column."""
        arrays = {}
        for name, value in ((name, np.asarray(weights[name])) for name in sorted(weights)):
            if value.size > _LARGE and name.endswith(".matrix"):
                scale = arrays[name + _SCALE] = (np.abs(value).max(axis=0) / 127 + 1e-9).astype(np.float32)
                arrays[name] = np.round(value / scale).astype(np.int8)
            else:
                arrays[name] = value.astype(np.float16)
        return cls(card, arrays)

    @classmethod
    def read(cls, path: str | Path) -> "WeightsFile":
        with np.load(path, allow_pickle=False) as file:
            return cls(str(file["card"]), {name: file[name] for name in file.files if name != "card"})

    def write(self, path: str | Path) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        arrays: dict[str, Any] = {"card": np.array(self.card), **self.arrays}
        with Path(path).open("wb") as file:
            np.savez_compressed(file, **arrays)

    def weights(self) -> dict[str, np.ndarray]:
        """Return the weights as 32-bit floats."""
        return {
            name: value.astype(np.float32) * self.arrays.get(name + _SCALE, 1)
            for name, value in self.arrays.items()
            if not name.endswith(_SCALE)
        }

    def version(self) -> str:
        """Return a short hash of the metadata and the weights."""
        digest = hashlib.sha256(self.card.encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:12]
