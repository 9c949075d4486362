"""The parts of a robot that can be sent to a point: each hand, and a base that walks or drives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.errors import Refusal
from lib.core.fields import Choice, Field, Number, Quaternion, Vector
from lib.core.interface import Interface
from lib.core.packet import Packet
from lib.core.sequence import step_list
from lib.episode.setup import Setup
from lib.experts import steering_for
from lib.widgets import trips
from lib.widgets.limbs import Hand, Observation, body_pose, find_hands, floor_z_m, hand_position_m
from lib.widgets.overlay import Aim
from lib.widgets.trips import Arguments

_OPENINGS = {"stay": None, "close": 0.0, "open": 1.0}
_FLOOR_POINTS = ("waypoint", "to")  # the names of arguments that are a place on the floor
_ON_TABLE_M, _BELOW_HAND_M, _CLEARANCE_M = 0.02, 0.3, 0.12

type Values = Mapping[str, Any]  # of a mover's fields
type Latest = Callable[[], Packet]
type Check = Callable[[Arguments], str]  # says why `act` would refuse these arguments, or gives ""


class Mover(ABC):
    """Something that can be sent to a `target`, which is the first of its fields."""

    label: str
    fields: tuple[Field, ...]

    @abstractmethod
    def starts(self, observation: Observation) -> dict[str, Any]:
        """Return the values that its fields have at the start of a decision."""

    @abstractmethod
    def aim(self, values: Values, observation: Observation) -> Aim:
        """Return the path to draw."""

    @abstractmethod
    def commands(self, values: Values, latest: Latest, check: Check) -> Iterator[Arguments]:
        """Yield the arguments of each `act`, once the last has run. Raise Refusal if it cannot go on."""


class HandMover(Mover):
    """Takes an end effector to a point, and may close or open it there."""

    def __init__(self, setup: Setup, hand: Hand, *, has_steps: bool, walks: bool) -> None:
        self._setup, self._hand, self._has_steps, self.label = setup, hand, has_steps, hand.label
        self.usual_approach = trips.FROM_BEHIND if walks else trips.FROM_ABOVE
        grip = Choice("then", "the fingers, at the target", tuple(_OPENINGS))
        self.fields = (
            Vector("target", "in m", ("x", "y", "z"), nullable=True),
            *[Quaternion("orientation", "wxyz at the target", nullable=True)] * bool(hand.orientation),
            Number("height", "z of a single click, m", -1, 2),
            Choice("path", "", trips.APPROACHES),
            Number("clearance", "of the path, before and after, m", 0.02, 0.4),
            *[grip] * bool(hand.grip),
        )

    def starts(self, observation: Observation) -> dict[str, Any]:
        position_m = self._position_m(observation)
        return {
            "target": position_m.round(3).tolist(),
            "orientation": observation.get(self._hand.orientation),
            "height": round(max(_ON_TABLE_M, position_m[2] - _BELOW_HAND_M), 2),
            "clearance": _CLEARANCE_M,
        }

    def aim(self, values: Values, observation: Observation) -> Aim:
        points_m = [self._position_m(observation)]
        for leg in self._legs(values, observation):
            if leg.position_m is None:  # the way out retraces the way in
                break
            points_m.append(leg.position_m)
        wxyz = values.get("orientation") or observation.get(self._hand.orientation)
        rotation = Rotation.from_quat(wxyz, scalar_first=True) if wxyz else None
        return Aim("operator", np.array(points_m), rotation)

    def commands(self, values: Values, latest: Latest, check: Check) -> Iterator[Arguments]:
        if not (legs := self._legs(values, latest().observation)):
            return
        if self._has_steps:
            yield {"sequence": trips.as_steps(self._hand, legs)}
        else:
            strides = trips.Strides(self._setup, self._hand, lambda: latest().observation, check)
            yield from strides.commands(legs)

    def _legs(self, values: Values, observation: Observation) -> list[trips.Leg]:
        target_m = None if values["target"] is None else np.array(values["target"], float)
        target = trips.Leg(target_m, values.get("orientation"), _OPENINGS[values.get("then", "stay")])
        start_m, ahead = self._position_m(observation), body_pose(observation)[1].apply([1, 0, 0])
        return trips.plan_legs(start_m, target, values["path"], values["clearance"], ahead)

    def _position_m(self, observation: Observation) -> np.ndarray:
        position_m = hand_position_m(self._hand.position, observation)
        assert position_m is not None
        return position_m


class BaseMover(Mover):
    """Takes the whole robot to a point on the floor.

    `commands_for` is given the packet and the values, and returns the arguments of one or more `act`s.
    """

    label = "body"

    def __init__(
        self, others: tuple[Field, ...], commands_for: Callable[[Packet, Values], list[Arguments]]
    ) -> None:
        self._commands_for = commands_for
        self.fields = (Vector("target", "on the floor, in m", ("x", "y"), 0.25, nullable=True), *others)

    def starts(self, observation: Observation) -> dict[str, Any]:
        return {"target": body_pose(observation)[0][:2].tolist()}

    def aim(self, values: Values, observation: Observation) -> Aim:
        start_m = self.starts(observation)["target"]
        # Many points, since the first are behind a camera that looks ahead.
        way_m = np.linspace(start_m, values["target"] or start_m, 30)
        return Aim("operator", np.insert(way_m, 2, floor_z_m(observation), axis=1))

    def commands(self, values: Values, latest: Latest, check: Check) -> Iterator[Arguments]:
        for index, command in enumerate(self._commands_for(latest(), values) if values["target"] else ()):
            if index and latest().observation.get("collided"):
                raise Refusal("the robot collided")
            yield command


def find_movers(setup: Setup, packet: Packet) -> list[Mover]:
    """Return the parts of the robot that a click can send somewhere. Without calibration there are none."""
    if not setup.view.calibrated_cameras:
        return []
    listed = step_list(next(tool for tool in setup.tools if tool.name == "act"))
    kinds = {kind.name: kind for kind in listed.kinds} if listed else {}
    has_steps = "move" in kinds
    move, grip = (kinds["move"], kinds.get("grip", kinds["move"])) if has_steps else (setup.interface,) * 2
    walks = any(field.name == "forward" for field in setup.interface.fields)
    hands = find_hands(move, grip, packet.observation)
    movers: list[Mover] = [HandMover(setup, each, has_steps=has_steps, walks=walks) for each in hands]
    for command in kinds.values() or [setup.interface]:
        if place := next((each.name for each in command.fields if each.name in _FLOOR_POINTS), ""):
            return [*movers, _by_place(command, place, is_step=bool(kinds))]
    if towards := steering_for(setup.suite, "commands_towards"):
        movers.append(BaseMover((), lambda packet, values: towards(packet, values["target"])))
    return movers


def _by_place(command: Interface, place: str, *, is_step: bool) -> BaseMover:
    """Return the mover for a command that takes a place on the floor as its argument `place`."""
    others = tuple(each for each in command.fields if each.name not in (place, "place"))

    def commands_for(_: Packet, values: Values) -> list[Arguments]:
        arguments = {place: values["target"]} | {each.name: values[each.name] for each in others}
        return [{"sequence": [{"do": command.name} | arguments]} if is_step else arguments]

    return BaseMover(others, commands_for)
