"""A Unitree G1 with three-finger hands, and 30 tasks of locomotion and whole-body manipulation."""

from lib.core.sequence import Sequences
from lib.core.suite import Suite
from lib.sim.g1 import CONTROL_HZ, steps
from lib.sim.g1.interface import HAND_FACTS, WALKING_FACTS, WHOLE_BODY
from lib.sim.g1.world import IMAGE_PX
from lib.suites.humanoid.scene import HumanoidTask, SceneBuilder
from lib.suites.humanoid.tasks import TASKS
from lib.suites.humanoid.world import CAMERAS, HumanoidWorld

__all__ = ["SUITE", "HumanoidTask", "SceneBuilder"]

_DESCRIPTION = f"""\
A Unitree G1 humanoid with three-finger hands<if geometry>, 1.3 m tall and 0.55 m wide at the hands</if>. A \
frozen learned controller balances it. It feels out stairs and slopes by itself, and climbs best at about \
1.1 m/s. It cannot jump. It can fall, and cannot get up.
World frame: z up from the floor, in m. Heading frame: origin at the pelvis, x level and ahead, y left, z up.
{WALKING_FACTS}
{HAND_FACTS}
<if images>Cameras:</if><if outside> "outside" follows the robot without \
turning<if head>;<else>.</if></if><if head> "head" looks ahead.</if><if geometry images> Floor tiles are 1 m \
square.</if>
In rewards, poise is about 0.95 when standing upright, and less with the head under 1.28 or high torques. \
advance(v) rises from 1/6 at rest to 1 at v m/s along +x."""

_WORDING = {
    "condition": "Command the controller with `act`. A null keeps the last commanded value, so the robot "
    "walks on until you set its velocities to 0. Hands and fingers move over the command's steps.",
    "judging": "The environment adds up a reward at every step, and the higher that return the better. Keep "
    "acting until the episode ends by itself. `finish` claims that the return has reached the threshold: if "
    "so it ends the episode, and if not it is a false claim, the third of which ends it.",
    "worth_noting": "the speeds that your commands gave",
}

_SEQUENCES = Sequences(
    (steps.BRISK_WALK, steps.DRIVE, steps.POSTURE, steps.MOVE, steps.GRIP, steps.ORDINARY),
    """\
x, y, z = observation["goals"]["target"]
walk([x - 0.3, y - 0.2], heading=0)
move(left=[x, y, z])
wait(10)""",
    advice=f"Steps take positions and orientations in the world frame. `wait` stands still. {steps.ADVICE}",
    repeats=True,
)

SUITE = Suite(
    name="humanoid",
    version=2,
    tasks={task.name: task for task in TASKS},
    make_world=HumanoidWorld,
    control_hz=CONTROL_HZ,
    description=_DESCRIPTION,
    fields={
        "position": "of the pelvis, in the world",
        "heading": "its yaw from +x, rad",
        "tilt": "its angle from upright, rad",
        "velocity": "measured [forward, left, turn], which swing within each stride",
        "head_height": "above the floor<if geometry>; the top of the head is 0.03 higher</if>",
        "left_hand": "measured, in the heading frame",
        "right_hand": "likewise",
        "commanded": "the values that a null keeps",
        "objects": "in the world: position p, orientation q [w, x, y, z] if turned, velocity v if moving",
        "joints": "how far each door, drawer or switch has moved, in rad or m",
        "goals": "positions in the world, drawn as green balls",
        "stage": "how many of the task's steps are done",
        "geometry": "the fixed parts of the scene, and sizes",
    },
    withholdable={
        "proprioception": (
            *("position", "heading", "tilt", "velocity"),
            *("head_height", "left_hand", "right_hand", "commanded"),
        ),
        "geometry": ("geometry",),
    },
    cameras=CAMERAS,
    image_size_px=IMAGE_PX,
    conditions=("hybrid",),
    interfaces={"hybrid": (WHOLE_BODY,)},
    sequences={WHOLE_BODY.name: _SEQUENCES},
    max_decisions=200,
    wording=_WORDING,
)
