"""Choose the next motion for one of LIBERO's tasks, from its goals and the true state."""

from dataclasses import replace

import numpy as np

from lib.experts.libero.mechanisms import MechanismPlanner, corridor_m
from lib.experts.libero.poses import TIP_M, choose_grasp, choose_release
from lib.experts.libero.solids import Solids
from lib.experts.manipulation.pick_and_place import Clearance, PickAndPlace
from lib.experts.manipulation.segment import Segment, transit
from lib.sim.arms.gripper_state import CLOSED, OPEN
from lib.sim.ik import Pose
from lib.sim.libero import OPEN_GAP_M
from lib.sim.objects import Item
from lib.sim.rotations import UP, length, raising, tilt_rad
from lib.suites.libero.goals import Placement, Setting
from lib.suites.libero.scene import label
from lib.suites.libero.world import Truth

_TIGHT_M, _LOOSE_M = 0.006, 0.009
_PRESS_M = 0.01  # how far below a plate's floor the fingers aim, to slide it
_RELEASE_OPENING = 0.25  # how much wider the fingers open to let go


class LiberoPlanner(PickAndPlace):
    """Plans in this order: open drawers and turn knobs, put objects in their places, and close drawers."""

    def __init__(self, truth: Truth) -> None:
        super().__init__(
            truth.hand, Clearance(fingertip_m=TIP_M, entry_margin_m=0.012, travel_margin_m=0.025)
        )
        self.scene = truth.scene
        self.placements = [goal for goal in truth.goals if isinstance(goal, Placement)]
        self.settings = [goal for goal in truth.goals if isinstance(goal, Setting)]
        self._destination_m = self.hand.pose.position_m  # of the motion being planned

    def picks(self) -> list[Segment]:
        scene, hand = self.scene, self.hand
        is_at_object = any(item.distance_m(hand.pose.position_m) < TIP_M for item in scene.movable)
        if is_at_object and hand.commanded_opening > hand.opening + 0.1:
            return [transit("let go", hand.pose, hand.commanded_opening, _LOOSE_M)]
        to_place = [goal for goal in self.placements if not goal.holds(scene)]
        first = [goal for goal in self.settings if goal.setting != "close" and not goal.holds(scene)]
        for opening in (Setting(goal.place, "open") for goal in to_place if goal.place in scene.mechanisms):
            planner = self._planner(opening)
            # A drawer that has slid back a little still has room.
            if abs(planner.left) > 0.04 or (planner.is_held and not opening.holds(scene)):
                first.append(opening)
            elif away := planner.backing_off():
                return [away]
        if to_place and not first:
            return [self.drag(goal) or self.pick(scene[goal.item]) for goal in to_place]
        planners = map(self._planner, first or [goal for goal in self.settings if not goal.holds(scene)])
        return [planner.segment() for planner in planners if planner.is_possible]

    def pick(self, item: Item) -> Segment:
        scene = self.scene
        own, others = Solids.of(scene, scene.geoms[item.name]), Solids.besides(scene, item.name)
        is_standing = tilt_rad(item.rotation[:, 2]) < 0.5
        axis_m = scene.origin_m(item.name) if is_standing else item.position_m
        level = item.rotation[:, np.abs(item.rotation[2]).argmin()]
        grasp = choose_grasp(own, others, axis_m, float(np.arctan2(level[1], level[0])), self.hand.pose)
        self._destination_m = grasp.pose.position_m
        segment = self.pick_segment(item, grasp.pose, _TIGHT_M, self._top_near_m(0.04))
        return replace(segment, opening_during=grasp.opening)

    def drag(self, goal: Placement) -> Segment | None:
        """Return the next motion of sliding a plate over the table, or None for any other goal."""
        scene, item, pose = self.scene, self.scene[goal.item], self.hand.pose
        is_on_table = goal.place in scene.regions and not scene.regions[goal.place].parent
        if not is_on_table or min(item.prop.half_size_m[:2]) < OPEN_GAP_M / 2 or item.bottom_m > 0.01:
            return None
        floor_m = Solids.of(scene, scene.geoms[item.name]).heights_m(item.position_m[None])[0]
        at_m, purpose = item.position_m[:2], f"slide the {item.prop.name}"
        if (
            length(pose.position_m[:2] - at_m) < item.radius_m
            and pose.position_m[2] < floor_m + TIP_M + 0.012
        ):
            at_m = pose.position_m[:2] + goal.zone(scene).centre_m[:2] - at_m
            return transit(
                purpose, Pose(np.append(at_m, floor_m + TIP_M - _PRESS_M), np.eye(3)), CLOSED, _LOOSE_M
            )
        self._destination_m = np.append(at_m, floor_m + TIP_M - 0.002)
        segment = self.pick_segment(item, Pose(self._destination_m, np.eye(3)), _TIGHT_M, item.top_m)
        return replace(segment, purpose=purpose, opening_during=CLOSED)

    def put(self, item: Item) -> Segment | None:
        goal = next((goal for goal in self.placements if goal.item == item.name), None)
        if goal is None:
            return None
        if sliding := self.drag(
            goal
        ):  # a plate's rim can prise the pressing fingers apart, as if it were held
            return sliding
        sharing = [other for other in self.placements if other.place == goal.place]
        side = 0 if len(sharing) == 1 else 1 - 2 * sharing.index(goal)
        opening = min(OPEN, max(0.5, self.hand.opening + _RELEASE_OPENING))
        if tilt_rad(goal.zone(self.scene).rotation[:, 2]) > 0.3:
            release = self._on_slope(item, goal)
        else:
            release = choose_release(self.scene, goal, self.hand.pose, opening, side)
        self._destination_m = release.position_m
        purpose = f"take the {item.prop.name} to the {label(goal.place)}"
        segment = self.put_segment(purpose, release, _LOOSE_M, self._top_near_m(0.06))
        return replace(segment, opening_after=round(8 * opening) / 8)

    def put_aside(self, item: Item) -> Segment:
        return transit(f"let go of the {item.prop.name}", self.hand.pose, OPEN, _LOOSE_M)

    def retreat(self) -> Segment:
        pose = self.hand.pose
        z_m = self._top_near_m(0.1) + 0.05
        return transit("keep clear", Pose(np.append(pose.position_m[:2], z_m), pose.rotation), OPEN, _LOOSE_M)

    def highest_obstacle_z_m(self) -> float:
        return self._obstacles().top_m(*corridor_m(self.hand.pose.position_m, self._destination_m))

    def _on_slope(self, item: Item, goal: Placement) -> Pose:
        """Return the hand's pose that lays a bottle along a sloping rack, with its base at the low end."""
        zone, hand = goal.zone(self.scene), self.hand.pose
        turn = raising(zone.rotation[:, 2]).T @ raising(item.rotation[:, 2])
        base_m = zone.centre_m - 0.02 * zone.rotation[:, 2] + 0.015 * UP
        return Pose(base_m + turn @ (hand.position_m - self.scene.origin_m(item.name)), turn @ hand.rotation)

    def _top_near_m(self, radius_m: float) -> float:
        return self._obstacles().top_m(self._destination_m - radius_m, self._destination_m + radius_m)

    def _obstacles(self) -> Solids:
        return Solids.besides(self.scene, *([self.hand.held.name] if self.hand.held else []))

    def _planner(self, goal: Setting) -> MechanismPlanner:
        return MechanismPlanner(self.scene, goal, self.hand)
