"""The `disturbance` axis: once in an episode, the target is nudged, the grip slips or the robot is pushed.

Each acts through forces, and begins when the simulation's own state says so. All that it remembers is saved
with the world, so that a replay, an undo and a fork meet the same disturbance.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from lib.core.perturbation import Axis
from lib.core.world import State, World
from lib.perturbations.scene import distance_to_hit_m, radius_m, simulated, task_centre_m
from lib.sim.rotations import UP, at_most, from_yaw, length
from lib.sim.world import SimWorld

# By level:
NUDGE_M = (0.02, 0.05, 0.09)  # how far the target is pushed, if there is room
SLIP_M = (0.008, 0.03, 0.08)  # how far it slides through the fingers, unless it falls out sooner
SLIP_FROM_HEIGHT_M = (0.04, 0.04, 0.09)  # how high it has been lifted by then
PUSH_SHARE = (0.3, 0.6, 1.0)  # of the world's `strongest_push_n`

_EARLIEST_S = 0.25
_NOT_YET = -1.0
_FALL_S, _HIGHEST_FALL_M, _LANDING_MARGIN_M = 0.25, 0.3, 0.08  # for judging where a slipping target lands


class Disturbance(ABC):
    """One disturbance of one world. `Physics` calls `act` before every timestep."""

    kind: ClassVar[str]
    longest_s: ClassVar[float]

    def __init__(self, world: SimWorld, level: int, rng: np.random.Generator) -> None:
        self.world, self.level = world, level
        self.model, self.data = world.physics.model, world.physics.data
        self.heading_rad = rng.uniform(0, math.tau)
        self.is_robot = np.isin(self.model.body_rootid, world.robot_roots())  # by body
        # When it began and ended in s, the body that it acts on, and six numbers for a subclass.
        self.memory = np.array([_NOT_YET, _NOT_YET, 0, *np.zeros(6)])

    @property
    def body(self) -> int:
        return int(self.memory[2])

    @property
    def has_ended(self) -> bool:
        return bool(self.memory[1] != _NOT_YET)

    @property
    def is_acting(self) -> bool:
        return bool(self.memory[0] != _NOT_YET) and not self.has_ended

    @property
    def is_possible(self) -> bool:
        """Whether the case, as it starts, has anything for this disturbance to act on."""
        return True

    @abstractmethod
    def begin(self) -> int | None:
        """Return the body to act on, if it is time to begin."""

    @abstractmethod
    def push(self, elapsed_s: float) -> bool:
        """Set the force on the body for the next timestep, and return whether the disturbance goes on."""

    def set_model(self) -> None:
        """Make the model agree with `memory`, if this disturbance changes the model."""
        return

    def act(self) -> None:
        """Begin, continue or end the disturbance."""
        now_s = self.data.time
        if self.memory[0] == _NOT_YET and now_s >= _EARLIEST_S and (body := self.begin()) is not None:
            self.memory[[0, 2]] = now_s, body
            self.set_model()
        if self.is_acting:
            elapsed_s = now_s - self.memory[0]
            if elapsed_s >= self.longest_s or not self.push(elapsed_s):
                self.memory[1], self.data.xfrc_applied[self.body] = now_s, 0
                self.set_model()

    def acted_on(self, within_s: float) -> str:
        """Return the name of what was disturbed in the last `within_s` seconds, or ""."""
        if not self.is_acting and (not self.has_ended or self.data.time - self.memory[1] > within_s):
            return ""
        return "robot" if self.is_robot[self.body] else str(self.model.body(self.body).name)

    def touching(self, body: int) -> np.ndarray:
        """Return the bodies that touch this one."""
        geoms = self.data.contact.geom
        pairs = self.model.body_weldid[self.model.geom_bodyid[geoms[(geoms >= 0).all(axis=1)]]]
        return np.asarray(pairs[:, ::-1][pairs == body])


class Push(Disturbance):
    """A level shove on the robot, at a moment that is drawn with the case."""

    kind, longest_s = "push", 0.2

    def __init__(self, world: SimWorld, level: int, rng: np.random.Generator) -> None:
        super().__init__(world, level, rng)
        self._due_s = rng.uniform(*world.push_between_s)

    def begin(self) -> int | None:
        return self.world.pushed_body() if self.data.time >= self._due_s else None

    def push(self, elapsed_s: float) -> bool:
        force_n = PUSH_SHARE[self.level - 1] * self.world.strongest_push_n
        self.data.xfrc_applied[self.body, :3] = force_n * from_yaw(self.heading_rad)[:, 0]
        return True


class Nudge(Disturbance):
    """The first target that the robot comes near is slid aside, as if by a person's hand."""

    kind, longest_s = "nudge", 0.45

    _NEAR_M = 0.09  # between the target's centre and that of any solid of the robot
    _SLIDE_S = 0.35
    _STIFFNESS_RAD_S = 45  # of the spring that drags the target along its path
    _MOST_FRICTION_M_S2 = 25  # the push is no stronger than this, so that a blocked target stays put
    _DIRECTIONS = 12

    def __init__(self, world: SimWorld, level: int, rng: np.random.Generator) -> None:
        super().__init__(world, level, rng)
        model = self.model
        self._centre_m = task_centre_m(world)
        self._targets = [
            each for each in world.target_bodies() if length(self._longest_shift_m(each)) >= NUDGE_M[1]
        ]
        is_solid = (model.geom_contype | model.geom_conaffinity) > 0
        self._robot_geoms = np.flatnonzero(is_solid & self.is_robot[model.geom_bodyid])
        self._start_m, self._shift_m = self.memory[3:6], self.memory[6:9]

    @property
    def is_possible(self) -> bool:
        return bool(self._targets)

    def begin(self) -> int | None:
        data = self.data
        offsets_m = data.geom_xpos[self._robot_geoms] - data.xipos[self._targets, None]
        distances_m = np.sqrt((offsets_m**2).sum(axis=2).min(axis=1))
        body = self._targets[distances_m.argmin()]
        if distances_m.min() > self._NEAR_M and not self.is_robot[self.touching(body)].any():
            return None
        self._start_m[:], self._shift_m[:] = (
            data.xipos[body],
            at_most(self._longest_shift_m(body), NUDGE_M[self.level - 1]),
        )
        return body

    def push(self, elapsed_s: float) -> bool:
        model, data, body = self.model, self.data, self.body
        # The path starts and ends at rest, as half a cosine does.
        rate, phase = math.pi / self._SLIDE_S, math.pi * min(elapsed_s / self._SLIDE_S, 1)
        lag_m = self._start_m + self._shift_m * (1 - math.cos(phase)) / 2 - data.xipos[body]
        lag_m_s = self._shift_m * rate * math.sin(phase) / 2 - data.qvel[model.body_dofadr[body] :][:3]
        inertia_m_s2 = self._shift_m * rate**2 * math.cos(phase) / 2 * (phase < math.pi)
        spring_m_s2 = self._STIFFNESS_RAD_S**2 * lag_m + self._STIFFNESS_RAD_S * lag_m_s
        friction_m_s2 = at_most(spring_m_s2 * (1 - UP), self._MOST_FRICTION_M_S2)
        # What overcomes friction is applied at the foot, where friction acts, so that the target stays up.
        torque = np.cross(-UP * self._height_m(body), friction_m_s2)
        data.xfrc_applied[body] = model.body_mass[body] * np.append(inertia_m_s2 + friction_m_s2, torque)
        return True

    def _height_m(self, body: int) -> float:
        """Return how far a body's centre of mass is above its lowest contact, or 0 if it has none."""
        contact = self.data.contact
        heights_m = contact.pos[(self.model.geom_bodyid[contact.geom] == body).any(axis=1), 2]
        centre_m = self.data.xipos[body, 2]
        return float(centre_m - heights_m.min(initial=centre_m))

    def _longest_shift_m(self, body: int) -> np.ndarray:
        """Return a level shift that meets nothing, ends on the same surface and stays near the task.

        It is as long as the last level's, if any direction has room for that.
        """
        position_m, half_width_m = self.data.xipos[body], 0.8 * radius_m(self.world, body)
        headings_rad = self.heading_rad + np.linspace(0, math.tau, self._DIRECTIONS, endpoint=False)
        directions = [from_yaw(each)[:, 0] for each in headings_rad]
        directions.sort(key=lambda each: each @ (self._centre_m - position_m) < 0)
        rooms_m = [self._room_m(body, half_width_m, each) for each in directions]
        best = int(np.argmax(rooms_m))
        return np.asarray(directions[best] * rooms_m[best])

    def _room_m(self, body: int, half_width_m: float, direction: np.ndarray) -> float:
        """Return how far a body can slide in a direction, up to the last level's distance."""
        position_m, aside = self.data.xipos[body], np.cross(UP, direction)
        low_m = position_m - UP * 0.8 * self._height_m(body)
        starts_m = [each + side * half_width_m * aside for each in (position_m, low_m) for side in (-1, 0, 1)]
        free_m = min(distance_to_hit_m(self.world, each, direction, body) for each in starts_m)
        floor_m = distance_to_hit_m(self.world, position_m, -UP, body)
        room_m = 0.0
        for step_m in np.arange(0.01, NUDGE_M[-1] + 0.005, 0.01):
            ahead_m = step_m + half_width_m
            below_m = distance_to_hit_m(self.world, position_m + ahead_m * direction, -UP, body)
            if ahead_m + 0.02 > free_m or not math.isclose(below_m, floor_m, abs_tol=0.004):
                break
            room_m = round(float(step_m), 2)
        return room_m


