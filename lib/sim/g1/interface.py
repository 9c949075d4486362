"""What an operator is told of the whole-body controller: its tool, and the facts for prompts."""

from dataclasses import replace

from lib.core.fields import Field, Integer, Number, Quaternion, Vector
from lib.core.interface import Interface
from lib.sim.g1 import fingers
from lib.sim.g1.joints import SIDES
from lib.sim.g1.pace import HIGHEST, LOWEST
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import FEET, PELVIS_RANGE_M

MAX_STEPS = 50

# For prompts. tests/sim/g1/test_prompt_facts.py checks these numbers against the simulator.
WALKING_FACTS = """\
With forward, left and turn all 0 it stands. In its first half second of walking it barely advances, and \
sways about 0.04 to its right (0.1 at clock 1, where it sways more than at 1.4). Stopping takes up to 0.1 m \
more and may turn it. Its true speed is less than commanded: forward 0.3 gives 0.26 m/s, and left 0.6 gives \
0.25. It walks with the pelvis at 0.62 or higher; go lower only when standing, and gradually."""
HAND_FACTS = """\
<if geometry>The shoulders are at (0, +-0.14, 0.29) in the heading frame, and `bow` carries them forward. A \
hand reaches 0.48 from its shoulder ahead, and less in some orientations; a<else>`bow` carries the shoulders \
forward. A</if> refusal <if proprioception>names the nearest point allowed<else>says if a point is out of \
reach</if>.
Orientation [1, 0, 0, 0] points the fingers ahead, palms facing each other. The hand's point is then at the \
root of its two fingers, which <if geometry>are 0.1 long and </if>lie one above the other<if geometry>; the \
hand is 0.09 tall and 0.04 thick, and its palm is 0.02 inwards of the point</if>. The open thumb sticks out \
<if geometry>0.09 </if>inwards, <if geometry>from 0.05 to 0.12 </if>behind the point. Closing wraps fingers \
and thumb round what stands against the palm beside the point<if geometry>; closed on nothing, the fist ends \
0.03 ahead of the point and 0.07 inwards of it</if>."""


def _hand(side: str) -> tuple[Field, ...]:
    return (
        Vector(
            f"{side}_hand",
            "offset from the pelvis in the heading frame, m",
            ("x", "y", "z"),
            0.03,
            nullable=True,
        ),
        Quaternion(
            f"{side}_orientation", "of that hand in the heading frame, as far as it can", nullable=True
        ),
        Number(f"{side}_grip", "0 closed to 1 open", 0, 1, nullable=True),
        Vector(
            f"{side}_fingers",
            "in place of the grip: each joint's angle, rad",
            fingers.NAMES,
            0.1,
            nullable=True,
        ),
    )


WHOLE_BODY = Interface(
    "whole_body",
    "Command the frozen whole-body controller, and look again after `steps`.",
    (
        Number("forward", "m/s", LOWEST.forward_m_s, HIGHEST.forward_m_s, nullable=True),
        Number("left", "m/s", -1, 1, nullable=True),
        Number("turn", "yaw rate, rad/s", LOWEST.turn_rad_s, HIGHEST.turn_rad_s, nullable=True),
        Number("clock", "gait cycles a second, at least", LOWEST.clock_hz, HIGHEST.clock_hz, nullable=True),
        Number(
            "lean",
            "of the trunk forwards, from the hips, rad",
            LOWEST.lean_rad,
            HIGHEST.lean_rad,
            nullable=True,
        ),
        Number("bow", "of the torso at the waist, rad", 0, 0.5, nullable=True),
        Number("pelvis_height", "above the feet, m", *PELVIS_RANGE_M, nullable=True),
        *(field for side in SIDES for field in _hand(side)),
        Integer("steps", "control steps until you look again", 1, MAX_STEPS),
    ),
    still={"forward": 0, "left": 0, "turn": 0},
)
WITH_ANKLES = replace(
    WHOLE_BODY,
    fields=(
        *WHOLE_BODY.fields[:-1],
        *(
            Vector(
                f"{side}_ankle", "where to stand, in the heading frame, m", ("x", "y"), 0.03, nullable=True
            )
            for side in SIDES
        ),
        Number("feet_heading", "to face there, rad to the left", -3.15, 3.15, nullable=True),
        WHOLE_BODY.fields[-1],
    ),
    alternatives=(tuple(STAND), FEET),
)
