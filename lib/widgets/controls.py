"""An input widget for each type of tool argument. Add one for a new type with `control_for.register`."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, singledispatch
from typing import Any

import ipywidgets as w
import numpy as np
from scipy.spatial.transform import Rotation

from lib.core.errors import Refusal
from lib.core.fields import Choice, Field, Integer, Number, Quaternion, Table, Text, Vector
from lib.core.packet import compact_json
from lib.core.typed import valid_text
from lib.widgets import markup
from lib.widgets.parts import box, button, html, mark, on_value, reveal, styled

MAX_NUDGED_AXES = 64
MAX_TOGGLED_CHARS = 44
MAX_LINE_CHARS = 300
DECIMALS = 6  # enough for any command, and it hides floating-point error from repeated clicks


@dataclass(frozen=True)
class Push:
    """What a steering key asks for, in nudges along the robot's own directions."""

    forward: int = 0
    left: int = 0
    up: int = 0
    turn: int = 0  # to the left
    along: tuple[int, ...] = (0, 0, 0)  # the same push as the large picture shows it, along x, y and z

    def nudges(self, name: str) -> int:
        """Return how far the push moves the quantity of this name. What cannot step sideways turns."""
        named = {"forward": self.forward, "left": self.left, "turn": self.turn or self.left}
        raised = dict.fromkeys(("pelvis_height", "torso"), self.up)
        return (named | raised | dict(zip("xyz", self.along, strict=True))).get(name, 0)


class Control[F: Field]:
    """The input widget for one argument. A nullable argument is sent as null until it is touched."""

    lines = 1  # its height. An editor of more than one line goes below its label.
    is_sticky = False  # the value outlasts a decision

    def __init__(self, field: F, changed: Callable[[], None]) -> None:
        self.field, self._changed, self._is_loading = field, changed, False
        self.keep = styled(w.ToggleButton(description="null", tooltip="Send null"), "keep")
        if field.nullable:  # otherwise it is not on screen, and so is never closed
            on_value(self.keep, self._on_keep)
        label = html("label", markup.text(field.name.replace("_", " ")))
        hint = html("hint", markup.text(self._hint(), "faint"))
        keep = [self.keep] if field.nullable else []
        classes = f"field field-{field.name}" + " wide" * (self.lines > 1)
        self.widget = box(classes, label, styled(self._build(), "editor"), hint, *keep)
        self._start = self._default()
        self.load(None)

    @property
    def value(self) -> Any:
        """The argument's current value, or None if "keep" is on."""
        return None if self.keep.value else self._read()

    @property
    def is_blank(self) -> bool:
        """Whether nothing has been filled in yet, and something must be."""
        return self.value in ("", []) and self._valid(self.value) is None

    def begin(self, in_force: object) -> None:
        """Reset for a new decision, starting from the value that is in force, if there is one."""
        start = self._valid(in_force)
        self.keep.description = "null" if start is None else "keep"
        if start is None:
            start = self._read() if self.is_sticky else self._default()
        self._start = start
        if not self.is_sticky or in_force is not None or self.field.nullable:
            self.load(None)

    def load(self, value: object) -> None:
        """Show a value without reporting a change. None or an invalid value shows the starting value."""
        value = self._valid(value)
        with self._loading():
            self._write(self._start if value is None else value)
            self.keep.value = value is None and self.field.nullable
            mark(self.widget, "kept", self.keep.value)

    def steer(self, push: Push) -> bool:
        """Apply a steering key, and return whether it means anything to this control."""
        return False

    def remember(self) -> Callable[[], object]:
        """Return a function that sets the control, at a later decision, to make the same move again."""
        return partial(self.load, self.value)

    def _valid(self, value: object) -> Any:
        try:
            return self.field.check(value)
        except Refusal:
            return None

    @contextmanager
    def _loading(self) -> Iterator[None]:
        was_loading, self._is_loading = self._is_loading, True
        try:
            yield
        finally:
            self._is_loading = was_loading

    def _set(self, value: object) -> None:
        self.load(value)
        self._changed()

    def _watched[W: w.Widget](self, editor: W) -> W:
        on_value(editor, self._on_edit)
        return editor

    def _on_edit(self) -> None:
        if self._is_loading:
            return
        if self.keep.value:
            self.keep.value = False
        else:
            self._changed()

    def _on_keep(self) -> None:
        if self._is_loading:
            return
        if self.keep.value:
            self.load(None)
        mark(self.widget, "kept", self.keep.value)
        self._changed()

    def _hint(self) -> str:
        return self.field.meaning

    def _build(self) -> w.Widget:
        self.editor = self._watched(self._editor())
        return self.editor

    def _editor(self) -> w.Widget:
        raise NotImplementedError

    def _default(self) -> Any:
        raise NotImplementedError

    def _read(self) -> Any:
        return self.editor.value

    def _write(self, value: Any) -> None:
        self.editor.value = value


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
        return _typed(self.editor.value)

    def _write(self, value: Any) -> None:
        self._slid = self.slider.value = value if isinstance(value, int | float) else self._clipped(0)
        self.editor.value = _written(value)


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
        return [_typed(number.value) for number in self.numbers]

    def _write(self, value: list[float]) -> None:
        for number, each in zip(self.numbers, value, strict=True):
            number.value = _written(each)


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


