"""The interfaces that command the G1 on a course, and the conversion of key frames to a dense reference.

A compact reference gives the positions of a few links at a few key frames. Inverse kinematics and a spline
turn it into a frame for every control step.
"""

import math
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from scipy.interpolate import CubicSpline

from lib.core.errors import Refusal
from lib.core.fields import Integer, Table
from lib.core.interface import Interface
from lib.core.sequence import Sequences
from lib.sim.g1 import CONTROL_HZ, JOINTS, STANCE_RAD, WAIST, Body, frames
from lib.sim.g1.joints import LIMITS_RAD, SIDES
from lib.sim.rotations import from_yaw, turn_between
from lib.suites.course.gait import walking_clip

KEY_FRAMES, KEY_STEPS = 6, 5
MAX_MISS_M = 0.1


def _pair(name: str, body: str) -> dict[str, str]:
    return {f"{side}_{name}": f"{side}_{body}_link" for side in SIDES}


FIVE_POINTS = {"pelvis": "pelvis", **_pair("wrist", "wrist_yaw"), **_pair("ankle", "ankle_roll")}
LINKS = {
    **FIVE_POINTS,
    "torso": "torso_link",
    **_pair("hip", "hip_roll"),
    **_pair("knee", "knee"),
    **_pair("shoulder", "shoulder_roll"),
    **_pair("elbow", "elbow"),
}
ANKLES = slice(3, 5)
YAWS = ("pelvis_yaw", "left_foot_yaw", "right_foot_yaw")

_KEYS_S = np.arange(KEY_FRAMES) * KEY_STEPS / CONTROL_HZ
_STEPS_S = np.arange(1, (KEY_FRAMES - 1) * KEY_STEPS + 1) / CONTROL_HZ
# A spline is linear in its key values, so these matrices give its value and rate at every step.
_VALUES, _RATES = (CubicSpline(_KEYS_S, np.eye(KEY_FRAMES))(_STEPS_S, order) for order in (0, 1))

_ITERATIONS = 4
_MAX_CHANGE_RAD = 0.5
_SOLE_M_PER_RAD = 0.15  # the weight of a sole's tilt, relative to a position error
# The weight that keeps each joint near its stance. The waist's is higher, so that the arms move first.
_STAY_M_PER_RAD = np.full(len(JOINTS), 0.015)
_STAY_M_PER_RAD[WAIST] = 0.06


def link_ids(model: mujoco.MjModel) -> list[int]:
    return [model.body(body).id for body in LINKS.values()]


@dataclass(frozen=True)
class Retargeted:
    frames: np.ndarray  # a dense reference
    points_m: np.ndarray  # where the five points should be after each step


