"""The statistics of each feature that a LeRobot dataset carries for normalisation."""

from typing import Any

import numpy as np

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
LEVELS = 256
PIXEL_STRIDE = 4

type Statistics = dict[str, list[Any]]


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
