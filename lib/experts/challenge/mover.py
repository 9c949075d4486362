"""The motions from which the `challenge` reference builds its plans. Each method returns the next segment."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lib.experts.manipulation import place
from lib.experts.manipulation.grasp import choose_grasp
from lib.experts.manipulation.segment import Segment
from lib.experts.manipulation.tabletop import TIGHT_M, TabletopPlanner, highest_z_m
from lib.experts.single_arm import planning_gripper
from lib.sim.arms.gripper_state import CLOSED, yaw_rad
from lib.sim.goals import Inside, ObjectGoal
from lib.sim.goals.placement import is_inside
from lib.sim.ik import Pose
from lib.sim.objects import Item
from lib.sim.rotations import length
from lib.sim.tabletop.layout import Footprint, Region
from lib.suites.challenge.goals import heading_rad
from lib.suites.challenge.world import Truth
from lib.suites.single_arm.scene import OBJECT_REGION

_PARKING_SPOTS_M = Region((0.32, 0.66), (-0.42, 0.42)).grid(0.03)
_PARKING_GAP_M, _PARKING_REACH_M = 0.05, 0.7
_TALL_M, _KNUCKLE_ROOM_M = 0.06, 0.03  # the knuckles are wider than the fingertips, and hit what is this tall
_ALIGNED_M = 0.001  # commands are rounded to this
_DRIFT_M = 0.003  # what is allowed once the way down has begun


class Mover(TabletopPlanner):
    """Moves the objects that it is told to. It is given no goals, so it cannot act on a hidden one."""

    def __init__(self, truth: Truth) -> None:
        super().__init__((), truth.items, truth.hand, planning_gripper(truth.robot), OBJECT_REGION)

    def holds(self, item: Item) -> bool:
        """Whether the object is in the hand."""
        return self.hand.held is item

    def is_pending(self, goal: ObjectGoal) -> bool:
        """Whether a goal is not met, or its object is still in the hand."""
        return self.holds(self.items[goal.item]) or not goal.holds(self.items)

    def fetch(self, item: Item) -> Segment:
        """Pick an object up, after putting down any other that is in the hand."""
        if self.hand.held:
            return self.put_aside(self.hand.held)
        grasp = choose_grasp(item, self.items.besides(item), self.hand.pose, self.gripper, False)
        segment = self.pick_segment(item, grasp, TIGHT_M, item.top_m)
        return replace(segment, target_velocity_m_s=item.velocity_m_s * (1, 1, 0))

    def clear_away(self, item: Item) -> Segment:
        """Move an object to a free place on the table."""
        return self.put_aside(item) if self.holds(item) else self.fetch(item)

    def put_aside(self, item: Item) -> Segment:
        """Put the held object on the free part of the table that is nearest to where it started."""
        taken = [
            (_footprint(each), _KNUCKLE_ROOM_M * (each.top_m > _TALL_M)) for each in self.items.besides(item)
        ]
        spots_m = _PARKING_SPOTS_M[np.hypot(*_PARKING_SPOTS_M.T) < _PARKING_REACH_M]
        start_m, own = self.items.starts_m[item.name][:2], _footprint(item)
        spots_m = np.vstack([start_m, spots_m[np.argsort(np.hypot(*(spots_m - start_m).T))]])

        def gap_m(spot_m: np.ndarray) -> float:
            there = replace(own, x_m=spot_m[0], y_m=spot_m[1])
            return min(there.gap_m(other) - room_m for other, room_m in taken)

        free_m = next((spot_m for spot_m in spots_m if gap_m(spot_m) >= _PARKING_GAP_M), None)
        spot_m = max(spots_m, key=gap_m) if free_m is None else free_m
        release = place.turned(item, self.hand.pose, np.append(spot_m, 0), 0)
        return self.put_segment(f"put the {item.prop.name} aside", release, TIGHT_M, obstacle_z_m=0.0)

    def into(self, name: str, container: str) -> Segment | None:
        """Take an object to a container. The result is None once it is there."""
        item, holder, goal = self.items[name], self.items[container], Inside(name, container)
        if not self.holds(item):
            return None if goal.holds(self.items) else self.fetch(item)
        release, tolerance_m = self.release_inside(item, goal)
        contents = (other for other in self.items.besides(item) if other.movable and is_inside(other, holder))
        # The fingers open above whatever is in there already.
        release.position_m[2] = max(release.position_m[2], highest_z_m(contents) + self.gripper.tip_m)
        purpose = f"put the {item.prop.name} in the {holder.prop.name}"
        return self.put_segment(purpose, release, tolerance_m, holder.top_m)

    def carry(
        self,
        item: Item,
        foot_m: ArrayLike,
        where: str,
        heading: tuple[float, float] | None = None,
        clear_z_m: float | None = None,
    ) -> Segment:
        """Take an object to an exact place. It is lined up above that place, and then lowered straight down.

        Args:
            item: The object.
            foot_m: Where the middle of its underside must be.
            where: That place in words, such as "on the post".
            heading: The yaw that it must have, and the turn after which it looks the same, both in rad.
            clear_z_m: The top of what stands at the place, if that is above the object's underside.
        """
        if not self.holds(item):
            return self.fetch(item)
        surface_m = np.array(foot_m, float)
        release = self.pose_for(item, surface_m, heading)
        purpose = f"put the {item.prop.name} {where}"
        down = self.put_segment(purpose, release, 0.002, clear_z_m or surface_m[2])
        misalignment_m, height_m = down.errors_m(self.hand.pose)
        has_begun = height_m < down.entry_height_m - _DRIFT_M
        if height_m < down.entry_height_m + _DRIFT_M and misalignment_m < (
            _DRIFT_M if has_begun else _ALIGNED_M
        ):
            return down
        return replace(
            down,
            target=Pose(release.position_m + down.entry_height_m * down.approach, release.rotation),
            opening_after=CLOSED,
            entry_height_m=down.travel_height_m - down.entry_height_m,
            travel_height_m=down.travel_height_m - down.entry_height_m,
        )

    def onto(self, item: Item, support: Item, base: Item | None = None) -> Segment:
        """Set an object on a support, squarely over the middle of `base`, which is by default the support."""
        base = base or support
        foot_m, heading = (*base.position_m[:2], support.top_m), (heading_rad(base), math.pi / 2)
        return self.carry(item, foot_m, f"on the {support.prop.name}", heading)

    def hold_at(self, item: Item, purpose: str, pose: Pose) -> Segment:
        """Take the held object over everything to where the hand has this pose, and keep hold of it."""
        segment = self.put_segment(purpose, pose, TIGHT_M, self.highest_obstacle_z_m())
        return replace(segment, opening_after=CLOSED)

    def pose_for(self, item: Item, foot_m: np.ndarray, heading: tuple[float, float] | None) -> Pose:
        """Return the hand's pose with the held object level at a place, given as for `carry`."""
        turn_rad = 0.0
        if heading:
            wanted_rad, symmetry_rad = heading
            least_rad = math.remainder(wanted_rad - heading_rad(item), symmetry_rad)
            hand_rad = yaw_rad(self.hand.pose.rotation)
            # The wrist is kept near the middle of its range. The last term keeps the choice from switching.
            turns_rad = (least_rad + count * symmetry_rad for count in (-1, 0, 1))
            turn_rad = min(turns_rad, key=lambda turn: abs(hand_rad + turn) + 0.4 * abs(turn))
        return place.turned(item, self.hand.pose, foot_m, turn_rad)

    def topmost_on(self, support: Item) -> Item | None:
        """Return the highest object, other than the one in the hand, of those that are piled on a support."""
        above = (
            item
            for item in self.items.movable
            if item.position_m[2] > support.top_m
            and length((item.position_m - support.position_m)[:2])
            < max(item.radius_m, support.radius_m) + 0.01
            and not self.holds(item)
        )
        return max(above, key=lambda item: item.top_m, default=None)


def _footprint(item: Item) -> Footprint:
    is_flat = abs(item.rotation[2, 2]) > 0.7
    half_size_m = item.prop.half_size_m[:2] if is_flat else (item.radius_m, item.radius_m)
    x_m, y_m, _ = item.position_m.tolist()
    return Footprint(half_size_m, x_m, y_m, heading_rad(item))
