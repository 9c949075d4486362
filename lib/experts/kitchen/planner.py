"""Plan the hand's next motion in a kitchen, and where the base must stand for it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lib.experts.manipulation.pick_and_place import Clearance, PickAndPlace
from lib.experts.manipulation.segment import Segment, transit
from lib.sim.arms.gripper_state import CLOSED, OPEN
from lib.sim.ik import Pose
from lib.sim.objects import Item
from lib.sim.rotations import from_yaw, length, tilt_rad
from lib.suites.kitchen import grasps, robot
from lib.suites.kitchen.goals import Hold, KitchenGoal, Put, Set
from lib.suites.kitchen.parts import WORKTOP_Z_M, Floor
from lib.suites.kitchen.state import KitchenState, Truth

# Each pair is for a hand that points down, and for one that points forward.
_TILTS_RAD = (0.0, math.pi / 2)
_BEST_REACHES_M = (0.6, 0.76)  # ahead of the robot's centre
_BEST_HEIGHTS_M = (0.2, 0.65)  # above the arm's base
# The same two for a hand that leans back or aside, as it does to stand an object up.
_LEANING_BACK_REACH_M, _LEANING_BACK_HEIGHT_M = 0.55, 0.15

_COUNTER_CLEARANCE_M = robot.BASE_RADIUS_M + 0.05
_TOLERANCE_M = 0.008
_TOPPLED_RAD = 1.0
_BACKWARD_SINE = 0.4  # a hand that leans back by more than this cannot reach into a shelf
_ENTRY_M = 0.09  # the least length of the straight approach to an object or a handle
_OVER_WORKTOP_Z_M = WORKTOP_Z_M + 0.12
_MAX_STROKE_M, _MAX_STROKE_RAD = 0.08, 0.4  # of a handle, in one segment
_PASSABLE_OPENING = 0.7  # less than "open", so that a door that was brushed need not be opened again
_RELEASE_SHARE = 0.07  # a handle is released when this share of its travel is left


@dataclass(frozen=True)
class Plan:
    """The next piece of work: where the base should stand, and the motion that the hand makes there."""

    segment: Segment
    goal: KitchenGoal | None  # the step of the task that this serves
    stance: np.ndarray  # x and y in m, and yaw in rad, of the base
    facing_rad: float  # the yaw at which the base is square to the counter
    is_direct: bool = False  # the hand goes straight to its target while the base follows, as with a handle
    leans_back: bool = False  # the hand leans, but not forward

    @property
    def torso_m(self) -> float:
        """The best height of the torso for the segment's target."""
        target = self.segment.target
        above_m = float(np.interp(tilt_rad(target.rotation[:, 2]), _TILTS_RAD, _BEST_HEIGHTS_M))
        above_m = _LEANING_BACK_HEIGHT_M if self.leans_back else above_m
        return float(np.clip(target.position_m[2] - above_m, *robot.TORSO_RANGE_M))


def next_plan(truth: Truth) -> Plan:
    """The plan for the first step of the task that is not yet done."""
    floor, goal = truth.scene.floor, next_goal(truth.scene)
    if isinstance(goal, Set) and not truth.hand.held and (plan := _operate_mechanism(truth, goal)):
        return plan
    segment = KitchenPlanner(truth, goal).segments()[0]
    facing_rad = floor.facing_rad(segment.target.position_m)
    if segment.opening_during == segment.opening_after == OPEN:  # a retreat, for which the base stays put
        return Plan(segment, goal, truth.base, facing_rad, is_direct=True)
    wrist = segment.target.rotation[:, 2]
    leans_back = bool(tilt_rad(wrist) > 0.6 and wrist @ from_yaw(facing_rad)[:, 0] > -0.3)
    stance = _stance(floor, segment.target, facing_rad, leans_back)
    return Plan(segment, goal, stance, facing_rad, leans_back=leans_back)


