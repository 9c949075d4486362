"""What every control has in common, and the steering key's push that it may answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import ipywidgets as w

from lib.core.errors import Refusal
from lib.core.fields import Field
from lib.widgets import markup
from lib.widgets.parts import box, html, mark, on_value, styled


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
