"""A gait generator for the G1: from a command to a rough, half-balanced motion of the legs.

It times the steps, places each foot to catch the body (Raibert, 1986), and holds the pelvis up. Alone it
falls within seconds. The network of `legs.py` corrects it and was trained on top of it, so any change here
needs new training. It runs many robots at once, in the conventions of `leg_model.py`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lib.sim.g1 import leg_model
from lib.sim.g1.joints import CONTROL_HZ, FIRM_STIFFNESS_NM_RAD
from lib.sim.g1.leg_model import OUTWARDS, SOLE_AHEAD_M, SOLE_M, Senses, level, within, wrapped
from lib.sim.g1.pace import CHANGE_PER_S, CLOCK, FORWARD, HEIGHT, LEAN, LEFT, STAGGER, TURN, WIDTH

type Ground = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the height of the ground at x and y

SCAN_M = np.arange(-2, 19) * 0.04  # where the ground is measured, ahead of each ankle

_PERIOD_S = 1 / CONTROL_HZ
_MAX_CHANGE = np.array(CHANGE_PER_S) * _PERIOD_S
_TOE_M = 0.14  # ahead of the ankle
_LEASH_M, _LEASH_RAD = 0.2, 0.4  # the most lag that is remembered and made up for
_CATCH_UP_PER_S = 1.5
_LIFT_M_S, _CLIMB_S = 2.2, 0.15  # how fast a foot, and then the pelvis, follow the ground
_LEAST_EDGE_M, _MAX_DODGE_M = 0.04, 0.14
_PUSHED_M_S = (0.28, 0.5)  # a standing robot that moves faster ahead or sideways takes steps
_STEPS_TO_STOP = 2
_LEAD_S = 0.03  # by which the servos lag
_TOPPLING_PER_S = 3.75  # the natural rate of the robot as an inverted pendulum
_CATCH_S, _MAX_CATCH_M = (0.2, 0.19), 0.25  # how much further a foot lands for each m/s too many

# How the gait changes with speed. Each is speeds in m/s, and the values at those speeds.
_LEAST_CLOCK_HZ = ((0.3, 1.2, 2.5, 4.5), (0.8, 1.2, 1.7, 2.1))
_IN_AIR = ((0, 1.5, 2.5, 4.5), (0.4, 0.44, 0.6, 0.72))  # a foot's share of a cycle; past a half it is a run
_NARROWING = ((1.5, 3.5), (1, 0.65))
_LIFT_M = ((0, 1.5, 4.5), (0.07, 0.08, 0.2))
_ARM_SWING_RAD = ((1.6, 3.0), (0, 0.55))  # which cancels the twist of running legs


class _Cycle(NamedTuple):
    """Where each foot is in its cycle."""

    walks: np.ndarray  # false for a robot that stands
    clock_hz: np.ndarray
    in_air: np.ndarray
    swung: np.ndarray  # from 0 at lift-off to 1 at touchdown, and 1 on the ground
    carried: np.ndarray  # the same, as a share of the way
    stood: np.ndarray  # from 0 at touchdown to 1 at lift-off, and 0 in the air


class Plan(NamedTuple):
    """The gait's motion for one control step. Level vectors are in the heading frame."""

    joints_rad: np.ndarray  # servo targets, (robots, 2, 6)
    arm_swing_rad: np.ndarray  # added to the left shoulder's pitch, and taken from the right's
    velocity_m_s: np.ndarray  # the command, plus what makes up for lag
    measured_m_s: np.ndarray  # of the centre of mass
    lag_m: np.ndarray
    lag_rad: np.ndarray
    feet_m: np.ndarray  # level offsets of the ankles from the centre of mass, in a steady gait
    soles_z_m: np.ndarray  # in the world
    pelvis_z_m: np.ndarray
    stance: np.ndarray  # for each foot, 0 in the air and up to 1 while it bears weight
    slope: np.ndarray  # of the ground under each foot
    relief_m: np.ndarray  # the ground at SCAN_M, above that slope


