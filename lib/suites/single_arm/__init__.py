"""One arm with a two-finger gripper, and ten tabletop tasks. The default arm is a Franka Panda."""

from dataclasses import replace
from functools import partial

from lib.core.suite import Review, RobotOptions, Suite
from lib.policies import from_pixels_and_state
from lib.sim.arms.arm import ACTION_SPACES
from lib.sim.arms.steps import ONE_ARM
from lib.sim.interfaces import EDIT, END_EFFECTOR, MAX_ACCEPT_STEPS, Workspace
from lib.suites.single_arm.arms import PANDA, VIPERX
from lib.suites.single_arm.conventions import DROID
from lib.suites.single_arm.robot import CAMERAS, CONTROL_HZ, ArmRobot, ParallelGripper, WristCamera
from lib.suites.single_arm.scene import Scene, task
from lib.suites.single_arm.tasks import TASKS, block_from_turntable
from lib.suites.single_arm.world import POLICY_INPUTS, SingleArmWorld

__all__ = [
    "PANDA",
    "SUITE",
    "VIPERX",
    "ArmRobot",
    "ParallelGripper",
    "Scene",
    "Workspace",
    "WristCamera",
    "block_from_turntable",
    "task",
]


def _fields(robot: ArmRobot) -> dict[str, str]:
    return {
        "position": "the end effector's measured [x, y, z] in m",
        "orientation": "its measured [w, x, y, z]",
        "gripper": "measured opening, 0 closed to 1 open",
        "commanded_gripper": "the opening last commanded",
        "joints": f"the arm's {len(robot.joints)} joint angles in rad",
    }


def _install(suite: Suite, robot: ArmRobot) -> Suite:
    return replace(
        suite,
        make_world=partial(SingleArmWorld, robot=robot),
        description=robot.describe(base_x_m=float(robot.model().body(robot.base).pos[0])),
        fields=_fields(robot),
    )


SUITE = Suite(
    name="single_arm",
    tasks={declared.name: declared for declared in TASKS},
    make_world=SingleArmWorld,
    control_hz=CONTROL_HZ,
    description=PANDA.describe(base_x_m=0),
    fields=_fields(PANDA),
    withholdable={"proprioception": tuple(_fields(PANDA)), "geometry": ()},
    cameras=CAMERAS,
    conditions=("direct", "hybrid", "policy"),
    interfaces={"direct": (END_EFFECTOR,), "hybrid": (END_EFFECTOR,)},
    sequences={END_EFFECTOR.name: ONE_ARM},
    review=Review(max_accept_steps=MAX_ACCEPT_STEPS, edit=EDIT),
    policies=from_pixels_and_state(
        "single_arm", "single_arm_half", *(f"single_arm_demos{count}" for count in (1, 3, 10))
    ),
    conventions={"droid": DROID},
    action_spaces=ACTION_SPACES,
    policy_inputs=POLICY_INPUTS,
    privileged_inputs=("objects",),
    max_decisions=180,
    robots=RobotOptions(shipped=(PANDA, VIPERX), install=_install),
)
