"""The in-hand suite: a LEAP hand, fixed palm up, rotates or shifts the object in its fingertips."""

from lib.core.suite import Suite
from lib.suites.in_hand import policy
from lib.suites.in_hand.control import ACTION_SPACE, INCREMENTS
from lib.suites.in_hand.policy import InHandPolicy
from lib.suites.in_hand.robot import CONTROL_HZ, MAX_TORQUE_NM, STIFFNESS_NM_RAD
from lib.suites.in_hand.scene import CAMERAS, IMAGE_PX
from lib.suites.in_hand.steps import SEQUENCES
from lib.suites.in_hand.tasks import TASKS, InHandTask, Solid
from lib.suites.in_hand.world import POLICY_INPUTS, InHandWorld

__all__ = ["SUITE", "InHandPolicy", "InHandTask", "Solid"]

_DESCRIPTION = f"""\
A right LEAP hand, fixed palm up, holding an object in its fingertips, clear of the palm. It runs at \
{CONTROL_HZ:g} Hz.
Frame: z up, x along the straight fingers, y away from the thumb. The palm is flat: z = 0<if geometry>, x \
from 0 to 0.08, y from -0.06 to 0.06</if>. Lengths are in m.
The index (if), middle (mf) and ring (rf) fingers <if geometry>start at x = 0.093, z = -0.017 and y = \
-0.045, 0, 0.045<else>lie side by side, in that order along +y</if>. With all angles 0 they lie straight. \
Positive mcp, pip and dip curl a finger up and back over the palm<if geometry>, with links of 0.053, 0.036 \
and 0.038</if>; positive rot<if geometry>, 0.038 beyond mcp,</if> swings it towards +y.
The thumb (th)<if geometry> starts at x = 0.018, y = -0.036, z = -0.014 and</if> lies along -y<if geometry>, \
with links of 0.031 (cmc to mcp), 0.047 (to ipl) and 0.05</if>. Positive cmc raises it (upright at 1.57), \
axl twists it about its first link, and mcp and ipl curl it: towards +x at axl 0, and over the palm at \
1.57.
A fingertip is the whole last link: a capsule<if geometry> of radius 0.012</if>, whose round end is centred \
on the link's end. It has friction 1; the palm and the other links have 0.3. Each joint is a servo of \
{STIFFNESS_NM_RAD:g} N m/rad, up to {MAX_TORQUE_NM} N m, so a target 0.05 rad beyond a touch presses with \
about 2 N.
The object's own z is its long axis. It has a red stripe on its +x side, green on +y, blue on -x, white on -y.
<if images>Cameras, all fixed:</if><if top> "top" looks down, with +x up in its \
image<if wrist or side>;<else>.</if></if><if wrist> "wrist" looks from \
-x<if side>;<else>.</if></if><if side> "side" from +y.</if>"""

SUITE = Suite(
    name="in_hand",
    version=2,
    tasks={declared.name: declared for declared in TASKS},
    make_world=InHandWorld,
    control_hz=CONTROL_HZ,
    description=_DESCRIPTION,
    fields={
        "joints": "by name, [angle, speed, commanded target] in rad and rad/s",
        "fingertips": "the centre of each one's round end, [x, y, z]",
        "object": "its centre, its [w, x, y, z], and its velocities about the frame's axes",
        "target": "what is asked of the object now: position, orientation, or spin in rad/s about +z",
        "contacts": "for each part that touches the object, [x, y, z, fx, fy, fz]: where, and its push in N",
    },
    withholdable={"proprioception": ("joints", "fingertips", "contacts"), "geometry": ()},
    cameras=CAMERAS,
    image_size_px=IMAGE_PX,
    conditions=("direct", "policy"),
    interfaces={"direct": (INCREMENTS,)},
    sequences={INCREMENTS.name: SEQUENCES},
    policies={policy.NAME: policy.shipped},
    action_spaces=(ACTION_SPACE,),
    policy_inputs=POLICY_INPUTS,
    wording={
        "condition": "Move the fingers with `act`. Null increments keep the targets, so a grip holds.",
        "worth_noting": "which finger motions have worked",
    },
)
