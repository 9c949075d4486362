"""The scripted operator. It sees the hidden truth, but answers through the same tools as a model."""

import contextlib
from typing import Any

import numpy as np

from lib.core.errors import Refusal
from lib.core.interface import Call
from lib.core.packet import Packet
from lib.sim.interfaces import MAX_ACCEPT_STEPS, MAX_STEPS, rounded
from lib.sim.rotations import from_wxyz, length, to_wxyz, turn_between
from lib.sim.skills.grasp import Gripper
from lib.sim.skills.leg import Leg, advance
from lib.sim.skills.plan import Planner
from lib.sim.skills.review import Waypoint, failure, review
from lib.suites.single_arm.control import WORKSPACE
from lib.suites.single_arm.robot import CONTROL_HZ
from lib.suites.single_arm.scene import OBJECT_REGION
from lib.suites.single_arm.world import Truth

# A little inside the protocol's limits, which rounding must not cross.
_STRIDE_M, _STRIDE_RAD = 0.047, 0.3
_NEAR_MISS_M, _NEAR_MISS_RAD = 0.015, 0.15  # a proposal this close is edited, not replaced

_ROBOTIQ = Gripper(
    max_width_m=0.068,
    tip_m=0.018,
    depth_m=0.03,
    max_outward_lean_rad=0.48,
    lean_reach_m=0.61,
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
    if packet.proposal is None:
        return Call("act", demonstrate(truth))
    proposal = [Waypoint.from_row(row) for row in packet.proposal["arm"]]
    verdict = review(_legs(truth), truth.hand, proposal, MAX_ACCEPT_STEPS)
    failed = failure(verdict.leg, truth.hand)
    assessment = {
        "execution": "failed" if failed else "ok",
        "intent": "aligned" if verdict.steps else "misaligned",
    }
    if verdict.steps:
        reason = f"{failed} The proposal goes on to {verdict.leg.purpose}.".strip()
        return Call("accept", assessment | {"reason": reason, "steps": verdict.steps})
    command = _next_command(truth, verdict.leg)
    assessment["reason"] = f"{failed} The proposal {verdict.fault}. {command['reason']}".strip()
    edit = _as_edit(command, proposal)
    return Call("edit", assessment | edit) if edit else Call("act", command | assessment)


def demonstrate(truth: Truth) -> dict[str, Any]:
    """The reference's own next command, which needs no packet."""
    return _next_command(truth, _legs(truth)[0])


def _legs(truth: Truth) -> list[Leg]:
    return Planner(truth.goals, truth.items, truth.hand, _ROBOTIQ, OBJECT_REGION).legs()


def _next_command(truth: Truth, leg: Leg) -> dict[str, Any]:
    """The skill's move, cut back to what this arm would not refuse."""
    for share in (1, 0.5, 0.25):
        move = advance(leg, truth.hand, share * _STRIDE_M, share * _STRIDE_RAD, MAX_STEPS / CONTROL_HZ)
        target = move.target if share == 1 else truth.arm.nearest(move.target)
        command = {
            "reason": move.reason,
            "position": rounded(WORKSPACE.clamp(target.position_m, truth.hand.pose.position_m)),
            "orientation": rounded(to_wxyz(target.rotation)),
            "gripper": move.gripper,
            "steps": MAX_STEPS,
        }
        with contextlib.suppress(Refusal):
            truth.arm.plan_move(command)
            return command
    return command | {"position": None, "orientation": None}


def _as_edit(command: dict[str, Any], proposal: list[Waypoint]) -> dict[str, Any] | None:
    """The edit that ends where a command would, if the proposal only just misses that."""
    end = next((waypoint.pose for waypoint in proposal if waypoint.step == command["steps"]), None)
    if end is None or command["position"] is None:
        return None
    shift_m = command["position"] - end.position_m
    turn_rad = turn_between(end.rotation, from_wxyz(command["orientation"]))
    near = length(shift_m) < _NEAR_MISS_M and length(turn_rad) < _NEAR_MISS_RAD
    if not near or command["position"][2] < WORKSPACE.low_m[2] + _NEAR_MISS_M:
        return None
    return {"shift": rounded(shift_m), "turn": rounded(turn_rad)} | {
        key: command[key] for key in ("gripper", "steps")
    }
