"""The `distractors` axis: more loose objects stand near the task's own, which stay where they were.

The plain case is built first, to find free places. It is then built again with the extra objects.
"""

import inspect
import math
import re
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from typing import Any

import numpy as np

from lib.core.perturbation import Axis, DoesNotFit
from lib.core.world import World
from lib.perturbations.scene import Landmark, distance_to_hit_m, is_in_image, landmarks, seen_share, simulated
from lib.sim import props
from lib.sim.extras import Extra, Surface
from lib.sim.props import Prop, desk, games
from lib.sim.rotations import UP, from_yaw, length
from lib.sim.tabletop.layout import Footprint
from lib.sim.world import SimWorld

COUNTS = (2, 5, 9)  # by level. Those that find no room are left out.

# Each kind of object, with the words that could be taken to mean it. A case that uses one gets none of it.
_KINDS: dict[str, Callable[[np.random.Generator], Prop]] = {
    "apple fruit food tomato": props.apple,
    "orange fruit food pumpkin lemon": props.orange,
    "banana fruit food": props.banana,
    "sponge block": props.sponge,
    "soap bar block butter eraser": props.soap,
    "tea box carton": props.tea_box,
    "marker pen straw": props.marker,
    "eraser": lambda rng: desk.eraser(),
    "mouse": lambda rng: desk.mouse(),
    "alarm clock": desk.alarm_clock,
    "toy duck": lambda rng: games.duck(),
}
_ABOUT_ALL_OBJECTS = re.compile(r"\b(everything|the rest|(the|all) (objects|things|items))\b", re.IGNORECASE)

_TRIES = 40
_GAP_M = 0.02  # between two extra objects
_HEADROOM_M = 0.2  # anything lower than this above a surface is in the way


def add_distractors(make_world: Any, task: Any, seed: int, level: int, rng: np.random.Generator) -> World:
    """Build a case with extra objects that are in view, and that neither hide nor crowd the task's own."""
    plain = simulated(make_world(task, seed))
    if "extras" not in inspect.signature(make_world).parameters or not plain.free_surfaces():
        raise DoesNotFit("it has no table or worktop that can take more objects")
    if found := _ABOUT_ALL_OBJECTS.search(plain.instruction):
        raise DoesNotFit(f"its instruction speaks of {found[0]!r}, which would include the extra objects")
    world: World = make_world(task, seed, extras=list(islice(_extras(plain, rng), COUNTS[level - 1])))
    return world


def _extras(world: SimWorld, rng: np.random.Generator) -> Iterator[Extra]:
    """Yield extra objects one at a time, so that a level has all those of the level before."""
    model = world.physics.model
    names = " ".join(model.body(body).name for body in world.task_bodies() if not _is_distractor(world, body))
    used = {word.removesuffix("s") for word in re.findall("[a-z]+", f"{world.instruction} {names}".lower())}
    kinds = [words for words in rng.permutation(list(_KINDS)).tolist() if used.isdisjoint(words.split())]
    placer = _Placer(world)
    for index, words in enumerate(islice(cycle(kinds), 2 * COUNTS[-1])):
        if extra := placer.place(f"distractor/extra{index}", _KINDS[words](rng), rng):
            yield extra


def _is_distractor(world: SimWorld, body: int) -> bool:
    return bool(world.physics.model.body(body).name.startswith("distractor/"))


