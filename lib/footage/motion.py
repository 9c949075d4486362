"""Turn a filmed hand's motion and the camera's path into a motion that suits the G1's size and grasp.

A hand moves, so its marks cannot be triangulated. Each mark gives a ray, and the scene gives the distance
along it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from lib.core.camera import Camera
from lib.core.errors import Refusal
from lib.experts.household import footwork, hands
from lib.footage import camera_path
from lib.footage.marks import LOOSE, SIDES, HandMark, Marks
from lib.footage.solids import Solid
from lib.sim.g1.whole_body import STANDING_M
from lib.sim.rotations import UP, from_yaw, length
from lib.suites.household.judge import LIFT_M

MAX_MISS_M = 0.08  # how far the ray of a grasp mark may pass from the object


@dataclass(frozen=True)
class Handling:
    """Where the filmed hand grasps, carries and releases the object."""

    side: str
    thing: Solid
    feet_m: dict[int, np.ndarray]  # the middle of the object's underside, by frame, from the grasp on
    grip_height_m: float  # the grip's height above the object's underside
    destination: Solid | None  # what it stands on in the last of those frames; None if it is only lifted


def read_handling(marks: Marks, cameras: Mapping[int, Camera], solids: Mapping[str, Solid]) -> Handling:
    """Return how the object was handled, or raise Refusal if the hand's marks do not show it."""
    thing = next((each for each in solids.values() if each.role == "object"), None)
    doings = [hand.doing for hand in marks.hands]
    if thing is None or len(doings) < 2 or doings[0] != "grasp":
        raise Refusal("give a thing the role object, and mark the hand's grasp and then a carry or a release")
    if "grasp" in doings[1:] or "release" in doings[:-1] or len({hand.side for hand in marks.hands}) > 1:
        raise Refusal("a clip has one hand that grasps once, and nothing is marked after its release")
    first, last = marks.hands[0], marks.hands[-1]
    grip_m = _grasp_m(first, cameras[first.frame], thing)
    height_m = float(grip_m[2] - thing.top_m + thing.size_m[2])
    grips_m, destination = {first.frame: grip_m}, None
    if last.doing == "release":
        destination, grips_m[last.frame] = _release_m(last, cameras[last.frame], solids, height_m)
    ranges_m = [length(each - cameras[frame].position_m) for frame, each in grips_m.items()]
    known = list(grips_m)
    for hand in marks.hands:
        camera, range_m = cameras[hand.frame], np.interp(hand.frame, known, ranges_m)
        grips_m.setdefault(hand.frame, camera.position_m + range_m * camera.ray(hand.u, hand.v))
    feet_m = {frame: grips_m[frame] - (0, 0, height_m) for frame in sorted(grips_m)}
    return Handling(first.side, thing, feet_m, height_m, destination)


def _grasp_m(hand: HandMark, camera: Camera, thing: Solid) -> np.ndarray:
    """Return where the hand grasps: the point on the object's axis nearest to the marked pixel's ray."""
    axis_m = thing.to_world(np.linspace(-0.5, 0.5, 101)[:, None] * (0, 0, thing.size_m[2]))
    misses_m = np.linalg.norm(np.cross(axis_m - camera.position_m, camera.ray(hand.u, hand.v)), axis=1)
    if misses_m.min() > MAX_MISS_M:
        raise Refusal(f"the grasp in frame {hand.frame} is {misses_m.min():.2f} m from {thing.name}")
    return axis_m[misses_m.argmin()]


def _release_m(
    hand: HandMark, camera: Camera, solids: Mapping[str, Solid], height_m: float
) -> tuple[Solid, np.ndarray]:
    """Return the solid on which the object is put down, and the hand's position at that moment.

    Without a target, try the highest support first.
    """
    ray, fixed = camera.ray(hand.u, hand.v), [each for each in solids.values() if each.role not in LOOSE]
    places = [each for each in fixed if each.role == "target"] or fixed
    for solid in sorted(places, key=lambda each: -each.top_m):
        range_m = (solid.top_m + height_m - camera.position_m[2]) / ray[2]
        if range_m > 0 and solid.beyond_m(grip_m := camera.position_m + range_m * ray) < 0:
            return solid, grip_m
    names = " or ".join(each.name for each in places) or "any support"
    raise Refusal(f"the release in frame {hand.frame} is not over {names}")


FIVE_POINTS = ("pelvis", "left_wrist", "right_wrist", "left_ankle", "right_ankle")

_ANKLES_M = np.array([(0, 0.115, 0.035), (0, -0.115, 0.035)])
# the range for carrying: ahead, outwards, and above the lowest safe height
_CARRYING_ROOM_M = (0.28, -0.02, 0.0), (0.37, 0.28, 0.12)
_SHOULDER_M, _ONE_STANCE_M = 0.22, 0.3  # two places nearer than this are reached without a step
_STANDING_ROOM_M, _WALKING_ROOM_M, _STRIDE_M = 0.2, 0.42, 0.25
_BEHIND_M, _OUTSIDE_M, _CARRY_M, _PRESS_M = 0.12, 0.035, 0.06, 0.012
_OVER_M = 0.09  # how far the hands stay above the object while walking
_WALKING_HANDS_M = np.array([(0.14, 0.25, 0.14), (0.14, -0.25, 0.14)])  # from the pelvis, at their lowest
_WALKING_M_S, _REACHING_M_S, _LEAST_S = 0.3, 0.12, 0.7


