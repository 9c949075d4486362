"""Run a reference motion on the G1 in the rebuilt scene.

The robot balances by itself and grasps by friction. Its commands use only its own state, and nothing of the
scene.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import mujoco
import numpy as np
import pandas as pd
from PIL import Image

from lib.core.errors import Refusal
from lib.experts.household import hands
from lib.experts.household.actions import Move, Reach, Walk
from lib.experts.household.footwork import feet_m
from lib.footage.marks import SIDES
from lib.footage.motion import FIVE_POINTS, Key, Motion
from lib.footage.solids import PREFIX, Solid, add_scene, picture
from lib.sim.g1 import CONTROL_HZ, Body, g1_spec, walking
from lib.sim.g1.whole_body import WholeBody
from lib.sim.g1.world import following_camera
from lib.sim.objects import Items
from lib.sim.physics import Physics
from lib.sim.props import Prop
from lib.sim.rotations import UP, from_yaw, length
from lib.suites.household import pieces
from lib.suites.household.judge import HOLD_S, HouseholdJudge
from lib.suites.household.room import ready_stance

MOVE_STEPS = 12
MOVE_S = MOVE_STEPS / CONTROL_HZ

_PASSING_M, _PASSING_RAD, _PLACED_M = 0.15, 0.5, 0.005
_LATE_S, _SETTLING_S = 1.0, 1.0  # how long to wait for a late hand, and for a change of posture


def walk_to(robot: WholeBody, place_m: np.ndarray, heading_rad: float, stops: bool) -> Iterator[Move]:
    """Yield commands of MOVE_S each that walk to a place and heading, and stand there if it `stops`.

    It gives up if it is blocked.
    """
    for _ in range(round((6 + 8 * length(place_m - feet_m(robot))) / MOVE_S)):
        turn_rad = math.remainder(heading_rad - robot.body.yaw_rad, math.tau)
        if length(place_m - feet_m(robot)) < _PASSING_M and abs(turn_rad) < _PASSING_RAD:
            break
        yield walking.gently(walking.shuffle(robot.body, place_m[:2], heading_rad))
    if stops:
        yield Walk(place_m[:2], heading_rad).as_command(robot)
        while robot.footing.target:
            yield {}


def is_step(last: Key, key: Key) -> bool:
    return length(key.feet_m - last.feet_m) > 1e-6


def follow(robot: WholeBody, side: str, last: Key, key: Key, stops: bool) -> Iterator[Move]:
    """Yield commands of MOVE_S each that go from one key pose to the next.

    Unless it `stops`, it keeps walking.
    """
    if is_step(last, key):
        yield from walk_to(robot, key.feet_m, key.heading_rad, stops)
        return
    if (height_m := key.points_m[0, 2], key.bow_rad) != (last.points_m[0, 2], last.bow_rad):
        yield from [{"pelvis_height": height_m, "bow": key.bow_rad}] * round(_SETTLING_S / MOVE_S)
    row, moves = 1 + SIDES.index(side), math.ceil((key.time_s - last.time_s) / MOVE_S)
    start_m = hands.hand_m(robot, side).copy()
    for move in range(1, moves + round(_LATE_S / MOVE_S)):
        share = min(move / moves, 1)
        point_m = (1 - share) * start_m + share * key.points_m[row]
        yaw_rad = last.hand_yaw_rad + share * math.remainder(key.hand_yaw_rad - last.hand_yaw_rad, math.tau)
        is_there = length(point_m - hands.hand_m(robot, side)) < _PLACED_M
        if move > moves and (is_there or key.doing in ("grasp", "lower", "release")):
            return
        if key.closure != last.closure:
            yield {f"{side}_grip": 1 - last.closure - share * (key.closure - last.closure)}
        else:
            yield Reach(side, point_m, from_yaw(yaw_rad)).as_command(robot)


PLACED_WITHIN_M = 0.05  # from where the video shows the object set down

_VIEW_M = np.array([1.1, -0.95, 0.75])  # in the heading frame


class Trial:
    """One attempt by the G1 to perform the planned motion in the rebuilt scene. It runs when it is created.

    The household judge must be satisfied for HOLD_S.
    """

    def __init__(self, solids: Sequence[Solid], motion: Motion) -> None:
        self.motion, handling, first = motion, motion.handling, motion.keys[0]
        spec = g1_spec(hands=True)
        self._physics = Physics(add_scene(spec, solids).compile(), CONTROL_HZ)
        self._robot = WholeBody(Body(self._physics.model, self._physics.data))
        ready_stance().take(self._robot, first.feet_m, first.heading_rad)
        self._physics.refresh()
        judged = [handling.thing, handling.destination] if handling.destination else [handling.thing]
        props = {PREFIX + solid.name: _as_prop(solid) for solid in judged}
        items = Items(self._physics.model, self._physics.data, props)
        thing = items[PREFIX + handling.thing.name]
        target = items[PREFIX + handling.destination.name] if handling.destination else None
        self._judge = HouseholdJudge("place" if target else "lift", self._robot.body, items, thing, target)
        # Each key pose, with the five points' positions and the physics state on reaching it.
        self._reached: list[tuple[Key, np.ndarray, np.ndarray]] = []
        self._path: list[np.ndarray] = []
        self.completed, cause = self._run()
        self.verdict = f"The interaction {'completed' if self.completed else 'did not complete'}: {cause}."

    def __repr__(self) -> str:
        return self.verdict

    @property
    def foot_m(self) -> np.ndarray:
        """The position of the middle of the object's underside."""
        return self._judge.thing.to_world(-UP * self.motion.handling.thing.size_m[2] / 2)

    def path(self) -> pd.DataFrame:
        """Return a table of the positions of the pelvis, wrists, ankles and object over time."""
        names = [f"{point}_{axis}_m" for point in (*FIVE_POINTS, "object") for axis in "xyz"]
        return pd.DataFrame(self._path, columns=["time_s", *names])

    def tracking(self) -> pd.DataFrame:
        """Return the mean error (mm) of the pelvis, wrists and ankles at the key poses, for each phase."""
        misses_mm = [1000 * np.linalg.norm(key.points_m - at_m, axis=1) for key, at_m, _ in self._reached]
        doings = pd.Index([key.doing for key, _, _ in self._reached], name="doing")
        return pd.DataFrame(misses_mm, doings, FIVE_POINTS).groupby("doing", sort=False).mean().round()

    def pictures(self) -> dict[int, Image.Image]:
        """Return outside views of the robot, keyed by the video frame that shows the same moment."""
        model, shown = self._physics.model, {}
        copy = Physics(model, CONTROL_HZ, mujoco.MjData(model))
        view_m = _VIEW_M * (1, hands.INWARDS[self.motion.handling.side], 1)
        for key, points_m, state in self._reached:
            if key.frame in self.motion.handling.feet_m:
                copy.restore(state)
                camera = following_camera(points_m[0], tuple(from_yaw(key.heading_rad) @ view_m))
                shown[key.frame] = picture(model, copy.data, camera)
        return shown

    def _points_m(self) -> np.ndarray:
        wrists_m = [hands.hand_m(self._robot, side) for side in SIDES]
        ankles_m = [self._physics.data.body(f"{side}_ankle_roll_link").xpos for side in SIDES]
        return np.array([self._robot.body.position_m, *wrists_m, *ankles_m])

    def _run(self) -> tuple[bool, str]:
        keys, handling, judge = self.motion.keys, self.motion.handling, self._judge
        name = handling.thing.name
        try:
            self._raise_hands(keys[0])
        except Refusal as cause:
            return False, f"{name} is too high for the G1 ({cause})"
        for index, (last, key) in enumerate(pairwise(keys), 1):
            stops = index + 1 == len(keys) or not is_step(key, keys[index + 1])
            for move in follow(self._robot, handling.side, last, key, stops):
                self._make(move)
                if (end := judge.outcome().end) in ("fall", "drop"):
                    what = "the robot fell" if end == "fall" else f"{name} fell"
                    return False, f"{what} during '{key.doing}', at {self._physics.data.time:.1f} s"
            self._reached.append((key, self._points_m(), self._physics.save()))
        holds = []
        for _ in range(round(HOLD_S / MOVE_S)):
            self._make({})
            holds.append(judge.outcome().success)
        if not judge.carried:
            return False, f"the hand did not lift {name}"
        if handling.destination is None:
            return all(
                holds
            ), f"{name} {'is' if all(holds) else 'is not'} held clear, {judge.lift_m:.2f} m up"
        if not all(holds):
            return False, f"{name} does not stand upright on {handling.destination.name}, free of the hand"
        miss_m = length((self.foot_m - handling.feet_m[max(handling.feet_m)])[:2])
        stands = f"{name} stands on {handling.destination.name}, {1000 * miss_m:.0f} mm from the marked place"
        return miss_m < PLACED_WITHIN_M, stands

    def _raise_hands(self, key: Key) -> None:
        offsets_m = (key.points_m[1:3] - key.points_m[0]) @ from_yaw(key.heading_rad)
        self._make({f"{side}_hand": offset_m for side, offset_m in zip(SIDES, offsets_m, strict=True)})

    def _make(self, move: Move) -> None:
        self._robot.command(move)
        for steps_left in range(MOVE_STEPS, 0, -1):
            self._robot.drive(steps_left)
            self._physics.step()
            self._judge.update()
        self._path.append(
            np.hstack([self._physics.data.time, *self._points_m(), self._judge.thing.position_m])
        )


def _as_prop(solid: Solid) -> Prop:
    """Return a prop of the solid's shape and size, from which the judge reads its extent."""
    name, role, centre_m, size_m = solid.name, solid.role, solid.centre_m, solid.size_m
    if solid.shape == "cylinder":
        return pieces.cylinder(name, role, centre_m, size_m[0] / 2, size_m[2]).prop
    return pieces.box(name, role, centre_m, size_m).prop
