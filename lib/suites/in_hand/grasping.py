"""Stable starting grasps, found by putting the fingertips on the object and then pulling on it.

The grasps of the shipped objects are stored in files, so that a seed always gives the same one.
"""

import copy
import functools
import math
from pathlib import Path

import numpy as np

from lib.core.errors import UsageError
from lib.core.suite import FIRST_TRAINING_SEED
from lib.sim.physics import Physics
from lib.sim.rotations import from_vector_rad, from_wxyz, from_yaw, length, to_wxyz, turn_between
from lib.suites.in_hand import robot
from lib.suites.in_hand.grip import grip_of, places, pressing
from lib.suites.in_hand.kinematics import reach, touching
from lib.suites.in_hand.poses import Pose
from lib.suites.in_hand.scene import ORIENTATION, POSITION, build, touched_parts
from lib.suites.in_hand.tasks import TASKS, Solid

FOLDER = Path(__file__).parent / "grasps"
COUNT = 128  # grasps for evaluation; there are as many for training
TARGETS = slice(ORIENTATION.stop, None)  # a grasp is a row: qpos, then the joints' targets

# How far a grasp may differ from the usual grip, in the object's centre and in each fingertip's place.
_CENTRE_M, _BEARING_RAD, _HEIGHT_M = 0.004, 0.12, 0.003
_SETTLING_STEPS = 10
_MAX_TILT_RAD = 0.04
_MAX_SLIP_M, _MAX_SLIP_RAD = 0.005, 0.1
_MAX_TRIES = 200  # for one grasp


def grasp(solid: Solid, seed: int) -> np.ndarray:
    """Return the starting grasp of a seed. Only seeds from FIRST_TRAINING_SEED up get training grasps."""
    return saved(solid)[int(seed >= FIRST_TRAINING_SEED), seed % COUNT]


@functools.cache
def saved(solid: Solid) -> np.ndarray:
    """Return an object's stored starting grasps: those for evaluation, and those for training.

    For a user's own object they are searched for now.
    """
    if solid in {task.solid for task in TASKS}:
        return np.load(FOLDER / f"{solid.name}.npy").astype(float)
    return find_all(solid).astype(float)


def find_all(solid: Solid, count: int = COUNT) -> np.ndarray:
    """Search for `count` evaluation grasps and `count` training grasps, as a grasp file stores them."""
    rows = [[find(solid, first + index) for index in range(count)] for first in (0, FIRST_TRAINING_SEED)]
    return np.array(rows, np.float32)


def find(solid: Solid, seed: int) -> np.ndarray:
    """Search for one stable grasp, and return it as `qpos` followed by the joints' targets."""
    rng, model = np.random.default_rng(seed), copy.copy(build(solid))
    for _ in range(_MAX_TRIES):
        physics = Physics(model, robot.CONTROL_HZ)
        if _place(physics, solid, rng):
            found = np.concatenate([physics.data.qpos, physics.data.ctrl])
            if is_stable(physics):
                return found
    raise UsageError(
        f"No stable grasp of the {solid.name} was found. Is it too large or too small for the hand?"
    )


def apply(physics: Physics, row: np.ndarray) -> None:
    """Put the hand and the object into a grasp."""
    physics.data.qpos[:], physics.data.ctrl[:] = row[: TARGETS.start], row[TARGETS]
    physics.refresh()


def is_stable(physics: Physics) -> bool:
    """Whether the object stays in place when pulled by its weight along +-x, +-y and +z."""
    data, gravity = physics.data, physics.model.opt.gravity
    position_m, rotation, down = data.qpos[POSITION].copy(), from_wxyz(data.qpos[ORIENTATION]), gravity.copy()
    weight_n = physics.model.body_mass[-1] * length(down)
    for direction in (*np.eye(3), *-np.eye(3)[:2]):
        data.xfrc_applied[-1, :3] = weight_n * direction - physics.model.body_mass[-1] * down
        for _ in range(6):
            physics.step()
        turn_rad = length(turn_between(rotation, from_wxyz(data.qpos[ORIENTATION])))
        if length(data.qpos[POSITION] - position_m) > _MAX_SLIP_M or turn_rad > _MAX_SLIP_RAD:
            return False
    return True


def _place(physics: Physics, solid: Solid, rng: np.random.Generator) -> bool:
    """Put the fingertips on the object and squeeze. Return whether it comes to rest in them alone, level."""
    data, grip, rotation = physics.data, grip_of(solid), from_yaw(rng.uniform(-math.pi, math.pi))
    if solid.lying:
        rotation = from_vector_rad((-math.pi / 2, 0, 0)) @ rotation
    held = Pose(grip.centre_m + rng.uniform(-_CENTRE_M, _CENTRE_M, 3), to_wxyz(rotation))
    bearings_rad = grip.bearings_rad + rng.uniform(-_BEARING_RAD, _BEARING_RAD, 4)
    points_m = places(solid, held, bearings_rad, grip.heights_m + rng.uniform(-_HEIGHT_M, _HEIGHT_M, 4))
    joints_rad = reach(grip.posture_rad, touching(solid, held, points_m), grip.posture_rad, rounds=8)
    targets_rad = pressing(solid, held, joints_rad, grip.squeeze_n, np.ones(4)).clip(
        *robot.joint_limits_rad()
    )
    apply(physics, np.concatenate([joints_rad, held.position_m, held.wxyz, targets_rad]))
    for _ in range(_SETTLING_STEPS):
        physics.step()
    return bool(
        touched_parts(physics.model, data) == robot.TIPS
        and np.abs(data.qvel).max() < 0.02
        and length(from_wxyz(data.qpos[ORIENTATION])[:, 2] - rotation[:, 2]) < _MAX_TILT_RAD
        and length(data.qpos[POSITION] - held.position_m) < _MAX_SLIP_M
    )
