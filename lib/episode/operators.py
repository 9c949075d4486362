"""The operators that need no model: the two baselines, and a suite's scripts. The model's is in lib.astra."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.fields import Choice, Choices, Field, Integer, Number, Quaternion, Table, Vector
from lib.core.interface import Call, Interface
from lib.core.packet import Packet
from lib.core.sequence import REPEAT, WAIT, as_sequence, step_list
from lib.episode.tools import FINISH, MAX_REFUSALS, NEXT_CAMERAS, longest_steps

BASELINES = ("idle", "random")

# In Hybrid, an operator must give a reason like this before it may override the policy.
_TAKEOVER = {"execution": "ok", "intent": "misaligned", "takeover_kind": "other"}

_MAX_NUDGES = 2.8  # on each axis: with nudges of 1 cm, a move stays within 5 cm
_MAX_TURN_NUDGES = 1.9  # on each axis: with nudges of 0.1 rad, a turn stays within 0.35 rad
_NUMBER_SHARE, _TABLE_SHARE = 0.4, 0.02  # the largest change, as a share of the value's range
_DRIFT_DECISIONS = 4  # it keeps a direction this long, so that it travels and does not only tremble
_IDLE_WAIT_S = 10
_RANDOM_STEPS = 3  # in a sequence
_MAX_TARGETS = 3  # positions, orientations and other vectors in one command
_STOP_CHANCE = 0.04  # at each decision, in a suite where the operator must say when to stop


@runtime_checkable
class Operator(Protocol):
    """Anything that answers a packet with one tool call."""

    def answer(self, packet: Packet) -> Call:
        """Return the tool call that answers this packet."""


class Idle:
    """Holds the robot still. It is a baseline that every result must beat."""

    def answer(self, packet: Packet) -> Call:
        act = _tool(packet, "act")
        values = {**_TAKEOVER, "reason": "hold still", "steps": longest_steps(act), **act.still}
        values |= {"sequence": [{"do": WAIT.name, "seconds": _IDLE_WAIT_S}]} if step_list(act) else {}
        return Call("act", {field.name: values.get(field.name) for field in act.fields})


@dataclass(frozen=True)
class Random:
    """Sends random commands, each near the robot's measured state so that it is run and not refused.

    It reads only the tool's declaration and the packet's observation. An answer depends only on the case,
    the repeat, the decision and the turn, so an episode is the same even if it was interrupted and continued.
    """

    task: str
    seed: int
    repeat: int = 0

    def answer(self, packet: Packet) -> Call:
        if packet.turn == MAX_REFUSALS - 1:  # one more refusal would end the episode
            return Idle().answer(packet)
        rng = self._generator("turn", packet.decision, packet.turn)
        if _tool(packet, "finish") != FINISH and rng.random() < _STOP_CHANCE:
            return Call("finish", {"reason": "random"})
        # After a refusal it tries another direction, at half the size.
        drift = self._generator("drift", packet.decision // _DRIFT_DECISIONS, packet.turn)

        def offsets(size: int) -> np.ndarray:
            return (0.7 * drift.uniform(-1, 1, size) + 0.3 * rng.uniform(-1, 1, size)) / 2.0**packet.turn

        act = _tool(packet, "act")
        if steps := step_list(act):
            kinds = [kind for kind in steps.kinds if kind not in (WAIT, REPEAT)]
            chosen = [kinds[index] for index in rng.integers(len(kinds), size=_RANDOM_STEPS)]
            listed = [{"do": kind.name} | _command(kind, packet, rng, offsets) for kind in chosen]
            values: dict[str, Any] = {"sequence": listed}
        else:
            own = tuple(field for field in act.fields if field.name != NEXT_CAMERAS)
            values = _command(replace(act, fields=own), packet, rng, offsets)
        values |= {**_TAKEOVER, "reason": "random"}
        return Call("act", {field.name: values.get(field.name) for field in act.fields})

    def _generator(self, purpose: str, *counts: int) -> np.random.Generator:
        stream = zlib.crc32(f"{purpose} {self.task}".encode(), self.repeat)
        return np.random.default_rng([stream, self.seed, *counts])


@dataclass(frozen=True)
class Reference:
    """Runs one of a suite's scripts. It is the only operator that is given the simulator's hidden state."""

    script: Callable[[Any, Packet], Call]
    truth: Callable[[], Any]
    unablated: Callable[[Packet], Packet] = lambda packet: packet  # see `Episode.unablated`

    def answer(self, packet: Packet) -> Call:
        return as_sequence(self.script(self.truth(), self.unablated(packet)), packet)


def _tool(packet: Packet, name: str) -> Interface:
    return next(tool for tool in packet.briefing.tools if tool.name == name)


def _command(
    interface: Interface,
    packet: Packet,
    rng: np.random.Generator,
    offsets: Callable[[int], np.ndarray],
) -> dict[str, Any]:
    """Return a random command for an interface, with the longest duration that it allows."""
    values = {field.name: _draw(field, packet.observation, rng, offsets) for field in interface.fields}
    if groups := list(interface.alternatives):
        del groups[rng.integers(len(groups))]
        values |= {name: None for group in groups for name in group}
    # A robot takes targets for its joints or for its hands, but may refuse both in one command.
    optional = [field for field in interface.fields if field.nullable and values[field.name] is not None]
    if optional:
        joint_space = _is_joint_space(optional[rng.integers(len(optional))])
        values |= {field.name: None for field in optional if _is_joint_space(field) != joint_space}
    # One target out of reach refuses the whole command, so it sends few, and fewer after a refusal.
    targets = [field for field in optional if isinstance(field, Vector) and values[field.name]]
    for index in rng.permutation(len(targets))[max(0, _MAX_TARGETS - packet.turn) :]:
        values[targets[index].name] = None
    return values | ({"steps": longest_steps(interface)} if "steps" in values else {})


def _is_joint_space(field: Field) -> bool:
    """Whether the field has more values than a position or an orientation has."""
    return isinstance(field, Vector) and len(field.axes) > 4


def _draw(
    field: Field,
    observation: Mapping[str, Any],
    rng: np.random.Generator,
    offsets: Callable[[int], np.ndarray],
) -> Any:
    """A random value for one field. `offsets(n)` gives n random numbers from -1 to 1."""
    measured = observation.get(field.name)
    match field:
        case Quaternion():
            turn = Rotation.from_rotvec(_MAX_TURN_NUDGES * field.nudge * offsets(3))
            start = Rotation.from_quat(measured or (1, 0, 0, 0), scalar_first=True)
            return (turn * start).as_quat(scalar_first=True).round(4).tolist()
        case Vector():
            step = _MAX_NUDGES * field.nudge * offsets(len(field.axes))
            return np.add(measured or 0.0, step).round(4).tolist()
        case Number():
            centre = (field.low + field.high) / 2 if measured is None else measured
            step = (0.5 if measured is None else _NUMBER_SHARE) * (field.high - field.low) * offsets(1)[0]
            return float(np.clip(round(centre + step, 4), field.low, field.high))
        case Table():
            step = _TABLE_SHARE * np.subtract(field.highs, field.lows) * offsets(len(field.columns))
            rows = _measured_row(field, observation) + np.outer(np.linspace(0, 1, field.rows), step)
            return rows.round(4).clip(field.lows, field.highs).tolist()
        case Integer():
            return int(rng.integers(field.low, field.high, endpoint=True))
        case Choice():
            return str(rng.choice(field.options))
        case Choices():
            return rng.choice(field.options, rng.integers(1, field.max_items, endpoint=True)).tolist()
    return None if field.nullable else "random"


def _measured_row(table: Table, observation: Mapping[str, Any]) -> np.ndarray:
    """The row of a table that describes the robot as it is now.

    It is the first run of observed vectors that is as long as a row. Failing that, the columns that end in
    "_x", "_y" and "_z" are filled from the first observed list of points, and the others are 0.
    """
    arrays = [np.array(value) for value in observation.values() if isinstance(value, list)]
    vectors = [array for array in arrays if array.ndim == 1]
    for first, last in combinations(range(len(vectors) + 1), 2):
        if len(row := np.concatenate(vectors[first:last])) == len(table.columns):
            return row
    coordinates = iter(next((array.flat for array in arrays if array.shape[1:] == (3,)), ()))
    is_coordinate = [column.endswith(("_x", "_y", "_z")) for column in table.columns]
    return np.array([next(coordinates, 0.0) if each else 0.0 for each in is_coordinate])