class _Placer:
    """Finds places for extra objects in the plain case, and remembers those that it has given out."""

    def __init__(self, world: SimWorld) -> None:
        self._world, self._surfaces = world, world.free_surfaces()
        self._taken = [spot for surface in self._surfaces for spot in surface.taken]
        self._cameras = [world.camera_in_world(name) for name in world.outside_cameras()]
        self._sight_lines = [
            (camera.position_m, each)
            for camera in self._cameras
            for each in landmarks(world)
            if seen_share(world, camera, each)
        ]
        self._lows_m, self._highs_m = _bounding_boxes(world)

    def place(self, name: str, prop: Prop, rng: np.random.Generator) -> Extra | None:
        """Return a prop at a free place, or None if none is found."""
        for index in rng.integers(len(self._surfaces), size=_TRIES):
            surface = self._surfaces[index]
            local_m = (
                rng.uniform(*surface.region.x_m),
                rng.uniform(*surface.region.y_m),
                prop.half_size_m[2],
            )
            centre_m = surface.origin_m + from_yaw(surface.yaw_rad) @ local_m
            spot = Footprint(prop.half_size_m[:2], centre_m[0], centre_m[1], rng.uniform(0, math.tau))
            ball = Landmark(centre_m, math.hypot(*prop.half_size_m[:2]))
            if (
                all(spot.gap_m(other) >= _GAP_M for other in self._taken)
                and self._is_clear(surface, ball)
                and self._is_supported(surface, ball)
                and not self._hides_any(ball)
                and (self._is_seen(ball) or not self._faces(surface))
            ):
                self._taken.append(spot)
                return Extra(name, prop, tuple(centre_m), spot.yaw_rad)
        return None

    def _is_supported(self, surface: Surface, ball: Landmark) -> bool:
        """Whether the surface is under all of an object, with no edge and no hole such as a sink."""
        rim_m = [ball.centre_m + ball.radius_m * from_yaw(turn * math.pi / 2)[0] for turn in range(4)]
        height_m = ball.centre_m[2] - surface.origin_m[2]
        return all(abs(distance_to_hit_m(self._world, each, -UP) - height_m) < 0.001 for each in rim_m)

    def _is_clear(self, surface: Surface, ball: Landmark) -> bool:
        top_m, lows_m, highs_m = surface.origin_m[2], self._lows_m, self._highs_m
        is_above = (highs_m[:, 2] > top_m + 1e-4) & (lows_m[:, 2] < top_m + _HEADROOM_M)
        outside_m = np.maximum(lows_m - ball.centre_m, ball.centre_m - highs_m).clip(0)[is_above, :2]
        return bool((np.linalg.norm(outside_m, axis=1) > ball.radius_m + surface.gap_m).all())

    def _hides_any(self, ball: Landmark) -> bool:
        for eye_m, landmark in self._sight_lines:
            sight_m, offset_m = landmark.centre_m - eye_m, ball.centre_m - eye_m
            nearest_m = sight_m * np.clip(offset_m @ sight_m / (sight_m @ sight_m), 0, 1)
            if length(offset_m - nearest_m) < ball.radius_m + landmark.radius_m / 2:
                return True
        return False

    def _faces(self, surface: Surface) -> bool:
        """Whether a camera points at a surface at the start. A mobile robot may have to turn to it."""
        middle_m = (np.mean(surface.region.x_m), np.mean(surface.region.y_m), 0)
        middle_m = surface.origin_m + from_yaw(surface.yaw_rad) @ middle_m
        return any(is_in_image(camera, middle_m) for camera in self._cameras)

    def _is_seen(self, ball: Landmark) -> bool:
        return any(seen_share(self._world, camera, ball) > 0.5 for camera in self._cameras)


def _bounding_boxes(world: SimWorld) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest corner of a box round each geom, cloth vertex and task place."""
    model, data = world.physics.model, world.physics.data
    is_bounded = model.geom_rbound > 0  # a plane is not
    turns, boxes_m = data.geom_xmat[is_bounded].reshape(-1, 3, 3), model.geom_aabb[is_bounded]
    centres_m = data.geom_xpos[is_bounded] + np.einsum("gij,gj->gi", turns, boxes_m[:, :3])
    halves_m = np.einsum("gij,gj->gi", np.abs(turns), boxes_m[:, 3:])
    points_m = np.vstack([data.flexvert_xpos, *world.task_places_m()])
    return np.vstack([centres_m - halves_m, points_m - 0.02]), np.vstack(
        [centres_m + halves_m, points_m + 0.02]
    )


AXIS = Axis(name="distractors", build=add_distractors)
