"""Merge the detections of several cameras, and remember objects while they are hidden or out of view.

Each object is a track with a Gaussian position. The tracks are passed in and out as one array, which the
episode stores, so that continuing, undoing and forking all bring back what the policy had seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.camera import Camera
from lib.policies.detector import Detections
from lib.policies.objects import LOG_SIZES, Objects, turned

_DRIFT_M = 0.004  # how far a resting object's estimate may move between two looks
_PUSHED_M, _NEAR_HAND_M = 0.03, 0.12  # and one that is this near to a hand
_IN_HAND_M = 0.08
_TRAIT_DRIFT = 0.15
_SAME_OBJECT = 16.0  # the largest squared Mahalanobis distance at which a detection belongs to a track
_SLACK_M = 0.005  # added to both, since the network's own uncertainty can be too small
_SAME_SPOT_M, _SAME_LOG_SIZE = 0.012, 0.2  # two tracks this alike are one object under two labels
_FADING = 0.98  # a track that should be in view and is not found keeps this share of its belief
_REPORTED, _FORGOTTEN = 0.4, 0.25  # beliefs


class Robot(NamedTuple):
    """What the tracker needs of the robot's own state."""

    odometry: np.ndarray  # the base's x and y in m and its yaw in rad; zeros for a fixed robot
    hand_m: np.ndarray  # (hands, 3)
    is_closed: np.ndarray  # (hands,)


@dataclass(eq=False)
class _Track:
    label: int
    belief: float  # that the object exists
    position_m: np.ndarray
    covariance_m2: np.ndarray
    traits: np.ndarray
    trait_variance: np.ndarray | float
    cameras: tuple[int, ...] = ()  # those that found it in this look
    evidence: float = 0.0  # the probability that at least one of them was right

    def distance(self, position_m: np.ndarray, covariance_m2: np.ndarray) -> float:
        """The squared Mahalanobis distance to a detection."""
        gap_m = position_m - self.position_m
        return float(
            gap_m @ np.linalg.solve(self.covariance_m2 + covariance_m2 + np.eye(3) * _SLACK_M**2, gap_m)
        )

    def merge(self, other: "_Track") -> None:
        """Apply a Kalman update with a detection."""
        gain = self.covariance_m2 @ np.linalg.inv(self.covariance_m2 + other.covariance_m2)
        self.position_m = self.position_m + gain @ (other.position_m - self.position_m)
        self.covariance_m2 = self.covariance_m2 - gain @ self.covariance_m2
        share = self.trait_variance / (self.trait_variance + other.trait_variance)
        self.traits = self.traits + share * (other.traits - self.traits)
        self.trait_variance = (1 - share) * self.trait_variance
        self.cameras += other.cameras
        self.evidence = 1 - (1 - self.evidence) * (1 - other.evidence)


def track(
    memory: np.ndarray, found: Detections, robot: Robot, cameras: Sequence[Camera], most: dict[str, int]
) -> tuple[Objects, np.ndarray]:
    """Return the objects that are believed to be there, and the memory for the next look.

    `memory` is empty at first. `most` gives the detector's labels in order, each with the most objects of
    that label that a scene can have.
    """
    trait_count = found.traits.shape[1]
    tracks = _recall(memory, robot, trait_count)
    for camera, label, probability, *estimate in zip(*found, strict=True):
        new = _Track(int(label), 0.0, *estimate)
        new.cameras, new.evidence = (camera,), float(probability)
        rivals = [each for each in tracks if each.label == label and camera not in each.cameras]
        distances = [each.distance(new.position_m, new.covariance_m2) for each in rivals]
        if rivals and min(distances) < _SAME_OBJECT:
            rivals[int(np.argmin(distances))].merge(new)
        else:
            tracks.append(new)
    positions_m = np.reshape([each.position_m for each in tracks], (-1, 3))
    for each, is_in_view in zip(tracks, in_view(cameras, positions_m), strict=True):
        each.belief = max(each.evidence, each.belief * (_FADING if is_in_view else 1))

    rows = np.reshape(
        [
            [each.label, each.belief, np.trace(each.covariance_m2) / 3, *each.position_m, *each.traits]
            for each in _plausible(tracks, list(most.values()))
        ],
        (-1, 6 + trait_count),
    ).astype(np.float32)
    names, reported = list(most), rows[rows[:, 1] > _REPORTED]
    objects = Objects([names[int(label)] for label in reported[:, 0]], reported[:, 3:6], reported[:, 6:])
    return objects, np.concatenate([robot.odometry, robot.hand_m.ravel(), rows.ravel()], dtype=np.float32)


