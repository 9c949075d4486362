"""Simulated clips whose true scene is known: film one, mark it by script, and score the rebuilt scene."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import mujoco
import numpy as np

from lib.core.camera import Camera
from lib.core.errors import RunError, choose
from lib.experts.household import next_move
from lib.experts.household.actions import Move
from lib.footage.clip import spread, write_clip
from lib.footage.marks import FLOOR, POINTS, SCRIPT, HandMark, Marks, Point, Thing
from lib.footage.scene import RebuiltScene
from lib.footage.solids import Solid, chamfer_l1_m
from lib.footage.trial import MOVE_STEPS, walk_to
from lib.sim import render
from lib.sim.g1 import HEAD_CAMERA
from lib.sim.render import SHOWN_GROUPS
from lib.sim.rotations import UP, from_yaw, length, turn_between
from lib.suites.household.pieces import Piece
from lib.suites.household.tasks import TASKS
from lib.suites.household.world import HouseholdWorld

SIZE_PX = 640, 480
WALK_FRAMES, REACH_FRAMES, CARRY_FRAMES, RATE_HZ = 12, 3, 5, 2

_MOMENT_STEPS = 4  # between the moments from which the frames are chosen
_NEW_VIEW_M, _NEW_VIEW_RAD = 0.12, 0.15
_BACKING_M = ((-0.35, 0.1), (-0.6, 0.5))
_FILMED_M = ((-0.75, 0.05), (-0.6, -0.5), (-0.3, -0.2), (-0.1, 0.0))


@dataclass(frozen=True)
class Moment:
    """The true state of the simulation in one frame."""

    camera: Camera
    state: np.ndarray
    object_m: np.ndarray
    holder: str  # the hand that holds the object, or ""


@dataclass(frozen=True)
class Film:
    """A simulated clip, with its world and the true state in each frame."""

    video: Path
    world: HouseholdWorld
    moments: tuple[Moment, ...]

    @property
    def camera_height_m(self) -> float:
        """The camera's starting height, rounded to centimetres as a person would measure it."""
        return round(float(self.moments[0].camera.position_m[2]), 2)

    def as_opened(self, times_s: Sequence[float]) -> "Film":
        """Return the film with only the frames at these times, to match what `open_video` read."""
        return replace(self, moments=tuple(self.moments[round(RATE_HZ * each)] for each in times_s))

    def solids(self) -> list[Solid]:
        """Return the true scene's collision shapes as boxes and cylinders."""
        return [part for piece in self.world.pieces for part in _parts(piece)]


def film_household(video: str | Path, task: str = "tabletop", seed: int = 0) -> Film:
    """Film a simulated clip with the G1's head camera, for testing against known geometry.

    The robot walks an arc in front of the table, and then a script does the task.

    Args:
        video: The video file to write.
        task: The name of a one-handed household task.
        seed: The seed of the task's scene.

    Returns:
        The clip, with the simulator's true state at each frame.
    """
    tasks = {each.name: each for each in TASKS if each.goal != "hand_over"}
    chosen = tasks[choose("one-handed task", task, tasks)]
    world = HouseholdWorld(chosen, seed)
    _play(world, _walk(world, _BACKING_M))
    walked = _play(world, _walk(world, _FILMED_M))
    handled = _play(world, _handle(world, chosen.horizon_steps))
    if not world.outcome().success:
        raise RunError(f"The script does not solve {chosen.name} on seed {seed}. Film another seed.")
    lifted = next(index for index, each in enumerate(handled) if each.holder)
    moments = spread(walked, WALK_FRAMES) + spread(handled[: lifted - 1], REACH_FRAMES + 1)[1:]
    moments += _each_new_view(handled[lifted + 1 :])
    frames = []
    for moment in moments:
        world.physics.restore(moment.state)
        frames.append(render.render(world.physics.model, world.physics.data, HEAD_CAMERA, *SIZE_PX))
    (video := Path(video).expanduser()).parent.mkdir(parents=True, exist_ok=True)
    write_clip(video, frames, RATE_HZ)
    return Film(video, world, tuple(moments))


def _walk(world: HouseholdWorld, places_m: tuple[tuple[float, float], ...]) -> Iterator[Move]:
    for x_m, y_m in places_m:
        yield from _walk_to(world, x_m, y_m, stops=False)