class SequenceControl(Control[Field]):
    """Builds a list of choices, such as navigation's moves. Each click on an option appends it."""

    lines = 3

    def __init__(self, field: Field, changed: Callable[[], None], options: list[str]) -> None:
        self._options, self._items = options, list[str]()
        super().__init__(field, changed)

    def _build(self) -> w.Widget:
        self._listed = html()
        adders = (button(option, partial(self.add, option)) for option in self._options)
        return box(
            "column", box("row", *adders, button("⌫", self.drop, tooltip="Drop the last")), self._listed
        )

    def add(self, option: str) -> None:
        """Append an option to the list."""
        self._write([*self._items, option])
        self._on_edit()

    def steer(self, push: Push) -> bool:
        turn = push.nudges("turn")
        option = "forward" if push.forward > 0 else "left" if turn > 0 else "right" * (turn < 0)
        if push.forward < 0:
            self.drop()
        elif option in self._options:
            for _ in range(abs(push.forward or turn)):
                self.add(option)
        return push.forward < 0 or option in self._options

    def drop(self) -> None:
        """Remove the last item from the list."""
        self._write(self._items[:-1])
        self._on_edit()

    def _default(self) -> list[str]:
        return []

    def _read(self) -> list[str]:
        return self._items

    def _write(self, value: list[str]) -> None:
        self._items = list(value)
        self._listed.value = f'<div class="ae-chips">{"".join(markup.text(x, "chip") for x in value)}</div>'


class JsonControl(Control[Field]):
    """A text box that takes JSON, for arguments that no other control suits."""

    lines = 4

    def _editor(self) -> w.Widget:
        return w.Textarea(placeholder=f"JSON: {self.field.expects()}", rows=self.lines)

    def _default(self) -> None:
        return None

    def _read(self) -> Any:
        try:
            return json.loads(self.editor.value)
        except (ValueError, RecursionError):
            return self.editor.value  # the field's own check will refuse it, with a clear message

    def _write(self, value: Any) -> None:
        self.editor.value = "" if value is None else valid_text(compact_json(value))


class TableControl(JsonControl):
    """The rows of a Table as JSON, one on each line, starting from an example that is allowed."""

    field: Table

    def _hint(self) -> str:
        names = self.field.columns
        listed = names if len(names) <= 6 else (*names[:5], "…", names[-1])
        return f"{self.field.meaning}. Columns: {', '.join(listed)}."

    def _default(self) -> Any:
        return [np.clip(0, self.field.lows, self.field.highs).tolist()] * self.field.rows

    def _write(self, value: Any) -> None:
        self.editor.value = json_lines(value) if isinstance(value, list) else valid_text(value)


def json_lines(items: list[Any]) -> str:
    """Write a list as JSON, with each item on a line of its own."""
    return "[" + ",\n".join(valid_text(compact_json(item)) for item in items) + "]"


def _typed(text: str) -> float | str:
    """Return the number in a box. Any other text is passed on, for the field's check to refuse."""
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _written(value: object) -> str:
    return compact_json(round(value, DECIMALS)) if isinstance(value, int | float) else ""


def _turned(turn: Rotation, wxyz: list[float]) -> list[float]:
    turned = turn * Rotation.from_quat(wxyz, scalar_first=True)
    return list(turned.as_quat(canonical=True, scalar_first=True).tolist())


@singledispatch
def control_for(field: Field, changed: Callable[[], None]) -> Control:
    """Make the control that suits a field. It calls `changed` whenever the person edits it."""
    schema = field.schema()
    if options := schema.get("anyOf", [schema])[0].get("items", {}).get("enum"):
        return SequenceControl(field, changed, options)
    return JsonControl(field, changed)


@control_for.register(Vector)
def _vector_control(field: Vector, changed: Callable[[], None]) -> Control:
    return (VectorControl if len(field.axes) <= MAX_NUDGED_AXES else JsonControl)(field, changed)


control_for.register(Number, NumberControl)
control_for.register(Integer, IntegerControl)
control_for.register(Choice, ChoiceControl)
control_for.register(Table, TableControl)
control_for.register(Text, TextControl)
control_for.register(Quaternion, QuaternionControl)
