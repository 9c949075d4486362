"""A Unitree G1 with three-finger hands, and six household tasks seen through cameras alone."""

from lib.core.sequence import Sequences
from lib.core.suite import Suite
from lib.sim.g1 import CONTROL_HZ, steps
from lib.sim.g1.interface import ANKLE_FACTS, HAND_FACTS, STANCE_FACTS, WALKING_FACTS, WITH_ANKLES
from lib.sim.g1.world import IMAGE_PX
from lib.suites.household.pieces import Piece, box, cylinder
from lib.suites.household.tasks import TASKS, HouseholdTask
from lib.suites.household.world import CAMERAS, HouseholdWorld

__all__ = ["SUITE", "HouseholdTask", "Piece", "box", "cylinder"]

_DESCRIPTION = f"""\
A Unitree G1 humanoid with three-finger hands<if geometry>, 1.3 m tall</if>, in a room. A frozen learned \
controller balances it. It can fall, and cannot get up.<if object_state><else> You are told nothing of the \
objects<if images>: find them in the images</if>.</if>
Everything<if calibration>, the cameras' calibration included,</if> is in the heading frame, which moves \
with the robot: origin at the pelvis, x level and ahead, y left, z up, in m. The floor is at z = \
-pelvis_height.
{HAND_FACTS}
<if geometry>The objects to be picked up are 0.05 to 0.07 wide and 0.12 to 0.25 tall, and trays are 0.2 \
square. Tables are 0.7 to 0.76 high, and low ones 0.4 to 0.46.</if>
<if images>Cameras:</if><if outside> "outside" faces the robot from ahead and to its right, and turns with \
it<if head or left_wrist or right_wrist>;<else>.</if></if><if head> "head" looks down at the \
hands<if left_wrist or right_wrist>;<else>.</if></if><if left_wrist right_wrist> "left_wrist" and \
"right_wrist" look along each hand.<else><if left_wrist or right_wrist> the wrist's camera looks along its \
hand.</if></if>"""

_WORDING = {
    "condition": "Command the controller with `act`. A null keeps the last commanded value, so a grip holds, "
    "and the robot walks on until you set its velocities to 0. Hands and fingers move to their targets over "
    f"the command's steps.\n{WALKING_FACTS}\n{ANKLE_FACTS}",
    "worth_noting": "the table's height, and where the object was when you last saw it",
}

_SEQUENCES = Sequences(
    (steps.WALK, steps.POSTURE, steps.MOVE, steps.GRIP, steps.FEET),
    """\
<if calibration proprioception head outside>x, y, z = triangulate([("head", <px>305</px>, <px>150</px>), \
("outside", <px>221</px>, <px>166</px>)])<else>x, y, z = 0.36, -0.15, 0.05</if>  # a can's \
middle<if geometry>; its radius is 0.03</if>
posture(pelvis_height=0.72, bow=0.25)
move(right=[x - 0.14, y - 0.08, z], right_orientation=[1, 0, 0, 0])
move(right=[x - 0.03, y - 0.06, z])
move(right=[x, y - 0.05, z])
grip(right=0)""",
    advice="Every step is in the heading frame as it is when you call, which stays put as the robot walks, "
    "bends or sways. An object is easiest to grasp 0.32 to 0.37 ahead of the ankles and 0.15 to the "
    "hand's side, with the pelvis 0.07 below it and a bow of 0.25 (0.5 at a low table). A walk ends about "
    f"0.04 from its place, so look again before you grasp. In `feet`: {STANCE_FACTS} {steps.ADVICE}",
)

_FIELDS = {
    "pelvis_height": "measured, above the floor",
    "position": "odometry: [x, y] of the pelvis from where it started, x the way it first faced",
    "heading": "how far the robot has turned to the left since the start, rad",
    "tilt": "the pelvis's angle from upright, rad",
    "velocity": "measured [forward, left, turn], which swing within each stride",
    "left_hand": "measured position",
    "left_orientation": "measured, [w, x, y, z]",
    "left_fingers": "measured; an object keeps them short of their targets",
    "right_hand": "likewise",
    "right_orientation": "likewise",
    "right_fingers": "likewise",
    "left_ankle": "measured [x, y]",
    "right_ankle": "likewise",
    "commanded": "the values that a null keeps; ankles are listed only until it has stepped to them",
}

SUITE = Suite(
    name="household",
    version=3,
    tasks={task.name: task for task in TASKS},
    make_world=HouseholdWorld,
    control_hz=CONTROL_HZ,
    description=_DESCRIPTION,
    fields=_FIELDS,
    withholdable={"proprioception": tuple(_FIELDS), "geometry": ()},
    cameras=CAMERAS,
    image_size_px=IMAGE_PX,
    conditions=("hybrid",),
    interfaces={"hybrid": (WITH_ANKLES,)},
    sequences={WITH_ANKLES.name: _SEQUENCES},
    max_decisions=200,
    wording=_WORDING,
)