@dataclass(frozen=True)
class Key:
    """A key pose of the motion planned for the G1. A wrist's position is the point between its fingers."""

    doing: str
    frame: int | None  # the video frame that shows this moment, if one does
    points_m: np.ndarray  # a row for each of FIVE_POINTS
    heading_rad: float
    hand_yaw_rad: float  # the direction in which the working hand's fingers point
    closure: float = 0.0  # how far the working hand is closed, from 0 to 1
    time_s: float = 0.0
    bow_rad: float = 0.0

    @property
    def feet_m(self) -> np.ndarray:
        return self.points_m[3:].mean(axis=0) * (1, 1, 0)


@dataclass(frozen=True)
class Motion:
    """A reference motion, as a sequence of key poses."""

    handling: Handling
    keys: tuple[Key, ...]

    def table(self) -> pd.DataFrame:
        """Return a table with a row for each key pose."""
        names = [f"{point}_{axis}_m" for point in FIVE_POINTS for axis in "xyz"]
        rows = [
            {name: getattr(key, name) for name in ("time_s", "doing", "frame", "heading_rad", "hand_yaw_rad")}
            | {f"{side}_closure": key.closure * (side == self.handling.side) for side in SIDES}
            | dict(zip(names, key.points_m.ravel(), strict=True))
            for key in self.keys
        ]
        return pd.DataFrame(rows).astype({"frame": "Int64"}).round(3)


def plan_motion(handling: Handling, cameras: Mapping[int, Camera], solids: Sequence[Solid]) -> Motion:
    """Return timed key poses in which the G1 walks the camera's path and repeats the handling."""
    planner = _Planner(handling, cameras, [each for each in solids if each.role not in LOOSE])
    keys = planner.keys()
    for index, (last, key) in enumerate(pairwise(tuple(keys)), 1):
        walk_m, reach_m = length(key.feet_m - last.feet_m), np.abs(key.points_m - last.points_m).max()
        span_s = max(_LEAST_S, walk_m / _WALKING_M_S if walk_m else reach_m / _REACHING_M_S)
        keys[index] = replace(key, time_s=keys[index - 1].time_s + span_s)
    return Motion(handling, tuple(keys))


