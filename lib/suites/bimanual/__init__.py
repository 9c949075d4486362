"""The two-arm suite: ALOHA 2 and ten tabletop tasks."""

from lib.core.suite import Review, Suite
from lib.policies import from_pixels_and_state
from lib.sim.arms.pair import SIDES, prefixed
from lib.sim.arms.viperx import MAX_GAP_M, TIP_M
from lib.sim.interfaces import MAX_ACCEPT_STEPS
from lib.suites.bimanual.control import ACTION_SPACES, ALOHA, EDIT, END_EFFECTORS, SEQUENCES, WORKSPACES
from lib.suites.bimanual.robot import BASE_X_M, CAMERAS, CONTROL_HZ, HOME_M
from lib.suites.bimanual.scene import LEFT, RIGHT, Scene, task
from lib.suites.bimanual.tasks import TASKS
from lib.suites.bimanual.world import POLICY_INPUTS, BimanualWorld

__all__ = ["LEFT", "RIGHT", "SUITE", "Scene", "task"]

_DESCRIPTION = f"""\
ALOHA 2: two 6-joint arms with two-finger grippers, which face each other across a table.
Frame: origin on the table top midway between the bases, x to the right in the head image, y away from that \
camera, z up.<if geometry> The left arm's base is at x = -{BASE_X_M} and the right arm's at x = \
{BASE_X_M}.</if>
An end effector is the point between the orange pads. Orientation [1, 0, 0, 0] points the fingers straight \
down, closing along y. [cos(a/2), 0, 0, sin(a/2)] turns that by a about z; [cos(a/2), 0, sin(a/2), 0] leans \
the wrist towards +x by a. Home is where they start: left {HOME_M["left"].tolist()}, right \
{HOME_M["right"].tolist()}.
<if geometry>The pads are 0.016 wide and 0.008 thick, and gripper x {MAX_GAP_M} is the gap between them. The \
tips reach {TIP_M} beyond the end effector. From 0.022 behind it the open fingers span 0.12, and from 0.077 \
a rail spans 0.15. They<else>The fingers</if> take about 5 steps to close<if proprioception>; a gripper that \
stays above 0 when commanded 0 holds something</if>.
Workspace: left {WORKSPACES["left"]}; right {WORKSPACES["right"]}.<if geometry> Pointing down, an arm \
reaches 0.56 from its base, so both reach only the strip within 0.08 of x = 0.</if>
The arms can hit each other<if geometry>: each wrist camera sticks out 0.12 towards the other arm, 0.1 above \
the end effector</if>. To pass an object in the air, meet about 0.27 high with each wrist leaning 0.8 \
towards its own base.
<if images>Cameras:</if><if head> "head" is fixed.</if><if left_wrist or right_wrist> At orientation [1, 0, \
0, 0], up in a wrist image is towards the other arm.</if>"""

_FIELDS = {
    "position": "end effector's measured [x, y, z] in m",
    "orientation": "measured [w, x, y, z]",
    "gripper": "measured opening, 0 closed to 1 open",
    "commanded_gripper": "opening last commanded",
    "joints": "6 joint angles in rad",
}

SUITE = Suite(
    name="bimanual",
    tasks={declared.name: declared for declared in TASKS},
    make_world=BimanualWorld,
    control_hz=CONTROL_HZ,
    description=_DESCRIPTION,
    fields=prefixed(
        {side: {name: f"the {side} arm's {text}" for name, text in _FIELDS.items()} for side in SIDES}
    ),
    withholdable={"proprioception": [f"{side}_{name}" for side in SIDES for name in _FIELDS], "geometry": ()},
    cameras=CAMERAS,
    conditions=("direct", "hybrid", "policy"),
    interfaces={"direct": (END_EFFECTORS,), "hybrid": (END_EFFECTORS,)},
    sequences={END_EFFECTORS.name: SEQUENCES},
    review=Review(max_accept_steps=MAX_ACCEPT_STEPS, edit=EDIT),
    policies=from_pixels_and_state("bimanual"),
    conventions={"aloha": ALOHA},
    action_spaces=ACTION_SPACES,
    policy_inputs=POLICY_INPUTS,
    privileged_inputs=("objects",),
)
