"""What the worlds of the G1 share: the robot in a scene, its cameras and its saved state."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lib.core.camera import Camera
from lib.core.interface import Command
from lib.core.sequence import Step, StepMotion
from lib.core.world import Motion, State
from lib.sim.g1.hand_servo import Pose
from lib.sim.g1.joints import CONTROL_HZ
from lib.sim.g1.robot import Body
from lib.sim.g1.stance import Stance
from lib.sim.g1.step_runner import StepRunner
from lib.sim.g1.steps import check
from lib.sim.g1.whole_body import WholeBody
from lib.sim.physics import Physics
from lib.sim.rotations import UP, from_yaw, length
from lib.sim.world import SimWorld

IMAGE_PX = (480, 270)
SWAY_M = 0.06  # the pelvis and the hands of a standing G1 stay this near to one place

_FOLLOWING_FOCAL_PX = IMAGE_PX[1] / 2 / math.tan(math.radians(22))


class G1World(SimWorld):
    """The G1 in a compiled scene. `physics.step` is called `step_hz` times a second."""

    image_size_px: ClassVar[tuple[int, int]] = IMAGE_PX
    strongest_push_n = 100.0

    def __init__(self, model: mujoco.MjModel, step_hz: float = CONTROL_HZ) -> None:
        self.physics = Physics(model, step_hz)
        self.body = Body(model, self.physics.data)

    def camera_in_world(self, name: str) -> Camera:
        """Return a camera's calibration in the world frame. Every camera moves with the robot."""
        return replace(super().camera_in_world(name), moves=True)

    def camera_from(self, name: str, origin_m: np.ndarray) -> Camera:
        """Return a camera's calibration in a level frame at `origin_m` whose x axis is the heading."""
        camera, heading = self.camera_in_world(name), from_yaw(self.body.yaw_rad)
        return replace(
            camera, position_m=(camera.position_m - origin_m) @ heading, axes=camera.axes @ heading
        )

    def save(self) -> State:
        return {"physics": self.physics.save()}

    def restore(self, state: State) -> None:
        self.physics.restore(state["physics"])


class WholeBodyWorld(G1World):
    """The G1 with hands under the whole-body controller, starting in a stance over the point `floor_m`."""

    def __init__(
        self, model: mujoco.MjModel, stance: Stance, floor_m: ArrayLike = (0, 0, 0), yaw_rad: float = 0.0
    ) -> None:
        super().__init__(model)
        self.robot = WholeBody(self.body)
        stance.take(self.robot, floor_m, yaw_rad)
        self._runner = StepRunner(self.robot, self.control_step, self.sequence_frame())

    @abstractmethod
    def control_step(self, steps_left: int) -> None:
        """Run and judge one control step, in which the arms aim to arrive after `steps_left` steps."""

    def sequence_frame(self) -> Pose:
        """Return the frame for the steps of a sequence that is given now. By default it is the world's."""
        return Pose(np.zeros(3), np.eye(3))

    def move(self, interface: str, command: Command) -> Motion:
        return self._commanded(self.robot.prepare(command), command["steps"])

    def _commanded(self, take_effect: Callable[[], None], steps: int) -> Motion:
        take_effect()  # only now, since the robot keeps its last command while the operator decides
        for steps_left in range(steps, 0, -1):
            self.control_step(steps_left)
            yield

    def check_step(self, interface: str, step: Step, expected: Any) -> Any:
        if expected is None:
            self._runner = StepRunner(self.robot, self.control_step, self.sequence_frame())
        return check(self.robot, self._runner.frame, step, expected)

    def run_step(self, interface: str, step: Step, following: Step | None) -> StepMotion:
        return self._runner.run(step, following)

    def pause(self, steps: int) -> StepMotion:
        return self._runner.pause(steps)

    def save(self) -> State:
        return super().save() | {"controller": self.robot.save()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.robot.restore(state["controller"])


def following_camera(
    pelvis_m: np.ndarray, view_m: ArrayLike, yaw_rad: float = 0.0, aim_m: ArrayLike = (0.25, 0, 0.02)
) -> Camera:
    """Return a camera that looks at the point `aim_m` from the pelvis, from `view_m` off that point.

    Both offsets are in a level frame that is turned by `yaw_rad`.
    """
    turn = from_yaw(yaw_rad)
    forward = -turn @ view_m / length(np.asarray(view_m, float))
    right = np.cross(forward, UP)
    right /= length(right)
    axes = np.array([right, np.cross(forward, right), forward])
    return Camera(*IMAGE_PX, _FOLLOWING_FOCAL_PX, pelvis_m + turn @ np.add(aim_m, view_m), axes, moves=True)
