"""A detector, which turns pictures and their calibration into estimates of objects in the suite's frame."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from lib.core.camera import Camera
from lib.policies.vision import CELL_PX, GEOMETRY, Cameras, Maps, Vision, to_patches
from lib.policies.weights_file import WeightsFile

_MIN_LOGIT = -1.5  # a weaker peak is not a detection
_MAX_PER_PICTURE = 48
_DEVIATIONS_PER_ERROR = 2.0  # the network gives its mean error on the training set, which is optimistic


@dataclass(frozen=True, kw_only=True)
class DetectorCard:
    """The metadata stored with a detector's weights."""

    cameras: list[str]
    most: dict[str, int]  # for each label that it knows, the most such objects that one scene has had
    training: dict[str, Any]  # the tasks, budget and seeds that made it


class Detections(NamedTuple):
    """What was found in the pictures of one moment, the surest first. Two cameras find an object twice."""

    camera: np.ndarray  # the index of the picture
    label: np.ndarray  # the index among the detector's labels
    probability: np.ndarray
    position_m: np.ndarray  # (detections, 3)
    covariance_m2: np.ndarray  # (detections, 3, 3)
    traits: np.ndarray  # (detections, traits)
    trait_variance: np.ndarray


class Detector:
    """Finds the objects that it was trained on."""

    def __init__(self, file: WeightsFile) -> None:
        self._file, self.card = file, DetectorCard(**json.loads(file.card))
        self.weights, self.labels, self.version = file.weights(), list(self.card.most), file.version()

    def detect(self, images: list[np.ndarray], calibrations: list[Camera]) -> Detections:
        """Find the objects in RGB pictures of one size, given each picture's calibration."""
        vision, cameras = Vision(np, self.weights), Cameras.of(calibrations)
        # One picture at a time fits in the processor's cache.
        each = (
            vision.trunk(to_patches(image)[None].astype(np.float32), Cameras.of([calibration]))
            for image, calibration in zip(images, calibrations, strict=True)
        )
        maps = Maps(*map(np.concatenate, zip(*each, strict=True)))
        peaks = [_peaks(heat) for heat in vision.heat(maps)]
        count = max(1, *(len(logits) for _, logits in peaks))
        indices, logits = np.zeros((len(peaks), count, 3), int), np.full((len(peaks), count), -np.inf)
        for picture, (own_indices, own_logits) in enumerate(peaks):
            indices[picture, : len(own_logits)], logits[picture, : len(own_logits)] = own_indices, own_logits
        values, log_error = vision.describe(maps, cameras, indices[..., 1::-1], indices[..., 2])
        rays = vision.rays(cameras, values[..., :2] * CELL_PX)

        order = np.argsort(-logits.ravel(), kind="stable")[: np.isfinite(logits).sum()]
        found = camera, _ = np.unravel_index(order, logits.shape)
        values, deviations = values[found].astype(float), _DEVIATIONS_PER_ERROR * np.exp(log_error[found])
        located = _locate(
            cameras.position_m[camera], cameras.focal_px[camera], rays[found], values, deviations
        )
        traits, variance = values[:, GEOMETRY:], deviations[:, GEOMETRY:] ** 2
        return Detections(camera, indices[found][:, 2], expit(logits[found]), *located, traits, variance)

    def save(self, path: str | Path) -> None:
        """Write the weights and their metadata to an npz file."""
        self._file.write(path)

    @classmethod
    def load(cls, path: str | Path) -> "Detector":
        """Read a detector that `save` wrote."""
        return cls(WeightsFile.read(path))


def _peaks(heat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (row, column, label) and the logit of each strong local maximum of the heat maps."""
    indices = np.column_stack(np.unravel_index(np.flatnonzero(heat > _MIN_LOGIT), heat.shape))
    v, u, label = indices.T
    down, across = np.indices((3, 3)).reshape(2, -1, 1) - 1
    around = heat[(v + down).clip(0, heat.shape[0] - 1), (u + across).clip(0, heat.shape[1] - 1), label]
    logits = heat[v, u, label]
    is_peak = logits >= around.max(axis=0)
    strongest = np.argsort(-logits[is_peak], kind="stable")[:_MAX_PER_PICTURE]
    return indices[is_peak][strongest], logits[is_peak][strongest]


def _locate(
    camera_m: np.ndarray, focal_px: np.ndarray, rays: np.ndarray, values: np.ndarray, deviations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the position that best fits each detection's ray, distance and height, and its covariance.

    Height fixes a distant object on a table better than distance does, and distance a near one in the hand.
    """
    distance_m = np.exp(values[:, 2])
    across_m = deviations[:, :2].mean(axis=1) * CELL_PX / focal_px * distance_m
    along = rays[:, :, None] * rays[:, None, :].astype(float)
    information = (np.eye(3) - along) / across_m[:, None, None] ** 2
    information += along / (deviations[:, 2] * distance_m)[:, None, None] ** 2
    weighted = np.matvec(information, camera_m + distance_m[:, None] * rays)
    information[:, 2, 2] += deviations[:, 3] ** -2.0
    weighted[:, 2] += values[:, 3] * deviations[:, 3] ** -2.0
    covariance_m2 = np.linalg.inv(information)
    return np.matvec(covariance_m2, weighted), covariance_m2
