"""The expert for `challenge`. It chooses a plan by what a scene declares."""

from lib.experts.challenge import contact, finding_out, placing
from lib.experts.challenge.mover import Mover
from lib.experts.manipulation.arms import Plan
from lib.experts.manipulation.segment import Segment
from lib.experts.single_arm import SingleArmExpert
from lib.sim.goals import Inside, OnTop
from lib.suites.challenge.goals import AtPose, Seated
from lib.suites.challenge.scene import Scene
from lib.suites.challenge.secrets import CentreOfMass, Rule, UnderCovers, Weights
from lib.suites.challenge.world import Truth

_SETTLE_S = 0.3


class ChallengeExpert(SingleArmExpert):
    """The scripted expert for the `challenge` tasks. It finds hidden facts out by acting."""

    truth: Truth

    def find_plans(self) -> list[Plan]:
        mover = Mover(self.truth)
        segment = self._next_segment(mover)
        if segment is None and (held := mover.hand.held):
            segment = mover.put_aside(held)
        return [Plan({"arm": segment or mover.retreat()})]

    def rest_s(self, plan: Plan) -> float:
        return _SETTLE_S

    def _next_segment(self, mover: Mover) -> Segment | None:
        scene, findings = self.truth.scene, self.truth.findings
        match scene.secret:
            case UnderCovers() as secret:
                return finding_out.search(mover, secret, findings)
            case Weights() as secret:
                return finding_out.weigh(mover, secret, findings)
            case CentreOfMass() as secret:
                return finding_out.balance(mover, secret, findings)
            case Rule() as secret:
                return finding_out.try_pieces(mover, secret, findings)
        goals = self.truth.goals  # as amended so far
        tower = [goal for goal in goals if isinstance(goal, OnTop)]
        match scene:
            case Scene(goals=[Seated() as goal]):
                return placing.insert(mover, goal)
            case Scene(goals=[AtPose() as goal]):
                return contact.push(mover, goal)
            case Scene(goals=[Inside() as goal]) if "hook" in scene.objects:
                return contact.hook_in(mover, goal, mover.items["hook"])
            case Scene(goals=[Inside() as goal, AtPose(), *_]):
                return placing.unblock(mover, goal, [each for each in goals if isinstance(each, AtPose)])
        if scene.turntable:
            return placing.drop_in_passing(mover, [goal for goal in goals if isinstance(goal, Inside)])
        if len(tower) == len(goals):
            return (placing.restack if scene.forbidden else placing.build_tower)(mover, tower)
        return super().find_plans()[0].segments["arm"]  # a task of the user's own, by plain pick and place


reference = ChallengeExpert.reference