class _Planner:
    def __init__(self, handling: Handling, cameras: Mapping[int, Camera], furniture: Sequence[Solid]) -> None:
        self._handling, self._cameras, self._furniture = handling, cameras, furniture
        self._inwards, self._row = hands.INWARDS[handling.side], 1 + SIDES.index(handling.side)
        # The filmed grip's height is kept as far as the G1's large hand allows.
        highest_m = max(handling.thing.size_m[2] - hands.GRASP_HEIGHT_M, hands.GRASP_HEIGHT_M)
        height_m = np.clip(handling.grip_height_m, hands.GRASP_HEIGHT_M, highest_m)
        self._grips_m = {frame: each + height_m * UP for frame, each in handling.feet_m.items()}
        self._work_m = max(self._grips_m[frame][2] for frame in self._contacts())

    def keys(self) -> list[Key]:
        (taken, *_, left), grips_m = self._grips_m, self._grips_m
        is_planted = (
            not self._handling.destination or length((grips_m[left] - grips_m[taken])[:2]) < _ONE_STANCE_M
        )
        middle_m = np.mean([grips_m[frame] for frame in self._contacts()], axis=0)
        stance = self._stance(taken, middle_m if is_planted else grips_m[taken])
        keys = [*self._walk(-1, taken, stance), stance]

        def reach(doing: str, frame: int | None, grip_m: np.ndarray, closure: float, *short_m: float) -> None:
            keys.append(self._reaching(stance, doing, frame, grip_m, closure, *short_m))

        reach("reach", None, grips_m[taken], 0, _BEHIND_M, _OUTSIDE_M)
        reach("reach", None, grips_m[taken], 0, 0.02, _OUTSIDE_M / 2)
        reach("reach", None, grips_m[taken], 0)
        reach("grasp", taken, grips_m[taken], 1)
        clear_m = self._work_m + (_CARRY_M if self._handling.destination else LIFT_M + 0.04)
        reach("lift", None, np.append(grips_m[taken][:2], clear_m), 1)
        if is_planted:
            for frame in sorted(grips_m.keys() - self._contacts()):
                reach("carry", frame, self._within_reach_m(stance, grips_m[frame], clear_m), 1)
        else:
            stance = self._stance(left, grips_m[left])
            away = self._standing(keys[-1].feet_m, keys[-1].heading_rad)
            keys += [self._loaded(each) for each in (away, *self._walk(taken, left, stance), stance)]
        if self._handling.destination:
            reach("carry", None, np.append(grips_m[left][:2], clear_m), 1)
            reach("lower", None, grips_m[left] - _PRESS_M * UP, 1)
            reach("release", left, grips_m[left], 0)
            reach("withdraw", None, grips_m[left], 0, 0.01, _OUTSIDE_M)
            reach("withdraw", None, grips_m[left], 0, _BEHIND_M, 2 * _OUTSIDE_M)
        return keys

    def _within_reach_m(self, stance: Key, grip_m: np.ndarray, lowest_m: float) -> np.ndarray:
        """Move a filmed grip position into the robot's reach, which is shorter than a person's."""
        axes = from_yaw(stance.heading_rad) * (1, -self._inwards, 1)
        low_m, high_m = np.add(_CARRYING_ROOM_M, (0, 0, lowest_m))
        return stance.feet_m + axes @ np.clip((grip_m - stance.feet_m) @ axes, low_m, high_m)

    def _contacts(self) -> set[int]:
        """Return the frames in which the hand holds the object while it stands on something."""
        return (
            {min(self._grips_m), max(self._grips_m)} if self._handling.destination else {min(self._grips_m)}
        )

    def _room_m(self, place_m: np.ndarray) -> float:
        return min((float(each.beyond_m(place_m)) for each in self._furniture), default=math.inf)

    def _stance(self, frame: int, work_m: np.ndarray) -> Key:
        """Return the pose in which to stand: on the filmed side, facing the furniture and within reach."""
        heading_rad = camera_path.heading_rad(self._cameras[frame])
        under = [each for each in self._furniture if each.beyond_m(work_m) < 0 and each.shape != "cylinder"]
        if under:
            heading_rad -= math.remainder(heading_rad - under[0].yaw_rad, math.pi / 2)
        heading = from_yaw(heading_rad)
        place_m = footwork.station_m(self._handling.side, work_m, heading_rad) * (1, 1, 0)
        while self._room_m(place_m) < _STANDING_ROOM_M:
            place_m -= 0.01 * heading[:, 0]
        return self._standing(place_m, heading_rad)

    def _walk(self, after: int, before: int, stance: Key) -> list[Key]:
        """Return walking poses under the camera's path, wherever there is room for the robot."""
        keys: list[Key] = []
        for frame, camera in self._cameras.items():
            place_m = camera.position_m * (1, 1, 0)
            is_new = all(length(place_m - each.feet_m) > _STRIDE_M for each in (stance, *keys[-1:]))
            if after < frame < before and is_new and self._room_m(place_m) > _WALKING_ROOM_M:
                keys.append(
                    replace(
                        self._standing(place_m, camera_path.heading_rad(self._cameras[frame])), frame=frame
                    )
                )
        return keys

    def _standing(self, place_m: np.ndarray, heading_rad: float) -> Key:
        pelvis_m = STANDING_M * UP
        wrists_m = pelvis_m + _WALKING_HANDS_M
        wrists_m[:, 2] = np.maximum(
            wrists_m[:, 2], max(self._work_m + _CARRY_M, self._handling.thing.top_m + _OVER_M)
        )
        points_m = place_m + np.vstack([pelvis_m, wrists_m, _ANKLES_M]) @ from_yaw(heading_rad).T
        return Key("walk", None, points_m, heading_rad, heading_rad)

    def _loaded(self, key: Key) -> Key:
        points_m = key.points_m.copy()
        points_m[self._row, 2] += _CARRY_M / 2
        return replace(key, doing="carry", points_m=points_m, closure=1.0, hand_yaw_rad=key.heading_rad)

    def _reaching(
        self,
        stance: Key,
        doing: str,
        frame: int | None,
        grip_m: np.ndarray,
        closure: float,
        behind_m: float = 0.0,
        outside_m: float = 0.0,
    ) -> Key:
        """Return a key pose with the hand grasping at `grip_m`, or offset by `behind_m` and `outside_m`."""
        ahead_m, left_m, _ = (grip_m - stance.feet_m) @ from_yaw(stance.heading_rad)
        yaw_rad = stance.heading_rad + math.atan2(left_m + self._inwards * _SHOULDER_M, ahead_m)
        radius_m = float(self._handling.thing.size_m[:2].min()) / 2
        hand_m, rotation = hands.grasp_pose(self._handling.side, grip_m, radius_m, yaw_rad)
        points_m = stance.points_m.copy()
        height_m, bow_rad = footwork.posture_for(self._work_m)
        points_m[0, 2] = height_m
        points_m[1:3, 2] -= STANDING_M - height_m
        points_m[self._row] = hand_m - rotation @ (behind_m, self._inwards * outside_m, 0)
        return Key(doing, frame, points_m, stance.heading_rad, yaw_rad, closure, bow_rad=bow_rad)
