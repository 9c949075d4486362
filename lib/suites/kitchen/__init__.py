"""The kitchen suite: a Franka Panda on a mobile base with a lifting torso, and fifteen tasks."""

from lib.core.suite import Review, Suite
from lib.policies import from_pixels_and_state
from lib.suites.kitchen import robot
from lib.suites.kitchen.commands import ACTION_SPACES, MAX_STEPS, WHOLE_BODY, WORKSPACE
from lib.suites.kitchen.goals import Hold, Put, Set
from lib.suites.kitchen.scene import Setup, Thing, task
from lib.suites.kitchen.steps import SEQUENCES
from lib.suites.kitchen.tasks import TASKS
from lib.suites.kitchen.world import POLICY_INPUTS, PRIVILEGED_INPUTS, KitchenWorld

__all__ = ["SUITE", "Hold", "Put", "Set", "Setup", "Thing", "task"]

_DESCRIPTION = f"""\
A Franka Panda arm with its two-finger hand, on a lifting torso and a round base<if geometry> (radius \
{robot.BASE_RADIUS_M})</if> that drives in any direction, in a kitchen.<if geometry> Worktops are 0.9 \
high.</if>
Frame: it rides on the base. Origin on the floor under its centre, x forward, y left, z up. Whatever you \
measured moves in this frame when you drive<if proprioception>, so keep its `odometry` with it</if>. The \
torso moves the shoulder<if geometry> (x = {robot.MOUNT_X_M}, z = torso + {robot.SHOULDER_M})</if> and not \
the hand.
The hand's position is the point between the fingertips. Orientation [1, 0, 0, 0] points the fingers down, \
closing along y; [0.924, 0, -0.383, 0] down and forward, which suits most objects and shelves; \
[0.707, 0, -0.707, 0] forward, for an upright handle; [0.579, 0.406, -0.406, -0.579] forward and a little \
down, closing up and down, for a drawer's bar.
<if geometry>Gripper x 0.08 is the gap between the fingers, which are 0.02 wide and reach 0.01 beyond that \
point. The palm begins 0.04 behind it and is 0.2 wide. They<else>The fingers</if> take about 7 steps to \
close or open<if proprioception>; a gripper that stays above 0 when commanded 0 is pressing on \
something</if>. The arm is compliant, so it follows a door or a drawer if your targets are within 0.02 of \
the handle's path. Turn the base with a door.
Travel: a door swings 1.57 rad towards you, and a drawer slides out<if geometry> 0.32</if>. A knob is off \
with its grip upright, and turns on clockwise as you face it, by up to 1.57. The tap's lever swings 1.05 \
sideways, away from the spout. The mixer's head tilts up 0.7 by the tab at its front. Beside each stove \
knob, a diagram marks its burner in red.
Workspace: {WORKSPACE}. The arm works best with the hand at x = 0.6 to 0.8, and the torso from 0.2 (pointing \
down) to 0.65 (forward) below it.<if geometry> Open doors stand out up to 0.55 from a counter.</if>
<if images>Cameras:</if><if left right> "left" and "right" are fixed on the base.<else><if left> "left" is \
fixed on the base.</if><if right> "right" is fixed on the base.</if></if><if wrist> "wrist" rides on the \
hand; at orientation [1, 0, 0, 0] its image has +x up and +y to the left.</if>"""

_ADVICE = """\
A proposal's "hand" and "base" are both in the frame as it is now, so the hand's path includes the drive. \
The base's z is the torso's <if proprioception>height<else>rise</if>, and its quaternion its \
turn<if calibration>; its path is cyan, then blue</if>. The policy was trained on ten tasks and may not know \
this one. A `rewrite` stays in force until the next. It knows single subgoals best, with things named as in \
the task: "put the X on (in, under) the Y", "open the X", "close the X", "turn on the X", "hold the X under \
the tap"."""

_FIELDS = {
    "position": "the hand's measured [x, y, z] in m",
    "orientation": "its measured [w, x, y, z]",
    "gripper": "measured opening, 0 closed to 1 open",
    "commanded_gripper": "the opening last commanded",
    "torso": "the height of the arm's base in m",
    "joints": "the arm's 7 joint angles in rad",
    "odometry": "the base's [x, y, yaw] in the frame as it was at step 0",
}

SUITE = Suite(
    name="kitchen",
    tasks={declared.name: declared for declared in TASKS},
    make_world=KitchenWorld,
    control_hz=robot.CONTROL_HZ,
    description=_DESCRIPTION,
    fields=_FIELDS,
    withholdable={"proprioception": tuple(_FIELDS), "geometry": ()},
    cameras=robot.CAMERAS,
    image_size_px=robot.IMAGE_PX,
    conditions=("direct", "hybrid", "policy"),
    interfaces={"direct": (WHOLE_BODY,), "hybrid": (WHOLE_BODY,)},
    sequences={WHOLE_BODY.name: SEQUENCES},
    review=Review(max_accept_steps=MAX_STEPS, rewrite=True, advice=_ADVICE),
    policies=from_pixels_and_state("kitchen"),
    action_spaces=ACTION_SPACES,
    policy_inputs=POLICY_INPUTS,
    privileged_inputs=PRIVILEGED_INPUTS,
    wording={"worth_noting": "what you have seen where<if proprioception>, and at what odometry</if>"},
)
