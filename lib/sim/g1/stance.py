"""The poses at rest in which the whole-body controller starts an episode."""

import functools
import math
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lib.sim.g1.joints import SIDES
from lib.sim.g1.robot import on_open_ground
from lib.sim.g1.whole_body import WholeBody
from lib.sim.rotations import from_yaw, to_wxyz

_RAISING_STEPS, _SETTLING_STEPS = 40, 160
_ROLL = math.sqrt(0.5)
_PALMS_UP = {
    "left_hand": (0.35, 0.16, 0.13),
    "right_hand": (0.35, -0.16, 0.13),
    "left_grip": 0.7,
    "right_grip": 0.7,
    "left_orientation": (_ROLL, -_ROLL, 0, 0),
    "right_orientation": (_ROLL, _ROLL, 0, 0),
}


@dataclass(frozen=True)
class Stance:
    """A pose in which the controller is at rest, so that an episode starts without a lurch. It faces +x."""

    height_m: float
    rotation: np.ndarray
    joints_rad: np.ndarray  # in the model's order, fingers included
    hands_m: dict[str, np.ndarray]  # by side
    controller: np.ndarray

    def take(self, robot: WholeBody, floor_m: ArrayLike, yaw_rad: float) -> None:
        """Put the robot in this stance over a point of the floor.

        The robot's joints must be the first in the model.
        """
        pelvis = np.append(np.add(floor_m, (0, 0, self.height_m)), to_wxyz(from_yaw(yaw_rad) @ self.rotation))
        robot.body.data.qpos[: len(pelvis) + len(self.joints_rad)] = np.append(pelvis, self.joints_rad)
        robot.restore(self.controller)
        mujoco.mj_step1(robot.body.model, robot.body.data)
        robot.legs.restart()


@functools.cache
def settled_stance(palms_up: bool = False) -> Stance:
    """Return the stance that the controller settles in, with the arms hanging or held out `palms_up`."""
    physics, body = on_open_ground(hands=True)
    data = physics.data
    robot = WholeBody(body)
    robot.legs.restart()
    robot.command(_PALMS_UP if palms_up else {})
    for steps_left in range(_RAISING_STEPS, -_SETTLING_STEPS, -1):
        robot.drive(max(steps_left, 1))
        physics.step()
    height_m = float(body.position_m[2])
    hands_m = {side: robot.in_heading_frame(data.site(f"{side}_hand").xpos) for side in SIDES}
    for hand_m in hands_m.values():
        hand_m[2] += height_m
    rotation = from_yaw(-body.yaw_rad) @ body.rotation
    return Stance(height_m, rotation, data.qpos[7:].copy(), hands_m, robot.save())
