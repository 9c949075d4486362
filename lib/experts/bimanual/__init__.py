"""The expert for `bimanual`. `two_arms` plans the tasks with rigid objects, and `folding` the shirt."""

from dataclasses import replace

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import WAIT
from lib.experts.bimanual.folding import FoldingPlanner
from lib.experts.bimanual.one_arm import return_home
from lib.experts.bimanual.two_arms import TwoArmPlanner
from lib.experts.expert import Verdict
from lib.experts.manipulation.arms import ArmExpert, Plan, path_of
from lib.experts.manipulation.review import fault_in_whole_path
from lib.experts.manipulation.tabletop import highest_z_m
from lib.sim.arms.pair import SIDES
from lib.suites.bimanual.folding import FoldingJudge
from lib.suites.bimanual.judge import RigidObjectJudge
from lib.suites.bimanual.robot import CONTROL_HZ
from lib.suites.bimanual.screen import STEPS_A_PICTURE
from lib.suites.bimanual.world import Truth

_BLOCKED_M = 0.015  # a free arm lags behind its target by much less than this


class BimanualExpert(ArmExpert[Truth]):
    disturbed_share, disturbance_m, disturbance_rad = 0.12, 0.009, 0.06

    def __init__(self, truth: Truth) -> None:
        super().__init__(truth)
        self.arms, self.hands = truth.arms, truth.hands

    def find_plans(self) -> list[Plan]:
        judge, hands = self.truth.judge, self.hands
        if isinstance(judge, FoldingJudge):
            pinched = {side: judge.pinched(side, hand) for side, hand in hands.items()}
            plans = FoldingPlanner(judge.state, hands, pinched).plans()
            obstacle_z_m = max(0.04, float(judge.cloth.points_m[:, 2].max()))
        else:
            assert isinstance(judge, RigidObjectJudge), "the expert knows only rigid objects and the shirt"
            plans = TwoArmPlanner(judge.goals_now(), judge.items, hands, judge.awaiting_handover()).plans()
            obstacle_z_m = highest_z_m(judge.items.values())
        return plans or [Plan({side: return_home(side, obstacle_z_m) for side in SIDES}, focus=(None, None))]

    def answer_in_sequences(self, packet: Packet) -> Call | None:
        """Return the expert's next call, but replace it by a wait while the screen shows a picture.

        The wait lasts until the next picture, since a model would have to see each one.
        """
        call = super().answer_in_sequences(packet)
        if not (call and packet.shown_once):
            return call
        steps = STEPS_A_PICTURE - packet.status["step"] % STEPS_A_PICTURE
        watch = {
            "reason": "Watch the screen.",
            "sequence": [{"do": WAIT.name, "seconds": steps / CONTROL_HZ}],
        }
        return Call("act", watch | ({"execution": "ok", "intent": "misaligned"} if packet.proposal else {}))

    def may_look_away(self) -> bool:
        return not isinstance(self.truth.judge, FoldingJudge)  # one bad pull can undo every fold

    def rest_s(self, plan: Plan) -> float:
        is_finished = plan.focus == (None, None)  # no object is left to move
        return super().rest_s(plan) if is_finished else 1 / CONTROL_HZ

    def review(self, packet: Packet) -> Verdict[Plan]:
        verdict = super().review(packet)
        # A proposed path ignores contact, so it looks like progress even while something is in the way.
        for side, arm in self.arms.items():
            if arm.pose.gap(arm.commanded_pose)[0] > _BLOCKED_M:
                failure = f"The {side} hand is pressing on something."
                return replace(verdict, steps=0, fault="The proposal would keep pressing.", failure=failure)
        return verdict

    def review_plan(self, plan: Plan, packet: Packet) -> Verdict[Plan]:
        verdict = super().review_plan(plan, packet)
        # If no arm had to make progress, a policy could keep both short of their places for ever.
        if any(self.must_progress(plan, side) for side in SIDES) or all(
            self._is_parked(plan, side) for side in SIDES
        ):
            return verdict
        return replace(verdict, steps=0, fault="The proposal makes no progress.")

    def reason_to_distrust(self, plan: Plan, name: str, packet: Packet) -> str:
        path = path_of(packet, name)
        if self.places_precisely(plan, name) and all(waypoint.closed for waypoint in path):
            return "does not show where it lets go"
        return fault_in_whole_path(plan.segments[name], self.hands[name], path)

    def must_progress(self, plan: Plan, name: str) -> bool:
        return name not in plan.idle and not self._is_parked(plan, name)

    def failure(self, plan: Plan) -> str:
        if isinstance(self.truth.judge, FoldingJudge):  # a gripper's state does not show that it holds cloth
            return next(filter(None, (segment.recovery_reason for segment in plan.segments.values())), "")
        return super().failure(plan)

    def _is_parked(self, plan: Plan, side: str) -> bool:
        """Whether an arm has reached its planned target, and has nothing to grasp or release there."""
        segment = plan.segments[side]
        return not segment.moves_fingers and segment.is_reached(self.hands[side].pose, slack=1.5)


reference, teach = BimanualExpert.reference, BimanualExpert.teach
