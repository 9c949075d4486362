"""The facts about each benchmark that vla-eval's messages do not give, such as its units and cameras."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lib.core.convention import Convention
from lib.sim import libero


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """The robot, cameras and units of a vla-eval benchmark that has one arm, moved by pose offsets.

    Its state is [position, rotation vector, two finger positions] in a frame with z up. Its action is
    [position offset, rotation vector about the frame's axes, gripper], each from -1 to 1. Offsets are
    relative to the measured pose, and a positive gripper value closes.
    """

    name: str
    description: str  # for the prompt: the robot, the frame and the cameras
    control_hz: float
    horizon_steps: int
    # By the task's "suite". A variant, such as libero_10_swap, has the horizon of the suite that it extends.
    horizon_steps_by_suite: Mapping[str, int] = field(default_factory=dict)
    # How the names of the suites end for which it sends an instruction that is not the task's.
    reworded_suites: tuple[str, ...] = ()

    cameras: tuple[str, ...]
    image_size_px: tuple[int, int]
    mirrored: bool  # its frames are the left-right mirror of what a camera sees
    state_key: str
    observation_params: Mapping[str, Any] = field(default_factory=dict)  # options sent to it when it connects

    # The orientation that it reports when the fingers point down, with the sign that policies expect.
    fingers_down_wxyz: tuple[float, float, float, float]
    open_gap_m: float
    full_offset_m: float  # the offset that an action value of 1 stands for
    full_offset_rad: float
    tracking: float  # the share of a steady offset that the arm covers in a step

    conventions: Mapping[str, Convention] = field(default_factory=dict)

    def horizon_steps_of(self, suite: str) -> int:
        """Return the control steps after which the benchmark ends an episode of this suite."""
        bases = [base for base in self.horizon_steps_by_suite if f"{suite}_".startswith(f"{base}_")]
        return self.horizon_steps_by_suite[max(bases, key=len)] if bases else self.horizon_steps


LIBERO = Benchmark(
    name="libero",
    description="""\
A Franka Panda arm with a two-finger gripper that opens to 0.08 m.
Frame: the scene's, with x forward from the robot, y to the robot's left and z up. The height of the table \
differs from scene to scene.
The end effector is the point between the fingertips. Orientation [1, 0, 0, 0] points the fingers straight \
down, closing along y; [cos(a/2), 0, 0, sin(a/2)] turns that by a about z. The arm is compliant and lags \
behind a far target, so read the measured pose; a null target lets it catch up. Five steps move it about \
0.04 m, and the step limit is tight. The fingers take about 10 steps to close or open fully.
Cameras: "agentview" faces the robot, so +x comes towards it and +y is to the right in its image. "wrist" \
rides on the gripper, with the fingertips at the bottom of its image; at orientation [1, 0, 0, 0], up in it \
is +x and right is -y. There is no camera calibration, and no path is drawn on the images.""",
    control_hz=libero.CONTROL_HZ,
    horizon_steps=300,
    horizon_steps_by_suite=libero.HORIZON_STEPS,
    reworded_suites=("_task", "_lan"),
    cameras=libero.CAMERAS,
    image_size_px=libero.IMAGE_PX,
    mirrored=True,
    state_key="states",
    observation_params={"send_wrist_image": True, "send_state": True},
    fingers_down_wxyz=(0, 1, 0, 0),
    open_gap_m=libero.OPEN_GAP_M,
    full_offset_m=libero.FULL_OFFSET_M,
    full_offset_rad=libero.FULL_OFFSET_RAD,
    tracking=libero.TRACKING,
    conventions={"libero": libero.OPENPI},
)
BENCHMARKS = {LIBERO.name: LIBERO}