class Slip(Disturbance):
    """The first target that the robot lifts loses its friction for a moment, and so slides in the grip."""

    kind, longest_s = "slip", 0.4

    _LATEST_S = 1.0  # it slips at any height once it has been held clear for this long
    _SLIPPERY = 1e-3
    _FALLING_M_S = 0.05  # a target that sinks faster than this has not landed on what it touches

    def __init__(self, world: SimWorld, level: int, rng: np.random.Generator) -> None:
        super().__init__(world, level, rng)
        self._targets = world.target_bodies()
        self._starts_m = self.data.xipos[self._targets, 2]
        self._friction, self._priority = self.model.geom_friction.copy(), self.model.geom_priority.copy()

    @property
    def is_possible(self) -> bool:
        return bool(self._targets) and self.world.grips_may_slip

    def begin(self) -> int | None:
        lifts_m = self.data.xipos[self._targets, 2] - self._starts_m
        for index in np.flatnonzero(lifts_m > 0.01):
            body = self._targets[index]
            if len(holders := self.touching(body)) and self.is_robot[holders].all():
                clear_since_s = self.memory[3] = self.memory[3] or self.data.time
                is_late = self.data.time - clear_since_s > self._LATEST_S
                is_high = lifts_m[index] >= SLIP_FROM_HEIGHT_M[self.level - 1]
                if (is_high or is_late) and self._would_land_safely(body):
                    self.memory[4] = holders[0]
                    self.memory[6:9] = self._offset_m(body)
                    return body
        return None

    def push(self, elapsed_s: float) -> bool:
        slid_m = length(self._offset_m(self.body) - self.memory[6:9])
        touching = self.touching(self.body)
        is_falling = self.data.qvel[self.model.body_dofadr[self.body] + 2] < -self._FALLING_M_S
        has_landed = len(touching) > 0 and not (is_falling or self.is_robot[touching].any())
        return bool(slid_m < SLIP_M[self.level - 1]) and not has_landed

    def set_model(self) -> None:
        model = self.model
        model.geom_friction[:], model.geom_priority[:] = self._friction, self._priority
        if self.is_acting:  # a contact takes the friction of its geom of higher priority
            geoms = model.geom_bodyid == self.body
            model.geom_friction[geoms] *= self._SLIPPERY
            model.geom_priority[geoms] = self._priority.max() + 1
        self.world.physics.refresh()

    def _would_land_safely(self, body: int) -> bool:
        """Whether a body that fell now would land near by, and not on the floor, which ends an episode."""
        travel_m = _FALL_S * self.data.qvel[self.model.body_dofadr[body] :][:3] * (1 - UP)
        around_m = [_LANDING_MARGIN_M * from_yaw(turn * math.pi / 2)[0] for turn in range(4)]
        return all(
            distance_to_hit_m(self.world, self.data.xipos[body] + travel_m + each, -UP, body)
            < _HIGHEST_FALL_M
            for each in around_m
        )

    def _offset_m(self, body: int) -> np.ndarray:
        return np.asarray(self.data.xipos[body] - self.data.xipos[int(self.memory[4])])