class Retargeter:
    """Turns key frames into a reference motion with a frame for each control step.

    It keeps the pelvis level and the soles flat, and has no state.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self._posed, self._ids = Body(model, mujoco.MjData(model)), link_ids(model)

    def __call__(self, keys: np.ndarray) -> Retargeted:
        """Convert the key frames `keys` to a frame for each control step.

        Raise Refusal if a link is out of reach.

        Each row is a key frame: x, y and z of the first five LINKS or of all of them, and then the YAWS.
        """
        places_m, yaws_rad = keys[:, : -len(YAWS)].reshape(KEY_FRAMES, -1, 3), keys[:, -len(YAWS) :]
        poses_rad, joints_rad = [], STANCE_RAD
        for index in range(KEY_FRAMES):
            joints_rad, misses_m = self._solve(places_m[index], yaws_rad[index], joints_rad, index == 0)
            if misses_m.max() > MAX_MISS_M:
                raise Refusal(
                    f"in frames[{index}], {list(LINKS)[misses_m.argmax()]} is out of reach by "
                    f"{misses_m.max():.2f} m; the most allowed is {MAX_MISS_M} m"
                )
            poses_rad.append(joints_rad)
        dense = np.tile(frames.STANDING, (len(_STEPS_S), 1))
        dense[:, frames.HEIGHT] = _VALUES @ places_m[:, 0, 2]
        heading_m_s = (_RATES @ places_m[:, 0, :2]) @ (1, 1j) * np.exp(-1j * (_VALUES @ yaws_rad[:, 0]))
        dense[:, frames.TRAVEL] = np.column_stack(
            [heading_m_s.real, heading_m_s.imag, _RATES @ yaws_rad[:, 0]]
        )
        dense[:, frames.ANGLES], dense[:, frames.SPEEDS] = _VALUES @ poses_rad, _RATES @ poses_rad
        return Retargeted(dense, np.tensordot(_VALUES, places_m[:, : len(FIVE_POINTS)], 1))

    def _solve(
        self, places_m: np.ndarray, yaws_rad: np.ndarray, joints_rad: np.ndarray, from_afar: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return joint angles found by Gauss-Newton steps, and each link's distance from its target."""
        posed, ids = self._posed, self._ids[: len(places_m)]
        model, data = posed.model, posed.data
        posed.root_qpos[:] = *places_m[0], np.cos(yaws_rad[0] / 2), 0, 0, np.sin(yaws_rad[0] / 2)
        soles = [from_yaw(yaw_rad) for yaw_rad in yaws_rad[1:]]
        moves, turns = np.zeros((2, len(ids), 3, model.nv))
        for remaining in range(_ITERATIONS * (1 + from_afar), -1, -1):
            data.qpos[posed.qpos_ids] = joints_rad
            mujoco.mj_kinematics(model, data)
            misses_m = places_m - data.xpos[ids]
            if not remaining:
                break
            mujoco.mj_comPos(model, data)
            for index, body_id in enumerate(ids):
                mujoco.mj_jacBody(model, data, moves[index], turns[index], body_id)
            tilts_rad = list(map(turn_between, data.xmat[ids[ANKLES]].reshape(2, 3, 3), soles))
            errors_m = np.append(misses_m, _SOLE_M_PER_RAD * np.array(tilts_rad))
            jacobian = np.concatenate([moves, _SOLE_M_PER_RAD * turns[ANKLES]]).reshape(-1, model.nv)
            jacobian, stay = jacobian[:, posed.dof_ids], _STAY_M_PER_RAD**2
            change_rad = np.linalg.solve(
                jacobian.T @ jacobian + np.diag(stay + 1e-3),
                jacobian.T @ errors_m + stay * (STANCE_RAD - joints_rad),
            )
            change_rad *= _MAX_CHANGE_RAD / max(_MAX_CHANGE_RAD, np.abs(change_rad).max())
            joints_rad = (joints_rad + change_rad).clip(*posed.limits_rad)
        return joints_rad, np.linalg.norm(misses_m, axis=1)


DENSE_FRAMES = 25
TARGET_ROWS = 10
OVERSHOOT_RAD = 1.0  # a soft servo needs a target beyond its joint's limit to push hard near it

_MAX_JOINT_RAD_S = 30
_ROOT_BOUNDS = np.array([[0.2, -1, -1, -1, -3, -3, -6], [1.2, 1, 1, 1, 3, 3, 6]])
DENSE_BOUNDS = np.hstack([_ROOT_BOUNDS, LIMITS_RAD, np.outer((-1, 1), [_MAX_JOINT_RAD_S] * len(JOINTS))])
TARGET_BOUNDS_RAD = (LIMITS_RAD + np.array([[-OVERSHOOT_RAD], [OVERSHOOT_RAD]])).round(2)

_TRACKER = (
    "A frozen learned tracker follows it and keeps the balance, but only of a coherent gait: it steps as the "
    "legs do, and a root velocity alone moves nothing. It knows standing, and walks of 0.85 to 1.5 cycles a "
    "second, up to 0.8 m/s and 0.8 rad/s, with the pelvis from 0.6 m up and the feet lifted about 0.08 m."
)
_ROWS = (
    "the rows<if calculate>, or a saved array's name</if>; null runs what is left of the last rows, then "
    "holds the last pose"
)


