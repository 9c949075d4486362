"""Convert commands and policy actions into targets for both arms.

A native action is the 12 joints, then the 2 grippers.
"""

import mujoco
import numpy as np

from lib.core.convention import Convention, ImageKey, Scaling, StateKey
from lib.core.interface import Interface
from lib.core.policy import PolicySpec
from lib.sim import interfaces
from lib.sim.arms import pair, viperx
from lib.sim.arms.arm import Arm, ArmParts
from lib.sim.arms.chunks import check_chunk
from lib.sim.arms.pair import SIDES, Pair, prefixed_fields
from lib.sim.arms.steps import GRIP, for_two_arms
from lib.sim.interfaces import Workspace
from lib.suites.bimanual import robot

WORKSPACES = {
    "left": Workspace((-0.5, -0.45, 0.008), (0.2, 0.45, 0.5)),
    "right": Workspace((-0.2, -0.45, 0.008), (0.5, 0.45, 0.5)),
}
# Both have six values for each arm: a position and a rotation vector, or the joint angles.
ACTION_SPACES = ("pose", "joint_position")
ACTION_NAMES = (
    *(f"{side}_{joint}" for side in SIDES for joint in viperx.JOINTS),
    *(f"{side}_gripper" for side in SIDES),
)
POSE_NAMES = (*pair.POSE_NAMES, *(f"{side}_gripper" for side in SIDES))

# openpi puts each arm's gripper after its six joints, and this suite puts both grippers last.
_WIRE_FROM_SUITE = (*range(6), 12, *range(6, 12), 13)

# How openpi's ALOHA checkpoints see and command this robot. The keys, rate and steps are those of its
# examples/aloha_real. Its server converts the robot's angles and openings for the model, so we do not.
ALOHA = Convention(
    images=(
        ImageKey("images.cam_high", "head", channels_first=True),
        ImageKey("images.cam_left_wrist", "left_wrist", channels_first=True),
        ImageKey("images.cam_right_wrist", "right_wrist", channels_first=True),
    ),
    states=(StateKey("state", ("joints", "gripper"), order=_WIRE_FROM_SUITE),),
    action_spaces={"joint_position": Scaling()},
    action_size=14,
    gripper_columns=(6, 13),
    gripper_closed_open=(0, 1),
    gripper_is_binary=False,
    action_order=tuple(_WIRE_FROM_SUITE.index(column) for column in range(14)),
    rate_hz=50,
    run_steps=25,
)


def _for_both(interface: Interface, meaning: str) -> Interface:
    *targets, steps = interface.fields
    fields = (field for side in SIDES for field in prefixed_fields(side, targets))
    return Interface(interface.name, meaning, (*fields, steps))


END_EFFECTORS = _for_both(
    interfaces.END_EFFECTOR,
    "Move both end effectors at once to absolute poses. A null target keeps its last commanded value.",
)
SEQUENCES = for_two_arms(
    dict.fromkeys(SIDES, GRIP),
    '<if calibration head>x, y, z = locate("head", <px>150</px>, <px>140</px>, 0.02)'
    "<else>x, y, z = -0.2, 0, 0.02</if>\n"
    "move([x, y, 0.12], [1, 0, 0, 0]); move([x, y, z]); grip(0)  # the left arm\n"
    "move(left_position=[x, y, 0.12], right_position=[0.2, 0, 0.2]); grip(right_gripper=0.5)",
    "<if proprioception> The pads feel even cloth, so trust a report of an empty or lost grip.</if>",
)
EDIT = _for_both(interfaces.EDIT, interfaces.EDIT.meaning)


class Arms(Pair[Arm]):
    """The left and the right arm, commanded together."""

    noun = "arm"

    def __init__(self, data: mujoco.MjData) -> None:
        arms = {side: Arm(robot.kinematic_model(), data, _parts(side)) for side in SIDES}
        super().__init__(arms, columns={"left": (*range(6), 12), "right": (*range(6, 12), 13)})

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """Convert a policy's chunk of actions into native actions at the control rate."""
        row = "6 values for the left arm, 6 for the right and the 2 grippers"
        check_chunk(chunk, spec, ACTION_SPACES, len(ACTION_NAMES), row)
        return self.joined({side: arm.adapt(self.share_of(side, chunk), spec) for side, arm in self.items()})


def _parts(side: str) -> ArmParts:
    return ArmParts(
        joints=tuple(f"{side}/{joint}" for joint in viperx.JOINTS),
        end_effector=f"{side}/end_effector",
        finger_joint=f"{side}/left_finger",
        first_control=SIDES.index(side) * (len(viperx.JOINTS) + 1),
        home_rad=robot.HOME_RAD[side],
        workspace=WORKSPACES[side],
        control_hz=robot.CONTROL_HZ,
        opening=viperx.finger_opening,
        finger_position=viperx.finger_position_m,
    )
