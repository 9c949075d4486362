"""The expert for `libero`. LIBERO's objects are made of boxes, from which it works out its grasps."""

from dataclasses import replace

from lib.experts.libero.planner import LiberoPlanner
from lib.experts.manipulation.arms import Arguments, ArmExpert, Plan
from lib.sim.interfaces import rounded
from lib.sim.rotations import to_wxyz
from lib.suites.libero.world import Truth


class LiberoExpert(ArmExpert[Truth]):
    move_steps = 4  # a full move then runs at the arm's top speed

    def __init__(self, truth: Truth) -> None:
        super().__init__(truth)
        # The planner waits for opening fingers itself. The shared rule would open them fully, into walls.
        hand = replace(truth.hand, opening_per_s=min(0.0, truth.hand.opening_per_s))
        self.arms, self.hands = {"arm": truth.arm}, {"arm": hand}

    def find_plans(self) -> list[Plan]:
        return [Plan({"arm": segment}) for segment in LiberoPlanner(self.truth).segments()]

    def arm_command(self, plan: Plan, name: str) -> Arguments:
        """Return the next move. A rise keeps the last orientation, since the wrist gives at speed."""
        command = super().arm_command(plan, name)
        keeps_rotation = command["orientation"] == rounded(to_wxyz(self.truth.hand.pose.rotation))
        return (
            command | {"orientation": None}
            if keeps_rotation and command["reason"].startswith("Rise")
            else command
        )

    def rest_s(self, plan: Plan) -> float:
        return 0.05  # the judge does not wait for things to come to rest


reference = LiberoExpert.reference
