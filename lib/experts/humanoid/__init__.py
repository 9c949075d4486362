"""The scripted expert for `humanoid`, with a script per task.

Where it cannot succeed, it earns some reward.
"""

from collections.abc import Callable
from functools import partial

from lib.core.interface import Call
from lib.core.packet import Packet
from lib.core.sequence import as_sequence, takes_sequences
from lib.experts.humanoid import carrying, dexterity, furniture, posture, sequences, travel
from lib.experts.humanoid.moves import WAIT, Move
from lib.suites.humanoid.world import Truth

SWEPT_CLOCKS_HZ = (1.2, 1.4, 1.6, 1.8)

_STEPS = 10
_SCRIPTS: dict[str, Callable[[Truth], Move]] = {
    **travel.SCRIPTS,
    **posture.SCRIPTS,
    **dexterity.SCRIPTS,
    **furniture.SCRIPTS,
    **carrying.SCRIPTS,
}


def reference(truth: Truth, packet: Packet) -> Call:
    """Run the task's script, or stand still if it has none."""
    if takes_sequences(packet) and truth.task in sequences.SCRIPTS:
        return Call("act", {"reason": truth.task, "sequence": sequences.SCRIPTS[truth.task](truth)})
    move = _SCRIPTS[truth.task](truth) if truth.task in _SCRIPTS else WAIT
    return as_sequence(Call("act", {"reason": truth.task, "steps": _STEPS} | move), packet)


def _walk_at(clock_hz: float, truth: Truth, packet: Packet) -> Call:
    if takes_sequences(packet):
        return Call("act", {"reason": "walk", "sequence": sequences.along_lane(truth, clock=clock_hz)})
    return Call("act", {"reason": "walk", "steps": _STEPS, "clock": clock_hz} | travel.SCRIPTS["walk"](truth))


# The reference's walk at several step frequencies.
CLOCK_SCRIPTS = {f"clock_{hz}".replace(".", "_"): partial(_walk_at, hz) for hz in SWEPT_CLOCKS_HZ}
OTHER_SCRIPTS = CLOCK_SCRIPTS
