"""Controls for one value: a number, a choice or a text."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets as w

from lib.core.fields import Choice, Integer, Number, Text
from lib.core.packet import compact_json
from lib.core.typed import valid_text
from lib.widgets.controls.base import Control, Push
from lib.widgets.parts import box, on_value, reveal, styled

MAX_TOGGLED_CHARS = 44
MAX_LINE_CHARS = 300
DECIMALS = 6  # enough for any command, and it hides floating-point error from repeated clicks


class NumberControl[F: (Number, Integer)](Control[F]):
    """A slider and a box for a Number. What is typed is never clipped, so that a slip is refused."""

    _slid: float  # where the slider was put

    def steer(self, push: Push) -> bool:
        if not (nudges := push.nudges(self.field.name)):
            return False
        now = self._valid(self._read()) or 0
        self._set(self._clipped(now + nudges * self._nudge))
        return True

    def begin(self, in_force: object) -> None:
        # A measured value may lie just outside what can be commanded.
        super().begin(self._clipped(in_force) if isinstance(in_force, int | float) else None)

    @property
    def _nudge(self) -> float:
        return 10.0 ** math.floor(math.log10(min(self.field.high - self.field.low, 1e3) or 1) - 1)

    def _build(self) -> w.Widget:
        low, high = self.field.low, self.field.high
        is_bounded = 0 < high - low < math.inf
        limits = {"value": low, "min": low, "max": high, "step": self._slider_step()} if is_bounded else {}
        self.editor, self.slider = self._watched(w.Text()), w.FloatSlider(readout=False, **limits)
        reveal(self.slider, is_bounded)
        on_value(self.slider, self._on_slide)
        return box("slide", self.slider, styled(self.editor, "number"))

    def _slider_step(self) -> float:
        return self._nudge / 10

    def _hint(self) -> str:
        return self.field.meaning or self.field.expects()

    def _default(self) -> float | None:
        return None if self.field.nullable else self._clipped(0)

    def _clipped(self, value: float) -> float:
        return min(max(value, self.field.low), self.field.high)

    def _on_slide(self) -> None:
        # A browser reports a small change when it snaps the handle to a step.
        if not self._is_loading and abs(self.slider.value - self._slid) > 0.501 * self.slider.step:
            self._set(self.slider.value)

    def _on_edit(self) -> None:
        if not self._is_loading and isinstance(typed := self._read(), int | float) and math.isfinite(typed):
            with self._loading():
                self._slid = self.slider.value = self._clipped(typed)
        super()._on_edit()

    def _on_keep(self) -> None:
        if not (self._is_loading or self.keep.value or self.editor.value):
            self.load(self._slid)
        super()._on_keep()

    def _read(self) -> Any:
        return typed_number(self.editor.value)

    def _write(self, value: Any) -> None:
        self._slid = self.slider.value = value if isinstance(value, int | float) else self._clipped(0)
        self.editor.value = written_number(value)


class IntegerControl(NumberControl[Integer]):
    """A slider and a box for an Integer. A number of `steps` is kept from one decision to the next."""

    def __init__(self, field: Integer, changed: Callable[[], None]) -> None:
        self.is_sticky = field.name == "steps"
        super().__init__(field, changed)

    @property
    def _nudge(self) -> float:
        return 1

    def _slider_step(self) -> float:
        return 1

    def _default(self) -> float | None:
        if self.field.name != "steps" or self.field.nullable:
            return super()._default()
        return self.field.high if self.field.meaning else 1  # a step that counts paces has no words for it


class ChoiceControl(Control[Choice]):
    """Buttons for a Choice, or a menu if they would not fit on one line."""

    def _editor(self) -> w.Widget:
        fits_a_line = sum(len(option) + 2 for option in self.field.options) <= MAX_TOGGLED_CHARS
        return (w.ToggleButtons if fits_a_line else w.Dropdown)(options=self.field.options)

    def _default(self) -> str:
        return self.field.options[0]


class TextControl(Control[Text]):
    """A text box for a Text argument. A long text, such as code, outlasts the decision."""

    def __init__(self, field: Text, changed: Callable[[], None]) -> None:
        self.is_sticky = field.name != "reason" and field.max_chars > MAX_LINE_CHARS
        self.lines = 6 if self.is_sticky else 1
        super().__init__(field, changed)

    def _editor(self) -> w.Widget:
        if self.is_sticky:
            return w.Textarea(rows=self.lines)
        return w.Text(placeholder="optional" * (self.field.name == "reason" or self.field.nullable))

    def _default(self) -> str:
        return ""

    def _write(self, value: str) -> None:
        self.editor.value = valid_text(value)


def typed_number(text: str) -> float | str:
    """Return the number in a box. Any other text is passed on, for the field's check to refuse."""
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def written_number(value: object) -> str:
    return compact_json(round(value, DECIMALS)) if isinstance(value, int | float) else ""
