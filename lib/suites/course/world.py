"""The G1 on a course, driven by joint targets or by a motion tracker, and what it senses of the course."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lib.core.camera import Camera
from lib.core.errors import EpisodeError, Refusal, choose
from lib.core.interface import Command
from lib.core.sequence import Step, StepMotion, Stopped
from lib.core.snapshot import GoalState, Snapshot, Zone
from lib.core.world import DONE, Motion, Outcome, Sample, State
from lib.sim.g1 import CONTROL_HZ, HEAD_CAMERA, JOINTS, LEGS, Body, frames
from lib.sim.g1.tracker import TRACKER_VARIABLE, Tracker, chosen_tracker
from lib.sim.g1.world import IMAGE_PX, G1World
from lib.sim.interfaces import to_digits
from lib.sim.physics import Physics
from lib.sim.rotations import from_yaw, length
from lib.suites.course import scene
from lib.suites.course.interfaces import (
    FIVE_POINT,
    FIVE_POINTS,
    FOURTEEN_LINK,
    JOINT_TARGETS,
    Retargeter,
    link_ids,
)
from lib.suites.course.judge import GOAL_M, STALL_M, TOUCH_N, Judge, completion_rules
from lib.suites.course.tasks import Course, CourseTask, course_of, from_heading, to_heading

CELL_M = 0.2
ROWS_X_M = np.arange(12, -3, -1) * CELL_M  # furthest first, and left to right, as a map is read
COLUMNS_Y_M = np.arange(7, -8, -1) * CELL_M
ROUTE_AHEAD_M = (0.5, 1.0, 1.5, 2.0)

_CELLS_M = np.stack(np.meshgrid(ROWS_X_M, COLUMNS_Y_M, indexing="ij"), axis=-1)
_LINE_X_M = np.arange(-0.4, 2.5, 0.05)


def elevation(course: Course, position_m: np.ndarray, yaw_rad: float) -> str:
    """Return the height map round the robot as text, with one digit for each cell.

    Digits without separators take far fewer tokens than a list of numbers.
    """
    footprints = course.footprints
    # Anything within half a cell of the middle counts, so that a thin wall never falls between cells.
    is_covered = footprints.gaps_m(from_heading(_CELLS_M, position_m, yaw_rad)) <= CELL_M / 2
    digits = np.ceil((is_covered * footprints.heights_m).max(axis=-1) * 10).clip(0, 9).astype(int)
    return " ".join("".join(map(str, row)) for row in digits.tolist())


def ceilings(course: Course, position_m: np.ndarray, yaw_rad: float) -> list[list[float]]:
    """Return where each ceiling straight ahead begins and ends, and its height."""
    x_m = position_m[0] + _LINE_X_M * np.cos(yaw_rad)
    spans = ((_LINE_X_M[(each.from_x_m <= x_m) & (x_m <= each.to_x_m)], each) for each in course.ceilings)
    return sorted(
        to_digits(np.append(span_m[[0, -1]], each.height_m), 2) for span_m, each in spans if span_m.size
    )


def route(course: Course, position_m: np.ndarray, yaw_rad: float) -> np.ndarray:
    """Return the next few points of the route, in the heading frame."""
    return to_heading(course.ahead_m(position_m, ROUTE_AHEAD_M), position_m, yaw_rad)


_NEAR_GOAL_M = 1.0  # a robot that halts this near to the goal meant to stop on it
_MAX_START_YAW_RAD = 0.3
_NO_COLLISION = (0.0, "")
_CHASE_FROM_M, _CHASE_AT_M = np.array([-2.1, -1.1, 2.1]), np.array([0.55, 0, 0.6])


def _chase_camera() -> Camera:
    forward = (_CHASE_AT_M - _CHASE_FROM_M) / length(_CHASE_AT_M - _CHASE_FROM_M)
    right = np.cross(forward, (0, 0, 1)) / math.hypot(*forward[:2])
    return Camera(*IMAGE_PX, 360.0, _CHASE_FROM_M, np.array([right, np.cross(forward, right), forward]))


_CHASE = _chase_camera()  # fixed in the heading frame


class Legs:
    """The robot and its obstacle sensor.

    It is separate from the world, so that a script can simulate a copy.
    """

    def __init__(self, physics: Physics) -> None:
        self.physics, self.body = physics, Body(physics.model, physics.data)
        self._force_n = physics.data.sensor(scene.OBSTACLE_FORCE).data
        self.touching = ""  # the part of the robot that last pressed on an obstacle

    def step(self, targets_rad: np.ndarray) -> float:
        """Run one control step, and return the largest force on an obstacle during it."""
        self.body.drive(targets_rad)
        peak_n = 0.0
        for _ in range(round(1 / (CONTROL_HZ * self.physics.model.opt.timestep))):
            self.physics.step()
            if (force_n := length(self._force_n)) > peak_n:
                peak_n, self.touching = force_n, self._part_on_obstacle() or self.touching
        return peak_n

    def _part_on_obstacle(self) -> str:
        model, pairs = self.physics.model, self.physics.data.contact.geom
        is_obstacle = model.geom_bodyid[pairs] == model.body("obstacles").id
        names = (model.geom(geom).name for geom in pairs[is_obstacle[:, ::-1]].tolist())
        return re.sub("sole_.", "foot", next(names, "")).replace("_", " ")


@dataclass(frozen=True)
class Truth:
    """The hidden state of a course and its robot, which only scripted experts may read."""

    task: CourseTask
    course: Course
    legs: Legs
    frame: np.ndarray  # the last frame tracked, or the measured state under joint targets
    step: int  # control steps so far, waiting included


class CourseWorld(G1World):
    cameras = ("chase", HEAD_CAMERA)
    instruction = "Walk down the course to the goal, the green disc, around or under whatever is in the way."

    def __init__(self, task: CourseTask, seed: int) -> None:
        self._task, self.course = task, course_of(task, seed)
        start = task.random_streams(seed, 2)[1]
        self.completion_rules = completion_rules(task.must_stop)
        model = scene.build(self.course, task.ground)
        super().__init__(model, 1 / task.ground.timestep_s)
        self._legs = Legs(self.physics)
        self.body.stand((*self.course.route_m[0], 0), start.uniform(-1, 1) * _MAX_START_YAW_RAD)
        self.physics.refresh()
        self._link_ids = link_ids(model)
        self._judge = Judge(self.body, self.course.goal_m, task.must_stop)
        self._chosen = chosen_tracker()
        self._tracker: Tracker = self._chosen.make(self.body)
        self._is_tracking = True  # until joint targets are first given
        self._frame = frames.STANDING
        self._rows = np.empty((0, 0))  # the rows of the last command that have not run yet
        self._points_m = np.empty((0, len(FIVE_POINTS), 3))  # the same for a compact reference
        self._start = self.body.position_m.copy(), self.body.yaw_rad
        # The largest force on an obstacle, and on which part: in the last command, and since it ended.
        self._collision = self._while_waiting = _NO_COLLISION

    def observe(self) -> dict[str, Any]:
        frame, pose = frames.frame_of(self.body), self._pose
        turned_rad = math.remainder(self.body.yaw_rad - self._start[1], math.tau)
        held = {"held_s": round(self._judge.log.held_steps / CONTROL_HZ, 1)} if self._task.must_stop else {}
        return {
            "root": to_digits(frame[frames.ROOT], 2),
            "joints": to_digits(frame[frames.ANGLES], 2),
            "joint_speeds": to_digits(frame[frames.SPEEDS], 1),
            "links": to_digits(to_heading(self.physics.data.xpos[self._link_ids], *pose), 2),
            "odometry": to_digits(np.append(to_heading(pose[0][:2], *self._start), turned_rad), 2),
            "goal": to_digits(to_heading(self.course.goal_m, *pose), 2),
            "route": to_digits(route(self.course, *pose), 2),
            "elevation": elevation(self.course, *pose),
            "ceilings": ceilings(self.course, *pose),
            **held,
        }

    def feedback(self) -> str:
        force_n, part = self._collision
        if force_n <= TOUCH_N:
            return DONE
        return f"Collision: the {part or 'robot'} met an obstacle with {force_n:.0f} N."

    def virtual_camera(self, name: str) -> Camera | None:
        if name == HEAD_CAMERA:
            return None
        axes = _CHASE.axes @ from_yaw(self.body.yaw_rad).T
        return replace(_CHASE, position_m=from_heading(_CHASE.position_m, *self._pose), axes=axes)

    def camera(self, name: str) -> Camera:
        if choose("camera", name, self.cameras) == HEAD_CAMERA:
            return self.camera_from(name, np.append(self.body.position_m[:2], 0))
        return self.as_moved("chase", _CHASE)

    def task_places_m(self) -> list[np.ndarray]:
        """Return the next points of the route, at the height of the hips."""
        return [np.append(each, 0.7) for each in self.course.ahead_m(self.body.position_m, ROUTE_AHEAD_M)]

    def move(self, interface: str, command: Command) -> Motion:
        is_tracking = interface != JOINT_TARGETS.name
        return self._reporting(self._run(command["steps"], is_tracking, self._rows_of(interface, command)))

    def _reporting(self, motion: Motion) -> Motion:
        """Run a motion, whose feedback also covers the waiting since the last one."""
        self._collision = self._while_waiting
        for _ in motion:
            self._while_waiting = _NO_COLLISION
            yield

    def check_step(self, interface: str, step: Step, expected: Any) -> Any:
        self._rows_of(interface, step.arguments)
        return True

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        return self._watched(self.move(interface, step.arguments))

    def pause(self, steps: int) -> StepMotion:
        return self._watched(self._reporting(self.hold(steps)))

    def hold(self, steps: int) -> Motion:
        return self._run(steps, self._is_tracking)

    def _watched(self, motion: Motion) -> StepMotion:
        """Run one step of a sequence, and raise Stopped if the robot topples or collides.

        Toppling stops the step at once, and a collision only when the step has ended.
        """
        was_toppling, self._while_waiting = self.body.is_toppling, _NO_COLLISION
        for _ in motion:
            yield
            if self.body.is_toppling and not was_toppling:
                raise Stopped("the robot is about to fall")
        if self._collision[0] > TOUCH_N:
            raise Stopped("it collided")
        return None

    def _rows_of(self, interface: str, command: Command) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the row of targets for each control step of a command, or None if it gives no new rows.

        The second array holds five body points for each step, and is empty unless the command gave key
        frames.
        """
        given = command["targets" if interface == JOINT_TARGETS.name else "frames"]
        if given is None:
            return None
        rows = np.array(given)
        if interface in (FIVE_POINT.name, FOURTEEN_LINK.name):
            motion = self._retargeter(rows)
            return motion.frames, from_heading(motion.points_m, *self._pose)
        if interface != JOINT_TARGETS.name:
            for row in np.flatnonzero(np.abs(np.linalg.norm(rows[:, frames.GRAVITY], axis=1) - 1) > 0.05)[:1]:
                raise Refusal(f"in frames[{row}], gravity must be a unit vector: [0, 0, -1] when upright")
        return rows, self._points_m[:0]

    def outcome(self) -> Outcome:
        return self._judge.outcome()

    def trace(self) -> dict[str, float]:
        x_m, y_m, height_m = self.body.position_m.tolist()
        pose = {"x_m": x_m, "y_m": y_m, "height_m": height_m, "yaw_rad": self.body.yaw_rad}
        return {**super().trace(), **pose, "contact_n": self._judge.log.contact_n}

    def sample(self) -> Sample:
        state = dict(zip(frames.COLUMNS, frames.frame_of(self.body).tolist(), strict=True))
        return Sample(state, dict(zip(JOINTS, self.body.targets_rad.tolist(), strict=True)))

    def save(self) -> State:
        has_tracked = self._judge.log.tracked_steps > 0  # until then, the state is the same for every tracker
        return super().save() | {
            "goal": self.course.goal_m.copy(),
            "judge": self._judge.save(),
            "controller": np.array(
                [self._is_tracking, has_tracked * int(self._chosen.version, 16)], np.int64
            ),
            "frame": self._frame.copy(),
            "rows": self._rows.copy(),
            "points": self._points_m.copy(),
        }

    def restore(self, state: State) -> None:
        is_tracking, version = state["controller"].tolist()
        if version not in (0, int(self._chosen.version, 16)):
            raise EpisodeError(
                f"This episode ran under the tracker {version:08x}, not {self._chosen.version}. "
                f"Set {TRACKER_VARIABLE} as it was then."
            )
        super().restore(state)
        self._judge.restore(state["judge"])
        self._is_tracking = bool(is_tracking)
        self._frame, self._rows, self._points_m = (state[name].copy() for name in ("frame", "rows", "points"))

    def snapshot(self) -> Snapshot:
        judge, outcome = self._judge, self.outcome()
        disc = Zone(np.append(self.course.goal_m, 0), np.array([GOAL_M, GOAL_M, 0]), is_round=True)
        failures = {"contact": "collided", "left_lane": "never_reached"}
        if self._task.must_stop and judge.error_m < _NEAR_GOAL_M:
            failures["no_progress"] = "stopped_in_wrong_place"
        return Snapshot(
            goals=[GoalState(words="the robot is at the goal", is_met=outcome.success, target=disc)],
            body_m=self.body.position_m[None].copy(),
            rest_m=STALL_M,
            obstacle="an obstacle" * (judge.log.contact_n > TOUCH_N),
            has_fallen=self.body.has_fallen,
            ended_by=failures.get(outcome.end or "", ""),
        )

    def truth(self) -> Truth:
        frame = self._frame if self._is_tracking else frames.frame_of(self.body)
        return Truth(self._task, self.course, self._legs, frame, round(self.physics.data.time * CONTROL_HZ))

    @property
    def _pose(self) -> tuple[np.ndarray, float]:
        return self.body.position_m, self.body.yaw_rad

    @cached_property
    def _retargeter(self) -> Retargeter:
        return Retargeter(self.physics.model)

    def _run(self, steps: int, is_tracking: bool, new: tuple[np.ndarray, np.ndarray] | None = None) -> Motion:
        self._is_tracking = is_tracking
        if new:
            self._rows, self._points_m = new
        for _ in range(steps):
            row, self._rows = self._rows[0] if len(self._rows) else None, self._rows[1:]
            if is_tracking:
                self._track(frames.stilled(self._frame) if row is None else row)
            else:
                self._step(self.body.targets_rad if row is None else row)
            yield

    def _step(self, targets_rad: np.ndarray) -> None:
        self._judge.watch(force_n := self._legs.step(targets_rad))
        self._collision = max(self._collision, (force_n, self._legs.touching))
        self._while_waiting = max(self._while_waiting, (force_n, self._legs.touching))

    def _track(self, frame: np.ndarray) -> None:
        self._step(self._tracker.targets_rad(frame, self._frame))
        self._judge.note_legs((self.body.joints_rad - frame[frames.ANGLES])[LEGS])
        self._frame = frame
        if len(self._points_m):
            self._judge.note_points(
                self.physics.data.xpos[self._link_ids[: len(FIVE_POINTS)]] - self._points_m[0]
            )
            self._points_m = self._points_m[1:]