class KitchenPlanner(PickAndPlace):
    """Plans the hand's pick and place for a Put or a Hold goal.

    The heights that it gives as obstacles include their margins.
    """

    def __init__(self, truth: Truth, goal: KitchenGoal | None) -> None:
        super().__init__(truth.hand, Clearance())
        self.scene, self.goal = truth.scene, goal

    def picks(self) -> list[Segment]:
        scene, goal = self.scene, self.goal
        if not isinstance(goal, Put | Hold):
            return []
        item = goal.item(scene)
        if isinstance(goal, Put) and scene.rests_at(goal.place, item) and scene.touched(item):
            return []  # it is in its place, and counts once the fingers are clear of it
        must_stand = isinstance(goal, Put) and goal.upright and tilt_rad(item.rotation[:, 2]) > _TOPPLED_RAD
        grasp = (grasps.on_toppled if must_stand else grasps.on_item)(
            item, scene.floor.facing_rad(item.position_m)
        )
        tolerance_m = min(_TOLERANCE_M, max(0.004, 0.6 * item.half_height_m))
        return [
            self.pick_segment(item, grasp, tolerance_m, _OVER_WORKTOP_Z_M, grasp.rotation[:, 2], _ENTRY_M)
        ]

    def put(self, item: Item) -> Segment | None:
        scene, goal = self.scene, self.goal
        if not isinstance(goal, Put | Hold) or goal.item(scene) is not item:
            return None
        if (
            isinstance(goal, Put)
            and goal.upright
            and item.rotation[:, 2] @ self.hand.pose.rotation[:, 0] < -_BACKWARD_SINE
        ):
            # A second grasp, from the front, then takes it to its place.
            return self._put_on_worktop(item, f"stand the {item.prop.name} up", upright=True)
        purpose, release = goal.subgoal(scene), grasps.at_place(scene, goal, item, self.hand.pose)
        if isinstance(goal, Hold):
            return replace(transit(purpose, release, CLOSED, _TOLERANCE_M), entry_height_m=0.02)
        place = scene.places[goal.place]
        rim_z_m = scene.site(goal.place).position_m[2] + place.rim_m
        clear_z_m = max(rim_z_m + 0.04, _OVER_WORKTOP_Z_M - 0.02) if place.from_above else rim_z_m + 0.025
        if goal.on_end:  # it will hang by half its length, whatever it does now
            clear_z_m += item.prop.half_size_m[0] - (self.hand.pose.position_m[2] - item.bottom_m)
        return self.put_segment(purpose, release, _TOLERANCE_M, clear_z_m, min_entry_m=0.03)

    def put_aside(self, item: Item) -> Segment:
        """Return the motion that gets rid of a wrongly held object.

        The hand lets go if the object still rests on something, and otherwise uses the freest worktop nearby.
        """
        if self.hand.blocked:
            return self.retreat()
        return self._put_on_worktop(item, f"put the {item.prop.name} aside")

    def _put_on_worktop(self, item: Item, purpose: str, upright: bool = False) -> Segment:
        scene = self.scene
        facing_rad = scene.floor.facing_rad(item.position_m)
        forward, left, _ = from_yaw(facing_rad).T
        edge_m = np.array([*scene.floor.edge_m(item.position_m), WORKTOP_Z_M + grasps.SET_DOWN_M])
        edge_m -= left * math.remainder(edge_m @ left, 0.1)  # a fixed grid keeps the choice stable
        taken_m = [other.position_m for other in scene.items.besides(item)]
        taken_m += [scene.site(name).position_m for name in scene.places]
        spots_m = [edge_m + 0.12 * forward + 0.1 * step * left for step in sorted(range(-6, 7), key=abs)]
        spot_m = max(spots_m, key=lambda at_m: min([0.25, *(length((at_m - each)[:2]) for each in taken_m)]))
        release = grasps.carrying(item, self.hand.pose, spot_m, facing_rad, upright=upright)
        return self.put_segment(purpose, release, _TOLERANCE_M, min_entry_m=0.1)

    def retreat(self) -> Segment:
        pose = self.hand.pose
        back = Pose(pose.position_m + 0.06 * pose.rotation[:, 2], pose.rotation)
        return transit("let go", back, OPEN, _TOLERANCE_M)

    def highest_obstacle_z_m(self) -> float:
        return WORKTOP_Z_M  # the robot drives round anything taller


def handle_strokes(truth: Truth, goal: Set) -> list[Plan]:
    """Plan the straight moves that take the held handle from where it is to the end of its travel."""
    scene, name = truth.scene, goal.mechanism
    start, end = scene.opening(name), float(goal.on)
    count = max(1, math.ceil(abs(end - start) / _stroke(scene, name)))
    return [_handle_plan(scene, goal, each, True) for each in np.linspace(start, end, count + 1)[1:].tolist()]


