"""The scripted expert for `routes` and `object_search`. It knows the map and the goal."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import batched, groupby, takewhile
from typing import Any

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import step_list, takes_sequences
from lib.suites.navigation.case import Case, Truth
from lib.suites.navigation.grid import CostField
from lib.suites.navigation.primitives import (
    DIRECTIONS,
    FORWARD,
    GO,
    HEADINGS,
    LEFT,
    MAX_LEG_M,
    MAX_MOVES,
    RIGHT,
    STEP_M,
    TURN_RAD,
    WAYPOINT,
    Pose,
    moves_of,
)

_BLIND_PLANS = 3


def reference(truth: Truth, packet: Packet) -> Call:
    """Return the expert's next call: drive to the first unvisited detour, then to the goal, and finish."""
    *detours, last = _cost_fields(truth.case)
    since = 0
    for detour in detours:
        # The trail is rounded to millimetres, so it may fall just short where the exact pose arrived.
        arrivals = detour.arrived(truth.trail_m[since:], slack_m=0.01)
        if not arrivals.any():
            return _act(truth, packet, _plan(detour, truth.pose, packet), "make the detour")
        since += int(arrivals.argmax())
    if moves := _plan(last, truth.pose, packet):
        return _act(truth, packet, moves, "head for the goal")
    return Call("finish", {"reason": "at the goal"})


def commands_towards(packet: Packet, point_m: Sequence[float]) -> list[dict[str, Any]]:
    """Return the primitives that drive a person's robot straight to a point, as the arguments of `act`s.

    It reads only the packet. Raises Refusal if the point is too near or too far.
    """
    bearing = round(math.atan2(point_m[1], point_m[0]) / TURN_RAD)
    moves = moves_of(WAYPOINT.name, {"waypoint": point_m, "turn": bearing}, MAX_LEG_M)
    if takes_sequences(packet):
        return [{"sequence": _sequence(moves, by_waypoints=False)}]
    return [{"moves": list(each)} for each in batched(moves, MAX_MOVES)]


def _plan(costs: CostField, pose: Pose, packet: Packet) -> list[str]:
    """Return the next forward steps and turns towards the target of `costs`.

    They come from one search, or under `moves="sequence"` from several, each starting where the last ends.
    """
    moves: list[str] = []
    for _ in range(_BLIND_PLANS if takes_sequences(packet) else 1):
        moves += (more := costs.moves(pose))
        for move in more:
            heading = (pose.heading + (move == LEFT) - (move == RIGHT)) % HEADINGS
            pose = Pose(pose.position_m + (move == FORWARD) * STEP_M * DIRECTIONS[heading], heading)
    return moves


def _sequence(moves: list[str], by_waypoints: bool) -> list[dict[str, Any]]:
    """Convert forward steps and turns to the steps of a sequence: `forward` and `turn`, or else `go`."""
    steps: list[dict[str, Any]] = []
    for move, run in groupby(moves):
        count = len(list(run)) * (-1 if move == RIGHT else 1)
        if not by_waypoints:
            steps.append({"do": "forward" if move == FORWARD else "turn", "steps": count})
        elif move == FORWARD:
            steps.append({"do": "go", "waypoint": [count * STEP_M, 0], "turn": 0})
        else:
            steps.append({"do": "go", "turn": count})
    return steps


@lru_cache(maxsize=16)
def _cost_fields(case: Case) -> list[CostField]:
    """The cost of travel to each detour that the route asks for, and then to the goal."""
    return [case.floor.grid.towards(each) for each in (*case.detours_m, case.goals_m)]


def _act(truth: Truth, packet: Packet, moves: list[str], reason: str) -> Call:
    floor = truth.case.floor
    common = {"reason": reason, "place": floor.home.rooms[int(floor.rooms_at(truth.pose.position_m))].kind}
    act = next(tool for tool in packet.briefing.tools if tool.name == "act")
    if listed := step_list(act):
        return Call("act", common | {"sequence": _sequence(moves, listed.kinds[0] == GO)})
    if any(field.name == "moves" for field in act.fields):
        return Call("act", common | {"moves": moves[:MAX_MOVES]})
    # The waypoint interface gets the first straight run, which it turns back into the same primitives.
    first = moves.index(FORWARD)
    heading = moves[:first].count(LEFT) - moves[:first].count(RIGHT)
    steps = len(list(takewhile(FORWARD.__eq__, moves[first:])))
    waypoint_m = (steps * STEP_M * DIRECTIONS[heading]).round(3).tolist()
    return Call("act", common | {"waypoint": waypoint_m, "turn": heading})
