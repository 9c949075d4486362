"""Controls for a vector or a quaternion: a box for each number, and buttons that nudge it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.fields import Vector
from lib.widgets import markup
from lib.widgets.controls.base import Control, Push
from lib.widgets.controls.scalars import typed_number, written_number
from lib.widgets.parts import box, button, html, styled


class VectorControl(Control[Vector]):
    """A number box for each axis of a Vector, with buttons that step it down and up."""

    def __init__(self, field: Vector, changed: Callable[[], None]) -> None:
        self.lines = 2 * math.ceil(len(field.axes) / 4)
        super().__init__(field, changed)

    def nudge(self, index: int, clicks: int) -> None:
        """Change the value on one axis by `clicks` times the field's `nudge`."""
        values = list(self._valid(self._read()) or self._start)
        values[index] += clicks * self.field.nudge
        self._set(values)

    def steer(self, push: Push) -> bool:
        for index, axis in enumerate(self.field.axes):
            if nudges := push.nudges(axis):
                self.nudge(index, nudges)
                return True
        return False

    def remember(self) -> Callable[[], object]:
        if (value := self._valid(self.value)) is None:
            return super().remember()
        shift = np.subtract(value, self._start)
        return lambda: self.load((self._start + shift).tolist())

    def _build(self) -> w.Widget:
        self.numbers = [self._number_box() for _ in self.field.axes]
        cells = [self._cell(axis, index, self.numbers[index]) for index, axis in enumerate(self.field.axes)]
        return box("axes" + " named" * (len(cells) > 4), *cells)

    def _number_box(self, **traits: str) -> w.Text:
        return self._watched(styled(w.Text(**traits), "number"))

    def _cell(self, axis: str, index: int, *middle: w.Widget) -> w.Box:
        less, more = (
            button(sign, partial(self.nudge, index, clicks), tooltip=f"{self.field.name} {axis} {sign}")
            for sign, clicks in (("-", -1), ("+", 1))
        )
        return box("axis", html("", markup.text(axis, "faint")), less, *middle, more)

    def _default(self) -> list[float]:
        return [0.0] * len(self.field.axes)

    def _read(self) -> list[Any]:
        return [typed_number(number.value) for number in self.numbers]

    def _write(self, value: list[float]) -> None:
        for number, each in zip(self.numbers, value, strict=True):
            number.value = written_number(each)


class QuaternionControl(VectorControl):
    """Four number boxes for a Quaternion, with buttons that rotate it about the frame's axes."""

    def nudge(self, index: int, clicks: int) -> None:
        """Rotate about one of the frame's axes by `clicks` times the field's `nudge`, in radians."""
        turn = Rotation.from_rotvec(np.eye(3)[index] * clicks * self.field.nudge)
        self._set(_turned(turn, self._valid(self._read()) or self._start))

    def steer(self, push: Push) -> bool:
        if push.turn:
            self.nudge(2, push.turn)
        return bool(push.turn)

    def remember(self) -> Callable[[], object]:
        if (value := self._valid(self.value)) is None:
            return super().remember()
        after, before = (Rotation.from_quat(each, scalar_first=True) for each in (value, self._start))
        return lambda: self.load(_turned(after * before.inv(), self._start))

    def _build(self) -> w.Widget:
        self.numbers = [self._number_box(placeholder=axis) for axis in self.field.axes]
        turns = (self._cell(f"about {axis}", index) for index, axis in enumerate("xyz"))
        return box("parts", *self.numbers, *turns)

    def _default(self) -> list[float]:
        return [1.0, 0.0, 0.0, 0.0]

    def _write(self, value: list[float]) -> None:
        super()._write([round(part, 3) for part in value])


def _turned(turn: Rotation, wxyz: list[float]) -> list[float]:
    turned = turn * Rotation.from_quat(wxyz, scalar_first=True)
    return list(turned.as_quat(canonical=True, scalar_first=True).tolist())