def in_view(cameras: Sequence[Camera], points_m: np.ndarray, range_m: float = np.inf) -> np.ndarray:
    """Whether each point is inside some camera's picture and within `range_m` of it, hidden or not."""
    seen = np.zeros(len(points_m), bool)
    for camera in cameras:
        pixels = camera.project(points_m)
        is_inside = ((pixels > 0) & (pixels < (camera.width_px, camera.height_px))).all(axis=1)
        seen |= is_inside & (np.linalg.norm(points_m - camera.position_m, axis=1) < range_m)
    return seen


def _recall(memory: np.ndarray, robot: Robot, trait_count: int) -> list[_Track]:
    """Return the remembered tracks, moved into the robot's present frame and along with its closed hands."""
    if len(memory) <= 3 + robot.hand_m.size:
        return []
    before, hands_m, rows = np.split(memory.astype(float), [3, 3 + robot.hand_m.size])
    rows = rows.reshape(-1, 6 + trait_count)
    turn_then, turn_now = (Rotation.from_euler("z", pose[2]).as_matrix() for pose in (before, robot.odometry))
    points_m = np.vstack([hands_m.reshape(-1, 3), rows[:, 3:6]]) @ turn_then.T
    points_m = (points_m + np.append((before - robot.odometry)[:2], 0)) @ turn_now
    hands_m, positions_m = np.split(points_m, [len(robot.hand_m)])
    traits = turned(np, rows[:, 6:], before[2] - robot.odometry[2])

    from_hands_m = np.linalg.norm(positions_m[:, None] - hands_m, axis=-1)
    nearest = from_hands_m.argmin(axis=0)
    is_carrying = robot.is_closed & (from_hands_m.min(axis=0) < _IN_HAND_M)
    positions_m[nearest[is_carrying]] += (robot.hand_m - hands_m)[is_carrying]
    variances_m2 = rows[:, 2] + np.where(from_hands_m.min(axis=1) < _NEAR_HAND_M, _PUSHED_M, _DRIFT_M) ** 2
    return [
        _Track(int(row[0]), row[1], position_m, np.eye(3) * variance_m2, own_traits, _TRAIT_DRIFT**2)
        for row, position_m, variance_m2, own_traits in zip(
            rows, positions_m, variances_m2, traits, strict=True
        )
    ]


def _plausible(tracks: list[_Track], most: list[int]) -> list[_Track]:
    """Keep the surest tracks, up to the most of each label, and only one in each spot."""
    kept: list[_Track] = []
    room = list(most)
    spots_m, log_sizes = np.empty((len(tracks), 3)), np.empty((len(tracks), 4))
    for each in sorted(tracks, key=lambda each: -each.belief - each.evidence):
        if each.belief < _FORGOTTEN or not room[each.label]:
            continue
        is_here = np.linalg.norm(spots_m[: len(kept)] - each.position_m, axis=1) < _SAME_SPOT_M
        is_alike = np.abs(log_sizes[: len(kept)] - each.traits[LOG_SIZES]).max(axis=1) < _SAME_LOG_SIZE
        if not (is_here & is_alike).any():
            spots_m[len(kept)], log_sizes[len(kept)] = each.position_m, each.traits[LOG_SIZES]
            room[each.label] -= 1
            kept.append(each)
    return kept
