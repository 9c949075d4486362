"""The navigation world: a robot that moves in fixed steps and turns, and is judged by where it calls STOP."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from lib.core.camera import Camera
from lib.core.errors import EpisodeError
from lib.core.interface import Command
from lib.core.policy import PolicySpec
from lib.core.sequence import Step, StepMotion, Stopped
from lib.core.snapshot import GoalState, Snapshot, Zone
from lib.core.trajectory import Footprint, Trajectory
from lib.core.world import DONE, Motion, ObjectState, Outcome, PolicyWorld, State, rounded_bytes
from lib.sim import homes, render
from lib.sim.homes.plan import Furnishing
from lib.sim.interfaces import to_digits
from lib.sim.object_state import by_label
from lib.suites.navigation.case import NavigationTask, Senses, Truth, case_of
from lib.suites.navigation.measures import BAD_STOP, ndtw, spl
from lib.suites.navigation.primitives import (
    ACTIONS,
    CONTROL_HZ,
    DIRECTIONS,
    FORWARD,
    HEADINGS,
    LEFT,
    STEP_M,
    STOP,
    TURN_RAD,
    Pose,
    moves_of,
    moves_of_step,
)

_WIDTH_PX, _HEIGHT_PX = homes.IMAGE_PX
# The calibration is in the robot's frame, so it never changes.
_CAMERA = Camera(
    _WIDTH_PX,
    _HEIGHT_PX,
    _WIDTH_PX / 2 / np.tan(np.radians(homes.FIELD_OF_VIEW_DEG) / 2),
    np.array([0, 0, homes.EYE_HEIGHT_M]),
    np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]], float),
)


class NavigationWorld(PolicyWorld):
    def __init__(self, task: NavigationTask, seed: int) -> None:
        self._slides, self._case = task.slides, case_of(task, seed)
        self.instruction, self.completion_rules = self._case.instruction, self._case.completion_rules
        self._senses = Senses(self._case)
        self._pose, self._walked_m = self._case.start, 0.0
        self._stopped_at_m = np.nan  # the distance to the goal, once STOP is called
        self._moves: Sequence[str] = ()  # the last command's primitives, kept only for `feedback`
        self._run = 0  # how many of those have run
        # At the start and after each primitive: x and y in mm, the heading, and whether it collided.
        self._trail: list[list[int]] = []
        self._mark(collided=False)

    def observe(self) -> dict[str, Any]:
        return {"collided": bool(self._trail[-1][3])}

    def feedback(self) -> str:
        if not (self._moves and self._trail[-1][3]):
            return DONE
        # List the primitives, because an operator that gave a waypoint has not seen them.
        ran = ", ".join(f"{len(list(run))} {move}" for move, run in groupby(self._moves[: self._run]))
        return f"Collided. Ran {ran}, the last of them blocked; {len(self._moves) - self._run} not run."

    def scene_numbers(self) -> list[bytes]:
        case = self._case
        numbers = (
            case.floor.space.rectangles_m,
            case.goals_m,
            case.within_m,
            case.start.position_m,
            case.start.heading,
        )
        return [rounded_bytes(each, 3) for each in numbers]

    def camera(self, name: str) -> Camera:
        return _CAMERA

    def render(self, camera: str, scale: int = 1) -> np.ndarray:
        x_m, y_m = self._pose.position_m
        return homes.view(self._case.floor.home, x_m, y_m, self._pose.yaw_rad, scale)

    def depth(self, camera: str, scale: int = 1) -> np.ndarray:
        x_m, y_m = self._pose.position_m
        return homes.view(self._case.floor.home, x_m, y_m, self._pose.yaw_rad, scale, draw=render.depth)

    def object_state(self) -> ObjectState:
        """Return the middle of each piece of furniture, to 0.1 m, since every step changes them all."""
        return by_label(
            (each.description, {"position": to_digits(self._middle_m(each), 1)})
            for each in self._case.floor.home.furnishings
        )

    def _middle_m(self, piece: Furnishing) -> np.ndarray:
        return np.append(self._pose.local_m(np.add(piece.low_m, piece.high_m) / 2), np.mean(piece.z_range_m))

    def move(self, interface: str, command: Command) -> Motion:
        return self._perform(moves_of(interface, command))

    def check_step(self, interface: str, step: Step, expected: Any) -> Any:
        return moves_of_step(step)

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        yield from self._perform(moves_of_step(step))
        if self._trail[-1][3]:
            raise Stopped("the way is blocked")
        return None

    def pause(self, steps: int) -> StepMotion:
        self._moves = ()
        return super().pause(steps)

    def hold(self, steps: int) -> Motion:
        return iter([None] * steps)

    def outcome(self) -> Outcome:
        if np.isnan(self._stopped_at_m):
            return Outcome(None, False, 0.0)
        success = self._stopped_at_m < self._case.within_m
        return Outcome("success" if success else BAD_STOP, success, 100.0 * success)

    def final_measures(self) -> dict[str, float | str]:
        case, success = self._case, self.outcome().success
        shortest_m = case.distance_m(case.start.position_m)
        measures: dict[str, float | str] = {
            "spl": spl(success, shortest_m, self._walked_m),
            "walked_m": self._walked_m,
            "shortest_m": shortest_m,
            "goal_distance_m": case.distance_m(self._pose.position_m),
            "collisions": sum(mark[3] for mark in self._trail),
            "home": case.floor.home.seed,
        }
        if case.path_m is None:
            return measures | {"category": case.category}
        trail_m = self.truth().trail_m
        moved = np.diff(trail_m, axis=0, prepend=np.nan).any(axis=1)  # turning on the spot adds no point
        # Straight-line distances, even through a wall, as in VLN-CE's code.
        fidelity = ndtw(cdist(case.path_m, trail_m[moved]), case.within_m)
        return measures | {"ndtw": fidelity, "sdtw": success * fidelity}

    def save(self) -> State:
        return {
            "case": np.array([self._case.floor.home.seed, *self._case.goals_m[0]]),
            "robot": np.array([*self._pose.position_m, self._walked_m, self._stopped_at_m]),
            # Differences repeat, and so compress well in the record.
            "trail": np.diff(self._trail, axis=0, prepend=0).astype(np.int32),
        }

    def restore(self, state: State) -> None:
        self._trail = state["trail"].cumsum(axis=0).tolist()
        self._walked_m, self._stopped_at_m = state["robot"][2:].tolist()
        self._pose = Pose(state["robot"][:2].copy(), self._trail[-1][2])

    def trajectory(self, frames: int) -> Trajectory:
        case, home, truth = self._case, self._case.floor.home, self.truth()
        furniture = [
            Footprint("goal" if each.category == case.category else "obstacle", each.low_m, each.high_m)
            for each in home.furnishings
            if each.blocks or each.category == case.category
        ]
        steps = np.linspace(0, len(truth.trail_m) - 1, frames).round().astype(int).tolist()
        (x_m, y_m), yaws_rad = truth.trail_m.T, truth.headings * TURN_RAD
        return Trajectory(
            instruction=case.instruction,
            footprints=[*furniture, *(Footprint("wall", wall.low_m, wall.high_m) for wall in home.walls)],
            rooms=[(room.kind, np.add(room.low_m, room.high_m) / 2) for room in home.rooms],
            goals_m=case.goals_m,
            route_m=case.path_m,
            path_m=truth.trail_m,
            collisions=truth.collisions,
            frames={step: homes.view(home, x_m[step], y_m[step], yaws_rad[step]) for step in steps},
        )

    def snapshot(self) -> Snapshot:
        case, outcome, (at_m, heading) = self._case, self.outcome(), self._pose
        goal_m = case.goals_m[np.hypot(*(case.goals_m - at_m).T).argmin()]
        disc = Zone(np.append(goal_m, 0), np.array([case.within_m, case.within_m, 0]), is_round=True)
        points_m = [at_m, at_m + DIRECTIONS[heading]]  # the second moves when the robot turns on the spot
        return Snapshot(
            goals=[GoalState(words="the robot stops at the goal", is_met=outcome.success, target=disc)],
            body_m=np.column_stack([points_m, (0, 0)]),
            obstacle="a wall or furniture" * self._trail[-1][3],
            ended_by="stopped_in_wrong_place" * (outcome.end == BAD_STOP),
        )

    def truth(self) -> Truth:
        trail = np.array(self._trail)
        return Truth(self._case, self._pose, trail[:, :2] / 1000, trail[:, 2], trail[:, 3].astype(bool))

    def sense(self, inputs: tuple[str, ...], noise: np.random.Generator) -> dict[str, Any]:
        truth = self.truth()
        own = {
            "image": lambda: self.render(""),
            "step": lambda: len(self._trail) - 1,
            "collisions": lambda: truth.collisions,
            "dice": lambda: int(noise.integers(2**32)),
        }
        return {name: own[name]() if name in own else self._senses.read(name, truth) for name in inputs}

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        if spec.rate_hz != CONTROL_HZ:
            raise EpisodeError(f"primitives cannot be resampled: the policy's rate_hz must be {CONTROL_HZ}")
        if chunk.shape[1] != 1 or not np.isin(chunk, range(len(ACTIONS))).all():
            legend = ", ".join(f"{index} {name}" for index, name in enumerate(ACTIONS))
            raise EpisodeError(f"the policy's chunk must be one column of action numbers: {legend}")
        return chunk.astype(int)

    def follow(self, actions: np.ndarray) -> Motion:
        return self._perform([ACTIONS[index] for index in actions[:, 0]])

    def _perform(self, moves: Sequence[str]) -> Motion:
        self._moves = moves
        for self._run, move in enumerate(moves, 1):
            collided = self._step(move)
            self._mark(collided)
            yield
            if collided or move == STOP:
                return

    def _step(self, move: str) -> bool:
        from_m, heading = self._pose
        if move == FORWARD:
            to_m, collided = self._case.floor.space.drive(from_m, STEP_M * DIRECTIONS[heading], self._slides)
            self._pose = Pose(to_m, heading)
            self._walked_m += float(np.hypot(*(to_m - from_m)))
            return collided
        if move == STOP:
            self._stopped_at_m = self._case.distance_m(from_m)
        else:
            self._pose = Pose(from_m, (heading + (1 if move == LEFT else -1)) % HEADINGS)
        return False

    def _mark(self, collided: bool) -> None:
        x_mm, y_mm = (round(1000 * float(each)) for each in self._pose.position_m)
        self._trail.append([x_mm, y_mm, self._pose.heading, int(collided)])
