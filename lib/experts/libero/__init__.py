"""The expert for `libero`. LIBERO's objects are made of boxes, from which it works out its grasps."""

from lib.experts.libero.planner import LiberoPlanner
from lib.experts.manipulation.arms import ArmExpert, Plan
from lib.suites.libero.world import Truth


class LiberoExpert(ArmExpert[Truth]):
    move_steps = 4  # a full move then runs at the arm's top speed

    def __init__(self, truth: Truth) -> None:
        super().__init__(truth)
        self.arms, self.hands = {"arm": truth.arm}, {"arm": truth.hand}

    def find_plans(self) -> list[Plan]:
        return [Plan({"arm": segment}) for segment in LiberoPlanner(self.truth).segments()]

    def rest_s(self, plan: Plan) -> float:
        return 0.05  # the judge does not wait for things to come to rest


reference = LiberoExpert.reference
