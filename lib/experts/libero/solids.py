"""A scene's collision boxes, and the two questions that the planner asks of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lib.suites.libero.scene import Scene

_SKY_M = 1.0
_JOINED_M = 0.006  # a smaller gap between two boxes is no place for a finger


class Span(NamedTuple):
    """A stretch of a line that is solid, as distances along the line."""

    start_m: float
    end_m: float
    squareness: (
        float  # seen from above, the cosine of the line's angle to the normal of the face that it leaves
    )


@dataclass(frozen=True)
class Solids:
    """Boxes at their present poses. A geom of another shape counts as its bounding box."""

    centres_m: np.ndarray
    rotations: np.ndarray
    half_sizes_m: np.ndarray

    @classmethod
    def of(cls, scene: Scene, geoms: np.ndarray) -> "Solids":
        rotations, aabb_m = scene.data.geom_xmat[geoms].reshape(-1, 3, 3), scene.model.geom_aabb[geoms]
        centres_m = scene.data.geom_xpos[geoms] + np.einsum("bij,bj->bi", rotations, aabb_m[:, :3])
        return cls(centres_m, rotations, aabb_m[:, 3:])

    @classmethod
    def besides(cls, scene: Scene, *names: str) -> "Solids":
        """Return the boxes of all things but these."""
        others = [geoms for name, geoms in scene.geoms.items() if name not in names]
        return cls.of(scene, np.concatenate([np.zeros(0, int), *others]))

    @property
    def reach_m(self) -> np.ndarray:
        """How far each box extends from its centre along the world's axes."""
        return np.einsum("bij,bj->bi", np.abs(self.rotations), self.half_sizes_m)

    def top_m(self, low_m: np.ndarray | None = None, high_m: np.ndarray | None = None) -> float:
        """Return the height of the highest box, or of the highest that is over a rectangle; at least 0."""
        boxes = self if low_m is None or high_m is None else self._over(low_m, high_m)
        return float((boxes.centres_m + boxes.reach_m)[:, 2].max(initial=0.0))

    def heights_m(self, points_m: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
        """Return the height of the highest box, or else of the table, at each point's x and y.

        The boxes are first grown by `margin_m`.
        """
        xy_m = points_m[:, :2]
        near = self._over(xy_m.min(axis=0) - 2 * margin_m, xy_m.max(axis=0) + 2 * margin_m)
        starts_m = np.column_stack([xy_m, np.full(len(xy_m), _SKY_M)])
        entries_m, exits_m = near._slabs(starts_m, np.array([0.0, 0.0, -1.0]), margin_m)
        entries_m, exits_m = entries_m.max(axis=2), exits_m.min(axis=2)
        return _SKY_M - np.where(entries_m < exits_m, entries_m, _SKY_M).min(axis=0, initial=_SKY_M)

    def rise_m(self, points_m: np.ndarray, margin_m: float) -> float:
        """Return how far points must rise to clear all that is below them. It is negative if they do."""
        return float((self.heights_m(points_m, margin_m) - points_m[:, 2]).max())

    def spans(self, point_m: np.ndarray, direction: np.ndarray) -> list[Span]:
        """Return the solid stretches of a level line through a point, in order."""
        entries_m, exits_m = (each[:, 0] for each in self._slabs(point_m[None], direction, 0.0))
        normals = self.rotations[np.arange(len(exits_m)), :2, exits_m.argmin(axis=1)]
        squareness = np.abs(normals @ direction[:2]) / np.maximum(np.hypot(*normals.T), 1e-6)
        spans: list[Span] = []
        for span in sorted(map(Span, entries_m.max(axis=1), exits_m.min(axis=1), squareness)):
            if span.start_m >= span.end_m:
                continue
            if not spans or span.start_m > spans[-1].end_m + _JOINED_M:
                spans.append(span)
            elif span.end_m > spans[-1].end_m:
                spans[-1] = span._replace(start_m=spans[-1].start_m)
        return spans

    def _over(self, low_m: np.ndarray, high_m: np.ndarray) -> "Solids":
        xy_m, reach_m = self.centres_m[:, :2], self.reach_m[:, :2]
        kept = ((xy_m + reach_m > low_m[:2]) & (xy_m - reach_m < high_m[:2])).all(axis=1)
        return Solids(self.centres_m[kept], self.rotations[kept], self.half_sizes_m[kept])

    def _slabs(
        self, starts_m: np.ndarray, direction: np.ndarray, margin_m: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return where lines enter and leave each pair of faces, as arrays of shape (boxes, lines, 3)."""
        local_m = (starts_m - self.centres_m[:, None]) @ self.rotations
        along = direction @ self.rotations
        along = np.where(np.abs(along) < 1e-9, 1e-9, along)[:, None]
        middles_m, halves_m = -local_m / along, (self.half_sizes_m[:, None] + margin_m) / np.abs(along)
        return middles_m - halves_m, middles_m + halves_m