def disturb(world: World, level: int, rng: np.random.Generator) -> None:
    """Arrange one disturbance: a nudge or a slip where the case allows one, and otherwise a push."""
    world = simulated(world)
    kinds = [*((Nudge, Slip) if rng.random() < 0.5 else (Slip, Nudge)), Push]
    install(world, next(each for each in (kind(world, level, rng) for kind in kinds) if each.is_possible))


def install(world: SimWorld, disturbance: Disturbance) -> None:
    """Let a disturbance act on a world, be saved and restored with it, and fill two columns of its row."""
    save, restore, final_measures = world.save, world.restore, world.final_measures

    def save_both() -> State:
        return save() | {"disturbance": disturbance.memory.copy()}

    def restore_both(state: State) -> None:
        disturbance.memory[:] = state["disturbance"]
        disturbance.set_model()
        restore(state)

    def with_disturbance() -> Mapping[str, float | str]:
        began_s = float(disturbance.memory[0])
        began_s = math.nan if began_s == _NOT_YET else round(began_s, 3)
        return {**final_measures(), "disturbance": disturbance.kind, "disturbed_at_s": began_s}

    world.physics.disturbance = disturbance
    vars(world).update(save=save_both, restore=restore_both, final_measures=with_disturbance)


AXIS = Axis(name="disturbance", change=disturb)
