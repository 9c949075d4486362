"""Build a navigation suite. The `routes` and `object_search` suites both come from here."""

from collections.abc import Callable, Iterable

from lib.core.policy import Policy
from lib.core.suite import Suite
from lib.sim.homes import EYE_HEIGHT_M, FIELD_OF_VIEW_DEG, IMAGE_PX
from lib.suites.navigation.baselines import ACTION_SPACE
from lib.suites.navigation.case import NavigationTask
from lib.suites.navigation.primitives import (
    BUDGET_STEPS,
    CONTROL_HZ,
    FINISH,
    PRIMITIVES,
    SEQUENCES,
    STEP_M,
    WAYPOINT,
)
from lib.suites.navigation.space import RADIUS_M
from lib.suites.navigation.world import NavigationWorld

_ROBOT = f"""\
A round wheeled robot<if geometry>, {2 * RADIUS_M:g} m wide,</if> in a furnished home of one storey. A step \
is one primitive: {STEP_M} m forward, a turn of 30 degrees on the spot, or STOP. You have no \
<if object_state><else>map, </if>compass<if depth><else>, depth</if> or position.
Frame: it moves with the robot. Origin on the floor under its centre, x ahead, y to its left, z up.
<if calibration>The camera "front" is level, {EYE_HEIGHT_M} m high and {FIELD_OF_VIEW_DEG:g} degrees wide. \
One turn brings column <px>108</px> (left) or <px>404</px> (right) to the middle. Floor seen at row v is \
<px>225</px>/(v - <px>192</px>) m ahead, so the nearest 1.2 m of floor is out of view, and so is whatever is \
beside you.<else><if images>The camera "front" looks ahead. The nearest floor is out of view, and so is \
whatever is beside you.</if></if>
Doorways <if geometry>are 1 to 1.4 m wide and </if>have no doors to open. Line up with the middle of one, \
and drive well through it before you turn. Rugs can be driven over; nothing can be driven under."""

_WORDING = {
    "condition": "Move the robot with `act`, and say in `place` where you are whenever that changes, so that "
    'you could tell the place from others like it ("bedroom with the blue bed").<if history> Digests keep '
    "the list of your places.</if><if images> You see one image after each command, and none during it.</if>",
    "judging": "`finish` is STOP. It ends the episode at once, and the environment judges where you stand: "
    "there is no second try. Running out of steps is not a STOP, and fails.",
    "worth_noting": "how the rooms connect and which doorways you have yet to try",
}


def declare(
    name: str,
    tasks: Iterable[NavigationTask],
    advice: str,
    policies: Iterable[Callable[[], Policy]],
    own_senses: tuple[str, ...] = (),
    version: int = 1,
) -> Suite:
    """Return a navigation suite.

    `advice` is added to its description, and `own_senses` to its policy inputs.
    """
    privileged = ("odometry", "scans", *own_senses)
    return Suite(
        name=name,
        version=version,
        tasks={task.name: task for task in tasks},
        make_world=NavigationWorld,
        control_hz=CONTROL_HZ,
        description=f"{_ROBOT}\n{advice}",
        fields={"collided": "whether your last primitive ran into something"},
        withholdable={"geometry": ()},
        cameras=("front",),
        image_size_px=IMAGE_PX,
        conditions=("direct", "policy"),
        interfaces={"direct": (PRIMITIVES, WAYPOINT)},
        sequences=SEQUENCES,
        policies={make().spec.name: make for make in policies},
        action_spaces=(ACTION_SPACE,),
        policy_inputs=("image", "step", "collisions", "dice", *privileged),
        privileged_inputs=privileged,
        max_decisions=BUDGET_STEPS,  # each decision takes at least a step, so only the step limit applies
        finish=FINISH,
        wording=_WORDING,
    )