def _stroke(scene: KitchenState, name: str) -> float:
    """The share of a mechanism's travel that one straight move can follow."""
    travel_m, travel_rad = grasps.on_handle(scene, name, 0.0).gap(grasps.on_handle(scene, name, 1.0))
    return 1 / max(1.0, travel_m / _MAX_STROKE_M, travel_rad / _MAX_STROKE_RAD)


def _operate_mechanism(truth: Truth, goal: Set) -> Plan | None:
    """Return the plan that grasps a door's, drawer's or knob's handle, or moves it a little further.

    Return None once it has moved far enough.
    """
    scene, name = truth.scene, goal.mechanism
    opening, mechanism, is_holding = scene.opening(name), scene.mechanisms[name], truth.hand.handle == name
    if (1 - opening if goal.on else opening) < _RELEASE_SHARE + 0.01 * (not is_holding):
        return None
    if is_holding:
        stroke = _stroke(scene, name)
        opening = min(1.0, opening + stroke) if goal.on else max(0.0, opening - stroke)
    elif goal.on and opening >= mechanism.open_from:
        return None
    return _handle_plan(scene, goal, opening, is_holding)


def _handle_plan(scene: KitchenState, goal: Set, opening: float, is_holding: bool) -> Plan:
    """The plan that brings the hand to where a mechanism's handle is at an opening."""
    mechanism, target = scene.mechanisms[goal.mechanism], grasps.on_handle(scene, goal.mechanism, opening)
    wrist = target.rotation[:, 2]
    segment = Segment(
        purpose=goal.subgoal(scene),
        target=target,
        tolerance_m=_TOLERANCE_M,
        opening_during=CLOSED if is_holding else OPEN,
        opening_after=CLOSED,
        approach=wrist,
        entry_height_m=_ENTRY_M,
    )
    # The base turns with a door, so that the arm keeps pointing straight ahead.
    heading_rad = math.atan2(-wrist[1], -wrist[0]) if abs(wrist[2]) < 0.7 else mechanism.facing_rad
    return Plan(segment, goal, _stance(scene.floor, target, heading_rad), mechanism.facing_rad, is_holding)


def _stance(floor: Floor, target: Pose, heading_rad: float, leans_back: bool = False) -> np.ndarray:
    """Return the x, y and yaw at which the base reaches a target best, clear of the counters."""
    reach_m = float(np.interp(tilt_rad(target.rotation[:, 2]), _TILTS_RAD, _BEST_REACHES_M))
    reach_m = _LEANING_BACK_REACH_M if leans_back else reach_m
    x_m, y_m, _ = target.position_m - reach_m * from_yaw(heading_rad)[:, 0]
    x_m = min(max(x_m, floor.x_m[0] + _COUNTER_CLEARANCE_M), floor.x_m[1] - _COUNTER_CLEARANCE_M)
    y_m = min(max(y_m, floor.y_m[0] + _COUNTER_CLEARANCE_M), floor.y_m[1] - _COUNTER_CLEARANCE_M)
    return np.array([x_m, y_m, heading_rad])


def next_goal(scene: KitchenState) -> KitchenGoal | None:
    """Return the first unmet goal, or the goal of opening a door or drawer that is in its way."""
    goal = _first_unmet(scene)
    if goal is None or isinstance(goal, Set):
        return goal
    item = goal.item(scene)
    for place in (None if scene.touched(item) else scene.place_of(item), scene.places[goal.place]):
        if (
            place
            and place.door
            and (scene.opening(place.door) < _PASSABLE_OPENING or scene.handled(place.door))
        ):
            return Set(place.door, True)
    return goal


def _first_unmet(scene: KitchenState) -> KitchenGoal | None:
    unmet = (goal for goal in scene.goals if isinstance(goal, Put | Set | Hold) and not goal.holds(scene))
    first = next(unmet, None)
    if isinstance(first, Put) and len(arrived := first.arrived(scene)) >= first.count:
        # The goal is unmet only because the hand touches its object. If the hand carries another object, that
        # touch is an accident, and the carried object's goal comes first.
        for goal in unmet:
            if isinstance(goal, Put) and (item := goal.item(scene)) not in arrived and scene.touched(item):
                return goal
    return first
