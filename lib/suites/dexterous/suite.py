"""Make a suite for two arms with hands. The `dexterous` and `hanoi` suites both come from here."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lib.core.suite import Review, RobotOptions, Suite
from lib.policies import from_pixels_and_state
from lib.sim.arms.hands import Grip
from lib.sim.arms.pair import SIDES, prefixed
from lib.suites.dexterous import control
from lib.suites.dexterous.limb import WORKSPACES
from lib.suites.dexterous.robot import BASE_Y_M, CAMERAS, LEAP, SHIPPED, HandPair
from lib.suites.dexterous.scene import DexterousTask
from lib.suites.dexterous.world import POLICY_INPUTS, DexterousWorld

_LEVEL_RAD = 0.2  # the prompt calls a palm level if it is tipped by less than this
_TAKEOVER_KINDS = ("approach", "grasp", "transport", "placement", "clearance")
_FIELDS = {
    "position": "measured grip point [x, y, z] in m",
    "orientation": "measured [w, x, y, z]",
    "gripper": "measured gap between the pads, 0 closed to 1 open",
    "commanded_gripper": "opening last commanded",
    "joints": "7 arm joint angles in rad",
    "grasp": "named grasp nearest to its finger targets",
    "fingers": "measured finger joint angles in rad",
    "keypoints": "wrist and the centres of its pads, in m",
}


def make_suite(
    name: str, tasks: Sequence[DexterousTask], max_segment_steps: int, max_correction_steps: int
) -> Suite:
    """Return a suite of these tasks, which must share a control rate.

    `max_segment_steps` limits a Direct command and an accepted part of a proposal. `max_correction_steps`
    limits a command or an edit in Hybrid.
    """
    install = partial(_install, max_segment_steps, max_correction_steps)
    without_hands = Suite(
        name=name,
        version=2,
        tasks={each.name: each for each in tasks},
        make_world=DexterousWorld,
        control_hz=tasks[0].control_hz,
        description="",
        fields=prefixed(
            {side: {key: f"the {side} hand's {text}" for key, text in _FIELDS.items()} for side in SIDES}
        ),
        withholdable={
            "proprioception": [f"{side}_{key}" for side in SIDES for key in _FIELDS],
            "geometry": (),
        },
        cameras=CAMERAS,
        conditions=("direct", "hybrid", "policy"),
        interfaces={},
        policies=from_pixels_and_state(name),
        action_spaces=control.ACTION_SPACES,
        policy_inputs=POLICY_INPUTS,
        privileged_inputs=("objects",),
        robots=RobotOptions(shipped=tuple(SHIPPED.values()), install=install),
    )
    return install(without_hands, LEAP)


def _install(max_segment_steps: int, max_correction_steps: int, suite: Suite, hands: HandPair) -> Suite:
    """Return the suite with everything that depends on the hands: its world, its prompt and its tools."""
    return replace(
        suite,
        make_world=partial(DexterousWorld, hands=hands),
        description=_description(hands),
        interfaces={
            "direct": (control.hands_interface(hands, max_segment_steps),),
            "hybrid": (control.hands_interface(hands, max_correction_steps),),
        },
        sequences={"hands": control.sequences(hands)},
        review=Review(
            max_accept_steps=max_segment_steps,
            edit=control.edit_interface(hands, max_correction_steps),
            advice="A proposal's gripper is the opening of its grasp. `proposal_also` says where it changes "
            "the grasp, which can turn or drop a held object.",
            falls_back=True,
            takeover_kinds=_TAKEOVER_KINDS,
        ),
    )


def _palm(grip: Grip) -> str:
    """Return the prompt's words for where the palm is when the grip frame is level."""
    if grip.pitch_rad < _LEVEL_RAD:
        return f"the palm faces down<if geometry>, {-grip.point_m[2]:.2f} above that point</if>"
    (_, _, middle_m), (_, _, half_m) = grip.palm_box_m
    above_m = (middle_m - half_m - grip.point_m[2]) / math.cos(grip.pitch_rad)
    return (
        f"the palm faces down and {grip.pitch_rad:g} rad towards -x<if geometry>, with its surface "
        f"{above_m:.2f} above that point</if>"
    )


def _description(hands: HandPair) -> str:
    hand, grip = hands.right, hands.right.grip
    grasps = "\n".join(
        f"- {name}: {grasp.meaning}<if geometry>; gripper x {grasp.gap_m} is the gap</if>. As `fingers`, "
        f"open is {list(grasp.open_rad)} and closed {list(grasp.closed_rad)}."
        for name, grasp in grip.grasps.items()
    )
    return f"""\
Two Panda arms side by side, each with a {hand.name} hand ({", ".join(hand.fingertips)}).
Frame: origin on the table top midway between the bases<if geometry>, which are at y = +-{BASE_Y_M}</if>; x \
forward (up in the head image), y left, z up.
A hand's pose is its wrist's, with the origin moved to the grip point, where the pads meet. At orientation \
[1, 0, 0, 0] {_palm(grip)}, and the thumb (at -x) closes against the fingers (at +x). [cos(a/2), 0, 0, \
sin(a/2)] turns that by a about z; [cos(a/2), sin(a/2), 0, 0] leans the wrist towards -y by a. Near the \
table, lean 0.8 at most.
Shape a hand with `grasp` and `gripper`, or with `fingers`: {", ".join(hand.joints)}. The same angles mirror \
the other hand.
{grasps}
<if geometry>A finger is {2 * grip.links[hand.fingertips["index"].body].radius_m} thick and reaches \
{grip.reach_m} below the grip point. </if>Fingers take about 0.2 s to close. They give like springs, but are \
stiff end on, so keep them off the table.<if proprioception> A gripper that stays above 0 when commanded 0 \
holds something.</if>
Workspace: left {WORKSPACES["left"]}; right {WORKSPACES["right"]}. The hands can hit each \
other<if geometry>: each reaches {grip.half_width_m:g} to either side</if>.
<if images>Cameras:</if><if head> "head" is fixed.</if><if left_wrist or right_wrist> Each wrist camera \
looks at the grip point from the outer side, towards the other hand.</if>"""