def _walk_to(world: HouseholdWorld, x_m: float, y_m: float, stops: bool) -> Iterator[Move]:
    """Yield the commands that walk to a place and face the table."""
    for move in walk_to(world.robot, np.array([x_m, y_m, 0]), math.atan2(-y_m, 0.7 - x_m), stops):
        yield move | {"steps": MOVE_STEPS}


def _handle(world: HouseholdWorld, steps: int) -> Iterator[Move]:
    # Stand where the task begins. From further back the script steps up so fast that a hand hits the object.
    yield from _walk_to(world, 0, 0, stops=True)
    while steps > 0 and not world.outcome().end:
        yield (move := next_move(world.truth())[1])
        steps -= move["steps"]


def _play(world: HouseholdWorld, moves: Iterator[Move]) -> list[Moment]:
    """Run commands, and return the moments at even intervals and the last one."""
    physics = world.physics

    def now() -> Moment:
        camera = render.calibration(physics.model, physics.data, HEAD_CAMERA, *SIZE_PX)
        return Moment(camera, physics.save(), world.judge.thing.position_m.copy(), world.judge.carrier)

    ticks = (tick for move in moves for tick in world.move("whole_body", move))
    return [*(now() for step, _ in enumerate(ticks, 1) if step % _MOMENT_STEPS == 0), now()]


def _each_new_view(moments: list[Moment]) -> list[Moment]:
    """Return CARRY_FRAMES evenly spaced moments, and more wherever the robot walks or turns."""
    due, kept = spread(range(len(moments)), CARRY_FRAMES), moments[:1]
    for index, moment in enumerate(moments[1:], 1):
        now, last = moment.camera, kept[-1].camera
        has_turned = length(turn_between(last.axes, now.axes)) > _NEW_VIEW_RAD
        if index in due or has_turned or length(now.position_m - last.position_m) > _NEW_VIEW_M:
            kept.append(moment)
    return kept


def bounds(piece: Piece) -> Solid:
    """Return a piece as the single table, box or cylinder that an operator would mark."""
    is_round = piece.prop.solids[0].kind == mujoco.mjtGeom.mjGEOM_CYLINDER
    shape = "table" if piece.prop.name == "table" else "cylinder" if is_round else "box"
    size_m = 2 * np.array(piece.prop.half_size_m)
    return Solid(piece.name, shape, piece.role, np.array(piece.centre_m), size_m, piece.yaw_rad)


def _parts(piece: Piece) -> Iterator[Solid]:
    whole = bounds(piece)
    for part in piece.prop.solids:
        is_round = part.kind == mujoco.mjtGeom.mjGEOM_CYLINDER
        yield replace(
            whole,
            shape="cylinder" if is_round else "box",
            centre_m=whole.to_world(np.array(part.centre_m)),
            size_m=2 * np.array(part.size_m)[[0, 0, 1] if is_round else [0, 1, 2]],
            yaw_rad=whole.yaw_rad + part.yaw_rad,
        )


MARKED_FRAMES = 5

_STILL_M, _IN_FRONT_M = 0.006, 0.03


