"""The LIBERO benchmark's 40 tasks, exported once from LIBERO and run in our MuJoCo. See docs/libero.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lib.core.fields import Number
from lib.core.perturbation import Axis
from lib.core.suite import Review, Suite
from lib.core.world import World
from lib.sim.arms.steps import GRIP, MOVE, ONE_ARM
from lib.sim.interfaces import EDIT, END_EFFECTOR, MAX_ACCEPT_STEPS
from lib.sim.libero import ACTION_SPACE, CAMERAS, CONTROL_HZ, IMAGE_PX, OPENPI
from lib.suites.libero.arm import SPEED_M_S, WORKSPACE
from lib.suites.libero.tasks import TASKS, VARIANTS, LiberoTask
from lib.suites.libero.world import POLICY_INPUTS, LiberoWorld

_DESCRIPTION = f"""\
A Franka Panda arm with a two-finger gripper, in the LIBERO benchmark.
Frame: origin under the arm's base, x forward, y to the robot's left, z up. The table top, or the floor if \
there is no table, is z = 0.
The end effector is the point between the fingertips. Orientation [1, 0, 0, 0] points the fingers straight \
down, closing along y. [cos(a/2), 0, 0, sin(a/2)] turns that by a about z; [cos(a/2), 0, sin(a/2), 0] leans \
the wrist towards +x by a; [cos(a/2), sin(a/2), 0, 0] leans it towards -y.
<if geometry>The pads are 0.016 wide, and gripper x 0.08 is the gap between them. The tips reach 0.01 beyond \
the end effector. The palm begins 0.03 behind it, and is 0.21 long in the closing direction and 0.06 thick. \
</if>The fingers take about 10 steps to close or open fully. Take a bowl or a mug by its rim, one finger \
inside<if proprioception>; a held bowl reads only 0.04 to 0.11</if>.
The arm moves at most about {SPEED_M_S} m/s, and the step limit is tight.
Workspace: {WORKSPACE}<if geometry>; pointing down, the arm reaches about 0.76 from its base at \
z = 0.05 and 0.72 at z = 0.4; leaning the wrist towards the base by 0.3 rad adds about 0.05</if>.
<if agentview>Cameras: "agentview" is fixed and faces the robot, so +x comes towards it and +y is to the \
right in its image. In an instruction, left and right are as in that image, and the front is +x.<else>In an \
instruction, right is +y and the front is +x.</if><if wrist> "wrist" rides on the gripper; at orientation \
[1, 0, 0, 0] its image has +x up and +y to the left.</if>"""

_FIELDS = {
    "position": "the end effector's measured [x, y, z] in m",
    "orientation": "its measured [w, x, y, z]",
    "gripper": "measured opening, 0 closed to 1 open",
    "commanded_gripper": "the opening last commanded",
    "joints": "the arm's 7 joint angles in rad",
}

_SPEED = Number("speed", f"m/s; null is {SPEED_M_S}", 0.01, SPEED_M_S, nullable=True)
_STEPS = replace(
    ONE_ARM,
    kinds=(replace(MOVE, fields=(*MOVE.fields[:-1], _SPEED)), GRIP),
    example="<if calibration proprioception agentview wrist>"
    'x, y, z = triangulate([("agentview", <px>112</px>, <px>140</px>), ("wrist", <px>160</px>, <px>91</px>)])'
    "<else>x, y, z = 0.5, 0.1, 0.02</if>\n"
    "move([x, y, 0.15], [1, 0, 0, 0]); move([x, y, z]); grip(0); move([x, y, 0.15])",
)


def _variant_world(
    variant: str,
    make_world: Callable[[LiberoTask, int], World],
    task: LiberoTask,
    seed: int,
    level: int,
    rng: np.random.Generator,
) -> World:
    return make_world(replace(task, variant=variant), seed)


SUITE = Suite(
    name="libero",
    tasks={task.name: task for task in TASKS},
    make_world=LiberoWorld,
    control_hz=CONTROL_HZ,
    description=_DESCRIPTION,
    fields=_FIELDS,
    withholdable={"proprioception": tuple(_FIELDS), "geometry": ()},
    cameras=CAMERAS,
    image_size_px=IMAGE_PX,
    conditions=("direct", "hybrid", "policy"),
    interfaces={"direct": (END_EFFECTOR,), "hybrid": (END_EFFECTOR,)},
    sequences={END_EFFECTOR.name: _STEPS},
    review=Review(max_accept_steps=MAX_ACCEPT_STEPS, edit=EDIT),
    conventions={"libero": OPENPI},
    action_spaces=(ACTION_SPACE,),
    policy_inputs=POLICY_INPUTS,
    axes=tuple(Axis(name=f"pro_{name}", levels=1, build=partial(_variant_world, name)) for name in VARIANTS),
)
