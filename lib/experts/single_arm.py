"""The expert for `single_arm`."""

from typing import Any

import numpy as np

from lib.core.packet import Packet
from lib.experts.expert import Lesson
from lib.experts.manipulation.arms import ArmExpert, Plan
from lib.experts.manipulation.grasp import Gripper
from lib.experts.manipulation.sequence import move_steps
from lib.experts.manipulation.tabletop import TabletopPlanner
from lib.sim.arms.steps import GRIP
from lib.sim.ik import Pose
from lib.sim.tabletop.perception import in_sensed_order
from lib.suites.single_arm.robot import ArmRobot
from lib.suites.single_arm.scene import OBJECT_REGION
from lib.suites.single_arm.world import Truth

_CLEAR_M, _REST_S = 0.05, 0.3


def planning_gripper(robot: ArmRobot) -> Gripper:
    """Return the dimensions of a robot's gripper, with the margins that the planner keeps."""
    gripper = robot.gripper
    sections_m = ((gripper.tip_span_m / 2, 0), (gripper.knuckle_span_m / 2, 0.05))
    edges_m = (-gripper.pad_width_m / 2, gripper.pad_width_m / 2)
    return Gripper(
        max_width_m=round(0.78 * gripper.max_gap_m, 3),
        tip_m=round(gripper.tip_m + 0.003, 4),
        depth_m=round(gripper.depth_m - 0.005, 4),
        max_outward_lean_rad=robot.max_outward_lean_rad,
        lean_reach_m=robot.lean_reach_m,
        outline_m=np.array([(x, side * y, z) for side in (-1, 1) for x in edges_m for y, z in sections_m]),
    )


class SingleArmExpert(ArmExpert[Truth]):
    """The scripted expert for one arm at a table."""

    disturbed_share, disturbance_m, disturbance_rad = 0.15, 0.01, 0.06

    def __init__(self, truth: Truth) -> None:
        super().__init__(truth)
        self.arms, self.hands = {"arm": truth.arm}, {"arm": truth.hand}

    @property
    def _planner(self) -> TabletopPlanner:
        truth, gripper = self.truth, planning_gripper(self.truth.robot)
        return TabletopPlanner(truth.goals, truth.items, truth.hand, gripper, OBJECT_REGION)

    def find_plans(self) -> list[Plan]:
        return [Plan({"arm": segment}) for segment in self._planner.segments()]

    def sequence(self, plan: Plan, packet: Packet) -> dict[str, Any] | None:
        """Return the `act` arguments that follow a plan as a sequence, or None to send single commands.

        After a release the hand rises and waits, so that a finished task needs no further call.
        """
        arguments, segment = super().sequence(plan, packet), plan.segments["arm"]
        if arguments and self.truth.hand.is_holding and arguments["sequence"][-1]["do"] == GRIP.name:
            risen = Pose(segment.target.position_m + _CLEAR_M * segment.approach, segment.target.rotation)
            arm = self.truth.arm
            arguments["sequence"] += [
                *move_steps({"": [segment.target, risen]}, {"": arm})[1:],
                {"do": "wait", "seconds": _REST_S},
            ]
        return arguments

    def lesson(self) -> Lesson:
        segment, items = self.plan().segments["arm"], in_sensed_order(self.truth.items)
        held = self.truth.hand.held
        goal = self._planner.goal_of(held) if held else None
        destination = self.truth.items[goal.names[-1]] if goal and len(goal.names) > 1 else None
        picked = min(self.truth.items.movable, key=lambda item: item.distance_m(segment.target.position_m))
        moved = held or (picked if segment.moves_fingers else None)
        focus = tuple(items.index(each) if each else None for each in (moved, destination))
        return super().lesson()._replace(focus=focus)


reference, teach = SingleArmExpert.reference, SingleArmExpert.teach
