"""The scripted operator. It sees the hidden truth, but answers through the same tools as a model."""

from typing import Any

import numpy as np

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.sim.ik import Pose
from lib.sim.interfaces import MAX_STEPS, rounded
from lib.sim.rotations import to_wxyz
from lib.sim.skills.grasp import Gripper
from lib.sim.skills.leg import Leg, Move, advance
from lib.sim.skills.plan import Planner
from lib.suites.single_arm.control import WORKSPACE
from lib.suites.single_arm.robot import CONTROL_HZ
from lib.suites.single_arm.scene import OBJECT_REGION
from lib.suites.single_arm.world import Truth

# A little inside the protocol's limits, which rounding must not cross.
_STRIDE_M, _STRIDE_RAD = 0.047, 0.3

_ROBOTIQ = Gripper(
    max_width_m=0.068,
    tip_m=0.018,
    depth_m=0.055,
    outline_m=np.array(
        [
            (x, side * y, z)
            for side in (-1, 1)
            for x in (-0.011, 0.011)
            for y, z in ((0.053, 0), (0.072, 0.05))
        ]
    ),
)


def reference(truth: Truth, packet: Packet) -> Call:
    return Call("act", demonstrate(truth))


def demonstrate(truth: Truth) -> dict[str, Any]:
    """The reference's own next command, which needs no packet."""
    return _arguments(_next_move(truth, _legs(truth)[0]))


def _legs(truth: Truth) -> list[Leg]:
    return Planner(truth.goals, truth.items, truth.hand, _ROBOTIQ, OBJECT_REGION).legs()


def _next_move(truth: Truth, leg: Leg) -> Move:
    """The skill's move, cut back to what this arm would not refuse."""
    start = truth.hand.pose
    for share in (1, 0.5, 0.25):
        move = advance(leg, truth.hand, share * _STRIDE_M, share * _STRIDE_RAD, MAX_STEPS / CONTROL_HZ)
        target = truth.nearest_reachable(move.target)
        target = Pose(WORKSPACE.clamp(target.position_m, start.position_m), target.rotation)
        distance_m, turn_rad = start.gap(target)
        if distance_m < 1.04 * _STRIDE_M and turn_rad < 1.1 * _STRIDE_RAD:
            return Move(target, move.gripper, move.reason)
    return Move(start, move.gripper, move.reason)


def _arguments(move: Move) -> dict[str, Any]:
    return {
        "reason": move.reason,
        "position": rounded(move.target.position_m),
        "orientation": rounded(to_wxyz(move.target.rotation)),
        "gripper": move.gripper,
        "steps": MAX_STEPS,
    }
