"""A Unitree G1 that walks down cluttered and low-ceiling courses."""

from lib.core.suite import Suite
from lib.sim.g1 import CONTROL_HZ, JOINTS
from lib.sim.g1.joints import LIMITS_RAD
from lib.sim.g1.tracker import tracker_name
from lib.sim.g1.world import IMAGE_PX
from lib.suites.course import interfaces, world
from lib.suites.course.interfaces import LINKS
from lib.suites.course.tasks import TASKS, Ceiling, Course, CourseTask, Ground, Obstacle, course_of
from lib.suites.course.world import CourseWorld

__all__ = ["SUITE", "Ceiling", "Course", "CourseTask", "Ground", "Obstacle", "course_of"]


def _joints(indices: range) -> str:
    limits = ((JOINTS[each].removeprefix("left_"), *LIMITS_RAD[:, each]) for each in indices)
    return ", ".join(f"{name} {low:g}..{high:g}" for name, low, high in limits)


_ROBOT = f"""\
A Unitree G1 humanoid of 33 kg<if geometry>, 0.5 m wide</if>, in a lane with a level floor. It balances by \
its own feet.<if geometry> The top of its head is 0.53 m above its pelvis: 1.32 m when it walks upright. \
Thigh 0.31 m, shin 0.32 m, ankle 0.035 m above the sole.</if>
Frame: it moves with the robot. Origin on the floor under the pelvis, x where the pelvis faces, y to its \
left, z up. Metres and radians.
Joints, in order, with their limits: 0-5 left leg ({_joints(range(6))}); 6-11 right leg; 12-14 \
{_joints(range(12, 15))}; 15-21 left arm ({_joints(range(15, 22))}); 22-28 right arm. On the right, the \
limits of hip_roll and shoulder_roll are mirrored.
Pitch, knee and elbow turn about y, roll about x, yaw about z: a negative hip_pitch swings the leg \
forward, and a sole is flat when hip_pitch + knee + ankle_pitch = 0. It starts at rest in its stance."""

_FIELDS = {
    "root": "the pelvis's height, gravity in the pelvis's own frame (3; [0,0,-1] when upright), its forward "
    "and leftward speed, and its yaw rate",
    "joints": "angles",
    "joint_speeds": "rad/s",
    "links": f"[x,y,z] of {', '.join(LINKS)}",
    "odometry": "[x,y,yaw] in the frame that the robot had at the start",
    "goal": "[x,y]",
    "route": f"[x,y] of a clear route, {', '.join(f'{each:g}' for each in world.ROUTE_AHEAD_M)} m along it",
    "elevation": f"a map in cells of {world.CELL_M} m: a word a row from x={world.ROWS_X_M[0]:.1f} to "
    f"{world.ROWS_X_M[-1]:.1f}, a digit a cell from y={world.COLUMNS_Y_M[0]:.1f} to "
    f"{world.COLUMNS_Y_M[-1]:.1f}: the height of what stands there in tenths of a metre, 9 for any higher",
    "ceilings": "[from x, to x, height of the underside] of each low ceiling straight ahead, within the map",
    "held_s": "only where the task is to stop on the goal: for how long the pelvis has now been on it",
}

_INTERFACES = {
    "direct": (interfaces.JOINT_TARGETS,),
    "hybrid": (interfaces.DENSE, interfaces.DENSE_WITH_CLIP, interfaces.FIVE_POINT, interfaces.FOURTEEN_LINK),
}

SUITE = Suite(
    name="course",
    tasks={task.name: task for task in TASKS},
    make_world=CourseWorld,
    control_hz=CONTROL_HZ,
    description=_ROBOT,
    fields=_FIELDS,
    # Commands are written in terms of `root`, `joints` and `links`, so proprioception has to stay.
    withholdable={"geometry": ("route", "elevation", "ceilings")},
    cameras=CourseWorld.cameras,
    image_size_px=IMAGE_PX,
    conditions=("direct", "hybrid"),
    interfaces=_INTERFACES,
    sequences={each.name: interfaces.sequences(each) for offered in _INTERFACES.values() for each in offered},
    controller=tracker_name,
    max_decisions=300,  # the paper sets no limit; its longest attempt took 250
    wording={
        "condition": "Move the robot with `act`.<if calculate> Rather than type its rows, make them in "
        "`calculate`, `save` them, and give `act` their name.</if>",
        "worth_noting": "the phase of your gait<if calculate> and the code that makes it</if>",
    },
)
