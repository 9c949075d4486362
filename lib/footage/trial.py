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
from lib.experts.household.footwork import feet_m
from lib.experts.humanoid.moves import STAND, Move, clamp
from lib.footage.marks import SIDES
from lib.footage.motion import FIVE_POINTS, Key, Motion
from lib.footage.solids import PREFIX, Solid, add_scene, picture
from lib.sim.g1 import CONTROL_HZ, Body, g1_spec
from lib.sim.g1.whole_body import PELVIS_RANGE_M, WholeBody
from lib.sim.g1.world import following_camera
from lib.sim.objects import Items
from lib.sim.physics import Physics
from lib.sim.props import Prop
from lib.sim.rotations import UP, from_yaw, length
from lib.suites.household import pieces
from lib.suites.household.judge import HOLD_S, HouseholdJudge
from lib.suites.household.room import ready_stance

MOVE_S = hands.STEPS / CONTROL_HZ
PASSING_M, ARRIVED_M = 0.15, 0.035

_PLACED_M, _DEEPEST_BOW_RAD = 0.007, 0.4
_LOADED_GAIN = 0.6  # lower while carrying, because a load makes the arm swing
_LATE_S, _SETTLING_S = 2.0, 1.2  # how long to wait for a late hand, and for the robot to settle after walking


def walk_to(robot: WholeBody, place_m: np.ndarray, heading_rad: float, within_m: float) -> Iterator[Move]:
    """Yield commands that walk the midpoint of the ankles to a place and heading. It gives up if blocked."""
    for _ in range(round((6 + 8 * length(place_m - feet_m(robot))) / MOVE_S)):
        ahead_m, left_m, _ = (place_m - feet_m(robot)) @ from_yaw(robot.body.yaw_rad)
        turn_rad = math.remainder(heading_rad - robot.body.yaw_rad, math.tau)
        if math.hypot(ahead_m, left_m / 1.5) < within_m and abs(turn_rad) < 0.1 + 3 * within_m:
            return
        pace = {"forward": clamp(3 * ahead_m, 0.5), "left": clamp(4 * left_m, 0.6)}
        yield pace | {"turn": clamp(2 * turn_rad, 0.7), "clock": 1.4}


def is_step(last: Key, key: Key) -> bool:
    return length(key.feet_m - last.feet_m) > 1e-6


def follow(robot: WholeBody, side: str, last: Key, key: Key, stops: bool) -> Iterator[Move]:
    """Yield commands of MOVE_S each that go from one key pose to the next.

    Unless it `stops`, it keeps walking.
    """
    if is_step(last, key):
        yield from walk_to(robot, key.feet_m, key.heading_rad, ARRIVED_M if stops else PASSING_M)
        yield from [STAND] * round(stops * _SETTLING_S / MOVE_S)
        return
    if (height_m := key.points_m[0, 2]) != last.points_m[0, 2]:
        bow_rad = np.interp(height_m, PELVIS_RANGE_M, (_DEEPEST_BOW_RAD, 0))
        yield from [{"pelvis_height": height_m, "bow": bow_rad}] * round(_SETTLING_S / MOVE_S)
    row, moves = 1 + SIDES.index(side), math.ceil((key.time_s - last.time_s) / MOVE_S)
    for move in range(1, moves + round(_LATE_S / MOVE_S)):
        share = min(move / moves, 1)
        point_m = (1 - share) * last.points_m[row] + share * key.points_m[row]
        yaw_rad = last.hand_yaw_rad + share * math.remainder(key.hand_yaw_rad - last.hand_yaw_rad, math.tau)
        shift_m = point_m - hands.hand_m(robot, side)
        # When the object is against the furniture, pressing on would only push the robot away.
        if move > moves and (length(shift_m) < _PLACED_M or key.doing in ("grasp", "lower", "release")):
            return
        gain = _LOADED_GAIN if key.closure else 1.0
        grip = {f"{side}_grip": 1 - last.closure - share * (key.closure - last.closure)}
        yield grip | (
            {} if key.closure != last.closure else hands.nudge(robot, side, gain * shift_m, from_yaw(yaw_rad))
        )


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
        for _ in range(round(HOLD_S * CONTROL_HZ / hands.STEPS)):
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
        robot, grip = self._robot, f"{self.motion.handling.side}_grip"
        # Close the fingers gradually, because snapping shut would knock the object away.
        openings = np.linspace(robot.settings[grip], move.get(grip, robot.settings[grip]), hands.STEPS + 1)
        robot.command(move)
        for steps_left in range(hands.STEPS, 0, -1):
            robot.settings[grip] = float(openings[-steps_left])
            robot.drive(steps_left)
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
