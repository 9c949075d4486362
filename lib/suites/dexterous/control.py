"""Commands and policy actions for both arms and their hands.

A native action is the left limb's joint targets followed by the right limb's.
"""

from dataclasses import replace

import mujoco
import numpy as np

from lib.core.fields import Choice, Field, Integer, Number, Vector
from lib.core.interface import Interface
from lib.core.policy import PolicySpec
from lib.core.sequence import Sequences
from lib.sim import interfaces
from lib.sim.arms import pair
from lib.sim.arms.chunks import check_chunk, held, ramped
from lib.sim.arms.hands import HandModel
from lib.sim.arms.pair import SIDES, Pair, prefixed_fields
from lib.sim.arms.steps import GRIP, for_two_arms
from lib.sim.ik import Pose
from lib.suites.dexterous.limb import Limb
from lib.suites.dexterous.robot import ARM_JOINTS, GRASPS, Assembly, HandPair

ACTION_SPACES = ("pose", "joint_position")
SMALL_GRASP, LARGE_GRASP = GRASPS
POSE_NAMES = (
    *pair.POSE_NAMES,
    *(f"{side}_{name}" for name in ("gripper", f"{LARGE_GRASP}_grasp") for side in SIDES),
)


def hands_interface(hands: HandPair, max_steps: int) -> Interface:
    """Return the `hands` command, which may last up to `max_steps` control steps."""
    meaning = "Move both hands at once to absolute poses. A null target keeps its last commanded value."
    return _for_both(hands, "hands", meaning, interfaces.END_EFFECTOR.fields[:2], max_steps)


def edit_interface(hands: HandPair, max_steps: int) -> Interface:
    """Return the command that corrects a proposal, for up to `max_steps` control steps."""
    return _for_both(hands, "edit", interfaces.EDIT.meaning, interfaces.EDIT.fields[:2], max_steps)


def sequences(hands: HandPair) -> Sequences:
    """Return the steps that the hands take under `moves="sequence"`."""
    grips = {}
    for side in SIDES:
        grasp, gripper, fingers = _hand_fields(hands[side])
        brief = (replace(gripper, meaning=""), replace(grasp, meaning=""), replace(fingers, meaning=""))
        meaning = "Close (0) or open (1) a grasp, or else set every finger target, until the fingers settle."
        grips[side] = Interface(GRIP.name, meaning, brief)
    steps = for_two_arms(
        grips,
        '<if calibration head>x, y, z = locate("head", <px>330</px>, <px>140</px>, 0.03)'
        "<else>x, y, z = 0.5, -0.2, 0.03</if>\n"
        f'grip(right_gripper=1, right_grasp="{LARGE_GRASP}"); move(right_position=[x, y, 0.15])\n'
        "move(right_position=[x, y, z]); grip(right_gripper=0); move(right_position=[x, y, 0.15])",
    )
    table = "Above speed 0.1, a hand that hits the table can pass the force limit before it stops."
    return replace(steps, advice=f"{steps.advice} {table}")


def _for_both(
    hands: HandPair, name: str, meaning: str, arm_fields: tuple[Field, ...], max_steps: int
) -> Interface:
    own = {side: (*arm_fields, *_hand_fields(hands[side])) for side in SIDES}
    fields = (field for side in SIDES for field in prefixed_fields(side, own[side]))
    steps = Integer("steps", "Control steps that the motion takes", 1, max_steps)
    return Interface(name, meaning, (*fields, steps))


def _hand_fields(hand: HandModel) -> tuple[Field, ...]:
    return (
        Choice("grasp", "A named set of finger targets", tuple(hand.grip.grasps), nullable=True),
        Number("gripper", "The grasp's opening: 0 closed, 1 open", 0, 1, nullable=True),
        Vector("fingers", "Every target in rad, in place of those two", hand.joints, 0.1, nullable=True),
    )


class Limbs(Pair[Limb]):
    """The left and the right limb, commanded together."""

    noun = "hand"

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, assembly: Assembly, control_hz: float
    ) -> None:
        joints = (*ARM_JOINTS, *assembly.hands.right.joints)
        self.action_names = tuple(f"{side}_{joint}" for side in SIDES for joint in joints)
        limbs = {side: Limb(model, data, assembly, side, control_hz) for side in SIDES}
        super().__init__(limbs, {"left": range(len(joints)), "right": range(len(joints), 2 * len(joints))})

    def adapt(self, chunk: np.ndarray, spec: PolicySpec) -> np.ndarray:
        """Convert a policy's chunk of actions into native actions at the control rate."""
        names = POSE_NAMES if spec.action_space == "pose" else self.action_names
        check_chunk(chunk, spec, ACTION_SPACES, len(names), ", ".join(names))
        actions = {}
        for side, limb in self.items():
            rows_a_step = spec.rate_hz / limb.control_hz
            if spec.action_space == "pose":
                own = chunk[:, [name.startswith(side) for name in POSE_NAMES]]
                actions[side] = _from_poses(limb, own, rows_a_step)
            else:
                actions[side] = limb.saturated(ramped(limb.action, self.share_of(side, chunk), rows_a_step))
        return self.joined(actions)


def _from_poses(limb: Limb, chunk: np.ndarray, rows_a_step: float) -> np.ndarray:
    """Convert rows of one limb's pose, opening and choice of grasp into its native actions."""
    poses, hands = chunk[:, :-2], held(chunk[:, -2:], rows_a_step)
    if rows_a_step != 1:
        poses = ramped(limb.commanded_pose.vector, poses, rows_a_step)
    joints_rad = limb.through([Pose.from_vector(row) for row in poses])
    rows = [(opening, is_large > 0.5) for opening, is_large in hands.tolist()]
    fingers_rad = {
        (opening, is_large): limb.grasps[LARGE_GRASP if is_large else SMALL_GRASP].joints_rad(opening)
        for opening, is_large in set(rows)
    }
    return np.column_stack([joints_rad, [fingers_rad[row] for row in rows]])