def scripted_marks(film: Film, placed: Iterable[int], error_px: float = 2.0, seed: int = 0) -> Marks:
    """Return simulated annotations of a few of the `placed` frames, each off by `error_px` at random."""
    rng, placed = np.random.default_rng(seed), list(placed)

    def pixel(frame: int, point_m: np.ndarray) -> list[float] | None:
        camera, turn_rad = film.moments[frame].camera, rng.uniform(0, math.tau)
        u, v = camera.project(point_m) + error_px * np.array([math.cos(turn_rad), math.sin(turn_rad)])
        return (
            [round(u, 1), round(v, 1)] if 0 <= u <= camera.width_px and 0 <= v <= camera.height_px else None
        )

    solids = [bounds(piece) for piece in film.world.pieces]
    sightings: dict[str, dict[int, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for frame in placed:
        film.world.physics.restore(film.moments[frame].state)
        eye_m = film.moments[frame].camera.position_m
        for thing, name, point_m in _landmarks(solids, eye_m):
            if (seen := pixel(frame, point_m)) and _is_in_sight(film, eye_m, point_m):
                sightings[thing][frame].append(Point(frame, thing, name, *seen))
    doings = _doings(film, placed)
    points, usual = (
        [],
        spread([frame for frame in placed if frame <= min(WALK_FRAMES, *doings)], MARKED_FRAMES),
    )
    for by_frame in sightings.values():
        # A thing that is rarely seen during the walk is marked in whichever frames show it.
        is_shown = sum(len(by_frame.get(frame, ())) > 1 for frame in usual) >= MARKED_FRAMES - 1
        frames = usual if is_shown else spread(list(by_frame), MARKED_FRAMES)
        points += [point for frame in frames for point in by_frame[frame]]
    side = next(each.holder for each in film.moments if each.holder)
    hands = [
        HandMark(frame, side, doing, *seen)
        for frame, doing in doings.items()
        if (seen := pixel(frame, film.moments[frame].object_m))
    ]
    things = [Thing(each.name, each.shape, each.role, _under(each, solids)) for each in solids]
    return Marks(tuple(things), tuple(points), tuple(hands), (SCRIPT,))


def in_room(film: Film, scene: RebuiltScene, points_m: np.ndarray) -> np.ndarray:
    """Convert points of a rebuilt scene to the film's world frame.

    Only the heading and the position on the floor are aligned, because a video cannot give them. Errors of
    scale, tilt and height remain.
    """
    found_m, true_m = (
        np.mean([camera.position_m for camera in cameras], axis=0) * (1, 1, 0)
        for cameras in (scene.cameras.values(), [film.moments[frame].camera for frame in scene.cameras])
    )
    return true_m + (points_m - found_m) @ from_yaw(_turn_rad(film, scene)).T


def scene_error_m(film: Film, scene: RebuiltScene) -> float:
    """Return the Chamfer-L1 distance between the true things and the rebuilt ones, without the floor."""
    turn_rad = _turn_rad(film, scene)
    solids = [
        replace(each, centre_m=in_room(film, scene, each.centre_m), yaw_rad=each.yaw_rad + turn_rad)
        for each in scene.solids
    ]
    return chamfer_l1_m(film.solids(), solids)


def _turn_rad(film: Film, scene: RebuiltScene) -> float:
    turn = np.sum(
        [film.moments[frame].camera.axes.T @ each.axes for frame, each in scene.cameras.items()], axis=0
    )
    return math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])


def _landmarks(solids: list[Solid], eye_m: np.ndarray) -> Iterator[tuple[str, str, np.ndarray]]:
    legs = sorted(solids[0].parts()[1:], key=lambda leg: leg.centre_m[0])
    for name, leg in zip(POINTS[FLOOR], legs, strict=False):
        yield FLOOR, name, leg.centre_m * (1, 1, 0) - (0.02, 0, 0)
    for solid in solids:
        if solid.shape == "cylinder":
            left = np.cross(UP, solid.centre_m - eye_m)
            left *= solid.size_m[0] / 2 / length(left)
            points_m = solid.centre_m + np.array([UP * solid.size_m[2] / 2, left, -left])
        else:
            points_m = solid.rim_m()
        for name, point_m in zip(POINTS[solid.shape], points_m, strict=True):
            yield solid.name, name, point_m


def _is_in_sight(film: Film, eye_m: np.ndarray, point_m: np.ndarray) -> bool:
    physics, range_m = film.world.physics, length(point_m - eye_m)
    groups = np.isin(np.arange(mujoco.mjNGROUP), SHOWN_GROUPS).astype(np.uint8)
    ray = (point_m - eye_m) / range_m
    # Start the ray just outside the robot's head.
    hit_m = mujoco.mj_ray(physics.model, physics.data, eye_m + 0.1 * ray, ray, groups, True, -1, None)
    return hit_m < 0 or hit_m + 0.1 > range_m - _IN_FRONT_M


def _doings(film: Film, placed: list[int]) -> dict[int, str]:
    carried = [frame for frame in placed if film.moments[frame].holder]
    start_m, end_m = film.moments[0].object_m, film.moments[-1].object_m
    taken = max(frame for frame in placed if length(film.moments[frame].object_m - start_m) < _STILL_M)
    doings = {taken: "grasp"} | {frame: "carry" for frame in carried if frame > taken}
    if film.world.judge.target:
        down = (frame for frame in placed if length(film.moments[frame].object_m - end_m) < _STILL_M)
        if left := next(down, None):
            doings = {frame: doing for frame, doing in doings.items() if frame < left} | {left: "release"}
    return doings


def _under(solid: Solid, solids: list[Solid]) -> str:
    bottom_m = solid.top_m - solid.size_m[2]
    below = (
        each for each in solids if abs(each.top_m - bottom_m) < 1e-3 and each.beyond_m(solid.centre_m) < 0
    )
    return next((each.name for each in below), FLOOR)
