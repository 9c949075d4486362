"""Controls for a list of choices, the rows of a table, and any other value as JSON."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from lib.core.fields import Field, Table
from lib.core.packet import compact_json
from lib.core.typed import valid_text
from lib.widgets import markup
from lib.widgets.controls.base import Control, Push
from lib.widgets.parts import box, button, html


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