def _fields(
    name: str, rows: int, columns: tuple[str, ...], bounds: np.ndarray, steps: int
) -> tuple[Table, Integer]:
    lows, highs = (tuple(each) for each in bounds.tolist())
    return (
        Table(name, _ROWS, rows, columns, lows, highs, nullable=True),
        Integer("steps", "control steps to run before you are asked again", 1, steps),
    )


def _compact(name: str, links: tuple[str, ...]) -> Interface:
    columns = (*(f"{link}_{axis}" for link in links for axis in "xyz"), *YAWS)
    bounds = np.hstack(
        [np.tile([[-2, -2, 0], [2, 2, 2]], len(links)), np.outer((-1, 1), [math.pi] * len(YAWS))]
    )
    meaning = (
        f"Give {KEY_FRAMES} key frames, {KEY_STEPS / CONTROL_HZ} s apart, the first for now, all in the "
        f"present frame. Each has x, y, z of the first {len(links)} `links`, then the yaws of the pelvis, "
        f"the left foot and the right foot. A link over {MAX_MISS_M} m out of reach is refused. Inverse "
        f"kinematics, with a level pelvis and flat soles, makes a reference of them. {_TRACKER}"
    )
    return Interface(
        name, meaning, _fields("frames", KEY_FRAMES, columns, bounds, (KEY_FRAMES - 1) * KEY_STEPS)
    )


JOINT_TARGETS = Interface(
    "joint_targets",
    f"Give the {len(JOINTS)} servos' targets for each of the next {TARGET_ROWS} control steps. Nothing else "
    "keeps the balance, and under fixed targets the robot topples. Stiffness in N m/rad: hip roll and knee "
    "99; hip pitch, hip yaw and waist yaw 40; ankles and the waist's tilts 29; arms 14. Damping is 0.064 s "
    f"times that. A target may lie {OVERSHOOT_RAD:g} rad beyond its joint's limit.",
    _fields("targets", TARGET_ROWS, JOINTS, TARGET_BOUNDS_RAD, TARGET_ROWS),
)
_FRAMES, _STEPS = _fields("frames", DENSE_FRAMES, frames.COLUMNS, DENSE_BOUNDS, DENSE_FRAMES)
DENSE = Interface(
    "dense",
    f"Give a reference motion: a frame for each of the next {DENSE_FRAMES} control steps. A frame has the 7 "
    f"values of `root`, the {len(JOINTS)} `joints` and the {len(JOINTS)} `joint_speeds`. {_TRACKER}",
    (_FRAMES, _STEPS),
)
DENSE_WITH_CLIP = Interface(
    "dense_with_clip",
    f"{DENSE.meaning} In `calculate`, `clip` holds 50 such frames: one cycle of a recorded straight walk.",
    (replace(_FRAMES, given={"clip": walking_clip}), _STEPS),
)
FIVE_POINT = _compact("five_point", tuple(FIVE_POINTS))
FOURTEEN_LINK = _compact("fourteen_link", tuple(LINKS))


def sequences(interface: Interface) -> Sequences:
    """Return the steps that a sequence may hold for an interface: `play` (one command) and `repeat`."""
    table, steps = interface.fields
    kind = replace(interface, name="play", fields=(table, replace(steps, meaning="control steps to run")))
    advice = "A sequence stops after a step with a collision, and at once if the robot is about to fall."
    if interface in (FIVE_POINT, FOURTEEN_LINK):
        advice += " Each step's key frames are in the frame that the robot has as that step starts."
    example = "play(clip[:25], 25)\nplay(clip[25:], 25)\nrepeat(2, 2)" if interface is DENSE_WITH_CLIP else ""
    return Sequences((kind,), example, advice=advice, repeats=True)