class Gait:
    """The generator and its state: smoothed commands, the clock, and where each robot should be by now."""

    def __init__(self, robots: int) -> None:
        self.state = np.zeros((robots, len(_MAX_CHANGE) + 16))
        self.pace, rest = self.state[:, : len(_MAX_CHANGE)], self.state[:, len(_MAX_CHANGE) :]
        self.phase = rest[:, 0]  # in cycles: the left leg swings around 0.25, and the right around 0.75
        self.steps_left = rest[:, 1]  # before it stands
        self.heading_rad, self._floor_m = rest[:, 2], rest[:, 3]
        self._levels_m = rest[:, 4:6]  # the height of ground that each foot is to clear or stand on
        self._due_m, self._centre_m = rest[:, 6:8], rest[:, 8:10]
        self._off_plan_m = rest[:, 10:12], rest[:, 12:14]  # ahead and left: how each foot stood, off its plan
        self._dodges_m = rest[:, 14:16]  # by which each foot's landing is moved ahead, off a step's edge

    def restart(self, senses: Senses, which: np.ndarray | slice = slice(None)) -> None:
        """Take the robots' present places as the ones where they should stand."""
        self.heading_rad[which] = senses.angles_rad()[2][which]
        self._levels_m[which] = senses.ankles_m[which, :, 2] - SOLE_M
        self._floor_m[which] = self._levels_m[which].min(-1)
        self._due_m[which] = self._centre_m[which] = senses.centre_m[which, :2]

    def advance(self, wanted: np.ndarray, senses: Senses, ground: Ground | None) -> Plan:
        """Move on by one control step. `wanted` has a feasible Pace in each row. No `ground` is a floor."""
        pace, (roll_rad, pitch_rad, yaw_rad) = self.pace, senses.angles_rad()
        pace += (change := within(wanted - pace, -_MAX_CHANGE, _MAX_CHANGE))
        facing, centre_m = np.exp(1j * yaw_rad), level(senses.centre_m)
        measured_m_s = (centre_m - level(self._centre_m)) * CONTROL_HZ / facing
        self._centre_m[:] = senses.centre_m[:, :2]
        walks = self._start_or_go_on(change, measured_m_s)

        lag_m, lag_rad = self._lag(centre_m, yaw_rad, walks)
        lag_m /= facing
        velocity_m_s = level(pace) + _CATCH_UP_PER_S * lag_m
        turn_rad_s = ((pace[:, TURN] + 2 * lag_rad) * walks)[:, None]
        miss_m_s = (measured_m_s - velocity_m_s)[:, None]
        # A robot that is held back keeps the gait of the speed that it has.
        speed_m_s = np.hypot(np.minimum(pace[:, FORWARD], np.abs(measured_m_s) + 0.5), 2 * pace[:, LEFT])
        cycle = self._tick(walks, speed_m_s)
        stride_m_s = velocity_m_s[:, None] + 0.5 * miss_m_s.real * cycle.walks

        stance_s = (1 - cycle.in_air) / cycle.clock_hz
        width_m = (pace[:, WIDTH] * np.interp(speed_m_s, *_NARROWING))[:, None]
        width_m += 0.8 * stance_s * np.abs(pace[:, LEFT, None])  # room for a side step
        homes_m = (pace[:, STAGGER, None] + 1j * width_m) * OUTWARDS / 2
        sweep_s = (cycle.carried - cycle.stood - 0.5) * stance_s * cycle.walks
        steady_m = homes_m - SOLE_AHEAD_M + sweep_s * (stride_m_s + 1j * turn_rad_s * homes_m)
        off_plan_m = (level(senses.ankles_m) - centre_m[:, None]) / facing[:, None] - steady_m
        feet_m = steady_m + self._departures_m(cycle, off_plan_m, miss_m_s, homes_m)

        # What a foot in the air has yet to travel: its way past the body, and the body's own.
        landing_m = (homes_m + stance_s * stride_m_s / 2).real - SOLE_AHEAD_M + _CATCH_S[0] * miss_m_s.real
        swing_left_s = (1 - cycle.swung) * cycle.in_air / cycle.clock_hz
        to_go_m = landing_m - (steady_m + off_plan_m).real + swing_left_s * measured_m_s.real[:, None]
        slope, relief_m = self._follow_ground(senses, facing, cycle, to_go_m, ground)
        feet_m += self._dodges_m * cycle.carried
        soles_z_m = self._levels_m + np.interp(speed_m_s, *_LIFT_M)[:, None] * np.sin(np.pi * cycle.swung)
        pelvis_z_m = self._floor_m + pace[:, HEIGHT]

        # A free leg reaches from where the pelvis is, and one that bears weight from where it should be.
        stance = np.where(cycle.walks, np.minimum(5 * np.minimum(cycle.stood, 1 - cycle.stood), 1), 1)
        rolled_rad, pitch_rad = roll_rad[:, None] * OUTWARDS, pitch_rad[:, None]
        hips_high_m = (senses.pelvis_m[:, 2] - pelvis_z_m)[:, None] + leg_model.HIP_OUT_M * rolled_rad
        drop_m = pelvis_z_m[:, None] - soles_z_m - SOLE_M + (1 - stance) * hips_high_m
        over_pelvis_m = ((centre_m - level(senses.pelvis_m)) / facing)[:, None]
        joints_rad = leg_model.leg_angles(
            feet_m + over_pelvis_m, drop_m, pitch_rad, sweep_s * turn_rad_s, slope
        )
        ahead_of_hip_m = over_pelvis_m.real + leg_model.HIP_DROP_M * np.sin(pitch_rad)
        torques_nm = self._support_nm(
            cycle, stance, joints_rad[..., leg_model.KNEE], ahead_of_hip_m, miss_m_s
        )
        joints_rad += torques_nm / FIRM_STIFFNESS_NM_RAD[:6]
        joints_rad[..., leg_model.HIP_PITCH] += stance * (pitch_rad - pace[:, LEAN, None])
        joints_rad[..., leg_model.HIP_ROLL] += (1.1 * stance - 1) * rolled_rad

        arm_swing_rad = -np.interp(speed_m_s, *_ARM_SWING_RAD) * np.cos(2 * np.pi * self.phase)
        return Plan(
            *(joints_rad, arm_swing_rad, velocity_m_s, measured_m_s, lag_m, lag_rad),
            *(steady_m, soles_z_m, pelvis_z_m, stance, slope, relief_m),
        )

    def _start_or_go_on(self, change: np.ndarray, measured_m_s: np.ndarray) -> np.ndarray:
        """Return which robots step: those that are told to move or are pushed, and those still stopping."""
        pace = self.pace
        is_told = np.abs(pace[:, :CLOCK]).sum(1) + np.abs(change[:, STAGGER:]).sum(1) > 1e-4
        is_pushed = (np.abs(measured_m_s.real) > _PUSHED_M_S[0]) | (
            np.abs(measured_m_s.imag) > _PUSHED_M_S[1]
        )
        starts = (moves := is_told | is_pushed) & (self.steps_left == 0)
        leftwards = pace[:, LEFT] + 0.2 * pace[:, TURN] + 0.05 * measured_m_s.imag
        self.phase[starts] = 0.5 * (leftwards[starts] < 0)  # the foot on that side goes first
        self.steps_left[moves] = _STEPS_TO_STOP
        return self.steps_left > 0

    def _lag(self, centre_m: np.ndarray, yaw_rad: np.ndarray, walks: np.ndarray) -> tuple[np.ndarray, ...]:
        """Integrate the command, and return how far each robot is behind it, in the world."""
        lag_rad = wrapped(self.heading_rad + self.pace[:, TURN] * _PERIOD_S - yaw_rad)
        lag_rad = within(lag_rad, -_LEASH_RAD, _LEASH_RAD)
        self.heading_rad[:] = yaw_rad + lag_rad
        lag_m = level(self._due_m) + level(self.pace) * np.exp(1j * self.heading_rad) * _PERIOD_S - centre_m
        lag_m *= walks * _LEASH_M / np.maximum(np.abs(lag_m), _LEASH_M)
        self._due_m[:, 0], self._due_m[:, 1] = (centre_m + lag_m).real, (centre_m + lag_m).imag
        return lag_m, lag_rad

    def _tick(self, walks: np.ndarray, speed_m_s: np.ndarray) -> _Cycle:
        """Run the clock. It stops only between two steps, with both feet down."""
        clock_hz = np.maximum(self.pace[:, CLOCK], np.interp(speed_m_s, *_LEAST_CLOCK_HZ))
        later = self.phase + clock_hz * _PERIOD_S * walks
        self.steps_left -= np.floor(2 * later) > np.floor(2 * self.phase)
        self.phase[:] = np.where(self.steps_left > 0, later, np.floor(2 * later) / 2) % 1
        in_air, led = np.interp(speed_m_s, *_IN_AIR)[:, None], self.phase + _LEAD_S * clock_hz * walks
        since_lift = (led[:, None] - 0.25 * OUTWARDS + in_air / 2) % 1
        swung, stood = np.minimum(since_lift / in_air, 1), np.maximum(since_lift - in_air, 0) / (1 - in_air)
        return _Cycle(walks[:, None], clock_hz[:, None], in_air, swung, swung**2 * (3 - 2 * swung), stood)

    def _departures_m(
        self, cycle: _Cycle, off_plan_m: np.ndarray, miss_m_s: np.ndarray, homes_m: np.ndarray
    ) -> np.ndarray:
        """Return how far each foot should be from its place in a steady gait.

        A foot on the ground stays where it is. One in the air goes from there to where it catches the body.
        """
        (ahead_m, left_m), is_down = self._off_plan_m, cycle.swung == 1
        ahead_m[is_down], left_m[is_down] = off_plan_m.real[is_down], off_plan_m.imag[is_down]
        stood_m = ahead_m + 1j * left_m
        sway_per_s = 0.9 * _TOPPLING_PER_S * np.tanh(_TOPPLING_PER_S / 4 / cycle.clock_hz)
        sway_m_s = sway_per_s * homes_m.imag * (2 * cycle.swung - 1)  # which any walk has
        catch_m = _CATCH_S[0] * miss_m_s.real + 1j * _CATCH_S[1] * (miss_m_s.imag - sway_m_s)
        catch_m -= 0.5 * stood_m[:, ::-1]
        catch_m *= _MAX_CATCH_M / np.maximum(np.abs(catch_m), _MAX_CATCH_M)
        departures_m = np.where(is_down, stood_m, stood_m + cycle.carried * (catch_m - stood_m))
        # Standing, the hips keep the body midway between the feet.
        return np.asarray(departures_m - 1j * ~cycle.walks * left_m.mean(1, keepdims=True))

    def _support_nm(
        self,
        cycle: _Cycle,
        stance: np.ndarray,
        knee_rad: np.ndarray,
        ahead_of_hip_m: np.ndarray,
        miss_m_s: np.ndarray,
    ) -> np.ndarray:
        """Return the torques that bear the robot's weight, and those with which the ankles balance it."""
        share = stance * np.where(cycle.walks, 0.625 / (1 - cycle.in_air), 0.5)
        torques_nm = leg_model.bearing_nm(share, knee_rad, ahead_of_hip_m, cycle.walks)
        behind_feet_m = self._off_plan_m[0].mean(1, keepdims=True)
        braking_nm = np.where(cycle.walks, 70 * miss_m_s.real, 130 * miss_m_s.real - 450 * behind_feet_m)
        torques_nm[..., leg_model.ANKLE_PITCH] += share * within(braking_nm, -25, 25)
        sideways_nm = within(-20 * miss_m_s.imag, -8, 8) * cycle.walks
        torques_nm[..., leg_model.ANKLE_ROLL] += stance * OUTWARDS * sideways_nm
        return torques_nm

    def _follow_ground(
        self, senses: Senses, facing: np.ndarray, cycle: _Cycle, to_go_m: np.ndarray, ground: Ground | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move the feet's and the pelvis's levels with the ground, and return its slope and relief."""
        if ground is None:
            return np.zeros(to_go_m.shape), np.zeros((*to_go_m.shape, len(SCAN_M)))
        points_m = level(senses.ankles_m)[..., None] + facing[:, None, None] * SCAN_M
        heights_m = ground(points_m.real, points_m.imag)
        # A step's edge lies under the heel or the toe. Only a slope rises under both.
        heel, toe = (heights_m[..., 2] - heights_m[..., 0]), (heights_m[..., 5] - heights_m[..., 3])
        slope = (np.maximum(np.minimum(heel, toe), 0) + np.minimum(np.maximum(heel, toe), 0)) / SCAN_M[4]
        flattened_m = heights_m - slope[..., None] * SCAN_M
        to_go_m = np.maximum(to_go_m + self._dodge(cycle, to_go_m, flattened_m), 0) * (cycle.swung < 1)
        passed = (to_go_m[..., None] + _TOE_M) >= SCAN_M
        to_clear_m = np.where(passed, flattened_m, -np.inf).max(-1) - self._levels_m
        self._levels_m += to_clear_m.clip(-_LIFT_M_S * _PERIOD_S, _LIFT_M_S * _PERIOD_S)
        landing = np.minimum(passed.sum(-1, keepdims=True) - 3, len(SCAN_M) - 1)
        lower_m = np.take_along_axis(heights_m, landing, -1).min((1, 2))
        self._floor_m += (lower_m - self._floor_m) * _PERIOD_S / _CLIMB_S
        return slope, flattened_m - flattened_m[..., 2:3]

    def _dodge(self, cycle: _Cycle, to_go_m: np.ndarray, flattened_m: np.ndarray) -> np.ndarray:
        """Move each landing to the nearest place with no edge under the sole, and return by how much."""
        edges = np.abs(np.diff(flattened_m)) > _LEAST_EDGE_M
        is_clear = ~(edges[..., :-3] | edges[..., 1:-2] | edges[..., 2:-1] | edges[..., 3:])
        shifts_m = SCAN_M[1:-3] - to_go_m[..., None]
        nearest = np.where(is_clear, np.abs(shifts_m), np.inf).argmin(-1)[..., None]
        shifts_m = np.take_along_axis(shifts_m, nearest, -1)[..., 0]
        shifts_m *= (np.abs(shifts_m) > 0.02) & (np.abs(shifts_m) < _MAX_DODGE_M) & (to_go_m < SCAN_M[-4])
        # Late in the swing the choice stands, or the foot would waver between two treads.
        self._dodges_m[:] = np.where(cycle.swung < 0.6, shifts_m, self._dodges_m) * (cycle.swung < 1)
        return self._dodges_m
