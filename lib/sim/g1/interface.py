"""What an operator is told of the whole-body controller: its tool, and the facts for prompts."""

from dataclasses import replace

from lib.core.fields import Field, Integer, Number, Quaternion, Vector
from lib.core.interface import Interface
from lib.sim.g1 import fingers
from lib.sim.g1.footing import HIGHEST_SPREAD_M, LOWEST_SPREAD_M
from lib.sim.g1.joints import SIDES
from lib.sim.g1.pace import HIGHEST, LOWEST, RUN_FROM_M_S
from lib.sim.g1.walking import STAND
from lib.sim.g1.whole_body import FEET, PELVIS_RANGE_M

MAX_STEPS = 50

# For prompts. tests/sim/g1/test_prompt_facts.py checks these numbers against the simulator.
WALKING_FACTS = f"""\
It keeps to the commanded velocities, which it reaches at 2.5 m/s a second, but goes at most 0.7 m/s \
sideways, and slower in a crouch, a lean or a run's turn. Above {RUN_FROM_M_S[0]} m/s the arms leave \
their targets to swing. With forward, left and turn all 0 it slows, takes two more steps and stands. \
It steps when pushed."""
STANCE_FACTS = f"""\
The left ankle must stand {LOWEST_SPREAD_M[1]} to {HIGHEST_SPREAD_M[1]} to the left of the right, and at \
most {HIGHEST_SPREAD_M[0]} ahead or behind. A null ankle keeps its place, though both feet step, and each \
ends about 0.03 from its target."""
ANKLE_FACTS = f"""\
In place of velocities, give ankle targets: it steps until it stands on them, which may take several \
commands' time. {STANCE_FACTS} Any velocity, even 0, cancels the targets."""
HAND_FACTS = """\
<if geometry>The shoulders are at (0, +-0.14, 0.29) in the heading frame, and `lean` and `bow` carry them \
forward. A hand reaches 0.48 from its shoulder ahead, and less in some orientations; a<else>`lean` and `bow` \
carry the shoulders forward. A</if> refusal <if proprioception>names the nearest point allowed<else>says if \
a point is out of reach</if>. Bending or reaching ahead moves the pelvis back, by up to 0.1. Hands avoid \
nothing, and hold their place under a load of 1.5 kg.
Orientation [1, 0, 0, 0] points the fingers ahead, palms facing each other. The hand's point is then at the \
root of its two fingers, which <if geometry>are 0.1 long and </if>lie one above the other<if geometry>; the \
hand is 0.09 tall and 0.04 thick, and its palm is 0.02 inwards of the point</if>. The open thumb sticks out \
<if geometry>0.09 </if>inwards, <if geometry>from 0.05 to 0.12 </if>behind the point. Closing wraps fingers \
and thumb round what stands against the palm beside the point<if geometry>; closed on nothing, the fist ends \
0.03 ahead of the point and 0.07 inwards of it</if>.
Either hand's fingers are seven angles: the thumb's swing (+-1.04, positive down), its two joints (-1.04 to \
0.72, -1.74 to 0; negative curls), and the two joints of the upper and then the lower finger (0 to 1.57, 0 \
to 1.74; positive curls). Grip 1 is [0, 0.7, 0, 0, 0, 0, 0], and 0 is [0, -0.8, -1.2, 1.3, 1.4, 1.3, 1.4]."""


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
