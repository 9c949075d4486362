"""The length of the robot's shortest way between points, by a visibility graph. The judges use it."""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from lib.suites.navigation.space import RADIUS_M, Space

# Ways bend on an octagon drawn round each corner, which is 15 mm longer than the arc for a right angle.
_BEARINGS_RAD = np.radians(22.5 + 45 * np.arange(8)).reshape(4, 2)
_BENDS_M = RADIUS_M / np.cos(np.pi / 8) * np.stack([np.cos(_BEARINGS_RAD), np.sin(_BEARINGS_RAD)], axis=-1)
# A trail is kept in millimetres, so a robot that touches a wall may seem to be just inside it.
_FIT_M = RADIUS_M - 0.002


class Geodesic:
    def __init__(self, space: Space) -> None:
        self._space = space
        bends_m = (space.corners_m[:, :, None] + _BENDS_M).reshape(-1, 2)
        self._bends_m = bends_m = bends_m[space.clearance_m(bends_m) >= _FIT_M]
        first, second = np.triu_indices(len(bends_m), 1)
        edges_m = np.full((len(bends_m),) * 2, np.inf)
        edges_m[first, second] = self._straight_m(bends_m[first], bends_m[second])
        self._between_bends_m = shortest_path(edges_m, directed=False)

    def between_m(self, from_m: np.ndarray, to_m: np.ndarray) -> np.ndarray:
        """A row for each point of `from_m` and a column for each of `to_m`; infinite where no way leads."""
        distances_m, last_legs_m = self._in_sight_m(from_m, to_m), self._in_sight_m(to_m, self._bends_m)
        for row_m, first_legs_m in zip(distances_m, self._in_sight_m(from_m, self._bends_m), strict=True):
            seen = np.isfinite(first_legs_m)
            to_bends_m = (first_legs_m[seen, None] + self._between_bends_m[seen]).min(axis=0, initial=np.inf)
            np.minimum(row_m, (to_bends_m + last_legs_m).min(axis=1, initial=np.inf), out=row_m)
        return distances_m

    def _in_sight_m(self, from_m: np.ndarray, to_m: np.ndarray) -> np.ndarray:
        pairs_m = from_m.repeat(len(to_m), axis=0), np.tile(to_m, (len(from_m), 1))
        return self._straight_m(*pairs_m).reshape(len(from_m), len(to_m))

    def _straight_m(self, from_m: np.ndarray, to_m: np.ndarray) -> np.ndarray:
        return np.where(self._space.passable(from_m, to_m, _FIT_M), np.hypot(*(to_m - from_m).T), np.inf)
