"""Turn clicks in the pictures into a point in space, with only what the `calculate` tool can do."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial

import numpy as np

from lib.episode.sandbox import Calculation
from lib.episode.senses import Senses

MAX_MISS_PX = 15  # two clicks whose rays pass each other by more than this are not on the same point

type Sighting = tuple[str, float, float]  # a camera and a pixel (u, v)


class Sightings:
    """The clicks on one target in one scene: the latest, and one before it in another camera."""

    def __init__(self, senses: Senses) -> None:
        self.cameras = senses.calibrations()
        depth_m: Mapping[str, Callable[[], np.ndarray]] = {
            name: cache(partial(senses.depth_m, name)) for name in self.cameras if senses.view.has("depth")
        }
        self._geometry = Calculation("", {}, self.cameras, depth_m=depth_m)
        self.clicks: list[Sighting] = []

    def add(self, click: Sighting, *, may_pair: bool = True) -> None:
        """Take a click. It pairs with the last one in another camera if the two can be of the same point."""
        others = [each for each in self.clicks if each[0] != click[0]]
        self.clicks = [*others[-1:], click]
        if not may_pair or self._crossing_m() is None:
            self.clicks = [click]

    def point_m(self, height_m: float, *, on_surface: bool = True) -> np.ndarray | None:
        """Return where two rays cross, or one meets the revealed depth or else `height_m`, if it does."""
        if (crossing_m := self._crossing_m()) is not None:
            return crossing_m
        with suppress(ValueError):
            if on_surface and self._geometry.depth_m:
                return np.array(self._geometry.point_at(*self.clicks[0]))
            return np.array(self._geometry.locate(*self.clicks[0], height_m))
        return None

    def ray_m(self) -> np.ndarray:
        """Return points along the ray of a lone click, on which a second click must lie."""
        name, u, v = self.clicks[0]
        camera = self.cameras[name]
        return camera.position_m + np.geomspace(0.05, 6, 40)[:, None] * camera.ray(u, v)

    def _crossing_m(self) -> np.ndarray | None:
        with suppress(ValueError):  # there is one click, or the rays are parallel
            point_m = np.array(self._geometry.triangulate(self.clicks))
            misses_px = [self.cameras[name].project(point_m) - pixel for name, *pixel in self.clicks]
            if (np.linalg.norm(misses_px, axis=1) < MAX_MISS_PX).all():  # false behind a camera
                return point_m
        return None
