"""The goals of household tasks, and the judge that checks them."""

import math
from collections.abc import Callable

import numpy as np

from lib.core.snapshot import Zone
from lib.core.world import Outcome
from lib.sim.g1 import Body
from lib.sim.g1.joints import SIDES
from lib.sim.goals import Goal, ObjectJudge, subgoals
from lib.sim.goals.placement import room_on
from lib.sim.objects import Item, Items

LIFT_M, UPRIGHT_RAD = 0.08, 0.35
DWELL_STEPS = 10
HOLD_S = 2.0

_ALWAYS = "It must be so for 0.2 s. A fall ends the episode, as does dropping the object on the floor."
_PLACED = "stands upright on the target, wholly within its edge, and the robot no longer touches it."
RULES = {
    "lift": f"The object is in a hand, touches nothing else and is {LIFT_M} above its start. {_ALWAYS}",
    "place": f"The object has been carried by a hand, {_PLACED} {_ALWAYS}",
    "hand_over": "The object has passed from one hand to the other in the air, touching nothing else "
    f"meanwhile. It then {_PLACED} {_ALWAYS}",
}


class HouseholdJudge(ObjectJudge):
    """Judges one of the `RULES` for the object `thing`. It has no `target` if the goal is "lift"."""

    def __init__(self, goal: str, body: Body, items: Items, thing: Item, target: Item | None) -> None:
        self.goal, self.body, self.thing, self.target = goal, body, thing, target
        super().__init__(self._goals(), items, [thing], DWELL_STEPS)
        model = body.model
        self.start_z_m = float(thing.position_m[2])
        parts = [_part(model.body(index).name) for index in range(model.nbody)]
        if target:
            parts[target.body] = "target"
        self._parts = [parts[index] for index in model.geom_bodyid]
        self._parts[model.geom("floor").id] = "floor"
        self._is_thing = model.geom_bodyid == thing.body
        self.carrier = ""  # the last hand to hold it alone; "" if it has touched anything else since
        self.carried = self.handed_over = False

    def touches(self) -> list[str]:
        """Return what each contact of the object is with: "left", "right", "target", "floor" or "other"."""
        pairs = self.body.data.contact.geom
        return [self._parts[geom] for geom in pairs[self._is_thing[pairs][:, ::-1]].tolist()]

    @property
    def lift_m(self) -> float:
        return self.items.lift_m(self.thing.name)

    @property
    def is_over_target(self) -> bool:
        if self.target is None:
            return False
        local_m, half_m = self.target.to_local(self.thing.position_m)[:2], self.target.prop.half_size_m[:2]
        reach_m = np.hypot(*local_m) if self.target.is_round else np.abs(local_m)
        return bool(np.all(reach_m + min(self.thing.prop.half_size_m[:2]) <= half_m))

    def _goals(self) -> list[Goal[Items]]:
        name = self.thing.name
        names = (name, self.target.name) if self.target else (name,)

        def where(items: Items) -> Zone | None:
            return room_on(self.target, self.thing) if self.target else None

        def condition(words: str, test: Callable[[], bool]) -> Goal[Items]:
            return subgoals.Condition(f"{name} {words}", names, lambda items: test(), where)

        if self.goal == "lift":
            in_hand = condition("touches only hands", lambda: set() < set(self.touches()) <= set(SIDES))
            return [in_hand, subgoals.lifted(name, LIFT_M)]
        return [
            condition("was handed over", lambda: self.handed_over)
            if self.goal == "hand_over"
            else condition("was carried", lambda: self.carried),
            condition("is within the target's edge", lambda: self.is_over_target),
            condition("touches only the target", lambda: set(self.touches()) == {"target"}),
            subgoals.tilted_at_most(name, math.degrees(UPRIGHT_RAD)),
        ]

    def update(self) -> None:
        """Update after a control step."""
        touches = set(self.touches())
        if not touches <= set(SIDES):
            self.carrier = ""
        elif len(touches) == 1:
            (side,) = touches
            self.handed_over |= self.carrier not in ("", side)
            self.carrier = side
            self.carried |= self.lift_m > 0.01
        super().update()

    def is_settled(self) -> bool:
        return True  # the goals already say what may touch the object, and it need not be still

    def failure(self) -> str | None:
        return "drop" if "floor" in self.touches() else None

    def partial_score(self) -> float:
        stages = (self.carried, self.handed_over) if self.goal == "hand_over" else (self.carried,)
        return 100 * sum(stages) / (len(stages) + 1)

    def outcome(self) -> Outcome:
        return Outcome("fall", False, self.partial_score()) if self.body.has_fallen else super().outcome()

    def save(self) -> np.ndarray:
        return np.array([("", *SIDES).index(self.carrier), self.carried, self.handed_over, self.steps_done])

    def restore(self, state: np.ndarray) -> None:
        carrier, carried, handed_over, self.steps_done = map(int, state)
        self.carrier, self.carried, self.handed_over = ("", *SIDES)[carrier], bool(carried), bool(handed_over)


def _part(body_name: str) -> str:
    return next((s for s in SIDES if body_name.startswith((f"{s}_hand_", f"{s}_wrist_yaw"))), "other")
