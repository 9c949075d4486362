"""Pick and place for one ALOHA arm: the tabletop planner, with the precise placements of these tasks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lib.experts.bimanual import packing
from lib.experts.manipulation import place
from lib.experts.manipulation.grasp import Gripper
from lib.experts.manipulation.segment import Segment, transit
from lib.experts.manipulation.tabletop import TIGHT_M, TabletopPlanner
from lib.sim.arms.gripper_state import OPEN, GripperState, yaw_rad
from lib.sim.arms.viperx import MAX_GAP_M, TIP_M
from lib.sim.goals import Across, Facing, Inside, ObjectGoal, OnTop, Packed, Upright
from lib.sim.ik import Pose
from lib.sim.objects import Item, Items
from lib.sim.tabletop.layout import Region
from lib.suites.bimanual.robot import BASE_X_M, HOME_M, SIGN

_REACH_M = 0.565  # from an arm's base, with its hand pointing down
_HOME_TOLERANCE_M = 0.015
_SHARED_REGION = Region((-0.03, 0.03), (-0.24, 0.24))  # both arms reach it
_FREE_REGIONS = {"left": Region((-0.29, -0.14), (-0.24, 0.18)), "right": Region((0.14, 0.29), (-0.24, 0.18))}
_LONG_OBJECT_M = 0.11
_MIN_BELOW_RIM_M = 0.012  # an object released with its underside nearer to the rim would not go in
_MAX_YAW_IN_ROW_RAD = 0.8  # turned further, the opening fingers would hit the neighbours in a row
_MAX_YAW_RAD = 1.6
_TIPPED_COSINE = 0.7  # of the angle between an object's z axis and the vertical
_LEANING_COSINES = (0.4, 0.87)  # of the angle between that axis and a wrist that leans to turn it over

# Points on a finger's pad, close enough together that a thin wall cannot pass between them unnoticed.
_PAD_M = [(0.008, y, -0.008) for y in (0.034, 0.038, 0.042)]
_GRIPPER = Gripper(
    max_width_m=0.05,
    tip_m=TIP_M + 0.003,
    depth_m=0.016,
    max_outward_lean_rad=0.0,
    lean_reach_m=0.0,
    outline_m=np.array(
        [
            (end * x, side * y, z)
            for end in (-1, 1)
            for side in (-1, 1)
            for x, y, z in (*_PAD_M, (0.016, 0.059, 0.024), (0.03, 0.075, 0.08))
        ]
    ),
)
# The same gripper partly closed, which fits between objects that stand close together.
_NARROW_OPENING = 0.72
_NARROW_GRIPPER = replace(
    _GRIPPER,
    max_width_m=0.042,
    depth_m=0.005,
    outline_m=_GRIPPER.outline_m
    - np.sign(_GRIPPER.outline_m) * (0, (1 - _NARROW_OPENING) * MAX_GAP_M / 2, 0),
)
# The arm can lean its hand in any direction, which it does only to turn an object that has tipped over.
_LEANING_GRIPPER = replace(_GRIPPER, max_outward_lean_rad=math.pi / 2, lean_reach_m=math.inf)


def reaches(side: str, point_m: np.ndarray) -> bool:
    """Whether an arm can put its hand over a point, pointing down."""
    return math.hypot(point_m[0] - SIGN[side] * BASE_X_M, point_m[1]) < _REACH_M


def return_home(side: str, obstacle_z_m: float, opening: float = OPEN) -> Segment:
    """Return the motion that takes an arm home, over obstacles up to `obstacle_z_m`."""
    home = Pose(HOME_M[side], np.eye(3))
    return transit("return home", home, opening, _HOME_TOLERANCE_M, obstacle_z_m + TIP_M + 0.02)


class OneArmPlanner(TabletopPlanner):
    """Plans pick and place for one ALOHA arm.

    It adds Packed, Across and Facing goals to those of its base.
    """

    def __init__(
        self,
        side: str,
        goals: Sequence[ObjectGoal],
        items: Items,
        hand: GripperState,
        gripper: Gripper = _GRIPPER,
    ) -> None:
        super().__init__(goals, items, hand, gripper, _FREE_REGIONS[side])
        self.side = side

    def destination(self, item: Item) -> Item | None:
        """Return the container or support that an object should go to now, or None if there is none yet."""
        goal = self.goal_of(item)
        return self.items[goal.names[1]] if goal else None

    def pick_in_clutter(self, item: Item, goal: ObjectGoal) -> tuple[Segment, bool]:
        """Return the motion that picks up an object, and whether its neighbours are still in the way.

        The fingers approach partly closed if they need the room.
        """
        if _has_tipped(item, goal):
            return self._righting(item).picks()[0], False
        if not self.grasp(item, goal)[1] or min(item.prop.half_size_m[:2]) > _NARROW_GRIPPER.max_width_m / 2:
            return self.pick(item, goal), False
        narrow = OneArmPlanner(self.side, self.goals, self.items, self.hand, _NARROW_GRIPPER)
        segment = replace(narrow.pick(item, goal), opening_during=_NARROW_OPENING)
        return segment, bool(narrow.grasp(item, goal)[1])

    def leave_for_other_arm(self, item: Item) -> Segment:
        """Return the motion that puts the held object down where both arms reach it."""
        return self.put_on_table(item, f"leave the {item.prop.name} for the other arm", _SHARED_REGION)

    def put(self, item: Item) -> Segment | None:
        goal, cosine = self.goal_of(item), item.rotation[:, 2] @ self.hand.pose.rotation[:, 2]
        low, high = _LEANING_COSINES
        if (isinstance(goal, Facing) and cosine < high) or (isinstance(goal, Packed) and low < cosine < high):
            return self._righting(item).put(item)  # a second grasp, from above, then takes it to its place
        if isinstance(goal, Facing):
            needed_rad = yaw_rad(self.hand.pose.rotation) + self._turn_to_face_rad(item, goal)
            if abs(needed_rad) > _MAX_YAW_IN_ROW_RAD:
                return self._turn_on_table(item, min(_MAX_YAW_RAD, max(-_MAX_YAW_RAD, needed_rad)))
        return super().put(item)

    def release_inside(self, item: Item, goal: Inside) -> tuple[Pose, float]:
        container, hand = self.items[goal.container], self.hand.pose
        if isinstance(goal, Packed):
            packed = [self.items[each.item] for each in self.goals if isinstance(each, Packed)]
            cell_m = packing.free_cell_m(container, item, packed, self.items, self.side)
            return self._aligned(item, cell_m, yaw_rad(container.rotation)), TIGHT_M
        release, tolerance_m = super().release_inside(item, goal)
        underside_z_m = item.bottom_m + release.position_m[2] - hand.position_m[2]
        if 2 * max(item.prop.half_size_m) > _LONG_OBJECT_M:
            release = packing.over_free_lane(container, item, self.items, hand)
        elif underside_z_m > container.top_m - _MIN_BELOW_RIM_M:
            release = packing.over_widest_gap(container, item, self.items, hand)
        return release, tolerance_m

    def release_on_top(self, item: Item, goal: OnTop) -> Pose:
        support = self.items[goal.support]
        if isinstance(goal, Across):
            second = self.items[goal.second_support]
            x_m, y_m, _ = second.position_m - support.position_m
            middle_m = np.array([*(support.position_m + second.position_m)[:2] / 2, support.top_m])
            return self._aligned(item, middle_m, math.atan2(y_m, x_m))
        if isinstance(goal, Facing):
            surface_m = np.array([*support.position_m[:2], support.top_m])
            return place.turned(item, self.hand.pose, surface_m, self._turn_to_face_rad(item, goal))
        return super().release_on_top(item, goal)

    def is_done(self, goal: ObjectGoal) -> bool:
        bears_bridge = any(isinstance(other, Across) and goal.item in other.names[1:] for other in self.goals)
        return goal.holds(self.items) if isinstance(goal, Across) or bears_bridge else super().is_done(goal)

    def is_ready(self, goal: ObjectGoal) -> bool:
        if isinstance(goal, Across):
            return all(self.is_ready(OnTop(goal.item, support)) for support in goal.names[1:])
        return super().is_ready(goal)

    def _righting(self, item: Item) -> TabletopPlanner:
        """Return a planner that only puts an object on the table the right way up."""
        return TabletopPlanner(
            [Upright(item.name)], self.items, self.hand, _LEANING_GRIPPER, self.free_region
        )

    def _turn_to_face_rad(self, item: Item, goal: Facing) -> float:
        return math.remainder(yaw_rad(self.items[goal.support].rotation) - yaw_rad(item.rotation), math.tau)

    def _turn_on_table(self, item: Item, hand_yaw_rad: float) -> Segment:
        """Return the motion that puts the held object down with the hand at this yaw.

        A second grasp can then turn the object the rest of the way.
        """
        hand, aside = self.hand.pose, self.put_aside(item).target
        spot_m = np.array([*(aside.position_m + item.position_m - hand.position_m)[:2], 0.0])
        release = place.turned(item, hand, spot_m, hand_yaw_rad - yaw_rad(hand.rotation))
        return self.put_segment(f"turn the {item.prop.name} round", release, TIGHT_M, obstacle_z_m=0.0)

    def _aligned(self, item: Item, surface_m: np.ndarray, heading_rad: float) -> Pose:
        """Return the hand's pose for releasing an object along a heading.

        Of the two ways round, it takes the one that turns the wrist less.
        """
        hand, along = self.hand.pose, item.rotation[:, 0]
        turn_rad, now_rad = heading_rad - math.atan2(along[1], along[0]), yaw_rad(hand.rotation)
        return place.turned(item, hand, surface_m, math.remainder(now_rad + turn_rad, math.pi) - now_rad)


def _has_tipped(item: Item, goal: ObjectGoal) -> bool:
    """Whether an object must be turned over for its goal: a tile is not face up, or a carton is on end."""
    if goal.item != item.name:
        return False
    if isinstance(goal, Facing):
        return bool(item.rotation[2, 2] < _TIPPED_COSINE)
    is_on_end = abs(item.rotation[2, 2]) < _TIPPED_COSINE and item.half_height_m > 0.9 * max(
        item.prop.half_size_m
    )
    return isinstance(goal, Packed) and bool(is_on_end)
