"""Meta-World's 50 tasks on a Sawyer arm, judged by its own success flags."""

from functools import partial

from lib.core.suite import Review, Suite
from lib.policies import shipped
from lib.sim.interfaces import MAX_ACCEPT_STEPS
from lib.suites.metaworld import install  # noqa: F401  (first, so that a missing install is explained)
from lib.suites.metaworld.control import ACTION_SPACES, CONTROL_HZ, EDIT, POSITION, STEP_M
from lib.suites.metaworld.tasks import TASKS
from lib.suites.metaworld.world import POLICY_INPUTS, MetaWorld

_DESCRIPTION = f"""\
A Sawyer arm with a two-finger gripper, at a table, in the Meta-World benchmark.
Frame: origin at the arm's base, y forward, x to the robot's right, z up. The table top is z = 0.
The end effector is the point between the fingertips. The fingers always point straight down and close along \
y.<if geometry> They are 0.09 long and 0.03 wide, and the gap between them is 0.018 + 0.07 x gripper.</if>
You move a commanded position, by up to {STEP_M} a step on each axis. A spring drags the hand after it, so \
the hand trails by several steps; to arrive, give a null position for 10 steps. To press or pull hard, \
command a position beyond the contact.
The gripper command sets an effort: 0 closes hard, 1 opens, and 0.5 lets the fingers drift. They take about \
20 steps to close or open<if proprioception>; a gripper that stays above 0 when commanded 0 is holding \
something</if>.
Where a task names the marker, that is the purple ball. It is only drawn, and nothing touches it. The ring \
around it shows even where something hides the ball.<if depth> Depth shows what is behind it.</if>
The task is complete at the first step at which its rule holds; nothing need be released.
<if images>Cameras:</if><if left right> "left" and "right" are fixed on those sides of the \
robot.<else><if left> "left" is fixed on that side of the robot.</if><if right> "right" is fixed on that \
side of the robot.</if></if><if wrist> "wrist" rides beside the gripper.</if>"""

_FIELDS = {
    "position": "the end effector's measured [x, y, z] in m",
    "commanded_position": "the position last commanded",
    "gripper": "measured opening, 0 closed to 1 open",
    "commanded_gripper": "the gripper command last given",
}

SUITE = Suite(
    name="metaworld",
    tasks={task.name: task for task in TASKS},
    make_world=MetaWorld,
    control_hz=CONTROL_HZ,
    description=_DESCRIPTION,
    fields=_FIELDS,
    withholdable={"proprioception": tuple(_FIELDS), "geometry": ()},
    cameras=MetaWorld.cameras,
    image_size_px=MetaWorld.image_size_px,
    conditions=("direct", "hybrid", "policy"),
    interfaces={"direct": (POSITION,), "hybrid": (POSITION,)},
    review=Review(max_accept_steps=MAX_ACCEPT_STEPS, edit=EDIT),
    policies={"metaworld": partial(shipped, "metaworld")},
    action_spaces=ACTION_SPACES,
    policy_inputs=POLICY_INPUTS,
    privileged_inputs=("objects", "state"),
)
