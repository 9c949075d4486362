"""The reference for `household`: walk up to the object, grasp it from the side, and lift, place or pass it.

It plans again at every decision. A sequence holds the whole plan, and a single move its first action.
"""

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import takes_sequences
from lib.experts.household.actions import Move
from lib.experts.household.plan import plan
from lib.suites.household.world import Truth


def reference(truth: Truth, packet: Packet) -> Call:
    """Return the expert's next `act` call, which holds one move or a sequence."""
    if takes_sequences(packet):
        reason, actions = plan(truth)
        return Call("act", {"reason": reason, "sequence": [each.as_step(truth.robot) for each in actions]})
    reason, move = next_move(truth)
    return Call("act", {"reason": reason} | move)


def next_move(truth: Truth) -> tuple[str, Move]:
    """Return the reason for the next single move, and its other arguments."""
    reason, actions = plan(truth)
    return reason, actions[0].as_command(truth.robot)
