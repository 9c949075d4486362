"""Lay out the controls of one command. If they would not fit on a small screen, they get sections."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ipywidgets as w

from lib.core.fields import Field, Vector
from lib.widgets import markup
from lib.widgets.controls import Control, Push
from lib.widgets.limbs import SIDES
from lib.widgets.parts import box, button, html, mark, reveal

# The arguments of a move that say why it is made, and not what it is.
LEADING = ("execution", "intent", "reason", "takeover_kind", "place")

_TRAILING = ("steps", "speed")
_MAX_LINES = 7
_MANY_AXES = 8


class Form:
    """The controls of one command, by the names of its arguments."""

    def __init__(self, meaning: str, controls: Mapping[str, Control]) -> None:
        self.controls = dict(controls)
        leading, trailing = (
            [each.widget for name, each in controls.items() if name in names]
            for names in (LEADING, _TRAILING)
        )
        own = [each for name, each in controls.items() if name not in (*LEADING, *_TRAILING)]
        is_tall = sum(each.lines for each in own) > _MAX_LINES
        self.sections: dict[str, list[Control]] = {}
        for control in own:
            self.sections.setdefault(_section(control.field) if is_tall else "", []).append(control)
        self.tabs = {name: button(name, partial(self.open, name)) for name in self.sections}
        self._pages = {
            name: box("column", *(each.widget for each in section)) for name, section in self.sections.items()
        }
        tabs = box("row sections", *self.tabs.values())
        reveal(tabs, len(self.tabs) > 1)
        heading = html("meaning", meaning and markup.text(meaning, "faint"))
        self.widget: w.Box = box("column form", heading, *leading, tabs, *self._pages.values(), *trailing)
        self._steered: Control | None = None
        self.open(next(iter(self.sections), ""))

    @property
    def values(self) -> dict[str, Any]:
        """The value of each argument."""
        return {name: control.value for name, control in self.controls.items()}

    @property
    def blank(self) -> str:
        """The name of an argument that must still be filled in, or ""."""
        return next((name for name, control in self.controls.items() if control.is_blank), "")

    def load(self, arguments: Mapping[str, Any]) -> None:
        """Fill in these arguments, and reset the others."""
        for name, control in self.controls.items():
            control.load(arguments.get(name))

    def open(self, section: str) -> None:
        """Show one section's controls."""
        self._section = section
        for name, page in self._pages.items():
            reveal(page, name == section)
            mark(self.tabs[name], "chosen", name == section)

    def note_change(self, changed: Control | None) -> None:
        """Flag the sections that will send something, and let the keys steer a vector that was changed."""
        for name, section in self.sections.items():
            mark(self.tabs[name], "set", any(each.value is not None for each in section))
        if changed and isinstance(changed.field, Vector):
            self._steered = changed

    def steer(self, push: Push) -> bool:
        """Pass a steering key to the first control on screen that it means something to."""
        shown = self.sections.get(self._section, [])
        # Controls of one side go together, so after a change on the right the keys turn the right hand.
        side = _section(self._steered.field) if self._steered else ""
        order = sorted(shown, key=lambda each: (each is not self._steered, _section(each.field) != side))
        return any(each.steer(push) for each in order)

    def remember(self) -> Callable[[], object]:
        """Return a function that sets every control, at a later decision, to make the same move again."""
        setters = [control.remember() for control in self.controls.values()]
        return lambda: [each() for each in setters]


def _section(field: Field) -> str:
    side, is_vector = field.name.partition("_")[0], isinstance(field, Vector)
    has_many_axes = isinstance(field, Vector) and len(field.axes) > _MANY_AXES
    if has_many_axes or field.name in ("sequence", "code", "frames") or field.name.endswith("_fingers"):
        return field.name.replace("_", " ")
    if field.name.endswith(("_ankle", "feet_heading")):
        return "feet"
    return f"{side} hand" if side in SIDES and (is_vector or side != field.name) else "body"
